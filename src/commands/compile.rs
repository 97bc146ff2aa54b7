//! The arguments of `regscope compile`.

use std::path::PathBuf;

use anyhow::Result;
use regscope_workflows::compile::{CompileFilesOptions, compile_files};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{CompileArgs, OutputArgs, TargetArgs};
use crate::output::print_report;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  regscope compile gemm.hip --arch gfx942,gfx1100 --with rtc,offline -o out
  regscope compile gemm.hip --arch gfx942 --instance 'gemm<float>' --sweep TILE=16,32 -o out -- -ffast-math
  regscope compile build/compile_commands.json -o out")]
pub struct Args {
    /// Source files, or a compile_commands.json
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,

    /// The directory for the code objects
    #[arg(short, long = "output", value_name = "DIR")]
    output_directory: PathBuf,

    #[command(flatten)]
    targets: TargetArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    compile: CompileArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let options = CompileFilesOptions {
        sources: args.sources,
        output_directory: args.output_directory,
        targets: args.targets.into(),
        compile: args.compile.into(),
    };
    print_report(compile_files(context, &options)?, args.output.format, false)
}
