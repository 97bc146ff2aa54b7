//! `occupancy`: calculates occupancy from resource counts.

use regscope_analysis::occupancy::{Demand, Terminology};
use regscope_analysis::target::AgprFile;
use regscope_analysis::{Occupancy, Target, TargetId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::input;
use crate::status::CommandReport;

/// Number of architectural VGPRs, and likewise of AGPRs, that an instruction can address on a target with AGPRs.
const MAX_REGISTERS_PER_CLASS: u32 = 256;

#[derive(Debug, Clone, Default)]
pub struct OccupancyOptions {
    pub target: TargetId,
    /// Architectural VGPRs, without the AGPRs; registers per thread on NVIDIA.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    /// Static and dynamic LDS per workgroup.
    pub lds_bytes: u32,
    /// Threads per block.
    pub block_size: u32,
    /// `None` is the default of the architecture.
    pub wave_size: Option<u32>,
    pub cu_mode: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum OccupancyError {
    #[error("{0} has no AGPRs; omit --agprs")]
    NoAgprs(&'static str),
    #[error("a thread can have {limit} {class} on {arch}, not {count}")]
    TooManyRegisters { arch: &'static str, class: &'static str, count: u32, limit: u32 },
    #[error("{arch} does not support wave size {wave_size}")]
    UnsupportedWaveSize { arch: &'static str, wave_size: u32 },
}

#[derive(Serialize, JsonSchema)]
pub struct OccupancyReport {
    pub arch: &'static str,
    /// With the AGPRs, as `inspect` counts them.
    pub vgprs: u32,
    pub wave_size: u32,
    pub occupancy: Occupancy,
    #[serde(skip)]
    pub target: &'static Target,
    #[serde(skip)]
    pub cu_mode: bool,
}

impl CommandReport for OccupancyReport {}

pub fn compute_occupancy(options: &OccupancyOptions) -> Result<OccupancyReport> {
    input::check_block_size(Some(options.block_size))?;
    let target = options.target.require_target()?;
    let (arch, limits) = (target.name, target.limits);
    if options.agprs > 0 && limits.agpr_file == AgprFile::None {
        return Err(OccupancyError::NoAgprs(arch).into());
    }
    let vgprs = target.combine_vgpr_counts(options.vgprs, options.agprs);
    let vgpr_class = Terminology::from_vendor(target.get_vendor()).vgprs;
    for (class, count, limit) in
        [("AGPRs", options.agprs, MAX_REGISTERS_PER_CLASS), (vgpr_class, vgprs, limits.max_vgprs)]
    {
        if count > limit {
            return Err(OccupancyError::TooManyRegisters { arch, class, count, limit }.into());
        }
    }
    let OccupancyOptions { sgprs, lds_bytes, block_size, cu_mode, .. } = *options;
    let wave_size = options.wave_size.unwrap_or(limits.wave_size);
    let demand = Demand { vgprs, sgprs, lds_bytes, block: block_size, wave_size, cu_mode };
    let occupancy = Occupancy::of(target, demand).ok_or(OccupancyError::UnsupportedWaveSize { arch, wave_size })?;
    Ok(OccupancyReport { arch, vgprs, wave_size, occupancy, target, cu_mode })
}
