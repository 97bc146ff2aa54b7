//! Creates the report rows of the kernels in a binary.

use std::path::Path;
use std::sync::Arc;

use regscope_codeobject::{
    Binary, CodeObject, KernelHandle, KernelMetadata, Problem, ReadError, Scan, scan_bytes, scan_path,
};
use regscope_isa::prefilter;

use crate::kernel::{Kernel, LaunchShape, REGISTER_BYTES};
use crate::pressure::count_callee_spills;

/// Every kernel at `path`, with its occupancy at its default block size.
pub fn read_kernels(path: &Path) -> Scan<Kernel> {
    scan_path(path, Kernel::from_binary)
}

/// Every kernel in a code object or cubin that is in memory, such as a compiler's output.
pub fn parse_kernels(file: &str, bytes: &[u8]) -> Result<Vec<Kernel>, Problem> {
    let scan = scan_bytes(file, bytes, Kernel::from_binary);
    scan.problems.into_iter().next().map_or(Ok(scan.items), Err)
}

impl Kernel {
    /// A row for each kernel of `binary`, with its occupancy at its default block size.
    pub fn from_binary(binary: &Binary) -> Result<Vec<Self>, ReadError> {
        let create_row = |metadata| Self::from_metadata(binary.file.clone(), metadata);
        let mut kernels: Vec<Self> = binary.read_metadata()?.into_iter().map(create_row).collect();
        if let Some(object) = binary.as_code_object() {
            set_callee_spills(object, &mut kernels)?;
        }
        for kernel in &mut kernels {
            if let Some(launch) = &binary.triton_launch {
                kernel.dynamic_lds_bytes = Some(launch.shared_bytes);
                kernel.triton_config = Some(launch.config.clone());
                // Warp specialisation adds warps that only the kernel's required block size includes.
                kernel.launch_block = kernel.wave_size.and_then(|wave_size| wave_size.checked_mul(launch.warp_count));
            }
            kernel.update_occupancy(LaunchShape::default());
        }
        Ok(kernels)
    }

    /// Like [`Self::from_binary`], with an empty `file`.
    pub fn from_code_object(object: &CodeObject) -> Result<Vec<Self>, ReadError> {
        let create_row = |handle: &KernelHandle| Self::from_metadata(Arc::default(), handle.metadata.clone());
        let mut kernels: Vec<Self> = object.read_kernels()?.iter().map(create_row).collect();
        set_callee_spills(object, &mut kernels)?;
        kernels.iter_mut().for_each(|kernel| kernel.update_occupancy(LaunchShape::default()));
        Ok(kernels)
    }

    fn from_metadata(file: Arc<str>, metadata: KernelMetadata) -> Self {
        let spills = metadata.annotated_spills;
        let has_unresolved_calls = spills.is_some_and(|spills| spills.has_unresolved_calls);
        let callee_spills = spills.map(|spills| spills.callee_store_bytes.div_ceil(REGISTER_BYTES));
        Self {
            file,
            arch: metadata.arch,
            features: metadata.features,
            name: metadata.name,
            symbol: metadata.symbol,
            vgprs: metadata.vgprs,
            agprs: metadata.agprs,
            sgprs: metadata.sgprs,
            vgpr_spills: metadata.vgpr_spills,
            sgpr_spills: metadata.sgpr_spills,
            callee_vgpr_spills: callee_spills.filter(|&count| count > 0 || !has_unresolved_calls),
            has_unresolved_calls,
            spill_store_bytes: spills.map(|spills| spills.store_bytes),
            spill_load_bytes: spills.map(|spills| spills.load_bytes),
            scratch_bytes: metadata.scratch_bytes,
            dynamic_stack: metadata.dynamic_stack,
            lds_bytes: metadata.lds_bytes,
            uses_dynamic_lds: metadata.uses_dynamic_lds,
            wave_size: metadata.wave_size,
            max_block: metadata.max_block,
            required_block: metadata.required_block,
            mode: metadata.mode,
            denormal_mode: metadata.denormal_mode,
            allocated_vgprs: metadata.allocated_vgprs,
            allocated_sgprs: metadata.allocated_sgprs,
            code_bytes: metadata.code_bytes,
            kernarg_bytes: metadata.kernarg_bytes,
            args: metadata.args,
            producer: metadata.producer,
            dynamic_lds_bytes: None,
            launch_block: None,
            explicit_block: None,
            triton_config: None,
            occupancy: None,
            build: None,
        }
    }
}

/// Sets `callee_vgpr_spills` and `has_unresolved_calls` of `kernels`, the rows of all kernels of `object` in order.
fn set_callee_spills(object: &CodeObject, kernels: &mut [Kernel]) -> Result<(), ReadError> {
    let handles = object.read_kernels()?;
    debug_assert_eq!(handles.len(), kernels.len());
    let mut callers = Vec::new();
    for (kernel, handle) in kernels.iter_mut().zip(handles) {
        kernel.callee_vgpr_spills = Some(0);
        // A callee's frame is part of its caller's scratch.
        let has_stack = kernel.scratch_bytes != Some(0) || kernel.dynamic_stack == Some(true);
        let may_call = |code| prefilter::may_call(code, &kernel.arch, kernel.producer.is_none());
        if has_stack && object.get_kernel_code(handle).is_none_or(may_call) {
            callers.push(kernel);
        }
    }
    count_callee_spills(object, callers);
    Ok(())
}
