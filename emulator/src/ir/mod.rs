//! The typed intermediate representation between decoded instructions and steps.
//!
//! The IR is plain data. Operands are resolved to rows and scalar slots, and every modifier (SDWA, DPP, `op_sel`,
//! `clamp`, dual issue) is expanded into separate operations, so a pass needs no knowledge of encodings. Waits and
//! fences are kept in program order, although they need no step.

mod lane;
mod matrix;
mod memory;
mod scalar;
mod vector;

use regscope_isa::Op;

pub use lane::{LaneOperation, LaneTable, PermuteDirection};
pub use matrix::{Element, Matrix, MatrixProduct, Shape};
pub use memory::{Addressing, Atomic, MemoryOperation, RangeCheck, ScalarLoad, Transfer};
pub use scalar::{HardwareField, ScalarFunction, ScalarOperands, StateOperation};
pub use vector::{AluFunction, BitField, SignMasks, UnaryFunction, VectorFunction, VectorOperands};

use crate::mode::Mode;
use crate::operand::ScalarSource;

/// A straight-line sequence of instructions, lowered for one mode.
#[derive(Debug, PartialEq)]
pub struct Block {
    pub mode: Mode,
    /// Never empty.
    pub instructions: Vec<Instruction>,
    /// The address that follows the last instruction.
    pub end_pc: u64,
    pub terminator: Terminator,
}

/// The operations of one machine instruction. Temporary rows and slots are live only within it.
#[derive(Debug, PartialEq)]
pub struct Instruction {
    pub pc: u64,
    pub operations: Vec<Operation>,
}

#[derive(Debug, PartialEq)]
pub enum Operation {
    Scalar(ScalarFunction, ScalarOperands),
    State(StateOperation),
    /// The same function in every active lane.
    Vector(VectorFunction, VectorOperands),
    Lane(LaneOperation),
    Matrix(Box<MatrixProduct>),
    Memory(MemoryOperation),
    /// A wait for outstanding operations. `op` and the target determine the counter fields in `immediate`.
    Wait {
        op: Op,
        immediate: u16,
    },
    /// A cache invalidation or write-back, which is the acquire or release half of a memory fence.
    Fence(Op),
    /// Calls the dispatch's instruction observer.
    Observe,
    /// Stands for an instruction that the emulator does not implement, which is an error only if it is executed.
    Unsupported,
}

/// The control transfer at the end of a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terminator {
    Jump(u64),
    /// Jumps to `target` if `(condition == 0) == if_zero`, and otherwise falls through.
    Branch {
        condition: ScalarSource,
        if_zero: bool,
        target: u64,
    },
    /// Jumps to a device address.
    Indirect(ScalarSource),
    /// Returns to the scheduler. The wave resumes after the block.
    Suspend(WaveStatus),
}

/// The scheduling state of a wave that is not executing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveStatus {
    /// It executed `s_sleep`, or its time slice ended.
    Runnable,
    AtBarrier,
    Terminated,
}
