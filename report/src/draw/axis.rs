//! Axes with ticks at powers of two, like GPU limits, and spaced so that their labels do not overlap.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;

use super::palette::{GREY, GRID};
use super::{Area, DrawResult, LabelStyle};

pub type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;

/// A linear axis from zero to `end`.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    end: f64,
    step: f64,
    /// The divisor of the values in tick labels.
    unit: f64,
}

impl Axis {
    /// A power-of-two step, with at most `max_ticks` ticks after the one at zero.
    pub fn with_binary_ticks(end: u32, max_ticks: u32) -> Self {
        Self::with_step(end, u64::from(end.div_ceil(max_ticks)).next_power_of_two())
    }

    /// A step of 1, 2 or 5 times a power of ten, for plain counts.
    pub fn with_decimal_ticks(end: u32, max_ticks: u32) -> Self {
        let mut steps = (0..10).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        Self::with_step(end, steps.find(|step| step * u64::from(max_ticks) >= end.into()).unwrap_or(end.into()))
    }

    fn with_step(end: u32, step: u64) -> Self {
        Self { end: end.max(1).into(), step: step as f64, unit: 1.0 }
    }

    pub fn with_unit(self, unit: u32) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// Each tick's value and label.
    pub fn get_ticks(self) -> impl Iterator<Item = (f64, String)> {
        (0..=(self.end / self.step) as u32)
            .map(move |tick| f64::from(tick) * self.step)
            .map(move |value| (value, self.format_ext(&value)))
    }

    /// Maps `value` linearly to the range `pixels`. Values beyond `end` are clamped.
    pub fn map_to_pixel(self, value: impl Into<f64>, pixels: (i32, i32)) -> i32 {
        pixels.0 + (f64::from(pixels.1 - pixels.0) * (value.into() / self.end).clamp(0.0, 1.0)).round() as i32
    }

    /// Draws the tick labels at height `y`.
    pub fn draw_labels(self, area: &Area, pixels: (i32, i32), y: i32) -> DrawResult {
        self.get_ticks().try_for_each(|(value, label)| {
            LabelStyle::SMALL.align_center().draw_text(area, &label, (self.map_to_pixel(value, pixels), y))
        })
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        self.map_to_pixel(*value, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.get_ticks().map(|(value, _)| value).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        0.0..self.end
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        (value / self.unit).to_string()
    }
}

/// Draws a grid with two labelled axes that fills `area`.
pub fn draw_axes<'a, 'b>(area: &'a Area<'b>, x: (Axis, &str), y: (Axis, &str)) -> DrawResult<Plot<'a, 'b>> {
    let measure_labels = |axis: Axis| LabelStyle::SMALL.measure_max_width(axis.get_ticks().map(|(_, label)| label));
    let mut plot = ChartBuilder::on(area)
        .margin_top(10)
        .margin_left(4)
        .margin_right(measure_labels(x.0) / 2 + 8)
        .x_label_area_size(42)
        .y_label_area_size(measure_labels(y.0) + 34)
        .build_cartesian_2d(x.0, y.0)?;
    plot.configure_mesh()
        .bold_line_style(GRID.to_stroke_style(1))
        .axis_style(GREY.to_stroke_style(1))
        .set_all_tick_mark_size(4)
        .label_style(LabelStyle::SMALL.to_text_style())
        .axis_desc_style(LabelStyle::LABEL.to_text_style())
        .x_desc(x.1)
        .y_desc(y.1)
        .draw()?;
    Ok(plot)
}

/// Converts `point` from the coordinates of `plot` to pixels relative to `area`.
pub fn map_point_to_pixel(area: &Area, plot: &Plot, point: (f64, f64)) -> (i32, i32) {
    let ((x, y), (left, top)) = (plot.backend_coord(&point), area.get_base_pixel());
    (x - left, y - top)
}
