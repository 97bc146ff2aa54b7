//! Floats of fewer than 32 bits. The 16-bit conversions have no branches, so that they vectorize.

use super::Float;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
/// The difference of the exponent biases of `f32` and `f16`.
const REBIAS: i32 = 112;
pub const F16_MIN_NORMAL: f32 = 1.0 / 16384.0;

/// Converts the low 16 bits of `bits`. A signaling NaN remains signaling.
#[inline(always)]
pub fn from_f16(bits: u32) -> f32 {
    let aligned = (bits & 0x7fff) << 13;
    let magnitude = match aligned {
        0x0f80_0000.. => aligned | INFINITY,
        0x0080_0000.. => aligned + ((REBIAS as u32) << 23),
        _ => (f32::from_bits(aligned | F16_MIN_NORMAL.to_bits()) - F16_MIN_NORMAL).to_bits(),
    };
    f32::from_bits(magnitude | bits << 16 & SIGN)
}

/// Rounds to nearest even.
#[inline(always)]
pub fn to_f16(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    let rounded = if value.is_nan() {
        0x7e00 | magnitude >> 13 & 0x3ff
    } else if value.abs() >= 65536.0 {
        0x7c00
    } else if value.abs() < F16_MIN_NORMAL {
        // The ULP of 0.5 in `f32` is the smallest `f16` denormal, so the addition performs the rounding.
        (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits())
    } else {
        magnitude.wrapping_sub((REBIAS as u32) << 23).wrapping_add(0xfff + (magnitude >> 13 & 1)) >> 13
    };
    rounded | (value.to_bits() & SIGN) >> 16
}

#[inline(always)]
pub fn to_f16_toward_zero(value: f32) -> u32 {
    let nearest = to_f16(value);
    nearest - u32::from(from_f16(nearest).abs() > value.abs())
}

#[inline(always)]
pub fn from_bf16(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

#[inline(always)]
pub fn to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    if value.is_nan() {
        value.to_quiet_nan().to_bits() >> 16
    } else {
        bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16
    }
}

/// `a * b + c` for `f16` values, rounded to odd, so that rounding it to `f16` is rounding the exact result once.
#[inline(always)]
pub fn fma_f16((a, b, c): (f32, f32, f32)) -> f32 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    let toward_zero = sum.to_bits().wrapping_sub(u32::from((error < 0.0) != (sum < 0.0)));
    if error.abs() > 0.0 { f32::from_bits(toward_zero | 1) } else { sum }
}

/// How a minifloat format encodes NaN and infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SpecialEncoding {
    None,
    /// The pattern of -0 is the only NaN ("FNUZ").
    NegativeZero,
    /// All ones is NaN, and there is no infinity.
    AllOnes,
    Ieee,
}

/// A float format of eight bits or fewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MiniFloat {
    pub bits: u32,
    fraction_bits: i32,
    bias: i32,
    specials: SpecialEncoding,
}

impl MiniFloat {
    pub const FP6: Self = Self { bits: 6, fraction_bits: 3, bias: 1, specials: SpecialEncoding::None };
    pub const BF6: Self = Self { bits: 6, fraction_bits: 2, bias: 3, specials: SpecialEncoding::None };
    pub const FP4: Self = Self { bits: 4, fraction_bits: 1, bias: 1, specials: SpecialEncoding::None };

    /// E4M3, in gfx942's FNUZ form or in the OCP form of later chips.
    pub fn new_fp8(fnuz: bool) -> Self {
        let specials = if fnuz { SpecialEncoding::NegativeZero } else { SpecialEncoding::AllOnes };
        Self { bits: 8, fraction_bits: 3, bias: 7 + i32::from(fnuz), specials }
    }

    /// E5M2, in gfx942's FNUZ form or in the OCP form of later targets.
    pub fn new_bf8(fnuz: bool) -> Self {
        let specials = if fnuz { SpecialEncoding::NegativeZero } else { SpecialEncoding::Ieee };
        Self { bits: 8, fraction_bits: 2, bias: 15 + i32::from(fnuz), specials }
    }

    fn get_sign_mask(self) -> u32 {
        1 << (self.bits - 1)
    }

