//! Selects the kernels whose register pressure a report explains.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::PathBuf;

use regscope_analysis::Kernel;

use crate::context::Context;
use crate::error::Result;
use crate::input::InputOptions;
use crate::inspect::sort_indices_by_severity;
use crate::pressure;
use crate::pressure::PressureRow;

/// A pressure explanation, and the index of its kernel in the report.
pub struct ExplainedKernel {
    pub kernel_index: usize,
    pub row: PressureRow,
    /// Whether source text was removed from `row`.
    pub is_redacted: bool,
}

/// Returns the explanations in `saved_rows`, and new ones for the `max_count` worst kernels that have machine code, in
/// descending order of severity.
pub fn explain_pressure(
    context: &Context,
    kernels: &[Kernel],
    mut saved_rows: Vec<PressureRow>,
    max_count: usize,
    options: &InputOptions,
    inputs: &[PathBuf],
) -> Result<Vec<ExplainedKernel>> {
    let indices_by_severity = sort_indices_by_severity(kernels);
    // Only a kernel that was read from AMD's machine code has a denormal mode.
    let kernels_with_code =
        indices_by_severity.iter().map(|&index| &kernels[index]).filter(|kernel| kernel.denormal_mode.is_some());
    let selected_keys: HashSet<_> = kernels_with_code.take(max_count).map(get_kernel_key).collect();
    if !selected_keys.is_empty() {
        saved_rows.extend(pressure::explain_kernels(context, options, inputs, &|kernel| {
            selected_keys.contains(&get_kernel_key(kernel))
        })?);
    }
    let mut rows: HashMap<_, PressureRow> =
        saved_rows.into_iter().map(|row| (get_kernel_key(&row.kernel), row)).collect();
    let take_explanation = |kernel_index: usize| {
        Some(ExplainedKernel {
            kernel_index,
            row: rows.remove(&get_kernel_key(&kernels[kernel_index]))?,
            is_redacted: false,
        })
    };
    Ok(indices_by_severity.into_iter().filter_map(take_explanation).collect())
}

/// A symbol can occur in many code objects of one library; copies with equal resource counts are treated as identical.
pub fn get_kernel_key(kernel: &Kernel) -> impl Hash + Eq + use<> {
    (
        kernel.symbol.clone(),
        kernel.get_target_id(),
        kernel.file.clone(),
        kernel.build.clone(),
        kernel.vgprs,
        kernel.sgprs,
        kernel.code_bytes,
    )
}
