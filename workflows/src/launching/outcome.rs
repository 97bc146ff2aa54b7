//! The outcome of a launch, as it appears in reports.

use std::fmt;

use regscope_launch::{RunFinding, Status, Timing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::status::ExitStatus;

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub status: Verdict,
    pub reason: Option<String>,
    /// The typed causes of the status `failed` or `fault`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<RunFinding>,
    /// Whether the run was skipped for a reason other than an unmet requirement or an unsupported mode.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    /// The kernel finished with no fault, and the spec has no expected output.
    Unchecked,
    Failed,
    Fault,
    Skipped,
}

impl Outcome {
    pub fn new(status: Status, reason: Option<String>, findings: Vec<RunFinding>) -> Self {
        let verdict = match status {
            Status::Passed => Verdict::Passed,
            Status::Unchecked => Verdict::Unchecked,
            Status::Failed => Verdict::Failed,
            Status::Fault => Verdict::Fault,
            Status::Unmet | Status::Blocked => Verdict::Skipped,
        };
        Self { status: verdict, reason, findings, incomplete: status == Status::Blocked }
    }

    pub fn to_exit_status(&self) -> ExitStatus {
        match self.status {
            Verdict::Failed | Verdict::Fault => ExitStatus::CheckFailed,
            _ if self.incomplete => ExitStatus::Incomplete,
            _ => ExitStatus::Success,
        }
    }
}

impl Verdict {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Fault)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Unchecked => "unchecked",
            Self::Failed => "failed",
            Self::Fault => "fault",
            Self::Skipped => "skipped",
        }
    }
}

/// The result of one launch.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LaunchResult {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub device: Option<String>,
    pub values_checked: usize,
    /// Only from a GPU.
    pub kernel_time: Option<Timing>,
}

impl LaunchResult {
    pub fn has_passed(&self) -> bool {
        self.outcome.status == Verdict::Passed
    }

    pub fn has_finished_cleanly(&self) -> bool {
        matches!(self.outcome.status, Verdict::Passed | Verdict::Unchecked)
    }
}

impl fmt::Display for LaunchResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.outcome.status.as_str())
    }
}
