//! Operators and built-in functions. As in C, an operation on integers yields an integer.

use super::code::{CompiledExpr, Frame};
use super::error::{EvaluationError, ExprError};
use crate::data::{ElementType, Number};

pub fn compile_call<'a>(name: &str, operands: Vec<CompiledExpr<'a>>) -> Result<CompiledExpr<'a>, ExprError> {
    let operand_count = operands.len();
    let mut operands = operands.into_iter();
    let code = match std::array::from_fn(|_| operands.next()) {
        [Some(a), None, None, None] => compile_unary(name, a)?,
        [Some(a), Some(b), None, None] => compile_binary(name, a, b)?,
        [Some(a), Some(b), Some(c), None] => compile_ternary(name, a, b, c),
        _ => None,
    };
    code.ok_or_else(|| ExprError::UnknownFunction { name: name.into(), operand_count })
}

fn compile_unary<'a>(name: &str, a: CompiledExpr<'a>) -> Result<Option<CompiledExpr<'a>>, ExprError> {
    if let Some(element) = ElementType::from_name(name) {
        return Ok(Some(CompiledExpr::from_number_fn(element.is_float(), move |frame| {
            element.convert_value(a.evaluate_number(frame))
        })));
    }
    let integer_operation: Option<fn(i128) -> i128> = match name {
        "negate" if !a.is_float() => Some(i128::wrapping_neg),
        "abs" if !a.is_float() => Some(i128::wrapping_abs),
        "popcount" => Some(|value| (value as u64).count_ones().into()),
        "bit_length" => Some(|value| (u64::BITS - (value as u64).leading_zeros()).into()),
        _ => None,
    };
    if let Some(function) = integer_operation {
        let a = a.into_int(&format!("`{name}`"))?;
        return Ok(Some(CompiledExpr::from_int_fn(move |frame| function(a(frame)))));
    }
    let a = a.into_float();
    Ok(find_float_function(name).map(|function| CompiledExpr::from_float_fn(move |frame| function(a(frame)))))
}

fn find_float_function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "negate" => |value| -value,
        "abs" => f64::abs,
        "sqrt" => f64::sqrt,
        "rsqrt" => |value| value.sqrt().recip(),
        "cbrt" => f64::cbrt,
        "exp" => f64::exp,
        "exp2" => f64::exp2,
        "expm1" => f64::exp_m1,
        "log" => f64::ln,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "log1p" => f64::ln_1p,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "erf" => libm::erf,
        "erfc" => libm::erfc,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round,
        "rint" => f64::round_ties_even,
        _ => return None,
    })
}

fn compile_binary<'a>(
    name: &str,
    a: CompiledExpr<'a>,
    b: CompiledExpr<'a>,
) -> Result<Option<CompiledExpr<'a>>, ExprError> {
    Ok(Some(match name {
        "+" => compile_arithmetic(a, b, |a, b| Some(a.wrapping_add(b)), |a, b| a + b),
        "-" => compile_arithmetic(a, b, |a, b| Some(a.wrapping_sub(b)), |a, b| a - b),
        "*" => compile_arithmetic(a, b, |a, b| Some(a.wrapping_mul(b)), |a, b| a * b),
        "/" => compile_arithmetic(a, b, i128::checked_div, |a, b| a / b),
        "%" => compile_arithmetic(a, b, i128::checked_rem, |a, b| a % b),
        "**" => compile_arithmetic(a, b, |a, b| Some(a.wrapping_pow(b.try_into().ok()?)), f64::powf),
        "min" => compile_arithmetic(a, b, |a, b| Some(a.min(b)), f64::min),
        "max" => compile_arithmetic(a, b, |a, b| Some(a.max(b)), f64::max),
        "pow" => compile_float_binary(a, b, f64::powf),
        "atan2" => compile_float_binary(a, b, f64::atan2),
        "hypot" => compile_float_binary(a, b, f64::hypot),
        "&" => compile_bitwise(name, a, b, |a, b| Some(a & b))?,
        "|" => compile_bitwise(name, a, b, |a, b| Some(a | b))?,
        "^" => compile_bitwise(name, a, b, |a, b| Some(a ^ b))?,
        "<<" => compile_bitwise(name, a, b, |a, b| a.checked_shl(b.try_into().ok()?))?,
        ">>" => compile_bitwise(name, a, b, |a, b| a.checked_shr(b.try_into().ok()?))?,
        "==" => compile_comparison(a, b, i128::eq, f64::eq),
        "!=" => compile_comparison(a, b, i128::ne, f64::ne),
        "<" => compile_comparison(a, b, i128::lt, f64::lt),
        "<=" => compile_comparison(a, b, i128::le, f64::le),
        ">" => compile_comparison(a, b, i128::gt, f64::gt),
        ">=" => compile_comparison(a, b, i128::ge, f64::ge),
        "&&" => {
            CompiledExpr::from_int_fn(move |frame| (a.evaluate_condition(frame) && b.evaluate_condition(frame)).into())
        }
        "||" => {
            CompiledExpr::from_int_fn(move |frame| (a.evaluate_condition(frame) || b.evaluate_condition(frame)).into())
        }
        _ => return Ok(None),
    }))
}

