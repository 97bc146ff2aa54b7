//! The arguments of `regscope doctor`.

use anyhow::Result;
use regscope_workflows::doctor::{DoctorOptions, diagnose_environment};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{OutputArgs, ToolchainArgs};
use crate::output::print_report;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  regscope doctor --rocm /opt/rocm-6.4.0")]
pub struct Args {
    /// Empty the compile cache first
    #[arg(long)]
    clear_cache: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    toolchain: ToolchainArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let options = DoctorOptions { clear_cache: args.clear_cache, toolchain: args.toolchain.into() };
    print_report(diagnose_environment(context, &options)?, args.output.format, false)
}
