//! The hardware's `f32` and `f64` operations beyond basic IEEE arithmetic. `f16` is computed as `f32`.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NAN: Self;
    const MIN_NORMAL: Self;
    const FRACTION_BITS: i32;
    const BIAS: i32;

    fn get_magnitude(self) -> Self;
    fn fma(self, b: Self, c: Self) -> Self;
    fn round_down(self) -> Self;
    fn is_negative(self) -> bool;
    fn is_signaling(self) -> bool;
    fn to_quiet_nan(self) -> Self;
    /// The exponent field, bias included.
    fn get_exponent(self) -> i32;
    fn with_exponent(self, field: i32) -> Self;
    /// The largest value below 1.
    fn get_largest_below_one() -> Self;

    /// `exponent` must be in the range of normal numbers.
    #[inline(always)]
    fn from_exponent(exponent: i32) -> Self {
        Self::ONE.with_exponent(exponent + Self::BIAS)
    }

    #[inline(always)]
    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// Zero or denormal.
    #[inline(always)]
    fn is_zero_or_denormal(self) -> bool {
        self.get_magnitude() < Self::MIN_NORMAL
    }

    #[inline(always)]
    fn flush_denormal(self) -> Self {
        if self.is_zero_or_denormal() { self * Self::ZERO } else { self }
    }

    /// -0 is less than +0. A NaN operand is ignored, except that with `ieee` a signaling NaN is quieted and returned.
    #[inline(always)]
    fn min_number(self, other: Self, ieee: bool) -> Self {
        self.select_number(other, (self < other) | (self == other) & self.is_negative(), ieee)
    }

    #[inline(always)]
    fn max_number(self, other: Self, ieee: bool) -> Self {
        self.select_number(other, (self > other) | (self == other) & other.is_negative(), ieee)
    }

    #[inline(always)]
    fn select_number(self, other: Self, prefers_self: bool, ieee: bool) -> Self {
        let mut selected = if prefers_self | other.is_unordered() { self } else { other };
        selected = if ieee & other.is_signaling() { other } else { selected };
        selected = if ieee & self.is_signaling() { self } else { selected };
        if selected.is_unordered() { selected.to_quiet_nan() } else { selected }
    }

    /// IEEE 754-2019's `minimum`, which propagates NaNs.
    #[inline(always)]
    fn ieee_minimum(self, other: Self) -> Self {
        if self.is_unordered() | other.is_unordered() { self + other } else { self.min_number(other, false) }
    }

    #[inline(always)]
    fn ieee_maximum(self, other: Self) -> Self {
        if self.is_unordered() | other.is_unordered() { self + other } else { self.max_number(other, false) }
    }

    #[inline(always)]
    fn compute_median(self, b: Self, c: Self, ieee: bool) -> Self {
        let (low, high) = (self.min_number(b, ieee), self.max_number(b, ieee));
        if self.is_unordered() | b.is_unordered() | c.is_unordered() {
            low.min_number(c, ieee)
        } else {
            low.max_number(high.min_number(c, false), false)
        }
    }

    /// The `clamp` modifier: clamps to [0, 1].
    #[inline(always)]
    fn clamp_to_unit(self, nan_is_zero: bool) -> Self {
        let nonnegative = if (self <= Self::ZERO) | nan_is_zero & self.is_unordered() { Self::ZERO } else { self };
        if nonnegative > Self::ONE { Self::ONE } else { nonnegative }
    }

    #[inline(always)]
    fn get_fraction(self) -> Self {
        let fraction = self - self.round_down();
        if fraction >= Self::ONE { Self::get_largest_below_one() } else { fraction }
    }

    /// C's `frexp`, with an exponent of zero for infinities and NaNs.
    #[inline(always)]
    fn frexp(self) -> (Self, i32) {
        let normalization_shift = if self.is_zero_or_denormal() { Self::FRACTION_BITS + 1 } else { 0 };
        let normal = self * Self::from_exponent(normalization_shift);
        if (self == Self::ZERO) | (self.get_exponent() > 2 * Self::BIAS) {
            (normal, 0)
        } else {
            (normal.with_exponent(Self::BIAS - 1), normal.get_exponent() - normalization_shift - (Self::BIAS - 1))
        }
    }

    /// C's `ldexp`. The first product is exact, so a denormal result is rounded once.
    #[inline(always)]
    fn ldexp(self, exponent: i32) -> Self {
        let (mantissa, frexp_exponent) = self.frexp();
        let limit = Self::BIAS + Self::FRACTION_BITS + 4;
        let total = (frexp_exponent + exponent.clamp(-4 * limit, 4 * limit)).clamp(-limit, limit);
        mantissa * Self::from_exponent(total >> 1) * Self::from_exponent(total - (total >> 1))
    }

    /// The class bit that `v_cmp_class` tests: bit 0 for a signaling NaN, bit 1 for a quiet NaN, then -inf to +inf.
    #[inline(always)]
    fn get_class_bit(self, min_normal: Self) -> u32 {
        let magnitude = self.get_magnitude();
        let rank = u32::from(magnitude > Self::ZERO)
            + u32::from(magnitude >= min_normal)
            + u32::from(magnitude == Self::INFINITY);
        let number = if self.is_negative() { 5 - rank } else { 6 + rank };
        1 << if self.is_unordered() { u32::from(!self.is_signaling()) } else { number }
    }
}

