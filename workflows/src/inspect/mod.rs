//! `inspect`: resources, occupancy and limiter per kernel.

mod order;

use std::path::PathBuf;

use regscope_analysis::text::format_count;
use regscope_analysis::{Kernel, Problem};

use crate::context::Context;
use crate::error::Result;
use crate::input;
use crate::input::InputOptions;
use crate::status::CommandReport;

pub use order::{SortKey, is_single_kernel, sort_indices_by_severity};
pub use regscope_analysis::Report as InspectReport;

#[derive(Debug, Clone, Default)]
pub struct InspectOptions {
    /// Binaries, archives, wheels, directories, sources or saved reports.
    pub inputs: Vec<PathBuf>,
    pub input: InputOptions,
    /// Keep only the kernels that are known to spill.
    pub only_spilling: bool,
    /// `None` keeps the order of the inputs.
    pub sort: Option<SortKey>,
    pub reverse: bool,
}

impl CommandReport for InspectReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }

    fn get_notes(&self) -> &[Problem] {
        &self.notes
    }
}

pub fn inspect_kernels(context: &Context, options: &InspectOptions) -> Result<InspectReport> {
    let mut report = options.input.read_selected_kernels(context, &options.inputs)?;
    if options.only_spilling {
        let unknown_count =
            report.kernels.iter().filter(|kernel| !kernel.is_spilling() && kernel.has_unknown_spills()).count();
        if unknown_count > 0 {
            let note =
                format!("the spills of {} are not stated, so they are left out", format_count(unknown_count, "kernel"));
            report.notes.push(Problem::new(input::format_paths(&options.inputs), note));
        }
        report.kernels.retain(Kernel::is_spilling);
    }
    if let Some(key) = options.sort {
        key.sort_kernels(&mut report.kernels);
    }
    if options.reverse {
        report.kernels.reverse();
    }
    Ok(report)
}
