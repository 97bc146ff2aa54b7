//! Evaluates an entry's initial values and expected values.

use std::path::Path;

use super::error::EntryError;
use super::file::{Entry, Expect, Fill, FillTable, NamedFill, Value};
use super::{Check, Expected, ReferenceKernel};
use crate::check::Tolerance;
use crate::data::{Array, ElementType, Number, npy};
use crate::expr::{self, Deadline, Scope};

/// The upper bound of the default range of random integers. The product of two such values fits in an `int`.
const RANDOM_INT_MAX: i128 = 32767;

pub struct EvaluationContext<'a> {
    /// The base directory of relative paths.
    pub directory: &'a Path,
    pub scope: Scope<'a>,
    pub deadline: Deadline,
}

impl EvaluationContext<'_> {
    /// Computes the initial values of `entry`, or zeros if it has none. `seed` applies unless the entry specifies one.
    pub fn compute_initial_values(&self, entry: &Entry, seed: u64) -> Result<Array, EntryError> {
        if let Some(file) = &entry.file {
            return validate_file_array(entry, npy::read_array(&self.directory.join(file))?);
        }
        let element = entry.element.ok_or(EntryError::MissingType)?;
        let allocate_array = |shape| Array::new_zeroed(element, shape);
        match &entry.value {
            Some(Value::Number(value)) => return fill_from_list(&[*value], allocate_array(vec![])?),
            Some(Value::List(values)) => return fill_from_list(values, allocate_array(vec![values.len()])?),
            Some(Value::Expression(text)) => {
                return self.evaluate_expression(text, allocate_array(vec![])?);
            }
            None => {}
        }
        let array = allocate_array(get_shape(entry)?.ok_or(EntryError::MissingSize)?)?;
        match &entry.fill {
            None => Ok(array),
            Some(Fill::Number(value)) => Ok(array.fill_with_constant(element.validate_value(*value)?)),
            Some(Fill::List(values)) => fill_from_list(values, array),
            Some(Fill::Named(NamedFill::Iota)) => array.fill_by_index(|index| Ok(Number::Int(index as i128))),
            Some(Fill::Named(NamedFill::Random)) => fill_random(array, get_default_range(element), seed),
            Some(Fill::Table(FillTable { expr: Some(text), random: None, seed: None })) => {
                self.evaluate_expression(text, array)
            }
            Some(Fill::Table(FillTable { expr: None, random: range, seed: entry_seed }))
                if range.is_some() || entry_seed.is_some() =>
            {
                fill_random(array, range.unwrap_or(get_default_range(element)), entry_seed.unwrap_or(seed))
            }
            Some(Fill::Table(_)) => Err(EntryError::InvalidFillTable),
        }
    }

    fn evaluate_expression(&self, text: &str, array: Array) -> Result<Array, EntryError> {
        Ok(expr::evaluate_expression(text, &self.scope, array, self.deadline)?)
    }

    pub fn build_check(&self, expect: &Expect, buffer: &Array, is_control: bool) -> Result<Check, EntryError> {
        let Expect { rtol, atol, ulps, grid, block, .. } = *expect;
        if !(rtol >= 0.0 && atol >= 0.0) {
            return Err(EntryError::NegativeTolerance);
        }
        if expect.kernel.is_none() && (grid.is_some() || block.is_some()) {
            return Err(EntryError::MissingReferenceKernel);
        }
        let allocate_array = || Array::new_zeroed(buffer.element_type, buffer.shape.clone());
        let expected = match (&expect.expr, &expect.file, &expect.values, &expect.kernel) {
            (Some(text), None, None, None) => Expected::Values(self.evaluate_expression(text, allocate_array()?)?),
            (None, Some(file), None, None) => Expected::Values(convert_expected_values(
                npy::read_array(&self.directory.join(file))?,
                allocate_array()?,
            )?),
            (None, None, Some(values), None) => Expected::Values(fill_from_list(values, allocate_array()?)?),
            (None, None, None, Some(name)) => Expected::Kernel(ReferenceKernel {
                name: name.clone(),
                grid: grid.map(|extent| extent.0),
                block: block.map(|extent| extent.0),
            }),
            _ => return Err(EntryError::InvalidExpectTable),
        };
        Ok(Check { expected, tolerance: Tolerance { rtol, atol, ulps }, is_control })
    }
}

