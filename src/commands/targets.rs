//! The arguments of `regscope targets`.

use anyhow::Result;
use regscope_workflows::ExitStatus;
use regscope_workflows::targets::list_targets;

use crate::args::{OutputArgs, TargetArgs};
use crate::output::print_report;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  regscope targets --arch mi300x,gfx1100")]
pub struct Args {
    #[command(flatten)]
    targets: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run_command(args: Args) -> Result<ExitStatus> {
    print_report(list_targets(&args.targets.into())?, args.output.format, false)
}
