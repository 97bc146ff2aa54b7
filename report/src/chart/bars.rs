//! The bar chart that several charts share: one row per build, with its VGPR count as a bar over its occupancy steps.
//!
//! The steps depend on the architecture, wave size and block size, so each row has separate steps and a separate VGPR
//! limit.

use plotters::prelude::*;
use regscope_analysis::Kernel;

use super::{capitalize_first_letter, select_terminology};
use crate::curve::{Curve, Resource};
use crate::draw::palette::{BAND, Color, FOREGROUND, GRID, MUTED, VERMILION};
use crate::draw::{Area, Axis, Chart, DrawResult, Heading, LabelStyle, Marker, WIDTH};
use crate::warning::format_annotation;

/// The maximum row count of a chart, which keeps its height readable.
pub const MAX_BAR_ROWS: usize = 48;

const HEADER_HEIGHT: i32 = 38;
const TITLE_HEIGHT: i32 = 28;
const ROW_HEIGHT: i32 = 27;
const BAND_HEIGHT: i32 = 23;
const BAR_HEIGHT: i32 = 9;
const MAX_LABEL_WIDTH: i32 = 300;
const MAX_ANNOTATION_WIDTH: i32 = 270;
const NUMBER_WIDTH: i32 = 66;
const GAP: i32 = 14;

pub struct RowGroup<'a> {
    pub title: String,
    pub rows: Vec<BarRow<'a>>,
}

pub struct BarRow<'a> {
    label: String,
    kernel: &'a Kernel,
    color: Color,
    annotation: String,
    curve: Option<Curve>,
}

impl<'a> BarRow<'a> {
    pub fn new(label: String, kernel: &'a Kernel, color: Color) -> Self {
        Self {
            label,
            kernel,
            color,
            annotation: format_annotation(kernel),
            curve: Curve::from_kernel(kernel, Resource::Vgprs),
        }
    }

    /// Prepends `note` to the row's annotation.
    pub fn with_note(mut self, note: &str) -> Self {
        self.annotation = [note, &self.annotation].join(", ").trim_matches([',', ' ']).to_owned();
        self
    }

    fn get_vgpr_limit(&self) -> Option<u32> {
        self.kernel.get_limits().map(|limits| limits.max_vgprs)
    }
}

/// The x coordinates and widths of the columns, in pixels.
struct ColumnLayout {
    axis: Axis,
    label_width: i32,
    bar_span: (i32, i32),
    vgprs_end: i32,
    waves_end: i32,
    annotation_start: i32,
}

/// The legend of `heading` must describe the row colors. This function adds the entries for the other markers.
pub fn draw_bar_chart(mut heading: Heading, groups: &[RowGroup]) -> Chart {
    let iter_rows = || groups.iter().flat_map(|group| &group.rows);
    let terms = select_terminology(iter_rows().map(|row| row.kernel));
    let has_mixed_vendors = iter_rows().any(|row| row.kernel.get_terms().waves_unit != terms.waves_unit);
    let steps =
        format!("Steps, in {}{}", terms.waves_unit, if has_mixed_vendors { " (NVIDIA: warps per SM)" } else { "" });
    heading.legend = (heading
        .legend
        .with_entry(Marker::Bands, &steps)
        .with_entry(Marker::VerticalLine(FOREGROUND), "Limit per thread"))
    .with_entry_if(iter_rows().any(|row| row.kernel.is_spilling()), Marker::TriangleUp(VERMILION), "Spills");

    let label_width = LabelStyle::LABEL.measure_max_width(iter_rows().map(|row| &row.label)).min(MAX_LABEL_WIDTH);
    let annotation_start =
        WIDTH - LabelStyle::LABEL.measure_max_width(iter_rows().map(|row| &row.annotation)).min(MAX_ANNOTATION_WIDTH);
    let waves_end = annotation_start - 2 * GAP;
    let vgprs_end = waves_end - NUMBER_WIDTH;
    let end = iter_rows().filter_map(|row| row.get_vgpr_limit().or(row.kernel.vgprs)).max().unwrap_or(0);
    let bar_span = (label_width + 2 * GAP, vgprs_end - NUMBER_WIDTH - GAP);
    let axis = Axis::with_binary_ticks(end, ((bar_span.1 - bar_span.0) / 50).unsigned_abs());
    let columns = ColumnLayout { axis, label_width, bar_span, vgprs_end, waves_end, annotation_start };

    let height = HEADER_HEIGHT + groups.len() as i32 * TITLE_HEIGHT + iter_rows().count() as i32 * ROW_HEIGHT;
    Chart::from_drawing(heading, height, |area| {
        let vgprs = capitalize_first_letter(terms.vgprs);
        LabelStyle::LABEL.align_center().draw_text(
            area,
            &format!("{vgprs} per thread"),
            ((bar_span.0 + bar_span.1) / 2, 10),
        )?;
        axis.draw_labels(area, bar_span, 28)?;
        let (waves, unit_suffix) = terms.waves_unit.split_once(' ').unwrap_or_default();
        LabelStyle::SMALL.align_right().draw_text(area, &vgprs, (vgprs_end, 28))?;
        LabelStyle::SMALL.align_right().draw_text(area, &capitalize_first_letter(waves), (waves_end, 13))?;
        LabelStyle::SMALL.align_right().draw_text(area, unit_suffix, (waves_end, 28))?;
        let mut top = HEADER_HEIGHT;
        for group in groups {
            area.draw(&PathElement::new([(0, top + 1), (WIDTH, top + 1)], GRID.to_stroke_style(1)))?;
            LabelStyle::BOLD.draw_truncated_text(area, &group.title, (0, top + TITLE_HEIGHT / 2), WIDTH)?;
            top += TITLE_HEIGHT;
            for row in &group.rows {
                draw_bar(area, &columns, row, top)?;
                draw_row_labels(area, &columns, row, top + BAND_HEIGHT / 2)?;
                top += ROW_HEIGHT;
            }
        }
        Ok(())
    })
}

