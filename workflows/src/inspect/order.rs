//! The sort orders of the kernel table.

use std::cmp::Reverse;

use regscope_analysis::{Kernel, Target};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SortKey {
    /// Kernels that cannot launch, then spills, scratch and low occupancy.
    Worst,
    /// [`Self::Arch`] for the builds of a single kernel, and otherwise [`Self::Worst`].
    Automatic,
    Name,
    Arch,
    File,
    Vgprs,
    Agprs,
    Sgprs,
    Spills,
    VgprSpills,
    SgprSpills,
    Scratch,
    Lds,
    Wave,
    Mode,
    Bound,
    Block,
    Workgroups,
    Waves,
    Occupancy,
    Limiter,
    Code,
}

impl SortKey {
    /// Sorts `kernels` stably, with unknown values last.
    pub fn sort_kernels(self, kernels: &mut [Kernel]) {
        let mut sort_descending =
            |get_key: fn(&Kernel) -> Option<u32>| kernels.sort_by_cached_key(|kernel| Reverse(get_key(kernel)));
        match self {
            Self::Vgprs => sort_descending(|kernel| kernel.vgprs),
            Self::Agprs => sort_descending(|kernel| kernel.agprs),
            Self::Sgprs => sort_descending(|kernel| kernel.sgprs),
            Self::Spills => sort_descending(Kernel::count_spills),
            Self::VgprSpills => sort_descending(|kernel| {
                kernel.vgpr_spills.or(kernel.spill_store_bytes).map(|_| kernel.count_memory_spills())
            }),
            Self::SgprSpills => sort_descending(|kernel| kernel.sgpr_spills),
            Self::Scratch => sort_descending(|kernel| kernel.scratch_bytes),
            Self::Lds => sort_descending(Kernel::get_total_lds_bytes),
            Self::Wave => sort_descending(|kernel| kernel.wave_size),
            Self::Mode => sort_descending(|kernel| kernel.mode.map(|mode| mode as u32)),
            Self::Bound => sort_descending(|kernel| kernel.max_block),
            Self::Block => sort_descending(|kernel| Some(kernel.occupancy.as_ref()?.block)),
            Self::Workgroups => sort_descending(|kernel| Some(!kernel.occupancy.as_ref()?.workgroups)),
            Self::Waves => sort_descending(|kernel| Some(!to_hundredths(kernel.get_waves_per_simd()?))),
            Self::Occupancy => sort_descending(|kernel| Some(!to_hundredths(kernel.occupancy.as_ref()?.percent))),
            Self::Limiter => sort_descending(|kernel| Some(!(*kernel.occupancy.as_ref()?.limiters.first()? as u32))),
            Self::Code => kernels.sort_by_cached_key(|kernel| Reverse(kernel.code_bytes)),
            Self::Name => kernels.sort_by_cached_key(|kernel| (kernel.name.clone(), get_arch_sort_key(kernel))),
            Self::Automatic => if is_single_kernel(kernels) { Self::Arch } else { Self::Worst }.sort_kernels(kernels),
            Self::Arch => kernels.sort_by_cached_key(get_arch_sort_key),
            Self::File => kernels.sort_by_cached_key(|kernel| kernel.file.clone()),
            Self::Worst => kernels.sort_by_cached_key(|kernel| Reverse(kernel.get_severity_key())),
        }
    }
}

fn get_arch_sort_key(kernel: &Kernel) -> impl Ord + use<> {
    (kernel.get_target().map_or(usize::MAX, Target::get_table_index), kernel.get_target_id())
}

fn to_hundredths(value: f64) -> u32 {
    (value * 100.0) as u32
}

pub fn is_single_kernel(kernels: &[Kernel]) -> bool {
    kernels.iter().all(|kernel| kernel.name == kernels[0].name)
}

/// The indices of `kernels`, sorted by decreasing severity.
pub fn sort_indices_by_severity(kernels: &[Kernel]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..kernels.len()).collect();
    order.sort_by_cached_key(|&index| Reverse(kernels[index].get_severity_key()));
    order
}
