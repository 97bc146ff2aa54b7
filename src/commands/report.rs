//! The arguments of `regscope report`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, TypedValueParser};
use regscope_report::Document;
use regscope_workflows::report::{ChartKind, ReportOptions, collect_report};
use regscope_workflows::{Context, ExitStatus};

use crate::args::InputArgs;
use crate::output::finish_command;
use crate::parsers::build_choice_parser;

const EXAMPLES: &str = "\
Examples:
  regscope report libfoo.so -o libfoo.html
  regscope report gemm.hip --arch gfx942,gfx1100 --with rtc,offline -o vgprs.png
  regscope report libfoo.so --kernel 'gemm<float>' --chart occupancy -o gemm.svg
  regscope report build/ diff.json runs.json --source-dir src -o review.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Binaries, archives, wheels, directories, sources, or the JSON that another command printed
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write: a page (.html) or a chart (.svg, .png)
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The chart to draw [default: that of a saved report, else spread for a library, else registers]
    #[arg(long, value_parser = build_chart_parser(), ignore_case = true)]
    chart: Option<ChartKind>,
    /// The page's title [default: the names of the inputs]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Allow the page to include the text of source files under this directory; may be repeated
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

fn build_chart_parser() -> impl TypedValueParser<Value = ChartKind> {
    build_choice_parser([
        (
            PossibleValue::new("registers")
                .help("Registers per kernel and architecture, against the limit and the occupancy steps"),
            ChartKind::Registers,
        ),
        (PossibleValue::new("occupancy").help("Occupancy against registers, LDS and block size"), ChartKind::Occupancy),
        (PossibleValue::new("pressure").help("Live registers along the kernel"), ChartKind::Pressure),
        (PossibleValue::new("spread").help("The spread of registers and limiters per architecture"), ChartKind::Spread),
        (
            PossibleValue::new("changes")
                .help("Old beside new, or hiprtc beside offline, from a saved diff or comparison"),
            ChartKind::Changes,
        ),
        (PossibleValue::new("sweep").help("The candidates of a saved tuning sweep"), ChartKind::Sweep),
        (
            PossibleValue::new("limits").help("Each kernel against the limits of the GPUs in a saved report of doctor"),
            ChartKind::Limits,
        ),
    ])
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let document = Document::new(args.output, args.chart, args.title)?;
    let options = ReportOptions {
        inputs: args.inputs,
        input: args.input.into(),
        source_directories: args.source_dir,
        layout: document.get_layout(),
    };
    let mut report = collect_report(context, &options)?;
    let result = if report.has_only_problems() { Ok(()) } else { document.write_file(&mut report) };
    let status = finish_command(report);
    Ok(result.map(|()| status)?)
}
