//! Detects whether a kernel accesses dynamic LDS.
//!
//! The metadata shows it only through hidden arguments that many kernels lack, so the machine code is examined too.
//! Dynamic LDS begins at the end of the static LDS.

use regscope_isa::{Decoder, Encoding, Instruction, Op, RegisterFile, Role, prefilter};

use super::CodeObject;
use crate::kernel::KernelHandle;

/// From this code object version and this release of clang on, a kernel's hidden arguments show dynamic LDS.
const FIRST_VERSION_WITH_HIDDEN_SIZE: u8 = 5;
const FIRST_CLANG_WITH_HIDDEN_SIZE: u32 = 19;
/// Smaller constants are common as strides and offsets.
const MAX_INLINE_CONSTANT: u32 = 64;

/// `None` if the kernel's code cannot be decoded.
pub(super) fn detect_dynamic_lds(object: &CodeObject, handle: &KernelHandle) -> Option<bool> {
    let kernel = &handle.metadata;
    if kernel.args.has_dynamic_lds() {
        return Some(true);
    }
    let static_bytes = kernel.lds_bytes?;
    let parse_clang_release =
        || kernel.producer.as_deref()?.split("version ").nth(1)?.split('.').next()?.parse::<u32>().ok();
    let is_recent =
        object.version >= FIRST_VERSION_WITH_HIDDEN_SIZE && parse_clang_release() >= Some(FIRST_CLANG_WITH_HIDDEN_SIZE);
    let has_hidden_args = kernel.args.last().is_some_and(|argument| argument.is_hidden());
    // Decoding every kernel with static LDS would take far longer than the rest of the reading.
    let may_have_both_kinds = is_recent && static_bytes > MAX_INLINE_CONSTANT;
    if is_recent && has_hidden_args || static_bytes > 0 && !may_have_both_kinds {
        return Some(false);
    }
    let code = object.get_kernel_code(handle)?;
    if !prefilter::may_access_lds(code, &kernel.arch) {
        return Some(false);
    }
    let decoder = Decoder::new(&kernel.arch, kernel.wave_size?).ok()?;
    let mut instructions = decoder.decode_instructions(code).filter_map(|(_, instruction)| instruction);
    Some(match static_bytes {
        0 => instructions.any(|instruction| is_lds_access(&instruction)),
        _ => has_access_relative_to(instructions, static_bytes),
    })
}

/// Excludes the cross-lane instructions, which have the DS encoding and access no LDS memory.
fn is_lds_access(instruction: &Instruction) -> bool {
    use Op::*;
    instruction.get_encoding() == Encoding::Ds
        && !matches!(instruction.get_op(), DS_SWIZZLE_B32 | DS_PERMUTE_B32 | DS_BPERMUTE_B32 | DS_BPERMUTE_FI_B32)
        && instruction.get_operand(Role::VAddr).is_some()
}

/// Whether an LDS address is the constant `base` plus an index, following moves and additions in address order.
fn has_access_relative_to(instructions: impl Iterator<Item = Instruction>, base: u32) -> bool {
    // The registers that hold `base` plus an index.
    let mut derived_registers: Vec<(RegisterFile, u16)> = Vec::new();
    for instruction in instructions.flat_map(|first| [Some(first), first.get_second_half()]).flatten() {
        let is_derived = |role: &Role| {
            instruction.get_operand(*role).is_some_and(|operand| {
                operand.as_constant() == Some(base.into())
                    || operand
                        .as_register()
                        .is_some_and(|register| derived_registers.contains(&(register.file, register.index)))
            })
        };
        if is_lds_access(&instruction) && is_derived(&Role::VAddr) {
            return true;
        }
        let is_result_derived = match instruction.get_op() {
            Op::S_MOVK_I32 => u32::from(instruction.get_modifiers().simm16) == base,
            Op::S_MOV_B32 | Op::V_MOV_B32 | Op::S_ADD_I32 | Op::V_ADD_U32 | Op::V_ADD3_U32 | Op::V_OR_B32 => {
                [Role::Src0, Role::Src1, Role::Src2].iter().any(is_derived)
            }
            Op::V_LSHL_ADD_U32 | Op::V_LSHL_OR_B32 => is_derived(&Role::Src2),
            _ => false,
        };
        if let Some(result) = instruction.get_operand(Role::Dst).and_then(|operand| operand.as_register()) {
            derived_registers.retain(|(file, index)| *file != result.file || !result.get_indices().contains(index));
            derived_registers.extend(is_result_derived.then_some((result.file, result.index)));
        }
    }
    false
}
