//! The access event: the one record of a memory access, which every check and observer consumes.

use crate::fault::Access;
use crate::lanes::Lanes;
use crate::memory::Segment;
use crate::operand::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    /// An arithmetic atomic.
    Update,
    /// An atomic exchange or compare-and-swap.
    Swap,
}

impl AccessKind {
    #[inline(always)]
    pub fn to_access(self) -> Access {
        match self {
            Self::Read => Access::Read,
            Self::Write => Access::Write,
            Self::Update | Self::Swap => Access::Atomic,
        }
    }
}

/// An access by some lanes of one wave to one segment, emitted before it is performed.
///
/// An instruction emits several events if it has two addresses per lane, or if its lanes address several segments or
/// are more than 4 GiB apart. A lane is omitted if a buffer descriptor discards its access, or if it starts outside
/// LDS.
pub struct AccessEvent<'a> {
    /// The instruction's address in the code object.
    pub pc: u64,
    pub segment: Segment,
    pub kind: AccessKind,
    /// Whether it is an atomic that returns the old value.
    pub is_acquire: bool,
    /// Size of each lane's access.
    pub bytes: u32,
    /// The mask of accessing lanes, which is not zero. A scalar load has lane 0 only.
    pub active: u64,
    /// The address that offsets are relative to. It is zero in LDS and scratch.
    pub(crate) base: u64,
    /// A lane's offset is its value in `lanes` plus `bias`, wrapping at 32 bits.
    pub(crate) lanes: &'a Lanes,
    pub(crate) bias: u32,
    pub(crate) min_offset: u32,
    pub(crate) max_offset: u32,
    /// For a write, the first of the wave's rows that hold the data.
    pub(crate) data: Row,
}

impl AccessEvent<'_> {
    /// The address of the active lane `lane`: a device address in global memory, and an offset in LDS and scratch.
    pub fn get_address(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.get_offset(lane).into())
    }

    #[inline(always)]
    pub(crate) fn get_offset(&self, lane: usize) -> u32 {
        self.lanes.0[lane].wrapping_add(self.bias)
    }
}
