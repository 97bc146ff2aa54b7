//! The view of `inspect`: a summary, the kernels, and a verdict.

mod columns;

use std::collections::{BTreeSet, HashMap, HashSet};

use regscope_analysis::occupancy::Terminology;
use regscope_analysis::text::format_count;
use regscope_analysis::{BinaryFormat, Kernel, TargetId, Vendor, WorkgroupMode, shorten_names};
use regscope_workflows::inspect::{InspectReport, is_single_kernel};

use super::{Format, View, ViewOptions, append_problems, format_file_labels, occupancy};
use crate::layout::{Cell, Page, Table, Tone, cells};

/// Number of rows that remain when a table of more than `MAX_UNTRUNCATED_ROWS` rows is truncated.
const TRUNCATED_ROW_COUNT: usize = 20;
const MAX_UNTRUNCATED_ROWS: usize = 40;
/// Maximum number of architectures for which terminal output includes the summary table without `--all`.
const MAX_SUMMARY_ROWS: usize = 10;

impl View for InspectReport {
    fn has_only_problems(&self) -> bool {
        self.kernels.is_empty() && !self.problems.is_empty()
    }

    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let kernels = &self.kernels;
        if format == Format::Csv {
            return columns::build_csv_table(kernels).into();
        }
        let mut page = Page::default();
        let is_long = kernels.len() > MAX_UNTRUNCATED_ROWS;
        let statistics_by_target = compute_target_statistics(kernels);
        if is_long && (statistics_by_target.len() <= MAX_SUMMARY_ROWS || options.show_all || format != Format::Table) {
            page.add_table(build_summary_table(&statistics_by_target));
        }
        let shown = if is_long && format == Format::Table && !options.show_all {
            select_truncated_rows(kernels)
        } else {
            kernels.iter().collect()
        };
        let kernels_by_vendor = Vendor::ALL
            .map(|vendor| Vec::from_iter(shown.iter().copied().filter(|kernel| kernel.get_vendor() == vendor)));
        for vendor_kernels in kernels_by_vendor.iter().filter(|vendor_kernels| !vendor_kernels.is_empty()) {
            page.add_table(columns::build_table(
                vendor_kernels,
                kernels,
                (format == Format::Table).then_some(options.terminal_width),
            ));
        }
        if shown.len() < kernels.len() {
            let hidden = format_count(kernels.len() - shown.len(), "more kernel");
            page.add_styled_line(
                format!("… and {hidden}: --all shows them; --kernel, --arch and --spills filter them."),
                Tone::Faint,
            );
        }
        write_legend(&mut page, &shown);
        match &kernels[..] {
            [] => _ = page.add_line("No kernel is known to spill."),
            _ if is_single_kernel(kernels) && !is_long => write_kernel_details(&mut page, kernels),
            _ => write_verdict(&mut page, kernels, &statistics_by_target),
        }
        if format == Format::Markdown {
            append_problems(&mut page, &self.problems, usize::MAX);
        }
        page
    }
}

/// Prefers one row per kernel name: a kernel that ranks worst on one architecture usually does on all, and would occupy
/// every row.
fn select_truncated_rows(kernels: &[Kernel]) -> Vec<&Kernel> {
    let mut seen = HashSet::new();
    let distinct: Vec<&Kernel> =
        kernels.iter().filter(|kernel| seen.insert(&kernel.name)).take(TRUNCATED_ROW_COUNT).collect();
    if distinct.len() == TRUNCATED_ROW_COUNT { distinct } else { kernels.iter().take(TRUNCATED_ROW_COUNT).collect() }
}

#[derive(Default)]
struct TargetStatistics {
    kernel_count: usize,
    spilling_count: usize,
    unknown_spills_count: usize,
    scratch_user_count: usize,
    max_vgprs: Option<u32>,
    occupancy_percents: Vec<f64>,
}

