//! Warnings about a kernel's resource usage and occupancy.

use regscope_analysis::Kernel;
use regscope_analysis::text::format_count;

/// The largest distance in VGPRs to the next occupancy step that gets a warning. Shortening one live range often saves
/// this many.
const NEAR_STEP_MAX_VGPRS: u32 = 8;
const LOW_OCCUPANCY_PERCENT: f64 = 25.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WarningKind {
    CannotLaunch,
    Spills,
    Scratch,
    LowOccupancy,
    NearOccupancyStep,
}

impl WarningKind {
    /// Sorted by decreasing severity.
    pub const ALL: [Self; 5] =
        [Self::CannotLaunch, Self::Spills, Self::Scratch, Self::LowOccupancy, Self::NearOccupancyStep];

    pub fn find_all(kernel: &Kernel) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|kind| kind.applies_to(kernel))
    }

    pub fn is_severe(self) -> bool {
        matches!(self, Self::CannotLaunch | Self::Spills)
    }

    pub fn applies_to(self, kernel: &Kernel) -> bool {
        let occupancy = kernel.occupancy.as_ref();
        match self {
            Self::CannotLaunch => {
                occupancy.is_some_and(|occupancy| occupancy.cannot_launch.is_some())
                    || kernel.is_unlaunchable_at_bound()
            }
            Self::Spills => kernel.is_spilling(),
            Self::Scratch => kernel.scratch_bytes > Some(0) && !kernel.is_spilling() && !kernel.has_unknown_spills(),
            Self::LowOccupancy => occupancy
                .is_some_and(|occupancy| occupancy.workgroups > 0 && occupancy.percent <= LOW_OCCUPANCY_PERCENT),
            Self::NearOccupancyStep => {
                get_vgprs_over_step(kernel).is_some_and(|excess_vgprs| excess_vgprs <= NEAR_STEP_MAX_VGPRS)
            }
        }
    }

    /// The identifier of the warning kind in URL fragments and in the page's data.
    pub fn get_key(self) -> &'static str {
        match self {
            Self::CannotLaunch => "cannot-launch",
            Self::Spills => "spills",
            Self::Scratch => "scratch",
            Self::LowOccupancy => "low-occupancy",
            Self::NearOccupancyStep => "near-step",
        }
    }

    pub fn format_title(self) -> String {
        match self {
            Self::CannotLaunch => "Cannot launch".to_owned(),
            Self::Spills => "Spilling registers".to_owned(),
            Self::Scratch => "Scratch without spills".to_owned(),
            Self::LowOccupancy => format!("Occupancy of {LOW_OCCUPANCY_PERCENT}% or less"),
            Self::NearOccupancyStep => format!("Up to {NEAR_STEP_MAX_VGPRS} registers over a step"),
        }
    }
}

/// The VGPR reduction that reaches the next occupancy step. `None` if that step also requires fewer SGPRs or LDS bytes.
pub fn get_vgprs_over_step(kernel: &Kernel) -> Option<u32> {
    let fewer = kernel.occupancy.as_ref()?.next?.fewer;
    fewer.vgprs.filter(|_| fewer.sgprs.is_none() && fewer.lds_bytes.is_none())
}

/// A short summary of the kernel's spills and occupancy limiters: "12 spills, 8 over a step".
pub fn format_annotation(kernel: &Kernel) -> String {
    let terms = kernel.get_terms();
    let memory = match [Some(kernel.count_memory_spills()), kernel.sgpr_spills, kernel.scratch_bytes]
        .map(|metric| metric.unwrap_or(0) as usize)
    {
        [0, 0, 0] => None,
        [0, 0, bytes] => Some(format!("{bytes} B of {}", terms.scratch)),
        // SGPRs spill to VGPR lanes, which costs far less than a spill to memory.
        [0, sgprs, _] => Some(format_count(sgprs, "SGPR spill")),
        [vgprs, sgprs, _] => Some(format_count(vgprs + sgprs, "spill")),
    };
    let allocation = kernel.get_overriding_vgprs().map(|vgprs| format!("{vgprs} allocated"));
    let limiter = match (&kernel.occupancy, get_vgprs_over_step(kernel)) {
        (None, _) => Some("occupancy unknown".to_owned()),
        (Some(occupancy), _) if occupancy.cannot_launch.is_some() => Some("cannot launch".to_owned()),
        _ if kernel.is_unlaunchable_at_bound() => Some("cannot launch at its bound".to_owned()),
        _ if kernel.has_unknown_dynamic_lds() => Some(format!("dynamic {} unknown", terms.lds)),
        // A spilling kernel that is far above a step cannot reach it, so the distance is omitted.
        (_, Some(excess_vgprs)) if kernel.is_spilling() && excess_vgprs > NEAR_STEP_MAX_VGPRS => None,
        (_, Some(excess_vgprs)) => Some(format!("{excess_vgprs} over a step")),
        (Some(occupancy), _) if occupancy.limiters.is_empty() => None,
        (Some(occupancy), _) => Some(format!("limited by {}", terms.format_limiters(occupancy))),
    };
    [memory, allocation, limiter].into_iter().flatten().collect::<Vec<_>>().join(", ")
}
