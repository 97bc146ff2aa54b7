//! JUnit XML: one test case per kernel, and one with an `error` element per problem.

use std::collections::{HashMap, HashSet};
use std::io;
use std::io::Write;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use regscope_analysis::Kernel;
use regscope_analysis::text::escape_control_characters;
use regscope_workflows::check::CheckReport;

struct TestCase {
    class_name: String,
    name: String,
    /// `failure`, `error` or `skipped`, and the message.
    outcome: Option<(&'static str, String)>,
}

pub fn write_junit(out: &mut dyn Write, report: &CheckReport) -> io::Result<()> {
    let cases = build_test_cases(report, &report.inputs.new);
    let count_outcomes = |kind: &str| {
        cases
            .iter()
            .filter(|case| case.outcome.as_ref().is_some_and(|(outcome_kind, _)| *outcome_kind == kind))
            .count()
            .to_string()
    };
    let (tests, failures, errors) = (cases.len().to_string(), count_outcomes("failure"), count_outcomes("error"));
    let totals =
        [("name", "regscope check"), ("tests", &tests), ("failures", &failures), ("errors", &errors), ("time", "0")];
    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml
            .create_element("testsuite")
            .with_attributes(totals)
            .with_attribute(("skipped", &*count_outcomes("skipped")));
        suite.write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, case))).map(drop)
    })?;
    writeln!(out)
}

fn build_test_cases(CheckReport { verdict, baseline, .. }: &CheckReport, kernels: &[Kernel]) -> Vec<TestCase> {
    let get_kernel_key = |kernel: &Kernel| (kernel.file.clone(), kernel.format_label(), kernel.symbol.clone());
    let mut failures: HashMap<_, Vec<&str>> = HashMap::new();
    for violation in &verdict.violations {
        failures.entry(get_kernel_key(&violation.details.kernel)).or_default().push(&violation.details.message);
    }
    let with_unknown_metrics: HashSet<_> = verdict.with_unknown_metrics.iter().map(get_kernel_key).collect();
    let explain_skip = |index: usize, kernel: &Kernel| match () {
        () if with_unknown_metrics.contains(&get_kernel_key(kernel)) => Some("a metric of the kernel is unknown"),
        () if baseline.is_none() && verdict.without_rule.binary_search(&index).is_ok() => {
            Some("no rule matches the kernel")
        }
        () => None,
    };
    let checked = kernels.iter().enumerate().map(|(index, kernel)| TestCase {
        class_name: kernel.format_label(),
        name: kernel.name.to_string(),
        outcome: failures
            .remove(&get_kernel_key(kernel))
            .map(|messages| ("failure", messages.join("; ")))
            .or_else(|| Some(("skipped", explain_skip(index, kernel)?.to_owned()))),
    });
    let unchecked = verdict.problems.iter().map(|problem| TestCase {
        class_name: "input".into(),
        name: problem.file.to_string(),
        outcome: Some(("error", problem.to_string())),
    });
    checked.chain(unchecked).collect()
}

/// XML cannot contain control characters, even as escapes, so they are replaced.
fn write_case(xml: &mut Writer<impl Write>, case: &TestCase) -> io::Result<()> {
    let (class, name) = (escape_control_characters(&case.class_name), escape_control_characters(&case.name));
    let element =
        xml.create_element("testcase").with_attributes([("classname", &*class), ("name", &name), ("time", "0")]);
    let Some((kind, message)) = &case.outcome else { return element.write_empty().map(drop) };
    let message = escape_control_characters(message);
    element
        .write_inner_content(|xml| {
            let outcome = xml.create_element(*kind).with_attributes([("message", &*message), ("type", "regscope")]);
            outcome.write_text_content(BytesText::new(&message)).map(drop)
        })
        .map(drop)
}
