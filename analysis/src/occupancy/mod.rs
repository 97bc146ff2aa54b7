//! The number of a kernel's workgroups that are resident on one CU, WGP or SM, and the resources that limit it.
//!
//! Each resource allows a number of whole workgroups, and the minimum is resident. `capacity` computes that relation in
//! both directions, which also yields the next occupancy step and the headroom of each resource.

mod capacity;
mod format;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::target::Target;
use capacity::Capacity;
pub use format::Terminology;

/// Registers, LDS bytes and block size of a launch: the input of the occupancy calculation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Demand {
    /// Including AGPRs, as [`Target::combine_vgpr_counts`] computes it.
    pub vgprs: u32,
    pub sgprs: u32,
    /// Static and dynamic together.
    pub lds_bytes: u32,
    pub block: u32,
    pub wave_size: u32,
    pub cu_mode: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limiter {
    Vgprs,
    Sgprs,
    Lds,
    /// AMD's barriers, of which each workgroup of several waves uses one.
    Barriers,
    /// NVIDIA's limit on resident blocks.
    BlockSlots,
    /// The block size itself: it does not divide the wave slots, or the kernel does not allow it.
    Block,
}

impl Limiter {
    /// Its name in JSON and CSV.
    pub fn get_key(self) -> &'static str {
        match self {
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::Barriers => "barriers",
            Self::BlockSlots => "block_slots",
            Self::Block => "block",
        }
    }
}

/// An amount of each resource; absent for a resource that does not apply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ResourceAmounts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vgprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sgprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lds_bytes: Option<u32>,
}

/// The smallest reduction in resource usage that makes another workgroup resident.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextStep {
    /// The reductions, all of which are required.
    pub fewer: ResourceAmounts,
    pub waves_per_simd: f64,
}

/// The occupancy on the member chip of a generic target that fits the most waves.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BestCase {
    pub workgroups: u32,
    pub waves_per_simd: f64,
    pub percent: f64,
}

/// For a generic target, every field but the best case (`up_to`) describes the chip on which the fewest waves fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Occupancy {
    /// The block size for which the occupancy was computed.
    pub block: u32,
    /// Whole workgroups per CU; per WGP in WGP mode; per SM on NVIDIA.
    pub workgroups: u32,
    pub waves_per_simd: f64,
    pub percent: f64,
    /// Empty when every wave slot is filled.
    pub limiters: Vec<Limiter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<NextStep>,
    /// The headroom of each resource: how much more of it alone keeps this workgroup count.
    #[serde(default, rename = "room")]
    pub headroom: ResourceAmounts,
    #[serde(rename = "up_to", skip_serializing_if = "Option::is_none")]
    pub best_case: Option<BestCase>,
    /// The waves per SIMD that the used registers would allow, if the kernel descriptor allocates more and so allows
    /// fewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves_without_padding: Option<f64>,
    /// Why no workgroup fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_launch: Option<String>,
    /// Why no workgroup would fit at the kernel's launch bound, although one fits at `block`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_launch_at_bound: Option<Box<str>>,
    /// The kernel uses dynamic LDS of unknown size, which was counted as 0 bytes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_upper_bound: bool,
}

impl Occupancy {
    /// `None` if `target` does not support `demand.wave_size`.
    pub fn of(target: &'static Target, demand: Demand) -> Option<Self> {
        if target.members.is_empty() {
            return Self::compute_for_chip(target, demand);
        }
        let mut chips =
            target.list_chips().map(|chip| Self::compute_for_chip(chip, demand)).collect::<Option<Vec<_>>>()?;
        chips.sort_by_key(|chip| (chip.workgroups, chip.headroom.vgprs, chip.headroom.lds_bytes));
        let Self { workgroups, waves_per_simd, percent, .. } = *chips.last()?;
        let worst = chips.swap_remove(0);
        let best_case = (workgroups > worst.workgroups).then_some(BestCase { workgroups, waves_per_simd, percent });
        Some(Self { best_case, ..worst })
    }

