//! Static analyses of the code around a load, which distinguish a fault from a benign compiler idiom.

use std::collections::HashSet;

use regscope_isa::{
    AccessDirection, AddressSpace, Encoding, Instruction, MemoryInfo, MemoryKind, Op, OpClass, Register, Role,
};

use crate::code::MachineCode;

/// Number of instructions after an LDS load that [`classify_load`] examines.
const MAX_LOOKAHEAD_INSTRUCTIONS: usize = 24;
const MAX_SPIN_LOOP_INSTRUCTIONS: usize = 48;

/// The idiom that an LDS load is part of, for race detection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoadIdiom {
    Plain,
    /// A load of a value that a following atomic updates.
    BeforeAtomic,
    /// The condition of a spin loop that waits for another wave.
    Poll,
}

/// Whether result register `word` of the load at `load_pc` is dead on every path, which means that the compiler widened
/// the load.
pub fn is_unused_result(code: &MachineCode, load_pc: u64, word: usize) -> bool {
    let Some(load) = code.decode_instruction(load_pc) else { return false };
    let Some(result) = load.get_register(Role::Dst) else { return false };
    let register = Register::new(result.file, result.index + word as u16, 1);
    let (mut visited, mut worklist) = (HashSet::new(), vec![load_pc + load.get_size() as u64]);
    while let Some(pc) = worklist.pop() {
        let Some(instruction) = code.decode_instruction(pc).filter(|_| visited.insert(pc)) else { continue };
        if has_access(&instruction, AccessDirection::Read, register) {
            return false;
        }
        let op = instruction.get_op();
        if has_access(&instruction, AccessDirection::Write, register) || matches!(op, Op::S_ENDPGM | Op::S_SETPC_B64) {
            continue;
        }
        worklist.extend(instruction.get_branch_offset().map(|offset| pc.wrapping_add_signed(offset)));
        worklist.extend((op != Op::S_BRANCH).then_some(pc + instruction.get_size() as u64));
    }
    true
}

pub fn classify_load(code: &MachineCode, load_pc: u64) -> LoadIdiom {
    let address = code.decode_instruction(load_pc).and_then(|load| load.get_register(Role::VAddr));
    let mut is_read_only = true;
    for (pc, instruction) in code.decode_from(load_pc).skip(1).take(MAX_LOOKAHEAD_INSTRUCTIONS) {
        match instruction.get_op().get_info().class {
            OpClass::Memory(MemoryInfo {
                space: AddressSpace::Lds | AddressSpace::Flat,
                kind: MemoryKind::Atomic,
                ..
            }) => {
                return LoadIdiom::BeforeAtomic;
            }
            OpClass::Barrier | OpClass::EndProgram => break,
            _ => is_read_only &= instruction.get_operand(Role::Data0).is_none(),
        }
        if let Some(target) = instruction.get_branch_offset().map(|offset| pc.wrapping_add_signed(offset))
            && target <= load_pc
        {
            let is_poll = is_read_only && address.is_some_and(|address| is_spin_loop(code, target, pc, address));
            return if is_poll { LoadIdiom::Poll } else { LoadIdiom::Plain };
        }
    }
    LoadIdiom::Plain
}

/// Whether the loop from `start_pc` to `end_pc` is short, has no barrier, and leaves the register `address` invariant.
fn is_spin_loop(code: &MachineCode, start_pc: u64, end_pc: u64, address: Register) -> bool {
    let instructions = code.decode_from(start_pc).take_while(|(pc, _)| *pc < end_pc).take(MAX_SPIN_LOOP_INSTRUCTIONS);
    let body: Vec<_> = instructions.map(|(_, instruction)| instruction).collect();
    let is_written = |register| body.iter().any(|other| has_access(other, AccessDirection::Write, register));
    let is_address_preserved = |instruction: &Instruction| {
        let is_invariant_move =
            instruction.get_op() == Op::V_MOV_B32 && !instruction.get_register(Role::Src0).is_some_and(is_written);
        is_invariant_move
            || instruction.get_encoding() == Encoding::Ds
            || !has_access(instruction, AccessDirection::Write, address)
    };
    let is_barrier = |instruction: &Instruction| instruction.get_op().get_info().class == OpClass::Barrier;
    body.len() < MAX_SPIN_LOOP_INSTRUCTIONS && body.iter().all(is_address_preserved) && !body.iter().any(is_barrier)
}

/// Whether `instruction` accesses the first register of `register` in `direction`.
fn has_access(instruction: &Instruction, direction: AccessDirection, register: Register) -> bool {
    let mut is_accessed = false;
    instruction.visit_accesses(|access_direction, accessed| {
        is_accessed |= access_direction == direction
            && accessed.file == register.file
            && accessed.get_indices().contains(&register.index);
    });
    is_accessed
}
