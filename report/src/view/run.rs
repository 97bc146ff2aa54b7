//! The view of `run` and `verify`: a table with columns per compiler, each distinct reason once, and the verdict.

use itertools::Itertools;
use regscope_analysis::Vendor;
use regscope_analysis::occupancy::Terminology;

use regscope_analysis::text::format_count;
use regscope_launch::{LaunchMode, Timing};
use regscope_workflows::run::{RunReport, RunRow, RuntimeCheck};
use regscope_workflows::{Outcome, Verdict};

use super::{Format, View, ViewOptions, append_problems};
use crate::layout::{Cell, Page, Table, Tone, cells};

/// If more kernels than this share a reason, their count is shown instead of their names.
const MAX_LISTED_KERNELS: usize = 3;

impl View for RunReport {
    fn has_only_problems(&self) -> bool {
        self.runs.is_empty()
    }

    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        if format == Format::Csv {
            return build_csv_table(&self.runs).into();
        }
        let mut page = Page::default();
        page.add_table(build_results_table(&self.runs));
        write_reasons(&mut page, &self.runs, format);
        if !self.runtime_checks.is_empty() {
            write_runtime_checks(&mut page, &self.runtime_checks, format);
        }
        for (summary, tone) in format_summaries(self) {
            page.add_styled_line(summary, tone);
        }
        if format == Format::Markdown {
            append_problems(&mut page, &self.problems, usize::MAX);
        }
        page
    }
}

/// Groups `items` by `get_key`, in order of first occurrence.
fn group_by_key<T, K: Eq + std::hash::Hash>(items: impl Iterator<Item = T>, get_key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let groups = items.enumerate().into_group_map_by(|(_, item)| get_key(item)).into_values();
    groups.sorted_by_key(|group| group[0].0).map(|group| group.into_iter().map(|(_, item)| item).collect()).collect()
}

fn has_duplicate_kernel_names(runs: &[RunRow]) -> bool {
    !runs.iter().unique_by(|row| &row.spec).map(|row| &row.kernel).all_unique()
}

fn build_results_table(runs: &[RunRow]) -> Table {
    let compilers: Vec<String> = runs.iter().map(format_compiler_name).unique().collect();
    let vendor = Vendor::find_common(runs.iter().map(|row| Vendor::from_arch(&row.arch)));
    let registers = Terminology::from_vendor(vendor.unwrap_or_default()).vgprs;
    let compiler_headers = compilers.iter().flat_map(|compiler| [compiler, registers, "spills", "time"]);
    let mut table =
        Table::new(["arch", "device", "mode", "limit"].into_iter().chain(compiler_headers).chain(["kernel", "spec"]));

    let has_modes = runs.iter().any(|row| row.mode != LaunchMode::Direct);
    let has_devices = !runs.iter().filter_map(|row| row.device_name.as_ref()).all_equal();
    let show_spec = has_duplicate_kernel_names(runs);
    let build_optional_cell = |condition: bool, text: &str| if condition { text.into() } else { Cell::ABSENT };
    for group in group_by_key(runs.iter(), |row| (&row.spec, &row.arch, &row.variant, row.mode.as_str())) {
        let first = group[0];
        let results = compilers.iter().flat_map(|compiler| {
            match group.iter().find(|row| format_compiler_name(row) == *compiler) {
                Some(row) => [
                    build_verdict_cell(row.outcome.status),
                    get_vgprs(row).map_or(Cell::ABSENT, Cell::from),
                    get_spills(row).filter(|&spills| spills > 0).map_or(Cell::ABSENT, Cell::from),
                    row.kernel_time
                        .as_ref()
                        .map_or(Cell::ABSENT, |time| Cell::from_formatted_number(format_kernel_time(time))),
                ],
                None => [Cell::ABSENT; 4],
            }
        });
        let leading_cells = [
            first.arch.as_str().into(),
            build_optional_cell(has_devices, first.device_name.as_deref().unwrap_or("none")),
            build_optional_cell(has_modes, first.mode.as_str()),
            first.vgpr_limit.into(),
        ];
        table.add_row(
            leading_cells
                .into_iter()
                .chain(results)
                .chain([format_kernel_name(first).into(), build_optional_cell(show_spec, &first.spec)]),
        );
    }
    table.without_empty_columns()
}

