//! Floating-point operations and conversions.

use regscope_isa::Op::{self, *};

use super::lanewise::LaneValue;
use crate::ir::VectorOperands;
use crate::mode::Mode;
use crate::number::bits::pack_halves;
use crate::number::narrow::{F16_MIN_NORMAL, MiniFloat, fma_f16, from_f16, to_bf16, to_f16, to_f16_toward_zero};
use crate::number::{Float, division, elementary};
use crate::step::Step;
use crate::subtarget::Subtarget;

type Pair = (f32, f32);
type Triple = (f32, f32, f32);

/// The factors of a DirectX 9 product, in which zero times any value is zero.
fn get_legacy_factors(a: f32, b: f32) -> Pair {
    if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) }
}

fn round_and_flush_f16(value: f32) -> f32 {
    let rounded = from_f16(to_f16(value));
    if rounded.abs() < F16_MIN_NORMAL { rounded * 0.0 } else { rounded }
}

pub fn bind_operation(op: Op, mut operands: VectorOperands, subtarget: &Subtarget, mode: Mode) -> Option<Step> {
    let ieee = mode.register & Mode::IEEE != 0;
    Some(match op {
        V_ADD_F32 => operands.map_lanes(|(a, b): Pair| a + b),
        V_SUB_F32 | V_SUBREV_F32 => {
            operands.sources.swap(0, usize::from(op == V_SUBREV_F32));
            operands.map_lanes(|(a, b): Pair| a - b)
        }
        V_MUL_F32 => operands.map_lanes(|(a, b): Pair| a * b),
        V_FMA_F32 | V_FMAC_F32 | V_FMAAK_F32 | V_FMAMK_F32 => operands.map_lanes(|(a, b, c): Triple| a.mul_add(b, c)),
        V_MAD_F32 | V_MAC_F32 | V_MADAK_F32 | V_MADMK_F32 => operands.map_lanes(|(a, b, c): Triple| {
            ((a.flush_denormal() * b.flush_denormal()).flush_denormal() + c.flush_denormal()).flush_denormal()
        }),
        V_MUL_LEGACY_F32 => {
            operands.map_lanes_indirect(|(a, b): Pair| get_legacy_factors(a, b).0 * get_legacy_factors(a, b).1)
        }
        V_FMA_LEGACY_F32 | V_FMAC_LEGACY_F32 => operands
            .map_lanes_indirect(|(a, b, c): Triple| get_legacy_factors(a, b).0.mul_add(get_legacy_factors(a, b).1, c)),
        V_FMA_F16 => operands.map_lanes(fma_f16),
        V_MAD_F16 => operands.map_lanes_indirect(|(a, b, c): Triple| {
            round_and_flush_f16(
                round_and_flush_f16(round_and_flush_f16(a) * round_and_flush_f16(b)) + round_and_flush_f16(c),
            )
        }),
        V_ADD_F64 => operands.map_lanes(|(a, b): (f64, f64)| a + b),
        V_MUL_F64 => operands.map_lanes(|(a, b): (f64, f64)| a * b),
        V_FMA_F64 | V_FMAC_F64 => operands.map_lanes(|(a, b, c): (f64, f64, f64)| a.mul_add(b, c)),

        V_MIN3_F32 => operands.map_lanes(
            #[inline(always)]
            move |(a, b, c): Triple| a.min_number(b, ieee).min_number(c, ieee),
        ),
        V_MAX3_F32 => operands.map_lanes(
            #[inline(always)]
            move |(a, b, c): Triple| a.max_number(b, ieee).max_number(c, ieee),
        ),
        V_MED3_F32 => operands.map_lanes(
            #[inline(always)]
            move |(a, b, c): Triple| a.compute_median(b, c, ieee),
        ),
        V_MINMAX_F32 => {
            operands.map_lanes_boxed(Box::new(move |(a, b, c): Triple| a.min_number(b, ieee).max_number(c, ieee)))
        }
        V_MAXMIN_F32 => {
            operands.map_lanes_boxed(Box::new(move |(a, b, c): Triple| a.max_number(b, ieee).min_number(c, ieee)))
        }
        V_MINIMUM3_F32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.ieee_minimum(b).ieee_minimum(c)),
        V_MAXIMUM3_F32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.ieee_maximum(b).ieee_maximum(c)),
        V_MINIMUMMAXIMUM_F32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.ieee_minimum(b).ieee_maximum(c)),
        V_MAXIMUMMINIMUM_F32 => operands.map_lanes_indirect(|(a, b, c): Triple| a.ieee_maximum(b).ieee_minimum(c)),

        V_CEIL_F32 => operands.map_lanes(f32::ceil),
        V_TRUNC_F32 => operands.map_lanes(f32::trunc),
        V_RNDNE_F32 => operands.map_lanes(f32::round_ties_even),
        V_CEIL_F64 => operands.map_lanes_indirect(f64::ceil),
        V_TRUNC_F64 => operands.map_lanes(f64::trunc),
        V_RNDNE_F64 => operands.map_lanes(f64::round_ties_even),
        V_FRACT_F16 => operands.map_lanes_indirect(|a: f32| {
            if a.get_fraction() > from_f16(0x3bff) { from_f16(0x3bff) } else { a.get_fraction() }
        }),

        // The `f32` approximations flush denormals regardless of the MODE register.
        V_RCP_F32 | V_RCP_IFLAG_F32 => operands.map_lanes(|a: f32| (1.0 / a.flush_denormal()).flush_denormal()),
        V_SQRT_F32 => operands.map_lanes(|a: f32| a.flush_denormal().sqrt()),
        V_RSQ_F32 => operands.map_lanes(|a: f32| (1.0 / f64::from(a.flush_denormal()).sqrt()) as f32),
        V_EXP_F32 | V_EXP_LEGACY_F32 => operands.map_lanes(
            #[inline(always)]
            |a: f32| elementary::exp2(a).flush_denormal(),
        ),
        V_LOG_F32 | V_LOG_LEGACY_F32 => operands.map_lanes(
            #[inline(always)]
            |a: f32| elementary::log2(a.flush_denormal()),
        ),
        V_SIN_F32 => operands.map_lanes(elementary::sin_turns),
        V_COS_F32 => operands.map_lanes(elementary::cos_turns),
        V_RCP_F64 => operands.map_lanes(|a: f64| 1.0 / a),
        V_SQRT_F64 => operands.map_lanes_indirect(f64::sqrt),
        V_RSQ_F64 => operands.map_lanes(|a: f64| 1.0 / a.sqrt()),
        V_TRIG_PREOP_F64 => operands.map_lanes_indirect(elementary::get_two_over_pi_segment),

        // The source is already widened. Compilers assume that the result is not a signaling NaN.
        V_CVT_F32_F16 => operands.map_lanes(|a: f32| if a.is_unordered() { a.to_quiet_nan() } else { a }),
        V_CVT_F32_I32 => operands.map_lanes(|a: i32| a as f32),
        V_CVT_F32_U32 => operands.map_lanes(|a: u32| a as f32),
        V_CVT_F32_F64 => operands.map_lanes(|a: f64| a as f32),
        V_CVT_F64_F32 => operands.map_lanes(|a: f32| f64::from(a)),
        V_CVT_F64_I32 => operands.map_lanes(|a: i32| f64::from(a)),
        V_CVT_F64_U32 => operands.map_lanes(|a: u32| f64::from(a)),
        V_CVT_F32_UBYTE0 | V_CVT_F32_UBYTE1 | V_CVT_F32_UBYTE2 | V_CVT_F32_UBYTE3 => {
            let shift = 8 * op.get_name().chars().next_back()?.to_digit(4)?;
            operands.map_lanes(move |a: i32| (a >> (shift & 31) & 0xff) as f32)
        }
        V_CVT_OFF_F32_I4 => operands.map_lanes_indirect(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        V_CVT_PKRTZ_F16_F32 => {
            operands.map_lanes_indirect(|(a, b): Pair| pack_halves(to_f16_toward_zero(a), to_f16_toward_zero(b)))
        }
        V_CVT_PK_F16_F32 => operands.map_lanes(
            #[inline(always)]
            |(a, b): Pair| pack_halves(to_f16(a), to_f16(b)),
        ),
        V_CVT_PK_BF16_F32 => operands.map_lanes(|(a, b): Pair| pack_halves(to_bf16(a), to_bf16(b))),
        _ if op.get_name().contains("FP8") || op.get_name().contains("BF8") => {
            bind_fp8_conversion(op, operands, subtarget, mode)?
        }
        _ => match op.get_name().rsplit_once('_')? {
            (base_name, "F32") => bind_generic_operation::<f32>(base_name, operands, ieee)?,
            (base_name, "F64") => bind_generic_operation::<f64>(base_name, operands, ieee)?,
            _ => return None,
        },
    })
}

