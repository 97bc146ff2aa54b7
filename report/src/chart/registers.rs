//! Chart of each kernel's VGPR count per architecture, against the VGPR limit and the occupancy steps.

use indexmap::IndexSet;
use regscope_analysis::Kernel;

use super::bars::{self, BarRow, MAX_BAR_ROWS, RowGroup};
use super::selection::{NameGroup, format_build_label, get_compiler_name, get_distinct_by_severity, select_groups};
use super::{capitalize_first_letter, select_terminology};
use crate::draw::palette::{BLUE, GREEN, ORANGE, PURPLE};
use crate::draw::{Chart, Heading, Legend, Marker};

/// A chart may exceed `MAX_BAR_ROWS`, up to this row count, only if it then shows every build.
const MAX_UNTRUNCATED_ROWS: usize = 256;

/// Builds by different compilers are adjacent, with one color per compiler.
pub fn draw_registers(kernels: &[Kernel]) -> Chart {
    let builds = get_distinct_by_severity(kernels);
    let max_rows = if builds.len() <= MAX_UNTRUNCATED_ROWS { MAX_UNTRUNCATED_ROWS } else { MAX_BAR_ROWS };
    let selection = select_groups(builds, max_rows, |kernel| *kernel);
    let terms = select_terminology(kernels);
    let shown_kernels = selection.groups.iter().flat_map(|build_group| &build_group.items);
    let compilers: IndexSet<Option<&str>> = shown_kernels.map(|kernel| get_compiler_name(kernel)).collect();
    let get_color = |index: usize| [BLUE, ORANGE, GREEN, PURPLE][index % 4];
    let legend = compilers.iter().enumerate().fold(Legend::default(), |legend, (index, compiler)| {
        let usage_label = format!("{} used", capitalize_first_letter(terms.vgprs));
        legend.with_entry(
            Marker::SolidFill(get_color(index)),
            &compiler.map_or(usage_label.clone(), |compiler| format!("{usage_label}, {compiler}")),
        )
    });
    let build_group = |name_group| {
        let NameGroup::<&Kernel> { short_name, items } = name_group;
        let build_row = |kernel| {
            BarRow::new(
                format_build_label(kernel, &items),
                kernel,
                get_color(compilers.get_index_of(&get_compiler_name(kernel)).unwrap_or(0)),
            )
        };
        RowGroup { title: short_name, rows: items.iter().copied().map(build_row).collect() }
    };
    let heading = Heading {
        title: format!("{} against the limit and the occupancy steps", capitalize_first_letter(terms.vgprs)),
        subtitle: selection.truncation_note.unwrap_or_else(|| {
            "Each step shows the waves that fit with that many registers, at the kernel's own block size.".to_owned()
        }),
        legend,
    };
    bars::draw_bar_chart(heading, &selection.groups.into_iter().map(build_group).collect::<Vec<_>>())
}
