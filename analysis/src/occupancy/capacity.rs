//! Converts resource usage to a resident workgroup count and back, for one chip and block size.

use super::{Demand, Limiter};
use crate::Vendor;
use crate::target::Limits;

const SGPR_GRANULE: u32 = 16;
/// Reserved in the SGPR file for each wave, since ROCm always installs a trap handler.
const TRAP_HANDLER_SGPRS: u32 = 16;
/// 102 addressable SGPRs, with VCC, flat scratch and the XNACK mask, rounded up to the granule.
const MAX_SGPRS: u32 = 112;

pub(super) struct Capacity {
    limits: Limits,
    waves_per_workgroup: u32,
    has_workgroup_slots: bool,
}

/// The maximum of each resource that a kernel may use.
pub(super) struct ResourceLimits {
    pub vgprs: u32,
    pub sgprs: Option<u32>,
    pub lds_bytes: u32,
}

impl Capacity {
    pub fn new(limits: Limits, block: u32, vendor: Vendor) -> Self {
        Self {
            limits,
            waves_per_workgroup: block.div_ceil(limits.wave_size),
            has_workgroup_slots: vendor.get_info().has_workgroup_slots,
        }
    }

    /// The workgroup count that each resource allows by itself.
    pub fn count_workgroups_by_limiter(&self, demand: &Demand) -> [(Limiter, u32); 5] {
        [
            (Limiter::Vgprs, self.count_workgroups_by_vgprs(demand.vgprs)),
            (Limiter::Sgprs, self.count_workgroups_by_sgprs(demand.sgprs)),
            (Limiter::Lds, self.count_workgroups_by_lds(demand.lds_bytes)),
            (
                if self.has_workgroup_slots { Limiter::BlockSlots } else { Limiter::Barriers },
                self.count_workgroups_by_slots(),
            ),
            (Limiter::Block, self.count_workgroups_by_waves(self.limits.max_waves_per_simd)),
        ]
    }

    pub fn count_workgroups(&self, demand: &Demand) -> u32 {
        self.count_workgroups_by_limiter(demand).iter().fold(u32::MAX, |minimum, (_, count)| minimum.min(*count))
    }

    pub fn compute_waves_per_simd(&self, workgroups: u32) -> f64 {
        f64::from(workgroups * self.waves_per_workgroup) / f64::from(self.limits.simds)
    }

    /// The resource limits for `workgroups` resident workgroups. `None` for 0, and for a count that no resource usage
    /// allows.
    pub fn compute_resource_limits(&self, workgroups: u32) -> Option<ResourceLimits> {
        let limits = &self.limits;
        let waves = (workgroups * self.waves_per_workgroup).div_ceil(limits.simds);
        if workgroups == 0 || workgroups > self.count_workgroups_by_slots() || waves > limits.max_waves_per_simd {
            return None;
        }
        let round_down = |amount: u32, granule: u32| amount - amount % granule;
        let lds_share = round_down(limits.lds_bytes / workgroups, limits.lds_granule) - limits.lds_reserve;
        Some(ResourceLimits {
            vgprs: round_down(limits.vgpr_file / waves, limits.vgpr_granule).min(limits.max_vgprs),
            sgprs: limits
                .sgpr_file
                .map(|file| round_down(file / waves - TRAP_HANDLER_SGPRS, SGPR_GRANULE).min(MAX_SGPRS)),
            lds_bytes: lds_share.min(limits.max_lds_per_workgroup),
        })
    }

    fn count_workgroups_by_waves(&self, waves_per_simd: u32) -> u32 {
        waves_per_simd * self.limits.simds / self.waves_per_workgroup
    }

    fn count_workgroups_by_vgprs(&self, vgprs: u32) -> u32 {
        if vgprs > self.limits.max_vgprs {
            return 0;
        }
        self.count_workgroups_by_waves(self.limits.vgpr_file / vgprs.max(1).next_multiple_of(self.limits.vgpr_granule))
    }

    fn count_workgroups_by_sgprs(&self, sgprs: u32) -> u32 {
        match self.limits.sgpr_file {
            None => u32::MAX,
            Some(_) if sgprs > MAX_SGPRS => 0,
            Some(file) => self
                .count_workgroups_by_waves(file / (sgprs.max(1).next_multiple_of(SGPR_GRANULE) + TRAP_HANDLER_SGPRS)),
        }
    }

    fn count_workgroups_by_lds(&self, bytes: u32) -> u32 {
        if bytes > self.limits.max_lds_per_workgroup {
            return 0;
        }
        let allocated = (bytes + self.limits.lds_reserve).next_multiple_of(self.limits.lds_granule);
        self.limits.lds_bytes.checked_div(allocated).unwrap_or(u32::MAX)
    }

    fn count_workgroups_by_slots(&self) -> u32 {
        if self.has_workgroup_slots || self.waves_per_workgroup > 1 { self.limits.max_workgroups } else { u32::MAX }
    }
}
