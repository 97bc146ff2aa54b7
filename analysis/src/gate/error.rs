//! The reasons for which a gate cannot reach a complete verdict.

use std::sync::Arc;

use crate::target::TargetId;
use crate::text::format_count;
use crate::{Problem, ProblemKind};

/// Why a metric of one kernel cannot be checked. `label` is the metric's name in the vendor's terminology.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
pub(super) enum UnknownMetric {
    #[error(
        "its {label} are unknown, so {rule} cannot be checked; {}narrow the rule or add a waiver",
        if *needs_dynamic_lds_size { "give --dynamic-lds, " } else { "" }
    )]
    LimitedByRule { label: String, rule: String, needs_dynamic_lds_size: bool },
    #[error("its {label} are recorded in the baseline, but not in the input")]
    MissingFromInput { label: String },
    #[error("it has {value} {label}, and the baseline does not record its own value")]
    MissingFromBaseline { label: String, value: u32 },
    #[error("it uses more registers or LDS, and the occupancy of {arch} is unknown")]
    UnknownTarget { arch: Arc<str> },
    #[error("it now uses dynamic {lds_name} of unknown size; specify the size with --dynamic-lds")]
    DynamicLds { lds_name: &'static str },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum GateError {
    /// `name` and `build_label` identify the first of `kernel_count` kernels.
    #[error("{name} on {build_label}: {cause}{}", match kernel_count {
        1 => String::new(),
        _ => format!(" (and {} likewise)", format_count(kernel_count - 1, "more kernel")),
    })]
    UnknownMetric { name: Arc<str>, build_label: String, cause: UnknownMetric, kernel_count: usize },
    #[error(
        "no rule covers the {} on {target}; add a rule for it, or exclude it with --arch",
        format_count(*kernel_count, "kernel")
    )]
    UncheckedTarget { target: TargetId, kernel_count: usize },
    #[error(
        "it has kernels for {0}, and the input has none; build for it, exclude it with --arch, or save a new baseline"
    )]
    MissingTarget(TargetId),
    #[error("line {line}: the rule for {scope} matches no kernel; correct or remove it")]
    UnusedRule { line: usize, scope: String },
    #[error("line {line}: the waiver for {scope} is no longer needed; remove it")]
    UnusedWaiver { line: usize, scope: String },
}

impl GateError {
    pub fn into_problem(self, file: impl Into<Arc<str>>) -> Problem {
        let kind = match self {
            Self::UnknownMetric { .. } => ProblemKind::UnknownMetric,
            Self::UncheckedTarget { .. } => ProblemKind::UncheckedTarget,
            Self::MissingTarget(_) => ProblemKind::MissingTarget,
            Self::UnusedRule { .. } | Self::UnusedWaiver { .. } => ProblemKind::UnusedRule,
        };
        Problem::new(file, self).with_kind(kind)
    }
}
