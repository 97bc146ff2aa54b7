//! Checks kernels against a budget and a baseline.
//!
//! Every rule that matches a kernel applies. A matching waiver's limit replaces that of any rule, and the baseline's
//! value. Whatever cannot be checked is reported as a [`Problem`].

mod baseline;
mod budget;
mod draft;
mod error;
mod matcher;
mod metric;
mod violation;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::{Change, ChangeKind, Diff};
use crate::kernel::Kernel;
use crate::{Problem, Severity};

use crate::target::TargetId;

use baseline::Outcome;
pub use baseline::Thresholds;
pub use budget::Budget;
use budget::Clause;
pub use draft::draft_budget;
use error::{GateError, UnknownMetric};
use matcher::ClauseMatcher;
pub use metric::Metric;
use metric::MetricValue;
pub use violation::{Reference, SpillCounter, Violation, ViolationDetails, ViolationKind};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// Worst first.
    #[serde(serialize_with = "crate::json::serialize_long_list")]
    pub violations: Vec<Violation>,
    pub waived: Vec<Violation>,
    pub problems: Vec<Problem>,
    pub notes: Vec<Problem>,
    /// The number of kernels that were compared with a kernel of the baseline.
    #[serde(default, rename = "compared")]
    pub compared_count: usize,
    /// The number of kernels that the baseline lacks.
    #[serde(default, rename = "new")]
    pub added_count: usize,
    /// The indices of the kernels that no rule of the budget matches, if it has rules. JSON has their count.
    #[serde(skip)]
    pub without_rule: Vec<usize>,
    /// The kernels with an unknown metric, which `problems` summarizes.
    #[serde(skip)]
    pub with_unknown_metrics: Vec<Kernel>,
}

/// Checks `kernels` against `budget`, which may be empty, and the changes in the `baseline` diff against its
/// thresholds.
pub fn judge(kernels: &[Kernel], budget: &Budget, baseline: Option<(&Diff, Thresholds)>) -> Verdict {
    let mut gate = Gate::new(budget, kernels);
    if budget.has_rules() {
        gate.verdict.without_rule = (0..kernels.len()).filter(|&index| !gate.check_rules(&kernels[index])).collect();
        let unchecked =
            find_unchecked_architectures(kernels, &gate.verdict.without_rule, baseline.map(|(diff, _)| diff));
        gate.verdict.problems.extend(unchecked.map(|(target, kernel_count)| {
            GateError::UncheckedTarget { target, kernel_count }.into_problem(&*budget.file)
        }));
    }
    if let Some((diff, thresholds)) = baseline {
        (gate.verdict.compared_count, gate.verdict.added_count) =
            (diff.shared(), diff.count_changes(ChangeKind::Added));
        gate.verdict.problems.extend(find_missing_architectures(kernels, diff));
        diff.changes.iter().for_each(|change| gate.check_change(change, thresholds));
    }
    gate.into_verdict()
}

/// The targets of which no kernel matches a rule or a kernel of the baseline, each with its kernel count.
fn find_unchecked_architectures(
    kernels: &[Kernel],
    without_rule: &[usize],
    diff: Option<&Diff>,
) -> impl Iterator<Item = (TargetId, usize)> {
    let mut counts: BTreeMap<TargetId, usize> = BTreeMap::new();
    without_rule.iter().for_each(|&index| *counts.entry(kernels[index].get_target_id()).or_default() += 1);
    counts.into_iter().filter(move |(target, unmatched_count)| {
        let is_of_target = |kernel: &&Kernel| kernel.arch == target.arch && kernel.features == target.features;
        diff.is_none_or(|diff| diff.added_architectures.contains(target))
            && kernels.iter().filter(is_of_target).count() == *unmatched_count
    })
}

/// Reports each target of the baseline for which the input has no code with a compatible feature setting.
fn find_missing_architectures(kernels: &[Kernel], diff: &Diff) -> impl Iterator<Item = Problem> {
    let is_missing = |target: &&TargetId| {
        !kernels.iter().any(|kernel| kernel.arch == target.arch && target.matches_build(&kernel.get_target_id()))
    };
    let missing_targets = diff.removed_architectures.iter().filter(is_missing);
    missing_targets.map(|target| GateError::MissingTarget(target.clone()).into_problem("the baseline"))
}

struct Gate<'a> {
    budget: &'a Budget,
    matcher: ClauseMatcher<'a>,
    /// For each clause: whether a rule matched any kernel, or a waiver allowed anything.
    is_used: Vec<bool>,
    /// Grouped by cause, so that a library yields one problem for each.
    unknown_metrics: IndexMap<UnknownMetric, KernelGroup>,
    verdict: Verdict,
}

struct KernelGroup {
    /// Index of the first kernel in [`Verdict::with_unknown_metrics`].
    first_index: usize,
    kernel_count: usize,
}

impl<'a> Gate<'a> {
    fn new(budget: &'a Budget, kernels: &[Kernel]) -> Self {
        Self {
            budget,
            matcher: ClauseMatcher::new(budget, kernels),
            is_used: vec![false; budget.clauses.len()],
            unknown_metrics: IndexMap::new(),
            verdict: Verdict::default(),
        }
    }

