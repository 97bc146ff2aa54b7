//! Liveness analysis: the registers that are live before each instruction.
//!
//! Liveness propagates backwards from reads to their reaching writes. For SGPRs it follows every edge. For VGPRs it
//! follows the [`LaneActivity`]: the edges that an active lane can take, and from the block where lanes are reactivated
//! to the block where they were deactivated. In between, their registers stay live. A forward pass removes the
//! registers that no instruction can have written yet.
//!
//! Invariants: a block's `kills` are a subset of its `writes`; `inactive_live` contains no SGPR; and every set only
//! grows, so both passes terminate.

use regscope_isa::{RegisterFile, scalar};

use super::effect::{Effect, WordAccess};
use super::indices::{BlockIndex, StepIndex};
use super::lanes::{GroupIndex, LaneActivity};
use super::program::Program;
use super::registers::{
    self, MAX_WORDS, RegisterCounts, RegisterSets, SCALAR_WORDS, SGPR_END, SetLayout, VectorRegisterEnds, union_into,
};
use super::worklist::Worklist;
use crate::Family;

/// The maximum number of registers that the hardware initializes at launch: work-item IDs, and user and system SGPRs.
const INITIAL_VGPRS: u16 = 3;
const INITIAL_SGPRS: u16 = 37;

/// A register set that is wide enough for any access of any kernel.
type FullSet = [u64; MAX_WORDS];

/// The first write of some registers on any path to `step`.
struct FirstWrite {
    step: StepIndex,
    word: usize,
    bits: u64,
}

pub struct Liveness<'a> {
    pub program: Program<'a>,
    pub layout: SetLayout,
    lanes: LaneActivity,
    /// The registers that an indirect write can access.
    allocated: FullSet,
    /// The registers that the block reads before it writes them.
    reads: RegisterSets<BlockIndex>,
    /// The registers that the block must write.
    kills: RegisterSets<BlockIndex>,
    /// The registers that the block may write.
    writes: RegisterSets<BlockIndex>,
    /// The registers that may have been written on entry to the block.
    written: RegisterSets<BlockIndex>,
    live_in: RegisterSets<BlockIndex>,
    /// The VGPRs that are live in the group's lanes while they are inactive.
    inactive_live: RegisterSets<GroupIndex>,
}

impl<'a> Liveness<'a> {
    /// `declared` are the VGPR and AGPR counts from the kernel's metadata.
    pub fn new(program: Program<'a>, declared: VectorRegisterEnds) -> Self {
        let VectorRegisterEnds { vgprs, agprs } = declared.max(program.written_ends);
        let layout = SetLayout::new(vgprs.into(), agprs.into());
        let mut allocated = [0; MAX_WORDS];
        registers::insert_registers(&mut allocated, RegisterFile::Scalar, 0..SGPR_END);
        registers::insert_registers(&mut allocated, RegisterFile::Vector, 0..vgprs);
        registers::insert_registers(&mut allocated, RegisterFile::Accumulator, 0..agprs);
        let mut initial = [0; MAX_WORDS];
        registers::insert_registers(&mut initial, RegisterFile::Scalar, 0..INITIAL_SGPRS);
        // On other targets a kernel that uses FLAT_SCRATCH initializes it, and other kernels do not count it as SGPRs.
        let family = program.object.target_id.get_target().map(|target| target.family);
        if matches!(family, Some(Family::Cdna3 | Family::Cdna4)) {
            registers::insert_registers(&mut initial, RegisterFile::Scalar, scalar::FLAT_SCRATCH..scalar::VCC);
        }
        registers::insert_registers(&mut initial, RegisterFile::Vector, 0..INITIAL_VGPRS.min(vgprs));

        let lanes = LaneActivity::new(&program);
        let create_block_sets = || RegisterSets::new(program.cfg.count_blocks(), layout);
        let mut liveness = Self {
            allocated,
            reads: create_block_sets(),
            kills: create_block_sets(),
            writes: create_block_sets(),
            written: create_block_sets(),
            live_in: create_block_sets(),
            inactive_live: RegisterSets::new(lanes.count_groups(), layout),
            lanes,
            layout,
            program,
        };
        liveness.summarize_blocks();
        liveness.compute_written(&initial);
        liveness.compute_live_in();
        debug_assert!(liveness.program.cfg.iter_blocks().all(|block| {
            liveness.inactive_live[GroupIndex::from_block(block)][..SCALAR_WORDS] == [0; SCALAR_WORDS]
        }));
        liveness
    }

