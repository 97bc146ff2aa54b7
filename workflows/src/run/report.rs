//! The report of `run` and `verify`.

use itertools::Itertools;
use regscope_analysis::{Kernel, Problem};
use regscope_launch::device::gpu::CheckCase;
use regscope_launch::device::{DeviceInfo, DeviceKind};
use regscope_launch::{CodeInput, LaunchMode, RunResult, Timing};
use regscope_rtc::Compiler;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builds::Build;
use crate::launching::{Outcome, Verdict};
use crate::sharing::SharedSources;
use crate::status::{CommandReport, ExitStatus};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct RunReport {
    pub runs: Vec<RunRow>,
    /// Present only for `verify` on a GPU.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runtime_checks: Vec<RuntimeCheck>,
    /// The specs that could not be read, and the outputs that could not be saved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RunRow {
    pub kernel: String,
    pub spec: String,
    pub arch: String,
    /// `None` for prebuilt code.
    pub compiler: Option<Compiler>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variant: Vec<String>,
    /// `None` if no device supports this architecture.
    pub device: Option<DeviceKind>,
    pub device_name: Option<String>,
    pub mode: LaunchMode,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The unredacted compile error, for standard error only.
    #[serde(skip)]
    pub private_reason: Option<String>,
    pub values_checked: usize,
    pub launch_seconds: Option<f64>,
    /// Present only for a run on a GPU.
    pub kernel_time: Option<Timing>,
    pub vgpr_limit: Option<u32>,
    /// The kernel as `inspect` reports it, with the occupancy of this launch.
    pub resources: Option<Kernel>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub printed: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RuntimeCheck {
    pub device_name: String,
    pub group: String,
    pub case: String,
    pub expected: String,
    #[serde(rename = "got")]
    pub actual: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl CommandReport for RunReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_check_status(&self) -> ExitStatus {
        let outcomes = self.runs.iter().map(|row| &row.outcome);
        if outcomes.clone().all(|outcome| outcome.status == Verdict::Skipped) {
            return ExitStatus::Incomplete;
        }
        let outcomes = outcomes.chain(self.runtime_checks.iter().map(|check| &check.outcome));
        outcomes.map(Outcome::to_exit_status).max().unwrap_or_default()
    }
}

impl RunReport {
    /// Returns the distinct reasons of the incomplete runs, each with the first spec that it applies to.
    pub fn list_incomplete_runs(&self) -> Vec<Problem> {
        let rows = self.runs.iter().filter(|row| row.outcome.incomplete);
        let to_problem = |row: &RunRow| Problem {
            private_message: row.private_reason.clone(),
            ..Problem::new(row.spec.as_str(), row.outcome.reason.as_deref().unwrap_or_default())
        };
        rows.unique_by(|row| (&row.outcome.reason, &row.private_reason)).map(to_problem).collect()
    }
}

impl RunRow {
    pub(crate) fn new(build: &Build, device: Option<&DeviceInfo>, mode: LaunchMode, run: RunResult) -> Self {
        let (CodeInput::Source(file) | CodeInput::Object(file)) = &build.spec.code;
        let private_reason = run.reason.clone().filter(|_| build.code.is_err());
        let reason =
            private_reason.as_deref().map(|log| SharedSources::from_source(file).redact_log(log)).or(run.reason);
        let build_info = build.code.as_ref().ok().and_then(|code| code.build_info.clone());
        Self {
            kernel: build.spec.kernel.clone(),
            spec: build.spec.path.display().to_string(),
            arch: build.target.to_string(),
            compiler: build.compiler,
            variant: build.variant.clone(),
            device: device.map(|device| device.kind),
            device_name: device.map(ToString::to_string),
            mode,
            outcome: Outcome::new(run.status, reason, run.findings),
            private_reason,
            values_checked: run.checked_count,
            launch_seconds: run.launch_seconds,
            kernel_time: run.timing,
            vgpr_limit: build.target.get_target().map(|target| target.limits.max_vgprs),
            resources: run.kernel.map(|kernel| Kernel {
                file: file.to_string_lossy().into(),
                build: build_info,
                ..kernel
            }),
            printed: run.printed,
        }
    }
}

impl RuntimeCheck {
    pub(crate) fn new(
        device: &DeviceInfo,
        group: &str,
        CheckCase { name, expected, actual, status, note }: CheckCase,
    ) -> Self {
        let outcome = Outcome::new(status, note, Vec::new());
        Self { device_name: device.to_string(), group: group.into(), case: name, expected, actual, outcome }
    }
}
