//! Lowers decoded instructions to the IR.
//!
//! Lowering is driven by an instruction's generated properties and operands. Each method that can meet an unsupported
//! form returns an `Option`, and `None` makes the whole instruction [`Operation::Unsupported`].

mod builder;
mod constants;
mod control;
mod crosslane;
mod forms;
mod matrix;
mod memory;
mod results;
mod scalar;
mod sources;
mod state;
mod vector;

use regscope_isa::{Encoding, Instruction, Op, OpClass};

use builder::Builder;
pub use constants::ConstantPool;

use crate::ir::{self, Block, Operation, Terminator, WaveStatus};
use crate::mode::Mode;
use crate::subtarget::Subtarget;

/// Bounds the work between two checks of the timeout.
const MAX_BLOCK_INSTRUCTIONS: usize = 4096;
/// The size attributed to bytes that do not decode.
const INVALID_INSTRUCTION_BYTES: usize = 4;

/// Lowers the instructions of `code`, which is not empty and starts at `start_pc`, up to the first terminator.
pub fn lower_block(
    subtarget: &Subtarget,
    constants: &mut ConstantPool,
    mode: Mode,
    start_pc: u64,
    code: &[u8],
) -> Block {
    let (mut instructions, mut end_pc, mut terminator) = (Vec::new(), start_pc, None);
    for (offset, decoded) in subtarget.decoder.decode_instructions(code).take(MAX_BLOCK_INSTRUCTIONS) {
        let pc = end_pc;
        end_pc = pc.wrapping_add(decoded.map_or(INVALID_INSTRUCTION_BYTES, |decoded| decoded.get_size()) as u64);
        let lowered =
            decoded.and_then(|decoded| lower_instruction(subtarget, constants, mode, pc, decoded, code[offset]));
        let operations;
        (operations, terminator) = lowered
            .unwrap_or_else(|| (vec![Operation::Unsupported], Some(Terminator::Suspend(WaveStatus::Terminated))));
        instructions.push(ir::Instruction { pc, operations });
        if terminator.is_some() {
            break;
        }
    }
    debug_assert!(!instructions.is_empty());
    Block { mode, instructions, end_pc, terminator: terminator.unwrap_or(Terminator::Jump(end_pc)) }
}