    /// Computes `reads`, `kills` and `writes`, and adds to `inactive_live` what is read from inactive lanes.
    fn summarize_blocks(&mut self) {
        let (effects, word_count) = (&*self.program.effects, self.layout.word_count);
        let [mut reads, mut kills]: [FullSet; 2] = [[0; _]; 2];
        for block in self.program.cfg.iter_blocks() {
            for effect in self.program.iter_effects(self.program.cfg.get_steps(block)) {
                if effect.is_indirect | effect.reads_inactive_lanes {
                    effects.for_each_access(effect, |WordAccess { word, reads, writes }| {
                        if word < word_count {
                            self.writes[block][word] |= writes & self.allocated[word];
                        }
                        if effect.reads_inactive_lanes && (SCALAR_WORDS..word_count).contains(&word) {
                            for group in self.lanes.iter_inactive_groups(block) {
                                self.inactive_live[group][word] |= reads;
                            }
                        }
                    });
                }
                effects.for_each_access(effect, |access| {
                    reads[access.word] |= access.reads & !kills[access.word];
                    kills[access.word] |= get_killed_bits(effect, access.writes);
                });
            }
            let (block_reads, block_kills, block_writes) =
                (&mut self.reads[block], &mut self.kills[block], &mut self.writes[block]);
            for word in 0..word_count {
                block_reads[word] = std::mem::take(&mut reads[word]);
                block_kills[word] = std::mem::take(&mut kills[word]);
                block_writes[word] |= block_kills[word];
            }
        }
    }

    /// The forward pass. `initial` are the registers that the hardware initializes.
    fn compute_written(&mut self, initial: &FullSet) {
        let (mut worklist, mut buffer) = (Worklist::new(self.program.cfg.count_blocks()), [0; MAX_WORDS]);
        let written_out = &mut buffer[..self.layout.word_count];
        union_into(&mut self.written[BlockIndex::ENTRY], initial);
        worklist.push(BlockIndex::ENTRY);
        while let Some(block) = worklist.pop_lowest() {
            for ((word, written_in), writes) in
                written_out.iter_mut().zip(&self.written[block]).zip(&self.writes[block])
            {
                *word = written_in | writes;
            }
            for edge in self.program.cfg.get_successors(block) {
                if union_into(&mut self.written[edge.target], written_out) {
                    worklist.push(edge.target);
                }
            }
        }
    }

    /// The backward pass.
    fn compute_live_in(&mut self) {
        let (mut worklist, mut buffer) = (Worklist::new(self.program.cfg.count_blocks()), [0; MAX_WORDS]);
        let set = &mut buffer[..self.layout.word_count];
        self.iter_reachable_blocks().for_each(|block| worklist.push(block));
        loop {
            while let Some(block) = worklist.pop_highest() {
                if self.lanes.reactivates[block] {
                    self.propagate_to_reactivated(block, &mut worklist);
                }
                self.compute_live_out(block, set);
                for ((word, kills), reads) in set.iter_mut().zip(&self.kills[block]).zip(&self.reads[block]) {
                    *word = *word & !kills | reads;
                }
                if union_into(&mut self.live_in[block], set) {
                    self.program.cfg.get_predecessors(block).iter().for_each(|&predecessor| worklist.push(predecessor));
                }
            }
            if !self.propagate_to_merged(set, &mut worklist) {
                break;
            }
        }
    }

    /// The registers that are live into the successors of `block` are live in the lanes that it reactivates, from the
    /// point where those lanes were deactivated.
    fn propagate_to_reactivated(&mut self, block: BlockIndex, worklist: &mut Worklist) {
        for edge in self.program.cfg.get_successors(block).iter().filter(|edge| !edge.requires_zero_exec) {
            let live_vgprs = &self.live_in[edge.target][SCALAR_WORDS..];
            for group in self.lanes.iter_reactivated_groups(block) {
                if union_into(&mut self.inactive_live[group][SCALAR_WORDS..], live_vgprs)
                    && let Some(deactivating_block) = group.to_block()
                {
                    worklist.push(deactivating_block);
                }
            }
        }
    }

    /// The registers that are live in the merged group are live in each of its members. Returns whether a set changed.
    fn propagate_to_merged(&mut self, buffer: &mut [u64], worklist: &mut Worklist) -> bool {
        buffer.copy_from_slice(&self.inactive_live[GroupIndex::MERGED]);
        let mut has_changed = false;
        for &block in &self.lanes.merged_blocks {
            if union_into(&mut self.inactive_live[GroupIndex::from_block(block)], buffer) {
                worklist.push(block);
                has_changed = true;
            }
        }
        has_changed
    }

