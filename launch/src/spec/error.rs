//! Errors in a spec's entries.

use regscope_analysis::toml_file::{TomlError, TomlFile};

use super::resolve::{MAX_ALIGN, MAX_ENTRIES};
use crate::data::npy::NpyError;
use crate::data::{AllocationError, ElementType, Number, RangeError};
use crate::expr::ExprError;

/// An invalid entry, with its byte offset in the spec.
#[derive(Debug, thiserror::Error)]
#[error("`{name}`: {cause}")]
pub struct SpecError {
    pub name: String,
    pub offset: usize,
    pub cause: Box<EntryError>,
}

impl SpecError {
    /// Adds the path and the line number, given the spec file `toml`.
    pub fn to_toml_error(&self, toml: &TomlFile) -> TomlError {
        toml.make_error_at(self.offset, self.to_string())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("a spec has at most {MAX_ENTRIES} entries")]
    TooManyEntries,
    #[error("another entry has this name")]
    DuplicateName,
    #[error("`{0}` and `{1}` are mutually exclusive")]
    ConflictingKeys(&'static str, &'static str),
    #[error("`{0}` is valid only in an [[arg]]")]
    ArgumentOnlyKey(&'static str),
    #[error(r#"missing `type`, such as "f32""#)]
    MissingType,
    #[error("expected `value` for a scalar, or `len`, `shape` or `file` for a buffer")]
    MissingSize,
    #[error("expected initial values in `value`, `fill` or `file`")]
    MissingValues,
    #[error("`align` must be a power of two up to {MAX_ALIGN}")]
    InvalidAlignment,
    #[error("`len` is {len}, but `shape` is {shape:?}")]
    InconsistentShape { len: usize, shape: Vec<usize> },
    #[error("the list has {list_len} values, but the buffer has {buffer_len}")]
    ListLength { list_len: usize, buffer_len: usize },
    #[error("a `fill` table has either `expr`, or `random` and `seed`")]
    InvalidFillTable,
    #[error("`random` takes a minimum and a maximum, not [{low}, {high}]")]
    InvalidRandomRange { low: Number, high: Number },
    #[error("the file contains {actual}, not {expected}, and inputs are not converted; convert it with `astype`")]
    FileType { actual: ElementType, expected: ElementType },
    #[error("the file has shape {actual:?}, not {expected:?}")]
    FileShape { actual: Vec<usize>, expected: Vec<usize> },
    #[error("`expect` takes one of `expr`, `file`, `values` and `kernel`")]
    InvalidExpectTable,
    #[error("`rtol` and `atol` must be at least 0")]
    NegativeTolerance,
    #[error("`grid` and `block` in `expect` require a reference `kernel`")]
    MissingReferenceKernel,
    #[error("`expect_mismatch = true` requires an `expect`")]
    MissingExpect,
    #[error("the expected file has shape {file_shape:?}, but the buffer has {buffer_shape:?}")]
    ExpectedFileShape { file_shape: Vec<usize>, buffer_shape: Vec<usize> },
    #[error("in the expected file, {0}")]
    ExpectedFileRange(RangeError),
    #[error(transparent)]
    Range(#[from] RangeError),
    #[error(transparent)]
    Allocation(#[from] AllocationError),
    #[error(transparent)]
    Npy(#[from] NpyError),
    #[error(transparent)]
    Expression(#[from] ExprError),
}
