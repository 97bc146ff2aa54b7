//! The view of `diff`.

use itertools::Itertools;
use regscope_analysis::diff::{BuildChange, Change, ChangeKind, Diff};
use regscope_analysis::text::{format_count, format_optional};
use regscope_analysis::{Kernel, shorten_names};
use regscope_workflows::Audience;
use regscope_workflows::diff::{DiffReport, is_adverse_change};

use super::{Format, View, ViewOptions, append_problems, format_file_labels};
use crate::layout::{Cell, Page, Table, Tone, cells};

const MAX_TERMINAL_ROWS: usize = 30;
const NAME_WIDTH: usize = 56;

impl View for DiffReport {
    fn has_only_problems(&self) -> bool {
        !self.inputs.is_comparable()
    }

    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        if format == Format::Csv {
            return build_csv_table(&self.diff).into();
        }
        let mut page = Page::default();
        let (max_rows, width) = match (format, options.show_all) {
            (Format::Table, false) => (MAX_TERMINAL_ROWS, NAME_WIDTH),
            (Format::Table, true) => (usize::MAX, NAME_WIDTH),
            _ => (usize::MAX, usize::MAX),
        };
        write_diff(&mut page, &self.diff, max_rows, width, "--all shows them", format.into());
        if format == Format::Markdown {
            append_problems(&mut page, &self.diff.problems, usize::MAX);
        }
        page
    }
}

/// Writes at most `max_rows` kernel changes, then the build-wide changes, then the totals. `truncation_hint` explains
/// how to show the omitted rows.
pub fn write_diff(
    page: &mut Page,
    diff: &Diff,
    max_rows: usize,
    name_width: usize,
    truncation_hint: &str,
    audience: Audience,
) {
    let changed_architectures = [&diff.added_architectures[..], &diff.removed_architectures].concat();
    // The kernels of an added or removed architecture are summarized in one line, unless all changes fit in `max_rows`.
    let is_listed =
        |kernel: &Kernel| diff.changes.len() <= max_rows || !changed_architectures.contains(&kernel.get_target_id());
    let listed = diff
        .changes
        .iter()
        .filter_map(|change| Some((change, change.get_kernel().filter(|kernel| is_listed(kernel))?)));
    let shown: Vec<(&Change, &Kernel)> = listed.take(max_rows).collect();
    if !shown.is_empty() {
        let all_names = diff.changes.iter().filter_map(|change| Some(&*change.get_kernel()?.name));
        let names = shorten_names(shown.iter().map(|(_, kernel)| &*kernel.name), all_names, name_width);
        let files = format_file_labels(list_new_files(diff));
        let mut table = Table::new(["Change", "Arch", "File", "Kernel", "What"]);
        for (change, kernel) in &shown {
            let (kind_name, tone) = get_change_label(change);
            table.add_row(cells![
                Cell::from(kind_name).with_tone(tone),
                kernel.format_label(),
                files.get(&*kernel.file).map_or("", String::as_str),
                names[&*kernel.name].as_str(),
                format_change_summary(change, kernel)
            ]);
        }
        page.add_table(table.without_empty_columns());
    }
    if shown.len() < diff.changes.len() {
        page.add_styled_line(
            format!("… and {}: {truncation_hint}.", format_count(diff.changes.len() - shown.len(), "more change")),
            Tone::Faint,
        );
    }
    for (verb, architectures) in [("added", &diff.added_architectures), ("removed", &diff.removed_architectures)] {
        if !architectures.is_empty() {
            page.add_line(format!("Architectures {verb}: {}.", architectures.iter().join(", ")));
        }
    }
    let describe_change = |change: &BuildChange| {
        let format_value = |text: &str| if text.is_empty() { "(none)".to_owned() } else { text.to_owned() };
        match audience.may_see_values(change) {
            true => {
                format!(
                    "The {} changed: {} -> {}.",
                    change.setting,
                    format_value(&change.old),
                    format_value(&change.new)
                )
            }
            false => format!("The {} changed; the JSON lists them.", change.setting),
        }
    };
    for line in diff.build_changes.iter().map(describe_change).dedup().take(max_rows) {
        page.add_line(line);
    }
    if !diff.not_compared.is_empty() {
        let mut metrics = diff
            .not_compared
            .iter()
            .map(|(metric, &kernel_count)| format!("{metric} of {}", format_count(kernel_count, "kernel")));
        page.add_styled_line(
            format!("Not compared, as the values are unknown on one side: {}.", metrics.join(", ")),
            Tone::Faint,
        );
    }
    page.add_line(format_totals(diff));
}