fn draw_bar(area: &Area, columns: &ColumnLayout, row: &BarRow, top: i32) -> DrawResult {
    let to_pixel_x = |vgprs: u32| columns.axis.map_to_pixel(vgprs, columns.bar_span);
    let bottom = top + BAND_HEIGHT;
    for (index, step) in row.curve.iter().flat_map(|curve| &curve.steps).enumerate() {
        let (left, right) = (to_pixel_x(step.from), to_pixel_x(step.to));
        area.draw(&Rectangle::new([(left, top), (right, bottom)], [BAND, GRID][index % 2].to_fill_style()))?;
        let (style, waves) = (LabelStyle::new(10).with_color(MUTED).align_center(), step.waves.to_string());
        if style.measure_width(&waves) + 2 <= right - left {
            style.draw_text(area, &waves, ((left + right) / 2, top + 7))?;
        }
    }
    if let Some(allocated) = row.kernel.get_overriding_vgprs() {
        let y = bottom - BAR_HEIGHT / 2 - 1;
        area.draw(&PathElement::new([(to_pixel_x(0), y), (to_pixel_x(allocated), y)], row.color.to_stroke_style(2)))?;
    }
    if let Some(vgprs) = row.kernel.vgprs {
        area.draw(&Rectangle::new(
            [(to_pixel_x(0), bottom - BAR_HEIGHT), (to_pixel_x(vgprs).max(to_pixel_x(0) + 1), bottom)],
            row.color.to_fill_style(),
        ))?;
    }
    match row.get_vgpr_limit() {
        Some(limit) => area.draw(&PathElement::new(
            [(to_pixel_x(limit) + 1, top), (to_pixel_x(limit) + 1, bottom)],
            FOREGROUND.to_stroke_style(2),
        )),
        None => Ok(()),
    }
}

fn draw_row_labels(area: &Area, columns: &ColumnLayout, row: &BarRow, y: i32) -> DrawResult {
    let kernel = row.kernel;
    let draw_number = |style: LabelStyle, text: Option<String>, end| {
        style.align_right().draw_truncated_text(area, text.as_deref().unwrap_or("?"), (end, y), NUMBER_WIDTH - 6)
    };
    LabelStyle::LABEL.draw_truncated_text(area, &row.label, (GAP, y), columns.label_width)?;
    draw_number(LabelStyle::BOLD, kernel.vgprs.map(|vgprs| vgprs.to_string()), columns.vgprs_end)?;
    draw_number(
        LabelStyle::LABEL,
        kernel.occupancy.as_ref().map(|occupancy| occupancy.format_waves(kernel.get_terms())),
        columns.waves_end,
    )?;
    if kernel.is_spilling() {
        Marker::TriangleUp(VERMILION).draw_at(area, (columns.annotation_start - 10, y))?;
    }
    let style = if kernel.is_spilling() { LabelStyle::LABEL } else { LabelStyle::LABEL.with_color(MUTED) };
    style.draw_truncated_text(area, &row.annotation, (columns.annotation_start, y), WIDTH - columns.annotation_start)
}
