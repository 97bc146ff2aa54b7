//! The bit positions of an instruction's fields. Instructions whose common fields have equal positions share a layout.

use std::collections::BTreeMap;

use super::encoding::BitRange;

/// The fields that hold one bit per source. Each instruction's syntax lists the bits that it uses.
pub const PER_SOURCE: [&str; 5] = ["Neg", "Abs", "Sext", "OpSel", "OpSelHi"];

#[derive(Clone, Default, PartialEq, Eq)]
pub struct FieldLayout {
    /// For each bit of the field, the bit of the instruction that holds it.
    pub bits: BTreeMap<u8, u8>,
    /// Bits of the field that are always set.
    pub ones: u8,
}

impl FieldLayout {
    pub fn from_constant_one() -> Self {
        Self { bits: BTreeMap::new(), ones: 1 }
    }

    /// Bits `start..start + width` of this field, as a separate field.
    pub fn slice_bits(&self, start: u8, width: u8) -> Self {
        Self {
            bits: self
                .bits
                .range(start..start + width)
                .map(|(field_bit, &instruction_bit)| (field_bit - start, instruction_bit))
                .collect(),
            ones: 0,
        }
    }

    /// Ranges of `(first bit in the instruction, width, first bit in the field)`. No range crosses a word boundary.
    pub fn to_bit_ranges(&self) -> Vec<(u8, u8, u8)> {
        let mut ranges: Vec<(u8, u8, u8)> = Vec::new();
        for (&field_bit, &instruction_bit) in &self.bits {
            match ranges.last_mut() {
                Some(range)
                    if range.0 + range.1 == instruction_bit
                        && range.2 + range.1 == field_bit
                        && instruction_bit % 32 != 0 =>
                {
                    range.1 += 1
                }
                _ => ranges.push((instruction_bit, 1, field_bit)),
            }
        }
        ranges
    }
}

#[derive(Clone)]
pub struct Layout {
    pub encoding: &'static str,
    /// In bytes, without a literal.
    pub size: u8,
    /// The mask and values of the fixed bits, excluding the opcode.
    pub mask: u128,
    pub pattern: u128,
    pub opcode: BitRange,
    pub fields: BTreeMap<String, FieldLayout>,
}

impl Layout {
    /// Merges the fields of `other` into this layout and returns true, if the layouts are compatible. Bits that only
    /// one of them requires to be zero are then ignored, as the hardware ignores the fields that an operation does not
    /// use.
    pub fn try_merge(&mut self, other: &Layout) -> bool {
        let has_same_format = (self.encoding, self.size, self.pattern, self.opcode)
            == (other.encoding, other.size, other.pattern, other.opcode);
        let is_compatible = |(name, other_field): (&String, &FieldLayout)| {
            self.fields.get(name).is_none_or(|field| match PER_SOURCE.contains(&name.as_str()) {
                true => other_field.bits.iter().all(|(field_bit, instruction_bit)| {
                    field.bits.get(field_bit).is_none_or(|field| field == instruction_bit)
                }),
                false => field == other_field,
            })
        };
        if !has_same_format || !other.fields.iter().all(is_compatible) {
            return false;
        }
        self.mask &= other.mask;
        for (name, field_layout) in &other.fields {
            self.fields.entry(name.clone()).or_insert_with(|| field_layout.clone()).bits.extend(&field_layout.bits);
        }
        true
    }
}
