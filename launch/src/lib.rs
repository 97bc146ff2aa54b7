//! Launch specs, output checks, and the devices that run kernels.
//!
//! [`Spec::from_path`] parses a spec, and [`Spec::evaluate_entries`] computes its inputs and expected values. The caller
//! compiles the spec's source. [`Spec::run_kernel`] launches the machine code on a [`Device`] and checks the output
//! buffers. The module [`device`] also offers the steps of a launch separately.

mod arguments;
mod check;
mod data;
pub mod device;
mod draft;
mod expr;
mod program;
mod requirement;
mod run;
mod signature;
mod spec;
mod status;

pub use check::{Mismatch, Mismatches, Tolerance};
pub use data::{Array, ElementType, Number, npy};
pub use device::{Device, DeviceError, Emulator, LaunchMode, Timing};
pub use draft::draft_spec;
pub use program::{LookupError, Program};
pub use requirement::RequirementError;
pub use run::{OutputBuffer, RunFinding, RunFindingDetails, RunFindingKind, RunOptions, RunResult};
pub use spec::{CodeInput, Grid, SaveRequest, Spec, SpecData};
pub use status::Status;