fn build_csv_table(runs: &[RunRow]) -> Table {
    let mut table = Table::new([
        "kernel",
        "spec",
        "arch",
        "compiler",
        "variant",
        "device",
        "mode",
        "status",
        "reason",
        "values_checked",
        "launch_seconds",
        "kernel_seconds",
        "vgprs",
        "vgpr_limit",
        "spills",
    ]);
    let seconds = |seconds: Option<f64>| {
        seconds.map_or(Cell::ABSENT, |seconds| Cell::from_formatted_number(format!("{seconds:.9}")))
    };
    for row in runs {
        table.add_row(cells![
            &*row.kernel,
            &*row.spec,
            &*row.arch,
            format_compiler_name(row),
            row.variant.join(" "),
            row.device.map(|device| device.to_string()),
            row.mode.as_str(),
            row.outcome.status.as_str(),
            row.outcome.reason.as_deref().unwrap_or_default(),
            row.values_checked,
            seconds(row.launch_seconds),
            seconds(row.kernel_time.map(|time| time.median_seconds)),
            get_vgprs(row),
            row.vgpr_limit,
            get_spills(row),
        ]);
    }
    table
}

/// Formats a label such as `saxpy [gfx942, gfx1100; rtc]`.
fn format_label(rows: &[&RunRow], show_spec: bool) -> String {
    let list_distinct = |get_field: fn(&RunRow) -> String| rows.iter().map(|row| get_field(row)).unique().collect_vec();
    let kernels = match list_distinct(if show_spec { |row| row.spec.clone() } else { format_kernel_name }) {
        kernels if kernels.len() > MAX_LISTED_KERNELS => format_count(kernels.len(), "kernel"),
        kernels => kernels.join(", "),
    };
    let modes = Some(list_distinct(|row| row.mode.to_string())).filter(|modes| *modes != [LaunchMode::Direct.as_str()]);
    let parts = [list_distinct(|row| row.arch.clone()), list_distinct(format_compiler_name)].into_iter().chain(modes);
    format!("{kernels} [{}]", parts.map(|names| names.join(", ")).join("; "))
}

fn write_reasons(page: &mut Page, runs: &[RunRow], format: Format) {
    let show_spec = has_duplicate_kernel_names(runs);
    let indent_lines = |text: &str| text.lines().map(|line| (format!("  {line}"), Tone::Plain)).collect_vec();
    for rows in group_by_key(runs.iter().filter(|row| !row.printed.is_empty()), |row| &row.printed) {
        page.add_line(format!("{} printed:", format_label(&rows, show_spec)))
            .add_listing(indent_lines(&rows[0].printed));
    }
    // In terminal output, the reason for an incomplete run was already printed to standard error.
    let should_show =
        |row: &&RunRow| row.outcome.reason.is_some() && !(row.outcome.incomplete && format == Format::Table);
    for rows in group_by_key(runs.iter().filter(should_show), |row| (row.outcome.status.as_str(), &row.outcome.reason))
    {
        let Outcome { status, reason, .. } = &rows[0].outcome;
        let reason = reason.as_deref().unwrap_or_default();
        let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
        page.add_styled_line(
            format!("{}: {}: {first}", status.as_str(), format_label(&rows, show_spec)),
            get_tone(*status),
        );
        if !rest.is_empty() {
            page.add_listing(rest.lines().map(|line| (line.into(), Tone::Plain)));
        }
    }
}

