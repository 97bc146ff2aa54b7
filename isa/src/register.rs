//! Registers, with the same numbering on every generation.

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegisterFile {
    /// 128 registers: the SGPRs, then the special ones of [`scalar`].
    Scalar,
    Vector,
    /// The AGPRs of gfx908 to gfx950.
    Accumulator,
}

/// The special registers of [`RegisterFile::Scalar`]. Generations that encode them differently are mapped to these
/// indices.
pub mod scalar {
    /// On gfx8 and gfx9 only: later generations have ordinary SGPRs here.
    pub const FLAT_SCRATCH: u16 = 102;
    /// On gfx8 and gfx9 only.
    pub const XNACK_MASK: u16 = 104;
    pub const VCC: u16 = 106;
    pub const TTMP0: u16 = 108;
    pub const M0: u16 = 124;
    pub const EXEC: u16 = 126;
    /// The number of registers in the file.
    pub const COUNT: usize = 128;
}

/// The 16-bit half of a VGPR that a true16 operand selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// A range of consecutive 32-bit registers, or one half of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub file: RegisterFile,
    pub index: u16,
    pub count: u8,
    pub half: Option<Half>,
}

impl Register {
    #[inline]
    pub const fn new(file: RegisterFile, index: u16, count: u8) -> Self {
        Self { file, index, count, half: None }
    }

    /// The indices of all registers in the range.
    #[inline]
    pub fn get_indices(self) -> std::ops::Range<u16> {
        self.index..self.index + u16::from(self.count)
    }
}
