//! The `spread` chart of a whole library: a histogram of VGPR counts and a breakdown of occupancy limiters per
//! architecture.

use std::collections::BTreeMap;

use plotters::prelude::*;
use regscope_analysis::Kernel;
use regscope_analysis::occupancy::{Limiter, Terminology};
use regscope_analysis::text::format_count;

use super::selection::get_target_sort_key;
use super::{capitalize_first_letter, select_terminology};
use crate::draw::palette::{
    BACKGROUND, BAND, BLUE, Color, FOREGROUND, GREY, GRID, MUTED, ORANGE, PURPLE, SKY, VERMILION, YELLOW,
};
use crate::draw::{Area, Axis, Chart, DrawResult, Heading, LabelStyle, Legend, Marker, WIDTH};

const MAX_ROWS: usize = 64;
const BIN_COUNT: u32 = 64;
const HEADER_HEIGHT: i32 = 40;
const ROW_HEIGHT: i32 = 72;
const BAR_HEIGHT: i32 = 46;
const HISTOGRAM_SPAN: (i32, i32) = (215, 695);
const PERCENTAGE_SPAN: (i32, i32) = (735, WIDTH - 18);

/// The resource that limits a kernel's occupancy. A kernel with several limiters is counted under the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LimiterCategory {
    Vgprs,
    Sgprs,
    Lds,
    Block,
    Unlimited,
    Unknown,
}

impl LimiterCategory {
    fn from_kernel(kernel: &Kernel) -> Self {
        match kernel.occupancy.as_ref().map(|occupancy| occupancy.limiters.first()) {
            Some(Some(Limiter::Vgprs)) => Self::Vgprs,
            Some(Some(Limiter::Sgprs)) => Self::Sgprs,
            Some(Some(Limiter::Lds)) => Self::Lds,
            Some(Some(Limiter::Barriers | Limiter::BlockSlots | Limiter::Block)) => Self::Block,
            Some(None) => Self::Unlimited,
            None => Self::Unknown,
        }
    }

    fn get_color(self) -> Color {
        match self {
            Self::Vgprs => ORANGE,
            Self::Sgprs => YELLOW,
            Self::Lds => SKY,
            Self::Block => PURPLE,
            Self::Unlimited => GRID,
            Self::Unknown => GREY,
        }
    }

    fn format_label(self, terms: &Terminology) -> String {
        let limiter = match self {
            Self::Vgprs => Limiter::Vgprs,
            Self::Sgprs => Limiter::Sgprs,
            Self::Lds => Limiter::Lds,
            Self::Block => Limiter::Block,
            Self::Unlimited => return "Full occupancy".to_owned(),
            Self::Unknown => return "Occupancy unknown".to_owned(),
        };
        format!("Limited by {}", terms.get_limiter_name(limiter))
    }
}

pub fn draw_distribution(kernels: &[Kernel]) -> Chart {
    let mut by_target: BTreeMap<_, Vec<&Kernel>> = BTreeMap::new();
    for run in kernels.chunk_by(|a, b| a.arch == b.arch && a.features == b.features) {
        by_target.entry(get_target_sort_key(&run[0])).or_default().extend(run);
    }
    let terms = select_terminology(kernels);
    let get_vgpr_limit = |kernel: &Kernel| kernel.get_target().map(|target| target.limits.max_vgprs).or(kernel.vgprs);
    let end =
        kernels.iter().filter_map(get_vgpr_limit).max().unwrap_or(0).clamp(BIN_COUNT, 1 << 16).next_power_of_two();
    let (axis, bin_width) = (Axis::with_binary_ticks(end, 8), end / BIN_COUNT);

    let bins = format!("Kernels per {}", format_count(bin_width as usize, terms.vgpr));
    let legend = Legend::default()
        .with_entry(Marker::SolidFill(BLUE), &bins)
        .with_entry_if(kernels.iter().any(Kernel::is_spilling), Marker::TriangleUp(VERMILION), "Some of them spill")
        .with_entry(Marker::VerticalLine(FOREGROUND), "Limit per thread");
    let categories = count_by_category(kernels.iter());
    let legend = categories.keys().fold(legend, |legend, category| {
        legend.with_entry(Marker::SolidFill(category.get_color()), &category.format_label(terms))
    });
    let truncation_note =
        if by_target.len() > MAX_ROWS { format!(", of which {MAX_ROWS} are shown") } else { String::new() };
    let heading = Heading {
        title: format!("{} and occupancy limiters by architecture", capitalize_first_letter(terms.vgprs)),
        subtitle: format!(
            "{} on {}{truncation_note}.",
            format_count(kernels.len(), "kernel"),
            format_count(by_target.len(), "architecture")
        ),
        legend,
    };
    Chart::from_drawing(heading, HEADER_HEIGHT + by_target.len().min(MAX_ROWS) as i32 * ROW_HEIGHT, |area| {
        let draw_caption = |text: &str, (left, right)| {
            LabelStyle::LABEL.align_center().draw_text(area, text, ((left + right) / 2, 10))
        };
        draw_caption(&format!("{} per thread", capitalize_first_letter(terms.vgprs)), HISTOGRAM_SPAN)?;
        draw_caption("Share of kernels, %", PERCENTAGE_SPAN)?;
        axis.draw_labels(area, HISTOGRAM_SPAN, 28)?;
        Axis::with_decimal_ticks(100, 5).draw_labels(area, PERCENTAGE_SPAN, 28)?;
        by_target.values().take(MAX_ROWS).zip(0..).try_for_each(|(kernels, row)| {
            let area = area.margin(HEADER_HEIGHT + row * ROW_HEIGHT, 0, 0, 0);
            draw_summary(&area, kernels)?;
            draw_histogram(&area, kernels, axis, bin_width)?;
            draw_percentages(&area, kernels)
        })
    })
}

