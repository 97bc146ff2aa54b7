//! `pressure`: live registers, as one row per kernel or as a detailed explanation of one kernel.

mod collect;
mod excerpt;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regscope_analysis::lines::SourceChecksums;
use regscope_analysis::pressure::{DetailLevel, Pressure, PressureExplanation};
use regscope_analysis::{Kernel, Problem, Scan, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;
use crate::input;
use crate::input::InputOptions;
use crate::sharing::{Audience, SharedSources};
use crate::status::CommandReport;
use collect::{PressureCollector, ScanItem};

pub use excerpt::Excerpt;

/// Maximum input size for which line tables are read by default: reading debug info can take as long as analysing the
/// code.
const MAX_BYTES_WITH_LINES: u64 = 8 << 20;

#[derive(Debug, Clone, Default)]
pub struct PressureOptions {
    /// Binaries, archives, wheels, directories or sources.
    pub inputs: Vec<PathBuf>,
    /// A kernel gets an explanation if it is the only match of a pattern in `input.kernels`.
    pub input: InputOptions,
    /// Add the instructions and their live registers to each explanation.
    pub disassembly: bool,
    /// Read line tables even if the inputs are large.
    pub reads_lines: bool,
    /// Directories whose source text may be shared.
    pub source_directories: Vec<PathBuf>,
    /// Determines whether the report may contain the text of files that were not named.
    pub audience: Audience,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PressureReport {
    #[serde(serialize_with = "json::serialize_long_list")]
    pub kernels: Vec<PressureRow>,
    pub problems: Vec<Problem>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Problem>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PressureRow {
    #[serde(flatten)]
    pub kernel: Kernel,
    #[serde(flatten)]
    pub pressure: Pressure,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "story")]
    pub explanation: Option<Box<PressureExplanation>>,
    /// Source text around the explanation's lines, from the files that could be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<Excerpt>,
    /// Source checksums of the code object. `None` unless it is prebuilt and the row has an explanation.
    #[serde(skip)]
    checksums: Option<Arc<SourceChecksums>>,
}

impl PressureRow {
    /// Returns whether any text was removed.
    pub(crate) fn remove_unshared_source(&mut self, shared: &SharedSources) -> bool {
        self.source.extract_if(.., |excerpt| !shared.contains_file(Path::new(&*excerpt.file))).count() > 0
    }
}

impl CommandReport for PressureReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_notes(&self) -> &[Problem] {
        &self.notes
    }
}

pub fn measure_pressure(context: &Context, options: &PressureOptions) -> Result<PressureReport> {
    let PressureOptions { inputs, input, .. } = options;
    input::require_inputs(inputs)?;
    let shared = SharedSources::new(inputs, &options.source_directories)?;
    let (patterns, label) = (&input.kernels.patterns, input::format_paths(inputs));
    let input_bytes: u64 = inputs.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
    let collector = PressureCollector {
        context,
        options: input,
        is_selected: &|kernel| {
            patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(&kernel.name, &kernel.symbol))
        },
        select_names_to_explain: &|kernels| find_uniquely_selected_names(input, kernels),
        reads_lines: options.reads_lines || input_bytes <= MAX_BYTES_WITH_LINES || !patterns.is_empty(),
        explanation_detail: if options.disassembly { DetailLevel::Disassembly } else { DetailLevel::Explanation },
    };
    let Scan { items: mut rows, problems, mut notes, .. } =
        collector.collect_rows(inputs, |scan| input.apply_filters(scan, &label, ScanItem::get_kernel))?;

    if !options.audience.may_see_any_source() {
        let redacted_count: usize = rows.iter_mut().map(|row| usize::from(row.remove_unshared_source(&shared))).sum();
        let note = "the text of files that were not named is left out; --source-dir adds it";
        notes.extend((redacted_count > 0).then(|| Problem::new(label, note)));
    }
    if !patterns.is_empty() && !rows.is_empty() && rows.iter().all(|row| row.explanation.is_none()) {
        context.events.emit_note("--kernel matches several kernels; pass the full name of one for its explanation");
    }
    Ok(PressureReport { kernels: rows, problems, notes })
}

/// Returns each kernel name that is the only match of a `--kernel` pattern.
fn find_uniquely_selected_names(options: &InputOptions, kernels: &[&Kernel]) -> HashSet<Arc<str>> {
    let get_unique_name = |selected: Vec<usize>| {
        let name = &kernels[*selected.first()?].name;
        selected.iter().all(|&index| kernels[index].name == *name).then(|| name.clone())
    };
    options
        .kernels
        .patterns
        .iter()
        .filter_map(|pattern| get_unique_name(pattern.select_kernels(kernels.iter().copied())))
        .collect()
}

/// Returns a row with an explanation for each kernel that `is_selected` accepts, omitting those that cannot be
/// analysed.
pub(crate) fn explain_kernels(
    context: &Context,
    options: &InputOptions,
    inputs: &[PathBuf],
    is_selected: &(dyn Fn(&Kernel) -> bool + Sync),
) -> Result<Vec<PressureRow>> {
    let select_names_to_explain = &|kernels: &[&Kernel]| kernels.iter().map(|kernel| kernel.name.clone()).collect();
    Ok(PressureCollector {
        context,
        options,
        is_selected,
        select_names_to_explain,
        reads_lines: true,
        explanation_detail: DetailLevel::Explanation,
    }
    .collect_rows(inputs, |_| {})?
    .items)
}
