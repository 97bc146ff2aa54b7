//! The view of `occupancy`, and the cells and sentences that other views use for an occupancy.

use regscope_analysis::occupancy::{Limiter, Terminology};
use regscope_analysis::{Occupancy, Target};
use regscope_workflows::occupancy::OccupancyReport;

use super::{Format, View, ViewOptions};
use crate::layout::{Cell, Page, Table, Tone, cells};

pub const FLAT_HEADERS: [&str; 6] = ["block", "workgroups", "waves_per_simd", "percent", "limiters", "cannot_launch"];

/// The cells under [`FLAT_HEADERS`], with the values that JSON has.
pub fn to_flat_cells(occupancy: Option<&Occupancy>) -> [Cell; 6] {
    let Some(occupancy) = occupancy else { return [Cell::UNKNOWN; 6] };
    let Occupancy { block, workgroups, waves_per_simd, percent, .. } = *occupancy;
    let limiters: Vec<&str> = occupancy.limiters.iter().copied().map(Limiter::get_key).collect();
    cells![block, workgroups, waves_per_simd, percent, limiters.join(" "), occupancy.cannot_launch.as_deref()]
}

pub fn append_occupancy(page: &mut Page, target: &Target, cu_mode: bool, occupancy: &Occupancy) {
    let headline_tone = if occupancy.cannot_launch.is_some() { Tone::Bad } else { Tone::Plain };
    for (index, sentence) in occupancy.format_sentences(target, cu_mode).into_iter().enumerate() {
        page.add_styled_line(sentence, if index == 0 { headline_tone } else { Tone::Plain });
    }
}

impl View for OccupancyReport {
    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let occupancy = &self.occupancy;
        if format == Format::Csv {
            let mut table = Table::new(["arch", "vgprs", "wave_size"].into_iter().chain(FLAT_HEADERS));
            table.add_row(
                cells![self.arch, self.vgprs, self.wave_size].into_iter().chain(to_flat_cells(Some(occupancy))),
            );
            return table.into();
        }
        let mut page = Page::default();
        let terms = Terminology::from_vendor(self.target.get_vendor());
        page.add_heading(format!("{}, {} {}, wave{}", self.arch, self.vgprs, terms.vgprs, self.wave_size));
        append_occupancy(&mut page, self.target, self.cu_mode, occupancy);
        page
    }
}
