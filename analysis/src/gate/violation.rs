//! A kernel's violation of a budget or of a baseline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::metric::Metric;
use crate::Finding;
use crate::kernel::Kernel;

/// Its severity is `Warning` if a waiver allows it. A [`Kernel`] has no debug info, so the gate sets no location.
pub type Violation = Finding<ViolationKind, ViolationDetails>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ViolationKind {
    /// `value` violates the `limit` of the rule that begins on line `rule_line` of the budget.
    LimitExceeded { value: f64, limit: f64, rule_line: usize },
    /// The metric is worse than in the baseline, by more than its threshold.
    Regression { old_value: f64, new_value: f64 },
    /// A spill counter is higher than in the baseline, by more than the threshold.
    SpillRegression { counter: SpillCounter, old_value: u32, new_value: u32 },
    /// The baseline lacks the kernel, and it has more spills than the threshold.
    NewKernelSpills { value: f64 },
    /// The stack is dynamic, and the baseline's is not.
    DynamicStack,
    /// No workgroup of `block` threads, the launch bound, fits; the baseline's does.
    UnlaunchableAtBound { block: u32 },
    /// The metric is unknown, and a waiver limits it.
    UnknownValue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpillCounter {
    /// VGPR and SGPR spills together, including callees.
    Spills,
    /// Including callees.
    VgprSpills,
    SpillStoreBytes,
    SpillLoadBytes,
}

/// What a kernel was checked against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    Budget,
    Baseline,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ViolationDetails {
    pub against: Reference,
    pub metric: Metric,
    pub message: String,
    /// The reason of the waiver that allows it.
    #[serde(rename = "waived", skip_serializing_if = "Option::is_none")]
    pub waiver_reason: Option<String>,
    pub kernel: Kernel,
}

impl ViolationKind {
    pub(super) fn get_reference(self) -> Reference {
        match self {
            Self::LimitExceeded { .. } | Self::UnknownValue => Reference::Budget,
            Self::Regression { .. }
            | Self::SpillRegression { .. }
            | Self::NewKernelSpills { .. }
            | Self::DynamicStack
            | Self::UnlaunchableAtBound { .. } => Reference::Baseline,
        }
    }

    pub(super) fn format_message(self, metric: Metric, kernel: &Kernel, budget_file: &str) -> String {
        let label = metric.format_label(kernel);
        match self {
            Self::LimitExceeded { value, limit, rule_line } => {
                format!("{value} {label}, against {}", metric.format_limit(limit, budget_file, rule_line))
            }
            Self::Regression { old_value, new_value } => format!("{label} {old_value} -> {new_value}"),
            Self::SpillRegression { counter, old_value, new_value } => {
                format!("{} {old_value} -> {new_value}", counter.get_label())
            }
            Self::NewKernelSpills { value } => format!("new kernel with {value} spills"),
            Self::DynamicStack => "its stack is now dynamic, so its scratch has no known bound".to_owned(),
            Self::UnlaunchableAtBound { block } => format!("it can no longer launch at its bound of {block}"),
            Self::UnknownValue => format!("its {label} are unknown"),
        }
    }
}

impl Reference {
    /// Its name in JSON and CSV.
    pub fn get_key(self) -> &'static str {
        match self {
            Self::Budget => "budget",
            Self::Baseline => "baseline",
        }
    }
}

impl SpillCounter {
    fn get_label(self) -> &'static str {
        match self {
            Self::Spills => "spills",
            Self::VgprSpills => "VGPR spills",
            Self::SpillStoreBytes => "spill store bytes",
            Self::SpillLoadBytes => "spill load bytes",
        }
    }
}
