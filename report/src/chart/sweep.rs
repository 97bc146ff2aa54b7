//! Chart of the candidates of a tuning sweep.

use regscope_analysis::text::format_count;
use regscope_analysis::{Kernel, shorten_names};

use super::bars::{self, BarRow, MAX_BAR_ROWS, RowGroup};
use crate::draw::palette::{BLUE, Color, GREY, PURPLE};
use crate::draw::{Chart, Heading, Legend, Marker};

/// Fewer rows would not show the trade-offs of a sweep.
const MIN_ROWS_PER_SWEEP: usize = 4;

pub struct Candidate<'a> {
    /// The tuning parameters of the candidate.
    pub label: String,
    pub kernel: &'a Kernel,
    pub is_baseline: bool,
    pub status: CandidateStatus,
    /// The kernel time measured on a GPU.
    pub seconds: Option<f64>,
}

/// The variants are declared in display order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CandidateStatus {
    ParetoOptimal,
    Dominated,
    CheckFailed,
}

impl CandidateStatus {
    /// The bar color, the legend label and the row annotation.
    fn get_style(self) -> (Color, &'static str, &'static str) {
        match self {
            Self::ParetoOptimal => (BLUE, "No other beats it on every count", "unbeaten"),
            Self::Dominated => (GREY, "Beaten", ""),
            Self::CheckFailed => (PURPLE, "Did not pass its check", "not passed"),
        }
    }
}

/// Each element of `sweeps` holds the candidates of one kernel on one architecture, best first. Returns `None` if there
/// are no candidates.
pub fn draw_sweep(mut sweeps: Vec<Vec<Candidate>>) -> Option<Chart> {
    sweeps.retain(|candidates| !candidates.is_empty());
    let candidate_count: usize = sweeps.iter().map(Vec::len).sum();
    sweeps.truncate(MAX_BAR_ROWS / MIN_ROWS_PER_SWEEP);
    let rows_per_sweep = MAX_BAR_ROWS.checked_div(sweeps.len())?;
    for candidates in &mut sweeps {
        candidates.sort_by_key(|candidate| (!candidate.is_baseline, candidate.status));
        candidates.truncate(rows_per_sweep);
    }
    let shown: Vec<&Candidate> = sweeps.iter().flatten().collect();
    let short_name_map = shorten_names(shown.iter().map(|candidate| &*candidate.kernel.name), [], 90);
    let groups = sweeps.iter().map(|candidates| {
        let kernel = candidates[0].kernel;
        let title = format!("{} on {}", short_name_map[&*kernel.name], kernel.get_target_id());
        RowGroup { title, rows: candidates.iter().map(build_row).collect() }
    });
    let legend = [CandidateStatus::ParetoOptimal, CandidateStatus::Dominated, CandidateStatus::CheckFailed]
        .into_iter()
        .fold(Legend::default(), |legend, status| {
            let (color, entry, _) = status.get_style();
            legend.with_entry_if(
                shown.iter().any(|candidate| candidate.status == status),
                Marker::SolidFill(color),
                entry,
            )
        });
    let ranking = match shown.iter().any(|candidate| candidate.seconds.is_some()) {
        true => "Times were measured on a GPU.",
        false => "Nothing was timed, and more waves are not always faster.",
    };
    let subtitle = format!("{} of {}. {ranking}", shown.len(), format_count(candidate_count, "candidate"));
    Some(bars::draw_bar_chart(
        Heading { title: "Tuning sweep".to_owned(), subtitle, legend },
        &groups.collect::<Vec<_>>(),
    ))
}

fn build_row<'a>(candidate: &Candidate<'a>) -> BarRow<'a> {
    let (color, _, annotation) = candidate.status.get_style();
    let label = format!("{}{}", candidate.label, if candidate.is_baseline { ", as written" } else { "" });
    let time = candidate.seconds.map(|seconds| format!("{:.1} µs", seconds * 1e6)).unwrap_or_default();
    BarRow::new(label, candidate.kernel, color).with_note(&time).with_note(annotation)
}
