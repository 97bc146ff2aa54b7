//! The tabs of the HTML page that show saved reports.

use itertools::Itertools;
use maud::html;
use regscope_analysis::text::format_count;
use regscope_analysis::{Kernel, Problem};
use regscope_workflows::Audience;
use regscope_workflows::compare::CompareReport;
use regscope_workflows::report::SavedReport;
use regscope_workflows::tune::TuneReport;

use super::charts::build_saved_chart;
use crate::layout::Page;
use crate::layout::html::{ListingKind, MAX_ROWS, render_page, sanitize_text};
use crate::page;
use crate::page::Section;
use crate::view::diff::{format_totals, write_diff};
use crate::view::doctor::build_gpu_table;
use crate::view::run::format_summaries;
use crate::view::{Format, View, ViewOptions, append_problems};

const NAME_WIDTH: usize = 80;

/// Builds the tab of `saved`. A pressure report has none: its explanations appear in the kernel views.
pub fn build_section(saved: &SavedReport, kernels: &[Kernel]) -> Option<Section> {
    let options = ViewOptions { show_all: true, ..Format::Markdown.into() };
    let with_problems = |mut page: Page, problems: &[Problem]| {
        append_problems(&mut page, problems, MAX_ROWS);
        page
    };
    let (title, summary, page) = match saved {
        SavedReport::Diff(diff) => {
            let mut page = Page::default();
            write_diff(&mut page, diff, MAX_ROWS, NAME_WIDTH, "the saved JSON has them", Audience::Page);
            ("Diff", format_totals(diff), with_problems(page, &diff.problems))
        }
        SavedReport::Runs(report) => {
            ("Runs", format_summaries(report).into_iter().map(|(text, _)| text).join(" "), report.to_page(&options))
        }
        SavedReport::Comparisons(report) => {
            ("Comparison", summarize_comparisons(report), with_problems(report.to_page(&options), &report.problems))
        }
        SavedReport::Sweeps(report) => {
            ("Tuning", summarize_sweeps(report), with_problems(report.to_page(&options), &report.problems))
        }
        SavedReport::Devices(devices) if !devices.is_empty() => {
            ("GPUs", devices.iter().join(", "), build_gpu_table(devices).into())
        }
        SavedReport::Devices(_) | SavedReport::Pressure(_) => return None,
    };
    let figure = build_saved_chart(saved, kernels).as_ref().map(page::render_figure).unwrap_or_default();
    let summary = sanitize_text(&summary);
    let body = html! { p { (summary) } (figure) (render_page(&page, ListingKind::Messages)) };
    Some(Section { title: title.to_owned(), summary, has_warning: saved.has_warning(), body })
}

fn summarize_comparisons(CompareReport { comparisons, .. }: &CompareReport) -> String {
    let differing_count = comparisons.iter().filter(|comparison| !comparison.equal).count();
    let causes =
        comparisons.iter().flat_map(|comparison| &comparison.causes).map(|cause| &cause.setting).unique().join(", ");
    let causes = if causes.is_empty() { causes } else { format!(" Cause: {causes}.") };
    format!("The builds differ for {differing_count} of {}.{causes}", format_count(comparisons.len(), "kernel"))
}

fn summarize_sweeps(TuneReport { sweeps, .. }: &TuneReport) -> String {
    let best_candidates = sweeps.iter().filter_map(|sweep| sweep.candidates.first());
    let improved_count = best_candidates.filter(|best| best.is_recommended && !best.is_original).count();
    format!(
        "For {improved_count} of {}, a change ranks above the source as written.",
        format_count(sweeps.len(), "kernel")
    )
}
