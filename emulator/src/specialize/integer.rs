//! Integer and bitwise operations.

use regscope_isa::Op::{self, *};

use crate::ir::{AluFunction, VectorOperands};
use crate::number::bits::{
    count_leading_sign_bits, count_leading_zeros, extract_signed_field, extract_unsigned_field, find_first_set,
    make_field_mask, pack_halves,
};
use crate::operand::Row;
use crate::step::Step;

type Pair = (u32, u32);
type Triple = (u32, u32, u32);
type SignedPair = (i32, i32);
type SignedTriple = (i32, i32, i32);
/// A 64-bit value as its low and high word.
type Words = [u32; 2];

#[inline(always)]
fn to_u24(value: u32) -> u32 {
    value & 0xff_ffff
}

#[inline(always)]
fn to_i24(value: i32) -> i32 {
    value << 8 >> 8
}

#[inline(always)]
fn add_with_carry((a, b, carry): (u32, u32, bool)) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (sum < a) | (sum == a) & carry)
}

#[inline(always)]
fn subtract_with_borrow((a, b, borrow): (u32, u32, bool)) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (a == b) & borrow)
}

#[inline(always)]
fn add_words(a: Words, b: Words) -> (Words, bool) {
    let (low, carry) = add_with_carry((a[0], b[0], false));
    let (high, carry) = add_with_carry((a[1], b[1], carry));
    ([low, high], carry)
}

/// The low 32 bits of `high:low` shifted right by less than 32.
#[inline(always)]
fn funnel_shift_right(high: u32, low: u32, count: u32) -> u32 {
    low >> (count & 31) | high << 1 << (!count & 31)
}

/// Shifts a 64-bit value left by `count & 31`.
#[inline(always)]
fn shift_words_left([low, high]: Words, count: u32) -> Words {
    [low << (count & 31), high << (count & 31) | low >> 1 >> (!count & 31)]
}

#[inline(always)]
fn select_byte(high: u32, low: u32, selector: u32) -> u32 {
    let selector = selector & 0xff;
    let sign_of_half = (if selector & 2 == 0 { low } else { high }) << ((!selector & 1) * 16);
    match selector {
        0..8 => (if selector < 4 { low } else { high }) >> (selector % 4 * 8) & 0xff,
        8..12 => (sign_of_half as i32 >> 31) as u32 & 0xff,
        12 => 0,
        _ => 0xff,
    }
}

/// The sum of `term` over the fields of `bits` bits of two values.
fn sum_fields(a: u32, b: u32, bits: usize, term: impl Fn(u32, u32, usize) -> u32) -> u32 {
    let extract_field = |value: u32, shift| value >> shift & ((1 << bits) - 1);
    (0..32).step_by(bits).map(|shift| term(extract_field(a, shift), extract_field(b, shift), shift)).sum()
}

fn sum_absolute_differences(a: u32, b: u32, bits: usize) -> u32 {
    sum_fields(a, b, bits, |a, b, _| a.abs_diff(b))
}

fn pack_bytes(low: i32, high: i32, minimum: i32) -> u32 {
    let clamp_to_byte = |value: i32| value.clamp(minimum, minimum + 255) as u32 & 0xff;
    clamp_to_byte(low) | clamp_to_byte(high) << 8
}

/// Swaps the first two sources of a `rev` subtraction.
fn swap_reversed_sources(op: Op, mut operands: VectorOperands) -> VectorOperands {
    if matches!(op, V_SUBREV_U32 | V_SUBREV_CO_U32 | V_SUBBREV_U32) {
        operands.sources.swap(0, 1);
    }
    operands
}