    /// Checks `kernel` against the strictest limit on each metric. Returns whether any rule matches it.
    fn check_rules(&mut self, kernel: &Kernel) -> bool {
        let rules: Vec<_> = self.matcher.find_clauses(kernel).filter(|(_, clause)| !clause.is_waiver).collect();
        rules.iter().for_each(|&(index, _)| self.is_used[index] = true);
        for metric in Metric::ALL {
            let limits = rules.iter().filter_map(|(_, rule)| Some((rule.entry.get_limit(metric)?, rule.line)));
            let strictest = limits.reduce(|a, b| if metric.compute_excess(a.0, b.0) > 0.0 { b } else { a });
            if let Some((limit, rule_line)) = strictest {
                self.check_limit(kernel, metric, limit, rule_line);
            }
        }
        !rules.is_empty()
    }

    fn check_limit(&mut self, kernel: &Kernel, metric: Metric, limit: f64, rule_line: usize) {
        match metric.get_value(kernel) {
            MetricValue::Exact(value) | MetricValue::Optimistic(value) if metric.compute_excess(value, limit) > 0.0 => {
                self.record_violation(ViolationKind::LimitExceeded { value, limit, rule_line }, metric, kernel, None);
            }
            MetricValue::Exact(_) => {}
            MetricValue::Optimistic(_) | MetricValue::Unknown => {
                let cause = UnknownMetric::LimitedByRule {
                    label: metric.format_label(kernel),
                    rule: metric.format_limit(limit, &self.budget.file, rule_line),
                    needs_dynamic_lds_size: kernel.has_unknown_dynamic_lds()
                        && matches!(metric, Metric::WavesPerSimd | Metric::LdsBytes),
                };
                self.record_unknown(metric, kernel, cause);
            }
        }
    }

    fn check_change(&mut self, change: &Change, thresholds: Thresholds) {
        let Some(kernel) = &change.new else { return };
        for (metric, outcome) in baseline::check_change(change, thresholds) {
            match outcome {
                Outcome::Regression(kind) => self.record_violation(kind, metric, kernel, Some(change)),
                Outcome::Unknown(cause) => self.record_unknown(metric, kernel, cause),
            }
        }
    }

    /// The waivers that limit `metric` for `kernel`, each with its index and its limit.
    fn find_waivers(&mut self, metric: Metric, kernel: &Kernel) -> Vec<(usize, &'a Clause, f64)> {
        let waivers = self.matcher.find_clauses(kernel).filter(|(_, clause)| clause.is_waiver);
        waivers.filter_map(|(index, waiver)| Some((index, waiver, waiver.entry.get_limit(metric)?))).collect()
    }

    /// `change` is the difference from the baseline, whose pairing the message describes if it is not by equal names.
    fn record_violation(&mut self, kind: ViolationKind, metric: Metric, kernel: &Kernel, change: Option<&Change>) {
        let mut message = kind.format_message(metric, kernel, &self.budget.file);
        let metric_changes = change.iter().flat_map(|change| &change.metric_changes);
        for pairing_note in metric_changes.filter(|metric_change| metric_change.field.is_about_pairing()) {
            message += &format!("; {}", pairing_note.text);
        }
        let value = metric.get_value(kernel).to_number();
        let mut waiver_reason = None;
        for (index, waiver, limit) in self.find_waivers(metric, kernel) {
            self.is_used[index] = true;
            if value.is_none_or(|value| metric.compute_excess(value, limit) <= 0.0) {
                waiver_reason = waiver.entry.reason.clone();
            } else {
                message += &format!(", and past the waiver's {limit} (line {})", waiver.line);
            }
        }
        let (list, severity) = match waiver_reason {
            Some(_) => (&mut self.verdict.waived, Severity::Warning),
            None => (&mut self.verdict.violations, Severity::Error),
        };
        let against = kind.get_reference();
        let details = ViolationDetails { against, metric, message, waiver_reason, kernel: kernel.clone() };
        list.push(Violation::new(kind, severity, None, details));
    }

    fn record_unknown(&mut self, metric: Metric, kernel: &Kernel, cause: UnknownMetric) {
        if !self.find_waivers(metric, kernel).is_empty() {
            return self.record_violation(ViolationKind::UnknownValue, metric, kernel, None);
        }
        let first_index = self.verdict.with_unknown_metrics.len();
        self.unknown_metrics.entry(cause).or_insert(KernelGroup { first_index, kernel_count: 0 }).kernel_count += 1;
        self.verdict.with_unknown_metrics.push(kernel.clone());
    }

    fn into_verdict(self) -> Verdict {
        let Self { budget, is_used, unknown_metrics, mut verdict, .. } = self;
        for (cause, KernelGroup { first_index, kernel_count }) in unknown_metrics {
            let kernel = &verdict.with_unknown_metrics[first_index];
            let (name, build_label) = (kernel.name.clone(), kernel.format_label());
            let error = GateError::UnknownMetric { name, build_label, cause, kernel_count };
            verdict.problems.push(error.into_problem(kernel.file.clone()));
        }
        for (clause, _) in budget.clauses.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
            let (line, scope) = (clause.line, clause.format_scope());
            match clause.is_waiver {
                true => verdict.notes.push(GateError::UnusedWaiver { line, scope }.into_problem(&*budget.file)),
                false => verdict.problems.push(GateError::UnusedRule { line, scope }.into_problem(&*budget.file)),
            }
        }
        let get_sort_key = |details: &ViolationDetails| (details.metric, Reverse(details.kernel.get_severity_key()));
        verdict.violations.sort_by_cached_key(|violation| get_sort_key(&violation.details));
        verdict
    }
}
