//! The arguments of `regscope tune`.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use regscope_analysis::Target;
use regscope_workflows::tune::{SweepAxes, TuneOptions, tune_kernels};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{CompileArgs, DeviceArgs, KernelArgs, OutputArgs, TargetArgs};
use crate::output::print_report;
use crate::parsers::ShellWords;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  regscope tune gemm.hip --arch gfx942
  regscope tune gemm.toml --arch gfx1100 --block 128,256 --sweep UNROLL=2,4,8 --try-flags -mcumode")]
pub struct Args {
    /// A source, or a launch spec, with which every candidate is launched and checked
    #[arg(value_name = "SOURCE|SPEC")]
    path: PathBuf,

    #[command(flatten)]
    targets: TargetArgs,

    #[command(flatten)]
    kernels: KernelArgs,

    #[command(flatten)]
    axes: AxisArgs,

    /// Show every candidate
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    device: DeviceArgs,

    #[command(flatten)]
    compile: CompileArgs,
}

#[derive(clap::Args)]
struct AxisArgs {
    /// Block sizes to try [default: the kernel's own, and 64 to 1024 unless it has a barrier]
    #[arg(long = "block", value_name = "N,..", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=Target::MAX_BLOCK.into()))]
    blocks: Vec<u32>,

    /// First launch bounds to try [default: each block size]
    #[arg(long, value_name = "N,..", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=Target::MAX_BLOCK.into()))]
    bounds: Vec<u32>,

    /// Second launch bounds to try: waves per SIMD on AMD, blocks per SM on NVIDIA [default: the next three steps]
    #[arg(long, value_name = "N,..", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=32))]
    waves: Vec<u32>,

    /// Wave sizes to try on RDNA [default: both]
    #[arg(long = "wave", value_name = "32,64", value_delimiter = ',')]
    wave_sizes: Vec<u32>,

    /// Flags to try in addition to the current flags; may be repeated
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    try_flags: Vec<ShellWords>,

    /// Dynamic LDS (shared memory) that the launch adds [default: the spec's]
    #[arg(long, value_name = "BYTES")]
    dynamic_lds: Option<u32>,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let AxisArgs { blocks, bounds, waves, wave_sizes, try_flags, dynamic_lds } = args.axes;
    let flag_sets = try_flags.into_iter().map(|ShellWords(flags)| flags).collect();
    let options = TuneOptions {
        path: args.path,
        targets: args.targets.into(),
        kernels: args.kernels.into(),
        axes: SweepAxes { blocks, bounds, waves, wave_sizes, flag_sets, dynamic_lds },
        device: args.device.into(),
        compile: args.compile.into(),
    };
    print_report(tune_kernels(context, &options)?, args.output.format, args.all)
}
