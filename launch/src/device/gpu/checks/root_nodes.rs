//! Checks the root node query with output arrays that are null, longer and shorter than the root count.

use std::ptr::null_mut;

use super::CheckCase;
use crate::device::gpu::abi::INVALID_VALUE;
use crate::device::gpu::api::{self, Result, call_with_output};
use crate::device::gpu::handles::{Graph, Node, as_dependency_ptr};

const ROOT_COUNT: usize = 3;
/// The initial value of output entries, which distinguishes an entry that was set to null from an unmodified one.
const SENTINEL_NODE: Node = Node(1);

pub fn check_root_nodes() -> Result<Vec<CheckCase>> {
    let graph = Graph::new()?;
    let count_when_empty = graph.get_root_nodes(None)?;
    let add_node = |predecessors: &[Node]| {
        // SAFETY: the dependency list has `predecessors.len()` nodes of this graph.
        call_with_output(|node| unsafe {
            api::add_empty_node(node, &graph, as_dependency_ptr(predecessors), predecessors.len())
        })
    };
    let roots: Vec<Node> = (0..ROOT_COUNT).map(|_| add_node(&[])).collect::<Result<_>>()?;
    add_node(&roots)?;

    let (mut longer, mut shorter) = ([SENTINEL_NODE; ROOT_COUNT + 2], [SENTINEL_NODE; ROOT_COUNT]);
    let longer_count = graph.get_root_nodes(Some(&mut longer))?;
    let shorter_count = graph.get_root_nodes(Some(&mut shorter[..ROOT_COUNT - 1]))?;
    let count_roots = |list: &[Node]| roots.iter().filter(|root| list.contains(root)).count();
    let null_entry_count = longer[ROOT_COUNT..].iter().filter(|&&node| node == Node::default()).count();
    // SAFETY: the node array is null, and the runtime is documented to reject a null graph and a null count.
    let (null_graph, null_count) = unsafe {
        (api::get_root_nodes(None, null_mut(), Some(&mut 0)), api::get_root_nodes(Some(&graph), null_mut(), None))
    };
    Ok(vec![
        CheckCase::check_equal("count of an empty graph", count_when_empty, 0),
        CheckCase::check_equal("count from a null list", graph.get_root_nodes(None)?, ROOT_COUNT),
        CheckCase::check_equal("count from a longer list", longer_count, ROOT_COUNT),
        CheckCase::check_equal("roots in a longer list", count_roots(&longer[..ROOT_COUNT]), ROOT_COUNT),
        CheckCase::check_equal("spare entries set to null", null_entry_count, longer.len() - ROOT_COUNT),
        CheckCase::check_equal("count from a shorter list", shorter_count, ROOT_COUNT - 1),
        CheckCase::check_equal("roots in a shorter list", count_roots(&shorter), ROOT_COUNT - 1),
        CheckCase::check_status("null graph", null_graph, &[INVALID_VALUE]),
        CheckCase::check_status("null count", null_count, &[INVALID_VALUE]),
    ])
}