fn get_shape(entry: &Entry) -> Result<Option<Vec<usize>>, EntryError> {
    match (&entry.shape, entry.len) {
        (Some(shape), Some(len)) if count_elements(shape) != len => {
            Err(EntryError::InconsistentShape { len, shape: shape.clone() })
        }
        (Some(shape), _) => Ok(Some(shape.clone())),
        (None, len) => Ok(len.map(|len| vec![len])),
    }
}

fn count_elements(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

/// Validates `array`, which was read from a file, against the type and shape of `entry`.
fn validate_file_array(entry: &Entry, mut array: Array) -> Result<Array, EntryError> {
    match entry.element {
        // NumPy has no bf16, so its bits are often saved as u16.
        Some(ElementType::Bf16) if array.element_type == ElementType::U16 => array.element_type = ElementType::Bf16,
        Some(element) if element != array.element_type => {
            return Err(EntryError::FileType { actual: array.element_type, expected: element });
        }
        _ => {}
    }
    match get_shape(entry)? {
        Some(shape) if count_elements(&shape) != array.len() => {
            return Err(EntryError::FileShape { actual: array.shape, expected: shape });
        }
        Some(shape) if entry.shape.is_some() => array.shape = shape,
        _ => {}
    }
    Ok(array)
}

/// Converts the expected values in `file` to the element type of `buffer`. NumPy computes in 64 bits by default.
fn convert_expected_values(mut file: Array, mut buffer: Array) -> Result<Array, EntryError> {
    let both_are_multidimensional = file.shape.len() > 1 && buffer.shape.len() > 1;
    if file.len() != buffer.len() || (both_are_multidimensional && file.shape != buffer.shape) {
        return Err(EntryError::ExpectedFileShape { file_shape: file.shape, buffer_shape: buffer.shape });
    }
    if file.shape.len() > 1 {
        buffer.shape.clone_from(&file.shape);
    }
    let element = buffer.element_type;
    if (element, file.element_type) == (ElementType::Bf16, ElementType::U16) {
        file.element_type = element;
    }
    buffer.fill_by_index(|index| match file.get(index) {
        value if element.is_float() => Ok(value),
        value => element.validate_value(value).map_err(EntryError::ExpectedFileRange),
    })
}

fn fill_from_list(values: &[Number], array: Array) -> Result<Array, EntryError> {
    if values.len() != array.len() {
        return Err(EntryError::ListLength { list_len: values.len(), buffer_len: array.len() });
    }
    let element = array.element_type;
    Ok(array.fill_by_index(|index| element.validate_value(values[index]))?)
}

fn get_default_range(element: ElementType) -> [Number; 2] {
    let high = match element {
        ElementType::I8 => i8::MAX.into(),
        ElementType::U8 => u8::MAX.into(),
        _ if element.is_float() || element == ElementType::Bool => 1,
        _ => RANDOM_INT_MAX,
    };
    [Number::Int(0), Number::Int(high)]
}

fn fill_random(array: Array, [low, high]: [Number; 2], seed: u64) -> Result<Array, EntryError> {
    let element = array.element_type;
    let (low, high) = (element.validate_value(low)?, element.validate_value(high)?);
    let is_valid_range = match element.is_float() {
        true => (0.0..f64::INFINITY).contains(&(high.to_float() - low.to_float())),
        false => low.to_int() <= high.to_int(),
    };
    if !is_valid_range {
        return Err(EntryError::InvalidRandomRange { low, high });
    }
    let base_seed = fastrand::Rng::with_seed(seed).u64(..);
    array.fill_with_state(
        |first_index| fastrand::Rng::with_seed(base_seed.wrapping_add(first_index as u64)).fork(),
        |generator, _| match element.is_float() {
            true => Ok(Number::Float(low.to_float() + generator.f64() * (high.to_float() - low.to_float()))),
            false => Ok(Number::Int(generator.i128(low.to_int()..=high.to_int()))),
        },
    )
}
