//! `diff`: the changes between two builds.

use std::path::{Path, PathBuf};

use regscope_analysis::diff::{Change, ChangeKind, Diff};
use regscope_analysis::{Kernel, Problem, Scan};
use serde::Serialize;

use crate::context::Context;
use crate::error::Result;
use crate::input::InputOptions;
use crate::status::CommandReport;
use crate::{input, sources};

#[derive(Debug, Clone, Default)]
pub struct DiffOptions {
    /// A binary, archive, wheel, directory, source or saved report.
    pub old: PathBuf,
    /// The input to compare with `old`; it may be of a different type.
    pub new: PathBuf,
    pub input: InputOptions,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct DiffReport {
    pub diff: Diff,
    /// Every kernel of both sides, including the unchanged ones.
    #[serde(skip)]
    pub inputs: DiffInputs,
}

impl CommandReport for DiffReport {
    fn get_problems(&self) -> &[Problem] {
        &self.diff.problems
    }

    fn get_notes(&self) -> &[Problem] {
        &self.inputs.notes
    }
}

pub fn diff_builds(context: &Context, options: &DiffOptions) -> Result<DiffReport> {
    let inputs = DiffInputs::read_inputs(context, &options.input, &options.old, std::slice::from_ref(&options.new))?;
    Ok(DiffReport { diff: inputs.compute_diff(), inputs })
}

/// Whether `change` is a regression, or adds a kernel that spills.
pub fn is_adverse_change(change: &Change) -> bool {
    change.kind == ChangeKind::Regressed
        || change.kind == ChangeKind::Added && change.new.as_ref().is_some_and(Kernel::is_spilling)
}

/// The kernels and diagnostics of the old and the new input.
#[derive(Default)]
pub struct DiffInputs {
    pub old: Vec<Kernel>,
    pub new: Vec<Kernel>,
    pub problems: Vec<Problem>,
    /// The first `old_note_count` entries belong to the old input.
    pub notes: Vec<Problem>,
    pub old_note_count: usize,
}

impl DiffInputs {
    pub(crate) fn read_inputs(context: &Context, options: &InputOptions, old: &Path, new: &[PathBuf]) -> Result<Self> {
        input::require_inputs(new)?;
        let old = [old.to_owned()];
        // A compile pool already uses every core, so sources are read sequentially.
        let (old_scan, new_scan) = if old.iter().chain(new).any(|path| sources::is_source(path)) {
            (options.read_all_kernels(context, &old), options.read_all_kernels(context, new))
        } else {
            rayon::join(|| options.read_all_kernels(context, &old), || options.read_all_kernels(context, new))
        };
        // The filters apply to both sides together, so a kernel that only one side contains is reported as added or
        // removed.
        let tag_side = |side: Scan<Kernel>, is_new: bool| side.map(|kernel| (is_new, kernel));
        let (old_scan, new_scan) = (old_scan?, new_scan?);
        let old_note_count = old_scan.notes.len();
        if options.is_unfiltered() {
            let (problems, notes) =
                ([old_scan.problems, new_scan.problems].concat(), [old_scan.notes, new_scan.notes].concat());
            return Ok(Self { old: old_scan.items, new: new_scan.items, problems, notes, old_note_count });
        }
        let mut merged: Scan<(bool, Kernel)> =
            [tag_side(old_scan, false), tag_side(new_scan, true)].into_iter().collect();
        options.apply_filters(&mut merged, "both sides", |(_, kernel)| kernel);
        let (mut old, mut new) = (Vec::new(), Vec::new());
        merged.items.into_iter().for_each(|(is_new, kernel)| if is_new { &mut new } else { &mut old }.push(kernel));
        Ok(Self { old, new, problems: merged.problems, notes: merged.notes, old_note_count })
    }

    /// False if a side could not be read at all, which must not be reported as the removal of all its kernels.
    pub fn is_comparable(&self) -> bool {
        self.problems.is_empty() || !(self.old.is_empty() || self.new.is_empty())
    }

    pub(crate) fn compute_diff(&self) -> Diff {
        let diff = if self.is_comparable() { Diff::between(&self.old, &self.new) } else { Diff::default() };
        Diff { problems: self.problems.clone(), ..diff }
    }
}
