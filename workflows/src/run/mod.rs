//! `run`: compiles, launches and checks launch specs.

pub(crate) mod builds;
mod report;
pub(crate) mod runner;
mod save_plan;

use std::path::PathBuf;

use itertools::Itertools;
use regscope_analysis::{LaunchShape, Problem};
use regscope_launch::{LaunchMode, Spec};
use regscope_rtc::Source;

use crate::context::Context;
use crate::devices::DeviceOptions;
use crate::error::Result;
use crate::filter::{KernelFilter, TargetFilter};
use crate::input;
use crate::launching::{apply_launch_flags, describe_spec_error};
use crate::sources::CompileOptions;
use runner::{Evaluation, SpecRunner};

pub use report::{RunReport, RunRow, RuntimeCheck};
pub use save_plan::{SaveConflict, SaveError};

#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// The paths of launch specs.
    pub specs: Vec<PathBuf>,
    /// Overrides the block size and the dynamic LDS of each spec. The grid is scaled to keep the number of threads.
    pub shape: LaunchShape,
    pub launch: LaunchOptions,
}

/// The options that `run` and `verify` share.
#[derive(Debug, Clone)]
pub struct LaunchOptions {
    /// Empty selects the architectures of the GPUs.
    pub targets: TargetFilter,
    /// Selects specs by kernel name or by file stem.
    pub kernels: KernelFilter,
    pub device: DeviceOptions,
    pub modes: Vec<LaunchMode>,
    pub compile: CompileOptions,
}

impl Default for LaunchOptions {
    fn default() -> Self {
        Self {
            targets: TargetFilter::default(),
            kernels: KernelFilter::default(),
            device: DeviceOptions::default(),
            modes: vec![LaunchMode::Direct],
            compile: CompileOptions::default(),
        }
    }
}

pub fn run_specs(context: &Context, options: &RunOptions) -> Result<RunReport> {
    input::require_inputs(&options.specs)?;
    let runner = SpecRunner::new(context, &options.launch)?;
    let (specs, problems): (Vec<_>, Vec<_>) = options
        .specs
        .iter()
        .map(|path| Spec::from_path(path).map_err(|error| describe_spec_error(&error)))
        .partition_result();
    let mut report = RunReport { problems, ..RunReport::default() };
    if specs.is_empty() {
        return Ok(report);
    }
    let result = runner.select_specs(specs).and_then(|mut specs| {
        specs.iter_mut().try_for_each(|spec| apply_launch_flags(spec, options.shape))?;
        let builds = runner.create_builder(|path| Source::File(path.into())).build_specs(&specs)?;
        runner.launch_builds(&builds, options.shape.block, Evaluation::Lazy, &mut report)
    });
    match result {
        Err(error) if report.problems.is_empty() => return Err(error),
        // A spec that failed to load may be the cause, so its problem must not be lost.
        Err(error) => report.problems.push(Problem::new(input::format_paths(&options.specs), error)),
        Ok(()) => {}
    }
    Ok(report)
}
