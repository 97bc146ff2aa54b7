//! Selects the launch parameters at which both builds of a kernel are compared.

use std::ops::Deref;

use crate::kernel::{Kernel, LaunchShape};

/// Like `Cow`, but boxed, since few kernels need their occupancy recomputed and a library has many changes.
pub(super) enum KernelRef<'k> {
    Borrowed(&'k Kernel),
    Owned(Box<Kernel>),
}

impl KernelRef<'_> {
    pub fn into_owned(self) -> Kernel {
        match self {
            Self::Borrowed(kernel) => kernel.clone(),
            Self::Owned(kernel) => *kernel,
        }
    }
}

impl Deref for KernelRef<'_> {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        match self {
            Self::Borrowed(kernel) => kernel,
            Self::Owned(kernel) => kernel,
        }
    }
}

/// Both kernels, with their occupancy at one block size and one size of dynamic LDS.
///
/// Launch parameters from a Triton cache are part of each build, so each kernel keeps its own. So does a dynamic LDS
/// size that both have.
pub(super) fn align_launch<'k>(old: &'k Kernel, new: &'k Kernel) -> [KernelRef<'k>; 2] {
    let block = choose_block(old, new);
    let dynamic_lds_bytes = old.dynamic_lds_bytes.or(new.dynamic_lds_bytes);
    [old, new].map(|kernel| {
        let shape = LaunchShape {
            block: block.filter(|&block| get_occupancy_block(kernel) != Some(block)),
            dynamic_lds_bytes: dynamic_lds_bytes.filter(|_| kernel.dynamic_lds_bytes.is_none()),
        };
        if shape == LaunchShape::default() {
            return KernelRef::Borrowed(kernel);
        }
        let mut kernel = Box::new(kernel.clone());
        kernel.update_occupancy(shape);
        KernelRef::Owned(kernel)
    })
}

/// `None` if each kernel keeps its own block size.
fn choose_block(old: &Kernel, new: &Kernel) -> Option<u32> {
    let (old_block, new_block) = (get_occupancy_block(old)?, get_occupancy_block(new)?);
    if old_block == new_block || old.launch_block.is_some() && new.launch_block.is_some() {
        return None;
    }
    // Reports of schema 1 may lack `explicit_block`.
    let is_explicit = |kernel: &Kernel, block| kernel.explicit_block.is_some() || block != kernel.get_default_block();
    // An explicit block size that the new build does not allow is a regression. A default one is replaced.
    if old.is_block_allowed(old_block) && (new.is_block_allowed(old_block) || is_explicit(old, old_block)) {
        let is_new_block_explicit = is_explicit(new, new_block) || new.launch_block.is_some();
        let prefers_new = is_new_block_explicit && !is_explicit(old, old_block) && old.is_block_allowed(new_block);
        return Some(if prefers_new { new_block } else { old_block });
    }
    old.is_block_allowed(new_block).then_some(new_block)
}

fn get_occupancy_block(kernel: &Kernel) -> Option<u32> {
    kernel.occupancy.as_ref().map(|occupancy| occupancy.block)
}
