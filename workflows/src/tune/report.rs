//! The report of `tune`.

use regscope_analysis::{Kernel, Problem};
use regscope_rtc::CompilerRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TuningConfig;
use crate::launching::LaunchResult;
use crate::status::{CommandReport, ExitStatus};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct TuneReport {
    pub sweeps: Vec<Sweep>,
    pub problems: Vec<Problem>,
}

/// One kernel on one architecture.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    pub kernel: String,
    pub arch: String,
    pub compiler: CompilerRecord,
    pub ranking: Ranking,
    /// Sorted by rank, best first.
    pub candidates: Vec<Candidate>,
    /// Each configuration that did not compile, with the compiler's first error.
    pub not_compiled: Vec<String>,
    /// The values that the sweep omitted, and the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ranking {
    Static,
    Measured,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    #[serde(flatten)]
    pub config: TuningConfig,
    pub attribute: Option<String>,
    /// Threads per block.
    pub block: u32,
    #[serde(rename = "as_written")]
    pub is_original: bool,
    /// The candidate is valid, and is either Pareto-optimal or the fastest.
    #[serde(rename = "offered")]
    pub is_recommended: bool,
    pub kernel: Kernel,
    pub run: Option<LaunchResult>,
}

impl CommandReport for TuneReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_check_status(&self) -> ExitStatus {
        self.sweeps.iter().map(Sweep::compute_exit_status).max().unwrap_or_default()
    }
}

impl Sweep {
    /// A sweep that recommends no candidate has the status of the original kernel's launch, and is never a success.
    fn compute_exit_status(&self) -> ExitStatus {
        if self.candidates.iter().any(|candidate| candidate.is_recommended) {
            return ExitStatus::Success;
        }
        let original = self.candidates.iter().find(|candidate| candidate.is_original);
        let status = original.and_then(|candidate| candidate.run.as_ref()).map(|run| run.outcome.to_exit_status());
        status.filter(|&status| status != ExitStatus::Success).unwrap_or(ExitStatus::Incomplete)
    }
}
