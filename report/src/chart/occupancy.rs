//! Charts of occupancy against registers, LDS and block size, with a marker at the kernel's actual values.

use plotters::prelude::*;
use regscope_analysis::occupancy::Terminology;
use regscope_analysis::text::format_count;
use regscope_analysis::{Kernel, Vendor};

use super::capitalize_first_letter;
use super::selection::{format_build_label, get_distinct_by_severity, select_groups};
use crate::curve::{Curve, Resource};
use crate::draw::palette::{BLUE, MUTED, VERMILION};
use crate::draw::{self, Area, Axis, Chart, DrawResult, Heading, LabelStyle, Legend, Marker, Plot, WIDTH};
use crate::warning::format_annotation;

const MAX_ROWS: usize = 8;
const PANEL_SIZE: (i32, i32) = (WIDTH / 3, 190);
const PANEL_TOP: i32 = 44;
const ROW_HEIGHT: i32 = PANEL_TOP + PANEL_SIZE.1 + 16;

/// The axes and grid of a panel, without the curve. Many kernels share one frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    resource: Resource,
    limit: u32,
    max_waves: u32,
    vendor: Vendor,
}

impl Frame {
    pub fn new(kernel: &Kernel, curve: &Curve) -> Self {
        Self { resource: curve.resource, limit: curve.limit, max_waves: curve.max_waves, vendor: kernel.get_vendor() }
    }

    fn draw_axes<'a, 'b>(self, area: &'a Area<'b>) -> DrawResult<Plot<'a, 'b>> {
        let terms = Terminology::from_vendor(self.vendor);
        let axis = Axis::with_binary_ticks(self.limit, 5);
        let (axis, unit) = match self.resource {
            Resource::Vgprs => (axis, format!("{} per thread", terms.vgprs)),
            Resource::Lds => (axis.with_unit(1024), format!("KiB of {} per {}", terms.lds, terms.workgroup)),
            Resource::Block => (axis, "threads per block".to_owned()),
        };
        let waves = (Axis::with_binary_ticks(self.max_waves, 5), &*capitalize_first_letter(terms.waves_unit));
        draw::draw_axes(area, (axis, &capitalize_first_letter(&unit)), waves)
    }

    /// Returns the frame's SVG, and its transform from `(amount, waves)` to pixels.
    pub fn render_svg(self) -> (String, Cartesian2d<Axis, Axis>) {
        draw::render_svg(PANEL_SIZE, |area| Ok(self.draw_axes(area)?.as_coord_spec().clone()))
    }
}

/// Formats the amount of `curve.kernel_point`: "136 VGPRs".
pub fn format_caption(kernel: &Kernel, curve: &Curve) -> String {
    let (terms, amount) = (kernel.get_terms(), curve.kernel_point.0);
    match curve.resource {
        Resource::Vgprs => format_count(amount as usize, terms.vgpr),
        Resource::Lds => format!("{amount} {}", terms.lds_bytes),
        Resource::Block => match kernel.max_block.filter(|&bound| bound < curve.limit) {
            Some(bound) => format!("Block of {amount}; launch bound {bound}"),
            None => format!("Block of {amount}"),
        },
    }
}

pub const CURVE_NOTE: &str = "Each curve varies one demand and keeps the others. At zero the kernel cannot launch.";

/// Returns `None` if no kernel has a known occupancy.
pub fn draw_occupancy(kernels: &[Kernel]) -> Option<Chart> {
    let mut known_kernels = get_distinct_by_severity(kernels);
    known_kernels.retain(|kernel| Curve::from_kernel(kernel, Resource::Lds).is_some());
    let selection = select_groups(known_kernels, MAX_ROWS, |kernel| *kernel);
    let rows: Vec<_> =
        selection.groups.iter().flat_map(|group| group.items.iter().map(move |&kernel| (group, kernel))).collect();
    rows.first()?;
    let terms = super::select_terminology(kernels);
    let heading = Heading {
        title: format!("Occupancy against {}, {} and block size", terms.vgprs, terms.lds),
        subtitle: format!("{} {CURVE_NOTE}", selection.truncation_note.as_deref().unwrap_or(""))
            .trim_start()
            .to_owned(),
        legend: Legend::default()
            .with_entry(Marker::Line(BLUE), "Occupancy")
            .with_entry(Marker::Dot(VERMILION), "This kernel"),
    };
    Some(Chart::from_drawing(heading, rows.len() as i32 * ROW_HEIGHT - 16, |area| {
        rows.iter().zip(0..).try_for_each(|((group, kernel), row)| {
            let title = format!("{} on {}", group.short_name, format_build_label(kernel, &group.items));
            draw_row(&draw::create_subarea(area, (0, row * ROW_HEIGHT), (WIDTH, ROW_HEIGHT)), &title, kernel)
        })
    }))
}

fn draw_row(area: &Area, title: &str, kernel: &Kernel) -> DrawResult {
    let terms = kernel.get_terms();
    let waves = kernel.occupancy.as_ref().map(|occupancy| terms.format_with_waves_unit(&occupancy.format_waves(terms)));
    let summary = [waves.unwrap_or_default(), format_annotation(kernel)].join(", ");
    let summary = LabelStyle::LABEL.truncate_text(summary.trim_end_matches([',', ' ']), WIDTH / 2);
    LabelStyle::LABEL.align_right().draw_text(area, &summary, (WIDTH, 10))?;
    LabelStyle::BOLD.draw_truncated_text(
        area,
        title,
        (0, 10),
        WIDTH - LabelStyle::LABEL.measure_width(&summary) - 20,
    )?;
    for (curve, column) in
        Resource::ALL.into_iter().filter_map(|resource| Curve::from_kernel(kernel, resource)).zip(0..)
    {
        let left = column * PANEL_SIZE.0;
        let caption = LabelStyle::LABEL.with_color(MUTED).align_center();
        caption.draw_text(area, &format_caption(kernel, &curve), (left + PANEL_SIZE.0 / 2 + 16, PANEL_TOP - 8))?;
        let panel = draw::create_subarea(area, (left, PANEL_TOP), PANEL_SIZE);
        let mut plot = Frame::new(kernel, &curve).draw_axes(&panel)?;
        plot.draw_series(LineSeries::new(curve.get_points(), BLUE.to_stroke_style(2)))?;
        Marker::Dot(VERMILION).draw_at(
            area,
            draw::map_point_to_pixel(area, &plot, (curve.kernel_point.0.into(), curve.kernel_point.1)),
        )?;
    }
    Ok(())
}