fn compute_target_statistics(kernels: &[Kernel]) -> Vec<(TargetId, TargetStatistics)> {
    let mut statistics_by_target: HashMap<TargetId, TargetStatistics> = HashMap::new();
    for target_kernels in kernels.chunk_by(|a, b| a.arch == b.arch && a.features == b.features) {
        let statistics = statistics_by_target.entry(target_kernels[0].get_target_id()).or_default();
        for kernel in target_kernels {
            statistics.kernel_count += 1;
            statistics.spilling_count += usize::from(kernel.is_spilling());
            statistics.unknown_spills_count += usize::from(!kernel.is_spilling() && kernel.has_unknown_spills());
            statistics.scratch_user_count +=
                usize::from(kernel.scratch_bytes > Some(0) || kernel.dynamic_stack == Some(true));
            statistics.max_vgprs = statistics.max_vgprs.max(kernel.vgprs);
            statistics.occupancy_percents.extend(kernel.occupancy.as_ref().map(|occupancy| occupancy.percent));
        }
    }
    let mut statistics_by_target: Vec<_> = statistics_by_target.into_iter().collect();
    statistics_by_target
        .iter_mut()
        .for_each(|(_, statistics)| statistics.occupancy_percents.sort_unstable_by(f64::total_cmp));
    statistics_by_target.sort_by(|(a, _), (b, _)| a.get_sort_key().cmp(&b.get_sort_key()));
    statistics_by_target
}

fn build_summary_table(statistics_by_target: &[(TargetId, TargetStatistics)]) -> Table {
    let vendor = Vendor::find_common(statistics_by_target.iter().map(|(id, _)| id.get_vendor()));
    let terms = Terminology::from_vendor(vendor.unwrap_or_default());
    let (scratch, vgprs) = (format!("With {}", terms.scratch), format!("Most {}", terms.vgprs));
    let mut table = Table::new(["Arch", "Kernels", "Spilling", &scratch, &vgprs, "Median occupancy"]);
    for (id, statistics) in statistics_by_target {
        let spilling = match statistics.unknown_spills_count {
            unknown_count if unknown_count == statistics.kernel_count => Cell::UNKNOWN,
            _ => Cell::from(statistics.spilling_count).with_tone_if(statistics.spilling_count > 0, Tone::Bad),
        };
        let median = statistics
            .occupancy_percents
            .get(statistics.occupancy_percents.len() / 2)
            .map(|percent| Cell::from_formatted_number(format!("{percent:.1}%")));
        table.add_row(cells![
            id.to_string(),
            statistics.kernel_count,
            spilling,
            statistics.scratch_user_count,
            statistics.max_vgprs,
            median
        ]);
    }
    table.without_empty_columns()
}

/// Writes a line for each marker that occurs in `shown`, and the version of each compiler.
fn write_legend(page: &mut Page, shown: &[&Kernel]) {
    let mut write_entry = |applies: fn(&Kernel) -> bool, text: &str| {
        if shown.iter().copied().any(applies) {
            page.add_styled_line(text, Tone::Faint);
        }
    };
    write_entry(
        |kernel| kernel.get_overriding_vgprs().or(kernel.get_overriding_sgprs()).is_some(),
        "In brackets: what the kernel descriptor allocates, which occupancy follows.",
    );
    write_entry(
        |kernel| kernel.callee_vgpr_spills > Some(0) || kernel.has_unresolved_calls,
        "After + in the spills: those of the functions that the kernel calls; +? where some could not be examined.",
    );
    write_entry(
        Kernel::has_unknown_dynamic_lds,
        "Dynamic LDS of unknown size makes occupancy an upper bound; --dynamic-lds gives the size.",
    );
    write_entry(|kernel| kernel.dynamic_stack == Some(true), "A dynamic stack makes scratch a lower bound.");
    write_entry(
        |kernel| kernel.get_target().is_none(),
        "Occupancy is unknown on an architecture that `regscope targets` does not list.",
    );
    let compilers: BTreeSet<_> = shown
        .iter()
        .filter_map(|kernel| kernel.build.as_deref())
        .map(|build| (&build.compiler, &build.version))
        .collect();
    for (compiler, version) in compilers {
        page.add_styled_line(format!("{compiler}: {version}"), Tone::Faint);
    }
}

