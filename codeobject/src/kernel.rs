//! A kernel as its binary declares it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::amdgpu::Descriptor;
use crate::argument::Arguments;
use crate::target::Target;

/// On RDNA, whether a workgroup's waves may be distributed over both CUs of a workgroup processor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkgroupMode {
    Wgp,
    Cu,
}

impl WorkgroupMode {
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Wgp => "WGP",
            Self::Cu => "CU",
        }
    }
}

/// Whether a kernel's floating-point instructions keep denormal values, or flush them to zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DenormalMode {
    pub has_f32_denormals: bool,
    pub has_f16_f64_denormals: bool,
}

/// The signature, resource usage and launch constraints that a code object or cubin records for a kernel. A value that
/// it does not record is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct KernelMetadata {
    pub arch: Arc<str>,
    /// As in [`TargetId::features`](crate::TargetId::features).
    pub features: Arc<str>,
    /// The demangled `symbol`.
    pub name: Arc<str>,
    pub symbol: Arc<str>,
    /// `.vgpr_count`, which includes the AGPRs; NVIDIA's registers per thread.
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    /// The spills that ptxas annotates. `None` for a code object.
    pub annotated_spills: Option<AnnotatedSpills>,
    /// Per thread; a lower bound if the stack is dynamic.
    pub scratch_bytes: Option<u32>,
    pub dynamic_stack: Option<bool>,
    /// Static LDS only.
    pub lds_bytes: Option<u32>,
    pub uses_dynamic_lds: Option<bool>,
    pub wave_size: Option<u32>,
    /// The launch bound.
    pub max_block: Option<u32>,
    pub required_block: Option<[u32; 3]>,
    pub mode: Option<WorkgroupMode>,
    pub denormal_mode: Option<DenormalMode>,
    /// The registers that the kernel descriptor allocates.
    pub allocated_vgprs: Option<u32>,
    pub allocated_sgprs: Option<u32>,
    /// Size of the machine code, without callees in a code object.
    pub code_bytes: Option<u64>,
    pub kernarg_bytes: Option<u32>,
    /// Includes hidden arguments.
    pub args: Arguments,
    /// The compiler's name and version, from `.comment`.
    pub producer: Option<Arc<str>>,
}

impl KernelMetadata {
    /// `None` for an architecture that is newer than the table.
    pub fn get_target(&self) -> Option<&'static Target> {
        Target::find_by_arch(&self.arch)
    }
}

/// The spills of a cubin's kernel, in bytes per thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AnnotatedSpills {
    pub store_bytes: u32,
    pub load_bytes: u32,
    /// The stores of its callees, which `store_bytes` excludes.
    pub callee_store_bytes: u32,
    /// Whether it calls functions without annotations, so that `callee_store_bytes` is a lower bound.
    pub has_unresolved_calls: bool,
}

/// A kernel of an AMDGPU code object, with the addresses and the descriptor that are needed to decode or dispatch it.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelHandle {
    pub metadata: KernelMetadata,
    /// Address of the first instruction.
    pub entry: u64,
    pub descriptor: Descriptor,
}
