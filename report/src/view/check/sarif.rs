//! SARIF 2.1.0, for code scanning.

use std::collections::HashMap;
use std::io;
use std::io::Write;

use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regscope_analysis::gate::{Metric, Violation, ViolationDetails};
use regscope_workflows::check::{CheckReport, KernelLocation};
use serde_json::{Value, json};

use super::format_violation;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// GitHub rejects a SARIF file with more results than this.
pub const MAX_RESULTS: usize = 25_000;

/// Only the violations that have an entry in `locations` become results. They are the most severe ones.
pub fn write_sarif(out: &mut dyn Write, CheckReport { verdict, locations, .. }: &CheckReport) -> io::Result<()> {
    let build_rule = |metric: Metric| {
        json!({
            "id": metric.get_budget_key(),
            "shortDescription": {"text": describe_metric(metric)},
            "fullDescription": {"text": format!("{}, by the budget or the baseline.", describe_metric(metric))},
            "help": {"text": format!("{} To accept it, add a waiver for {} or save a new baseline.", get_advice(metric), metric.get_budget_key())},
        })
    };
    let omitted_count = verdict.violations.len() - locations.len();
    let omission = (omitted_count > 0).then(|| {
    let text = format!("{omitted_count} more violations are omitted, over the limit of {MAX_RESULTS} results; --format json lists all of them");
    json!({"level": "warning", "message": build_message(&text)})
});
    let mut occurrences = HashMap::new();
    let results = verdict.violations.iter().zip(locations).map(|(violation, location)| {
        let fingerprint = compute_fingerprint(violation, location);
        let occurrence = occurrences.entry(fingerprint).and_modify(|count| *count += 1).or_insert(1);
        build_result(violation, location, format!("{fingerprint:016x}:{occurrence}"))
    });
    let problems_by_level = [("error", &verdict.problems), ("note", &verdict.notes)];
    let notifications = problems_by_level.into_iter().flat_map(|(level, problems)| {
        problems.iter().map(move |problem| json!({"level": level, "message": build_message(&problem.to_string())}))
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "regscope", "version": env!("CARGO_PKG_VERSION"), "rules": Metric::ALL.map(build_rule)}},
            "invocations": [{
                "executionSuccessful": verdict.problems.is_empty(),
                "toolExecutionNotifications": notifications.chain(omission).collect::<Vec<_>>(),
            }],
            "results": results.collect::<Vec<_>>(),
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

/// Hashes the identity of a violation without its line number and values, so that its alert persists when those change.
fn compute_fingerprint(violation: &Violation, location: &KernelLocation) -> u64 {
    let ViolationDetails { kernel, metric, against, .. } = &violation.details;
    let identity = format!(
        "{} {against:?} {} {} {}",
        metric.get_budget_key(),
        kernel.format_label(),
        kernel.symbol,
        location.file
    );
    u128::from_le_bytes(Md5::digest(identity).into()) as u64
}

fn build_result(violation: &Violation, location: &KernelLocation, fingerprint: String) -> Value {
    let scheme = if location.file.starts_with('/') { "file://" } else { "" };
    // Code scanning requires a region, even in a binary.
    let physical = json!({
        "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(&location.file, ESCAPED_IN_PATHS))},
        "region": {"startLine": location.line.unwrap_or(1)},
    });
    let kernel = &violation.details.kernel;
    json!({
        "ruleId": violation.details.metric.get_budget_key(),
        "level": "error",
        "message": build_message(&format_violation(violation)),
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "locations": [{
            "physicalLocation": physical,
            "logicalLocations": [{"fullyQualifiedName": kernel.name, "decoratedName": kernel.symbol, "kind": "function"}],
        }],
    })
}

/// In SARIF's plain text, braces are placeholders and square brackets are links.
fn build_message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text})
}

fn describe_metric(metric: Metric) -> &'static str {
    match metric {
        Metric::Spills => "The kernel spills more registers than allowed",
        Metric::ScratchBytes => "The kernel uses more scratch memory than allowed",
        Metric::WavesPerSimd => "The kernel has fewer waves per SIMD than required",
        Metric::Vgprs => "The kernel uses more vector registers than allowed",
        Metric::LdsBytes => "The kernel uses more LDS than allowed",
    }
}

fn get_advice(metric: Metric) -> &'static str {
    match metric {
        Metric::Spills | Metric::Vgprs => {
            "`regscope pressure --kernel NAME` shows which values occupy the registers, and `regscope tune` tries other launch bounds."
        }
        Metric::ScratchBytes => {
            "`regscope pressure --kernel NAME` lists the spills and the private arrays that use scratch."
        }
        Metric::WavesPerSimd | Metric::LdsBytes => {
            "`regscope inspect --kernel NAME` shows the limiter, and the reduction that increases occupancy."
        }
    }
}
