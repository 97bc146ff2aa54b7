//! Selects the semantics table of a vector function, and binds the functions that implement modifiers.

use regscope_isa::OpClass;

use super::{compare, dot, float, integer};
use crate::ir::{AluFunction, UnaryFunction, VectorFunction, VectorOperands};
use crate::mode::Mode;
use crate::number::Float;
use crate::step::Step;
use crate::subtarget::Subtarget;

pub fn bind_function(
    function: VectorFunction,
    operands: VectorOperands,
    subtarget: &Subtarget,
    mode: Mode,
) -> Option<Step> {
    Some(match function {
        VectorFunction::Alu(function) => bind_alu_function(function, operands, subtarget, mode)?,
        VectorFunction::Unary(function) => bind_unary_function(function, operands),
        VectorFunction::OutputModifier { factor, clamp, is_nan_zero, is_f64: true } => operands
            .map_lanes_boxed(Box::new(move |value: f64| scale_and_clamp(value, factor.into(), clamp, is_nan_zero))),
        VectorFunction::OutputModifier { factor, clamp, is_nan_zero, is_f64: false } => {
            operands.map_lanes(move |value: f32| scale_and_clamp(value, factor, clamp, is_nan_zero))
        }
        VectorFunction::Insert { shift, preserved_mask, inserted_mask } => operands
            .map_lanes(move |(old, value): (u32, u32)| old & preserved_mask | value << (shift & 31) & inserted_mask),
    })
}

fn bind_alu_function(
    function: AluFunction,
    operands: VectorOperands,
    subtarget: &Subtarget,
    mode: Mode,
) -> Option<Step> {
    let op = function.op;
    match op.get_info().class {
        OpClass::Compare { .. } => compare::bind_operation(op, operands),
        OpClass::Dot => dot::bind_operation(function, operands),
        _ if function.is_saturating => {
            integer::bind_saturating_operation(op, operands).or_else(|| float::bind_integer_conversion(op, operands))
        }
        _ => integer::bind_operation(function, operands)
            .or_else(|| float::bind_operation(op, operands, subtarget, mode))
            .or_else(|| float::bind_integer_conversion(op, operands)),
    }
}

/// Each arm rebuilds its variant inside the closure, so that the lane loop is compiled for that variant alone.
fn bind_unary_function(function: UnaryFunction, operands: VectorOperands) -> Step {
    use UnaryFunction::*;
    macro_rules! bind_variant {
        ($variant:expr) => {
            operands.map_lanes(
                #[inline(always)]
                move |bits: u32| $variant.evaluate_dword(bits),
            )
        };
    }
    match function {
        Extract { field, is_signed } => bind_variant!(Extract { field, is_signed }),
        ApplySigns(signs) => bind_variant!(ApplySigns(signs)),
        WidenF16 { shift, signs } => bind_variant!(WidenF16 { shift, signs }),
        WidenBf16 { shift, signs } => bind_variant!(WidenBf16 { shift, signs }),
        SelectHalves { low_shift, high_shift } => bind_variant!(SelectHalves { low_shift, high_shift }),
        FlushF32Denormal => bind_variant!(FlushF32Denormal),
        NarrowToF16 => bind_variant!(NarrowToF16),
        NarrowToBf16 => bind_variant!(NarrowToBf16),
        ClampToI16 => bind_variant!(ClampToI16),
        ClampToU16 => bind_variant!(ClampToU16),
    }
}

#[inline(always)]
fn scale_and_clamp<F: Float>(value: F, factor: F, clamp: bool, is_nan_zero: bool) -> F {
    if clamp { (value * factor).clamp_to_unit(is_nan_zero) } else { value * factor }
}