    /// The VGPRs that are live out of `block` in its active lanes, and the SGPRs that are live out of it.
    #[inline]
    fn compute_live_out(&self, block: BlockIndex, set: &mut [u64]) {
        let stays_active = self.lanes.stays_active[block];
        let deactivated_live = &self.inactive_live[GroupIndex::from_block(block)];
        set.iter_mut().zip(deactivated_live).for_each(|(word, live_bits)| *word = *live_bits);
        for edge in self.program.cfg.get_successors(block) {
            let word_count = if stays_active && !edge.requires_zero_exec { set.len() } else { SCALAR_WORDS };
            union_into(&mut set[..word_count], &self.live_in[edge.target]);
        }
    }

    #[inline]
    fn add_inactive_live(&self, block: BlockIndex, set: &mut [u64]) {
        for group in self.lanes.iter_inactive_groups(block) {
            union_into(set, &self.inactive_live[group]);
        }
    }

    pub fn iter_reachable_blocks(&self) -> impl Iterator<Item = BlockIndex> {
        self.program.cfg.iter_blocks().filter(|&block| self.lanes.is_reachable(block))
    }

    /// A lower and an upper bound of the peak register counts in `block`.
    pub fn compute_peak_bounds(&self, block: BlockIndex, set: &mut [u64]) -> [RegisterCounts; 2] {
        set.iter_mut().zip(&self.live_in[block]).for_each(|(word, live_bits)| *word = *live_bits);
        self.add_inactive_live(block, set);
        set.iter_mut().zip(&self.written[block]).for_each(|(word, written)| *word &= written);
        let on_entry = self.layout.count_registers(set);
        union_into(set, &self.writes[block]);
        [on_entry, self.layout.count_registers(set)]
    }

    /// Calls `visit` with each step of `block` in reverse order, and the registers that are live immediately before it.
    #[inline]
    pub fn visit_block_steps(&self, block: BlockIndex, mut visit: impl FnMut(StepIndex, &[u64])) {
        let word_count = self.layout.word_count;
        let (mut active_live, mut inactive_live, mut live): (FullSet, FullSet, FullSet) = ([0; _], [0; _], [0; _]);
        self.compute_live_out(block, &mut active_live[..word_count]);
        self.add_inactive_live(block, &mut inactive_live);
        let steps = self.program.cfg.get_steps(block);
        let (mut written, mut first_writes) = self.find_first_writes(block);
        for (step, effect) in steps.clone().zip(self.program.iter_effects(steps)).rev() {
            self.program.effects.for_each_access(effect, |access| {
                active_live[access.word] =
                    active_live[access.word] & !get_killed_bits(effect, access.writes) | access.reads;
            });
            while let Some(FirstWrite { word, bits, .. }) = first_writes.pop_if(|write| write.step == step) {
                written[word] &= !bits;
            }
            for word in 0..word_count {
                live[word] = (active_live[word] | inactive_live[word]) & written[word];
            }
            visit(step, &live[..word_count]);
        }
    }

    /// The registers that may have been written by the end of `block`, and the first writes within it, in order.
    fn find_first_writes(&self, block: BlockIndex) -> (FullSet, Vec<FirstWrite>) {
        let (mut written, mut first_writes) = ([0; MAX_WORDS], Vec::new());
        union_into(&mut written, &self.written[block]);
        if self.writes[block].iter().zip(&written).all(|(writes, written)| writes & !written == 0) {
            return (written, first_writes);
        }
        let steps = self.program.cfg.get_steps(block);
        for (step, effect) in steps.clone().zip(self.program.iter_effects(steps)) {
            self.program.effects.for_each_access(effect, |access| {
                let bits = access.writes & self.allocated[access.word] & !written[access.word];
                if bits != 0 {
                    written[access.word] |= bits;
                    first_writes.push(FirstWrite { step, word: access.word, bits });
                }
            });
        }
        (written, first_writes)
    }

    /// The registers that are live immediately before each step. The set is empty for unreachable steps.
    pub fn compute_step_sets(&self) -> RegisterSets<StepIndex> {
        let mut sets = RegisterSets::new(self.program.steps.len(), self.layout);
        for block in self.iter_reachable_blocks() {
            self.visit_block_steps(block, |step, live| sets[step].copy_from_slice(live));
        }
        sets
    }
}

#[inline]
fn get_killed_bits(effect: &Effect, writes: u64) -> u64 {
    if effect.is_indirect { 0 } else { writes }
}
