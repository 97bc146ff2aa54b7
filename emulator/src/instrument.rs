//! The IR pass that adds instrumentation. A block without it contains no observer call and emits no access event.

use crate::ir::{Block, Operation};
use crate::memory::SegmentSet;

/// The events that a dispatch's checks and observers consume. A kernel is translated once per value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instrumentation {
    pub observes_instructions: bool,
    /// The segments whose accesses emit an [`crate::AccessEvent`].
    pub traced_segments: SegmentSet,
}

pub fn instrument_block(block: &mut Block, instrumentation: Instrumentation) {
    for instruction in &mut block.instructions {
        for operation in &mut instruction.operations {
            if let Operation::Memory(access) = operation {
                *access.get_traced_segments_mut() = instrumentation.traced_segments;
            }
        }
        if instrumentation.observes_instructions {
            instruction.operations.insert(0, Operation::Observe);
        }
    }
}
