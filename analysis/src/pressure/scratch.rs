//! Classifies scratch accesses as VGPR spills and reloads, or as accesses to private arrays.
//!
//! Machine code does not mark spills, so this relies on how LLVM generates them. A spill slot has a fixed address, and
//! is both stored and loaded. It lies above the private arrays in its frame. The metadata counts the spilled registers:
//! once the highest slots account for that count, the remaining slots are arrays.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use regscope_isa::{AddressSpace, Encoding, Instruction, Op, Role};

use super::indices::{StepIndex, StepRange};
use super::program::Program;
use super::spills::{Move, MoveKind};
use crate::Kernel;

/// The number of preceding instructions that are searched for the definition of a scalar offset.
const OFFSET_WINDOW: u32 = 64;
/// In a function: the stack, frame and base pointers, and the scratch resource descriptor.
const FRAME_POINTERS: Range<u16> = 32..35;
const FUNCTION_DESCRIPTOR: u16 = 0;

/// Counts the VGPRs that the function in `code_ranges` stores to slots that it also loads from. Slots that are only
/// stored to hold the arguments of its calls.
///
/// A non-leaf function must save some of its caller's registers regardless of how many it uses. The calling convention
/// causes that, not register pressure, so those stores are not counted.
pub fn count_function_spills(program: &Program, code_ranges: &[StepRange]) -> u32 {
    let mut moves = Vec::new();
    find_scratch_moves(program, None, code_ranges, &mut moves);
    let steps = code_ranges.iter().cloned().flatten();
    if steps.clone().any(|step| program.get_effect(step).flow.is_call()) {
        let saves = find_incoming_stores(program, steps);
        moves.retain(|transfer| !saves.contains(&transfer.step));
    }
    let get_slots = |kind: MoveKind| {
        let steps = moves.iter().filter(move |transfer| transfer.kind == kind).map(|transfer| transfer.step);
        steps
            .filter_map(|step| decode_scratch_access(program, step, Some(FUNCTION_DESCRIPTOR)))
            .flat_map(|access| access.slots)
    };
    let reloaded: BTreeSet<StackSlot> = get_slots(MoveKind::VgprReload).collect();
    get_slots(MoveKind::VgprSpill).filter(|slot| reloaded.contains(slot)).count() as u32
}

/// The steps that store a register which no step before them has written.
fn find_incoming_stores(program: &Program, steps: impl Iterator<Item = StepIndex>) -> BTreeSet<StepIndex> {
    let (mut written, mut stores) = (BTreeSet::new(), BTreeSet::new());
    for (step, instruction) in steps.filter_map(|step| Some((step, program.decode_step(step)?))) {
        if instruction.get_register(Role::Data0).is_some_and(|data| !written.contains(&(data.file, data.index))) {
            stores.insert(step);
        }
        for result in instruction.iter_halves().filter_map(|half| half.get_register(Role::Dst)) {
            written.extend(result.get_indices().map(|index| (result.file, index)));
        }
    }
    stores
}

/// The address of one word of scratch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StackSlot {
    base_sgpr: Option<u16>,
    /// In bytes.
    offset: i64,
}

struct ScratchAccess {
    step: StepIndex,
    is_store: bool,
    /// The slot of each accessed word; empty if the address is not fixed.
    slots: Vec<StackSlot>,
}

/// `kernel` is `None` for a function, whose spills the metadata does not count.
pub fn find_scratch_moves(
    program: &Program,
    kernel: Option<&Kernel>,
    code_ranges: &[StepRange],
    moves: &mut Vec<Move>,
) {
    let descriptor = if kernel.is_some() { find_scratch_descriptor(program) } else { Some(FUNCTION_DESCRIPTOR) };
    let steps = code_ranges.iter().cloned().flatten().filter(|&step| program.get_effect(step).is_vector_memory);
    let accesses: Vec<ScratchAccess> =
        steps.filter_map(|step| decode_scratch_access(program, step, descriptor)).collect();

    // For each slot: its store count, and whether it is loaded.
    let mut uses: BTreeMap<StackSlot, (u32, bool)> = BTreeMap::new();
    for access in &accesses {
        for &slot in &access.slots {
            let (stores, is_loaded) = uses.entry(slot).or_default();
            *stores += u32::from(access.is_store);
            *is_loaded |= !access.is_store;
        }
    }
    let has_arrays = accesses.iter().any(|access| access.slots.is_empty());
    let mut remaining_spills = kernel.and_then(|kernel| kernel.vgpr_spills).unwrap_or(u32::MAX);
    let mut spill_slots = BTreeSet::new();
    for (&slot, &(stores, is_loaded)) in uses.iter().rev() {
        let is_stored_and_loaded = stores > 0 && is_loaded;
        if remaining_spills == 0 || (has_arrays && !is_stored_and_loaded && kernel.is_some()) {
            break;
        }
        if is_stored_and_loaded || !has_arrays {
            spill_slots.insert(slot);
            // Without arrays, an inaccurate spill count must not classify the lowest slots as an array.
            remaining_spills = remaining_spills.saturating_sub(stores).max(u32::from(!has_arrays));
        }
    }
    moves.extend(accesses.iter().map(|access| {
        let is_spill = access.slots.iter().any(|slot| spill_slots.contains(slot));
        let kind = match (is_spill, access.is_store) {
            (true, true) => MoveKind::VgprSpill,
            (true, false) => MoveKind::VgprReload,
            (false, true) => MoveKind::ArrayStore,
            (false, false) => MoveKind::ArrayLoad,
        };
        Move { step: access.step, kind, is_indexed: access.slots.is_empty() }
    }));
}

