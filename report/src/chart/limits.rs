//! Chart of each kernel's resource usage against the limits that a GPU's driver reports.

use plotters::prelude::*;
use regscope_analysis::Kernel;
use regscope_analysis::text::format_optional;

use super::bars::MAX_BAR_ROWS;
use super::selection::select_groups;
use super::{capitalize_first_letter, select_terminology};
use crate::draw::palette::{BLUE, GRID, VERMILION};
use crate::draw::{Area, Axis, Chart, DrawResult, Heading, LabelStyle, Legend, Marker, WIDTH};

const HEADER_HEIGHT: i32 = 24;
const TITLE_HEIGHT: i32 = 26;
const ROW_HEIGHT: i32 = 32;
const LABEL_WIDTH: i32 = 240;
const COLUMN_WIDTH: i32 = (WIDTH - LABEL_WIDTH) / 4;
const GAP: i32 = 16;

/// A kernel and the limits of a compatible GPU. A limit that the driver does not report is `None`.
pub struct KernelOnDevice<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a str,
    pub vgprs_per_thread: Option<u32>,
    pub registers_per_block: Option<u32>,
    pub lds_bytes_per_block: Option<u32>,
    pub threads_per_block: Option<u32>,
}

impl KernelOnDevice<'_> {
    /// The `(usage, limit)` pair of each column.
    fn get_usage_and_limits(&self) -> [(Option<u32>, Option<u32>); 4] {
        let kernel = self.kernel;
        let block = kernel.occupancy.as_ref().map_or_else(|| kernel.get_default_block(), |occupancy| occupancy.block);
        let lds = kernel.lds_bytes.map(|bytes| bytes.saturating_add(kernel.dynamic_lds_bytes.unwrap_or(0)));
        [
            (kernel.vgprs, self.vgprs_per_thread.or(kernel.get_limits().map(|limits| limits.max_vgprs))),
            (kernel.vgprs.map(|vgprs| vgprs.saturating_mul(block)), self.registers_per_block),
            (lds, self.lds_bytes_per_block),
            (Some(block), self.threads_per_block),
        ]
    }
}

/// `entries` are sorted by decreasing priority. Returns `None` if `entries` is empty.
pub fn draw_limits(entries: Vec<KernelOnDevice>) -> Option<Chart> {
    entries.first()?;
    let terms = select_terminology(entries.iter().map(|entry| entry.kernel));
    let selection = select_groups(entries, MAX_BAR_ROWS, |entry| entry.kernel);
    let default_subtitle = "Limits are the driver's. Where it states none per thread, that one is the architecture's.";
    let heading = Heading {
        title: "Kernels against the limits of their GPUs".to_owned(),
        subtitle: selection.truncation_note.unwrap_or_else(|| default_subtitle.to_owned()),
        legend: (Legend::default()
            .with_entry(Marker::SolidFill(BLUE), "Used")
            .with_entry(Marker::SolidFill(GRID), "Left of the limit"))
        .with_entry(Marker::SolidFill(VERMILION), "Over the limit"),
    };
    let titles = [(terms.vgprs, "thread"), (terms.vgprs, "block"), (terms.lds_bytes, "block"), ("threads", "block")];
    let heights = selection.groups.iter().map(|group| TITLE_HEIGHT + group.items.len() as i32 * ROW_HEIGHT);
    Some(Chart::from_drawing(heading, HEADER_HEIGHT + heights.sum::<i32>(), |area| {
        let get_column_left = |column: i32| LABEL_WIDTH + column * COLUMN_WIDTH + GAP;
        for ((resource, scope), column) in titles.into_iter().zip(0..) {
            let title = capitalize_first_letter(&format!("{}/{scope}", resource.replace("shared memory", "shared")));
            LabelStyle::LABEL.draw_truncated_text(area, &title, (get_column_left(column), 10), COLUMN_WIDTH - GAP)?;
        }
        let mut top = HEADER_HEIGHT;
        for group in &selection.groups {
            area.draw(&PathElement::new([(0, top), (WIDTH, top)], GRID.to_stroke_style(1)))?;
            LabelStyle::BOLD.draw_truncated_text(area, &group.short_name, (0, top + TITLE_HEIGHT / 2), WIDTH)?;
            top += TITLE_HEIGHT;
            for entry in &group.items {
                LabelStyle::LABEL.draw_truncated_text(area, entry.device, (GAP, top + 12), LABEL_WIDTH - GAP)?;
                for ((used, limit), column) in entry.get_usage_and_limits().into_iter().zip(0..) {
                    draw_gauge(area, used, limit, (get_column_left(column), top))?;
                }
                top += ROW_HEIGHT;
            }
        }
        Ok(())
    }))
}

fn draw_gauge(area: &Area, used: Option<u32>, limit: Option<u32>, (left, top): (i32, i32)) -> DrawResult {
    let right = left + COLUMN_WIDTH - GAP;
    LabelStyle::SMALL.draw_text(
        area,
        &format!("{} of {}", format_optional(used), format_optional(limit)),
        (left, top + 6),
    )?;
    let Some((used, limit)) = used.zip(limit) else { return Ok(()) };
    let draw_bar = |end, style| area.draw(&Rectangle::new([(left, top + 15), (end, top + 24)], style));
    draw_bar(right, GRID.to_fill_style())?;
    draw_bar(
        Axis::with_decimal_ticks(limit, 1).map_to_pixel(used, (left, right)),
        if used > limit { VERMILION } else { BLUE }.to_fill_style(),
    )
}
