//! Computes where lanes are deactivated and where they are reactivated.
//!
//! A write under a partial EXEC mask kills the old value only in the active lanes. So one lane is traced through the
//! program in each possible state: active, or inactive since a given block cleared its EXEC bit. Its bits in the masks
//! that SGPRs hold determine where it is reactivated. Every write is then a kill for the active lanes, and for register
//! liveness a deactivated lane jumps to the block where it is reactivated.
//!
//! The analysis does not depend on the instruction patterns that compilers emit for `if` and loops. A mask that cannot
//! be tracked only adds possible reactivation points, which makes more registers live.
//!
//! Invariants: a block has at most one node per lane state, and is reachable exactly if it has a node. A node's known
//! bits only shrink, so the iteration terminates.

use super::cfg::ControlFlowGraph;
use super::indices::{BlockIndex, IndexVec, TypedIndex, define_index};
use super::mask::{KnownBits, MaskEvaluator, TransferFunctions};
use super::program::Program;
use super::worklist::Worklist;

/// In a block with more nodes than this, further groups join [`GroupIndex::MERGED`], which keeps the time linear in the
/// code size.
const MAX_NODES_PER_BLOCK: usize = 24;
/// The typical count in compiled code.
const TYPICAL_NODES_PER_BLOCK: usize = 6;

define_index! {
    /// A group of inactive lanes: those that one block deactivated, or [`GroupIndex::MERGED`].
    pub GroupIndex
}

impl GroupIndex {
    /// The union of the groups that are not tracked separately.
    pub const MERGED: Self = Self(0);

    /// The lanes that `block` deactivates.
    #[inline]
    pub fn from_block(block: BlockIndex) -> Self {
        Self::from_usize(block.to_usize() + 1)
    }

    /// The block that deactivates this group; `None` for [`Self::MERGED`].
    #[inline]
    pub fn to_block(self) -> Option<BlockIndex> {
        self.to_usize().checked_sub(1).map(BlockIndex::from_usize)
    }
}

/// Active, or inactive in a group. An `Option<GroupIndex>` would take a second word in every node.
#[derive(Clone, Copy, PartialEq, Eq)]
struct LaneState(u32);

impl LaneState {
    const ACTIVE: Self = Self(u32::MAX);

    #[inline]
    fn from_group(group: GroupIndex) -> Self {
        debug_assert!(group.0 != Self::ACTIVE.0);
        Self(group.0)
    }

    #[inline]
    fn as_group(self) -> Option<GroupIndex> {
        (self != Self::ACTIVE).then_some(GroupIndex(self.0))
    }

    /// This state's bit in [`NodeSummary::state_filter`].
    #[inline]
    fn to_filter_bit(self) -> u64 {
        1 << (self.0 % u64::BITS)
    }
}

define_index!(NodeIndex);

impl NodeIndex {
    /// Terminates the linked list of a block's nodes.
    const LIST_END: Self = Self(u32::MAX);
}

/// A lane at the entry of a block, in one state.
struct Node {
    state: LaneState,
    /// The next node of the same block.
    next: NodeIndex,
    /// Whether the lane can be active after the block.
    can_end_active: bool,
}

pub struct LaneActivity {
    nodes: IndexVec<NodeIndex, Node>,
    first_nodes: IndexVec<BlockIndex, NodeIndex>,
    /// Whether a lane that is active in the block can be active after it.
    pub stays_active: IndexVec<BlockIndex, bool>,
    /// Whether a lane that is inactive in the block can be active after it.
    pub reactivates: IndexVec<BlockIndex, bool>,
    /// The blocks whose groups are part of [`GroupIndex::MERGED`], sorted and without duplicates.
    pub merged_blocks: Vec<BlockIndex>,
}

impl LaneActivity {
    pub fn new(program: &Program) -> Self {
        let cfg = &program.cfg;
        let capacity = TYPICAL_NODES_PER_BLOCK * cfg.count_blocks();
        let lanes = Self {
            nodes: IndexVec::with_capacity(capacity),
            first_nodes: cfg.create_block_map(NodeIndex::LIST_END),
            stays_active: cfg.create_block_map(false),
            reactivates: cfg.create_block_map(false),
            merged_blocks: Vec::new(),
        };
        let mut solver = LaneSolver {
            cfg,
            lanes,
            inputs: IndexVec::with_capacity(capacity),
            summaries: cfg.create_block_map(NodeSummary::default()),
            worklist: Worklist::new(cfg.count_blocks()),
        };
        solver.enter_block(BlockIndex::ENTRY, LaneState::ACTIVE, &KnownBits::new_active());
        let mut evaluator = MaskEvaluator::new(program.effects.decoder.is_wave64());
        solver.iterate_to_fixed_point(&TransferFunctions::new(program), &mut evaluator);
        solver.lanes.merged_blocks.sort_unstable();
        solver.lanes.merged_blocks.dedup();
        solver.lanes
    }

    /// One group per block, and [`GroupIndex::MERGED`].
    pub fn count_groups(&self) -> usize {
        self.first_nodes.len() + 1
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockIndex) -> bool {
        self.first_nodes[block] != NodeIndex::LIST_END
    }

