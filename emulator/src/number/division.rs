//! `v_div_scale`, `v_div_fmas` and `v_div_fixup`, which surround the Newton-Raphson steps of a correctly rounded
//! division.
//!
//! `div_scale` scales numerator and denominator out of the denormal range, and flags a quotient that remains scaled.
//! `div_fmas` applies the last correction and undoes that scale with a single rounding. `div_fixup` handles the special
//! cases. The pseudocode in the ISA manuals is inconsistent about the direction of the scale; with the direction used
//! here, the compiler's sequence equals IEEE division, which the tests verify.

use super::Float;

/// The exponent by which operands are scaled: 64 for `f32`, 128 for `f64`.
#[inline(always)]
fn get_scale_exponent<F: Float>() -> i32 {
    if F::FRACTION_BITS < 32 { 64 } else { 128 }
}

/// `value` is the denominator or the numerator.
#[inline(always)]
pub fn div_scale<F: Float>((value, denominator, numerator): (F, F, F)) -> (F, bool) {
    let (up, down) = (F::from_exponent(get_scale_exponent::<F>()), F::from_exponent(-get_scale_exponent::<F>()));
    let is_quotient_huge = numerator.get_exponent() - denominator.get_exponent() >= (F::BIAS + 1) / 4 * 3;
    let is_quotient_denormal = (numerator / denominator).is_zero_or_denormal();
    let is_reciprocal_denormal = denominator.get_magnitude() > F::from_exponent(F::BIAS - 1);
    let select_factor = |operand: F, factor: F| if value == operand { factor } else { F::ONE };
    let (factor, flag) = if (numerator == F::ZERO) | (denominator == F::ZERO) {
        (F::NAN, false)
    } else if is_quotient_huge {
        (select_factor(denominator, up), true)
    } else if denominator.is_zero_or_denormal() {
        (up, false)
    } else if is_reciprocal_denormal {
        (if is_quotient_denormal { select_factor(denominator, down) } else { down }, is_quotient_denormal)
    } else if is_quotient_denormal {
        (select_factor(numerator, up), true)
    } else {
        (if numerator.get_exponent() <= F::FRACTION_BITS + 1 { up } else { F::ONE }, false)
    };
    (value * factor, flag)
}

#[inline(always)]
pub fn div_fmas<F: Float>((a, b, quotient, scaled): (F, F, F, bool)) -> F {
    let (up, down) = (F::from_exponent(get_scale_exponent::<F>()), F::from_exponent(-get_scale_exponent::<F>()));
    let sum = a.fma(b, quotient);
    let factor = if quotient.get_magnitude() >= F::ONE { up } else { down };
    // Scaling into the denormal range rounds a second time, which is wrong only if the first rounding produced a tie.
    let half_denormal = F::from_exponent(get_scale_exponent::<F>() - F::BIAS - F::FRACTION_BITS);
    let residual = a.fma(b, quotient - sum);
    let applied_scale = if scaled { factor } else { F::ONE };
    let inverse_scale = if applied_scale == down { up } else { F::ONE };
    // An inexact quotient is further than this threshold from a tie. A smaller residual is the error of the reciprocal.
    let is_inexact = residual.get_magnitude() > half_denormal * F::from_exponent(-F::FRACTION_BITS - 2);
    let is_false_tie = (applied_scale == down)
        & ((sum - sum * applied_scale * inverse_scale).get_magnitude() == half_denormal)
        & is_inexact;
    let adjusted = if residual > F::ZERO { sum + half_denormal } else { sum - half_denormal };
    (if is_false_tie { adjusted } else { sum }) * applied_scale
}

#[inline(always)]
pub fn div_fixup<F: Float>((quotient, denominator, numerator): (F, F, F)) -> F {
    let (abs_numerator, abs_denominator) = (numerator.get_magnitude(), denominator.get_magnitude());
    let underflows = numerator.get_exponent() - denominator.get_exponent() < -F::BIAS - F::FRACTION_BITS;
    let magnitude = if (abs_denominator == F::INFINITY) | (abs_numerator == F::ZERO) | underflows {
        F::ZERO
    } else if (abs_denominator == F::ZERO) | (abs_numerator == F::INFINITY) | quotient.is_unordered() {
        F::INFINITY
    } else {
        quotient.get_magnitude()
    };
    if numerator.is_unordered() {
        numerator.to_quiet_nan()
    } else if denominator.is_unordered() {
        denominator.to_quiet_nan()
    } else if (abs_numerator == abs_denominator) & ((abs_numerator == F::ZERO) | (abs_numerator == F::INFINITY)) {
        -F::NAN
    } else if numerator.is_negative() != denominator.is_negative() {
        -magnitude
    } else {
        magnitude
    }
}

/// Whether both operands are far from the limits of the exponent range, so that no intermediate overflows or
/// underflows.
#[inline(always)]
fn are_in_safe_range<F: Float>(denominator: F, numerator: F) -> bool {
    let (low, high) = (F::from_exponent(-F::BIAS / 3), F::from_exponent(F::BIAS / 3));
    let is_in_safe_range = |value: F| (value.get_magnitude() > low) & (value.get_magnitude() < high);
    is_in_safe_range(denominator) & is_in_safe_range(numerator)
}

