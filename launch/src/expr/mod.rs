//! The expression language of fills and expected values.
//!
//! Integers are computed in i128 and floats in f64, and the result is converted once to the array's element type. So
//! 64-bit integers are exact, and a float is a correctly rounded reference value.

mod code;
mod compile;
mod error;
mod functions;
mod parse;

use std::collections::BTreeMap;

pub use self::code::Deadline;
use self::error::EvaluationError;
pub use self::error::ExprError;
use crate::data::{Array, Number, RangeError};

/// Stack size for the recursive parser and compiler, sufficient for the longest expression that the parser accepts.
const COMPILE_STACK_BYTES: usize = 32 << 20;

/// The value that a spec entry's name refers to in an expression.
pub enum Binding<'a> {
    Scalar(Number),
    Array(&'a Array),
    /// A buffer with no values before the launch.
    Poisoned,
}

pub type Scope<'a> = BTreeMap<&'a str, Binding<'a>>;

/// Sets each element of `array` to the value of `text` at its index.
pub fn evaluate_expression(text: &str, scope: &Scope, array: Array, deadline: Deadline) -> Result<Array, ExprError> {
    let (shape, element) = (array.shape.clone(), array.element_type);
    let mut compiler = compile::Compiler::new(scope, &shape);
    let code = stacker::grow(COMPILE_STACK_BYTES, || compiler.compile_node(&parse::parse_expression(text)?))?;
    let local_count = compiler.max_local_count;
    array.fill_with_state(
        |index| code::Frame { index, locals: vec![Number::Int(0); local_count], error: None, deadline, step_count: 0 },
        |frame, index| {
            frame.index = index;
            frame.count_step();
            let cause = match (code.evaluate_number(frame), &frame.error) {
                (_, Some(error)) => error.clone(),
                (value @ Number::Float(float), _) if !float.is_finite() && !element.is_float() => {
                    EvaluationError::Range(RangeError { value, element_type: element })
                }
                (value, _) => return Ok(value),
            };
            Err(ExprError::Evaluation { index, cause })
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::ElementType::{self, F32, F64, I32, I64, U64};

    /// Evaluates over a 2x3 array, with `n` = 3 and `m` = [[10, 11, 12], [13, 14, 15]].
    fn evaluate_to_strings(element: ElementType, text: &str) -> Result<Vec<String>, ExprError> {
        let deadline = Deadline::from_timeout(std::time::Duration::MAX);
        let m = evaluate_expression("10 + i", &Scope::new(), Array::new_zeroed(I32, vec![2, 3]).unwrap(), deadline)?;
        let scope =
            Scope::from([("n", Binding::Scalar(Number::Int(3))), ("m", Binding::Array(&m)), ("y", Binding::Poisoned)]);
        let array = evaluate_expression(text, &scope, Array::new_zeroed(element, vec![2, 3]).unwrap(), deadline)?;
        Ok((0..6).map(|index| element.format_value(array.get(index))).collect())
    }

    #[test]
    fn constant_expressions_follow_c_semantics() {
        for (element, text, expected) in [
            (I32, "1 + 2 * 3 - 4 / 3", "6"),
            (I32, "-7 / 2 * 10 + -7 % 2", "-31"),
            (I32, "1 << 2 + 1 | 6 & 3 ^ 1", "11"),
            (I32, "1 < 2 == 1 && !0 || 1 / 0", "1"),
            (I32, "-2 ** 2 + 2 ** 3 ** 2 + ~5", "502"),
            (I32, "0 ? 1 : 0 ? 2 : 3", "3"),
            (I32, "0x7fffffff + 1u", "-2147483648"),
            (I32, "u8(300) + i32(-2.9)", "42"),
            (I64, "9007199254740992 + 1", "9007199254740993"),
            (U64, "18446744073709551615 * 6364136223846793005", "12082607849862758611"),
            (I64, "9007199254740993 * -1 + +2", "-9007199254740991"),
            (U64, "18446744073709551615 / 10", "1844674407370955161"),
            (F32, "1 / 3.0f", "0.33333334"),
            (F64, " f32(.1) + 0e0 ", "0.10000000149011612"),
            (F64, "max(sqrt(16), 3) + fma(2, 3, 4)", "14.0"),
            (I32, "a = 2; b = (a = a + 1; a * a); a + b", "11"),
            (I32, "fold(k, 5, product, 1, product * (k + 1))", "120"),
        ] {
            assert_eq!(evaluate_to_strings(element, text).unwrap()[0], expected, "{text}");
        }
    }

    #[test]
    fn arrays_are_read_by_index_and_by_coordinates() {
        for (text, expected) in [
            ("m * n", "30 33 36 39 42 45"),
            ("i > 0 ? m[i - 1] : -1", "-1 10 11 12 13 14"),
            ("m[1 - row, col]", "13 14 15 10 11 12"),
            ("sum(k, col + 1, m[row, k])", "10 21 33 13 27 42"),
            ("max_of(k, n, m[row, k]) - min_of(k, 2, m[k, col])", "2 1 0 5 4 3"),
        ] {
            assert_eq!(evaluate_to_strings(I32, text).unwrap().join(" "), expected, "{text}");
        }
    }

    #[test]
    fn errors_identify_their_cause() {
        let deeply_nested = "(".repeat(40) + "1" + &")".repeat(40);
        for (text, expected) in [
            ("m[i + 1]", "at i = 5, index 6 is out of bounds for `m`"),
            ("m[row, 3]", "index 3 is out of bounds for `m`"),
            ("1 / (i - 2)", "at i = 2, an integer division"),
            ("q + 1", "unknown name `q`; the names in scope are i, m, n, y"),
            ("y + 1", "`y` has no `fill`"),
            ("1.5 ^ 2", "the bitwise `^` requires integers"),
            ("sqrt(1, 2)", "no function `sqrt` takes 2"),
            ("(1 + 2", "unexpected end"),
            ("1 $ 2", "at `$ 2`"),
            ("sum(k, 1 << 60, k)", "exceeds the limit"),
            ("0.0 / 0", "at i = 0, NaN does not fit in i32"),
            (&deeply_nested, "at most"),
        ] {
            let error = evaluate_to_strings(I32, text).unwrap_err().to_string();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn the_longest_expressions_fit_on_the_stack() {
        assert_eq!(evaluate_to_strings(I32, &("1+".repeat(999) + "1")).unwrap()[0], "1000");
        assert_eq!(evaluate_to_strings(I32, &("-".repeat(1999) + "1")).unwrap()[0], "-1");
        assert_eq!(evaluate_to_strings(I32, &("0?0:".repeat(499) + "7")).unwrap()[0], "7");
    }
}
