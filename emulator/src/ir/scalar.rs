//! Operations on scalar registers and on the wave's special state.

use regscope_isa::Op;

use crate::operand::{ScalarDest, ScalarSource};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarFunction {
    /// The integer arithmetic of a scalar instruction, with its effect on SCC.
    Alu(Op),
    /// `a & b`, preserving SCC.
    And,
    /// `a == 0`, preserving SCC.
    IsZero,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalarOperands {
    pub a: ScalarSource,
    pub b: ScalarSource,
    pub dest: ScalarDest,
    /// Mask of the result bits that fit `dest`.
    pub result_mask: u64,
}

/// The bits `mask << offset` of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HardwareField {
    pub offset: u32,
    pub mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StateOperation {
    /// Copies EXEC, limited to the wave size.
    ReadExec(ScalarDest),
    WriteExec(ScalarSource),
    /// Writes the device address of the code object's address `pc`.
    ReadCodeAddress {
        dest: ScalarDest,
        pc: u64,
    },
    /// Advances the wave's clock and writes `clock >> shift & mask`.
    ReadClock {
        dest: ScalarDest,
        shift: u32,
        mask: u64,
    },
    ReadMode {
        dest: ScalarDest,
        field: HardwareField,
    },
    WriteMode {
        field: HardwareField,
        value: ScalarSource,
    },
    /// Writes the VGPR index and the mask of indexed operands to M0.
    WriteVgprIndex {
        index: ScalarSource,
        operand_mask: u32,
    },
    /// Sets [`crate::mode::Mode::indexing`].
    WriteIndexingMode(u32),
    /// Reads `count` SGPRs from `base + M0`, or from s0 if that is out of range.
    ReadIndexedSgpr {
        dest: ScalarDest,
        base: u8,
        count: u8,
    },
    /// Writes `count` SGPRs from `base + M0`, unless that is out of range.
    WriteIndexedSgpr {
        base: u8,
        count: u8,
        value: ScalarSource,
    },
    SignalBarrier,
    /// Clears the wave's barrier signal, and faults if it is not set.
    ConsumeBarrierSignal,
    Trap,
}
