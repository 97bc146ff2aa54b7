//! Operations that compute each lane's result from that lane's sources.

use regscope_isa::{Op, SdwaSelect};

use crate::number::Float;
use crate::number::narrow::{from_f16, to_bf16, to_f16};
use crate::operand::{Row, ScalarDest, ScalarSource};

/// The sources and destinations of a vector operation. Each value has a low and a high row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VectorOperands {
    pub sources: [[Row; 2]; 3],
    pub mask_in: ScalarSource,
    pub result: [Row; 2],
    pub mask_out: ScalarDest,
}

impl VectorOperands {
    /// Operands for 32-bit sources, with no masks. Absent sources are zero.
    pub fn new(result: Row, sources: &[Row]) -> Self {
        Self {
            sources: std::array::from_fn(|index| [sources.get(index).copied().unwrap_or(Row::ZERO), Row::ZERO]),
            mask_in: ScalarSource::from_constant(0),
            result: [result, result.with_offset(1)],
            mask_out: ScalarDest::NONE,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VectorFunction {
    Alu(AluFunction),
    Unary(UnaryFunction),
    /// The `omod` and `clamp` modifiers of an `f32` result, or with `is_f64` of an `f64` result.
    OutputModifier {
        factor: f32,
        clamp: bool,
        is_nan_zero: bool,
        is_f64: bool,
    },
    /// `old & preserved_mask | value << shift & inserted_mask`, of the sources `old` and `value`.
    Insert {
        shift: u32,
        preserved_mask: u32,
        inserted_mask: u32,
    },
}

/// The arithmetic of a full-width vector instruction, with the modifiers that cannot be separate operations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AluFunction {
    pub op: Op,
    /// Whether an integer result saturates.
    pub is_saturating: bool,
    /// For a mixed-sign dot product, one bit per source whose elements are signed.
    pub signed_sources: u8,
    /// The function of `v_bitop3`.
    pub truth_table: u8,
}

impl From<Op> for VectorFunction {
    fn from(op: Op) -> Self {
        Self::Alu(AluFunction { op, is_saturating: false, signed_sources: 0, truth_table: 0 })
    }
}

/// A conversion of one dword. Lowering evaluates it directly if the source is a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnaryFunction {
    /// Moves `field` to bit 0, and sign-extends or zero-extends it.
    Extract {
        field: BitField,
        is_signed: bool,
    },
    ApplySigns(SignMasks),
    /// Converts the `f16` at bit `shift` to `f32`, then applies `signs`.
    WidenF16 {
        shift: u32,
        signs: SignMasks,
    },
    WidenBf16 {
        shift: u32,
        signs: SignMasks,
    },
    /// Packs the 16-bit values at the bits `low_shift` and `high_shift`.
    SelectHalves {
        low_shift: u32,
        high_shift: u32,
    },
    FlushF32Denormal,
    NarrowToF16,
    NarrowToBf16,
    ClampToI16,
    ClampToU16,
}

impl UnaryFunction {
    /// Shift counts are masked so that a lane loop over this function has no overflow check, and vectorizes.
    #[inline(always)]
    pub fn evaluate_dword(self, bits: u32) -> u32 {
        match self {
            Self::Extract { field, is_signed } => {
                let (left_shift, right_shift) = ((32 - field.bits - field.shift) & 31, (32 - field.bits) & 31);
                let mask = if is_signed { u32::MAX } else { u32::MAX >> right_shift };
                ((bits << left_shift) as i32 >> right_shift) as u32 & mask
            }
            Self::ApplySigns(signs) => signs.apply_to(bits),
            Self::WidenF16 { shift, signs } => signs.apply_to(from_f16(bits >> (shift & 31)).to_bits()),
            Self::WidenBf16 { shift, signs } => signs.apply_to(bits >> (shift & 31) << 16),
            Self::SelectHalves { low_shift, high_shift } => {
                bits >> (low_shift & 31) & 0xffff | bits >> (high_shift & 31) << 16
            }
            Self::FlushF32Denormal => f32::from_bits(bits).flush_denormal().to_bits(),
            Self::NarrowToF16 => to_f16(f32::from_bits(bits)),
            Self::NarrowToBf16 => to_bf16(f32::from_bits(bits)),
            Self::ClampToI16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
            Self::ClampToU16 => bits.min(u16::MAX.into()),
        }
    }
}

/// The `abs` and `neg` modifiers, as masks of sign bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SignMasks {
    pub clear: u32,
    pub flip: u32,
}

impl SignMasks {
    #[inline(always)]
    fn apply_to(self, bits: u32) -> u32 {
        bits & !self.clear ^ self.flip
    }
}

/// `bits` consecutive bits of a dword, from bit `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub shift: u32,
    pub bits: u32,
}

impl BitField {
    pub const DWORD: Self = Self { shift: 0, bits: 32 };

    pub fn from_half(is_high: bool) -> Self {
        Self { shift: 16 * u32::from(is_high), bits: 16 }
    }

    pub fn from_byte(index: u8) -> Self {
        Self { shift: 8 * u32::from(index & 3), bits: 8 }
    }
}

impl From<SdwaSelect> for BitField {
    fn from(select: SdwaSelect) -> Self {
        match select {
            SdwaSelect::Byte(index) => Self::from_byte(index),
            SdwaSelect::Word(index) => Self::from_half(index == 1),
            SdwaSelect::Dword => Self::DWORD,
        }
    }
}
