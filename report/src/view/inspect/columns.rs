//! The columns of the table of kernels.

use std::collections::HashSet;

use rayon::prelude::*;
use regscope_analysis::target::AgprFile;
use regscope_analysis::text::format_optional;
use regscope_analysis::{Kernel, Occupancy, SpillUnit, Vendor, shorten_names};

use crate::layout::{Cell, Table, Tone, cells};
use crate::view::{format_file_labels, occupancy};

/// Columns up to `MAX_MINOR_PRIORITY` are dropped to give kernel names `PREFERRED_NAME_WIDTH` characters; the others
/// only to give them `MIN_NAME_WIDTH`.
const PREFERRED_NAME_WIDTH: usize = 56;
const MIN_NAME_WIDTH: usize = 28;
const MAX_MINOR_PRIORITY: u8 = 4;

struct Column {
    header: &'static str,
    /// `None` if the column does not apply to NVIDIA.
    nvidia_header: Option<&'static str>,
    /// Columns are dropped in ascending order of priority; those with `REQUIRED_PRIORITY` never are.
    priority: u8,
    format_cell: fn(&Kernel) -> Cell,
}

const REQUIRED_PRIORITY: u8 = u8::MAX;

const fn define_column(
    header: &'static str,
    nvidia_header: Option<&'static str>,
    priority: u8,
    format_cell: fn(&Kernel) -> Cell,
) -> Column {
    Column { header, nvidia_header, priority, format_cell }
}

const COLUMNS: [Column; 19] = [
    define_column("Arch", Some("Arch"), REQUIRED_PRIORITY, |kernel| kernel.get_target_id().to_string().into()),
    define_column("Build", Some("Build"), REQUIRED_PRIORITY, format_build),
    define_column("VGPRs", Some("Registers"), REQUIRED_PRIORITY, |kernel| {
        format_register_count(kernel.vgprs, kernel.get_overriding_vgprs())
    }),
    define_column("Limit", Some("Limit"), 4, |kernel| kernel.get_target().map(|target| target.limits.max_vgprs).into()),
    define_column("AGPRs", None, 9, format_agprs),
    define_column("SGPRs", None, 8, |kernel| format_register_count(kernel.sgprs, kernel.get_overriding_sgprs())),
    define_column("Spills v/s", Some("Spill bytes st/ld"), REQUIRED_PRIORITY, format_spills),
    define_column("Scratch", Some("Stack"), REQUIRED_PRIORITY, format_scratch),
    define_column("LDS", Some("Shared"), 11, format_lds),
    define_column("Wave", None, 3, |kernel| kernel.wave_size.into()),
    define_column("Mode", None, 2, |kernel| kernel.mode.map_or(Cell::ABSENT, |mode| mode.get_name().into())),
    define_column("Bound", Some("Bound"), 5, |kernel| kernel.max_block.into()),
    define_column("Block", Some("Block"), REQUIRED_PRIORITY, |kernel| {
        kernel.occupancy.as_ref().map(|occupancy| occupancy.block).into()
    }),
    define_column("Waves", Some("Warps"), REQUIRED_PRIORITY, format_waves),
    define_column("Occ", Some("Occ"), 7, |kernel| {
        kernel.occupancy.as_ref().map(|occupancy| Cell::from_formatted_number(occupancy.format_percent())).into()
    }),
    define_column("Limiter", Some("Limiter"), 10, format_limiter),
    define_column("Warning", Some("Warning"), REQUIRED_PRIORITY, describe_unlaunchable_bound),
    define_column("Next step", Some("Next step"), 1, format_next_step),
    define_column("File", Some("File"), 6, |kernel| (&kernel.file).into()),
];

