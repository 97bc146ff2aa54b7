//! The MessagePack metadata of code objects v3 to v6.

use super::FORMAT_NAME;
use super::msgpack::Cursor;
use crate::argument::Arguments;
use crate::error::{Inconsistency, ReadError};
use crate::interner::Interner;
use crate::kernel::KernelMetadata;
use crate::target::TargetId;

/// Reads `amdhsa.target`, which hand-written assembly often omits.
pub(super) fn read_target_id(note: &[u8]) -> Option<TargetId> {
    let mut cursor = Cursor { rest: note };
    for _ in 0..cursor.read_map_len()? {
        if cursor.read_key()? == b"amdhsa.target" {
            let target = cursor.read_str()?;
            return Some(TargetId::from_canonical(&target[target.find("-gfx")? + 1..]));
        }
        cursor.read_raw()?;
    }
    None
}

/// Appends to `kernels` a copy of `template` for each kernel in `note`, with the fields that the note sets.
pub(super) fn read_kernels(
    note: &[u8],
    template: &KernelMetadata,
    interner: &Interner,
    kernels: &mut Vec<KernelMetadata>,
) -> Result<(), ReadError> {
    let mut cursor = Cursor { rest: note };
    let mut previous_args = None;
    let mut read_document = || {
        for _ in 0..cursor.read_map_len()? {
            if cursor.read_key()? != b"amdhsa.kernels" {
                cursor.read_raw()?;
                continue;
            }
            for _ in 0..cursor.read_array_len()? {
                kernels.push(read_kernel(&mut cursor, template.clone(), interner, &mut previous_args)?);
            }
        }
        Some(())
    };
    read_document().ok_or_else(|| {
        let offset = (note.len() - cursor.rest.len()) as u64;
        ReadError::from_inconsistency(offset, FORMAT_NAME, Inconsistency::InvalidMetadata)
    })
}

/// `previous_args` caches the last argument list, encoded and decoded. Instances of a template are adjacent, and often
/// have equal lists.
fn read_kernel<'a>(
    cursor: &mut Cursor<'a>,
    mut kernel: KernelMetadata,
    interner: &Interner,
    previous_args: &mut Option<(&'a [u8], Arguments)>,
) -> Option<KernelMetadata> {
    for _ in 0..cursor.read_map_len()? {
        match cursor.read_key()? {
            b".symbol" => {
                let descriptor = cursor.read_str()?;
                (kernel.symbol, kernel.name) =
                    interner.intern_symbol(descriptor.strip_suffix(".kd").unwrap_or(descriptor));
            }
            b".args" => {
                // A MessagePack value encodes its own length, so an equal prefix is an equal value.
                if let Some((encoded, args)) = previous_args
                    && let Some(rest) = cursor.rest.strip_prefix(*encoded)
                {
                    (cursor.rest, kernel.args) = (rest, args.clone());
                    continue;
                }
                let encoded = cursor.read_raw()?;
                kernel.args = interner.intern_arguments(encoded, || rmp_serde::from_slice(encoded)).ok()?;
                *previous_args = Some((encoded, kernel.args.clone()));
            }
            b".vgpr_count" => kernel.vgprs = Some(cursor.read_u32()?),
            b".agpr_count" => kernel.agprs = Some(cursor.read_u32()?),
            b".sgpr_count" => kernel.sgprs = Some(cursor.read_u32()?),
            b".vgpr_spill_count" => kernel.vgpr_spills = Some(cursor.read_u32()?),
            b".sgpr_spill_count" => kernel.sgpr_spills = Some(cursor.read_u32()?),
            b".private_segment_fixed_size" => kernel.scratch_bytes = Some(cursor.read_u32()?),
            b".uses_dynamic_stack" => kernel.dynamic_stack = Some(cursor.read_bool()?),
            b".group_segment_fixed_size" => kernel.lds_bytes = Some(cursor.read_u32()?),
            b".wavefront_size" => kernel.wave_size = Some(cursor.read_u32()?),
            b".max_flat_workgroup_size" => kernel.max_block = Some(cursor.read_u32()?),
            b".kernarg_segment_size" => kernel.kernarg_bytes = Some(cursor.read_u32()?),
            b".reqd_workgroup_size" => {
                kernel.required_block = parse_required_block(rmp_serde::from_slice(cursor.read_raw()?).ok()?);
            }
            _ => drop(cursor.read_raw()?),
        }
    }
    (!kernel.symbol.is_empty()).then_some(kernel)
}

/// Both metadata formats encode the absence of a required size as zeros.
pub(super) fn parse_required_block(sizes: [u32; 3]) -> Option<[u32; 3]> {
    (!sizes.contains(&0)).then_some(sizes)
}
