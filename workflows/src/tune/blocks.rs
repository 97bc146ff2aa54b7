//! The block sizes that a sweep tries.

use object::{Object, ObjectSection};
use regscope_analysis::pressure::{Synchronization, find_synchronization};
use regscope_analysis::{BinaryFormat, CodeObject, Kernel, sass};
use regscope_launch::Spec;

use super::TuneError;
use crate::error::Result;

const DEFAULT_BLOCK_SIZES: [u32; 5] = [64, 128, 256, 512, 1024];

pub struct BlockSizes {
    pub sizes: Vec<u32>,
    /// The reason why `DEFAULT_BLOCK_SIZES` were omitted, if `--block` may still request them.
    pub note: Option<String>,
}

/// `requested` is the value of `--block`, and `code` the code object that contains `kernel`.
///
/// The block size determines which threads synchronize at a barrier and share LDS, so changing it can change results.
pub fn choose_block_sizes(
    requested: &[u32],
    original_block: u32,
    kernel: &Kernel,
    code: &[u8],
    spec: Option<&Spec>,
) -> Result<BlockSizes> {
    let is_resizable = kernel.required_block.is_none() && spec.is_none_or(|spec| spec.block[1..] == [1, 1]);
    let synchronization = get_synchronization(kernel, code)?;
    if requested.is_empty() {
        let uses_lds = kernel.lds_bytes > Some(0) || kernel.uses_dynamic_lds == Some(true);
        let cause = match synchronization {
            Synchronization::None => (uses_lds && spec.is_none()).then_some("shares LDS"),
            _ => Some("has a barrier"),
        };
        let other_sizes =
            DEFAULT_BLOCK_SIZES.into_iter().filter(|&block| is_resizable && cause.is_none() && block != original_block);
        let note = cause.filter(|_| is_resizable).map(|cause| {
            format!("The block size was kept at {original_block}: the kernel {cause}, so its results may depend on that size.")
        });
        return Ok(BlockSizes { sizes: [original_block].into_iter().chain(other_sizes).collect(), note });
    }
    if requested.iter().any(|&block| block != original_block) {
        if !is_resizable {
            return Err(TuneError::FixedBlockSize.into());
        }
        // A launch does not detect races between workgroups, so it would pass a block size that breaks the barrier's
        // ordering.
        if spec.is_some() && synchronization >= Synchronization::BarrierOverGlobalMemory {
            return Err(TuneError::BarrierOverGlobalMemory { block_size: original_block }.into());
        }
    }
    Ok(BlockSizes { sizes: requested.to_vec(), note: None })
}

fn get_synchronization(kernel: &Kernel, code: &[u8]) -> Result<Synchronization> {
    if kernel.get_vendor().get_info().binary_format == BinaryFormat::CodeObject {
        return Ok(find_synchronization(&CodeObject::parse(code)?, kernel).unwrap_or(Synchronization::Barrier));
    }
    let cubin = object::File::parse(code)?;
    let text = cubin.section_by_name(&format!(".text.{}", kernel.symbol)).map(|section| section.data()).transpose()?;
    let has_barrier = text.is_none_or(|text| sass::contains_operation(text, sass::Operation::Barrier));
    Ok(if has_barrier { Synchronization::Barrier } else { Synchronization::None })
}
