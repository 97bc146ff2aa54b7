//! The control-flow graph of a [`Program`].
//!
//! A block ends at a branch, and also after a write of EXEC, so that all of its vector instructions execute under one
//! mask. Invariants:
//! - The blocks partition the steps, in order, and no block is empty. The kernel starts at [`BlockIndex::ENTRY`].
//! - Every jump leaves the last step of a block, and enters the first step of a block.
//! - The predecessor lists are the transpose of the successor lists.

use std::collections::BTreeSet;

use regscope_isa::Op;

use super::control_flow::{BranchCondition, ControlFlow};
use super::effect::{Effect, ExecWrite};
use super::indices::{BlockIndex, IndexRange, IndexVec, StepIndex, StepRange, TypedIndex, define_index};
use super::program::Program;

define_index!(EdgeIndex);
define_index!(PredecessorIndex);

/// A control transfer between two steps, other than a fall-through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Jump {
    pub from: StepIndex,
    /// `None` if the target is not known.
    pub to: Option<StepIndex>,
}

/// The control transfers of a program: the input of [`ControlFlowGraph::new`].
#[derive(Default)]
pub struct ControlTransfers {
    /// The steps that write EXEC or change the control flow, in ascending order.
    pub control_steps: Vec<StepIndex>,
    pub jumps: Vec<Jump>,
    /// The steps that have no fall-through edge whatever their instruction: resolved calls, and the last step of each
    /// code range.
    pub dead_ends: BTreeSet<StepIndex>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub target: BlockIndex,
    /// The edge is taken only if EXEC is zero.
    pub requires_zero_exec: bool,
}

struct Block {
    steps: StepRange,
    successors: IndexRange<EdgeIndex>,
    predecessors: IndexRange<PredecessorIndex>,
}

#[derive(Default)]
pub struct ControlFlowGraph {
    blocks: IndexVec<BlockIndex, Block>,
    edges: IndexVec<EdgeIndex, Edge>,
    predecessors: IndexVec<PredecessorIndex, BlockIndex>,
}

impl ControlFlowGraph {
    pub fn new(program: &Program, mut transfers: ControlTransfers) -> Self {
        debug_assert!(transfers.control_steps.is_sorted());
        let mut graph = Self::default();
        graph.blocks.reserve(2 * transfers.control_steps.len());
        graph.edges.reserve(3 * transfers.control_steps.len());
        transfers.jumps.sort_unstable();
        graph.add_blocks(program, &transfers);
        graph.add_edges(program, &transfers);
        graph.add_predecessors();
        graph
    }

    pub fn count_blocks(&self) -> usize {
        self.blocks.len()
    }

    pub fn iter_blocks(&self) -> IndexRange<BlockIndex> {
        self.blocks.iter_indices()
    }

    /// A vector with one `value` per block.
    pub fn create_block_map<T: Clone>(&self, value: T) -> IndexVec<BlockIndex, T> {
        vec![value; self.blocks.len()].into()
    }

    #[inline]
    pub fn get_steps(&self, block: BlockIndex) -> StepRange {
        self.blocks[block].steps.clone()
    }

    #[inline]
    pub fn get_last_step(&self, block: BlockIndex) -> StepIndex {
        self.blocks[block].steps.end - 1
    }

    #[inline]
    pub fn get_successors(&self, block: BlockIndex) -> &[Edge] {
        self.edges.get_range(self.blocks[block].successors.clone())
    }

    #[inline]
    pub fn get_predecessors(&self, block: BlockIndex) -> &[BlockIndex] {
        self.predecessors.get_range(self.blocks[block].predecessors.clone())
    }

    /// The block that contains `step`.
    #[inline]
    pub fn find_block(&self, step: StepIndex) -> BlockIndex {
        BlockIndex::from_usize(self.blocks.partition_point(|block| block.steps.end <= step))
    }

    fn add_blocks(&mut self, program: &Program, transfers: &ControlTransfers) {
        let mut is_last_step: IndexVec<StepIndex, bool> = vec![false; program.steps.len()].into();
        let last_step = program.steps.get_end() - 1;
        for &step in &transfers.control_steps {
            is_last_step[step] = is_block_end(program.get_effect(step), program.get_effect((step + 1).min(last_step)));
        }
        let targets = transfers.jumps.iter().filter_map(|jump| jump.to).filter(|&target| target != StepIndex::FIRST);
        for step in targets.map(|target| target - 1).chain(transfers.dead_ends.iter().copied()) {
            is_last_step[step] = true;
        }
        let mut start = StepIndex::FIRST;
        for step in is_last_step.iter_indices().filter(|&step| is_last_step[step]) {
            self.blocks.push(Block {
                steps: StepRange::new(start, step + 1),
                successors: IndexRange::new(EdgeIndex(0), EdgeIndex(0)),
                predecessors: IndexRange::new(PredecessorIndex(0), PredecessorIndex(0)),
            });
            start = step + 1;
        }
        debug_assert_eq!(start, program.steps.get_end(), "the last step of a code range must be a dead end");
    }

