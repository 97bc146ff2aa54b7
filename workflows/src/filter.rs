//! The selection of kernels by architecture and by name.

use std::collections::BTreeSet;

use regscope_analysis::{Kernel, KernelPattern, TargetId};

use crate::error::Result;

/// The architectures that sources are compiled for, and by which binaries are filtered. Empty selects all.
#[derive(Debug, Clone, Default)]
pub struct TargetFilter {
    pub requested: Vec<TargetId>,
}

impl FromIterator<TargetId> for TargetFilter {
    fn from_iter<T: IntoIterator<Item = TargetId>>(targets: T) -> Self {
        Self { requested: targets.into_iter().collect() }
    }
}

impl TargetFilter {
    /// Whether [`Self::select_targets`] can select code built for `built`, in some set of targets.
    pub fn may_select(&self, built: &TargetId) -> bool {
        self.requested.is_empty() || self.requested.iter().any(|requested| !requested.select_builds([built]).is_empty())
    }

    /// The targets in `present` that are selected, and the requested targets that select none.
    pub fn select_targets<'a>(
        &'a self,
        present: &'a BTreeSet<TargetId>,
    ) -> (BTreeSet<&'a TargetId>, Vec<&'a TargetId>) {
        if self.requested.is_empty() {
            return (present.iter().collect(), Vec::new());
        }
        let missing = self.requested.iter().filter(|requested| requested.select_builds(present).is_empty());
        (self.requested.iter().flat_map(|requested| requested.select_builds(present)).collect(), missing.collect())
    }
}

/// Selects the kernels that match any of the patterns. Empty selects all.
#[derive(Debug, Clone, Default)]
pub struct KernelFilter {
    pub patterns: Vec<KernelPattern>,
}

impl KernelFilter {
    /// Retains the items that a pattern selects. If a pattern selects nothing, returns it and leaves `items` unchanged.
    pub fn retain_matching<T>(
        &self,
        items: &mut Vec<T>,
        get_kernel: impl Fn(&T) -> &Kernel,
    ) -> Result<(), &KernelPattern> {
        let mut is_selected = vec![self.patterns.is_empty(); items.len()];
        for pattern in &self.patterns {
            let selected = pattern.select_kernels(items.iter().map(&get_kernel));
            if selected.is_empty() {
                return Err(pattern);
            }
            selected.into_iter().for_each(|index| is_selected[index] = true);
        }
        let mut is_selected = is_selected.into_iter();
        items.retain(|_| is_selected.next() == Some(true));
        Ok(())
    }
}
