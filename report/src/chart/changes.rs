//! Side-by-side chart of two builds of each kernel: old and new, or hiprtc and offline.

use regscope_analysis::Kernel;
use regscope_analysis::text::format_count;

use super::bars::{self, BarRow, MAX_BAR_ROWS, RowGroup};
use super::selection::{NameGroup, format_build_label, select_groups};
use super::{capitalize_first_letter, select_terminology};
use crate::draw::palette::{BLUE, ORANGE};
use crate::draw::{Chart, Heading, Legend, Marker};

/// Two builds of a kernel. One side is `None` if the kernel was added or removed.
#[derive(Clone, Copy)]
pub struct KernelPair<'a> {
    sides: [Option<&'a Kernel>; 2],
    representative: &'a Kernel,
}

impl<'a> KernelPair<'a> {
    pub fn new(first: Option<&'a Kernel>, second: Option<&'a Kernel>) -> Option<Self> {
        Some(Self { sides: [first, second], representative: second.or(first)? })
    }
}

/// `pairs` are sorted by decreasing priority. Returns `None` if `pairs` is empty.
pub fn draw_changes(sides: [&str; 2], pairs: Vec<KernelPair>) -> Option<Chart> {
    pairs.first()?;
    let colors = [BLUE, ORANGE];
    let vgprs = capitalize_first_letter(select_terminology(pairs.iter().map(|pair| pair.representative)).vgprs);
    let selection = select_groups(pairs, MAX_BAR_ROWS / 2, |pair| pair.representative);
    let build_group = |name_group| {
        let NameGroup::<KernelPair> { short_name, items } = name_group;
        let builds = [0, 1].map(|side| items.iter().filter_map(|pair| pair.sides[side]).collect::<Vec<_>>());
        let rows = items.iter().flat_map(|pair| [(pair, 0), (pair, 1)]).filter_map(|(pair, side)| {
            let kernel = pair.sides[side]?;
            let note = match pair.sides.map(|side| side.map(|kernel| kernel.vgprs)) {
                [None, _] | [_, None] => format!("{} only", sides[side]),
                [Some(Some(first)), Some(Some(second))] if side == 1 && first != second => {
                    let sign = if second > first { '+' } else { '-' };
                    format!("{sign}{}", format_count(first.abs_diff(second) as usize, kernel.get_terms().vgpr))
                }
                _ => String::new(),
            };
            let label = format!("{} {}", format_build_label(kernel, &builds[side]), sides[side]);
            Some(BarRow::new(label, kernel, colors[side]).with_note(&note))
        });
        RowGroup { title: short_name, rows: rows.collect() }
    };
    let [first, second] = sides;
    let heading = Heading {
        title: format!("{vgprs} and occupancy: {first} beside {second}"),
        subtitle: selection
            .truncation_note
            .unwrap_or_else(|| format!("A difference is counted from {first} to {second}.")),
        legend: Legend::default()
            .with_entry(Marker::SolidFill(colors[0]), first)
            .with_entry(Marker::SolidFill(colors[1]), second),
    };
    Some(bars::draw_bar_chart(heading, &selection.groups.into_iter().map(build_group).collect::<Vec<_>>()))
}
