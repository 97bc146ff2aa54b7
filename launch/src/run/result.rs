//! The result of a run.

use std::fmt::Display;

use itertools::Itertools;
use regscope_analysis::Kernel;

use super::RunFinding;
use super::error::Failure;
use crate::data::Array;
use crate::device::Timing;
use crate::status::Status;

#[derive(Debug)]
pub struct RunResult {
    pub status: Status,
    /// Why the run did not pass, or notes on a run that did. It may have several lines.
    pub reason: Option<String>,
    /// The typed causes of the status [`Status::Failed`] or [`Status::Fault`].
    pub findings: Vec<RunFinding>,
    /// The spec's kernel, if it was found, with its occupancy at this launch.
    pub kernel: Option<Kernel>,
    /// The number of values that were compared with expected values.
    pub checked_count: usize,
    /// Every buffer after the launch; empty if the kernel did not finish.
    pub outputs: Vec<OutputBuffer>,
    /// The output of device `printf`.
    pub printed: String,
    /// The host time from the first copy to the last one, summed over the mode's variants.
    pub launch_seconds: Option<f64>,
    pub timing: Option<Timing>,
}

#[derive(Debug)]
pub struct OutputBuffer {
    pub name: String,
    pub values: Array,
}

impl RunResult {
    pub(super) fn new(status: Status, reason: Option<String>) -> Self {
        let (findings, kernel, checked_count, outputs, printed, launch_seconds, timing) = Default::default();
        Self { status, reason, findings, kernel, checked_count, outputs, printed, launch_seconds, timing }
    }

    /// The result of a run that `error` prevented.
    pub fn from_error(status: Status, error: impl Display) -> Self {
        Self::new(status, Some(error.to_string()))
    }

    /// The status is that of `first`.
    pub(super) fn from_failures(first: &Failure, others: &[Failure]) -> Self {
        let failures = || std::iter::once(first).chain(others);
        let findings = failures().filter_map(Failure::to_finding).collect();
        Self { findings, ..Self::from_error(first.error.get_status(), failures().format("\n")) }
    }
}
