//! Operations that move data between lanes, between rows, or between a row and a scalar.

use crate::lanes::{Lanes, MAX_LANES};
use crate::operand::{Row, ScalarDest, ScalarSource};

/// The source lane of each lane, or [`MAX_LANES`] if it has none.
pub type LaneTable = [u8; MAX_LANES];

/// Unless `fetch_inactive` is set, an inactive lane is an invalid source. A lane with an invalid source receives zero;
/// where there is a `bound_ctrl` flag and it is clear, that lane is not written instead.
#[derive(Debug, PartialEq)]
pub enum LaneOperation {
    /// Writes the scalar slot `slot` to all lanes, active or not.
    Broadcast {
        dest: Row,
        slot: u8,
    },
    /// Writes `values` to all lanes, active or not.
    Fill {
        dest: Row,
        values: Box<Lanes>,
    },
    /// Reads the lane `lane`, or the first active lane if that is `None`.
    ReadLane {
        dest: ScalarDest,
        source: Row,
        lane: Option<ScalarSource>,
    },
    WriteLane {
        dest: Row,
        value: ScalarSource,
        lane: ScalarSource,
    },
    /// A fixed permutation.
    Gather {
        dest: Row,
        source: Row,
        source_lanes: LaneTable,
        fetch_inactive: bool,
    },
    /// Permutes `word_count` rows into temporaries, and narrows EXEC to the lanes that the instruction writes.
    Dpp {
        dest: Row,
        source: Row,
        word_count: u8,
        source_lanes: LaneTable,
        enabled_lanes: u64,
        fetch_inactive: bool,
        bound_ctrl: bool,
    },
    /// Each lane reads the lane `selectors & 15` of its own group of 16, or with `is_crossed` of the adjacent group.
    Permlane16 {
        dest: Row,
        source: Row,
        selectors: Row,
        is_crossed: bool,
        fetch_inactive: bool,
        bound_ctrl: bool,
    },
    /// Exchanges the odd groups of `group_size` lanes of `first` with the even groups of `second`.
    SwapGroups {
        first: Row,
        second: Row,
        group_size: usize,
    },
    /// Each lane's partner is the lane `(address + offset) / 4` of its own group of `group_size`.
    LdsPermute {
        dest: Row,
        source: Row,
        address: Row,
        offset: i32,
        group_size: usize,
        direction: PermuteDirection,
    },
    /// Each 16 lanes hold a 4x16 matrix of 16-bit values in two rows, a matrix row per four lanes, and receive one
    /// column per lane.
    TransposeHalves {
        dest: Row,
        source: Row,
    },
    /// Copies the row `base + (M0 & index_mask)`, or v0 if that is not allocated, to a temporary.
    ReadIndexed {
        dest: Row,
        base: Row,
        index_mask: u32,
    },
    /// Writes the row `base + (M0 & index_mask)`, unless that is not allocated.
    WriteIndexed {
        base: Row,
        source: Row,
        index_mask: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PermuteDirection {
    /// Each lane writes to its partner.
    Forward,
    /// Each lane reads from its partner.
    Backward { fetch_inactive: bool },
}
