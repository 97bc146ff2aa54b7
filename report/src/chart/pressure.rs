//! Chart of live registers per instruction, with loops, spills and the next occupancy step.

use std::collections::BTreeSet;

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use regscope_analysis::Kernel;
use regscope_analysis::pressure::{MoveKind, PressureExplanation};

use super::selection::{format_build_label, select_groups};
use crate::draw::palette::{BLUE, FOREGROUND, GREEN, ORANGE, PURPLE, VERMILION};
use crate::draw::{self, Area, Axis, Chart, DrawResult, Heading, LabelStyle, Legend, Marker, WIDTH};

const MAX_ROWS: usize = 6;
const TITLE_HEIGHT: i32 = 42;
/// The height of the spill marker strip and of the reload marker strip, both above the plot.
const STRIP_HEIGHT: i32 = 11;
const PLOT_HEIGHT: i32 = 270;
const ROW_HEIGHT: i32 = TITLE_HEIGHT + 2 * STRIP_HEIGHT + PLOT_HEIGHT + 14;
/// Loops that are nested deeper get the shading of this depth.
const MAX_SHADED_DEPTH: u32 = 4;

const SPILL: Marker = Marker::TriangleUp(VERMILION);
const RELOAD: Marker = Marker::TriangleDown(PURPLE);

/// `explanations` are sorted by decreasing priority.
pub fn draw_pressure(explanations: Vec<(&Kernel, &PressureExplanation)>) -> Chart {
    let selection = select_groups(explanations, MAX_ROWS, |(kernel, _)| *kernel);
    let mut rows = Vec::new();
    for group in &selection.groups {
        let builds: Vec<&Kernel> = group.items.iter().map(|(kernel, _)| *kernel).collect();
        let format_title = |kernel| format!("{} on {}", group.short_name, format_build_label(kernel, &builds));
        rows.extend(group.items.iter().map(|&(kernel, explanation)| (format_title(kernel), kernel, explanation)));
    }
    let has_any =
        |predicate: &dyn Fn(&PressureExplanation) -> bool| rows.iter().any(|(.., explanation)| predicate(explanation));
    let has_marker =
        |marker| has_any(&|explanation| explanation.spills.iter().any(|spill| get_marker(spill.kind) == Some(marker)));
    let legend = Legend::default()
        .with_entry(Marker::Line(BLUE), "Live")
        .with_entry(Marker::Dot(BLUE), "Peak")
        .with_entry(Marker::Line(FOREGROUND), "Allocated")
        .with_entry_if(
            has_any(&|explanation| explanation.next_step.is_some()),
            Marker::DashedLine(GREEN),
            "Next occupancy step",
        )
        .with_entry_if(
            has_any(&|explanation| !explanation.loops.is_empty()),
            Marker::TranslucentFill(ORANGE),
            "Loop, darker if nested",
        )
        .with_entry_if(has_marker(SPILL), SPILL, "Spill")
        .with_entry_if(has_marker(RELOAD), RELOAD, "Reload");
    let default_subtitle = "The registers that hold a value that is still needed, just before each instruction.";
    let subtitle = selection.truncation_note.clone().unwrap_or_else(|| default_subtitle.to_owned());
    let heading = Heading { title: "Live VGPRs along the kernel".to_owned(), subtitle, legend };
    Chart::from_drawing(heading, rows.len() as i32 * ROW_HEIGHT - 14, |area| {
        rows.iter().zip(0..).try_for_each(|((title, kernel, explanation), row)| {
            let area = draw::create_subarea(area, (0, row * ROW_HEIGHT), (WIDTH, ROW_HEIGHT));
            LabelStyle::BOLD.draw_truncated_text(&area, title, (0, 10), WIDTH)?;
            LabelStyle::LABEL.draw_truncated_text(&area, &format_summary(kernel, explanation), (0, 28), WIDTH)?;
            draw_plot(&area, kernel, explanation)
        })
    })
}

/// Copies to AGPRs do not access memory, and get no marker.
fn get_marker(kind: MoveKind) -> Option<Marker> {
    match kind {
        MoveKind::VgprSpill | MoveKind::SgprSpill => Some(SPILL),
        MoveKind::VgprReload | MoveKind::SgprReload => Some(RELOAD),
        _ => None,
    }
}

