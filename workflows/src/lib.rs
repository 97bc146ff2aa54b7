//! Each regscope command as a function from plain options to a typed report.
//!
//! Nothing here prints, exits or parses a command line. A function returns [`Error`] only if it can produce no report,
//! as with invalid options or a missing toolchain; every other failure is in the report, and [`CommandReport`] computes
//! the verdict from the report alone. Progress goes to the [`EventSink`] of the [`Context`].
//!
//! Compilers and GPU runtimes run in child processes of [`Context::worker_executable`]. A program can be its own worker
//! executable, as this one is:
//!
//! ```standalone_crate
//! use regscope_workflows::compile::{CompileFilesOptions, compile_files};
//! use regscope_workflows::diff::{DiffOptions, diff_builds};
//! use regscope_workflows::inspect::{InspectOptions, inspect_kernels};
//! use regscope_workflows::run::{RunOptions, run_specs};
//! use regscope_workflows::{CommandReport, Context, DeviceSelector, ExitStatus, TargetFilter, find_worker_entry};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     if let Some(run_worker) = find_worker_entry(&Vec::from_iter(std::env::args_os())) {
//!         return Ok(run_worker()?);
//!     }
//!     let context = Context::new(std::env::current_exe()?);
//!     let targets = TargetFilter::from_iter(["gfx942".parse()?]);
//!     let directory = tempfile::tempdir()?;
//!     let source = directory.path().join("scale.hip");
//!     std::fs::write(&source, "__global__ void scale(float* x) { x[threadIdx.x] *= 2; }")?;
//!
//!     let options = CompileFilesOptions {
//!         sources: vec![source.clone()],
//!         output_directory: directory.path().into(),
//!         targets: targets.clone(),
//!         ..Default::default()
//!     };
//!     let object = compile_files(&context, &options)?.objects.remove(0).file;
//!
//!     let options = InspectOptions { inputs: vec![(&object).into()], ..Default::default() };
//!     assert_eq!(inspect_kernels(&context, &options)?.kernels[0].vgpr_spills, Some(0));
//!
//!     let mut options = DiffOptions { old: object.into(), new: source, ..Default::default() };
//!     options.input.targets = targets.clone();
//!     assert_eq!(diff_builds(&context, &options)?.diff.unchanged_count, 1);
//!
//!     let spec = directory.path().join("scale.toml");
//!     let text = r#"
//!         source = "scale.hip"
//!         kernel = "scale"
//!         grid = [1]
//!         block = [64]
//!         arg = [{ name = "x", type = "f32", len = 64, fill = "iota", expect.expr = "2 * x" }]"#;
//!     std::fs::write(&spec, text)?;
//!     let mut options = RunOptions { specs: vec![spec], ..Default::default() };
//!     options.launch.targets = targets;
//!     options.launch.device.device = Some(DeviceSelector::Emulator);
//!     assert_eq!(run_specs(&context, &options)?.compute_exit_status(), ExitStatus::Success);
//!     Ok(())
//! }
//! ```

pub mod check;
pub mod compare;
pub mod compile;
mod context;
mod devices;
pub mod diff;
pub mod doctor;
pub mod draft;
mod error;
mod filter;
mod input;
pub mod inspect;
mod launching;
pub mod occupancy;
pub mod pressure;
pub mod report;
pub mod run;
pub mod schema;
#[cfg(feature = "setup")]
pub mod setup;
mod sharing;
mod sources;
mod status;
pub mod targets;
pub mod tune;
pub mod verify;
mod workers;

pub use context::{Context, EventSink, Progress, Stage};
pub use devices::{DeviceOptions, DeviceSelector, OpenError, ParseDeviceError};
pub use error::{Error, Result};
pub use filter::{KernelFilter, TargetFilter};
pub use input::InputOptions;
pub use launching::{LaunchResult, Outcome, Verdict};
pub use sharing::Audience;
pub use sources::{CompileOptions, MacroSweep, ParseSweepError, ToolchainOptions};
pub use status::{CommandReport, ExitStatus};
pub use workers::find_worker_entry;
