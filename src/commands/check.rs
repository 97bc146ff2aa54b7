//! The arguments of `regscope check`.

use std::path::PathBuf;

use anyhow::Result;
use regscope_analysis::gate::Thresholds;
use regscope_analysis::text::format_count;
use regscope_report::view::{Format, check};
use regscope_workflows::check::{BudgetOptions, CheckOptions, check_kernels, write_budget};
use regscope_workflows::{Context, ExitStatus};

use crate::args::InputArgs;
use crate::output::{finish_command, print_note, print_report, write_stdout};

const EXAMPLES: &str = "\
Examples:
  regscope check libfoo.so --baseline baseline.json
  regscope check libfoo.so --write-budget budget.toml
  regscope check gemm.hip --arch gfx942 --budget budget.toml --format github";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("against").required(true).multiple(true))]
pub struct Args {
    /// Binaries, archives, wheels, directories, sources or saved reports
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A file of rules and waivers
    #[arg(long, value_name = "FILE", group = "against")]
    budget: Option<PathBuf>,
    /// An earlier build or saved report; more spills, more scratch, lost occupancy and new kernels that spill fail
    #[arg(long, value_name = "INPUT", group = "against")]
    baseline: Option<PathBuf>,
    /// Write an initial budget from the current resource counts, to a new file
    #[arg(long, value_name = "FILE", group = "against", conflicts_with_all = ["budget", "baseline"])]
    write_budget: Option<PathBuf>,
    /// Spills that a kernel may gain over the baseline
    #[arg(long, value_name = "N", default_value_t = 0, requires = "baseline")]
    allow_spills: u32,
    /// Scratch that a kernel may gain over the baseline
    #[arg(long, value_name = "BYTES", default_value_t = 0, requires = "baseline")]
    allow_scratch: u32,
    /// Waves per SIMD that a kernel may lose
    #[arg(long, value_name = "WAVES", default_value_t = 0.0, requires = "baseline", value_parser = parse_waves)]
    allow_waves_lost: f64,
    /// VGPRs that a kernel may gain, even without spills or lost occupancy [default: unlimited]
    #[arg(long, value_name = "N", requires = "baseline")]
    allow_vgprs: Option<u32>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    format: CheckFormat,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum CheckFormat {
    Table,
    Json,
    Csv,
    /// Truncated to fit a pull-request comment
    #[value(alias = "md")]
    Markdown,
    Junit,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

fn parse_waves(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|waves: &f64| *waves >= 0.0).ok_or("expected a number of 0 or more")
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let input = args.input.into();
    if let Some(output_file) = args.write_budget {
        return run_write_budget(context, &BudgetOptions { inputs: args.inputs, input, output_file });
    }
    let thresholds = Thresholds {
        spills: args.allow_spills,
        scratch_bytes: args.allow_scratch,
        waves_per_simd: args.allow_waves_lost,
        vgprs: args.allow_vgprs,
    };
    let max_located_violations = match args.format {
        CheckFormat::Json | CheckFormat::Sarif => check::MAX_RESULTS,
        CheckFormat::Github => check::MAX_ANNOTATIONS,
        _ => 0,
    };
    let options = CheckOptions {
        inputs: args.inputs,
        input,
        budget: args.budget,
        baseline: args.baseline,
        thresholds,
        max_located_violations,
    };
    let report = check_kernels(context, &options)?;
    let write_for_ci = match args.format {
        CheckFormat::Table => return print_report(report, Format::Table, false),
        CheckFormat::Json => return print_report(report, Format::Json, false),
        CheckFormat::Csv => return print_report(report, Format::Csv, false),
        CheckFormat::Markdown => return print_report(report, Format::Markdown, false),
        CheckFormat::Junit => check::write_junit,
        CheckFormat::Sarif => check::write_sarif,
        CheckFormat::Github => check::write_annotations,
    };
    write_stdout(|writer| write_for_ci(writer, &report))?;
    Ok(finish_command(report))
}

fn run_write_budget(context: &Context, options: &BudgetOptions) -> Result<ExitStatus> {
    let report = write_budget(context, options)?;
    if report.problems.is_empty() {
        let kernels = format_count(report.kernel_count, "kernel");
        print_note(format_args!("wrote a budget for {kernels} to {}", options.output_file.display()));
    }
    Ok(finish_command(report))
}
