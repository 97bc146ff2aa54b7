//! Specializes the IR to steps: binds each operation to its semantics and its operands.
//!
//! The tables in this module define each operation once, and are the only code of the crate that reads a mnemonic.
//! A table returns `None` for an operation that it does not implement.

mod compare;
mod dot;
mod float;
mod integer;
mod lane;
mod lanewise;
mod matrix;
mod memory;
mod scalar;
mod state;
mod vector;

use crate::ir::{Block, Instruction, Operation, Terminator};
use crate::mode::Mode;
use crate::observer::Registers;
use crate::step::Step;
use crate::step_error::StepError;
use crate::subtarget::Subtarget;

/// An executable block.
pub struct TranslatedBlock {
    pub steps: Box<[Step]>,
    /// For each step, the address of its instruction.
    pub step_pcs: Box<[u64]>,
    /// The address of the last instruction.
    pub last_pc: u64,
    /// The address that follows the last instruction.
    pub end_pc: u64,
    pub instruction_count: u64,
    pub terminator: Terminator,
}

pub fn specialize_block(block: Block, subtarget: &Subtarget) -> TranslatedBlock {
    let Block { mode, instructions, end_pc, terminator } = block;
    let (instruction_count, mut last_pc) = (instructions.len() as u64, end_pc);
    let (mut steps, mut step_pcs) = (Vec::new(), Vec::new());
    for instruction in instructions {
        last_pc = instruction.pc;
        match specialize_instruction(instruction, subtarget, mode) {
            Some(instruction_steps) => steps.extend(instruction_steps),
            None => steps.push(Step::new(|_, _| Err(Box::new(StepError::UnsupportedInstruction)))),
        }
        step_pcs.resize(steps.len(), last_pc);
    }
    TranslatedBlock { steps: steps.into(), step_pcs: step_pcs.into(), last_pc, end_pc, instruction_count, terminator }
}

/// The steps of `instruction`, or `None` if one of its operations is not implemented.
pub fn specialize_instruction(instruction: Instruction, subtarget: &Subtarget, mode: Mode) -> Option<Vec<Step>> {
    let mut steps = Vec::with_capacity(instruction.operations.len());
    for operation in instruction.operations {
        steps.push(match operation {
            Operation::Scalar(function, operands) => scalar::bind_function(function, operands)?,
            Operation::State(operation) => state::bind_operation(operation),
            Operation::Vector(function, operands) => vector::bind_function(function, operands, subtarget, mode)?,
            Operation::Lane(operation) => lane::bind_operation(operation),
            Operation::Matrix(product) => matrix::bind_product(*product),
            Operation::Memory(operation) => memory::bind_operation(operation)?,
            // Memory is coherent, and each instruction completes before the next one starts.
            Operation::Wait { .. } | Operation::Fence(_) => continue,
            Operation::Observe => bind_observer(instruction.pc),
            Operation::Unsupported => return None,
        });
    }
    Some(steps)
}

fn bind_observer(pc: u64) -> Step {
    Step::new(move |wave, context| {
        if let Some(observer) = context.observer {
            observer(pc, &mut Registers { wave, subtarget: &context.code.subtarget });
        }
        Ok(())
    })
}
