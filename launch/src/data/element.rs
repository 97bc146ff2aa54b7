//! Element types of scalars and buffers.

use std::fmt;

use half::{bf16, f16};
use schemars::JsonSchema;
use serde::Deserialize;

/// A lossless representation of a value of any element type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(value) => {
                i64::try_from(value).map_or_else(|_| call_cold(|| value as f64), |narrow| narrow as f64)
            }
            Self::Float(value) => value,
        }
    }

    /// Truncates toward zero, like a C cast.
    #[inline]
    pub fn to_int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => call_cold(|| value as i128),
        }
    }
}

/// Prevents speculative execution of `convert`: 128-bit conversions are slow library calls, which the optimizer would
/// otherwise hoist out of their branch.
#[cold]
#[inline(never)]
fn call_cold<T>(convert: impl FnOnce() -> T) -> T {
    std::hint::black_box(convert())
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ElementType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

/// A value that would wrap or overflow in `element_type`.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{value} does not fit in {element_type}")]
pub struct RangeError {
    pub value: Number,
    pub element_type: ElementType,
}

use ElementType::*;

impl ElementType {
    pub const ALL: [Self; 13] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.to_string() == name)
    }

    #[inline]
    pub fn get_size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    /// Reads the element at the start of `bytes`.
    #[inline(always)]
    pub fn decode_value(self, bytes: &[u8]) -> Number {
        fn get_first_bytes<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("arrays hold whole elements")
        }
        match self {
            Bool | U8 => Number::Int(bytes[0].into()),
            I8 => Number::Int(i8::from_le_bytes(get_first_bytes(bytes)).into()),
            I16 => Number::Int(i16::from_le_bytes(get_first_bytes(bytes)).into()),
            I32 => Number::Int(i32::from_le_bytes(get_first_bytes(bytes)).into()),
            I64 => Number::Int(i64::from_le_bytes(get_first_bytes(bytes)).into()),
            U16 => Number::Int(u16::from_le_bytes(get_first_bytes(bytes)).into()),
            U32 => Number::Int(u32::from_le_bytes(get_first_bytes(bytes)).into()),
            U64 => Number::Int(u64::from_le_bytes(get_first_bytes(bytes)).into()),
            F16 => Number::Float(f16::from_le_bytes(get_first_bytes(bytes)).into()),
            Bf16 => Number::Float(bf16::from_le_bytes(get_first_bytes(bytes)).into()),
            F32 => Number::Float(f32::from_le_bytes(get_first_bytes(bytes)).into()),
            F64 => Number::Float(f64::from_le_bytes(get_first_bytes(bytes))),
        }
    }

    /// The bits of `value` after a C conversion to this type: floats round to nearest, integers wrap.
    #[inline(always)]
    pub fn to_bits(self, value: Number) -> u64 {
        match self {
            Bool => (value.to_float() != 0.0).into(),
            F16 => f16::from_f32(round_to_odd(value.to_float())).to_bits().into(),
            Bf16 => bf16::from_f32(round_to_odd(value.to_float())).to_bits().into(),
            F32 => match value {
                Number::Int(value) => i64::try_from(value)
                    .map_or_else(|_| call_cold(|| value as f32), |narrow| narrow as f32)
                    .to_bits()
                    .into(),
                Number::Float(value) => (value as f32).to_bits().into(),
            },
            F64 => value.to_float().to_bits(),
            _ => value.to_int() as u64,
        }
    }

    /// Converts `value` and writes it to `destination`, which is one element long.
    #[inline(always)]
    pub fn encode_value(self, value: Number, destination: &mut [u8]) {
        self.store_bits(self.to_bits(value).to_le_bytes(), destination);
    }

    #[inline(always)]
    pub(crate) fn store_bits(self, bits: [u8; 8], destination: &mut [u8]) {
        // Copies of a constant length compile to one store.
        match self.get_size() {
            1 => destination[0] = bits[0],
            2 => destination.copy_from_slice(&bits[..2]),
            4 => destination.copy_from_slice(&bits[..4]),
            _ => destination.copy_from_slice(&bits),
        }
    }

    pub fn convert_value(self, value: Number) -> Number {
        self.decode_value(&self.to_bits(value).to_le_bytes())
    }

    /// Returns `value` if converting it to this type neither wraps nor overflows. Rounding is allowed for floats.
    pub fn validate_value(self, value: Number) -> Result<Number, RangeError> {
        let converted = self.convert_value(value);
        let fits = match value {
            _ if self.is_float() => converted.to_float().is_finite() == value.to_float().is_finite(),
            Number::Int(_) => converted == value,
            Number::Float(float) => converted.to_int() == value.to_int() && float.fract() == 0.0,
        };
        if fits { Ok(value) } else { Err(RangeError { value, element_type: self }) }
    }

    /// Formats `value` with the fewest digits that round-trip in this type.
    pub fn format_value(self, value: Number) -> String {
        match self {
            F16 | Bf16 | F32 => format!("{:?}", value.to_float() as f32),
            _ => value.to_string(),
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Narrows to `f32` with round-to-odd, so that rounding the result to 16 bits equals rounding `value` directly.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f16_conversion_avoids_double_rounding() {
        let above_midpoint = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(F16.to_bits(Number::Float(above_midpoint)), 0x3c01);
        assert_eq!(F16.to_bits(Number::Float(1.0 + 2f64.powi(-11))), 0x3c00);
    }

    #[test]
    fn values_that_wrap_or_overflow_are_rejected() {
        assert!(U64.validate_value(Number::Int(u64::MAX.into())).is_ok());
        assert!(I32.validate_value(Number::Float(3.0)).is_ok());
        assert!(F32.validate_value(Number::Float(f64::NAN)).is_ok());
        for (element, value) in [
            (U8, Number::Int(256)),
            (U32, Number::Int(-1)),
            (I32, Number::Float(2.5)),
            (I32, Number::Float(f64::NAN)),
            (F16, Number::Int(70000)),
        ] {
            assert!(element.validate_value(value).is_err(), "{value} as {element}");
        }
    }
}
