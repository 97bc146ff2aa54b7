//! The key of an instruction in the effect cache, computed from its bits without decoding it.
//!
//! A key is the instruction's words without its literal, padded with zeros. The tests on the first word are
//! branchless, since instruction sizes defeat branch prediction.

use regscope_isa::{Instruction, Op};

pub type Key = [u32; 3];

const MAX_INSTRUCTION_BYTES: usize = 20;

/// Bit 31, which is clear in VOP1, VOP2 and VOPC, and their 9-bit field `src0`.
const SHORT_VECTOR_SRC0_MASK: u32 = 1 << 31 | 0x1ff;
/// The values of `src0` that indicate a second word: DPP8 (two values), SDWA and DPP.
const EXTENSION_CODES: [u32; 4] = [0xe9, 0xea, 0xf9, 0xfa];
const LITERAL_CODE: u32 = 0xff;
/// The nine prefix bits of SOP1, and its 8-bit field `ssrc0`.
const SOP1_SRC0_MASK: u32 = 0xff80_00ff;
const SOP1_PREFIX: u32 = 0xbe80_0000;
/// All formats whose two highest bits are set have at least two words.
const LONG_FORMAT_PREFIX: u32 = 0b11 << 30;

/// The first three words of `code`; `None` if the longest instruction would not fit in it.
#[inline]
pub fn read_leading_words(code: &[u8]) -> Option<Key> {
    let (words, _) = code.first_chunk::<MAX_INSTRUCTION_BYTES>()?.as_chunks();
    Some([0, 1, 2].map(|index| u32::from_le_bytes(words[index])))
}

/// The size in bytes of the instruction at the start of `code`, which is correct for the common formats.
#[inline]
pub fn predict_size(code: &[u8]) -> usize {
    let first = code.first_chunk().map_or(0, |word| u32::from_le_bytes(*word));
    let has_literal =
        (first & SHORT_VECTOR_SRC0_MASK == LITERAL_CODE) | (first & SOP1_SRC0_MASK == SOP1_PREFIX | LITERAL_CODE);
    4 + 4 * usize::from(has_second_word(first) | has_literal)
}

/// The key of an instruction of one or two words.
#[inline]
pub fn make_short_key([first, second, _]: Key) -> Key {
    [first, second * u32::from(has_second_word(first)), 0]
}

/// The key of `instruction`, whose leading words are `words`; `None` if no key determines its effect.
pub fn make_key(instruction: &Instruction, words: Key) -> Option<Key> {
    let has_literal = instruction.get_size() > instruction.get_size_without_literal();
    match instruction.get_op() {
        Op::S_ADD_PC_I64 | Op::V_READLANE_B32 | Op::V_WRITELANE_B32 if has_literal => None,
        // Before a matrix instruction, these are the first half of a longer instruction.
        Op::V_MFMA_LD_SCALE_B32 | Op::V_WMMA_LD_SCALE_PAIRED_B32 | Op::V_WMMA_LD_SCALE16_PAIRED_B64 => None,
        _ if instruction.get_size_without_literal() <= 8 => Some(make_short_key(words)),
        // If its last word is zero, the key would equal the short key of every instruction with the same first two
        // words.
        _ => (instruction.get_size_without_literal() == 12 && is_long_key(words)).then_some(words),
    }
}

#[inline]
pub fn is_long_key([.., third]: Key) -> bool {
    third != 0
}

/// Whether the instruction whose first word is `first` has a second word other than a literal.
#[inline]
fn has_second_word(first: u32) -> bool {
    let has_extension =
        EXTENSION_CODES.iter().fold(false, |found, &code| found | (first & SHORT_VECTOR_SRC0_MASK == code));
    has_extension | (first & LONG_FORMAT_PREFIX == LONG_FORMAT_PREFIX)
}
