//! Occupancy, register pressure, diffs and budgets of GPU kernels.
//!
//! [`read_kernels`] returns a [`Kernel`], the row of a report, for each kernel in any binary or container. Its
//! [`Occupancy`] is computed from the table of [`Target`]s. Parsing is the job of [`regscope_codeobject`], whose types
//! are re-exported here.

mod atomic_write;
pub mod diff;
pub mod gate;
pub mod json;
mod kernel;
mod names;
pub mod occupancy;
mod pattern;
pub mod pressure;
mod read;
pub mod report;
mod short_names;
pub mod text;
pub mod toml_file;

pub use atomic_write::write_atomically;
pub use kernel::{BuildInfo, Kernel, LaunchShape};
pub use names::{get_base_name, strip_literal_types, strip_parameters};
pub use occupancy::Occupancy;
pub use pattern::KernelPattern;
pub use read::{parse_kernels, read_kernels};
pub use regscope_codeobject::*;
pub use report::Report;
pub use short_names::shorten_names;
