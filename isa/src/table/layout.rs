//! The bit positions of an instruction's fields.

use super::{Field, InlineList};

/// The words of an instruction, sized for the longest encoding.
pub type Words = [u32; 5];

/// The microcode formats of AMD's ISA manuals. DPP and SDWA count as the format that they extend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// The first half of a dual instruction.
    Vopd,
    VopdSecond,
    Interp,
    Ds,
    /// Flat, global and scratch.
    Flat,
    Buffer,
    Image,
    Export,
}

/// `width` bits that start at `instruction_bit` in the instruction and at `field_bit` in their field. A range never
/// crosses a word boundary.
#[derive(Clone, Copy)]
pub(super) struct BitRange {
    pub instruction_bit: u8,
    pub width: u8,
    pub field_bit: u8,
}

impl BitRange {
    const EMPTY: Self = Self { instruction_bit: 0, width: 0, field_bit: 0 };

    #[inline]
    fn read_bits(self, words: &Words) -> u32 {
        let bits = words[usize::from(self.instruction_bit / 32)] >> (self.instruction_bit % 32);
        (bits & ((1u64 << self.width) - 1) as u32) << self.field_bit
    }
}

#[derive(Clone, Copy)]
pub(super) struct FieldLayout {
    /// Stored separately, since nearly every field has only one range.
    first: BitRange,
    others: InlineList<BitRange, 3>,
    /// Bits that are always set.
    ones: u8,
}

impl FieldLayout {
    pub const fn new(ranges: &[BitRange], ones: u8) -> Self {
        match ranges {
            [] => Self::new(&[BitRange::EMPTY], ones),
            [first, others @ ..] => Self { first: *first, others: InlineList::new(others, BitRange::EMPTY), ones },
        }
    }
}

pub struct Layout {
    pub encoding: Encoding,
    /// In bytes, without a literal.
    pub size: u8,
    /// The mask and values of the fixed bits, excluding the opcode.
    mask: u128,
    pattern: u128,
    /// The opcode's first bit and width.
    opcode: (u8, u8),
    field_layouts: [FieldLayout; Field::COUNT],
}

impl Layout {
    pub(super) const fn new(
        encoding: Encoding,
        size: u8,
        (mask, pattern): (u128, u128),
        opcode: (u8, u8),
        mut fields: &[(Field, FieldLayout)],
    ) -> Self {
        let mut field_layouts = [FieldLayout::new(&[], 0); Field::COUNT];
        while let [(field, field_layout), rest @ ..] = fields {
            field_layouts[*field as usize] = *field_layout;
            fields = rest;
        }
        Self { encoding, size, mask, pattern, opcode, field_layouts }
    }

    /// The mask and values of the fixed bits of the instruction with this `opcode`.
    pub fn get_fixed_bits(&self, opcode: u16) -> (u128, u128) {
        let (start, width) = self.opcode;
        (self.mask | ((1 << width) - 1) << start, self.pattern | u128::from(opcode) << start)
    }

    #[inline(always)]
    pub fn read_field(&self, field: Field, words: &Words) -> u32 {
        let field_layout = &self.field_layouts[field as usize];
        let value = u32::from(field_layout.ones) | field_layout.first.read_bits(words);
        field_layout.others.iter().fold(value, |value, range| value | range.read_bits(words))
    }

    /// Reads a field that holds a two's complement number.
    pub fn read_signed_field(&self, field: Field, words: &Words) -> i32 {
        let field_layout = &self.field_layouts[field as usize];
        let last = field_layout.others.last().unwrap_or(&field_layout.first);
        let unused = 32 - u32::from(last.field_bit + last.width);
        (self.read_field(field, words) as i32).wrapping_shl(unused).wrapping_shr(unused)
    }
}

/// Arguments: encoding, size, mask, pattern and `[opcode_start opcode_width]`; then the fields, each with its
/// `[instruction_bit width field_bit]` ranges and its constant ones.
macro_rules! layout {
    ($encoding:ident $size:literal $mask:literal $pattern:literal [$start:literal $opcode_width:literal];
     $($field:ident $([$from:literal $width:literal $to:literal])* $(| $ones:literal)?),*) => {
        Layout::new(Encoding::$encoding, $size, ($mask, $pattern), ($start, $opcode_width), &[$(
            ($field, layout::FieldLayout::new(
                &[$(layout::BitRange { instruction_bit: $from, width: $width, field_bit: $to }),*],
                0 $(| $ones)?,
            ))
        ),*])
    };
}
pub(super) use layout;
