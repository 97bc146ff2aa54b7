//! The widths of an image instruction's operands, computed from its modifiers.

use crate::table::{Field, ImageAddress, Slot, SlotClass};
use crate::{Generation, Instruction};

/// For each value of `dim`: its name, coordinate count and gradient count.
pub const DIMENSIONS: [(&str, u8, u8); 8] = [
    ("1D", 1, 2),
    ("2D", 2, 4),
    ("3D", 3, 6),
    ("CUBE", 3, 4),
    ("1D_ARRAY", 2, 2),
    ("2D_ARRAY", 3, 4),
    ("2D_MSAA", 3, 4),
    ("2D_MSAA_ARRAY", 4, 4),
];
const DIM_3D: usize = 2;

impl ImageAddress {
    fn count_dwords(self, dimension: usize, a16: bool) -> u8 {
        let (_, coordinates, gradients) = DIMENSIONS[dimension];
        let components = u8::from(self.coordinates) * coordinates + u8::from(self.lod);
        // 16-bit gradients are packed separately for each of the two directions.
        let gradients = if self.g16 { (gradients / 2).next_multiple_of(2) } else { gradients };
        self.extra + if a16 { components.div_ceil(2) } else { components } + u8::from(self.gradients) * gradients
    }
}

impl Instruction {
    pub(crate) fn count_image_data_dwords(&self, slot: &Slot) -> u8 {
        let channels =
            if slot.class == SlotClass::GatherData { 4 } else { self.read_field(Field::Dmask).count_ones().max(1) };
        let is_packed = self.read_field(Field::D16) == 1 && self.decoder.has_packed_d16;
        (if is_packed { channels.div_ceil(2) } else { channels } + self.read_field(Field::Tfe)) as u8
    }

    /// Each slot holds one word of the address, except that the last slot holds all remaining words.
    pub(crate) fn count_image_address_dwords(&self, slot: &Slot) -> u8 {
        let generation = self.decoder.generation;
        let Some(address) = self.form.get_operands().image.filter(|_| generation >= Generation::Gfx10) else {
            return slot.dwords;
        };
        let total_dwords = address.count_dwords(self.read_field(Field::Dim) as usize, self.read_field(Field::A16) == 1);
        let slot_index = slot.field as u8 - Field::VAddr as u8;
        let slot_count = self.form.iter_slots().filter(|other| other.class == SlotClass::ImageAddress).count();
        let remaining_dwords = total_dwords.saturating_sub(slot_index);
        let holds_remainder =
            usize::from(slot_index) + 1 == slot_count && (slot_count == 1 || generation >= Generation::Gfx11);
        if holds_remainder { remaining_dwords } else { remaining_dwords.min(1) }
    }

    /// The maximum address width in words. Before gfx10 the resource descriptor, not the instruction, determines the
    /// width.
    pub(crate) fn get_max_image_address_dwords(&self) -> Option<u8> {
        let address = self.form.get_operands().image.filter(|_| self.decoder.generation < Generation::Gfx10)?;
        Some(address.count_dwords(DIM_3D, false) + u8::from(!address.lod))
    }
}
