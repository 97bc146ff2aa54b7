//! Workflow commands, which GitHub Actions shows as annotations.

use std::io;
use std::io::Write;

use regscope_analysis::Problem;
use regscope_analysis::text::escape_control_characters;
use regscope_workflows::check::{CheckReport, KernelLocation};

use super::{format_conclusion, format_violation};
use crate::layout::escape_workflow_commands;

/// GitHub shows at most this many error annotations per step, and the same number of warnings.
pub const MAX_ANNOTATIONS: usize = 10;

struct Annotation {
    properties: String,
    message: String,
}

pub fn write_annotations(out: &mut dyn Write, report: &CheckReport) -> io::Result<()> {
    let verdict = &report.verdict;
    let annotate_problem =
        |problem: &Problem| Annotation { properties: "title=regscope".into(), message: problem.to_string() };
    let violations = verdict.violations.iter().enumerate().map(|(index, violation)| {
        let position = report.locations.get(index).map(|KernelLocation { file, line }| {
            format!("file={}{},", escape_property(file), line.map(|line| format!(",line={line}")).unwrap_or_default())
        });
        let properties =
            format!("{}title=regscope {}", position.unwrap_or_default(), violation.details.metric.get_budget_key());
        Annotation { properties, message: format_violation(violation) }
    });
    // Problems have higher severity than violations, so they are listed first and are not truncated before them.
    write_level(out, "error", verdict.problems.iter().map(annotate_problem).chain(violations).collect())?;
    write_level(out, "warning", verdict.notes.iter().map(annotate_problem).collect())?;
    writeln!(out, "regscope check {}.", format_conclusion(report).0)
}

/// Above `MAX_ANNOTATIONS`, the last annotation gives the count of the remaining ones, which follow as plain log lines.
fn write_level(out: &mut dyn Write, level: &str, annotations: Vec<Annotation>) -> io::Result<()> {
    let shown_count = if annotations.len() > MAX_ANNOTATIONS { MAX_ANNOTATIONS - 1 } else { annotations.len() };
    let (shown, rest) = annotations.split_at(shown_count);
    for Annotation { properties, message } in shown {
        writeln!(out, "::{level} {properties}::{}", escape_data(message))?;
    }
    if !rest.is_empty() {
        writeln!(out, "::{level} title=regscope::{} more {level}s are in this step's log.", rest.len())?;
    }
    rest.iter().try_for_each(|annotation| {
        writeln!(out, "{level}: {}", escape_workflow_commands(&escape_control_characters(&annotation.message)))
    })
}

fn escape_data(text: &str) -> String {
    escape_control_characters(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