    /// `transfers.jumps` must be sorted.
    fn add_edges(&mut self, program: &Program, transfers: &ControlTransfers) {
        let has_unknown_jump = transfers.jumps.iter().any(|jump| jump.to.is_none());
        let unknown_targets = if has_unknown_jump { self.find_unreachable_blocks(program, transfers) } else { vec![] };
        let mut jumps = transfers.jumps.iter().peekable();
        for block in self.iter_blocks() {
            let (first_edge, last_step) = (self.edges.get_end(), self.get_last_step(block));
            let flow = program.get_effect(last_step).flow;
            if transfers.has_fall_through(last_step, flow) {
                let requires_zero_exec = flow.has_condition(BranchCondition::ExecNonZero);
                self.edges.push(Edge { target: block.to_next(), requires_zero_exec });
            }
            while let Some(jump) = jumps.next_if(|jump| jump.from == last_step) {
                let known_target = jump.to.map(|step| self.find_block(step));
                debug_assert_eq!(known_target.map(|target| self.get_steps(target).start), jump.to);
                for &target in known_target.as_ref().map_or(&unknown_targets[..], std::slice::from_ref) {
                    self.edges.push(Edge { target, requires_zero_exec: flow.has_condition(BranchCondition::ExecZero) });
                }
            }
            self.blocks[block].successors = IndexRange::new(first_edge, self.edges.get_end());
        }
        debug_assert!(jumps.next().is_none(), "a jump must leave the last step of a block");
    }

    /// The blocks that have no known predecessor, other than padding: the possible targets of an unknown jump.
    fn find_unreachable_blocks(&self, program: &Program, transfers: &ControlTransfers) -> Vec<BlockIndex> {
        let targets: BTreeSet<StepIndex> = transfers.jumps.iter().filter_map(|jump| jump.to).collect();
        let is_unreachable = |&block: &BlockIndex| {
            let start = self.get_steps(block).start;
            let is_fall_through_target = transfers.has_fall_through(start - 1, program.get_effect(start - 1).flow);
            let is_padding = program.get_effect(start).flow == ControlFlow::End;
            !targets.contains(&start) && !is_fall_through_target && !is_padding
        };
        self.iter_blocks().filter(|&block| block != BlockIndex::ENTRY).filter(is_unreachable).collect()
    }

    /// A counting sort of the edges by their target.
    fn add_predecessors(&mut self) {
        let mut predecessor_counts = self.create_block_map(0);
        for edge in self.edges.iter() {
            predecessor_counts[edge.target] += 1;
        }
        let mut start = PredecessorIndex(0);
        for (block, count) in self.blocks.iter_mut().zip(predecessor_counts.iter()) {
            block.predecessors = IndexRange::new(start, start);
            start.0 += count;
        }
        self.predecessors = vec![BlockIndex::ENTRY; self.edges.len()].into();
        for block in self.iter_blocks() {
            for edge in self.blocks[block].successors.clone() {
                let end = &mut self.blocks[self.edges[edge].target].predecessors.end;
                self.predecessors[*end] = block;
                end.0 += 1;
            }
        }
    }
}

impl ControlTransfers {
    #[inline]
    fn has_fall_through(&self, step: StepIndex, flow: ControlFlow) -> bool {
        flow.can_fall_through() && !self.dead_ends.contains(&step)
    }
}

/// Whether a block ends between the control step `effect` and the step `next`.
///
/// No vector instruction executes under the mask before a branch, between the writes of its two halves, or between the
/// two instructions of an `else`. Ending the block there would only merge distinct lane groups.
#[inline]
fn is_block_end(effect: &Effect, next: &Effect) -> bool {
    let is_before_branch = matches!(next.flow, ControlFlow::Branch(..));
    let is_between_halves = effect.exec_write == ExecWrite::Half && next.exec_write == ExecWrite::Half;
    let is_else =
        matches!(effect.op, Some(Op::S_OR_SAVEEXEC_B32 | Op::S_OR_SAVEEXEC_B64)) && next.exec_write != ExecWrite::None;
    effect.flow != ControlFlow::Next || !(is_before_branch || is_between_halves || is_else)
}