/// The first SGPR of the scratch descriptor. On targets that access scratch with buffer instructions, the kernel's
/// prologue adds the wave's scratch offset to it.
fn find_scratch_descriptor(program: &Program) -> Option<u16> {
    let descriptor = &program.kernel.descriptor;
    let [has_descriptor, ..] = descriptor.get_enabled_user_sgprs();
    let wave_offset =
        descriptor.get_user_sgpr_count() + descriptor.get_enabled_system_sgprs().map(u32::from).iter().sum::<u32>();
    let mut additions =
        program.get_kernel_steps().filter(|&step| has_descriptor && program.get_effect(step).op == Some(Op::S_ADD_U32));
    additions.find_map(|step| {
        let addition = program.decode_step(step)?;
        let [dst, base, offset] =
            [Role::Dst, Role::Src0, Role::Src1].map(|role| Some(addition.get_register(role)?.index));
        dst.filter(|dst| Some(*dst) == base && dst % 4 == 0 && offset.map(u32::from) == Some(wave_offset))
    })
}

fn decode_scratch_access(program: &Program, step: StepIndex, descriptor: Option<u16>) -> Option<ScratchAccess> {
    let space = program.get_effect(step).op?.get_info().as_vector_memory()?.space;
    let is_buffer = space == AddressSpace::Buffer && descriptor.is_some();
    let instruction = program.decode_step(step).filter(|_| is_buffer || space == AddressSpace::Scratch)?;
    if is_buffer && instruction.get_register(Role::SBase).map(|base| base.index) != descriptor {
        return None;
    }
    let stored = instruction.get_operand(Role::Data0);
    let dwords = stored.or(instruction.get_operand(Role::Dst))?.dwords;
    let start = get_fixed_address(program, step, &instruction);
    let slots = start.iter().flat_map(|&start| {
        (0..dwords).map(move |word| StackSlot { offset: start.offset + 4 * i64::from(word), ..start })
    });
    Some(ScratchAccess { step, is_store: stored.is_some(), slots: slots.collect() })
}

fn get_fixed_address(program: &Program, step: StepIndex, access: &Instruction) -> Option<StackSlot> {
    if access.get_operand(Role::VAddr).is_some() {
        return None;
    }
    // A buffer's scalar offset counts bytes of the whole wave.
    let (role, scale) = match access.get_encoding() {
        Encoding::Buffer => (Role::SOffset, if program.effects.decoder.is_wave64() { 64 } else { 32 }),
        _ => (Role::SBase, 1),
    };
    let (base_sgpr, scalar) = match access.get_register(role) {
        Some(register) => evaluate_scalar_offset(program, step, register.index)?,
        None => (None, access.get_operand(role).and_then(|operand| operand.as_constant()).unwrap_or(0) as i32),
    };
    Some(StackSlot { base_sgpr, offset: i64::from(scalar / scale) + i64::from(access.get_modifiers().offset) })
}

/// The value of an SGPR before `step`, if it is a constant or a frame pointer plus a constant.
fn evaluate_scalar_offset(program: &Program, step: StepIndex, sgpr: u16) -> Option<(Option<u16>, i32)> {
    let is_pointer = |sgpr: &u16| step >= program.kernel_end && FRAME_POINTERS.contains(sgpr);
    if is_pointer(&sgpr) {
        return Some((Some(sgpr), 0));
    }
    let is_definition = |&earlier: &StepIndex| program.get_effect(earlier).scalar_writes >> sgpr & 1 == 1;
    // A kernel that calls functions sets its frame pointer to zero once, in its prologue.
    let prologue_length = if FRAME_POINTERS.contains(&sgpr) { OFFSET_WINDOW } else { 0 };
    let prologue = StepRange::new(StepIndex::FIRST, step.min(StepIndex::FIRST + prologue_length));
    let mut candidates = StepRange::new(step.saturating_sub(OFFSET_WINDOW), step).rev().chain(prologue.rev());
    let writer = program.decode_step(candidates.find(is_definition)?)?;
    let get_constant = |role| Some(writer.get_operand(role)?.as_constant()? as i32);
    match writer.get_op() {
        Op::S_MOV_B32 => Some((None, get_constant(Role::Src0)?)),
        Op::S_MOVK_I32 => Some((None, (writer.get_modifiers().simm16 as i16).into())),
        Op::S_ADD_I32 | Op::S_ADD_U32 => Some((
            Some(writer.get_register(Role::Src0).map(|base| base.index).filter(is_pointer)?),
            get_constant(Role::Src1)?,
        )),
        _ => None,
    }
}