/// Terminal output has one row per group, and lists only the cases that did not pass or have a note.
fn write_runtime_checks(page: &mut Page, checks: &[RuntimeCheck], format: Format) {
    let mut groups = Table::new(["passed", "of", "group", "device"]);
    for group in group_by_key(checks.iter(), |check| (&check.device_name, &check.group)) {
        let passed_count = group.iter().filter(|check| check.outcome.status == Verdict::Passed).count();
        groups.add_row(cells![passed_count, group.len(), &*group[0].group, &*group[0].device_name]);
    }
    page.add_heading("Runtime checks").add_table(groups);

    let should_show = |check: &&RuntimeCheck| check.outcome.status != Verdict::Passed || check.outcome.reason.is_some();
    let get_note = |check: &&RuntimeCheck| check.outcome.reason.clone().filter(|_| !check.outcome.status.is_failure());
    let shown: Vec<&RuntimeCheck> = match format {
        Format::Table => checks
            .iter()
            .filter(should_show)
            .unique_by(|check| get_note(check).ok_or((&check.group, &check.case)))
            .collect(),
        _ => checks.iter().collect(),
    };
    let mut cases = Table::new(["status", "group", "case", "expected", "got", "note"]);
    for RuntimeCheck { group, case, expected, actual, outcome, .. } in &shown {
        let note = outcome.reason.as_deref().unwrap_or_default().lines().join(" ");
        cases.add_row(cells![build_verdict_cell(outcome.status), &**group, &**case, &**expected, &**actual, note]);
    }
    if !shown.is_empty() {
        page.add_table(cases);
    }
}

/// Formats the kernel name followed by the values of `--sweep`.
fn format_kernel_name(row: &RunRow) -> String {
    [&row.kernel].into_iter().chain(&row.variant).join(" ")
}

fn get_vgprs(row: &RunRow) -> Option<u32> {
    row.resources.as_ref()?.vgprs
}

fn get_spills(row: &RunRow) -> Option<u32> {
    row.resources.as_ref()?.count_spills()
}

fn format_compiler_name(row: &RunRow) -> String {
    row.compiler.map_or("prebuilt".into(), |compiler| compiler.to_string())
}

/// Returns the totals of the runs and, if there are any, of the runtime checks.
pub fn format_summaries(report: &RunReport) -> Vec<(String, Tone)> {
    let executed = report.runs.iter().filter(|row| row.outcome.status != Verdict::Skipped);
    let device_names = executed.filter_map(|row| row.device_name.as_deref()).unique().join(" and ");
    let device_suffix = if device_names.is_empty() { "; nothing ran".into() } else { format!(", on {device_names}") };
    let mut summaries = vec![format_summary("run", report.runs.iter().map(|row| &row.outcome), &device_suffix)];
    if !report.runtime_checks.is_empty() {
        summaries.push(format_summary("runtime check", report.runtime_checks.iter().map(|check| &check.outcome), ""));
    }
    summaries
}

fn format_summary<'a>(noun: &str, outcomes: impl Iterator<Item = &'a Outcome>, suffix: &str) -> (String, Tone) {
    let verdicts = outcomes.map(|outcome| outcome.status).collect_vec();
    let format_verdict_count = |verdict: Verdict| {
        let count = verdicts.iter().filter(|&&other| other == verdict).count();
        let label = if verdict == Verdict::Fault { "faulted" } else { verdict.as_str() };
        (count > 0).then(|| format!("{count} {label}"))
    };
    let order = [Verdict::Passed, Verdict::Unchecked, Verdict::Failed, Verdict::Fault, Verdict::Skipped];
    let counts = order.into_iter().filter_map(format_verdict_count).collect_vec();
    let counts = if counts.is_empty() { String::new() } else { format!(": {}", counts.join(", ")) };
    let tone = if verdicts.iter().copied().any(Verdict::is_failure) { Tone::Bad } else { Tone::Plain };
    (format!("{}{counts}{suffix}.", format_count(verdicts.len(), noun)), tone)
}

fn get_tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Passed => Tone::Good,
        Verdict::Failed | Verdict::Fault => Tone::Bad,
        Verdict::Unchecked => Tone::Warning,
        Verdict::Skipped => Tone::Faint,
    }
}

fn build_verdict_cell(verdict: Verdict) -> Cell {
    Cell::from(verdict.as_str()).with_tone(get_tone(verdict))
}

/// The median and the range, as in `12.3 µs (12.1-13.0)`.
pub fn format_kernel_time(time: &Timing) -> String {
    let (scale, unit) = if time.median_seconds < 1e-3 { (1e6, "µs") } else { (1e3, "ms") };
    let [median, min, max] = [time.median_seconds, time.min_seconds, time.max_seconds].map(|seconds| seconds * scale);
    format!("{median:.1} {unit} ({min:.1}-{max:.1})")
}
