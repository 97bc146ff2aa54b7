//! The arguments of `regscope pressure`.

use std::path::PathBuf;

use anyhow::Result;
use regscope_workflows::pressure::{PressureOptions, measure_pressure};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{InputArgs, OutputArgs};
use crate::output::print_report;

const EXAMPLES: &str = "\
Examples:
  regscope pressure libfoo.so
  regscope pressure gemm.hip --arch gfx942 --kernel gemm
  regscope pressure libfoo.so --arch mi300x --kernel 'gemm<float>' --disassembly";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Binaries, archives, wheels, directories or sources
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// With --kernel: list its instructions, with the registers that are live before each
    #[arg(long, requires = "kernel")]
    disassembly: bool,
    /// Show each row's peak as a source line, even if the input has large debug info
    #[arg(long)]
    lines: bool,
    /// Allow JSON and Markdown to include the text of source files under this directory; may be repeated
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    /// Show every row of each table, not one screenful
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let options = PressureOptions {
        inputs: args.inputs,
        input: args.input.into(),
        disassembly: args.disassembly,
        reads_lines: args.lines,
        source_directories: args.source_dir,
        audience: args.output.format.into(),
    };
    print_report(measure_pressure(context, &options)?, args.output.format, args.all)
}
