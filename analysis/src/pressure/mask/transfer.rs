//! The transfer function of each block on lane masks.
//!
//! A block is evaluated once per lane state, so its few mask operations are extracted once. All other instructions
//! between two of them reduce to the set of slots that they overwrite.

use foldhash::HashMap;
use regscope_isa::{AccessDirection, Register, RegisterFile};

use super::evaluator::MaskEvaluator;
use super::op::MaskOp;
use super::slots::{FIRST_SPILL_SLOT, SLOT_COUNT, Slot, SlotSet, is_same_half, make_slot_set};
use crate::pressure::effect::Effect;
use crate::pressure::indices::{BlockIndex, IndexRange, IndexVec, define_index};
use crate::pressure::program::Program;

define_index!(UpdateIndex);

/// Invalidates the slots `overwritten`, and then applies `op`.
struct MaskUpdate {
    overwritten: SlotSet,
    op: Option<MaskOp>,
}

#[derive(Default)]
pub struct TransferFunctions {
    updates: IndexVec<UpdateIndex, MaskUpdate>,
    /// Empty if the program never writes EXEC, since masks are then irrelevant.
    ranges: IndexVec<BlockIndex, IndexRange<UpdateIndex>>,
}

impl TransferFunctions {
    pub fn new(program: &Program) -> Self {
        if !program.changes_exec {
            return Self::default();
        }
        let mut updates = IndexVec::with_capacity(program.steps.len() / 2);
        let spills = MaskSpills::new(program);
        let add_block_updates = |block| {
            let start = updates.get_end();
            // The slots that have been overwritten since the last update.
            let (mut scalars, mut spill_slots) = (0, 0);
            for effect in program.iter_effects(program.cfg.get_steps(block)) {
                if let Some(op) = effect.mask_op.or_else(|| spills.get_copy_op(effect)) {
                    updates.push(MaskUpdate { overwritten: make_slot_set(scalars, spill_slots), op: Some(op) });
                    (scalars, spill_slots) = (effect.scalar_writes & !op.get_written_sgprs(), 0);
                } else {
                    scalars |= effect.scalar_writes;
                    spill_slots |= spills.get_overwritten_slots(program, effect);
                }
            }
            if scalars | spill_slots != 0 {
                updates.push(MaskUpdate { overwritten: make_slot_set(scalars, spill_slots), op: None });
            }
            IndexRange::new(start, updates.get_end())
        };
        let ranges = program.cfg.iter_blocks().map(add_block_updates).collect();
        Self { updates, ranges }
    }

    #[inline]
    pub fn evaluate_block(&self, block: BlockIndex, evaluator: &mut MaskEvaluator) {
        if self.ranges.is_empty() {
            return;
        }
        for MaskUpdate { overwritten, op } in self.updates.get_range(self.ranges[block].clone()) {
            evaluator.invalidate_slots(*overwritten);
            if let Some(op) = op {
                evaluator.apply_op(op);
            }
        }
    }
}

/// The slots assigned to the VGPR lanes to which masks are spilled. Masks beyond the slot count are not tracked.
#[derive(Default)]
struct MaskSpills {
    /// By VGPR and lane.
    slots: HashMap<(u16, u8), Slot>,
    /// Each VGPR that holds spilled masks, with the bit set of its slots, counted from [`FIRST_SPILL_SLOT`].
    slots_by_vgpr: Vec<(u16, u128)>,
}

impl MaskSpills {
    fn new(program: &Program) -> Self {
        let mut spills = Self::default();
        if !program.has_lane_moves {
            return spills;
        }
        let mut mask_sgprs = 0u128;
        // A slot has the parity of its SGPR, which keeps the two halves of a wave64 mask apart.
        let mut free_slots = [FIRST_SPILL_SLOT, FIRST_SPILL_SLOT + 1].map(|first| (first..SLOT_COUNT).step_by(2));
        for effect in program.iter_effects(program.steps.iter_indices()) {
            mask_sgprs = mask_sgprs & !effect.scalar_writes | effect.mask_op.map_or(0, |op| op.get_written_sgprs());
            if let Some(spill) = effect.lane_move
                && spill.is_write
                && mask_sgprs >> spill.sgpr & 1 == 1
                && !spills.slots.contains_key(&(spill.vgpr, spill.lane))
                && let Some(slot) = free_slots[usize::from(spill.sgpr % 2)].next()
            {
                spills.slots.insert((spill.vgpr, spill.lane), slot as Slot);
                let slot_bit = 1 << (slot - FIRST_SPILL_SLOT);
                match spills.slots_by_vgpr.iter_mut().find(|(vgpr, _)| *vgpr == spill.vgpr) {
                    Some((_, slots)) => *slots |= slot_bit,
                    None => spills.slots_by_vgpr.push((spill.vgpr, slot_bit)),
                }
            }
        }
        spills
    }

    /// The copy between an SGPR and a spill slot that `effect` performs, if any.
    fn get_copy_op(&self, effect: &Effect) -> Option<MaskOp> {
        let spill = effect.lane_move?;
        let slot = *self.slots.get(&(spill.vgpr, spill.lane))?;
        let (from, to) = if spill.is_write { (spill.sgpr, slot) } else { (slot, spill.sgpr) };
        Some(MaskOp::new_copy(is_same_half(from, to).then_some(from), to))
    }

    /// The spill slots whose whole VGPR `effect` writes.
    #[inline]
    fn get_overwritten_slots(&self, program: &Program, effect: &Effect) -> u128 {
        let is_written = |vgpr: u16| {
            program.effects.has_access(effect, AccessDirection::Write, Register::new(RegisterFile::Vector, vgpr, 1))
        };
        let written_vgprs =
            self.slots_by_vgpr.iter().filter(|&&(vgpr, _)| effect.lane_move.is_none() && is_written(vgpr));
        written_vgprs.fold(0, |all_slots, (_, slots)| all_slots | slots)
    }
}
