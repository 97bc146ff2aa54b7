//! Resolves the targets of `s_setpc` and `s_swappc` whose address is the result of `s_getpc` plus a constant.
//!
//! Constants are propagated through one function in linear passes over its code. The constants at a branch are merged
//! into the state of its target, and the iteration ends when no backward branch changes a state.

use foldhash::HashMap;
use regscope_isa::{Instruction, Op, Role, Value};

use super::control_flow::ControlFlow;
use super::indices::{StepIndex, StepRange};
use super::program::Program;

/// Compiled code converges in two or three passes. Beyond this limit, no target is resolved.
const MAX_PASSES: usize = 12;

/// The pseudo-register for SCC, valid from an addition until the next scalar write. No register has this index.
const CARRY: u16 = 125;

/// The scalar registers whose values are known.
#[derive(Clone, Default)]
struct Constants(Vec<(u16, u32)>);

impl Constants {
    fn get(&self, index: u16) -> Option<u64> {
        self.0.iter().find(|(register, _)| *register == index).map(|&(_, value)| value.into())
    }

    fn get_pair(&self, index: u16) -> Option<u64> {
        Some(self.get(index)? | self.get(index + 1)? << 32)
    }

    /// Intersects these constants with `other`, and returns whether they changed.
    fn meet_with(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        self.0.retain(|constant| other.0.contains(constant));
        self.0.len() != before
    }

    fn apply_step(&mut self, program: &Program, step: StepIndex) {
        let effect = program.get_effect(step);
        let instruction = effect.op.filter(|&op| is_arithmetic(op)).and_then(|_| program.decode_step(step));
        let results =
            instruction.map(|instruction| evaluate_instruction(&instruction, program.steps[step].address, self));
        self.0.retain(|&(index, _)| effect.scalar_writes >> index & 1 == 0 && index != CARRY);
        self.0.extend(results.into_iter().flatten().flatten());
    }
}

/// The target address of each indirect jump and call in `steps`, by step.
pub fn resolve_indirect_targets(program: &Program, steps: StepRange) -> HashMap<StepIndex, u64> {
    if !program.iter_effects(steps.clone()).any(|effect| effect.op == Some(Op::S_GETPC_B64)) {
        return HashMap::default();
    }
    let mut branch_states: HashMap<u64, Constants> = HashMap::default();
    for _ in 0..MAX_PASSES {
        let (mut targets, mut has_converged) = (HashMap::default(), true);
        let (mut constants, mut is_fall_through) = (Constants::default(), true);
        for step in steps.clone() {
            let (address, effect) = (program.steps[step].address, program.get_effect(step));
            if !is_fall_through {
                // Code with no known predecessor, such as a subroutine, starts with no constants.
                constants = branch_states.get(&address).cloned().unwrap_or_default();
            } else if !constants.0.is_empty()
                && let Some(other) = branch_states.get(&address)
            {
                constants.meet_with(other);
            }
            if let ControlFlow::IndirectJump(Some(index)) | ControlFlow::IndirectCall(Some(index)) = effect.flow {
                targets.extend(constants.get_pair(index.into()).map(|target| (step, target)));
            }
            let jump = match effect.flow {
                ControlFlow::Branch(_, offset) => Some(address.wrapping_add_signed(offset.into())),
                ControlFlow::IndirectJump(Some(index)) => constants.get_pair(index.into()),
                _ => None,
            };
            if let Some(target) = jump {
                let mut has_changed = true;
                branch_states
                    .entry(target)
                    .and_modify(|old| has_changed = old.meet_with(&constants))
                    .or_insert_with(|| constants.clone());
                has_converged &= !has_changed || target > address;
            }
            // Other constants are relevant only after an `s_getpc`.
            if effect.op == Some(Op::S_GETPC_B64) || (!constants.0.is_empty() && effect.scalar_writes != 0) {
                constants.apply_step(program, step);
            }
            is_fall_through = effect.flow.can_fall_through();
        }
        if has_converged {
            return targets;
        }
    }
    HashMap::default()
}

fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        S_GETPC_B64
            | S_MOV_B32
            | S_MOV_B64
            | S_SEXT_I32_I16
            | S_ADD_U32
            | S_ADD_I32
            | S_ADDC_U32
            | S_ADD_U64
            | S_SUB_U32
            | S_SUBB_U32
    )
}

/// The registers to which `instruction` assigns known values.
fn evaluate_instruction(instruction: &Instruction, address: u64, constants: &Constants) -> [Option<(u16, u32)>; 2] {
    let read_source = |role| {
        let operand = instruction.get_operand(role)?;
        match operand.value {
            Value::Register(register) if operand.dwords == 2 => constants.get_pair(register.index),
            Value::Register(register) => constants.get(register.index),
            _ => {
                operand.as_constant().map(|value| if operand.dwords == 2 { value } else { value & u64::from(u32::MAX) })
            }
        }
    };
    let compute_value = || {
        let read_carry = || constants.get(CARRY);
        Some(match instruction.get_op() {
            Op::S_GETPC_B64 => address.wrapping_add(4),
            Op::S_MOV_B32 | Op::S_MOV_B64 => read_source(Role::Src0)?,
            Op::S_SEXT_I32_I16 => read_source(Role::Src0)? as i16 as u64,
            Op::S_ADDC_U32 => read_source(Role::Src0)? + read_source(Role::Src1)? + read_carry()?,
            Op::S_SUB_U32 => read_source(Role::Src0)?.wrapping_sub(read_source(Role::Src1)?),
            Op::S_SUBB_U32 => read_source(Role::Src0)?.wrapping_sub(read_source(Role::Src1)? + read_carry()?),
            _ => read_source(Role::Src0)?.wrapping_add(read_source(Role::Src1)?),
        })
    };
    let (Some(dst), Some(value)) = (instruction.get_register(Role::Dst), compute_value()) else { return [None; 2] };
    let high = match instruction.get_op() {
        _ if dst.count == 2 => Some((dst.index + 1, (value >> 32) as u32)),
        Op::S_ADD_U32 | Op::S_SUB_U32 => Some((CARRY, (value >> 32) as u32 & 1)),
        _ => None,
    };
    [Some((dst.index, value as u32)), high]
}
