//! The arguments of `regscope occupancy`.

use anyhow::Result;
use regscope_analysis::TargetId;
use regscope_workflows::ExitStatus;
use regscope_workflows::occupancy::{OccupancyOptions, compute_occupancy};

use crate::args::OutputArgs;
use crate::output::print_report;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  regscope occupancy --arch mi300x --vgprs 136 --lds 16384 --block 256")]
pub struct Args {
    /// An architecture or product, such as gfx942 or mi300x
    #[arg(short, long, value_name = "A")]
    arch: TargetId,
    /// Ordinary VGPRs, without the AGPRs (registers per thread on NVIDIA)
    #[arg(long, value_name = "N", visible_alias = "registers")]
    vgprs: u32,
    /// Accumulation registers
    #[arg(long, value_name = "N", default_value_t = 0)]
    agprs: u32,
    /// SGPRs, as the metadata counts them
    #[arg(long, value_name = "N", default_value_t = 0)]
    sgprs: u32,
    /// LDS (shared memory) per workgroup
    #[arg(long, value_name = "BYTES", default_value_t = 0, visible_alias = "shared")]
    lds: u32,
    /// Dynamic LDS that the launch adds
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// Threads per block
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    block: u32,
    /// Wave size [default: the architecture's]
    #[arg(long, value_name = "32|64")]
    wave: Option<u32>,
    /// On RDNA, keep each workgroup on one CU instead of a WGP
    #[arg(long)]
    cu_mode: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run_command(args: Args) -> Result<ExitStatus> {
    let options = OccupancyOptions {
        target: args.arch,
        vgprs: args.vgprs,
        agprs: args.agprs,
        sgprs: args.sgprs,
        lds_bytes: args.lds.saturating_add(args.dynamic_lds),
        block_size: args.block,
        wave_size: args.wave,
        cu_mode: args.cu_mode,
    };
    print_report(compute_occupancy(&options)?, args.output.format, false)
}
