//! Errors in parsing, compiling and evaluating an expression.

use std::time::Duration;

use super::compile::MAX_LOOP_ITERATIONS;
use super::parse::{MAX_LENGTH, MAX_NESTING};
use crate::data::RangeError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ExprError {
    #[error(
        "an expression has at most {MAX_LENGTH} characters and {MAX_NESTING} nested brackets; \
         move a subexpression to a [[host]] array"
    )]
    TooLong,
    #[error("unexpected end of the expression `{text}`")]
    UnexpectedEnd { text: String },
    #[error("syntax error in the expression at `{remainder}`")]
    Syntax { remainder: String },
    #[error("unknown name `{name}`; the names in scope are {}", names_in_scope.join(", "))]
    UnknownName { name: String, names_in_scope: Vec<String> },
    #[error("no function `{name}` takes {operand_count} argument(s)")]
    UnknownFunction { name: String, operand_count: usize },
    #[error("`{name}` has no `fill`, so it has no values before the launch")]
    UninitializedBuffer { name: String },
    #[error("`{name}` is a scalar, and cannot be indexed")]
    IndexedScalar { name: String },
    #[error("`{name}` has shape {shape:?}, and cannot take {index_count} indices")]
    IndexCount { name: String, shape: Vec<usize>, index_count: usize },
    #[error("{operation} requires integers; convert a float with `i64(...)`")]
    FloatOperand { operation: String },
    #[error("expected `{name}(k, count, term)`, where k counts from 0")]
    MalformedReduction { name: String },
    #[error("expected `fold(k, count, state, first, next)`, where k counts from 0")]
    MalformedFold,
    #[error("`{state}` becomes a float, so its initial value must be a float, such as 0.0")]
    FoldStateType { state: String },
    #[error("at i = {index}, {cause}")]
    Evaluation { index: usize, cause: EvaluationError },
}

/// An error in computing one element.
#[derive(Clone, Debug, thiserror::Error)]
pub enum EvaluationError {
    #[error("index {index} is out of bounds for `{name}`, of shape {shape:?}")]
    IndexOutOfBounds { name: String, index: i128, shape: Vec<usize> },
    #[error("an integer division, shift or power of {left} by {right} is undefined")]
    UndefinedOperation { left: i128, right: i128 },
    #[error("a loop of {iteration_count} iterations exceeds the limit of {MAX_LOOP_ITERATIONS}")]
    TooManyIterations { iteration_count: i128 },
    #[error("the expression exceeded the timeout of {} s; simplify it, or raise --timeout", .0.as_secs_f64())]
    Timeout(Duration),
    #[error(transparent)]
    Range(RangeError),
}
