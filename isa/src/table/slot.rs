//! The operand descriptions of a form.

use super::{Field, InlineList, SlotId};
use crate::{Role, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlotAccess {
    Read,
    Write,
    /// Read, then written.
    Modify,
    ReadLow,
    ReadHigh,
    WriteLow,
    WriteHigh,
}

/// The special decoding rule of a slot, if any.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlotClass {
    Plain,
    /// A true16 operand, whose code has a bit for the high half.
    Half,
    /// A true16 operand of a short encoding: the highest bit of the VGPR index selects the half.
    ShortHalf,
    /// VCC, unless bit 7 is set, in which case the other bits encode an SGPR.
    SdwaMask,
    /// The width depends on the element format, in `cbsz` and `blgp` or in the `matrix_fmt` fields.
    Matrix,
    /// The width depends on `dmask`.
    ImageData,
    GatherData,
    /// Presence and width depend on the image's dimensions.
    ImageAddress,
    /// Present if the export enables it.
    Export,
    /// Neither a register nor a constant; its field determines how it is printed.
    Immediate,
    /// An omitted address, printed as `off`.
    Off,
}

/// One operand of a form.
///
/// The value of `field` XOR `xor_mask` is an operand code: the hardware's 9-bit source encoding, in which bit 8 marks a
/// VGPR, extended with bit 9 for an AGPR and bit 10 for a high half.
pub struct Slot {
    pub role: Role,
    pub access: SlotAccess,
    pub ty: Type,
    pub dwords: u8,
    pub field: Field,
    pub class: SlotClass,
    pub xor_mask: u16,
    pub is_printed: bool,
}

pub(super) const fn make_slot(
    role: Role,
    access: SlotAccess,
    ty: Type,
    dwords: u8,
    field: Field,
    class: SlotClass,
    xor_mask: u16,
) -> Slot {
    Slot { role, access, ty, dwords, field, class, xor_mask, is_printed: true }
}

impl Slot {
    pub(super) const fn into_hidden(self) -> Self {
        Self { is_printed: false, ..self }
    }
}

/// Flags for the registers that an instruction accesses implicitly.
pub mod implicit {
    pub const READS_EXEC: u16 = 1;
    pub const READS_VCC: u16 = 1 << 1;
    pub const READS_M0: u16 = 1 << 2;
    pub const READS_SCC: u16 = 1 << 3;
    pub const READS_FLAT_SCR: u16 = 1 << 4;
    pub const WRITES_EXEC: u16 = 1 << 5;
    pub const WRITES_VCC: u16 = 1 << 6;
    pub const WRITES_M0: u16 = 1 << 7;
    pub const WRITES_SCC: u16 = 1 << 8;
}

/// The components of an image instruction's address.
#[derive(Clone, Copy)]
pub struct ImageAddress {
    /// The number of words for the offset, the bias and the depth comparison value.
    pub extra: u8,
    pub coordinates: bool,
    pub lod: bool,
    pub gradients: bool,
    /// The gradients have 16 bits.
    pub g16: bool,
}

pub struct Operands {
    pub(super) slots: InlineList<SlotId, 15>,
    pub implicit: u16,
    pub image: Option<ImageAddress>,
}

pub(super) const fn make_operands(slots: &[SlotId], implicit: u16) -> Operands {
    Operands { slots: InlineList::new(slots, SlotId::OFF), implicit, image: None }
}

impl Operands {
    pub(super) const fn with_image_address(self, address: ImageAddress) -> Self {
        Self { image: Some(address), ..self }
    }
}