    fn get_max_finite_bits(self) -> u32 {
        match self.specials {
            SpecialEncoding::None | SpecialEncoding::NegativeZero => self.get_sign_mask() - 1,
            SpecialEncoding::AllOnes => self.get_sign_mask() - 2,
            SpecialEncoding::Ieee => self.get_sign_mask() - 1 - (1 << self.fraction_bits),
        }
    }

    /// Converts the low `self.bits` bits of `bits`.
    pub fn decode_bits(self, bits: u32) -> f32 {
        let (is_negative, magnitude) = (bits & self.get_sign_mask() != 0, bits & (self.get_sign_mask() - 1));
        let exponent = (magnitude as i32 >> self.fraction_bits).max(1);
        let mantissa = magnitude as i32 - ((exponent - 1) << self.fraction_bits);
        let value = match self.specials {
            SpecialEncoding::NegativeZero if is_negative && magnitude == 0 => f32::NAN,
            SpecialEncoding::Ieee if magnitude == self.get_max_finite_bits() + 1 => f32::INFINITY,
            _ if magnitude > self.get_max_finite_bits() => f32::NAN,
            _ => mantissa as f32 * f32::from_exponent(exponent - self.bias - self.fraction_bits),
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to nearest even. Overflow gives the largest finite value if `saturate` is set or the format has no NaN.
    pub fn encode_value(self, value: f32, saturate: bool) -> u32 {
        let exponent = (value.get_exponent() - f32::BIAS + self.bias).max(1);
        let mantissa = value.abs().ldexp(self.bias + self.fraction_bits - exponent).round_ties_even();
        let magnitude = (((exponent - 1) << self.fraction_bits) as u32).saturating_add(mantissa as u32);
        let sign = if value.is_sign_negative() { self.get_sign_mask() } else { 0 };
        match self.specials {
            SpecialEncoding::NegativeZero if magnitude == 0 => 0,
            _ if magnitude <= self.get_max_finite_bits() => sign | magnitude,
            SpecialEncoding::None => sign | self.get_max_finite_bits(),
            _ if saturate && value.is_finite() => sign | self.get_max_finite_bits(),
            SpecialEncoding::NegativeZero => self.get_sign_mask(),
            _ if value.is_nan() => 0xff,
            _ => sign | (self.get_max_finite_bits() + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn f16_and_bf16_conversions_match_the_half_crate() {
        for half in (0..=u16::MAX).map(f16::from_bits).filter(|half| !half.is_nan()) {
            assert_eq!(from_f16(half.to_bits().into()).to_bits(), half.to_f32().to_bits());
        }
        let around_ties = (0..=u32::MAX).step_by(1 << 12).flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1]);
        for value in around_ties.map(f32::from_bits) {
            assert_eq!(to_f16(value), u32::from(f16::from_f32(value).to_bits()), "{value}");
            assert_eq!(to_bf16(value), u32::from(bf16::from_f32(value).to_bits()), "{value}");
        }
    }

    #[test]
    fn fma_f16_rounds_once() {
        // 3 * 683 is 2049, halfway between two f16 values, so the denormal addend determines the rounding direction.
        assert_eq!(from_f16(to_f16(fma_f16((3.0, 683.0, from_f16(1))))), 2050.0);
        assert_eq!(from_f16(to_f16(fma_f16((3.0, 683.0, -from_f16(1))))), 2048.0);
    }

    #[test]
    fn minifloats_have_the_specified_ranges_and_round_trip() {
        let formats = [
            (MiniFloat::new_fp8(false), 448.0),
            (MiniFloat::new_fp8(true), 240.0),
            (MiniFloat::new_bf8(false), 57344.0),
            (MiniFloat::new_bf8(true), 57344.0),
            (MiniFloat::FP6, 7.5),
            (MiniFloat::BF6, 28.0),
            (MiniFloat::FP4, 6.0),
        ];
        for (format, largest) in formats {
            assert_eq!(format.decode_bits(format.encode_value(1e9, true)), largest);
            for bits in (0..1 << format.bits).filter(|&bits| !format.decode_bits(bits).is_nan()) {
                assert_eq!(format.encode_value(format.decode_bits(bits), false), bits);
            }
        }
    }
}
