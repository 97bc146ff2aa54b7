//! Benchmarks regscope against comparable tools, in one run on one machine, and prints each ratio with its threshold.

mod compile;
mod emulator;
mod gate;
mod growth;
mod measure;
mod pressure;
mod read;
mod report;

use anyhow::Result;
use clap::ValueEnum;

#[derive(clap::Args)]
pub struct Args {
    /// The benchmarks to run [default: all]
    topics: Vec<Topic>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Topic {
    Read,
    Compile,
    Pressure,
    Emulator,
    Gate,
    Report,
    Growth,
}

pub fn run_benchmarks(args: &Args) -> Result<()> {
    crate::tools::install_compilers(crate::workspace::get_release_binary()?)?;
    for topic in if args.topics.is_empty() { Topic::value_variants() } else { &args.topics } {
        println!("\n== {topic:?}");
        match topic {
            Topic::Read => read::run_benchmark(),
            Topic::Compile => compile::run_benchmark(),
            Topic::Pressure => pressure::run_benchmark(),
            Topic::Emulator => emulator::run_benchmark(),
            Topic::Gate => gate::run_benchmark(),
            Topic::Report => report::run_benchmark(),
            Topic::Growth => growth::run_benchmark(),
        }?;
    }
    Ok(())
}