/// The operations that `f32` and `f64` share. `base_name` is the mnemonic without its type suffix.
fn bind_generic_operation<F: Float + LaneValue + 'static>(
    base_name: &str,
    operands: VectorOperands,
    ieee: bool,
) -> Option<Step> {
    Some(match base_name {
        "V_MIN" | "V_MIN_NUM" => operands.map_lanes(
            #[inline(always)]
            move |(a, b): (F, F)| a.min_number(b, ieee),
        ),
        "V_MAX" | "V_MAX_NUM" => operands.map_lanes(
            #[inline(always)]
            move |(a, b): (F, F)| a.max_number(b, ieee),
        ),
        "V_MINIMUM" => operands.map_lanes_indirect(|(a, b): (F, F)| a.ieee_minimum(b)),
        "V_MAXIMUM" => operands.map_lanes_indirect(|(a, b): (F, F)| a.ieee_maximum(b)),
        "V_FLOOR" => operands.map_lanes(F::round_down),
        "V_FRACT" => operands.map_lanes(F::get_fraction),
        "V_LDEXP" => operands.map_lanes(
            #[inline(always)]
            |(a, exponent): (F, i32)| a.ldexp(exponent),
        ),
        "V_FREXP_MANT" => operands.map_lanes(
            #[inline(always)]
            |a: F| a.frexp().0,
        ),
        "V_FREXP_EXP_I32" => operands.map_lanes(
            #[inline(always)]
            |a: F| a.frexp().1,
        ),
        "V_DIV_SCALE" => operands.map_lanes_with_fast_path(division::div_scale_fast::<F>, division::div_scale::<F>),
        "V_DIV_FMAS" => operands.map_lanes_with_fast_path(division::div_fmas_fast::<F>, division::div_fmas::<F>),
        "V_DIV_FIXUP" => operands.map_lanes_with_fast_path(division::div_fixup_fast::<F>, division::div_fixup::<F>),
        _ => return None,
    })
}

