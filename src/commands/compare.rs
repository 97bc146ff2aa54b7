//! The arguments of `regscope compare`.

use std::path::PathBuf;

use anyhow::Result;
use regscope_workflows::compare::{CompareOptions, compare_builds};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{DeviceArgs, InputArgs, OutputArgs};
use crate::output::print_report;
use crate::parsers::ShellWords;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  regscope compare gemm.hip --arch gfx942,gfx1100
  regscope compare gemm.toml --arch gfx1100 --rtc-flags '-mcumode -DTILE=8' --offline-flags -O2
  regscope compare gemm.hip --binary build/libgemm.so")]
pub struct Args {
    /// A source, or a launch spec, with which results are compared too
    #[arg(value_name = "SOURCE|SPEC")]
    path: PathBuf,

    /// Flags for the run-time compiler only
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    rtc_flags: Vec<ShellWords>,

    /// Flags for the offline compiler only; with --binary, the flags that it is known to have been built with
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    offline_flags: Vec<ShellWords>,

    /// The ROCm toolchain of the run-time side only
    #[arg(long, value_name = "DIR")]
    rtc_rocm: Option<PathBuf>,

    /// The ROCm toolchain of the offline side only
    #[arg(long, value_name = "DIR", conflicts_with = "binary")]
    offline_rocm: Option<PathBuf>,

    /// Use a prebuilt binary as the offline side
    #[arg(long, value_name = "FILE", visible_alias = "offline-binary")]
    binary: Option<PathBuf>,

    /// Show each instruction diff in full
    #[arg(long)]
    diff: bool,

    /// Exit with 1 if the builds differ
    #[arg(long)]
    require_equal: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    device: DeviceArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let options = CompareOptions {
        path: args.path,
        input: args.input.into(),
        device: args.device.into(),
        rtc_flags: ShellWords::concatenate(&args.rtc_flags),
        offline_flags: ShellWords::concatenate(&args.offline_flags),
        rtc_rocm: args.rtc_rocm,
        offline_rocm: args.offline_rocm,
        binary: args.binary,
        requires_equal: args.require_equal,
        audience: args.output.format.into(),
    };
    print_report(compare_builds(context, &options)?, args.output.format, args.diff)
}
