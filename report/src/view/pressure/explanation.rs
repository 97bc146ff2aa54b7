//! Formats the register pressure explanation of one kernel as a page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use regscope_analysis::pressure::explanation::{LinePressure, Transfer};
use regscope_analysis::pressure::{InstructionLocation, MoveKind, PressureExplanation};
use regscope_analysis::text::format_count;
use regscope_workflows::pressure::PressureRow;

use crate::layout::{Cell, Page, Table, Tone, cells};
use crate::view::format_file_labels;

/// Limits of terminal output without `--all`.
const MAX_TERMINAL_EXPLANATIONS: usize = 2;
const MAX_TERMINAL_ROWS: usize = 12;
const MAX_REGISTER_RANGES: usize = 4;
const BAR_WIDTH: u32 = 10;

pub fn write_explanations(page: &mut Page, rows: &[PressureRow], show_all: bool) {
    let mut explained: Vec<(&PressureRow, &PressureExplanation)> =
        rows.iter().filter_map(|row| Some((row, row.explanation.as_deref()?))).collect();
    let build_count = explained.len();
    if !show_all && build_count > MAX_TERMINAL_EXPLANATIONS {
        explained
            .sort_by_key(|(row, explanation)| Reverse((row.pressure.spills_in_loops, explanation.peak_live_vgprs)));
        explained.truncate(1);
        page.add_styled_line(
            format!(
                "Showing the worst of {build_count} explanations: --arch selects another, and --all shows them all."
            ),
            Tone::Faint,
        );
    }
    let files = format_file_labels(rows.iter().map(|row| &*row.kernel.file));
    for (row, explanation) in explained {
        let file = files.get(&*row.kernel.file).map(|file| format!(" in {file}")).unwrap_or_default();
        page.add_heading(format!("{} on {}{file}", row.kernel.name, row.kernel.format_label()));
        ExplanationFormatter {
            page,
            row,
            explanation,
            max_rows: if show_all { usize::MAX } else { MAX_TERMINAL_ROWS },
        }
        .write_explanation();
    }
}

/// Formats the explanation of `row` without a heading, with at most `max_rows` rows in each table.
pub fn build_explanation_page(row: &PressureRow, max_rows: usize) -> Page {
    let mut page = Page::default();
    if let Some(explanation) = &row.explanation {
        ExplanationFormatter { page: &mut page, row, explanation, max_rows }.write_explanation();
    }
    page
}

struct ExplanationFormatter<'a> {
    page: &'a mut Page,
    row: &'a PressureRow,
    explanation: &'a PressureExplanation,
    max_rows: usize,
}

