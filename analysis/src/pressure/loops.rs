//! The loop depth of each block.
//!
//! One depth-first search assigns each block the header of its innermost loop, including irreducible loops. The
//! algorithm is from Wei, Mao, Zou and Chen, "A New Algorithm for Identifying Loops in Decompilation" (2007).
//!
//! Invariant: along the chain of a block's headers, those on the search path have descending path positions.

use super::cfg::ControlFlowGraph;
use super::indices::{BlockIndex, IndexVec};

#[derive(Clone, Copy, Default)]
struct BlockState {
    is_visited: bool,
    is_header: bool,
    /// The 1-based position on the depth-first search path; 0 if the block is not on the path.
    path_position: usize,
    /// The header of the innermost enclosing loop. For a header, that of the parent loop.
    header: Option<BlockIndex>,
}

pub fn compute_loop_depths(cfg: &ControlFlowGraph) -> IndexVec<BlockIndex, u32> {
    let mut states = cfg.create_block_map(BlockState::default());
    let (mut path, mut order) =
        (vec![(BlockIndex::ENTRY, cfg.get_successors(BlockIndex::ENTRY).iter())], vec![BlockIndex::ENTRY]);
    states[BlockIndex::ENTRY] = BlockState { is_visited: true, path_position: 1, ..BlockState::default() };
    while let Some((block, successors)) = path.last_mut() {
        let block = *block;
        let Some(next) = successors.next().map(|edge| edge.target) else {
            path.pop();
            states[block].path_position = 0;
            if let (Some(&(parent, _)), Some(header)) = (path.last(), states[block].header) {
                insert_loop_header(&mut states, parent, header);
            }
            continue;
        };
        if !states[next].is_visited {
            path.push((next, cfg.get_successors(next).iter()));
            order.push(next);
            states[next] = BlockState { is_visited: true, path_position: path.len(), ..BlockState::default() };
        } else if states[next].path_position > 0 {
            states[next].is_header = true;
            insert_loop_header(&mut states, block, next);
        } else {
            let mut headers = std::iter::successors(states[next].header, |&header| states[header].header);
            if let Some(header_on_path) = headers.find(|&header| states[header].path_position > 0) {
                insert_loop_header(&mut states, block, header_on_path);
            }
        }
    }
    // A header precedes the blocks of its loop in `order`.
    let mut depths = cfg.create_block_map(0);
    for block in order {
        debug_assert!(states[block].header.is_none_or(|header| depths[header] > 0));
        depths[block] = states[block].header.map_or(0, |header| depths[header]) + u32::from(states[block].is_header);
    }
    depths
}

/// Inserts `header` into the chain of loop headers of `block`, which is ordered from the innermost loop outwards.
fn insert_loop_header(states: &mut IndexVec<BlockIndex, BlockState>, mut block: BlockIndex, mut header: BlockIndex) {
    while block != header {
        match states[block].header {
            None => return states[block].header = Some(header),
            Some(inner) if states[inner].path_position < states[header].path_position => {
                states[block].header = Some(header);
                (block, header) = (header, inner);
            }
            Some(inner) => block = inner,
        }
    }
}
