//! `check`: compares kernels with a budget or a baseline, as a gate for CI.

mod budget;
mod locate;

use std::collections::HashSet;
use std::path::PathBuf;

use regscope_analysis::diff::Diff;
use regscope_analysis::gate::{Budget, Thresholds, Verdict};
use regscope_analysis::{Kernel, Problem, ProblemKind, SourceLocation, gate, get_file_name};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::diff::DiffInputs;
use crate::error::{Error, Result};
use crate::input;
use crate::input::InputOptions;
use crate::inspect::InspectReport;
use crate::status::{CommandReport, ExitStatus};

pub use budget::{BudgetOptions, BudgetReport, write_budget};
pub use locate::KernelLocation;

#[derive(Debug, Clone, Default)]
pub struct CheckOptions {
    /// Binaries, archives, wheels, directories, sources or saved reports.
    pub inputs: Vec<PathBuf>,
    pub input: InputOptions,
    /// A file of rules and waivers. At least one of `budget` and `baseline` is required.
    pub budget: Option<PathBuf>,
    /// An earlier build or saved report.
    pub baseline: Option<PathBuf>,
    /// The permitted growth over the baseline.
    pub thresholds: Thresholds,
    /// The number of violations whose source location is looked up, which reads the inputs a second time.
    pub max_located_violations: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckReport {
    /// There are no violations, and every input could be checked.
    pub passed: bool,
    #[serde(rename = "checked")]
    pub checked_count: usize,
    /// The number of kernels that no rule matches; present only if the budget has rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "without_rule")]
    pub unmatched_count: Option<usize>,
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Diff>,
    /// The source locations of the first [`CheckOptions::max_located_violations`] violations.
    #[serde(skip)]
    pub locations: Vec<KernelLocation>,
    /// Every kernel that was checked (`new`), and those of the baseline (`old`).
    #[serde(skip)]
    pub inputs: DiffInputs,
}

impl CommandReport for CheckReport {
    fn get_problems(&self) -> &[Problem] {
        &self.verdict.problems
    }

    fn get_notes(&self) -> &[Problem] {
        &self.verdict.notes
    }

    fn get_check_status(&self) -> ExitStatus {
        if self.verdict.violations.is_empty() { ExitStatus::Success } else { ExitStatus::CheckFailed }
    }
}

pub fn check_kernels(context: &Context, options: &CheckOptions) -> Result<CheckReport> {
    let budget = options.budget.as_deref().map(Budget::from_file).transpose()?.unwrap_or_default();
    if !budget.has_rules() && options.baseline.is_none() {
        return Err(if options.budget.is_some() { Error::EmptyBudget(budget.file) } else { Error::NothingToCheck });
    }
    let (inputs, baseline) = read_inputs(context, options)?;
    let mut verdict = match &inputs.new[..] {
        [] => Verdict::default(),
        kernels => gate::judge(kernels, &budget, baseline.as_ref().map(|diff| (diff, options.thresholds))),
    };
    verdict.problems.splice(0..0, inputs.problems.iter().cloned());
    add_notes(&mut verdict, &inputs, budget.has_rules());

    let located_count = options.max_located_violations.min(verdict.violations.len());
    let locations = locate::locate_violations(&verdict.violations[..located_count], &options.inputs);
    for (violation, KernelLocation { file, line }) in verdict.violations.iter_mut().zip(&locations) {
        violation.location = line.map(|line| SourceLocation { file: file.as_str().into(), line, column: None });
    }
    Ok(CheckReport {
        passed: verdict.violations.is_empty() && verdict.problems.is_empty(),
        checked_count: inputs.new.len(),
        unmatched_count: budget.has_rules().then_some(verdict.without_rule.len()),
        locations,
        verdict,
        baseline,
        inputs,
    })
}

/// Adds the notes of `inputs` to `verdict`. Kernels without machine code cannot be checked, so such a note becomes a
/// problem, unless the baseline has the same note and there are no rules.
fn add_notes(verdict: &mut Verdict, inputs: &DiffInputs, has_rules: bool) {
    let (old_notes, new_notes) = inputs.notes.split_at(inputs.old_note_count);
    let old_names: HashSet<_> = old_notes.iter().map(|note| get_file_name(&note.file)).collect();
    verdict.notes.extend_from_slice(old_notes);
    for note in new_notes {
        let is_unexamined =
            note.is_about_intermediate_code() && (has_rules || !old_names.contains(get_file_name(&note.file)));
        if is_unexamined { &mut verdict.problems } else { &mut verdict.notes }.push(note.clone());
    }
}

fn read_inputs(context: &Context, options: &CheckOptions) -> Result<(DiffInputs, Option<Diff>)> {
    let Some(baseline) = &options.baseline else {
        let InspectReport { kernels, problems, notes, .. } =
            options.input.read_selected_kernels(context, &options.inputs)?;
        return Ok((DiffInputs { new: kernels, problems, notes, ..DiffInputs::default() }, None));
    };
    let mut inputs = DiffInputs::read_inputs(context, &options.input, baseline, &options.inputs)?;
    let diff = Diff { problems: Vec::new(), ..inputs.compute_diff() };
    if inputs.problems.is_empty() {
        let built_targets = inputs.new.iter().map(Kernel::get_target_id).collect();
        let (_, missing_targets) = options.input.targets.select_targets(&built_targets);
        if let Some(target) = missing_targets.first() {
            inputs.problems.push(
                Problem::new(input::format_paths(&options.inputs), format!("no kernels for {target}"))
                    .with_kind(ProblemKind::MissingTarget),
            );
        } else if diff.shared() == 0 {
            let message = "the baseline shares no kernel with the input, so nothing was compared; is it for another architecture?";
            inputs.problems.push(Problem::new(baseline.to_string_lossy(), message));
        }
    }
    Ok((inputs, Some(diff)))
}
