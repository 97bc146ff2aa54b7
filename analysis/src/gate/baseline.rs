//! Classifies the changes from a baseline as regressions.

use super::error::UnknownMetric;
use super::metric::Metric;
use super::violation::{SpillCounter, ViolationKind};
use crate::SpillUnit;
use crate::diff::Change;
use crate::kernel::{Kernel, REGISTER_BYTES};

/// The regression from the baseline that is tolerated for each metric. The default tolerates none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thresholds {
    /// Also the limit for a kernel that the baseline lacks.
    pub spills: u32,
    pub scratch_bytes: u32,
    pub waves_per_simd: f64,
    /// `None` tolerates any growth of VGPRs that causes no other regression.
    pub vgprs: Option<u32>,
}

pub(super) enum Outcome {
    Regression(ViolationKind),
    /// The input lacks a value that is needed to rule out a regression.
    Unknown(UnknownMetric),
}

pub(super) fn check_change(change: &Change, thresholds: Thresholds) -> Vec<(Metric, Outcome)> {
    let Some(new) = &change.new else { return Vec::new() };
    let Some(old) = &change.old else {
        let spills = Metric::Spills.get_value(new).to_number().filter(|&spills| spills > thresholds.spills.into());
        return Vec::from_iter(
            spills.map(|value| (Metric::Spills, Outcome::Regression(ViolationKind::NewKernelSpills { value }))),
        );
    };
    let tolerances = [
        (Metric::Spills, Some(f64::from(thresholds.spills))),
        (Metric::ScratchBytes, Some(thresholds.scratch_bytes.into())),
        (Metric::WavesPerSimd, Some(thresholds.waves_per_simd)),
        (Metric::Vgprs, thresholds.vgprs.map(f64::from)),
    ];
    tolerances
        .into_iter()
        .filter_map(|(metric, tolerance)| Some((metric, check_metric(metric, old, new, tolerance?)?)))
        .collect()
}

fn check_metric(metric: Metric, old: &Kernel, new: &Kernel, tolerance: f64) -> Option<Outcome> {
    if metric == Metric::ScratchBytes && new.dynamic_stack == Some(true) && old.dynamic_stack != Some(true) {
        return Some(Outcome::Regression(ViolationKind::DynamicStack));
    }
    if metric == Metric::Spills && old.count_own_spills().is_some() && new.count_own_spills().is_some() {
        return find_spill_regression(old, new, tolerance).map(Outcome::Regression);
    }
    match (metric.get_value(old).to_number(), metric.get_value(new).to_number()) {
        (Some(old_value), Some(new_value)) if metric.compute_excess(new_value, old_value) > tolerance => {
            Some(Outcome::Regression(ViolationKind::Regression { old_value, new_value }))
        }
        (Some(_), Some(_)) if metric == Metric::WavesPerSimd => check_launch(old, new),
        // Reports saved by a release that did not read NVIDIA's spills lack them. The stack size is still compared.
        (None, _) if metric == Metric::Spills && new.get_vendor().get_info().spill_unit == SpillUnit::Bytes => None,
        (Some(_), None) => Some(Outcome::Unknown(UnknownMetric::MissingFromInput { label: metric.format_label(new) })),
        (None, Some(value)) if metric != Metric::WavesPerSimd && value > tolerance => {
            Some(Outcome::Unknown(UnknownMetric::MissingFromBaseline {
                label: metric.format_label(new),
                value: value as u32,
            }))
        }
        (None, _) if metric == Metric::WavesPerSimd && has_higher_usage(old, new) => {
            Some(Outcome::Unknown(UnknownMetric::UnknownTarget { arch: new.arch.clone() }))
        }
        _ => None,
    }
}

fn find_spill_regression(old: &Kernel, new: &Kernel, tolerance: f64) -> Option<ViolationKind> {
    let callee_spills = old.callee_vgpr_spills.zip(new.callee_vgpr_spills).map_or([0; 2], Into::into);
    let get_with_callees = |get_own: fn(&Kernel) -> Option<u32>| {
        Some([get_own(old)?.saturating_add(callee_spills[0]), get_own(new)?.saturating_add(callee_spills[1])])
    };
    let get_both = |get_value: fn(&Kernel) -> Option<u32>| Some([get_value(old)?, get_value(new)?]);
    // An SGPR spill goes to a register and a VGPR spill to memory, so fewer of the first do not offset more of the
    // second.
    let counts = [
        (SpillCounter::SpillStoreBytes, get_both(|kernel| kernel.spill_store_bytes), REGISTER_BYTES),
        (SpillCounter::Spills, get_with_callees(Kernel::count_own_spills), 1),
        (SpillCounter::VgprSpills, get_with_callees(|kernel| kernel.vgpr_spills), 1),
        (SpillCounter::SpillLoadBytes, get_both(|kernel| kernel.spill_load_bytes), REGISTER_BYTES),
    ];
    counts.into_iter().find_map(|(counter, values, units_per_spill)| {
        let [old_value, new_value] = values?;
        let growth = f64::from(new_value.saturating_sub(old_value)) / f64::from(units_per_spill);
        (growth > tolerance).then_some(ViolationKind::SpillRegression { counter, old_value, new_value })
    })
}

/// Finds the regressions that the occupancy at the compared block size does not show.
fn check_launch(old: &Kernel, new: &Kernel) -> Option<Outcome> {
    let bound =
        old.max_block.min(new.max_block).filter(|_| new.is_unlaunchable_at_bound() && new.explicit_block.is_none());
    let can_launch =
        |kernel: &Kernel, block| kernel.compute_occupancy(block).is_some_and(|occupancy| occupancy.workgroups > 0);
    if let Some(bound) = bound.filter(|&bound| can_launch(old, bound) && !can_launch(new, bound)) {
        return Some(Outcome::Regression(ViolationKind::UnlaunchableAtBound { block: bound }));
    }
    (old.uses_dynamic_lds == Some(false) && new.has_unknown_dynamic_lds())
        .then(|| Outcome::Unknown(UnknownMetric::DynamicLds { lds_name: new.get_terms().lds }))
}

fn has_higher_usage(old: &Kernel, new: &Kernel) -> bool {
    new.vgprs > old.vgprs || new.sgprs > old.sgprs || new.get_total_lds_bytes() > old.get_total_lds_bytes()
}