impl ExplanationFormatter<'_> {
    fn write_explanation(mut self) {
        let explanation = self.explanation;
        let calls: String = explanation.peak.inlined_at.iter().map(|call| format!(", inlined at {call}")).collect();
        self.page.add_line(format!(
            "At most {} VGPRs are live, at {}{calls}.",
            explanation.peak_live_vgprs, explanation.peak
        ));
        self.write_source_listing();
        self.write_disassembly();
        self.write_live_at_peak();
        self.write_transfers("Spills", &explanation.spills);
        self.write_transfers("Private arrays in scratch, which are not spills", &explanation.private_arrays);
        self.write_next_occupancy_step();
        if !explanation.advice.is_empty() {
            self.page.add_heading("Advice");
        }
        for advice in &explanation.advice {
            self.page.add_line(format!("- {}", advice.text));
        }
    }

    fn write_truncated_table<const N: usize>(&mut self, headers: [&str; N], mut rows: Vec<Vec<Cell>>) {
        let hidden_count = rows.len().saturating_sub(self.max_rows);
        rows.truncate(self.max_rows);
        let mut table = Table::new(headers);
        table.add_rows(rows);
        self.page.add_table(table.without_empty_columns());
        if hidden_count > 0 {
            self.page.add_styled_line(
                format!("… and {}: --all shows them.", format_count(hidden_count, "more row")),
                Tone::Faint,
            );
        }
    }

    /// Lists the lines of each source file with their live register counts, and their text if the file could be read.
    fn write_source_listing(&mut self) {
        for line_uses in self.explanation.lines.chunk_by(|a, b| a.source_line.file == b.source_line.file) {
            let file = &line_uses[0].source_line.file;
            let mut lines: BTreeMap<u32, (Option<&LinePressure>, &str)> =
                line_uses.iter().map(|line_use| (line_use.source_line.line, (Some(line_use), ""))).collect();
            let excerpts = self.row.source.iter().filter(|excerpt| excerpt.file == *file);
            let has_text = excerpts.clone().next().is_some();
            for (line_number, text) in excerpts.flat_map(|excerpt| (excerpt.first_line..=u32::MAX).zip(&excerpt.text)) {
                lines.entry(line_number).or_default().1 = text;
            }
            self.page.add_heading(if has_text {
                file.to_string()
            } else {
                format!("{file} (source text unavailable)")
            });
            let mut listing = vec![("     VGPRs            SGPRs  Line".to_owned(), Tone::Faint)];
            let mut previous = None;
            for (line_number, (line_use, text)) in lines {
                if has_text && previous.replace(line_number).is_some_and(|previous| previous + 1 < line_number) {
                    listing.push((format!("{:>33}", "…"), Tone::Faint));
                }
                let (counts, tone) =
                    line_use.map_or((String::new(), Tone::Plain), |line_use| self.format_line_counts(line_use));
                listing.push((format!("{counts:<27} {line_number:>5}  {text}").trim_end().to_owned(), tone));
            }
            self.page.add_listing(listing);
        }
    }

    fn format_line_counts(&self, line_use: &LinePressure) -> (String, Tone) {
        let (marker, tone) = match line_use {
            LinePressure { is_peak: true, .. } => ("peak".to_owned(), Tone::Bad),
            LinePressure { above_next_step: 0, .. } => (String::new(), Tone::Plain),
            LinePressure { above_next_step, .. } => (format!("+{above_next_step}"), Tone::Warning),
        };
        let filled = line_use
            .live_vgprs
            .saturating_mul(BAR_WIDTH)
            .div_ceil(self.explanation.peak_live_vgprs.max(1))
            .min(BAR_WIDTH);
        let bar = "█".repeat(filled as usize);
        (format!("{marker:<5}{:>5} {bar:<10} {:>5}", line_use.live_vgprs, line_use.live_sgprs), tone)
    }

    fn write_disassembly(&mut self) {
        let explanation = self.explanation;
        if explanation.disassembly.is_empty() {
            return;
        }
        let mut listing = vec![("     VGPRs AGPRs SGPRs   Address".to_owned(), Tone::Faint)];
        let mut previous = None;
        for (index, instruction) in explanation.disassembly.iter().enumerate() {
            let line = instruction.location.to_source_line();
            if let Some(line) = line.as_ref().filter(|_| line != previous) {
                listing.push((format!("{:34}; {line}", ""), Tone::Faint));
            }
            previous = line;
            let (marker, tone) =
                if index == explanation.peak_instruction { ("peak", Tone::Bad) } else { ("", Tone::Plain) };
            let (live, address) = (instruction.live, instruction.location.address);
            listing.push((
                format!(
                    "{marker:<5}{:>5} {:>5} {:>5} {address:>#9x}  {}",
                    live.vgprs, live.agprs, live.sgprs, instruction.text
                ),
                tone,
            ));
        }
        self.page.add_heading("Disassembly, with what is live before each instruction").add_listing(listing);
    }

    fn write_live_at_peak(&mut self) {
        let format_location = |location: &Option<InstructionLocation>, fallback: &str| {
            location.as_ref().map_or(fallback.into(), |location| format!("{location:#}"))
        };
        let rows = self.explanation.live_at_peak.iter().map(|group| {
            let shown_count = group.registers.len().min(MAX_REGISTER_RANGES);
            let registers = group.registers[..shown_count].join(" ")
                + if shown_count < group.registers.len() { " …" } else { "" };
            let defining_instruction = group.defined_by.as_deref().unwrap_or_default();
            cells![
                group.count,
                group.live_range_length,
                format_location(&group.defined_at, "the launch"),
                defining_instruction,
                format_location(&group.next_used_at, "?"),
                registers
            ]
            .into()
        });
        if !self.explanation.live_at_peak.is_empty() {
            self.page.add_heading("Live at the peak, longest-lived first");
            self.write_truncated_table(
                ["VGPRs", "Instructions live", "Defined at", "By", "Next used at", "Registers"],
                rows.collect(),
            );
        }
    }

    /// Writes one row per transfer kind, source line and loop depth, in descending order of loop depth.
    fn write_transfers(&mut self, heading: &str, transfers: &[Transfer]) {
        let mut group_indices = HashMap::new();
        let mut groups: Vec<(&Transfer, usize)> = Vec::new();
        for transfer in transfers {
            let key =
                (transfer.location.iter_lines().collect::<Vec<_>>(), transfer.loop_depth, describe_transfer(transfer));
            let group_index = *group_indices.entry(key).or_insert(groups.len());
            match groups.get_mut(group_index) {
                Some((_, instruction_count)) => *instruction_count += 1,
                None => groups.push((transfer, 1)),
            }
        }
        groups.sort_by_key(|&(first, instruction_count)| Reverse((first.loop_depth, instruction_count)));
        let build_row = |&(first, instruction_count): &(&Transfer, usize)| {
            let depth = Cell::from(first.loop_depth).with_tone_if(first.loop_depth > 0, Tone::Bad);
            cells![instruction_count, depth, describe_transfer(first), format!("{:#}", first.location)].into()
        };
        if !groups.is_empty() {
            self.page.add_heading(heading);
            self.write_truncated_table(
                ["Instructions", "Loop depth", "Kind", "Location"],
                groups.iter().map(build_row).collect(),
            );
        }
    }

    fn write_next_occupancy_step(&mut self) {
        let explanation = self.explanation;
        self.page.add_heading("The next step in occupancy");
        let Some(step) = explanation.next_step else {
            let is_known = self.row.kernel.occupancy.is_some();
            self.page.add_line(if is_known {
                "Fewer VGPRs would not increase occupancy."
            } else {
                "Occupancy is unknown."
            });
            return;
        };
        let other_requirements = if step.needs_more { ", with less LDS or fewer SGPRs too" } else { "" };
        let peak_comparison = match explanation.peak_live_vgprs.saturating_sub(step.vgprs) {
            0 => "The peak is already within that limit".to_owned(),
            excess => format!("The peak is {excess} above that limit"),
        };
        self.page.add_line(format!(
            "{} VGPRs would give {} waves per SIMD{other_requirements}. {peak_comparison}.",
            step.vgprs, step.waves_per_simd
        ));
        let mut lines_over_limit: Vec<&LinePressure> =
            explanation.lines.iter().filter(|line_use| line_use.above_next_step > 0).collect();
        lines_over_limit.sort_by_key(|line_use| Reverse(line_use.above_next_step));
        if !lines_over_limit.is_empty() {
            let build_row = |line_use: &&LinePressure| {
                cells![line_use.above_next_step, line_use.live_vgprs, line_use.source_line.to_string()].into()
            };
            self.write_truncated_table(
                ["Above by", "Live VGPRs", "Line"],
                lines_over_limit.iter().map(build_row).collect(),
            );
        }
    }
}

fn describe_transfer(transfer: &Transfer) -> &'static str {
    match (transfer.kind, transfer.is_indexed) {
        (MoveKind::VgprSpill, _) => "VGPR spill to scratch",
        (MoveKind::VgprReload, _) => "VGPR reload from scratch",
        (MoveKind::SgprSpill, _) => "SGPR spill to a VGPR lane",
        (MoveKind::SgprReload, _) => "SGPR reload from a VGPR lane",
        (MoveKind::AgprCopy, _) => "copy to an AGPR",
        (MoveKind::AgprReload, _) => "copy from an AGPR",
        (MoveKind::ArrayStore, true) => "store at a computed index",
        (MoveKind::ArrayLoad, true) => "load at a computed index",
        (MoveKind::ArrayStore, false) => "store at a fixed index",
        (MoveKind::ArrayLoad, false) => "load at a fixed index",
    }
}
