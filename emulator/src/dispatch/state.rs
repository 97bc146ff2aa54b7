//! The validated, immutable state that all threads of a dispatch share.

use std::sync::Arc;

use regscope_codeobject::{KernelHandle, Target};

use super::parameters::Dispatch;
use crate::checks::CheckOptions;
use crate::error::Error;
use crate::instrument::Instrumentation;
use crate::module::DeviceHeap;
use crate::program::Program;
use crate::subtarget::Subtarget;

/// Size per lane of a dynamic stack, in addition to the kernel's fixed frame. LLVM assumes it for an unknown callee.
const DYNAMIC_STACK_BYTES: u32 = 16 * 1024;
/// Above the limit of every target.
const MAX_STACK_BYTES: u32 = 4 << 20;
const MAX_GRID_Y_OR_Z: u32 = 1 << 16;

pub struct DispatchState<'a> {
    pub parameters: &'a Dispatch<'a>,
    pub kernel: &'a KernelHandle,
    pub program: Arc<Program>,
    /// Present if the kernel has the hidden argument for device `malloc`.
    pub heap: Option<Arc<DeviceHeap>>,
    /// Static plus dynamic LDS per workgroup.
    pub lds_bytes: u32,
    /// Size of the private segment per lane.
    pub stack_bytes: u32,
    /// Number of waves per workgroup.
    pub wave_count: usize,
    pub uses_hostcalls: bool,
    pub check_options: CheckOptions<'a>,
}

impl<'a> DispatchState<'a> {
    pub fn new(parameters: &'a Dispatch<'a>) -> Result<Self, Error> {
        let kernel = parameters.module.find_kernel(parameters.symbol)?;
        let subtarget = Subtarget::new(&kernel.metadata.arch, &kernel.descriptor)?;
        let thread_count = validate_dimensions(parameters.grid, parameters.block)?;
        let lds_bytes = kernel.descriptor.group_segment_fixed_size.saturating_add(parameters.dynamic_lds_bytes);
        if lds_bytes > subtarget.max_lds_bytes {
            return Err(Error::LdsTooLarge { bytes: lds_bytes, limit: subtarget.max_lds_bytes });
        }
        let frame_bytes = kernel.descriptor.private_segment_fixed_size.min(MAX_STACK_BYTES).next_multiple_of(4);
        let dynamic_stack_bytes = if kernel.metadata.dynamic_stack == Some(true) { DYNAMIC_STACK_BYTES } else { 0 };
        let has_argument = |kind| kernel.metadata.args.iter().any(|argument| argument.kind.as_deref() == Some(kind));
        let wave_count = thread_count.div_ceil(subtarget.wave_size) as usize;
        // A race needs two waves.
        let detects_lds_races = lds_bytes > 0 && wave_count > 1;
        let check_options = CheckOptions { detects_lds_races, access_observer: parameters.access_observer };
        let instrumentation = Instrumentation {
            observes_instructions: parameters.observer.is_some(),
            traced_segments: check_options.get_traced_segments(),
        };
        Ok(Self {
            parameters,
            kernel,
            program: parameters.module.get_program(kernel, subtarget, instrumentation),
            heap: has_argument("hidden_heap_v1").then(|| parameters.module.get_heap()).transpose()?,
            lds_bytes,
            stack_bytes: frame_bytes + dynamic_stack_bytes,
            wave_count,
            uses_hostcalls: has_argument("hidden_hostcall_buffer"),
            check_options,
        })
    }
}

/// Checks `grid` and `block` against the hardware's limits, and returns the number of threads per workgroup.
fn validate_dimensions(grid: [u32; 3], block: [u32; 3]) -> Result<u32, Error> {
    let thread_count = block.iter().fold(1u32, |product, &size| product.saturating_mul(size));
    if !(1..=Target::MAX_BLOCK).contains(&thread_count) {
        return Err(Error::InvalidBlock { block, thread_count });
    }
    let is_valid_axis = |axis: usize| grid[axis].checked_mul(block[axis]).is_some_and(|item_count| item_count > 0);
    if !(0..3).all(is_valid_axis) || grid[1..].iter().any(|&size| size > MAX_GRID_Y_OR_Z) {
        return Err(Error::InvalidGrid(grid));
    }
    Ok(thread_count)
}