fn count_by_category<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> BTreeMap<LimiterCategory, usize> {
    let mut counts = BTreeMap::new();
    kernels.for_each(|kernel| *counts.entry(LimiterCategory::from_kernel(kernel)).or_default() += 1);
    counts
}

fn draw_summary(area: &Area, kernels: &[&Kernel]) -> DrawResult {
    let width = HISTOGRAM_SPAN.0 - 56;
    let mut vgprs: Vec<u32> = kernels.iter().filter_map(|kernel| kernel.vgprs).collect();
    vgprs.sort_unstable();
    let spilling = kernels.iter().filter(|kernel| kernel.is_spilling()).count();
    let spilling = if spilling > 0 { format!(", {spilling} spill") } else { String::new() };
    LabelStyle::BOLD.draw_truncated_text(area, &kernels[0].get_target_id().to_string(), (0, 12), width)?;
    LabelStyle::SMALL.draw_truncated_text(
        area,
        &(format_count(kernels.len(), "kernel") + &spilling),
        (0, 29),
        width,
    )?;
    let Some(max_vgprs) = vgprs.last() else { return Ok(()) };
    LabelStyle::SMALL.draw_truncated_text(
        area,
        &format!("median {}, most {max_vgprs}", vgprs[(vgprs.len() - 1) / 2]),
        (0, 44),
        width,
    )
}

fn draw_histogram(area: &Area, kernels: &[&Kernel], axis: Axis, bin_width: u32) -> DrawResult {
    let (to_pixel_x, base) = (|vgprs: u32| axis.map_to_pixel(vgprs, HISTOGRAM_SPAN), 4 + BAR_HEIGHT);
    // The hardware rounds 1 to 8 VGPRs up to the same allocation, so a bin includes its upper bound.
    let mut bins = [(0, false); BIN_COUNT as usize];
    for (vgprs, kernel) in kernels.iter().filter_map(|kernel| Some((kernel.vgprs?, kernel))) {
        let (count, spills) = &mut bins[(vgprs.saturating_sub(1) / bin_width).min(BIN_COUNT - 1) as usize];
        (*count, *spills) = (*count + 1, *spills || kernel.is_spilling());
    }
    let limit = kernels[0].get_target().map(|target| target.limits.max_vgprs);
    area.draw(&Rectangle::new(
        [(to_pixel_x(0), 4), (to_pixel_x(limit.unwrap_or(u32::MAX)), base)],
        BAND.to_fill_style(),
    ))?;
    for (tick, _) in axis.get_ticks() {
        let x = axis.map_to_pixel(tick, HISTOGRAM_SPAN);
        area.draw(&PathElement::new([(x, 4), (x, base)], BACKGROUND.to_stroke_style(1)))?;
    }
    let max_count = bins.iter().map(|(count, _)| *count).max().unwrap_or(0);
    LabelStyle::SMALL.align_right().draw_text(area, &max_count.to_string(), (to_pixel_x(0) - 5, 9))?;
    LabelStyle::SMALL.align_right().draw_text(area, "0", (to_pixel_x(0) - 5, base - 4))?;
    for ((count, spills), bin) in bins.into_iter().zip(0..).filter(|((count, _), _)| *count > 0) {
        let (left, right) = (to_pixel_x(bin * bin_width), to_pixel_x((bin + 1) * bin_width) - 1);
        // A minimum height of 2 pixels keeps outliers with high VGPR counts visible.
        let height = Axis::with_decimal_ticks(max_count, 1).map_to_pixel(count, (0, BAR_HEIGHT)).max(2);
        area.draw(&Rectangle::new([(left, base - height), (right, base)], BLUE.to_fill_style()))?;
        if spills {
            Marker::TriangleUp(VERMILION).draw_at(area, ((left + right) / 2, base + 7))?;
        }
    }
    limit.map_or(Ok(()), |limit| {
        area.draw(&PathElement::new(
            [(to_pixel_x(limit) + 1, 4), (to_pixel_x(limit) + 1, base)],
            FOREGROUND.to_stroke_style(2),
        ))
    })
}

fn draw_percentages(area: &Area, kernels: &[&Kernel]) -> DrawResult {
    let compute_percent = |count: usize| 100.0 * count as f64 / kernels.len() as f64;
    let to_pixel_x =
        |count: usize| Axis::with_decimal_ticks(100, 5).map_to_pixel(compute_percent(count), PERCENTAGE_SPAN);
    let mut cumulative_count = 0;
    for (category, count) in count_by_category(kernels.iter().copied()) {
        let (left, right) = (to_pixel_x(cumulative_count), to_pixel_x(cumulative_count + count));
        area.draw(&Rectangle::new([(left, 8), (right, 32)], category.get_color().to_fill_style()))?;
        let (style, percent_label) =
            (LabelStyle::new(11).with_color(MUTED).align_center(), format!("{:.0}", compute_percent(count)));
        if style.measure_width(&percent_label) + 2 <= right - left {
            style.draw_text(area, &percent_label, ((left + right) / 2, 42))?;
        }
        cumulative_count += count;
    }
    Ok(())
}
