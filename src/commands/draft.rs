//! The arguments of `regscope draft`.

use std::path::PathBuf;

use anyhow::Result;
use regscope_workflows::draft::{DraftOptions, draft_spec};
use regscope_workflows::{Context, ExitStatus};

use crate::args::InputArgs;
use crate::output::{finish_command, write_stdout};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  regscope draft saxpy.hip --kernel 'saxpy<float>' -o saxpy.toml")]
pub struct Args {
    /// A source, or a binary that contains the kernel
    #[arg(value_name = "INPUT")]
    path: PathBuf,
    /// Write the spec to this new file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let options = DraftOptions { path: args.path, output_file: args.output, input: args.input.into() };
    let report = draft_spec(context, &options)?;
    if let Some(spec) = report.spec.as_ref().filter(|_| options.output_file.is_none()) {
        write_stdout(|writer| writer.write_all(spec.as_bytes()))?;
    }
    Ok(finish_command(report))
}