fn format_summary(kernel: &Kernel, explanation: &PressureExplanation) -> String {
    let terms = kernel.get_terms();
    let allocated = kernel.vgprs.map(|vgprs| format!("{vgprs} allocated"));
    let step = explanation.next_step.map(|step| {
        let qualifier = if step.needs_more { ", with other savings" } else { "" };
        format!(
            "{} would give {}{qualifier}",
            step.vgprs,
            terms.format_with_waves_unit(&step.waves_per_simd.to_string())
        )
    });
    let loop_spill_count =
        explanation.spills.iter().filter(|spill| spill.loop_depth > 0 && get_marker(spill.kind).is_some()).count();
    let spills = (loop_spill_count > 0).then(|| format!("spills and reloads in loops: {loop_spill_count}"));
    let peak = Some(format!("Peak of {} at {}", explanation.peak_live_vgprs, explanation.peak));
    [peak, allocated, step, spills].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn draw_plot(area: &Area, kernel: &Kernel, explanation: &PressureExplanation) -> DrawResult {
    let max_vgprs = explanation.peak_live_vgprs.max(kernel.vgprs.unwrap_or(0));
    let top = f64::from(max_vgprs.saturating_add(max_vgprs / 16 + 1));
    let x = (Axis::with_decimal_ticks(explanation.live_vgprs.len() as u32, 10), "Instructions from the start");
    let panel = draw::create_subarea(area, (0, TITLE_HEIGHT + 2 * STRIP_HEIGHT), (WIDTH, PLOT_HEIGHT));
    let plot = draw::draw_axes(&panel, x, (Axis::with_binary_ticks(top as u32, 8), "VGPRs per thread"))?;
    let to_pixel = |instruction: usize, vgprs: f64| draw::map_point_to_pixel(area, &plot, (instruction as f64, vgprs));

    // Many instructions can map to one pixel column. Each column shows their maximum loop depth and maximum live VGPR
    // count.
    let (left, right) = (to_pixel(0, 0.0).0, to_pixel(usize::MAX, 0.0).0);
    let get_column_range = |first: usize, last: usize| {
        let start = to_pixel(first, 0.0).0 - left;
        start as usize..(to_pixel(last.saturating_add(1), 0.0).0 - left).max(start + 1) as usize
    };
    let (mut depths, mut live) = (vec![0; (right - left + 1) as usize], vec![0; (right - left + 1) as usize]);
    let update_maximum = |cells: &mut [u32], value: u32| cells.iter_mut().for_each(|cell| *cell = value.max(*cell));
    explanation.loops.iter().for_each(|loop_range| {
        update_maximum(
            &mut depths[get_column_range(loop_range.first, loop_range.last)],
            loop_range.depth.min(MAX_SHADED_DEPTH),
        )
    });
    explanation
        .live_vgprs
        .iter()
        .enumerate()
        .for_each(|(index, &vgprs)| update_maximum(&mut live[get_column_range(index, index)], vgprs));
    live.pop();

    let to_pixel_y = |vgprs: f64| to_pixel(0, vgprs).1;
    for (from, to, depth) in encode_runs(&depths, left).filter(|(.., depth)| *depth > 0) {
        area.draw(&Rectangle::new(
            [(from, to_pixel_y(top)), (to, to_pixel_y(0.0))],
            ORANGE.to_translucent_style(depth),
        ))?;
    }
    let outline: Vec<_> = encode_runs(&live, left)
        .flat_map(|(from, to, vgprs)| [from, to].map(|x| (x, to_pixel_y(vgprs.into()))))
        .collect();
    area.draw(&PathElement::new(outline, BLUE.to_stroke_style(2)))?;
    let get_horizontal_line = |vgprs: u32| [(left, to_pixel_y(vgprs.into())), (right, to_pixel_y(vgprs.into()))];
    if let Some(vgprs) = kernel.vgprs {
        area.draw(&PathElement::new(get_horizontal_line(vgprs), FOREGROUND.to_stroke_style(2)))?;
    }
    if let Some(step) = explanation.next_step {
        area.draw(&DashedPathElement::new(get_horizontal_line(step.vgprs), 7, 4, GREEN.to_stroke_style(2)))?;
    }
    for (marker, strip) in [(SPILL, 0), (RELOAD, 1)] {
        let marked = explanation.spills.iter().filter(|spill| get_marker(spill.kind) == Some(marker));
        for x in marked.map(|spill| to_pixel(spill.instruction, 0.0).0 / 4 * 4 + 2).collect::<BTreeSet<_>>() {
            marker.draw_at(area, (x, TITLE_HEIGHT + 10 + strip * STRIP_HEIGHT))?;
        }
    }
    Marker::Dot(BLUE).draw_at(area, to_pixel(explanation.peak_instruction, explanation.peak_live_vgprs.into()))
}

/// Run-length encodes `columns` as `(start_x, end_x, value)`, with the first column at x = `left`.
fn encode_runs(columns: &[u32], left: i32) -> impl Iterator<Item = (i32, i32, u32)> {
    columns.chunk_by(u32::eq).scan(left, |x, run| {
        let from = std::mem::replace(x, *x + run.len() as i32);
        Some((from, *x, run[0]))
    })
}