fn bind_fp8_conversion(op: Op, operands: VectorOperands, subtarget: &Subtarget, mode: Mode) -> Option<Step> {
    let (fnuz, saturate) = (subtarget.has_fnuz_floats(), mode.register & Mode::FP16_OVERFLOW != 0);
    let is_fp8 = op.get_name().contains("FP8");
    let format = if is_fp8 { MiniFloat::new_fp8(fnuz) } else { MiniFloat::new_bf8(fnuz) };
    Some(match op {
        V_CVT_F32_FP8 | V_CVT_F32_BF8 => operands.map_lanes_boxed(Box::new(move |a: u32| format.decode_bits(a))),
        V_CVT_PK_F32_FP8 | V_CVT_PK_F32_BF8 => {
            operands.map_lanes_boxed(Box::new(move |a: u32| [a, a >> 8].map(|byte| format.decode_bits(byte).to_bits())))
        }
        V_CVT_PK_FP8_F32 | V_CVT_PK_BF8_F32 => operands.map_lanes_boxed(Box::new(move |(a, b): Pair| {
            format.encode_value(a, saturate) | format.encode_value(b, saturate) << 8
        })),
        _ => return None,
    })
}

/// A vectorizable form of Rust's `as`, which saturates and converts NaN to zero, as the hardware does.
macro_rules! saturating_cast {
    ($float:ty, $integer:ty) => {
        |a: $float| {
            let upper_bound = (<$integer>::MAX as f64 + 1.0) as $float;
            let in_range = if (a > <$integer>::MIN as $float) & (a < upper_bound) { a } else { 0.0 };
            // SAFETY: `in_range` is finite and within the integer's range.
            let cast = unsafe { in_range.to_int_unchecked::<$integer>() };
            match () {
                () if a >= upper_bound => <$integer>::MAX,
                () if a <= <$integer>::MIN as $float => <$integer>::MIN,
                () => cast,
            }
        }
    };
}

/// The conversions to integers, which saturate with or without `clamp`.
pub fn bind_integer_conversion(op: Op, operands: VectorOperands) -> Option<Step> {
    fn to_snorm16(a: f32) -> u32 {
        (f64::from(a).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u32
    }
    fn to_unorm16(a: f32) -> u32 {
        ((f64::from(a) * 65535.0).round_ties_even() as u16).into()
    }
    Some(match op {
        V_CVT_I32_F32 => operands.map_lanes(saturating_cast!(f32, i32)),
        V_CVT_U32_F32 => operands.map_lanes(saturating_cast!(f32, u32)),
        V_CVT_I32_F64 => operands.map_lanes(saturating_cast!(f64, i32)),
        V_CVT_U32_F64 => operands.map_lanes_indirect(|a: f64| a as u32),
        V_CVT_FLR_I32_F32 => operands.map_lanes_indirect(|a: f32| a.floor() as i32),
        V_CVT_RPI_I32_F32 => operands.map_lanes_indirect(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        V_CVT_I16_F16 => operands.map_lanes_indirect(|a: f32| u32::from(a as i16 as u16)),
        V_CVT_U16_F16 => operands.map_lanes_indirect(|a: f32| u32::from(a as u16)),
        V_CVT_NORM_I16_F16 => operands.map_lanes_indirect(to_snorm16),
        V_CVT_NORM_U16_F16 => operands.map_lanes_indirect(to_unorm16),
        V_CVT_PKNORM_I16_F32 => operands.map_lanes_indirect(|(a, b): Pair| pack_halves(to_snorm16(a), to_snorm16(b))),
        V_CVT_PKNORM_U16_F32 => operands.map_lanes_indirect(|(a, b): Pair| pack_halves(to_unorm16(a), to_unorm16(b))),
        V_CVT_PK_I16_F32 => operands.map_lanes_indirect(|(a, b): Pair| pack_halves(a as i16 as u32, b as i16 as u32)),
        V_CVT_PK_U16_F32 => {
            operands.map_lanes_indirect(|(a, b): Pair| pack_halves((a as u16).into(), (b as u16).into()))
        }
        V_CVT_PK_U8_F32 => operands.map_lanes_indirect(|(a, byte, old): (f32, u32, u32)| {
            old & !(0xff << (byte % 4 * 8)) | u32::from(a.round_ties_even() as u8) << (byte % 4 * 8)
        }),
        _ => return None,
    })
}
