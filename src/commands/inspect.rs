//! The arguments of `regscope inspect`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, TypedValueParser};
use regscope_report::view::Format;
use regscope_workflows::inspect::{InspectOptions, SortKey, inspect_kernels};
use regscope_workflows::{Context, ExitStatus};

use crate::args::{InputArgs, OutputArgs};
use crate::output::print_report;
use crate::parsers::build_choice_parser;

const EXAMPLES: &str = "\
Examples:
  regscope libfoo.so
  regscope inspect gemm.hip --arch gfx942,gfx1100 --instance 'gemm<float>'
  regscope inspect torch.whl --arch mi300x --spills --format csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Binaries, archives, wheels, directories, sources or saved reports
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Only kernels that spill
    #[arg(long)]
    spills: bool,
    /// The column to sort by; numbers go from worst to best [default: worst in a table, else the input's order]
    #[arg(long, value_parser = build_sort_key_parser(), value_name = "COLUMN", ignore_case = true)]
    sort: Option<SortKey>,
    /// Reverse the sort order
    #[arg(long)]
    reverse: bool,
    /// Show every row of the table, not one screenful
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
}

fn build_sort_key_parser() -> impl TypedValueParser<Value = SortKey> {
    build_choice_parser([
        (
            PossibleValue::new("worst").help("Kernels that cannot launch, then spills, scratch and low occupancy"),
            SortKey::Worst,
        ),
        (PossibleValue::new("name").alias("kernel"), SortKey::Name),
        (PossibleValue::new("arch"), SortKey::Arch),
        (PossibleValue::new("file"), SortKey::File),
        (PossibleValue::new("vgprs").alias("registers"), SortKey::Vgprs),
        (PossibleValue::new("agprs"), SortKey::Agprs),
        (PossibleValue::new("sgprs"), SortKey::Sgprs),
        (PossibleValue::new("spills"), SortKey::Spills),
        (PossibleValue::new("vgpr-spills").alias("vgpr_spills"), SortKey::VgprSpills),
        (PossibleValue::new("sgpr-spills").alias("sgpr_spills"), SortKey::SgprSpills),
        (PossibleValue::new("scratch").alias("scratch_bytes").alias("stack"), SortKey::Scratch),
        (PossibleValue::new("lds").alias("lds_bytes").alias("shared"), SortKey::Lds),
        (PossibleValue::new("wave").alias("wave_size"), SortKey::Wave),
        (PossibleValue::new("mode"), SortKey::Mode),
        (PossibleValue::new("bound").alias("max_block"), SortKey::Bound),
        (PossibleValue::new("block"), SortKey::Block),
        (PossibleValue::new("workgroups"), SortKey::Workgroups),
        (PossibleValue::new("waves").alias("waves_per_simd").alias("warps"), SortKey::Waves),
        (PossibleValue::new("occupancy").alias("percent"), SortKey::Occupancy),
        (PossibleValue::new("limiter").alias("limiters"), SortKey::Limiter),
        (PossibleValue::new("code").alias("code_bytes"), SortKey::Code),
    ])
}

pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    let is_for_reading = matches!(args.output.format, Format::Table | Format::Markdown);
    let options = InspectOptions {
        inputs: args.inputs,
        input: args.input.into(),
        only_spilling: args.spills,
        sort: args.sort.or(is_for_reading.then_some(SortKey::Automatic)),
        reverse: args.reverse,
    };
    print_report(inspect_kernels(context, &options)?, args.output.format, args.all)
}
