//! Compiled expressions: closures of integer or float type, evaluated on the [`Frame`] of one element.

use std::time::{Duration, Instant};

use super::error::{EvaluationError, ExprError};
use crate::data::Number;

/// Number of steps between two deadline checks.
const STEPS_PER_DEADLINE_CHECK: u32 = 1 << 10;

/// The time limit of an evaluation.
#[derive(Clone, Copy)]
pub struct Deadline {
    start_time: Instant,
    timeout: Duration,
}

impl Deadline {
    pub fn from_timeout(timeout: Duration) -> Self {
        Self { start_time: Instant::now(), timeout }
    }
}

/// The evaluation state of one element.
pub struct Frame {
    pub index: usize,
    /// The values of loop counters and `let` bindings, indexed by scope depth.
    pub locals: Vec<Number>,
    /// The first error. After an error, closures continue with zero, so that they need not return a `Result`.
    pub error: Option<EvaluationError>,
    pub deadline: Deadline,
    /// Loop iterations and elements so far, modulo 2^32.
    pub step_count: u32,
}

impl Frame {
    /// Counts one step, and fails if the deadline has passed.
    #[inline]
    pub fn count_step(&mut self) {
        if self.step_count.is_multiple_of(STEPS_PER_DEADLINE_CHECK) {
            self.check_deadline();
        }
        self.step_count = self.step_count.wrapping_add(1);
    }

    #[cold]
    fn check_deadline(&mut self) {
        if self.deadline.start_time.elapsed() > self.deadline.timeout {
            self.record_error(EvaluationError::Timeout(self.deadline.timeout))
        }
    }

    #[cold]
    pub fn record_error<T: Default>(&mut self, error: EvaluationError) -> T {
        self.error.get_or_insert(error);
        T::default()
    }
}

pub type Closure<'a, T> = Box<dyn Fn(&mut Frame) -> T + Sync + 'a>;

pub enum CompiledExpr<'a> {
    Int(Closure<'a, i128>),
    Float(Closure<'a, f64>),
}

impl<'a> CompiledExpr<'a> {
    pub fn from_int_fn(closure: impl Fn(&mut Frame) -> i128 + Sync + 'a) -> Self {
        Self::Int(Box::new(closure))
    }

    pub fn from_float_fn(closure: impl Fn(&mut Frame) -> f64 + Sync + 'a) -> Self {
        Self::Float(Box::new(closure))
    }

    /// Wraps a dynamically typed `closure` as float code if `is_float`, and as integer code otherwise.
    pub fn from_number_fn(is_float: bool, closure: impl Fn(&mut Frame) -> Number + Sync + 'a) -> Self {
        if is_float {
            Self::from_float_fn(move |frame| closure(frame).to_float())
        } else {
            Self::from_int_fn(move |frame| closure(frame).to_int())
        }
    }

    pub fn from_constant(value: Number) -> Self {
        match value {
            Number::Int(value) => Self::from_int_fn(move |_| value),
            Number::Float(value) => Self::from_float_fn(move |_| value),
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float(_))
    }

    #[inline]
    pub fn evaluate_number(&self, frame: &mut Frame) -> Number {
        match self {
            Self::Int(closure) => Number::Int(closure(frame)),
            Self::Float(closure) => Number::Float(closure(frame)),
        }
    }

    #[inline]
    pub fn evaluate_condition(&self, frame: &mut Frame) -> bool {
        self.evaluate_number(frame).to_float() != 0.0
    }

    pub fn into_float(self) -> Closure<'a, f64> {
        match self {
            Self::Int(closure) => Box::new(move |frame| Number::Int(closure(frame)).to_float()),
            Self::Float(closure) => closure,
        }
    }

    /// `operation` identifies the construct that requires an integer, for the error message.
    pub fn into_int(self, operation: &str) -> Result<Closure<'a, i128>, ExprError> {
        match self {
            Self::Int(closure) => Ok(closure),
            Self::Float(_) => Err(ExprError::FloatOperand { operation: operation.into() }),
        }
    }
}
