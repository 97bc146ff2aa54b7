//! Resolves an expression's names and types once, so that evaluating an element is only a chain of closure calls.

use super::code::{Closure, CompiledExpr, Frame};
use super::error::{EvaluationError, ExprError};
use super::functions::compile_call;
use super::parse::Node;
use super::{Binding, Scope};
use crate::data::{Array, Number};

pub const MAX_LOOP_ITERATIONS: i128 = 1 << 32;

pub struct Compiler<'a> {
    scope: &'a Scope<'a>,
    /// The shape of the array that is being computed.
    shape: &'a [usize],
    /// The name of each local in scope, innermost last, and whether it is a float. Indexed like `Frame::locals`.
    locals: Vec<(&'a str, bool)>,
    pub max_local_count: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(scope: &'a Scope<'a>, shape: &'a [usize]) -> Self {
        Self { scope, shape, locals: Vec::new(), max_local_count: 0 }
    }

    pub fn compile_node(&mut self, node: &Node<'a>) -> Result<CompiledExpr<'a>, ExprError> {
        match node {
            Node::Literal(value) => Ok(CompiledExpr::from_constant(*value)),
            Node::Name(name) => self.compile_name(name),
            Node::Index(name, indices) => self.compile_indexing(name, indices),
            Node::Let(name, value, body) => {
                let value = self.compile_node(value)?;
                let (slot, body) = self.compile_with_locals(&[(name, value.is_float())], body)?;
                Ok(CompiledExpr::from_number_fn(body.is_float(), move |frame| {
                    frame.locals[slot] = value.evaluate_number(frame);
                    body.evaluate_number(frame)
                }))
            }
            Node::Call(name @ ("sum" | "min_of" | "max_of"), operands) => self.compile_reduction(name, operands),
            Node::Call("fold", operands) => self.compile_fold(operands),
            Node::Call(name, operands) => {
                compile_call(name, operands.iter().map(|operand| self.compile_node(operand)).collect::<Result<_, _>>()?)
            }
        }
    }

    /// Compiles `body` with `locals` added to the scope. Also returns the slot of the first of them.
    fn compile_with_locals(
        &mut self,
        locals: &[(&'a str, bool)],
        body: &Node<'a>,
    ) -> Result<(usize, CompiledExpr<'a>), ExprError> {
        let slot = self.locals.len();
        self.locals.extend(locals);
        self.max_local_count = self.max_local_count.max(self.locals.len());
        let body = self.compile_node(body)?;
        self.locals.truncate(slot);
        Ok((slot, body))
    }

    fn compile_name(&self, name: &'a str) -> Result<CompiledExpr<'a>, ExprError> {
        if let Some(slot) = self.locals.iter().rposition(|(local, _)| *local == name) {
            return Ok(CompiledExpr::from_number_fn(self.locals[slot].1, move |frame| frame.locals[slot]));
        }
        let column_count = self.shape.last().copied().unwrap_or(1);
        let row_count = self.shape.iter().rev().nth(1).copied().unwrap_or(1);
        Ok(match (name, self.scope.get(name)) {
            ("i", _) => CompiledExpr::from_int_fn(|frame| frame.index as i128),
            (_, Some(Binding::Scalar(value))) => CompiledExpr::from_constant(*value),
            (_, Some(_)) => compile_element_load(name, self.find_array(name)?, |frame| frame.index as i128),
            ("row", _) => CompiledExpr::from_int_fn(move |frame| (frame.index / column_count % row_count) as i128),
            ("col", _) => CompiledExpr::from_int_fn(move |frame| (frame.index % column_count) as i128),
            ("pi", _) => CompiledExpr::from_constant(Number::Float(std::f64::consts::PI)),
            ("inf", _) => CompiledExpr::from_constant(Number::Float(f64::INFINITY)),
            ("nan", _) => CompiledExpr::from_constant(Number::Float(f64::NAN)),
            _ => return Err(self.create_unknown_name_error(name)),
        })
    }

    fn find_array(&self, name: &str) -> Result<&'a Array, ExprError> {
        match self.scope.get(name) {
            Some(Binding::Array(array)) => Ok(array),
            Some(Binding::Poisoned) => Err(ExprError::UninitializedBuffer { name: name.into() }),
            Some(Binding::Scalar(_)) => Err(ExprError::IndexedScalar { name: name.into() }),
            None => Err(self.create_unknown_name_error(name)),
        }
    }

    fn create_unknown_name_error(&self, name: &str) -> ExprError {
        let names_in_scope = std::iter::once("i").chain(self.scope.keys().copied()).map(String::from).collect();
        ExprError::UnknownName { name: name.into(), names_in_scope }
    }

    /// A single index is a flat index; otherwise `indices` has one index per axis.
    fn compile_indexing(&mut self, name: &'a str, indices: &[Node<'a>]) -> Result<CompiledExpr<'a>, ExprError> {
        let array = self.find_array(name)?;
        let mut indices: Vec<Closure<i128>> =
            indices.iter().map(|index| self.compile_node(index)?.into_int("an index")).collect::<Result<_, _>>()?;
        if indices.len() == 1 {
            return Ok(compile_element_load(name, array, indices.remove(0)));
        }
        if indices.len() != array.shape.len() {
            return Err(ExprError::IndexCount {
                name: name.into(),
                shape: array.shape.clone(),
                index_count: indices.len(),
            });
        }
        Ok(compile_element_load(name, array, move |frame| {
            indices.iter().zip(&array.shape).fold(0, |flat, (index, &extent)| match index(frame) {
                index if (0..extent as i128).contains(&index) => flat * extent as i128 + index,
                index => record_out_of_bounds(frame, name, array, index),
            })
        }))
    }

    fn compile_reduction(&mut self, name: &str, operands: &[Node<'a>]) -> Result<CompiledExpr<'a>, ExprError> {
        let [Node::Name(counter), count, term] = operands else {
            return Err(ExprError::MalformedReduction { name: name.into() });
        };
        let count = self.compile_node(count)?.into_int("a count")?;
        let (slot, term) = self.compile_with_locals(&[(counter, false)], term)?;
        let counted_loop = Loop { slot, count };
        Ok(match (name, term) {
            ("sum", CompiledExpr::Int(term)) => {
                CompiledExpr::Int(counted_loop.into_reduction(term, 0, i128::wrapping_add))
            }
            ("sum", CompiledExpr::Float(term)) => {
                CompiledExpr::Float(counted_loop.into_reduction(term, 0.0, |a, b| a + b))
            }
            ("min_of", CompiledExpr::Int(term)) => {
                CompiledExpr::Int(counted_loop.into_reduction(term, i128::MAX, i128::min))
            }
            ("min_of", CompiledExpr::Float(term)) => {
                CompiledExpr::Float(counted_loop.into_reduction(term, f64::INFINITY, f64::min))
            }
            (_, CompiledExpr::Int(term)) => CompiledExpr::Int(counted_loop.into_reduction(term, i128::MIN, i128::max)),
            (_, CompiledExpr::Float(term)) => {
                CompiledExpr::Float(counted_loop.into_reduction(term, f64::NEG_INFINITY, f64::max))
            }
        })
    }

    fn compile_fold(&mut self, operands: &[Node<'a>]) -> Result<CompiledExpr<'a>, ExprError> {
        let [Node::Name(counter), count, Node::Name(state), first, next] = operands else {
            return Err(ExprError::MalformedFold);
        };
        let count = self.compile_node(count)?.into_int("a count")?;
        let first = self.compile_node(first)?;
        let (slot, next) = self.compile_with_locals(&[(counter, false), (state, first.is_float())], next)?;
        if next.is_float() && !first.is_float() {
            return Err(ExprError::FoldStateType { state: state.to_string() });
        }
        let counted_loop = Loop { slot, count };
        Ok(CompiledExpr::from_number_fn(first.is_float(), move |frame| {
            let first = first.evaluate_number(frame);
            counted_loop.run_iterations(frame, first, |frame, state| {
                frame.locals[slot + 1] = state;
                next.evaluate_number(frame)
            })
        }))
    }
}

fn compile_element_load<'a>(
    name: &'a str,
    array: &'a Array,
    index: impl Fn(&mut Frame) -> i128 + Sync + 'a,
) -> CompiledExpr<'a> {
    let len = array.len();
    CompiledExpr::from_number_fn(array.element_type.is_float(), move |frame| match index(frame) {
        index if (0..len as i128).contains(&index) => array.get(index as usize),
        index => Number::Int(record_out_of_bounds(frame, name, array, index)),
    })
}

#[cold]
fn record_out_of_bounds(frame: &mut Frame, name: &str, array: &Array, index: i128) -> i128 {
    frame.record_error(EvaluationError::IndexOutOfBounds { name: name.into(), index, shape: array.shape.clone() })
}

struct Loop<'a> {
    /// The counter's index in `Frame::locals`.
    slot: usize,
    count: Closure<'a, i128>,
}

impl<'a> Loop<'a> {
    fn run_iterations<T>(&self, frame: &mut Frame, mut state: T, step: impl Fn(&mut Frame, T) -> T) -> T {
        let count = match (self.count)(frame) {
            count @ ..=MAX_LOOP_ITERATIONS => count,
            iteration_count => frame.record_error(EvaluationError::TooManyIterations { iteration_count }),
        };
        for counter in 0..count {
            frame.locals[self.slot] = Number::Int(counter);
            state = step(frame, state);
            frame.count_step();
            if frame.error.is_some() {
                break;
            }
        }
        state
    }

    fn into_reduction<T: Copy + Sync + 'a>(
        self,
        term: Closure<'a, T>,
        identity: T,
        combine: impl Fn(T, T) -> T + Sync + 'a,
    ) -> Closure<'a, T> {
        Box::new(move |frame| self.run_iterations(frame, identity, |frame, total| combine(total, term(frame))))
    }
}
