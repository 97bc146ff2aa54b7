//! The control flow of a single instruction.

use regscope_isa::{Instruction, Op, OpClass, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BranchCondition {
    Always,
    ExecZero,
    ExecNonZero,
    Other,
}

/// Offsets are in bytes from the start of the instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ControlFlow {
    Next,
    Branch(BranchCondition, i32),
    Call(i32),
    /// A long branch, a tail call or a return, with the first SGPR of its address if that is in a register pair.
    IndirectJump(Option<u8>),
    IndirectCall(Option<u8>),
    End,
    Undecoded,
}

impl ControlFlow {
    #[inline]
    pub fn from_instruction(instruction: &Instruction) -> Self {
        let get_offset = || instruction.get_branch_offset().map(|offset| offset as i32);
        let get_pair = || instruction.get_register(Role::Src0).map(|register| register.index as u8);
        let op = instruction.get_op();
        let condition = match (op.get_info().class, op) {
            (OpClass::EndProgram, _) => return Self::End,
            (OpClass::Call, _) => return get_offset().map_or_else(|| Self::IndirectCall(get_pair()), Self::Call),
            (OpClass::Branch, Op::S_SETPC_B64 | Op::S_RFE_B64) => return Self::IndirectJump(get_pair()),
            (OpClass::Branch, Op::S_ADD_PC_I64) => {
                let distance = instruction.get_operand(Role::Src0).and_then(|operand| operand.as_constant());
                let offset = distance.map(|distance| (distance as i32).wrapping_add(instruction.get_size() as i32));
                return offset.map_or(Self::IndirectJump(None), |offset| Self::Branch(BranchCondition::Always, offset));
            }
            (OpClass::Branch, Op::S_BRANCH) => BranchCondition::Always,
            (OpClass::Branch, Op::S_CBRANCH_EXECZ) => BranchCondition::ExecZero,
            (OpClass::Branch, Op::S_CBRANCH_EXECNZ) => BranchCondition::ExecNonZero,
            (OpClass::Branch, _) => BranchCondition::Other,
            _ => return Self::Next,
        };
        get_offset().map_or(Self::Next, |offset| Self::Branch(condition, offset))
    }

    #[inline]
    pub fn has_condition(self, expected: BranchCondition) -> bool {
        matches!(self, Self::Branch(condition, _) if condition == expected)
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call(_) | Self::IndirectCall(_))
    }

    #[inline]
    pub fn can_fall_through(self) -> bool {
        !matches!(self, Self::Branch(BranchCondition::Always, _) | Self::IndirectJump(_) | Self::End)
    }
}
