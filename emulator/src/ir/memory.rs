//! Loads, stores and atomics.

use regscope_isa::Op;

use crate::memory::SegmentSet;
use crate::operand::{Row, ScalarSource};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemoryOperation {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic),
    ScalarLoad(ScalarLoad),
}

impl MemoryOperation {
    pub fn get_traced_segments_mut(&mut self) -> &mut SegmentSet {
        match self {
            Self::Load(transfer) | Self::Store(transfer) | Self::Atomic(Atomic { transfer, .. }) => {
                &mut transfer.traced_segments
            }
            Self::ScalarLoad(load) => &mut load.traced_segments,
        }
    }
}

/// An access of `bytes` bytes in each active lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub addressing: Addressing,
    /// The first of the rows that hold the data. A load of fewer than four bytes is zero-extended.
    pub data: Row,
    pub bytes: u32,
    /// The instruction's address.
    pub pc: u64,
    /// The segments in which the access emits an event.
    pub traced_segments: SegmentSet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atomic {
    /// The instruction that determines the update function.
    pub op: Op,
    /// Its `data` is the first data operand.
    pub transfer: Transfer,
    pub second_data: Row,
    /// The destination of the old value.
    pub result: Option<Row>,
}

/// A load from global memory at `base + register_offset + offset` into the SGPRs from `first_sgpr`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalarLoad {
    pub base: ScalarSource,
    pub register_offset: ScalarSource,
    pub offset: i64,
    pub first_sgpr: u8,
    /// 1, 2 or a multiple of 4.
    pub bytes: u32,
    /// Whether a load of fewer than four bytes is sign-extended.
    pub is_signed: bool,
    /// The instruction's address.
    pub pc: u64,
    /// The segments in which the access emits an event.
    pub traced_segments: SegmentSet,
}

/// The addressing modes of vector memory instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Addressing {
    /// A 64-bit address in each lane.
    VectorAddress { low: Row, high: Row, offset: i64 },
    /// A scalar base and an unsigned 32-bit offset in each lane.
    ScalarBase { base: ScalarSource, lanes: Row, offset: i64 },
    /// LDS or scratch, where the sum wraps at 32 bits.
    Aperture { aperture: u64, lanes: Row, scalar: ScalarSource, offset: u32 },
    /// Through the buffer descriptor in the four SGPRs from `descriptor`.
    Buffer { descriptor: u8, lanes: Row, scalar: ScalarSource, offset: u32, check: RangeCheck },
}

/// The range check that a buffer descriptor applies to offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeCheck {
    /// Against `NUM_RECORDS`, in bytes.
    Bytes,
    /// As selected by the `OOB_SELECT` field, from gfx10 on.
    Selected,
    /// The index has already been checked; the offset `u32::MAX` marks an index that is out of range.
    Indexed,
}