fn write_kernel_details(page: &mut Page, builds: &[Kernel]) {
    let first = &builds[0];
    page.add_heading(&*first.name);
    let arguments = first.args.iter().filter(|argument| !argument.is_hidden()).map(|argument| {
        let kind = argument.type_name.as_deref().or(argument.kind.as_deref());
        let words = [argument.name.as_deref(), kind].into_iter().flatten().map(|word| format!("{word} "));
        format!("{}({} bytes at {})", words.collect::<String>(), argument.size, argument.offset)
    });
    let arguments: Vec<String> = arguments.collect();
    if !arguments.is_empty() {
        page.add_line(format!("Arguments: {}", arguments.join(", ")));
    }
    if let Some([x, y, z]) = first.required_block {
        page.add_line(format!("Required block: {x} x {y} x {z}"));
    }
    let files = format_file_labels(builds.iter().map(|kernel| &*kernel.file));
    for kernel in builds {
        let file = files.get(&*kernel.file).map(|file| format!(" in {file}")).unwrap_or_default();
        let code = kernel.code_bytes.map(|bytes| format!(", {bytes} bytes of code")).unwrap_or_default();
        page.add_heading(format!("{}{file}{code}", kernel.format_label()));
        match (kernel.get_target(), &kernel.occupancy) {
            (Some(target), Some(occupancy)) => {
                occupancy::append_occupancy(page, target, kernel.mode == Some(WorkgroupMode::Cu), occupancy)
            }
            _ => _ = page.add_line("Occupancy is unknown."),
        }
    }
}

fn write_verdict(page: &mut Page, kernels: &[Kernel], statistics_by_target: &[(TargetId, TargetStatistics)]) {
    let sum_field = |field: fn(&TargetStatistics) -> usize| {
        statistics_by_target.iter().map(|(_, statistics)| field(statistics)).sum::<usize>()
    };
    let (first, terms) = (&kernels[0], kernels[0].get_terms());
    let mut findings = Vec::new();
    match sum_field(|statistics| statistics.unknown_spills_count) {
        unknown_count if unknown_count == kernels.len() => {}
        0 => findings.push(format!("{} with spills", sum_field(|statistics| statistics.spilling_count))),
        unknown_count => findings.push(format!(
            "{} with spills ({unknown_count} unknown)",
            sum_field(|statistics| statistics.spilling_count)
        )),
    }
    findings.push(format!("{} with {}", sum_field(|statistics| statistics.scratch_user_count), terms.scratch));
    page.add_line(format!(
        "{} on {}: {}.",
        format_count(kernels.len(), "kernel"),
        format_count(statistics_by_target.len(), "architecture"),
        findings.join(", ")
    ));

    let unlaunchable =
        kernels.iter().filter_map(|kernel| Some((kernel, kernel.occupancy.as_ref()?.cannot_launch.as_ref()?)));
    let unlaunchable: Vec<_> = unlaunchable.collect();
    let format_name = |kernel: &Kernel| {
        let mut names = shorten_names([&*kernel.name], [], 60);
        format!("{} on {}", names.remove(&*kernel.name).unwrap_or_default(), kernel.format_label())
    };
    if let Some((kernel, reason)) = unlaunchable.first() {
        let line =
            format!("{} cannot launch. {}: {reason}.", format_count(unlaunchable.len(), "kernel"), format_name(kernel));
        page.add_styled_line(line, Tone::Bad);
    } else if first.is_spilling() && first.get_vendor().get_info().binary_format != BinaryFormat::CodeObject {
        page.add_line(format!("{} spills; `regscope tune` tries other launch bounds.", format_name(first)));
    } else if first.is_spilling() {
        page.add_line(format!(
            "{} spills; `regscope pressure INPUT --kernel NAME` shows the spill locations.",
            format_name(first)
        ));
    } else if let Some(step) = first.occupancy.as_ref().and_then(|occupancy| terms.format_next_step(occupancy)) {
        page.add_line(format!("{}: {step}.", format_name(first)));
    }
}
