//! The arguments of `regscope diff`.

use std::path::PathBuf;

use anyhow::Result;
use regscope_workflows::diff::{DiffOptions, diff_builds};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{InputArgs, OutputArgs};
use crate::output::print_report;

const EXAMPLES: &str = "\
Examples:
  regscope diff old/libfoo.so new/libfoo.so
  regscope diff baseline.json gemm.hip --arch gfx942";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A binary, archive, wheel, directory, source or saved report
    old: PathBuf,
    /// The input to compare with OLD; it may be of a different type
    new: PathBuf,
    /// Show every change, not one screenful
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let options = DiffOptions { old: args.old, new: args.new, input: args.input.into() };
    print_report(diff_builds(context, &options)?, args.output.format, args.all)
}
