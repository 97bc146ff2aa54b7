//! The arguments of `regscope run`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, TypedValueParser};
use regscope_analysis::LaunchShape;
use regscope_launch::LaunchMode;
use regscope_report::view::Format;
use regscope_workflows::run::{LaunchOptions, RunOptions, RunReport, run_specs};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{CompileArgs, DeviceArgs, KernelArgs, OutputArgs, TargetArgs};
use crate::output::{print_problems, print_report};
use crate::parsers::build_choice_parser;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  regscope run saxpy.toml --arch gfx942,gfx1100 --with rtc,offline")]
pub struct Args {
    /// Launch specs
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Threads per block, overriding the spec's value; the grid is scaled to keep the number of threads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    block: Option<u32>,
    /// Dynamic LDS (shared memory), overriding the spec's value
    #[arg(long, value_name = "BYTES")]
    dynamic_lds: Option<u32>,
    #[command(flatten)]
    launch: LaunchArgs,
}

/// The arguments shared by `run` and `verify`.
#[derive(clap::Args)]

pub struct LaunchArgs {
    #[command(flatten)]
    targets: TargetArgs,
    #[command(flatten)]
    kernels: KernelArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    device: DeviceArgs,
    /// How kernels are submitted to a GPU
    #[arg(long, value_name = "M,...", value_delimiter = ',', default_value = "direct", ignore_case = true, value_parser = build_mode_parser())]
    mode: Vec<Option<LaunchMode>>,
    #[command(flatten)]
    compile: CompileArgs,
}

/// Parses `all` as `None`.
fn build_mode_parser() -> impl TypedValueParser<Value = Option<LaunchMode>> {
    let modes = LaunchMode::ALL.into_iter().map(|mode| (PossibleValue::new(mode.as_str()), Some(mode)));
    build_choice_parser(modes.chain([(PossibleValue::new("all"), None)]))
}

impl From<LaunchArgs> for LaunchOptions {
    fn from(args: LaunchArgs) -> Self {
        let modes = args.mode.into_iter().collect::<Option<_>>().unwrap_or_else(|| LaunchMode::ALL.into());
        Self {
            targets: args.targets.into(),
            kernels: args.kernels.into(),
            device: args.device.into(),
            modes,
            compile: args.compile.into(),
        }
    }
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let format = args.launch.output.format;
    let shape = LaunchShape { block: args.block, dynamic_lds_bytes: args.dynamic_lds };
    print_runs(run_specs(context, &RunOptions { specs: args.specs, shape, launch: args.launch.into() })?, format)
}

pub fn print_runs(report: RunReport, format: Format) -> Result<ExitStatus> {
    print_problems(&report.list_incomplete_runs(), &[]);
    print_report(report, format, false)
}