/// Builds the table for `shown`, which are kernels of one vendor. If `width` is set, names are shortened while staying
/// unique within `all_kernels`, and columns are dropped until the table fits.
pub fn build_table(shown: &[&Kernel], all_kernels: &[Kernel], width: Option<usize>) -> Table {
    let vendor = shown.first().map(|kernel| kernel.get_vendor()).unwrap_or_default();
    let files = format_file_labels(all_kernels.iter().map(|kernel| &*kernel.file));
    let get_header = |column: &Column| match vendor {
        Vendor::Amd => Some(column.header),
        Vendor::Nvidia => column.nvidia_header,
    };
    let mut columns: Vec<&Column> = COLUMNS
        .iter()
        .filter(|column| get_header(column).is_some() && (!files.is_empty() || column.header != "File"))
        .collect();
    let format_cell = |column: &Column, kernel: &Kernel| match (column.header, width) {
        ("File", Some(_)) => files[&*kernel.file].as_str().into(),
        _ => (column.format_cell)(kernel),
    };
    let build_with_columns = |columns: &[&Column], format_name: &(dyn Fn(&Kernel) -> Cell + Sync)| {
        let mut table = Table::new(columns.iter().filter_map(|column| get_header(column)).chain(["Kernel"]));
        let build_row = |kernel: &&Kernel| {
            columns.iter().map(|column| format_cell(column, kernel)).chain([format_name(kernel)]).collect()
        };
        table.add_rows(shown.par_iter().with_min_len(1024).map(build_row).collect());
        table.without_empty_columns()
    };
    let Some(width) = width else { return build_with_columns(&columns, &|kernel| (&kernel.name).into()) };

    let mut column_widths: Vec<usize> =
        columns.iter().map(|column| build_with_columns(&[column], &|_| "".into()).measure_width()).collect();
    let longest_name = shown.iter().map(|kernel| regscope_analysis::strip_parameters(&kernel.name).len()).max();
    let get_required_name_width = |priority| {
        longest_name.unwrap_or(0).min(if priority <= MAX_MINOR_PRIORITY {
            PREFERRED_NAME_WIDTH
        } else {
            MIN_NAME_WIDTH
        })
    };
    while let Some(lowest_index) = (0..columns.len()).min_by_key(|&index| columns[index].priority)
        && columns[lowest_index].priority != REQUIRED_PRIORITY
        && column_widths.iter().sum::<usize>() + get_required_name_width(columns[lowest_index].priority) > width
    {
        columns.remove(lowest_index);
        column_widths.remove(lowest_index);
    }
    let name_width = width.saturating_sub(column_widths.iter().sum()).max(MIN_NAME_WIDTH / 2);
    let distinct_names: HashSet<&str> = all_kernels.iter().map(|kernel| &*kernel.name).collect();
    let names = shorten_names(shown.iter().map(|kernel| &*kernel.name), distinct_names, name_width);
    build_with_columns(&columns, &|kernel| names[&*kernel.name].as_str().into())
}

/// Builds the CSV table: all fields, with the JSON keys as column headers.
pub fn build_csv_table(kernels: &[Kernel]) -> Table {
    #[rustfmt::skip]
    let leading = [
        "file", "arch", "features", "vgprs", "agprs", "sgprs", "vgpr_spills", "sgpr_spills", "scratch_bytes",
        "dynamic_stack", "lds_bytes", "dynamic_lds_bytes", "wave_size", "mode", "max_block", "required_block",
        "allocated_vgprs", "allocated_sgprs", "code_bytes",
    ];
    #[rustfmt::skip]
let trailing = [
        "compiler", "variant", "name", "symbol", "callee_vgpr_spills", "has_unresolved_calls", "spill_store_bytes",
        "spill_load_bytes", "uses_dynamic_lds", "is_upper_bound", "cannot_launch_at_bound",
    ];
    let mut table = Table::new(leading.into_iter().chain(occupancy::FLAT_HEADERS).chain(trailing));
    let build_row = |kernel: &Kernel| {
        let leading = cells![
            &kernel.file,
            &kernel.arch,
            &kernel.features,
            kernel.vgprs,
            kernel.agprs,
            kernel.sgprs,
            kernel.vgpr_spills,
            kernel.sgpr_spills,
            kernel.scratch_bytes,
            kernel.dynamic_stack,
            kernel.lds_bytes,
            kernel.dynamic_lds_bytes,
            kernel.wave_size,
            kernel.mode.map(|mode| mode.get_name().to_lowercase()),
            kernel.max_block,
            kernel.required_block.map(|[x, y, z]| format!("{x}x{y}x{z}")),
            kernel.allocated_vgprs,
            kernel.allocated_sgprs,
            kernel.code_bytes,
        ];
        let build = kernel.build.as_deref();
        let trailing = cells![
            build.map(|build| &*build.compiler),
            build.map(|build| &*build.variant),
            &kernel.name,
            &kernel.symbol,
            kernel.callee_vgpr_spills,
            kernel.has_unresolved_calls,
            kernel.spill_store_bytes,
            kernel.spill_load_bytes,
            kernel.uses_dynamic_lds,
            kernel.occupancy.as_ref().map(|occupancy| occupancy.is_upper_bound),
            kernel.occupancy.as_ref().and_then(|occupancy| occupancy.cannot_launch_at_bound.as_deref())
        ];
        leading.into_iter().chain(occupancy::to_flat_cells(kernel.occupancy.as_ref())).chain(trailing).collect()
    };
    table.add_rows(kernels.par_iter().with_min_len(1024).map(build_row).collect());
    table
}

