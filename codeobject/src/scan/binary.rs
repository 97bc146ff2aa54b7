//! One GPU binary, as a scan passes it to its visitor.

use std::sync::Arc;

use super::triton::TritonLaunch;
use crate::amdgpu::CodeObject;
use crate::cubin;
use crate::error::ReadError;
use crate::interner::Interner;
use crate::kernel::KernelMetadata;

/// An AMDGPU code object or an NVIDIA cubin.
pub struct Binary<'a> {
    /// The path of the input, with `!` before the name of each archive member.
    pub file: Arc<str>,
    pub bytes: &'a [u8],
    /// The launch that a Triton cache records beside the binary.
    pub triton_launch: Option<TritonLaunch>,
    pub(super) object: Option<CodeObject<'a>>,
    pub(super) arch: Option<&'a str>,

    pub(super) interner: &'a Interner,
}

impl<'a> Binary<'a> {
    /// `None` for a cubin.
    pub fn as_code_object(&self) -> Option<&CodeObject<'a>> {
        self.object.as_ref()
    }

    /// The metadata of each kernel. For a code object, the order is that of [`CodeObject::read_kernels`].
    pub fn read_metadata(&self) -> Result<Vec<KernelMetadata>, ReadError> {
        let Some(object) = &self.object else { return cubin::read_kernels(self.bytes, self.arch, self.interner) };
        Ok(object.read_kernels_with(self.interner)?.iter().map(|kernel| kernel.metadata.clone()).collect())
    }
}