pub fn bind_operation(function: AluFunction, operands: VectorOperands) -> Option<Step> {
    let op = function.op;
    let operands = swap_reversed_sources(op, operands);
    Some(match op {
        V_MOV_B32 | V_ACCVGPR_READ_B32 | V_ACCVGPR_WRITE_B32 | V_ACCVGPR_MOV_B32 | V_MOVRELS_B32 | V_MOVRELD_B32
        | V_MOVRELSD_B32 | V_CVT_F16_F32 | V_CVT_F32_BF16 => operands.map_lanes(|a: u32| a),
        V_MOV_B64 => operands.map_lanes(|a: Words| a),
        V_CNDMASK_B32 => operands.map_lanes(|(a, b, second): (u32, u32, bool)| if second { b } else { a }),

        V_ADD_U32 | V_ADD_I32 => operands.map_lanes(|(a, b): Pair| a.wrapping_add(b)),
        V_SUB_U32 | V_SUB_I32 | V_SUBREV_U32 => operands.map_lanes(|(a, b): Pair| a.wrapping_sub(b)),
        V_ADD_CO_U32 => operands.map_lanes(|(a, b): Pair| add_with_carry((a, b, false))),
        V_SUB_CO_U32 | V_SUBREV_CO_U32 => operands.map_lanes(|(a, b): Pair| subtract_with_borrow((a, b, false))),
        V_ADDC_U32 => operands.map_lanes(add_with_carry),
        V_SUBB_U32 | V_SUBBREV_U32 => operands.map_lanes(subtract_with_borrow),
        V_ADD3_U32 => operands.map_lanes(|(a, b, c): Triple| a.wrapping_add(b).wrapping_add(c)),
        V_XAD_U32 => operands.map_lanes(|(a, b, c): Triple| (a ^ b).wrapping_add(c)),
        V_LSHL_ADD_U32 => operands.map_lanes(|(a, b, c): Triple| (a << (b & 31)).wrapping_add(c)),
        V_ADD_LSHL_U32 => operands.map_lanes(|(a, b, c): Triple| a.wrapping_add(b) << (c & 31)),
        V_LSHL_ADD_U64 if operands.sources[1][0] == Row::ZERO => {
            operands.map_lanes(|(a, _, c): (Words, bool, Words)| add_words(a, c).0)
        }
        V_LSHL_ADD_U64 => {
            operands.map_lanes(|(a, b, c): (Words, u32, Words)| add_words(shift_words_left(a, b & 7), c).0)
        }

        V_MUL_LO_U32 | V_MUL_LO_I32 => operands.map_lanes(|(a, b): Pair| a.wrapping_mul(b)),
        V_MUL_HI_U32 => operands.map_lanes(|(a, b): Pair| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        V_MUL_HI_I32 => operands.map_lanes(|(a, b): SignedPair| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        V_MUL_U32_U24 | V_MAD_U32_U24 => {
            operands.map_lanes(|(a, b, c): Triple| to_u24(a).wrapping_mul(to_u24(b)).wrapping_add(c))
        }
        V_MUL_I32_I24 | V_MAD_I32_I24 => {
            operands.map_lanes(|(a, b, c): SignedTriple| to_i24(a).wrapping_mul(to_i24(b)).wrapping_add(c))
        }
        V_MUL_HI_U32_U24 => {
            operands.map_lanes_indirect(|(a, b): Pair| ((u64::from(to_u24(a)) * u64::from(to_u24(b))) >> 32) as u32)
        }
        V_MUL_HI_I32_I24 => operands
            .map_lanes_indirect(|(a, b): SignedPair| ((i64::from(to_i24(a)) * i64::from(to_i24(b))) >> 32) as i32),
        V_MAD_U64_U32 => operands.map_lanes(|(a, b, c): (u32, u32, Words)| {
            add_words([a.wrapping_mul(b), ((u64::from(a) * u64::from(b)) >> 32) as u32], c)
        }),
        // The flag is the 65th bit of the signed sum.
        V_MAD_I64_I32 => operands.map_lanes(|(a, b, c): (i32, i32, Words)| {
            let high = ((i64::from(a) * i64::from(b)) >> 32) as u32;
            let (sum, carry) = add_words([a.wrapping_mul(b) as u32, high], c);
            (sum, carry != ((high ^ c[1]) >> 31 == 1))
        }),

        V_MIN_U32 => operands.map_lanes(|(a, b): Pair| a.min(b)),
        V_MAX_U32 => operands.map_lanes(|(a, b): Pair| a.max(b)),
        V_MIN_I32 => operands.map_lanes(|(a, b): SignedPair| a.min(b)),
        V_MAX_I32 => operands.map_lanes(|(a, b): SignedPair| a.max(b)),
        V_MIN3_U32 => operands.map_lanes(|(a, b, c): Triple| a.min(b).min(c)),
        V_MAX3_U32 => operands.map_lanes(|(a, b, c): Triple| a.max(b).max(c)),
        V_MED3_U32 => operands.map_lanes(|(a, b, c): Triple| a.min(b).max(a.max(b).min(c))),
        V_MINMAX_U32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.min(b).max(c)),
        V_MAXMIN_U32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.max(b).min(c)),
        V_MIN3_I32 => operands.map_lanes(|(a, b, c): SignedTriple| a.min(b).min(c)),
        V_MAX3_I32 => operands.map_lanes(|(a, b, c): SignedTriple| a.max(b).max(c)),
        V_MED3_I32 => operands.map_lanes(|(a, b, c): SignedTriple| a.min(b).max(a.max(b).min(c))),
        V_MINMAX_I32 => operands.map_lanes_indirect(|(a, b, c): SignedTriple| a.min(b).max(c)),
        V_MAXMIN_I32 => operands.map_lanes_indirect(|(a, b, c): SignedTriple| a.max(b).min(c)),

        V_AND_B32 => operands.map_lanes(|(a, b): Pair| a & b),
        V_OR_B32 | V_OR3_B32 => operands.map_lanes(|(a, b, c): Triple| a | b | c),
        V_XOR_B32 | V_XOR3_B32 => operands.map_lanes(|(a, b, c): Triple| a ^ b ^ c),
        V_NOT_B32 | V_XNOR_B32 => operands.map_lanes(|(a, b): Pair| !(a ^ b)),
        V_AND_OR_B32 => operands.map_lanes(|(a, b, c): Triple| a & b | c),
        V_BFI_B32 => operands.map_lanes(|(mask, a, b): Triple| mask & a | !mask & b),
        V_BITOP3_B32 => {
            let table = function.truth_table;
            let rows: [u32; 8] = std::array::from_fn(|row| if table >> row & 1 == 1 { u32::MAX } else { 0 });
            let select_bits = |selector: u32, unset: u32, set: u32| selector & set | !selector & unset;
            let select_by_b_and_c = move |b, c, index: usize| {
                select_bits(
                    b,
                    select_bits(c, rows[index], rows[index + 1]),
                    select_bits(c, rows[index + 2], rows[index + 3]),
                )
            };
            operands.map_lanes(move |(a, b, c): Triple| {
                select_bits(a, select_by_b_and_c(b, c, 0), select_by_b_and_c(b, c, 4))
            })
        }

        V_LSHLREV_B32 => operands.map_lanes(|(count, a): Pair| a << (count & 31)),
        V_LSHRREV_B32 => operands.map_lanes(|(count, a): Pair| a >> (count & 31)),
        V_ASHRREV_I32 => operands.map_lanes(|(count, a): (u32, i32)| a >> (count & 31)),
        V_LSHL_OR_B32 => operands.map_lanes(|(a, count, c): Triple| a << (count & 31) | c),
        V_LSHLREV_B64 => operands.map_lanes(|(count, a): (u32, Words)| {
            let [low, high] = shift_words_left(a, count);
            if count & 32 == 0 { [low, high] } else { [0, low] }
        }),
        V_LSHRREV_B64 | V_ASHRREV_I64 => {
            let sign_mask = if op == V_ASHRREV_I64 { u32::MAX } else { 0 };
            operands.map_lanes(move |(count, [low, high]): (u32, Words)| {
                let fill = (high as i32 >> 31) as u32 & sign_mask;
                let [low, high] = [funnel_shift_right(high, low, count), funnel_shift_right(fill, high, count)];
                if count & 32 == 0 { [low, high] } else { [high, fill] }
            })
        }
        V_ALIGNBIT_B32 => operands.map_lanes(|(high, low, count): Triple| funnel_shift_right(high, low, count)),
        V_ALIGNBYTE_B32 => {
            operands.map_lanes_indirect(|(high, low, count): Triple| funnel_shift_right(high, low, count << 3))
        }
        V_BFE_U32 => {
            operands.map_lanes(|(a, offset, width): Triple| extract_unsigned_field(a, offset & 31, width & 31))
        }
        V_BFE_I32 => operands.map_lanes(|(a, offset, width): Triple| extract_signed_field(a, offset & 31, width & 31)),
        V_BFM_B32 => operands.map_lanes_indirect(|(width, offset): Pair| make_field_mask(width, offset)),
        V_PACK_B32_F16 => operands.map_lanes(|(low, high): Pair| pack_halves(low, high)),
        V_PERM_B32 => operands.map_lanes(
            #[inline(always)]
            |(high, low, selector): Triple| {
                let [a, b] = [select_byte(high, low, selector), select_byte(high, low, selector >> 8)];
                a | b << 8 | select_byte(high, low, selector >> 16) << 16 | select_byte(high, low, selector >> 24) << 24
            },
        ),

        V_BFREV_B32 => operands.map_lanes_indirect(u32::reverse_bits),
        V_BCNT_U32_B32 => operands.map_lanes(|(a, b): Pair| a.count_ones().wrapping_add(b)),
        V_FFBL_B32 => operands.map_lanes_indirect(|a: u32| find_first_set(a.into())),
        V_FFBH_U32 => operands.map_lanes_indirect(|a: u32| count_leading_zeros(u64::from(a) << 32)),
        V_FFBH_I32 => operands.map_lanes_indirect(|a: u32| count_leading_sign_bits(a as i32)),
        V_MBCNT_LO_U32_B32 | V_MBCNT_HI_U32_B32 => {
            operands.map_lanes(|(mask, sum, lower_lanes): Triple| (mask & lower_lanes).count_ones().wrapping_add(sum))
        }

        V_SAD_U8 => operands.map_lanes_indirect(|(a, b, c): Triple| sum_absolute_differences(a, b, 8).wrapping_add(c)),
        V_SAD_HI_U8 => {
            operands.map_lanes_indirect(|(a, b, c): Triple| (sum_absolute_differences(a, b, 8) << 16).wrapping_add(c))
        }
        V_SAD_U16 => {
            operands.map_lanes_indirect(|(a, b, c): Triple| sum_absolute_differences(a, b, 16).wrapping_add(c))
        }
        V_SAD_U32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.abs_diff(b).wrapping_add(c)),
        V_MSAD_U8 => operands.map_lanes_indirect(|(a, b, c): Triple| {
            sum_fields(a, b, 8, |a, b, _| if b == 0 { 0 } else { a.abs_diff(b) }).wrapping_add(c)
        }),
        V_LERP_U8 => operands.map_lanes_indirect(|(a, b, c): Triple| {
            sum_fields(a, b, 8, |a, b, index| (a + b + (c >> index & 1)) >> 1 << index)
        }),
        V_PRNG_B32 => operands.map_lanes_indirect(|a: u32| a << 1 ^ if a >> 31 == 1 { 197 } else { 0 }),
        V_CVT_PK_U16_U32 => operands.map_lanes_indirect(|(a, b): Pair| pack_halves(a.min(0xffff), b.min(0xffff))),
        V_CVT_PK_I16_I32 => operands.map_lanes_indirect(|(a, b): Pair| {
            let [low, high] = [a, b].map(|value| (value as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32);
            pack_halves(low, high)
        }),
        V_SAT_PK_U8_I16 => operands.map_lanes_indirect(|a: u32| pack_bytes((a as i16).into(), a as i32 >> 16, 0)),
        V_ASHR_PK_U8_I32 => {
            operands.map_lanes_indirect(|(a, b, c): Triple| pack_bytes(a as i32 >> (c & 31), b as i32 >> (c & 31), 0))
        }
        V_ASHR_PK_I8_I32 => operands
            .map_lanes_indirect(|(a, b, c): Triple| pack_bytes(a as i32 >> (c & 31), b as i32 >> (c & 31), -128)),
        _ => return None,
    })
}

