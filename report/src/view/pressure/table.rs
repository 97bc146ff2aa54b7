//! The pressure table, with one row per kernel.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;
use regscope_analysis::pressure::{Imprecision, LineTableOrigin};
use regscope_analysis::shorten_names;
use regscope_analysis::text::format_count;
use regscope_workflows::pressure::PressureRow;

use crate::layout::{Cell, Page, Table, Tone, cells};
use crate::view::{Format, ViewOptions, format_file_labels};

/// Number of rows that remain when a table of more than `MAX_UNTRUNCATED_ROWS` rows is truncated.
const TRUNCATED_ROW_COUNT: usize = 20;
const MAX_UNTRUNCATED_ROWS: usize = 40;
const MIN_NAME_WIDTH: usize = 30;

pub fn write_table(page: &mut Page, rows: &[PressureRow], options: &ViewOptions) {
    let mut shown: Vec<&PressureRow> = rows.iter().collect();
    let get_severity = |row: &&PressureRow| {
        Reverse((row.pressure.exceeds_declared, row.pressure.spills_in_loops, row.pressure.peak_live_vgprs))
    };
    shown.sort_by_cached_key(get_severity);
    if !options.show_all && rows.len() > MAX_UNTRUNCATED_ROWS {
        shown.truncate(TRUNCATED_ROW_COUNT);
    }
    let files = format_file_labels(rows.iter().map(|row| &*row.kernel.file));
    let get_file_label = |row: &PressureRow| files.get(&*row.kernel.file).map_or("", String::as_str);
    let build_table = |format_name: &(dyn Fn(&PressureRow) -> Cell + Sync)| {
        let headers = [
            "Arch",
            "VGPRs",
            "Peak live",
            "AGPRs of those",
            "Peak SGPRs",
            "Spills in loops",
            "Undecoded",
            "Peak at",
            "File",
            "Kernel",
        ];
        let mut table = Table::new(headers);
        table.add_rows(
            shown
                .par_iter()
                .with_min_len(1024)
                .map(|row| build_cells(row, get_file_label(row), format_name(row)))
                .collect(),
        );
        table.without_empty_columns()
    };
    page.add_table(match options.format {
        Format::Table => {
            let name_width =
                options.terminal_width.saturating_sub(build_table(&|_| "".into()).measure_width()).max(MIN_NAME_WIDTH);
            let distinct_names: HashSet<&str> = rows.iter().map(|row| &*row.kernel.name).collect();
            let names = shorten_names(shown.iter().map(|row| &*row.kernel.name), distinct_names, name_width);
            build_table(&|row| names[&*row.kernel.name].as_str().into())
        }
        _ => build_table(&|row| (&row.kernel.name).into()),
    });
    if shown.len() < rows.len() {
        let hidden = format_count(rows.len() - shown.len(), "more kernel");
        page.add_styled_line(
            format!("… and {hidden}: --all shows them; --kernel and --arch filter them."),
            Tone::Faint,
        );
    }
    write_warnings(page, rows);
    if rows.iter().all(|row| row.explanation.is_none()) {
        let spilling_count = rows.iter().filter(|row| row.pressure.spills_in_loops > 0).count();
        let instructions = rows.iter().map(|row| row.pressure.instructions as usize).sum();
        let (kernels, instructions) = (format_count(rows.len(), "kernel"), format_count(instructions, "instruction"));
        page.add_line(format!(
            "{kernels}, {instructions}: {spilling_count} with spills in loops. --kernel NAME explains one kernel's pressure."
        ));
    }
}

fn build_cells(PressureRow { kernel, pressure, .. }: &PressureRow, file: &str, name: Cell) -> Vec<Cell> {
    let format_nonzero = |number: u32| if number == 0 { Cell::ABSENT } else { number.into() };
    let declared = match kernel.vgprs {
        Some(vgprs) if pressure.exceeds_declared => {
            Cell::from_formatted_number(format!("{vgprs} (writes {})", pressure.written_vgprs)).with_tone(Tone::Bad)
        }
        vgprs => vgprs.into(),
    };

    cells![
        kernel.format_label(),
        declared,
        pressure.peak_live_vgprs,
        format_nonzero(pressure.peak_live_agprs),
        pressure.peak_live_sgprs,
        Cell::from(pressure.spills_in_loops).with_tone_if(pressure.spills_in_loops > 0, Tone::Bad),
        format_nonzero(pressure.undecoded).with_tone_if(pressure.undecoded > 0, Tone::Warning),
        pressure.peak.to_string(),
        file,
        name,
    ]
    .into()
}

fn write_warnings(page: &mut Page, rows: &[PressureRow]) {
    let mut write_warning = |applies: &dyn Fn(&PressureRow) -> bool, text: &str, tone| match rows
        .iter()
        .filter(|row| applies(row))
        .count()
    {
        0 => {}
        kernel_count => _ = page.add_styled_line(format!("In {}, {text}.", format_count(kernel_count, "kernel")), tone),
    };
    write_warning(&|row| row.pressure.exceeds_declared, "the code writes more VGPRs than are declared", Tone::Bad);
    let imprecisions: BTreeSet<Imprecision> = rows.iter().flat_map(|row| &row.pressure.imprecisions).copied().collect();
    for imprecision in imprecisions {
        write_warning(
            &|row| row.pressure.imprecisions.contains(&imprecision),
            imprecision.get_description(),
            Tone::Warning,
        );
    }
    for (origin, text, tone) in [
        (
            LineTableOrigin::ChangedCode,
            "adding line tables changed the machine code: this table is the real build's, and an explanation describes the build with line tables",
            Tone::Warning,
        ),
        (
            LineTableOrigin::NotRead,
            "the peak is an address because the input is large: --lines or --kernel reads its debug info",
            Tone::Faint,
        ),
        (
            LineTableOrigin::None,
            "locations are addresses because there are no line tables: build with -gline-tables-only, or pass the source",
            Tone::Faint,
        ),
    ] {
        write_warning(&|row| row.pressure.line_tables == origin, text, tone);
    }
}

/// Builds the CSV table: all rows, with the JSON keys as column headers.
pub fn build_csv_table(rows: &[PressureRow]) -> Table {
    #[rustfmt::skip]
    let mut table = Table::new([
        "file", "arch", "features", "vgprs", "agprs", "sgprs", "instructions", "undecoded", "peak_live_vgprs",
        "peak_live_agprs", "peak_live_sgprs", "peak_address", "peak_file", "peak_line", "spills_in_loops",
        "agpr_copies_in_loops", "written_vgprs", "exceeds_declared", "compiler", "variant", "name", "symbol",
    ]);
    let build_row = |PressureRow { kernel, pressure, .. }: &PressureRow| {
        let build = kernel.build.as_deref();
        cells![
            &kernel.file,
            &kernel.arch,
            &kernel.features,
            kernel.vgprs,
            kernel.agprs,
            kernel.sgprs,
            pressure.instructions,
            pressure.undecoded,
            pressure.peak_live_vgprs,
            pressure.peak_live_agprs,
            pressure.peak_live_sgprs,
            pressure.peak.address,
            pressure.peak.file.as_ref(),
            pressure.peak.line,
            pressure.spills_in_loops,
            pressure.agpr_copies_in_loops,
            pressure.written_vgprs,
            pressure.exceeds_declared,
            build.map(|build| &*build.compiler),
            build.map(|build| &*build.variant),
            &kernel.name,
            &kernel.symbol,
        ]
        .into()
    };
    table.add_rows(rows.par_iter().with_min_len(1024).map(build_row).collect());
    table
}
