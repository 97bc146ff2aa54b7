//! References to a wave's registers.
//!
//! Every vector operand is a [`Row`] of one array, and every scalar operand is a slot of another. Both arrays also hold
//! temporaries and constants, so an operation never branches on the kind of its operands.

/// An index into a wave's rows: temporaries, then constants, then VGPRs, then AGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub u16);

impl Row {
    pub const TEMPORARY_COUNT: u16 = 32;
    pub const CONSTANT_COUNT: u16 = 96;
    /// The last temporary, reserved for the addresses of loads and stores.
    pub const ADDRESSES: Self = Self(Self::TEMPORARY_COUNT - 1);
    /// The first constant.
    pub const ZERO: Self = Self(Self::TEMPORARY_COUNT);
    pub const V0: Self = Self(Self::TEMPORARY_COUNT + Self::CONSTANT_COUNT);

    #[inline(always)]
    pub fn with_offset(self, rows: usize) -> Self {
        Self(self.0 + rows as u16)
    }
}

/// Scalar slots past the architectural registers.
pub mod slot {
    pub const ZERO: u8 = 128;
    /// The destination of discarded results.
    pub const SINK: u8 = 129;
    pub const SCC: u8 = 130;
    /// Whether the wave has signalled the split barrier that it will wait on.
    pub const SIGNALLED: u8 = 131;
    /// Two slots.
    pub const CLOCK: u8 = 132;
    pub const TEMPORARY: u8 = 134;
}

/// A scalar source of up to 64 bits. The slots and the constant are ORed, so a read is branch-free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarSource {
    pub low: u8,
    pub high: u8,
    pub constant: u64,
}

impl ScalarSource {
    pub const fn from_constant(constant: u64) -> Self {
        Self { low: slot::ZERO, high: slot::ZERO, constant }
    }

    pub const fn from_slots(first: u8, dwords: u8) -> Self {
        Self { low: first, high: if dwords > 1 { first + 1 } else { slot::ZERO }, constant: 0 }
    }
}

/// A scalar destination of up to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarDest {
    pub low: u8,
    pub high: u8,
}

impl ScalarDest {
    pub const NONE: Self = Self::from_slots(slot::SINK, 1);

    pub const fn from_slots(first: u8, dwords: u8) -> Self {
        Self { low: first, high: if dwords > 1 { first + 1 } else { slot::SINK } }
    }
}