/// An integer operation with the `clamp` modifier.
pub fn bind_saturating_operation(op: Op, operands: VectorOperands) -> Option<Step> {
    let operands = swap_reversed_sources(op, operands);
    Some(match op {
        V_ADD_U32 => operands.map_lanes(|(a, b): Pair| a.saturating_add(b)),
        V_SUB_U32 | V_SUBREV_U32 => operands.map_lanes(|(a, b): Pair| a.saturating_sub(b)),
        V_ADD_I32 => operands.map_lanes_indirect(|(a, b): SignedPair| a.saturating_add(b)),
        V_SUB_I32 => operands.map_lanes_indirect(|(a, b): SignedPair| a.saturating_sub(b)),
        V_ADD_CO_U32 => operands.map_lanes_indirect(|(a, b): Pair| (a.saturating_add(b), a.checked_add(b).is_none())),
        V_SUB_CO_U32 | V_SUBREV_CO_U32 => operands.map_lanes_indirect(|(a, b): Pair| (a.saturating_sub(b), a < b)),
        V_MUL_U32_U24 | V_MAD_U32_U24 => {
            operands.map_lanes_indirect(|(a, b, c): Triple| to_u24(a).saturating_mul(to_u24(b)).saturating_add(c))
        }
        V_MUL_I32_I24 | V_MAD_I32_I24 => operands.map_lanes_indirect(|(a, b, c): SignedTriple| {
            (i64::from(to_i24(a)) * i64::from(to_i24(b)) + i64::from(c)).clamp(i32::MIN.into(), i32::MAX.into()) as i32
        }),
        _ => return None,
    })
}
