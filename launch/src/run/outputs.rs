//! Poisons output buffers before a launch, and checks them after it.

use std::borrow::Cow;

use itertools::izip;
use rayon::prelude::*;

use super::error::RunError;
use crate::check::{Mismatches, get_poison_values};
use crate::data::Array;
use crate::spec::{Buffer, Check};

const MIN_ELEMENTS_PER_TASK: usize = 1 << 14;

/// A check, with the expected values from the spec or from its reference kernel.
pub struct Expectation<'a> {
    pub check: &'a Check,
    pub values: &'a Array,
}

/// The contents of `buffer` before the launch: its fill, or in each element a poison value that `expectations` reject.
pub fn create_input<'a>(buffer: &'a Buffer, expectations: &[Expectation]) -> Cow<'a, Array> {
    let element_type = buffer.initial.element_type;
    let [primary, secondary] = get_poison_values(element_type);
    let primary_value = element_type.decode_value(&primary);
    fill_with_poison(buffer, |index| {
        let accepts_primary = |Expectation { check, values }: &Expectation| {
            check.tolerance.accepts_value(element_type, primary_value, values.get(index))
        };
        if expectations.iter().any(accepts_primary) { secondary } else { primary }
    })
}

/// The contents of `buffer` before a reference kernel's launch. The poison differs from that of the kernel under test,
/// so that an element that neither kernel writes is a mismatch.
pub fn create_reference_input(buffer: &Buffer) -> Cow<'_, Array> {
    let [_, secondary] = get_poison_values(buffer.initial.element_type);
    fill_with_poison(buffer, |_| secondary)
}

fn fill_with_poison(buffer: &Buffer, select_poison: impl Fn(usize) -> [u8; 8] + Sync) -> Cow<'_, Array> {
    if !buffer.is_poisoned {
        return Cow::Borrowed(&buffer.initial);
    }
    let mut array = buffer.initial.clone();
    let element_type = array.element_type;
    array.modify_bytes(|bytes| {
        let elements = bytes.par_chunks_exact_mut(element_type.get_size()).with_min_len(MIN_ELEMENTS_PER_TASK);
        elements.enumerate().for_each(|(index, element)| element_type.store_bits(select_poison(index), element));
    });
    Cow::Owned(array)
}

/// Returns one error per failed check. Each slice has one item per buffer.
pub fn check_outputs(
    buffers: &[Buffer],
    inputs: &[Cow<Array>],
    outputs: &[Array],
    expectations: &[Vec<Expectation>],
) -> Vec<RunError> {
    debug_assert_eq!([inputs.len(), outputs.len(), expectations.len()], [buffers.len(); 3]);
    let errors = izip!(buffers, inputs, outputs, expectations).flat_map(|(buffer, input, output, expectations)| {
        let poison = buffer.is_poisoned.then_some(&**input);
        expectations.iter().filter_map(move |expectation| expectation.check_output(&buffer.name, output, poison).err())
    });
    errors.collect()
}

impl Expectation<'_> {
    fn check_output(&self, name: &str, output: &Array, poison: Option<&Array>) -> Result<(), RunError> {
        let buffer = name.into();
        match (Mismatches::from_arrays(output, self.values, self.check.tolerance, poison), self.check.is_control) {
            (Some(mismatches), false) => Err(RunError::OutputMismatch { buffer, mismatches }),
            (None, true) => Err(RunError::ControlMatches { buffer, element_count: output.len() }),
            (Some(Mismatches { count, unwritten_count, .. }), true) if unwritten_count == count => {
                Err(RunError::ControlUnwritten { buffer, unwritten_count })
            }
            (None, false) | (Some(_), true) => Ok(()),
        }
    }
}