fn compile_ternary<'a>(
    name: &str,
    a: CompiledExpr<'a>,
    b: CompiledExpr<'a>,
    c: CompiledExpr<'a>,
) -> Option<CompiledExpr<'a>> {
    match name {
        "if" => Some(CompiledExpr::from_number_fn(b.is_float() || c.is_float(), move |frame| {
            if a.evaluate_condition(frame) { b.evaluate_number(frame) } else { c.evaluate_number(frame) }
        })),
        "fma" => {
            let [a, b, c] = [a, b, c].map(CompiledExpr::into_float);
            Some(CompiledExpr::from_float_fn(move |frame| a(frame).mul_add(b(frame), c(frame))))
        }
        _ => None,
    }
}

/// A binary integer operation that returns `None` for operands on which it is undefined.
trait IntegerOperation: Fn(i128, i128) -> Option<i128> + Sync + 'static {
    #[inline]
    fn apply_checked(&self, a: i128, b: i128, frame: &mut Frame) -> i128 {
        self(a, b).unwrap_or_else(|| frame.record_error(EvaluationError::UndefinedOperation { left: a, right: b }))
    }
}

impl<F: Fn(i128, i128) -> Option<i128> + Sync + 'static> IntegerOperation for F {}

fn compile_arithmetic<'a>(
    a: CompiledExpr<'a>,
    b: CompiledExpr<'a>,
    integer_operation: impl IntegerOperation,
    float_operation: impl Fn(f64, f64) -> f64 + Sync + 'a,
) -> CompiledExpr<'a> {
    match (a, b) {
        (CompiledExpr::Int(a), CompiledExpr::Int(b)) => {
            CompiledExpr::from_int_fn(move |frame| integer_operation.apply_checked(a(frame), b(frame), frame))
        }
        (a, b) => compile_float_binary(a, b, float_operation),
    }
}

fn compile_float_binary<'a>(
    a: CompiledExpr<'a>,
    b: CompiledExpr<'a>,
    operation: impl Fn(f64, f64) -> f64 + Sync + 'a,
) -> CompiledExpr<'a> {
    let (a, b) = (a.into_float(), b.into_float());
    CompiledExpr::from_float_fn(move |frame| operation(a(frame), b(frame)))
}

fn compile_bitwise<'a>(
    operator: &str,
    a: CompiledExpr<'a>,
    b: CompiledExpr<'a>,
    operation: impl IntegerOperation,
) -> Result<CompiledExpr<'a>, ExprError> {
    let description = format!("the bitwise `{operator}`");
    let (a, b) = (a.into_int(&description)?, b.into_int(&description)?);
    Ok(CompiledExpr::from_int_fn(move |frame| operation.apply_checked(a(frame), b(frame), frame)))
}

fn compile_comparison<'a>(
    a: CompiledExpr<'a>,
    b: CompiledExpr<'a>,
    integer_operation: impl Fn(&i128, &i128) -> bool + Sync + 'a,
    float_operation: impl Fn(&f64, &f64) -> bool + Sync + 'a,
) -> CompiledExpr<'a> {
    CompiledExpr::from_int_fn(move |frame| match (a.evaluate_number(frame), b.evaluate_number(frame)) {
        (Number::Int(a), Number::Int(b)) => integer_operation(&a, &b).into(),
        (a, b) => float_operation(&a.to_float(), &b.to_float()).into(),
    })
}
