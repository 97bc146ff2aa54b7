//! The elementary functions that the hardware approximates to about 1 ULP.
//!
//! They are evaluated in `f64` by branch-free series, so that they vectorize and are bit-identical on every host.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::Float;

/// Evaluates `1 + x/divisor(1) * (1 + x/divisor(2) * ...)` to `TERMS` terms by Horner's method.
#[inline(always)]
fn evaluate_series<const TERMS: u32>(x: f64, divisor: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term) = (1.0, TERMS);
    while term > 0 {
        sum = (x * (1.0 / divisor(term.into()))).fma(sum, 1.0);
        term -= 1;
    }
    sum
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits of the sum.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let x = f64::from(x.clamp(-200.0, 200.0));
    let rounded = x + ROUNDER;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    (evaluate_series::<8>((x - (rounded - ROUNDER)) * LN_2, |n| n) * power) as f32
}

/// `x` must not be denormal.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let mantissa = x.with_exponent(f32::BIAS);
    let is_above_sqrt2 = mantissa > SQRT_2 as f32;
    let mantissa = f64::from(if is_above_sqrt2 { mantissa * 0.5 } else { mantissa });
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let atanh = ratio * evaluate_series::<6>(ratio * ratio, |n| (2.0 * n + 1.0) / (2.0 * n - 1.0));
    let logarithm = atanh.fma(2.0 * LOG2_E, f64::from(x.get_exponent() - f32::BIAS + i32::from(is_above_sqrt2))) as f32;
    if x == 0.0 {
        f32::NEG_INFINITY
    } else if x < 0.0 {
        -f32::NAN
    } else if x < f32::INFINITY {
        logarithm
    } else {
        x + x
    }
}

/// `sin(2 * pi * turns)` for `turns` in [-0.25, 0.25].
#[inline(always)]
fn compute_reduced_sine(turns: f64) -> f32 {
    let angle = turns * TAU;
    (angle * evaluate_series::<7>(-angle * angle, |n| 2.0 * n * (2.0 * n + 1.0))) as f32
}

#[inline(always)]
pub fn sin_turns(turns: f32) -> f32 {
    let reduced = f64::from(if turns == 0.0 { turns } else { turns - turns.round_ties_even() });
    compute_reduced_sine(if reduced.abs() > 0.25 { 0.5f64.copysign(reduced) - reduced } else { reduced })
}

#[inline(always)]
pub fn cos_turns(turns: f32) -> f32 {
    compute_reduced_sine(0.25 - f64::from(turns - turns.round_ties_even()).abs())
}

/// The first 1201 bits after the binary point of 2/pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// `v_trig_preop_f64`: the 53-bit segment number `segment` of 2/pi, for the range reduction of `x`.
pub fn get_two_over_pi_segment((x, segment): (f64, u32)) -> f64 {
    let start = (segment & 31) as i32 * 53 + (x.get_exponent() - 1077).max(0);
    let get_word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (get_word(start / 64) << 64 | get_word(start / 64 + 1)) << (start % 64) >> (128 - 53);
    (bits as f64).ldexp(-53 - start + if x.get_exponent() >= 1968 { 128 } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_within_one_ulp(name: &str, x: f32, actual: f32, exact: f64) {
        let expected = exact as f32;
        let is_close = actual.to_bits().abs_diff(expected.to_bits()) <= 1 || (actual - expected).abs() < 1e-15;
        assert!(is_close || actual.is_nan() && expected.is_nan(), "{name}({x}) = {actual}, not {expected}");
    }

    #[test]
    fn results_are_within_one_ulp_of_libm() {
        for x in (0..=u32::MAX).step_by(9973).map(f32::from_bits).chain([f32::INFINITY, f32::NEG_INFINITY]) {
            let (x, x_f64) = (x.flush_denormal(), f64::from(x.flush_denormal()));
            assert_within_one_ulp("exp2", x, exp2(x), x_f64.exp2());
            assert_within_one_ulp("log2", x, log2(x), x_f64.log2());
            assert_within_one_ulp("sin", x, sin_turns(x), (x_f64 % 1.0 * TAU).sin());
            assert_within_one_ulp("cos", x, cos_turns(x), (x_f64 % 1.0 * TAU).cos());
        }
    }
}
