//! The views of `check`, including the formats for CI systems.

mod github;
mod junit;
mod sarif;

use std::collections::HashMap;

use regscope_analysis::gate::{Violation, ViolationDetails};
use regscope_analysis::shorten_names;
use regscope_analysis::text::{format_count, format_number};
use regscope_workflows::check::CheckReport;

use super::diff::{list_new_files, write_diff};
use super::{Format, View, ViewOptions, append_problems, format_file_labels};
use crate::layout::{Cell, Page, Table, Tone, cells};

pub use github::{MAX_ANNOTATIONS, write_annotations};
pub use junit::write_junit;
pub use sarif::{MAX_RESULTS, write_sarif};

/// GitHub rejects a comment of over 65,536 characters. These limits keep the page below that, even if every character
/// of every name is escaped.
const MAX_VIOLATIONS: usize = 30;
const MAX_OTHER_ROWS: usize = 12;
const NAME_WIDTH: usize = 64;
const MESSAGE_WIDTH: usize = 160;

const TRUNCATION_HINT: &str = "--format json lists all of them";

impl View for CheckReport {
    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let verdict = &self.verdict;
        if format == Format::Csv {
            return build_csv_table(verdict.violations.iter().chain(&verdict.waived)).into();
        }
        let mut page = Page::default();
        if format == Format::Markdown {
            page.add_heading(format!("regscope: {}", format_conclusion(self).0));
        }
        let listed_files =
            verdict.violations.iter().chain(&verdict.waived).map(|violation| &*violation.details.kernel.file);
        let files = format_file_labels(listed_files.chain(self.baseline.iter().flat_map(list_new_files)));
        write_violations(&mut page, "Failed", &verdict.violations, &files, MAX_VIOLATIONS);
        write_violations(&mut page, "Waived", &verdict.waived, &files, MAX_OTHER_ROWS);
        if let Some(diff) = self.baseline.as_ref().filter(|diff| diff.unchanged_count + diff.changes.len() > 0) {
            page.add_heading("Against the baseline");
            write_diff(&mut page, diff, MAX_OTHER_ROWS, NAME_WIDTH, "`regscope diff` shows them", format.into());
        }
        if format == Format::Markdown {
            append_problems(&mut page, &[&verdict.problems[..], &verdict.notes].concat(), MAX_OTHER_ROWS);
        } else {
            let (conclusion, tone) = format_conclusion(self);
            page.add_styled_line(format!("Check {conclusion}."), tone);
        }
        page
    }
}

fn write_violations(
    page: &mut Page,
    heading: &str,
    violations: &[Violation],
    files: &HashMap<&str, String>,
    max_rows: usize,
) {
    if violations.is_empty() {
        return;
    }
    let shown = &violations[..violations.len().min(max_rows)];
    fn list_names(violations: &[Violation]) -> impl Iterator<Item = &str> {
        violations.iter().map(|violation| &*violation.details.kernel.name)
    }
    let names = shorten_names(list_names(shown), list_names(violations), NAME_WIDTH);
    let truncate_message = |text: &str| Cell::from(&*console::truncate_str(text, MESSAGE_WIDTH, "…"));
    let mut table = Table::new(["Arch", "File", "Kernel", "What", "Reason"]);
    for ViolationDetails { kernel, message, waiver_reason: waived, .. } in
        shown.iter().map(|violation| &violation.details)
    {
        table.add_row(cells![
            kernel.format_label(),
            files.get(&*kernel.file).map_or("", String::as_str),
            names[&*kernel.name].as_str(),
            truncate_message(message),
            waived.as_deref().map_or(Cell::ABSENT, truncate_message)
        ]);
    }
    page.add_heading(heading).add_table(table.without_empty_columns());
    if shown.len() < violations.len() {
        page.add_styled_line(format!("… and {} more: {TRUNCATION_HINT}.", violations.len() - shown.len()), Tone::Faint);
    }
}

fn build_csv_table<'a>(violations: impl Iterator<Item = &'a Violation>) -> Table {
    let mut table = Table::new(["file", "arch", "features", "against", "limit", "message", "waived", "name", "symbol"]);
    for ViolationDetails { against, metric, message, waiver_reason: waived, kernel } in
        violations.map(|violation| &violation.details)
    {
        let against = against.get_key();
        let (message, waived) = (message.as_str(), waived.as_deref());
        table.add_row(cells![
            &kernel.file,
            &kernel.arch,
            &kernel.features,
            against,
            metric.get_budget_key(),
            message,
            waived,
            &kernel.name,
            &kernel.symbol
        ]);
    }
    table
}

fn format_conclusion(report: &CheckReport) -> (String, Tone) {
    let (kernels, violation_count) = (format_count(report.checked_count, "kernel"), report.verdict.violations.len());
    match (violation_count, report.verdict.problems.len()) {
        (0, 0) => {
            let [compared, new] = [report.verdict.compared_count, report.verdict.added_count].map(format_number);
            let baseline =
                report.baseline.as_ref().map(|_| format!(", {compared} compared with the baseline, {new} new"));
            let budget = report.unmatched_count.map(|unmatched_count| {
                format!(
                    ", {} compared with the budget, {} under no rule",
                    format_number(report.checked_count - unmatched_count),
                    format_number(unmatched_count)
                )
            });
            (format!("passed: {kernels}{}{}", baseline.unwrap_or_default(), budget.unwrap_or_default()), Tone::Good)
        }
        (_, 0) => (format!("failed: {} in {kernels}", format_count(violation_count, "violation")), Tone::Bad),
        (_, problem_count) => (
            format!(
                "incomplete: {}, and {} in {kernels}",
                format_count(problem_count, "problem"),
                format_count(violation_count, "violation")
            ),
            Tone::Bad,
        ),
    }
}

/// Formats `violation` as in "gemm<float> on gfx942: spills 0 -> 12".
fn format_violation(violation: &Violation) -> String {
    let kernel = &violation.details.kernel;
    format!(
        "{} on {}: {}",
        regscope_analysis::strip_parameters(&kernel.name),
        kernel.format_label(),
        violation.details.message
    )
}
