//! `tune`: sweeps launch bounds, block sizes, wave sizes, defines and flags.

mod blocks;
mod config;
mod error;
mod rank;
mod report;
mod sweep;

use std::path::PathBuf;

use regscope_analysis::{LaunchShape, Problem};

use crate::context::Context;
use crate::devices::DeviceOptions;
use crate::error::Result;
use crate::filter::{KernelFilter, TargetFilter};
use crate::launching::LaunchInput;
use crate::sources::CompileOptions;
use crate::{input, sources};

pub use config::TuningConfig;
pub use error::TuneError;
pub use report::{Candidate, Ranking, Sweep, TuneReport};

/// Maximum number of configurations per kernel, before the second launch bound multiplies it. Far above any real sweep.
const MAX_CONFIGS: usize = 10_000;

#[derive(Debug, Clone, Default)]
pub struct TuneOptions {
    /// A source, or a launch spec, with which every candidate is launched and checked.
    pub path: PathBuf,
    pub targets: TargetFilter,
    pub kernels: KernelFilter,
    pub axes: SweepAxes,
    pub device: DeviceOptions,
    pub compile: CompileOptions,
}

/// The values to try. An empty list selects the defaults that `docs/tune.md` describes.
#[derive(Debug, Clone, Default)]
pub struct SweepAxes {
    /// Threads per block.
    pub blocks: Vec<u32>,
    /// First launch bounds.
    pub bounds: Vec<u32>,
    /// Second launch bounds: waves per SIMD on AMD, blocks per SM on NVIDIA.
    pub waves: Vec<u32>,
    pub wave_sizes: Vec<u32>,
    /// Sets of flags to try in addition to the current flags.
    pub flag_sets: Vec<Vec<String>>,
    /// Dynamic LDS that the launch adds, in bytes; `None` is the spec's.
    pub dynamic_lds: Option<u32>,
}

pub fn tune_kernels(context: &Context, options: &TuneOptions) -> Result<TuneReport> {
    input::check_block_size(options.axes.blocks.iter().copied().min())?;
    let mut compile = options.compile.clone();
    compile.infer_instances(&options.kernels);
    if compile.count_sweep_points() > MAX_CONFIGS {
        return Err(TuneError::TooManyDefines.into());
    }
    let defines = compile.list_sweep_points();
    compile.sweeps.clear();

    let shape = LaunchShape { block: None, dynamic_lds_bytes: options.axes.dynamic_lds };
    let mut launch_input = LaunchInput::open(context, &options.path, &compile, &options.device, shape)?;
    let mut requests = launch_input.expand_matrix(&compile, &options.targets.requested)?;
    let mut compilations = launch_input.session.compile(requests.clone())?;
    // A source may have no default for a swept macro. The first values then define the original kernel.
    if compilations.iter().any(|compilation| compilation.result.is_err()) && !defines[0].is_empty() {
        requests.iter_mut().for_each(|request| request.flags.extend(sweep::format_define_flags(&defines[0])));
        compilations = launch_input.session.compile(requests)?;
    }

    let mut report = TuneReport { sweeps: Vec::new(), problems: sources::collect_failures(&compilations) };
    for compilation in compilations.iter().filter(|compilation| compilation.result.is_ok()) {
        match sweep::sweep_kernels(&mut launch_input, compilation, &options.kernels, &options.axes, &defines) {
            Ok(sweeps) => report.sweeps.extend(sweeps),
            Err(error) => report.problems.push(Problem::new(compilation.format_label(), error)),
        }
    }
    Ok(report)
}
