//! The instructions of a kernel and of the functions that it calls, with their control-flow graph.

use std::collections::BTreeSet;

use regscope_isa::Instruction;

use super::Imprecision;
use super::cache::{EffectCache, EffectId};
use super::cfg::ControlFlowGraph;
use super::effect::Effect;
use super::indices::{IndexVec, StepIndex, StepRange};
use super::registers::VectorRegisterEnds;
use crate::{CodeObject, KernelHandle};

#[derive(Clone, Copy)]
pub struct Step {
    pub address: u64,
    pub effect: EffectId,
}

pub struct Program<'a> {
    pub object: &'a CodeObject<'a>,
    pub kernel: &'a KernelHandle,
    pub effects: &'a mut EffectCache,
    /// The kernel's instructions, followed by those of each function that it calls.
    pub steps: IndexVec<StepIndex, Step>,
    /// The step after the kernel's last step.
    pub kernel_end: StepIndex,
    /// The code ranges of the kernel, followed by those of each call.
    pub frames: Vec<Vec<StepRange>>,
    pub cfg: ControlFlowGraph,
    pub changes_exec: bool,
    pub has_lane_moves: bool,
    /// The maximum of [`Effect::written_ends`] over all steps.
    pub written_ends: VectorRegisterEnds,
    pub imprecisions: BTreeSet<Imprecision>,
}

impl<'a> Program<'a> {
    pub fn new(object: &'a CodeObject<'a>, kernel: &'a KernelHandle, effects: &'a mut EffectCache) -> Self {
        Self {
            object,
            kernel,
            effects,
            steps: IndexVec::default(),
            kernel_end: StepIndex::FIRST,
            frames: Vec::new(),
            cfg: ControlFlowGraph::default(),
            changes_exec: false,
            has_lane_moves: false,
            written_ends: VectorRegisterEnds::default(),
            imprecisions: BTreeSet::new(),
        }
    }

    pub fn get_kernel_steps(&self) -> StepRange {
        StepRange::new(StepIndex::FIRST, self.kernel_end)
    }

    #[inline]
    pub fn get_effect(&self, step: StepIndex) -> &Effect {
        self.effects.get(self.steps[step].effect)
    }

    #[inline]
    pub fn iter_effects(&self, steps: StepRange) -> impl DoubleEndedIterator<Item = &Effect> + ExactSizeIterator {
        self.steps.get_range(steps).iter().map(|step| self.effects.get(step.effect))
    }

    /// Decodes the instruction of `step`.
    pub fn decode_step(&self, step: StepIndex) -> Option<Instruction> {
        let code = self.object.get_code_at(self.steps[step].address)?;
        let mut banks = self.get_effect(step).addressing_before.banks;
        Some(banks.apply_banks(self.effects.decoder.decode_instruction(code)?))
    }
}
