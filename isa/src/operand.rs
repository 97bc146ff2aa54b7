//! Operands: their roles, values and types.

use crate::Register;

/// The function of an operand in its instruction. An operation's operands have the same roles in all of its encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// The result of an ALU operation, a load or a returning atomic, or the lane mask of a comparison.
    Dst,
    /// The lane mask written beside a vector result: the carry-out, or the flag of `v_div_scale`.
    CarryOut,
    Src0,
    Src1,
    /// Also the lane mask of `v_cndmask`, the carry-in, and the accumulator of `v_fmac` and similar operations.
    Src2,
    Src3,
    /// The per-lane address, offset or index of a memory instruction.
    VAddr,
    /// The scalar base address of a scalar, global or scratch instruction, or a buffer or image resource descriptor.
    SBase,
    /// The scalar offset of a scalar or buffer instruction.
    SOffset,
    /// The data operand of a store or an atomic.
    Data0,
    /// The second data operand of a two-address or compare-and-swap LDS instruction.
    Data1,
    Sampler,
    /// The block scales of a scaled matrix instruction.
    Scale0,
    Scale1,
}

impl Role {
    /// The index of a source operand, which is also its bit index in the per-source [`crate::Modifiers`].
    #[inline]
    pub fn get_source_index(self) -> Option<usize> {
        [Role::Src0, Role::Src1, Role::Src2, Role::Src3].iter().position(|&source| source == self)
    }
}

/// The data type of an operand, which determines the value of an inline constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    I16,
    F16,
    BF16,
    I32,
    F32,
    I64,
    F64,
    PackedI16,
    PackedF16,
    PackedBF16,
    /// Two 32-bit values.
    Packed32,
    /// One bit per lane: one SGPR in wave32, two in wave64.
    Mask,
}

/// A source operand whose value the hardware computes. The discriminants are the operand codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpecialSource {
    FlatScratchBaseLow = 230,
    FlatScratchBaseHigh = 231,
    SharedBase = 235,
    SharedLimit = 236,
    PrivateBase = 237,
    PrivateLimit = 238,
    PopsExitingWaveId = 239,
    Vccz = 251,
    Execz = 252,
    Scc = 253,
    LdsDirect = 254,
}

/// The register or constant that an operand encodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Register(Register),
    /// An inline constant, as the bit pattern for the operand's type. Integers are sign-extended to 64 bits. A 16-bit
    /// float, packed or not, is in the low half, and the upper bits are zero.
    Inline(u64),
    /// A constant from the instruction stream. 32 bits are zero-extended, except that they are the high half of an
    /// `f64`.
    Literal(u64),
    Special(SpecialSource),
    /// Reads as zero; writes are discarded.
    Null,
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub role: Role,
    pub value: Value,
    pub ty: Type,
    /// The width in 32-bit words, also for constants.
    pub dwords: u8,
}

impl Operand {
    pub fn as_register(&self) -> Option<Register> {
        match self.value {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The bits of an inline or literal constant.
    pub fn as_constant(&self) -> Option<u64> {
        match self.value {
            Value::Inline(bits) | Value::Literal(bits) => Some(bits),
            _ => None,
        }
    }
}
