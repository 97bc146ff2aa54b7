//! `report`: collects what a chart or an HTML page shows. The crate `regscope-report` renders it.

mod explanations;
mod saved;

use std::collections::HashSet;
use std::path::PathBuf;

use itertools::Itertools;
use regscope_analysis::{Kernel, Problem, Scan};

use crate::context::Context;
use crate::error::Result;
use crate::input;
use crate::input::InputOptions;
use crate::sharing::SharedSources;
use crate::status::CommandReport;

pub use explanations::ExplainedKernel;
pub use saved::SavedReport;

/// Maximum number of kernels with a pressure explanation. A library has a lower limit, as its kernel table is large.
const MAX_EXPLANATIONS: usize = 200;
const MAX_LIBRARY_EXPLANATIONS: usize = 32;

#[derive(Debug, Clone, Default)]
pub struct ReportOptions {
    /// Binaries, archives, wheels, directories, sources, or the JSON reports of other commands.
    pub inputs: Vec<PathBuf>,
    pub input: InputOptions,
    /// Directories whose source text may be shared.
    pub source_directories: Vec<PathBuf>,
    pub layout: Layout,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    /// Every chart, with tables and explanations.
    #[default]
    Page,
    /// One chart; `None` selects the default for the inputs.
    Chart(Option<ChartKind>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChartKind {
    /// Registers per kernel and architecture, against the limit and the occupancy steps.
    Registers,
    /// Occupancy against registers, LDS and block size.
    Occupancy,
    /// Live registers along the kernel.
    Pressure,
    /// The spread of registers and limiters per architecture.
    Spread,
    /// Old beside new, or hiprtc beside offline, from a saved diff or comparison.
    Changes,
    /// The candidates of a saved tuning sweep.
    Sweep,
    /// Each kernel against the limits of the GPUs in a saved report of doctor.
    Limits,
}

/// The contents of all inputs, with the text that may not be shared removed.
pub struct CombinedReport {
    pub inputs: Vec<PathBuf>,
    pub kernels: Vec<Kernel>,
    pub saved_reports: Vec<SavedReport>,
    /// In descending order of severity.
    pub explanations: Vec<ExplainedKernel>,
    /// The chart to draw; `None` for a page.
    pub chart: Option<ChartKind>,
    pub problems: Vec<Problem>,
    pub notes: Vec<Problem>,
}

impl CommandReport for CombinedReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_notes(&self) -> &[Problem] {
        &self.notes
    }
}

impl CombinedReport {
    /// Whether the inputs gave problems and nothing else to show.
    pub fn has_only_problems(&self) -> bool {
        !self.problems.is_empty()
            && self.kernels.is_empty()
            && !self.saved_reports.iter().any(SavedReport::has_standalone_section)
    }
}

pub fn collect_report(context: &Context, options: &ReportOptions) -> Result<CombinedReport> {
    let ReportOptions { inputs, input, .. } = options;
    input::require_inputs(inputs)?;
    let shared = SharedSources::new(inputs, &options.source_directories)?;
    let (mut saved_reports, mut code_inputs, mut parse_problems) = (Vec::new(), Vec::new(), Vec::new());
    for path in inputs {
        match SavedReport::read_file(path) {
            Ok(Some(report)) => saved_reports.push(report),
            Ok(None) => code_inputs.push(path.clone()),
            Err(problem) => parse_problems.push(problem),
        }
    }
    let mut scan = input.read_all_kernels(context, &code_inputs)?;
    // A kernel that ran in several launch modes is listed once.
    for mut kernel in saved_reports.iter().flat_map(SavedReport::list_kernels).unique_by(explanations::get_kernel_key) {
        kernel.update_occupancy(input.launch);
        scan.items.push(kernel);
    }
    input.apply_filters(&mut scan, &input::format_paths(inputs), |kernel| kernel);
    let Scan { items: kernels, mut problems, notes, .. } = scan;
    problems.extend(parse_problems);
    problems.iter_mut().for_each(|problem| shared.redact_problem(problem));
    saved_reports.iter_mut().for_each(|saved| saved.redact_private_text(&shared));

    let is_library = is_library(&kernels);
    let chart = match options.layout {
        Layout::Page => None,
        Layout::Chart(requested) => {
            let default_kind = if is_library { ChartKind::Spread } else { ChartKind::Registers };
            requested.or_else(|| saved_reports.iter().find_map(SavedReport::get_chart_kind)).or(Some(default_kind))
        }
    };
    let mut explanations = Vec::new();
    if matches!(chart, None | Some(ChartKind::Pressure)) {
        let max_count = if is_library || chart.is_some() { MAX_LIBRARY_EXPLANATIONS } else { MAX_EXPLANATIONS };
        let saved_rows = saved_reports.iter_mut().flat_map(SavedReport::take_pressure_rows).collect();
        // Machine code is read a second time, which a pipe does not allow.
        code_inputs.retain(|path| path.is_file() || path.is_dir());
        explanations = explanations::explain_pressure(context, &kernels, saved_rows, max_count, input, &code_inputs)?;
        for explained in &mut explanations {
            explained.is_redacted = explained.row.remove_unshared_source(&shared);
        }
    }
    Ok(CombinedReport { inputs: inputs.clone(), kernels, saved_reports, explanations, chart, problems, notes })
}

/// Whether `kernels` has so many distinct names that a distribution is more informative than the most severe kernels.
pub fn is_library(kernels: &[Kernel]) -> bool {
    const NAME_COUNT_THRESHOLD: usize = 64;
    let mut names = HashSet::new();
    kernels.iter().any(|kernel| names.insert(&kernel.name) && names.len() > NAME_COUNT_THRESHOLD)
}
