//! Executes waves on one host thread.
//!
//! An executor links the blocks that it has fetched from the shared [`Program`] to their successors, so in steady state
//! it takes no lock and writes no memory that another thread reads.

use std::collections::HashMap;
use std::sync::Arc;

use crate::context::WorkgroupContext;
use crate::ir::{Terminator, WaveStatus};
use crate::program::{BlockKey, Program};
use crate::specialize::TranslatedBlock;
use crate::step_error::{StepError, StepResult};
use crate::wave::Wave;

/// A [`StepError`], and the address of the instruction that caused it.
pub type LocatedError = (Box<StepError>, u64);

/// An index into [`Executor::blocks`].
type BlockIndex = usize;

struct LinkedBlock {
    block: Arc<TranslatedBlock>,
    /// The most recent successor when the block fell through, and when it jumped.
    successors: [Option<(BlockKey, BlockIndex)>; 2],
}

pub struct Executor<'a> {
    program: &'a Program,
    blocks: Vec<LinkedBlock>,
    indices: HashMap<BlockKey, BlockIndex>,
    /// A prefix of the program's constant pool that covers all of `blocks`.
    constants: Vec<u32>,
    /// Number of wave-instructions executed.
    pub instruction_count: u64,
}

impl<'a> Executor<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, blocks: Vec::new(), indices: HashMap::new(), constants: Vec::new(), instruction_count: 0 }
    }

    /// Runs `wave` until it suspends, or until its first backward jump after `time_slice` instructions. Returns its
    /// status and the address of the last instruction.
    pub fn run_wave(
        &mut self,
        wave: &mut Wave,
        context: &mut WorkgroupContext,
        time_slice: u64,
    ) -> Result<(WaveStatus, u64), LocatedError> {
        let instruction_limit = self.instruction_count + time_slice;
        let mut current = self.find_successor(wave.last_block, false, wave).map_err(|error| (error, wave.pc))?;
        wave.load_constants(&self.constants);
        loop {
            let block = &*self.blocks[current].block;
            for (index, step) in block.steps.iter().enumerate() {
                step.run(wave, context).map_err(|error| (error, block.step_pcs[index]))?;
            }
            self.instruction_count += block.instruction_count;
            let (last_pc, end_pc) = (block.last_pc, block.end_pc);
            wave.pc = match block.terminator {
                Terminator::Branch { condition, if_zero, target } if (wave.read_scalar(condition) == 0) == if_zero => {
                    target
                }
                Terminator::Branch { .. } => end_pc,
                Terminator::Jump(target) => target,
                Terminator::Indirect(target) => wave.read_scalar(target).wrapping_sub(self.program.code.image_address),
                Terminator::Suspend(status) => {
                    (wave.pc, wave.last_block) = (end_pc, current);
                    return Ok((status, last_pc));
                }
            };
            if self.instruction_count >= instruction_limit && wave.pc < end_pc {
                return Ok((WaveStatus::Runnable, last_pc));
            }
            current = self.find_successor(current, wave.pc != end_pc, wave).map_err(|error| (error, last_pc))?;
        }
    }

    /// [`Self::find_block`], which is skipped if `predecessor` has the same successor as the previous time.
    #[inline(always)]
    fn find_successor(&mut self, predecessor: BlockIndex, has_jumped: bool, wave: &mut Wave) -> StepResult<BlockIndex> {
        let (key, edge) = (BlockKey { pc: wave.pc, mode: wave.mode }, usize::from(has_jumped));
        match self.blocks.get(predecessor).and_then(|block| block.successors[edge]) {
            Some((linked_key, successor)) if linked_key == key => Ok(successor),
            _ => {
                let successor = self.find_block(key)?;
                wave.load_constants(&self.constants);
                self.blocks[predecessor].successors[edge] = Some((key, successor));
                Ok(successor)
            }
        }
    }

    fn find_block(&mut self, key: BlockKey) -> StepResult<BlockIndex> {
        if let Some(&index) = self.indices.get(&key) {
            return Ok(index);
        }
        let block = self.program.get_block(key, &mut self.constants)?;
        self.indices.insert(key, self.blocks.len());
        self.blocks.push(LinkedBlock { block, successors: [None; 2] });
        Ok(self.blocks.len() - 1)
    }
}
