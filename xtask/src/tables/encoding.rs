//! The prefix bits and opcode position of each instruction format, which LLVM's records do not contain.
//!
//! Source: the "Microcode Formats" chapter of AMD's ISA manuals.

use std::ops::RangeInclusive;

/// A format's name, its major versions, its prefix bits, and its opcode's first bit and width.
type Format = (&'static str, RangeInclusive<u8>, &'static str, u8, u8);

/// Longer prefixes come before the shorter ones that they extend.
const FORMATS: &[Format] = &[
    ("Sop1", 8..=12, "101111101", 8, 8),
    ("Sopc", 8..=12, "101111110", 16, 7),
    ("Sopp", 8..=12, "101111111", 16, 7),
    ("Sopk", 8..=12, "1011", 23, 5),
    ("Sop2", 8..=12, "10", 23, 7),
    ("Vop1", 8..=12, "0111111", 9, 8),
    ("Vopc", 8..=12, "0111110", 17, 8),
    ("Vop2", 8..=12, "0", 25, 6),
    ("Vop3p", 8..=9, "110100111", 16, 7),
    ("Vop3", 8..=9, "110100", 16, 10),
    ("Interp", 8..=9, "110101", 16, 2),
    ("Smem", 8..=9, "110000", 18, 8),
    ("Export", 8..=9, "110001", 0, 0),
    ("Ds", 8..=9, "110110", 17, 8),
    ("Interp", 11..=12, "11001101", 16, 7),
    ("Interp", 11..=12, "11001110", 20, 2),
    ("Vopd", 12..=12, "11001111", 18, 6),
    ("Vop3p", 10..=12, "110011", 16, 8),
    ("Vop3", 10..=12, "110101", 16, 10),
    ("Interp", 10..=10, "110010", 16, 2),
    ("Vopd", 11..=12, "110010", 22, 4),
    ("Smem", 10..=11, "111101", 18, 8),
    ("Smem", 12..=12, "111101", 13, 8),
    ("Export", 10..=12, "111110", 0, 0),
    ("Ds", 10..=12, "110110", 18, 8),
    ("Flat", 8..=11, "110111", 18, 7),
    ("Flat", 12..=12, "111011", 14, 8),
    ("Buffer", 8..=11, "111000", 18, 8),
    ("Buffer", 8..=9, "111010", 15, 4),
    ("Buffer", 10..=10, "111010", 16, 3),
    ("Buffer", 11..=11, "111010", 15, 4),
    ("Buffer", 12..=12, "110001", 14, 8),
    ("Image", 8..=10, "111100", 18, 7),
    ("Image", 11..=11, "111100", 18, 8),
    ("Image", 12..=12, "110100", 14, 8),
    ("Image", 12..=12, "111001", 14, 8),
];

/// A range of bits in an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BitRange {
    pub start: u8,
    pub width: u8,
}

impl BitRange {
    pub fn to_mask(self) -> u128 {
        ((1 << self.width) - 1) << self.start
    }
}

/// The format name and opcode position of an instruction whose fixed bits are `pattern`.
pub fn identify_format(generation: u8, pattern: u128) -> Option<(&'static str, BitRange)> {
    let first_word = format!("{:032b}", pattern as u32);
    FORMATS
        .iter()
        .find(|(_, generations, prefix, ..)| generations.contains(&generation) && first_word.starts_with(prefix))
        .map(|&(name, .., start, width)| (name, BitRange { start, width }))
}

/// The position of the second opcode of a dual instruction, directly below the `first`.
pub fn get_second_opcode_range(first: BitRange) -> BitRange {
    let width = first.width.max(5);
    BitRange { start: first.start - width, width }
}
