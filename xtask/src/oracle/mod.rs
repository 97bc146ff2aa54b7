//! Compares regscope with independent tools, on inputs too large for the tests.

mod decoder;
pub mod metadata;
mod occupancy;
mod random_kernels;

use anyhow::Result;
use clap::ValueEnum;

#[derive(clap::Args)]
pub struct Args {
    /// The comparisons to run [default: all]
    topics: Vec<Topic>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Topic {
    /// Every kernel of the real libraries, against llvm-readelf and cuobjdump
    Metadata,
    /// A sweep of resources, against clang 23 and CUDA's occupancy calculator
    Occupancy,
    /// Every instruction of the real libraries, against llvm-objdump
    Decoder,
    /// Seeded random kernels on the emulator, against the host compiler
    RandomKernels,
}

pub fn run_oracles(args: &Args) -> Result<()> {
    crate::tools::install_compilers(crate::workspace::get_release_binary()?)?;
    for topic in if args.topics.is_empty() { Topic::value_variants() } else { &args.topics } {
        println!("\n== {topic:?}");
        match topic {
            Topic::Metadata => metadata::run_oracle(),
            Topic::Occupancy => occupancy::run_oracle(),
            Topic::Decoder => decoder::run_oracle(),
            Topic::RandomKernels => random_kernels::run_oracle(),
        }?;
    }
    Ok(())
}