macro_rules! impl_float {
    ($type:ident, $bits:ty) => {
        impl Float for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $type::INFINITY;
            const NAN: Self = $type::NAN;
            const MIN_NORMAL: Self = $type::MIN_POSITIVE;
            const FRACTION_BITS: i32 = $type::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = $type::MAX_EXP - 1;

            #[inline(always)]
            fn get_magnitude(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }

            #[inline(always)]
            fn round_down(self) -> Self {
                self.floor()
            }

            #[inline(always)]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }

            #[inline(always)]
            fn is_signaling(self) -> bool {
                self.is_nan() & (self.to_bits() != self.to_quiet_nan().to_bits())
            }

            #[inline(always)]
            fn to_quiet_nan(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::FRACTION_BITS - 1))
            }

            #[inline(always)]
            fn get_exponent(self) -> i32 {
                (self.abs().to_bits() >> Self::FRACTION_BITS) as i32
            }

            #[inline(always)]
            fn with_exponent(self, field: i32) -> Self {
                Self::from_bits(self.to_bits() & !$type::INFINITY.to_bits() | (field as $bits) << Self::FRACTION_BITS)
            }

            #[inline(always)]
            fn get_largest_below_one() -> Self {
                1.0 - $type::EPSILON / 2.0
            }
        }
    };
}

impl_float!(f32, u32);
impl_float!(f64, u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ldexp_rounds_once_like_an_f64_product() {
        for value in [1.0f32, 1.5, -1.000_000_1, 1.999_999_9, 1e-45, 3e-39, f32::MAX, 0.0, -0.0, f32::INFINITY] {
            for exponent in -320..320 {
                let expected = f64::from(value) * 2f64.powi(exponent);
                assert_eq!(value.ldexp(exponent).to_bits(), (expected as f32).to_bits(), "{value} by {exponent}");
            }
        }
        assert_eq!(1f64.ldexp(i32::MAX), f64::INFINITY);
        assert_eq!(f64::MAX.ldexp(i32::MIN), 0.0);
    }

    #[test]
    fn min_number_propagates_only_signaling_nans_in_ieee_mode() {
        let signaling = f32::from_bits(0x7f80_0001);
        assert_eq!(f32::NAN.min_number(2.0, true), 2.0);
        assert_eq!(signaling.min_number(2.0, false), 2.0);
        assert_eq!(2f32.min_number(signaling, true).to_bits(), 0x7fc0_0001);
        assert!(0f32.min_number(-0.0, true).is_sign_negative());
        assert!((-0f32).max_number(0.0, true).is_sign_positive());
    }
}