/// Each `_fast` function returns the result of the full function, and a flag that is `true` if that result is invalid.
#[inline(always)]
pub fn div_scale_fast<F: Float>((value, denominator, numerator): (F, F, F)) -> (F, bool) {
    (value, !are_in_safe_range(denominator, numerator) | value.is_unordered())
}

#[inline(always)]
pub fn div_fmas_fast<F: Float>((a, b, quotient, scaled): (F, F, F, bool)) -> (F, bool) {
    (a.fma(b, quotient), scaled)
}

#[inline(always)]
pub fn div_fixup_fast<F: Float>((quotient, denominator, numerator): (F, F, F)) -> (F, bool) {
    let has_correct_sign = quotient * denominator * numerator > F::ZERO;
    (quotient, !(are_in_safe_range(denominator, numerator) & has_correct_sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sequence that LLVM emits. `f32` refines the quotient where `f64` refines the reciprocal again.
    fn run_division_sequence<F: Float>(numerator: F, denominator: F) -> F {
        let (scaled_denominator, _) = div_scale((denominator, denominator, numerator));
        let (scaled_numerator, scaled) = div_scale((numerator, denominator, numerator));
        let mut reciprocal = (F::ONE / scaled_denominator).flush_denormal();
        for _ in 0..if F::FRACTION_BITS < 32 { 1 } else { 2 } {
            reciprocal = reciprocal.fma((-scaled_denominator).fma(reciprocal, F::ONE), reciprocal);
        }
        let mut quotient = scaled_numerator * reciprocal;
        if F::FRACTION_BITS < 32 {
            quotient = (-scaled_denominator).fma(quotient, scaled_numerator).fma(reciprocal, quotient);
        }
        div_fixup((
            div_fmas(((-scaled_denominator).fma(quotient, scaled_numerator), reciprocal, quotient, scaled)),
            denominator,
            numerator,
        ))
    }

    #[test]
    fn fast_paths_equal_the_full_functions() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut fast_path_count = 0;
        for _ in 0..200_000 {
            let [a, b, c] = [(); 3].map(|()| f32::from_bits(random.u32(..)));
            let scaled = random.bool();
            let pairs = [
                (div_scale_fast((a, b, c)), div_scale((a, b, c))),
                (div_fmas_fast((a, b, c, scaled)), (div_fmas((a, b, c, scaled)), false)),
                (div_fixup_fast((a, b, c)), (div_fixup((a, b, c)), false)),
            ];
            for ((fast, _), (full, flag)) in pairs.into_iter().filter(|((_, is_special), _)| !is_special) {
                assert!(
                    (fast.to_bits() == full.to_bits() || fast.is_nan() && full.is_nan()) && !flag,
                    "{a:e} {b:e} {c:e}"
                );
                fast_path_count += 1;
            }
        }
        assert!(fast_path_count > 120_000, "{fast_path_count}");
    }

    #[test]
    fn denormal_quotients_near_a_tie_are_rounded_once() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut generate_near_tie = |bits: u32| {
            let length = random.u32(1..bits);
            let (halves, half_divisor) = (random.u64(..1 << length) | 1, random.u64(1..=1 << (bits - length)));
            (halves * half_divisor + random.u64(..3) - 1, 2 * half_divisor)
        };
        for _ in 0..200_000 {
            let (denormal, divisor) = generate_near_tie(52);
            let (numerator, denominator) = (f64::from_bits(denormal), divisor as f64);
            assert_eq!(
                run_division_sequence(numerator, denominator),
                numerator / denominator,
                "{numerator:e} / {denominator:e}"
            );
            let (denormal, divisor) = generate_near_tie(23);
            let (numerator, denominator) = (f32::from_bits(denormal as u32), divisor as f32);
            assert_eq!(
                run_division_sequence(numerator, denominator),
                numerator / denominator,
                "{numerator:e} / {denominator:e}"
            );
        }
    }

    #[test]
    fn division_sequence_equals_ieee_division() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500_000 {
            // Fractions with trailing zeros produce ties and exact quotients.
            let mut generate_bits = || random.u64(..) & u64::MAX << random.u32(..56);
            let (a, b) = (generate_bits(), generate_bits());
            let (numerator, denominator) = (f64::from_bits(a), f64::from_bits(b));
            assert!(
                run_division_sequence(numerator, denominator).to_bits() == (numerator / denominator).to_bits()
                    || (numerator / denominator).is_nan(),
                "{numerator:e} / {denominator:e}"
            );
            let (numerator, denominator) = (f32::from_bits((a >> 32) as u32), f32::from_bits((b >> 32) as u32));
            assert!(
                run_division_sequence(numerator, denominator).to_bits() == (numerator / denominator).to_bits()
                    || (numerator / denominator).is_nan(),
                "{numerator:e} / {denominator:e}"
            );
        }
    }
}
