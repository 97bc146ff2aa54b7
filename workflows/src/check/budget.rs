//! `check --write-budget`: writes an initial budget from the current resource counts.

use std::path::PathBuf;

use regscope_analysis::{Problem, gate, write_atomically};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::input::InputOptions;
use crate::inspect::InspectReport;
use crate::status::CommandReport;

#[derive(Debug, Clone, Default)]
pub struct BudgetOptions {
    pub inputs: Vec<PathBuf>,
    pub input: InputOptions,
    /// The budget file, which must not exist.
    pub output_file: PathBuf,
}

pub struct BudgetReport {
    pub kernel_count: usize,
    /// If there are any, the budget would be incomplete, and was not written.
    pub problems: Vec<Problem>,
    pub notes: Vec<Problem>,
}

impl CommandReport for BudgetReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_notes(&self) -> &[Problem] {
        &self.notes
    }
}

pub fn write_budget(context: &Context, options: &BudgetOptions) -> Result<BudgetReport> {
    let path = &options.output_file;
    if path.exists() {
        return Err(Error::BudgetExists(path.clone()));
    }
    let InspectReport { kernels, problems, notes, .. } =
        options.input.read_selected_kernels(context, &options.inputs)?;
    if problems.is_empty() {
        write_atomically(path, gate::draft_budget(&kernels)?.as_bytes()).map_err(Error::from_io("write", path))?;
    }
    Ok(BudgetReport { kernel_count: kernels.len(), problems, notes })
}
