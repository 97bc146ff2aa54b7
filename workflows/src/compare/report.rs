//! The report of `compare`.

use regscope_analysis::{Kernel, Problem};
use regscope_rtc::{Compiler, CompilerRecord};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BuildDistance, CandidateSetting, Property};
use crate::launching::LaunchResult;
use crate::sharing::{Audience, ENVIRONMENT_FLAG};
use crate::status::{CommandReport, ExitStatus};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct CompareReport {
    pub comparisons: Vec<Comparison>,
    pub problems: Vec<Problem>,
    /// Whether a difference between the builds is a failed check.
    #[serde(skip)]
    pub requires_equal: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub kernel: String,
    pub arch: String,
    pub variant: Vec<String>,
    pub equal: bool,
    /// The instructions are equal, and so are the variables and constants that they reference.
    pub same_code: bool,
    /// The instructions are the same, and the data that they refer to is not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_data_differs: bool,
    /// `None` unless both launches completed.
    pub same_results: Option<bool>,
    pub rtc: Side,
    pub offline: Side,
    #[serde(rename = "facts")]
    pub properties: Vec<Property>,
    /// How each buffer differs between the sides.
    pub result_differences: Vec<String>,
    /// A unified diff of the instructions, from hiprtc's to the offline build's.
    pub diff: Vec<String>,
    /// The settings that eliminate the difference or, if none do, reduce it most.
    pub causes: Vec<CandidateSetting>,
    /// The distance that remains with the causes removed.
    pub remaining: BuildDistance,
    pub experiments: Vec<Experiment>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Side {
    /// `None` for a prebuilt binary.
    pub compiler: Option<CompilerRecord>,
    pub kernel: Kernel,
    pub instructions: usize,
    pub run: Option<LaunchResult>,
}

/// One side, recompiled with the other side's value of one setting.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Experiment {
    #[serde(flatten)]
    pub candidate: CandidateSetting,
    pub recompiled: Compiler,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    #[serde(rename = "closes")]
    Eliminates,
    #[serde(rename = "narrows")]
    Reduces,
    #[serde(rename = "no_help")]
    NoImprovement,
    DoesNotCompile,
}

impl Effect {
    pub fn from_distances(before: BuildDistance, after: Option<BuildDistance>) -> Self {
        match after {
            None => Self::DoesNotCompile,
            Some(distance) if distance.is_zero() => Self::Eliminates,
            Some(distance) if distance < before => Self::Reduces,
            Some(_) => Self::NoImprovement,
        }
    }
}

impl CommandReport for CompareReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_check_status(&self) -> ExitStatus {
        let runs =
            self.comparisons.iter().flat_map(|comparison| comparison.rtc.run.iter().chain(&comparison.offline.run));
        let is_unequal = self.requires_equal && self.comparisons.iter().any(|comparison| !comparison.equal);
        runs.map(|run| run.outcome.to_exit_status())
            .chain(is_unequal.then_some(ExitStatus::CheckFailed))
            .max()
            .unwrap_or_default()
    }
}

impl CompareReport {
    /// Removes the flags that must not be disclosed to `audience`.
    pub fn redact_flags(&mut self, audience: Audience) {
        for comparison in self.comparisons.iter_mut().filter(|_| !audience.may_see_environment_flags()) {
            let mut hidden = Vec::new();
            for record in [&mut comparison.rtc.compiler, &mut comparison.offline.compiler].into_iter().flatten() {
                for flag in record.flags.iter_mut().filter(|flag| record.environment_flags.contains(flag)) {
                    hidden.push(std::mem::replace(flag, ENVIRONMENT_FLAG.to_owned()));
                }
                if !audience.may_see_flag_lists() {
                    record.flags = vec!["flags left out".to_owned()];
                }
            }
            let experiments = comparison.experiments.iter_mut().map(|experiment| &mut experiment.candidate);
            comparison.causes.iter_mut().chain(experiments).for_each(|candidate| candidate.redact_flags(&hidden));
        }
    }
}

impl Comparison {
    /// Whether each side that was launched finished without a fault or a wrong output.
    pub fn has_passed_launches(&self) -> bool {
        [&self.rtc, &self.offline].iter().flat_map(|side| &side.run).all(LaunchResult::has_finished_cleanly)
    }
}
