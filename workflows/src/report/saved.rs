//! The reports that other commands saved with `--format json`.

use std::fs::File;
use std::path::Path;

use regscope_analysis::diff::Diff;
use regscope_analysis::{FileBytes, Kernel, Problem, json, report};
use regscope_launch::device::DeviceInfo;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::ChartKind;
use crate::compare::CompareReport;
use crate::diff::is_adverse_change;
use crate::error::Result;
use crate::pressure::{PressureReport, PressureRow};
use crate::run::RunReport;
use crate::sharing::{Audience, SharedSources};
use crate::status::{CommandReport, ExitStatus};
use crate::tune::TuneReport;

pub enum SavedReport {
    Diff(Diff),
    Runs(RunReport),
    Comparisons(CompareReport),
    Sweeps(TuneReport),
    Pressure(PressureReport),
    /// Only the devices of a `doctor` report: its other fields describe the host, which a page must not disclose.
    Devices(Vec<DeviceInfo>),
}

/// The top-level JSON keys that identify the report type.
#[derive(Deserialize)]
struct ReportKeys {
    changes: Option<IgnoredAny>,
    runs: Option<IgnoredAny>,
    comparisons: Option<IgnoredAny>,
    sweeps: Option<IgnoredAny>,
    devices: Option<IgnoredAny>,
    #[serde(default)]
    kernels: Vec<KernelKeys>,
}

#[derive(Deserialize)]
struct KernelKeys {
    #[serde(rename = "story")]
    explanation: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct DoctorDevices {
    devices: Vec<DeviceInfo>,
}

impl SavedReport {
    /// Returns `None` if `path` is not one of these report types; the caller then reads it as an ordinary input.
    pub fn read_file(path: &Path) -> Result<Option<Self>, Problem> {
        let bytes = path.is_file().then(|| FileBytes::from_file(&File::open(path)?)).and_then(Result::ok);
        let Some(bytes) = bytes.filter(|bytes| report::is_saved_report(bytes)) else { return Ok(None) };
        let Ok(keys) = json::read_report::<ReportKeys>(&bytes) else { return Ok(None) };
        let saved = match keys {
            ReportKeys { changes: Some(_), .. } => json::read_report(&bytes).map(Self::Diff),
            ReportKeys { runs: Some(_), .. } => json::read_report(&bytes).map(Self::Runs),
            ReportKeys { comparisons: Some(_), .. } => json::read_report(&bytes).map(Self::Comparisons),
            ReportKeys { sweeps: Some(_), .. } => json::read_report(&bytes).map(Self::Sweeps),
            ReportKeys { devices: Some(_), .. } => {
                json::read_report(&bytes).map(|DoctorDevices { devices }| Self::Devices(devices))
            }
            _ if keys.kernels.iter().any(|kernel| kernel.explanation.is_some()) => {
                json::read_report(&bytes).map(Self::Pressure)
            }
            _ => return Ok(None),
        };
        saved.map(Some).map_err(|cause| cause.into_problem(&path.to_string_lossy()))
    }

    /// Removes the source text and flags that an HTML page must not contain.
    pub(crate) fn redact_private_text(&mut self, shared: &SharedSources) {
        let problems = match self {
            Self::Diff(diff) => &mut diff.problems[..],
            Self::Runs(report) => {
                let outcomes = report.runs.iter_mut().map(|row| &mut row.outcome).filter(|outcome| outcome.incomplete);
                outcomes.flat_map(|outcome| &mut outcome.reason).for_each(|reason| *reason = shared.redact_log(reason));
                &mut report.problems
            }
            Self::Comparisons(report) => {
                report.redact_flags(Audience::Page);
                &mut report.problems
            }
            Self::Sweeps(report) => {
                for entry in report.sweeps.iter_mut().flat_map(|sweep| &mut sweep.not_compiled) {
                    let (config, cause) = entry.split_once(": ").unwrap_or(("", entry));
                    *entry = format!("{config}: {}", shared.redact_log(cause));
                }
                &mut report.problems
            }
            Self::Pressure(_) | Self::Devices(_) => &mut [],
        };
        problems.iter_mut().for_each(|problem| shared.redact_problem(problem));
    }

    /// Returns the kernels that this report adds to the kernel table.
    pub fn list_kernels(&self) -> Vec<Kernel> {
        match self {
            Self::Runs(report) => report.runs.iter().filter_map(|row| row.resources.clone()).collect(),
            Self::Pressure(report) => report.kernels.iter().map(|row| row.kernel.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether this report has content to show even if there are no kernels.
    pub fn has_standalone_section(&self) -> bool {
        !matches!(self, Self::Pressure(_) | Self::Devices(_))
    }

    /// Whether the report has a regression, a difference, a failed launch or a problem.
    pub fn has_warning(&self) -> bool {
        match self {
            Self::Diff(diff) => !diff.problems.is_empty() || diff.changes.iter().any(is_adverse_change),
            Self::Runs(report) => report.compute_exit_status() != ExitStatus::Success,
            Self::Comparisons(report) => {
                !report.problems.is_empty()
                    || report
                        .comparisons
                        .iter()
                        .any(|comparison| !comparison.equal || !comparison.has_passed_launches())
            }
            Self::Sweeps(report) => report.compute_exit_status() != ExitStatus::Success,
            Self::Pressure(report) => !report.problems.is_empty(),
            Self::Devices(_) => false,
        }
    }

    pub(crate) fn take_pressure_rows(&mut self) -> Vec<PressureRow> {
        match self {
            Self::Pressure(report) => std::mem::take(&mut report.kernels),
            _ => Vec::new(),
        }
    }

    /// Returns the default chart for this report type.
    pub fn get_chart_kind(&self) -> Option<ChartKind> {
        match self {
            Self::Diff(_) | Self::Comparisons(_) => Some(ChartKind::Changes),
            Self::Sweeps(_) => Some(ChartKind::Sweep),
            Self::Runs(_) => None,
            Self::Pressure(_) => Some(ChartKind::Pressure),
            Self::Devices(_) => Some(ChartKind::Limits),
        }
    }
}
