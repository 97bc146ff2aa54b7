//! The metrics that a gate can limit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kernel::Kernel;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Spills,
    ScratchBytes,
    WavesPerSimd,
    Vgprs,
    LdsBytes,
}

/// A kernel's value of a metric, with its precision.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum MetricValue {
    Exact(f64),
    /// The true value may be worse: scratch with a dynamic stack, a partial spill count, or LDS and occupancy with
    /// dynamic LDS of unknown size.
    Optimistic(f64),
    Unknown,
}

impl Metric {
    pub const ALL: [Self; 5] = [Self::Spills, Self::ScratchBytes, Self::WavesPerSimd, Self::Vgprs, Self::LdsBytes];

    /// Its key in a budget file.
    pub fn get_budget_key(self) -> &'static str {
        match self {
            Self::Spills => "max_spills",
            Self::ScratchBytes => "max_scratch_bytes",
            Self::WavesPerSimd => "min_waves_per_simd",
            Self::Vgprs => "max_vgprs",
            Self::LdsBytes => "max_lds_bytes",
        }
    }

    pub fn format_label(self, kernel: &Kernel) -> String {
        let terms = kernel.get_terms();
        match self {
            Self::Spills => "spills".into(),
            Self::ScratchBytes => format!("bytes of {}", terms.scratch),
            Self::WavesPerSimd => "waves per SIMD".into(),
            Self::Vgprs => terms.vgprs.into(),
            Self::LdsBytes => terms.lds_bytes.into(),
        }
    }

    /// For example `max_vgprs = 128 (budget.toml line 3)`.
    pub(super) fn format_limit(self, limit: f64, budget_file: &str, rule_line: usize) -> String {
        format!("{} = {limit} ({budget_file} line {rule_line})", self.get_budget_key())
    }

    pub(super) fn get_value(self, kernel: &Kernel) -> MetricValue {
        let to_exact =
            |value: Option<u32>| value.map_or(MetricValue::Unknown, |value| MetricValue::Exact(value.into()));
        let to_lower_bound =
            |value: Option<u32>| value.map_or(MetricValue::Unknown, |value| MetricValue::Optimistic(value.into()));
        match self {
            Self::Spills if kernel.count_spills().is_none() => {
                let is_any_known = kernel.vgpr_spills.or(kernel.sgpr_spills).is_some() || kernel.is_spilling();
                to_lower_bound(
                    is_any_known.then(|| kernel.count_memory_spills().saturating_add(kernel.sgpr_spills.unwrap_or(0))),
                )
            }
            Self::Spills if kernel.has_unresolved_calls => to_lower_bound(kernel.count_spills()),
            Self::Spills => to_exact(kernel.count_spills()),
            Self::WavesPerSimd if kernel.has_unknown_dynamic_lds() => {
                kernel.get_waves_per_simd().map_or(MetricValue::Unknown, MetricValue::Optimistic)
            }
            Self::LdsBytes if kernel.has_unknown_dynamic_lds() => to_lower_bound(kernel.lds_bytes),
            Self::ScratchBytes if kernel.dynamic_stack == Some(true) => to_lower_bound(kernel.scratch_bytes),
            Self::ScratchBytes => to_exact(kernel.scratch_bytes),
            Self::WavesPerSimd => kernel.get_waves_per_simd().map_or(MetricValue::Unknown, MetricValue::Exact),
            Self::Vgprs => to_exact(kernel.vgprs),
            Self::LdsBytes => to_exact(kernel.get_total_lds_bytes()),
        }
    }

    /// The amount by which `value` violates `limit`; zero or negative if it complies.
    pub(super) fn compute_excess(self, value: f64, limit: f64) -> f64 {
        if self == Self::WavesPerSimd { limit - value } else { value - limit }
    }
}

impl MetricValue {
    pub fn to_number(self) -> Option<f64> {
        match self {
            Self::Exact(value) | Self::Optimistic(value) => Some(value),
            Self::Unknown => None,
        }
    }
}
