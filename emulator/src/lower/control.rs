//! Lowers branches, calls, barriers and wave termination.

use regscope_isa::{Op, Role, scalar};

use super::builder::Builder;
use crate::ir::{ScalarFunction, StateOperation, Terminator, WaveStatus};
use crate::operand::{ScalarSource, slot};

/// The trap ID of `llvm.debugtrap`, which has no effect without a debugger.
const DEBUG_TRAP: u16 = 3;
const MESSAGE_INTERRUPT: u16 = 1;
const MESSAGE_DEALLOC_VGPRS: u16 = 3;
/// The ID of the workgroup barrier in `s_barrier_signal`.
const WORKGROUP_BARRIER: i32 = -1;

impl Builder<'_> {
    fn get_branch_target(&self) -> Option<u64> {
        Some(self.pc.wrapping_add_signed(self.instruction.get_branch_offset()?))
    }

    pub fn lower_branch(&mut self) -> Option<()> {
        let target = self.get_branch_target()?;
        let condition = match self.op {
            Op::S_CBRANCH_SCC0 | Op::S_CBRANCH_SCC1 => Some(ScalarSource::from_slots(slot::SCC, 1)),
            Op::S_CBRANCH_VCCZ | Op::S_CBRANCH_VCCNZ => Some(self.get_lane_mask(scalar::VCC)),
            Op::S_CBRANCH_EXECZ | Op::S_CBRANCH_EXECNZ => Some(self.get_lane_mask(scalar::EXEC)),
            _ => None,
        };
        let if_zero = matches!(self.op, Op::S_CBRANCH_SCC0 | Op::S_CBRANCH_VCCZ | Op::S_CBRANCH_EXECZ);
        self.terminator = Some(match condition {
            Some(condition) => Terminator::Branch { condition, if_zero, target },
            None => Terminator::Jump(target),
        });
        Some(())
    }

    pub fn lower_call_or_return(&mut self) -> Option<()> {
        self.terminator = match self.op {
            Op::S_GETPC_B64 => None,
            Op::S_CALL_B64 => Some(Terminator::Jump(self.get_branch_target()?)),
            _ => {
                // The target is copied, because the return address may overwrite its registers.
                let target = self.lower_scalar_source(Role::Src0)?;
                Some(Terminator::Indirect(self.compute_scalar(ScalarFunction::Alu(Op::S_MOV_B64), target, target)))
            }
        };
        self.emit_state(StateOperation::ReadCodeAddress {
            dest: self.get_scalar_dest(Role::Dst)?,
            pc: self.get_next_pc(),
        });
        Some(())
    }

    /// gfx12 splits the barrier into a signal and a wait. A wave arrives at its wait, which is a valid execution order.
    pub fn lower_barrier(&mut self) -> Option<()> {
        match self.op {
            Op::S_BARRIER => {}
            Op::S_BARRIER_WAIT => self.emit_state(StateOperation::ConsumeBarrierSignal),
            Op::S_BARRIER_SIGNAL if self.get_operand(Role::Src0)?.as_constant()? as i32 == WORKGROUP_BARRIER => {
                self.emit_state(StateOperation::SignalBarrier);
                return Some(());
            }
            _ => return None,
        }
        self.terminator = Some(Terminator::Suspend(WaveStatus::AtBarrier));
        Some(())
    }

    pub fn lower_suspend_or_trap(&mut self) -> Option<()> {
        let status = match (self.op, self.modifiers.simm16) {
            (Op::S_ENDPGM, _) => WaveStatus::Terminated,
            (Op::S_SLEEP | Op::S_SLEEP_VAR, _) => WaveStatus::Runnable,
            (Op::S_TRAP, DEBUG_TRAP) | (Op::S_SENDMSG, MESSAGE_INTERRUPT | MESSAGE_DEALLOC_VGPRS) => return Some(()),
            (Op::S_TRAP, _) => {
                self.emit_state(StateOperation::Trap);
                WaveStatus::Terminated
            }
            _ => return None,
        };
        self.terminator = Some(Terminator::Suspend(status));
        Some(())
    }
}
