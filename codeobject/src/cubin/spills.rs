//! Spill bytes, as `ptxas -v` prints them.
//!
//! From CUDA 12.6 on, ptxas lists the offset of each spill and reload in the function's `.nv.info` section. The access
//! sizes of those instructions sum to the byte counts that it prints.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::SectionHeader64;

use super::sass::{self, Operation};
use super::visit_attributes;
use crate::elf::Elf;
use crate::error::ReadError;
use crate::kernel::{AnnotatedSpills, KernelMetadata};

const EIATTR_CUDA_API_VERSION: u8 = 0x37;
const EIATTR_ANNOTATIONS: u8 = 0x55;
const ANNOTATION_SPILL_REFILL: u32 = 1;
const FIRST_ANNOTATING_VERSION: u32 = 126;

/// A kernel's code section, and the locations of its callees.
pub(super) struct KernelCode<'a> {
    pub bytes: &'a [u8],
    /// The callees that ptxas copied into the section.
    pub local_callees: &'a [Range<u64>],
    /// Whether it calls functions in other sections, whose register saves are not annotated.
    pub has_external_callees: bool,
}

/// `None` if `kernel` has a stack, and its annotations are missing or cannot be decoded.
pub(super) fn read_spills(
    elf: &Elf,
    info: Option<&SectionHeader64<LE>>,
    code: &KernelCode,
    kernel: &KernelMetadata,
) -> Result<Option<AnnotatedSpills>, ReadError> {
    if kernel.scratch_bytes == Some(0) && elf.is_linked() {
        return Ok(Some(AnnotatedSpills::default()));
    }
    let (mut is_annotated, mut is_decodable) = (false, true);
    let (mut store_bytes, mut load_bytes, mut callee_store_bytes) = (0_u32, 0_u32, 0_u32);
    visit_attributes(elf, info, |attribute, mut value| {
        is_annotated |= attribute == EIATTR_CUDA_API_VERSION && value.read_u32()? >= FIRST_ANNOTATING_VERSION;
        while attribute == EIATTR_ANNOTATIONS && is_decodable && value.get_remaining_len() > 0 {
            // The length of another kind of annotation is not known.
            if value.read_u32()? != ANNOTATION_SPILL_REFILL {
                is_decodable = false;
                break;
            }
            let offset = value.read_u32()?;
            let is_in_callee = code.local_callees.iter().any(|callee| callee.contains(&offset.into()));
            match (sass::decode_at(code.bytes, offset as usize), is_in_callee) {
                (Some(Operation::LocalStore { bytes }), false) => store_bytes = store_bytes.saturating_add(bytes),
                (Some(Operation::LocalLoad { bytes }), false) => load_bytes = load_bytes.saturating_add(bytes),
                (Some(Operation::LocalStore { bytes }), true) => {
                    callee_store_bytes = callee_store_bytes.saturating_add(bytes)
                }
                // ptxas does not count spills to shared memory.
                (Some(Operation::LocalLoad { .. } | Operation::SharedAccess), _) => {}
                (Some(Operation::Barrier) | None, _) => is_decodable = false,
            }
        }
        Ok(())
    })?;
    let has_unresolved_calls = code.has_external_callees || kernel.dynamic_stack == Some(true);
    let spills = AnnotatedSpills { store_bytes, load_bytes, callee_store_bytes, has_unresolved_calls };
    Ok((is_annotated && is_decodable).then_some(spills))
}