/// Returns the file of each changed kernel of the new side.
pub fn list_new_files(diff: &Diff) -> impl Iterator<Item = &str> {
    diff.changes.iter().filter_map(|change| Some(&*change.new.as_ref()?.file))
}

pub fn format_totals(diff: &Diff) -> String {
    if diff.changes.is_empty() {
        return format!("No change in {}.", format_count(diff.unchanged_count, "kernel"));
    }
    use ChangeKind::*;
    let kinds =
        [Regressed, Improved, Changed, Added, Removed].map(|kind| (diff.count_changes(kind), get_kind_name(kind)));
    let counts = kinds.into_iter().chain([(diff.unchanged_count, "unchanged")]).filter(|(count, _)| *count > 0);
    format!("{}.", counts.map(|(count, name)| format!("{count} {name}")).join(", "))
}

fn get_kind_name(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Regressed => "regressed",
        ChangeKind::Added => "added",
        ChangeKind::Improved => "improved",
        ChangeKind::Changed => "changed",
        ChangeKind::Removed => "removed",
    }
}

fn get_change_label(change: &Change) -> (&'static str, Tone) {
    let tone = match change.kind {
        _ if is_adverse_change(change) => Tone::Bad,
        ChangeKind::Improved => Tone::Good,
        _ => Tone::Plain,
    };
    (get_kind_name(change.kind), tone)
}

fn format_change_summary(change: &Change, kernel: &Kernel) -> String {
    /// A signature can be thousands of characters long.
    const MAX_FINDING_WIDTH: usize = 120;
    if !change.metric_changes.is_empty() {
        return change
            .metric_changes
            .iter()
            .map(|finding| console::truncate_str(&finding.text, MAX_FINDING_WIDTH, "…"))
            .join(", ");
    }
    let terms = kernel.get_terms();
    let costs =
        [(kernel.count_spills(), "spills".to_owned()), (kernel.scratch_bytes, format!("bytes of {}", terms.scratch))];
    let costs =
        costs.into_iter().filter_map(|(amount, unit)| Some(format!("{} {unit}", amount.filter(|&amount| amount > 0)?)));
    let waves = kernel.occupancy.as_ref().map(|occupancy| terms.format_with_waves_unit(&occupancy.format_waves(terms)));
    costs.chain([format!("{} {}", format_optional(kernel.vgprs), terms.vgprs)]).chain(waves).join(", ")
}

fn build_csv_table(diff: &Diff) -> Table {
    type Field = (&'static str, fn(&Kernel) -> Cell);
    const FIELDS: [Field; 8] = [
        ("vgprs", |kernel| kernel.vgprs.into()),
        ("agprs", |kernel| kernel.agprs.into()),
        ("sgprs", |kernel| kernel.sgprs.into()),
        ("vgpr_spills", |kernel| kernel.vgpr_spills.into()),
        ("sgpr_spills", |kernel| kernel.sgpr_spills.into()),
        ("scratch_bytes", |kernel| kernel.scratch_bytes.into()),
        ("lds_bytes", |kernel| kernel.lds_bytes.into()),
        ("waves_per_simd", |kernel| kernel.get_waves_per_simd().into()),
    ];
    // These columns follow the name columns, so that the indices of released columns are stable.
    const TRAILING_FIELDS: [Field; 3] = [
        ("callee_vgpr_spills", |kernel| kernel.callee_vgpr_spills.into()),
        ("spill_store_bytes", |kernel| kernel.spill_store_bytes.into()),
        ("spill_load_bytes", |kernel| kernel.spill_load_bytes.into()),
    ];
    let list_headers =
        |fields: &'static [Field]| fields.iter().flat_map(|(name, _)| [format!("old_{name}"), format!("new_{name}")]);
    let to_headers = |names: [&str; 3]| names.map(String::from);
    let mut table = Table::new(
        to_headers(["kind", "arch", "features"])
            .into_iter()
            .chain(list_headers(&FIELDS))
            .chain(to_headers(["what", "name", "symbol"]))
            .chain(list_headers(&TRAILING_FIELDS)),
    );
    for change in &diff.changes {
        let Some(kernel) = change.get_kernel() else { continue };
        let list_cells = |fields: &'static [Field]| {
            fields.iter().flat_map(|(_, cell)| [&change.old, &change.new].map(|side| side.as_ref().map(cell).into()))
        };
        let findings = change.metric_changes.iter().map(|finding| &finding.text).join(", ");
        let leading_cells = cells![get_kind_name(change.kind), &kernel.arch, &kernel.features];
        table.add_row(
            leading_cells
                .into_iter()
                .chain(list_cells(&FIELDS))
                .chain(cells![findings, &kernel.name, &kernel.symbol])
                .chain(list_cells(&TRAILING_FIELDS)),
        );
    }
    table
}