    pub(crate) fn from_launch_error(block: u32, limiter: Limiter, reason: String) -> Self {
        Self {
            block,
            workgroups: 0,
            waves_per_simd: 0.0,
            percent: 0.0,
            limiters: vec![limiter],
            next: None,
            headroom: ResourceAmounts::default(),
            best_case: None,
            waves_without_padding: None,
            cannot_launch: Some(reason),
            cannot_launch_at_bound: None,
            is_upper_bound: false,
        }
    }

    fn compute_for_chip(target: &'static Target, demand: Demand) -> Option<Self> {
        let limits = target.get_limits(demand.wave_size, demand.cu_mode)?;
        if !(1..=Target::MAX_BLOCK).contains(&demand.block) {
            let reason = format!("a block has 1 to {} threads, not {}", Target::MAX_BLOCK, demand.block);
            return Some(Self::from_launch_error(demand.block, Limiter::Block, reason));
        }
        let capacity = Capacity::new(limits, demand.block, target.get_vendor());
        let counts_by_limiter = capacity.count_workgroups_by_limiter(&demand);
        let workgroups = capacity.count_workgroups(&demand);
        let waves_per_simd = capacity.compute_waves_per_simd(workgroups);
        let percent = 100.0 * waves_per_simd / f64::from(limits.max_waves_per_simd);
        let limiters = counts_by_limiter.iter().filter(|(_, count)| percent < 100.0 && *count == workgroups);
        let headroom = capacity.compute_resource_limits(workgroups).map(|maximum| ResourceAmounts {
            vgprs: maximum.vgprs.checked_sub(demand.vgprs),
            sgprs: maximum.sgprs.and_then(|maximum| maximum.checked_sub(demand.sgprs)),
            lds_bytes: maximum.lds_bytes.checked_sub(demand.lds_bytes),
        });
        Some(Self {
            block: demand.block,
            workgroups,
            waves_per_simd,
            percent,
            limiters: limiters.map(|(limiter, _)| *limiter).collect(),
            next: compute_next_step(&capacity, demand, workgroups),
            headroom: headroom.unwrap_or_default(),
            best_case: None,
            waves_without_padding: None,
            cannot_launch: (workgroups == 0).then(|| explain_unlaunchable(target, &capacity, &demand)),
            cannot_launch_at_bound: None,
            is_upper_bound: false,
        })
    }
}

fn compute_next_step(capacity: &Capacity, demand: Demand, workgroups: u32) -> Option<NextStep> {
    let maximum = capacity.compute_resource_limits(workgroups + 1)?;
    let reduced = Demand {
        vgprs: demand.vgprs.min(maximum.vgprs),
        sgprs: demand.sgprs.min(maximum.sgprs.unwrap_or(u32::MAX)),
        lds_bytes: demand.lds_bytes.min(maximum.lds_bytes),
        ..demand
    };
    let compute_reduction = |before: u32, after: u32| (before > after).then_some(before - after);
    let fewer = ResourceAmounts {
        vgprs: compute_reduction(demand.vgprs, reduced.vgprs),
        sgprs: compute_reduction(demand.sgprs, reduced.sgprs),
        lds_bytes: compute_reduction(demand.lds_bytes, reduced.lds_bytes),
    };
    Some(NextStep { fewer, waves_per_simd: capacity.compute_waves_per_simd(capacity.count_workgroups(&reduced)) })
}

fn explain_unlaunchable(target: &Target, capacity: &Capacity, demand: &Demand) -> String {
    let terms = Terminology::from_vendor(target.get_vendor());
    let Some(maximum) = capacity.compute_resource_limits(1) else {
        return format!("a block of {} is too large", demand.block);
    };
    let excesses = [
        (demand.vgprs, Some(maximum.vgprs), terms.vgprs),
        (demand.sgprs, maximum.sgprs, "SGPRs"),
        (demand.lds_bytes, Some(maximum.lds_bytes), terms.lds_bytes),
    ];
    let reasons = excesses.into_iter().filter_map(|(used, maximum, unit)| {
        let maximum = maximum.filter(|&maximum| used > maximum)?;
        Some(format!("it needs {used} {unit}, and a block of {} can have {maximum} on {}", demand.block, target.name))
    });
    reasons.collect::<Vec<_>>().join("; ")
}