fn format_build(kernel: &Kernel) -> Cell {
    kernel
        .build
        .as_ref()
        .map_or(Cell::ABSENT, |build| format!("{} {}", build.compiler, build.variant).trim_end().into())
}

/// Formats `24 (176)` if the metadata states 24 registers and the kernel descriptor allocates 176.
fn format_register_count(stated: Option<u32>, allocated: Option<u32>) -> Cell {
    allocated.map_or_else(
        || stated.into(),
        |allocated| Cell::from_formatted_number(format!("{} ({allocated})", format_optional(stated))),
    )
}

fn format_agprs(kernel: &Kernel) -> Cell {
    let has_none = kernel.get_target().is_some_and(|target| target.limits.agpr_file == AgprFile::None);
    if has_none { Cell::ABSENT } else { kernel.agprs.into() }
}

fn format_spills(kernel: &Kernel) -> Cell {
    let (stores, others, units_per_spill) = match kernel.get_vendor().get_info().spill_unit {
        SpillUnit::Bytes => (kernel.spill_store_bytes, kernel.spill_load_bytes, 4),
        SpillUnit::Registers => (kernel.vgpr_spills, kernel.sgpr_spills, 1),
    };
    let in_callees = kernel
        .callee_vgpr_spills
        .filter(|&spills| spills > 0)
        .map(|spills| format!("+{}", spills.saturating_mul(units_per_spill)));
    let unresolved = if kernel.has_unresolved_calls { "+?" } else { "" };
    let text = format!(
        "{}{}{unresolved}/{}",
        format_optional(stores),
        in_callees.unwrap_or_default(),
        format_optional(others)
    );
    Cell::from_formatted_number(text)
        .with_tone_if(kernel.is_spilling(), Tone::Warning)
        .with_tone_if(kernel.count_memory_spills() > 0, Tone::Bad)
}

fn format_scratch(kernel: &Kernel) -> Cell {
    match (kernel.scratch_bytes, kernel.dynamic_stack) {
        (Some(bytes), Some(true)) => Cell::from_formatted_number(format!(">={bytes}")).with_tone(Tone::Warning),
        (bytes, _) => Cell::from(bytes).with_tone_if(bytes > Some(0), Tone::Warning),
    }
}

fn format_lds(kernel: &Kernel) -> Cell {
    match kernel.dynamic_lds_bytes {
        None if kernel.has_unknown_dynamic_lds() => {
            Cell::from_formatted_number(format!("{}+?", format_optional(kernel.lds_bytes)))
        }
        None | Some(0) => kernel.lds_bytes.into(),
        Some(dynamic) => Cell::from_formatted_number(format!("{}+{dynamic}", format_optional(kernel.lds_bytes))),
    }
}

fn format_waves(kernel: &Kernel) -> Cell {
    let format_cell = |occupancy: &Occupancy| {
        Cell::from_formatted_number(occupancy.format_waves(kernel.get_terms()))
            .with_tone_if(occupancy.workgroups == 0, Tone::Bad)
    };
    kernel.occupancy.as_ref().map(format_cell).into()
}

fn format_limiter(kernel: &Kernel) -> Cell {
    match kernel.occupancy.as_ref().map(|occupancy| kernel.get_terms().format_limiters(occupancy)) {
        Some(limiters) if limiters.is_empty() => Cell::ABSENT,
        limiters => limiters.into(),
    }
}

fn describe_unlaunchable_bound(kernel: &Kernel) -> Cell {
    let bound = kernel.max_block.filter(|_| kernel.is_unlaunchable_at_bound());
    bound
        .map_or(Cell::ABSENT, |bound| Cell::from(format!("cannot launch at its bound of {bound}")).with_tone(Tone::Bad))
}

fn format_next_step(kernel: &Kernel) -> Cell {
    let next = kernel
        .occupancy
        .as_ref()
        .filter(|occupancy| !occupancy.is_upper_bound)
        .and_then(|occupancy| occupancy.next.as_ref());
    next.map_or(Cell::ABSENT, |next| kernel.get_terms().format_brief_next_step(next).into())
}
