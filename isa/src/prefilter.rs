//! Predicates on single words of machine code, which exclude most kernels at memory bandwidth without decoding them.
//!
//! A literal or another instruction can cause a false positive, so a decoder must confirm each match. There are no
//! false negatives.

const DS_PREFIX: u32 = 0b11_0110;
const SOP1_MASK: u32 = 0xff80_ff00;
/// `s_swappc_b64` up to gfx9, on gfx10, and from gfx11 on.
const SWAPPC_WORDS: [u32; 3] = [0xbe80_1e00, 0xbe80_2100, 0xbe80_4900];
const SOPK_MASK: u32 = 0xff80_0000;
/// `s_call_b64` for the same generations.
const CALL_WORDS: [u32; 3] = [0xba80_0000, 0xbb00_0000, 0xba00_0000];

/// Whether `code` may contain a DS instruction other than `ds_swizzle_b32`, `ds_permute_b32` and `ds_bpermute_b32`.
pub fn may_access_lds(code: &[u8], processor: &str) -> bool {
    let is_before_gfx10 = !processor.starts_with("gfx1");
    let (shift, cross_lane_opcodes) = if is_before_gfx10 { (17, [61, 62, 63]) } else { (18, [53, 178, 179]) };
    has_matching_word(code, |word| (word >> 26 == DS_PREFIX) & !is_one_of(word >> shift & 0xff, cross_lane_opcodes))
}

/// Whether `code` may contain `s_swappc_b64`, which compilers emit for calls, or if `is_handwritten` also `s_call_b64`.
pub fn may_call(code: &[u8], processor: &str, is_handwritten: bool) -> bool {
    let index = usize::from(processor.starts_with("gfx1"))
        + usize::from(processor.starts_with("gfx1") && !processor.starts_with("gfx10"));
    has_matching_word(code, |word| {
        (word & SOP1_MASK == SWAPPC_WORDS[index]) | is_handwritten & (word & SOPK_MASK == CALL_WORDS[index])
    })
}

/// Has no early exit, so that the loop is vectorized.
fn has_matching_word(code: &[u8], predicate: impl Fn(u32) -> bool) -> bool {
    code.as_chunks::<4>().0.iter().fold(0, |found, &word| found | u32::from(predicate(u32::from_le_bytes(word)))) != 0
}

fn is_one_of(value: u32, [first, second, third]: [u32; 3]) -> bool {
    (value == first) | (value == second) | (value == third)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Decoder, Encoding, Op};

    #[test]
    fn prefilters_match_every_form_of_calls_and_lds_accesses() {
        let mut call_count = 0;
        for processor in Decoder::list_processors() {
            let decoder = Decoder::new(processor, 64).or_else(|_| Decoder::new(processor, 32)).unwrap();
            for code in decoder.iter_forms().map(|(_, pattern)| pattern.to_le_bytes()) {
                let Some(instruction) = decoder.decode_instruction(&code) else { continue };
                let is_cross_lane =
                    matches!(instruction.get_op(), Op::DS_SWIZZLE_B32 | Op::DS_PERMUTE_B32 | Op::DS_BPERMUTE_B32);
                if instruction.get_encoding() == Encoding::Ds {
                    assert_eq!(may_access_lds(&code[..4], processor), !is_cross_lane, "{instruction} on {processor}");
                } else if matches!(instruction.get_op(), Op::S_SWAPPC_B64 | Op::S_CALL_B64) {
                    assert!(
                        may_call(&code[..4], processor, instruction.get_op() == Op::S_CALL_B64),
                        "{instruction} on {processor}"
                    );
                    call_count += 1;
                }
            }
        }
        assert!(call_count >= Decoder::list_processors().count());
    }
}
