//! The view of `compare`.

use regscope_analysis::text::format_count;
use regscope_rtc::CompilerRecord;
use regscope_workflows::LaunchResult;
use regscope_workflows::compare::{
    BuildDistance, CandidateSetting, CompareReport, Comparison, Effect, Experiment, Property,
};

use super::run::format_kernel_time;
use super::{Format, View, ViewOptions};
use crate::layout::{Cell, Page, Table, Tone, cells};

/// Maximum number of lines of each instruction diff in terminal output without `--diff`.
const MAX_TERMINAL_DIFF_LINES: usize = 24;

impl View for CompareReport {
    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let mut page = Page::default();
        if self.comparisons.is_empty() {
            return page;
        }
        let differing_count = self.comparisons.iter().filter(|comparison| !comparison.equal).count();
        let is_detailed = |comparison: &&Comparison| {
            !comparison.equal || !comparison.has_passed_launches() || self.comparisons.len() == 1
        };
        if format != Format::Csv {
            let max_diff_lines =
                if options.show_all || format != Format::Table { usize::MAX } else { MAX_TERMINAL_DIFF_LINES };
            self.comparisons
                .iter()
                .filter(is_detailed)
                .for_each(|comparison| write_comparison(comparison, &mut page, max_diff_lines));
        }
        if format == Format::Csv || self.comparisons.len() > 1 {
            page.add_heading("Summary").add_table(build_summary_table(self));
            match differing_count {
                0 if !self.problems.is_empty() => {
                    page.add_line("The builds that could be compared are equal; the others could not be compared.")
                }
                0 => page.add_styled_line("The builds are equal.", Tone::Good),
                _ => page.add_line(format!("The builds differ in {differing_count} of {}.", self.comparisons.len())),
            };
        }
        page
    }
}

fn build_summary_table(report: &CompareReport) -> Table {
    let headers = ["arch", "vgprs_rtc", "vgprs_offline", "code", "results", "verdict", "cause", "variant", "kernel"];
    let mut table = Table::new(headers);
    let format_equality = |is_same| if is_same { "same" } else { "different" };
    for comparison in &report.comparisons {
        let results = comparison.same_results.map_or(Cell::ABSENT, |is_same| format_equality(is_same).into());
        let causes: Vec<_> = comparison.causes.iter().map(|cause| cause.setting.as_str()).collect();
        let verdict =
            if comparison.equal { Cell::from("equal") } else { Cell::from("different").with_tone(Tone::Warning) };
        let (rtc, offline) = (comparison.rtc.kernel.vgprs, comparison.offline.kernel.vgprs);
        let (causes, variant) = (causes.join(", "), comparison.variant.join(" "));
        table.add_row(cells![
            &*comparison.arch,
            rtc,
            offline,
            format_equality(comparison.same_code),
            results,
            verdict,
            causes,
            variant,
            &*comparison.kernel
        ]);
    }
    table.without_empty_columns()
}

fn write_comparison(comparison: &Comparison, page: &mut Page, max_diff_lines: usize) {
    let sides = [&comparison.rtc, &comparison.offline];
    let [rtc, offline] = sides.map(|side| side.compiler.as_ref().map_or("binary".into(), ToString::to_string));
    let file = comparison.offline.compiler.is_none().then(|| format!("against {}", comparison.offline.kernel.file));
    page.add_heading(
        [&[format!("{} on {}", comparison.kernel, comparison.arch)], &comparison.variant[..], file.as_slice()]
            .concat()
            .join(", "),
    );

    let mut table = Table::new(["", &rtc, &offline, ""]);
    let build_property =
        |label: &str, [rtc, offline]: [Option<String>; 2]| Property { name: label.to_owned(), rtc, offline };
    let instructions = build_property("instructions", sides.map(|side| Some(side.instructions.to_string())));
    let check = build_property("check", sides.map(|side| side.run.as_ref().map(LaunchResult::to_string)));
    let device = build_property("device", sides.map(|side| side.run.as_ref()?.device.clone()));
    let time = build_property(
        "kernel time",
        sides.map(|side| side.run.as_ref()?.kernel_time.as_ref().map(format_kernel_time)),
    );
    let measured = [&instructions, &device, &check, &time].into_iter().filter(|property| property.rtc.is_some());
    for property in comparison.properties.iter().chain(measured) {
        let marker = Cell::from(if property.is_different() && property.name != time.name { "differs" } else { "" })
            .with_tone(Tone::Warning);
        table.add_row(cells![&*property.name, property.rtc.clone(), property.offline.clone(), marker]);
    }
    page.add_table(table.without_empty_columns());

    for (name, side) in [&rtc, &offline].into_iter().zip(sides) {
        if let Some(CompilerRecord { flags, headers, .. }) = &side.compiler {
            let flags = if flags.is_empty() { "no flags".to_owned() } else { flags.join(" ") };
            page.add_styled_line(format!("{name}: {flags} (headers: {headers})"), Tone::Faint);
        }
    }
    let reasons = [&rtc, &offline]
        .into_iter()
        .zip(sides)
        .filter_map(|(name, side)| Some(format!("{name}: {}", side.run.as_ref()?.outcome.reason.as_ref()?)));
    let result_differences =
        comparison.result_differences.iter().map(|text| format!("{rtc} against {offline}: {text}"));
    let texts: Vec<_> = reasons.chain(result_differences).collect();
    if !texts.is_empty() {
        page.add_listing(texts.iter().flat_map(|text| text.lines()).map(|line| (line.to_owned(), Tone::Plain)));
    }
    if !comparison.diff.is_empty() {
        page.add_listing(format_diff(comparison, [&rtc, &offline], max_diff_lines));
    }
    write_conclusion(comparison, page, &rtc);
}