    /// The groups that may be inactive in `block`.
    #[inline]
    pub fn iter_inactive_groups(&self, block: BlockIndex) -> impl Iterator<Item = GroupIndex> {
        self.iter_nodes(block).filter_map(|(_, node)| node.state.as_group())
    }

    /// The groups that may be inactive in `block` and active after it.
    #[inline]
    pub fn iter_reactivated_groups(&self, block: BlockIndex) -> impl Iterator<Item = GroupIndex> {
        self.iter_nodes(block).filter(|(_, node)| node.can_end_active).filter_map(|(_, node)| node.state.as_group())
    }

    #[inline]
    fn iter_nodes(&self, block: BlockIndex) -> impl Iterator<Item = (NodeIndex, &Node)> {
        let mut next = self.first_nodes[block];
        std::iter::from_fn(move || {
            let node = (next != NodeIndex::LIST_END).then(|| &self.nodes[next])?;
            Some((std::mem::replace(&mut next, node.next), node))
        })
    }
}

/// The data-flow value of a node.
struct NodeInput {
    known: KnownBits,
    /// `known` has changed since the node was last evaluated.
    is_stale: bool,
}

#[derive(Clone, Copy, Default)]
struct NodeSummary {
    node_count: usize,
    /// A Bloom filter of the nodes' states, which avoids most list searches.
    state_filter: u64,
}

struct LaneSolver<'a> {
    cfg: &'a ControlFlowGraph,
    lanes: LaneActivity,
    inputs: IndexVec<NodeIndex, NodeInput>,
    summaries: IndexVec<BlockIndex, NodeSummary>,
    /// Contains every block that has a stale node.
    worklist: Worklist,
}

impl LaneSolver<'_> {
    fn iterate_to_fixed_point(&mut self, transfer_functions: &TransferFunctions, evaluator: &mut MaskEvaluator) {
        while let Some(block) = self.worklist.pop_lowest() {
            let mut node = self.lanes.first_nodes[block];
            while node != NodeIndex::LIST_END {
                let (next, input) = (self.lanes.nodes[node].next, &mut self.inputs[node]);
                if std::mem::take(&mut input.is_stale) {
                    evaluator.begin_block(&input.known);
                    transfer_functions.evaluate_block(block, evaluator);
                    evaluator.visit_exit_states(|is_active, known| self.leave_block(block, node, is_active, known));
                }
                node = next;
            }
        }
        debug_assert!(self.inputs.iter().all(|input| !input.is_stale));
    }

    /// Propagates the lane of `node` to the successors of `block`. `is_active` and `known` hold at the end of `block`.
    #[inline]
    fn leave_block(&mut self, block: BlockIndex, node: NodeIndex, is_active: bool, known: &KnownBits) {
        let node = &mut self.lanes.nodes[node];
        node.can_end_active |= is_active;
        let was_active = node.state == LaneState::ACTIVE;
        let state = match (was_active, is_active) {
            (_, true) => LaneState::ACTIVE,
            (true, false) => LaneState::from_group(GroupIndex::from_block(block)),
            (false, false) => node.state,
        };
        self.lanes.stays_active[block] |= is_active && was_active;
        self.lanes.reactivates[block] |= is_active && !was_active;
        for edge in self.cfg.get_successors(block).iter().filter(|edge| !(is_active && edge.requires_zero_exec)) {
            self.enter_block(edge.target, state, known);
        }
    }

    /// Meets `known` into the node of `block` for `state`, or creates that node.
    #[inline]
    fn enter_block(&mut self, block: BlockIndex, state: LaneState, known: &KnownBits) {
        let (lanes, summary) = (&mut self.lanes, &mut self.summaries[block]);
        let existing_node = match summary.state_filter & state.to_filter_bit() {
            0 => None,
            _ => lanes.iter_nodes(block).find(|(_, node)| node.state == state).map(|(index, _)| index),
        };
        if let Some(node) = existing_node {
            if !self.inputs[node].known.meet_with(known) {
                return;
            }
            self.inputs[node].is_stale = true;
        } else if summary.node_count > MAX_NODES_PER_BLOCK
            && let Some(deactivating_block) = state.as_group().and_then(GroupIndex::to_block)
        {
            return self.enter_block_merged(block, deactivating_block, known);
        } else {
            let node = lanes.nodes.push(Node { state, next: lanes.first_nodes[block], can_end_active: false });
            let input = self.inputs.push(NodeInput { known: *known, is_stale: true });
            debug_assert_eq!(node, input);
            lanes.first_nodes[block] = node;
            summary.node_count += 1;
            summary.state_filter |= state.to_filter_bit();
        }
        self.worklist.push(block);
    }

    #[cold]
    fn enter_block_merged(&mut self, block: BlockIndex, deactivating_block: BlockIndex, known: &KnownBits) {
        self.lanes.merged_blocks.push(deactivating_block);
        self.enter_block(block, LaneState::from_group(GroupIndex::MERGED), known);
    }
}