/// The operations and the terminator of `instruction`, whose encoding starts with `first_byte`.
fn lower_instruction(
    subtarget: &Subtarget,
    constants: &mut ConstantPool,
    mode: Mode,
    pc: u64,
    instruction: Instruction,
    first_byte: u8,
) -> Option<(Vec<Operation>, Option<Terminator>)> {
    use Op::*;
    let mut builder = Builder::new(subtarget, constants, mode, pc, instruction);
    let (op, info) = (instruction.get_op(), instruction.get_op().get_info());
    match (op, info.class) {
        _ if instruction.get_encoding() == Encoding::Vopd => builder.lower_dual()?,
        _ if info.vector_op.is_some() => builder.lower_scalar_float()?,
        (_, OpClass::Hint) => {}
        (_, OpClass::Wait) => builder.emit(Operation::Wait { op, immediate: builder.modifiers.simm16 }),
        (_, OpClass::CacheControl) => builder.emit(Operation::Fence(op)),
        (_, OpClass::Memory(memory)) if info.is_scalar => builder.lower_scalar_load(memory)?,
        (_, OpClass::Memory(memory)) => builder.lower_vector_memory(memory)?,
        (_, OpClass::LdsPermute) => builder.lower_lds_permute()?,
        (_, OpClass::Permlane) => builder.lower_permlane()?,
        (_, OpClass::Matrix(matrix)) => builder.lower_matrix_product(matrix)?,
        (_, OpClass::Barrier) => builder.lower_barrier()?,
        (
            S_BRANCH | S_CBRANCH_SCC0 | S_CBRANCH_SCC1 | S_CBRANCH_VCCZ | S_CBRANCH_VCCNZ | S_CBRANCH_EXECZ
            | S_CBRANCH_EXECNZ,
            _,
        ) => builder.lower_branch()?,
        (S_GETPC_B64 | S_SETPC_B64 | S_SWAPPC_B64 | S_CALL_B64, _) => builder.lower_call_or_return()?,
        (S_ENDPGM | S_SLEEP | S_SLEEP_VAR | S_TRAP | S_SENDMSG, _) => builder.lower_suspend_or_trap()?,
        (S_GETREG_B32, _) => builder.lower_getreg()?,
        (S_MEMTIME | S_MEMREALTIME, _) => builder.lower_read_clock()?,
        // The message is an immediate in the field of the first source.
        (S_SENDMSG_RTN_B32 | S_SENDMSG_RTN_B64, _) => builder.lower_returning_message(first_byte)?,
        (S_SETREG_B32 | S_SETREG_IMM32_B32 | S_DENORM_MODE | S_ROUND_MODE, _) => builder.lower_setreg()?,
        (S_SET_GPR_IDX_ON | S_SET_GPR_IDX_OFF | S_SET_GPR_IDX_IDX | S_SET_GPR_IDX_MODE, _) => {
            builder.lower_set_indexing()?
        }
        (S_MOVRELS_B32 | S_MOVRELS_B64 | S_MOVRELD_B32 | S_MOVRELD_B64, _) => builder.lower_indexed_scalar_move()?,
        (V_READLANE_B32 | V_READFIRSTLANE_B32 | V_WRITELANE_B32, _) => builder.lower_single_lane_move()?,
        _ if info.is_scalar => builder.lower_scalar_alu()?,
        _ => builder.lower_vector_alu()?,
    }
    builder.into_operations()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instrument::{Instrumentation, instrument_block};
    use crate::ir::MemoryOperation;
    use crate::memory::SegmentSet;

    /// Assembled by `llvm-mc -mcpu=gfx942`: `global_load_dword v0, v1, s[0:1]`, `s_waitcnt vmcnt(0)`, `buffer_inv sc1`,
    /// `s_nop 0` and `s_endpgm`.
    const ACQUIRE_LOAD: [u32; 7] = [0xdc50_8000, 0x0000_0001, 0xbf8c_0f70, 0xe0a4_8000, 0, 0xbf80_0000, 0xbf81_0000];

    fn lower_acquire_load() -> Block {
        let subtarget = Subtarget::new("gfx942", &regscope_codeobject::Descriptor::default()).unwrap();
        let code = ACQUIRE_LOAD.map(u32::to_le_bytes).concat();
        lower_block(&subtarget, &mut ConstantPool::default(), Mode::default(), 0x100, &code)
    }

    fn get_traced_segments(operation: &Operation) -> SegmentSet {
        let Operation::Memory(MemoryOperation::Load(transfer)) = operation else { panic!("{operation:?}") };
        transfer.traced_segments
    }

    #[test]
    fn waits_and_fences_are_kept_in_program_order() {
        let block = lower_acquire_load();
        let pcs: Vec<u64> = block.instructions.iter().map(|instruction| instruction.pc).collect();
        assert_eq!(pcs, [0x100, 0x108, 0x10c, 0x114, 0x118]);
        assert_eq!(block.instructions[1].operations, [Operation::Wait { op: Op::S_WAITCNT, immediate: 0x0f70 }]);
        assert_eq!(block.instructions[2].operations, [Operation::Fence(Op::BUFFER_INV)]);
        assert_eq!(block.instructions[3].operations, []);
        assert_eq!((block.end_pc, block.terminator), (0x11c, Terminator::Suspend(WaveStatus::Terminated)));
    }

    #[test]
    fn only_enabled_instrumentation_changes_a_block() {
        let mut block = lower_acquire_load();
        instrument_block(&mut block, Instrumentation::default());
        assert_eq!(block, lower_acquire_load());
        assert_eq!(get_traced_segments(&block.instructions[0].operations[0]), SegmentSet::default());

        instrument_block(&mut block, Instrumentation { observes_instructions: true, traced_segments: SegmentSet::ALL });
        assert!(block.instructions.iter().all(|instruction| instruction.operations[0] == Operation::Observe));
        assert_eq!(get_traced_segments(&block.instructions[0].operations[1]), SegmentSet::ALL);
    }
}