fn format_diff(comparison: &Comparison, [rtc, offline]: [&str; 2], max_lines: usize) -> Vec<(String, Tone)> {
    let hidden_count = comparison.diff.len().saturating_sub(max_lines);
    let truncation_note =
        (hidden_count > 0).then(|| format!("... {}; --diff shows them", format_count(hidden_count, "more line")));
    let header = [format!("--- {rtc}"), format!("+++ {offline}")];
    let lines = header.into_iter().chain(comparison.diff.iter().take(max_lines).cloned()).chain(truncation_note);
    let get_tone = |line: &str| match line.chars().next() {
        Some('-') => Tone::Bad,
        Some('+') => Tone::Good,
        _ => Tone::Faint,
    };
    lines.map(|line| (line.clone(), get_tone(&line))).collect()
}

fn write_conclusion(comparison: &Comparison, page: &mut Page, rtc: &str) {
    if comparison.equal {
        let results = if comparison.same_results.is_some() { ", settings and results" } else { " and settings" };
        let sentence = format!("The builds are equal: the same machine code, resources{results}");
        let mut runs = [&comparison.rtc, &comparison.offline].into_iter().flat_map(|side| &side.run);
        match runs.find(|run| !run.has_finished_cleanly()) {
            Some(run) => page.add_styled_line(format!("{sentence}. Their launch did not pass: {run}."), Tone::Bad),
            None => page.add_styled_line(format!("{sentence}."), Tone::Good),
        };
        return;
    }
    page.add_line(match (comparison.same_code, comparison.only_data_differs) {
        (true, _) => "The machine code is the same.",
        (_, true) => "The instructions are the same, and the data that they refer to differs.",
        _ => "The machine code differs.",
    });
    for CandidateSetting { setting, rtc: rtc_value, offline: offline_value, guessed, .. } in &comparison.causes {
        let label = if comparison.remaining.is_zero() { "Cause" } else { "Part of the cause" };
        let basis = if *guessed { "offline behaves as with" } else { "offline:" };
        page.add_styled_line(
            format!("{label}: {setting} ({rtc}: {rtc_value}; {basis} {offline_value})."),
            Tone::Warning,
        );
    }
    let BuildDistance { results, settings, code, resources } = comparison.remaining;
    let parts =
        [(results, "results"), (settings > 0, "settings"), (code > 0, "machine code"), (resources > 0, "resources")];
    let remaining_parts: Vec<_> = parts.into_iter().filter_map(|(differs, name)| differs.then_some(name)).collect();
    let suggestion = "so the cause is probably in the compilers or their headers";
    page.add_line(match (comparison.causes.len(), &remaining_parts[..]) {
        (1, []) => "With that one setting changed, the builds are equal.".to_owned(),
        (_, []) => "With those settings changed together, the builds are equal.".to_owned(),
        (0, _) => {
            format!("No setting eliminated the difference ({} tried), {suggestion}.", comparison.experiments.len())
        }
        _ => format!("With that changed they still differ in {}, {suggestion}.", remaining_parts.join(", ")),
    });

    let is_ruled_out = |experiment: &&Experiment| {
        !experiment.candidate.guessed
            && experiment.effect == Effect::NoImprovement
            && !comparison.causes.contains(&experiment.candidate)
    };
    let ruled_out =
        comparison.experiments.iter().filter(is_ruled_out).map(|experiment| experiment.candidate.setting.as_str());
    let ruled_out: std::collections::BTreeSet<_> = ruled_out.collect();
    if !ruled_out.is_empty() {
        page.add_styled_line(format!("Ruled out: {}.", Vec::from_iter(ruled_out).join(", ")), Tone::Faint);
    }
}
