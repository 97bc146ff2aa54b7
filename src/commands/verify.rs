//! The arguments of `regscope verify`.

use anyhow::Result;
use regscope_workflows::verify::verify_suite;
use regscope_workflows::{Context, ExitStatus};

use super::run::{LaunchArgs, print_runs};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  regscope verify --arch gfx942,gfx1201\n  regscope verify --device cuda --mode all"
)]
pub struct Args {
    #[command(flatten)]
    launch: LaunchArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let format = args.launch.output.format;
    print_runs(verify_suite(context, &args.launch.into())?, format)
}
