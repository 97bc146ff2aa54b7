//! The properties of each operation, as typed data. `cargo xtask tables` derives them from LLVM's records.
//!
//! ```
//! use regscope_isa::{AddressSpace, MemoryKind, Op};
//!
//! let memory = Op::GLOBAL_LOAD_SBYTE.get_info().as_memory().unwrap();
//! assert_eq!((memory.space, memory.kind), (AddressSpace::Global, MemoryKind::Load));
//! assert_eq!(memory.shape.map(|shape| (shape.bytes, shape.is_signed)), Some((1, true)));
//! ```

use crate::{Half, Op};

/// The properties that an [`Op`] has in all of its encodings and on all generations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpInfo {
    pub class: OpClass,
    /// The scalar unit executes it, once per wave.
    pub is_scalar: bool,
    /// The counter that stays incremented until the operation completes.
    pub counter: Option<WaitCounter>,
    /// The first type in the name of an ALU operation. `None` for a comparison, whose result is a mask or SCC.
    pub result_type: Option<DataType>,
    /// The last type in the name of an ALU operation.
    pub source_type: Option<DataType>,
    /// The half of the destination that the opcode selects, as in `v_fma_mixhi_f16`.
    pub result_half: Option<Half>,
    /// For a floating-point operation with a scalar result: the vector operation that computes the same function.
    pub vector_op: Option<Op>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpClass {
    /// A scalar or vector ALU operation of no more specific class.
    Alu,
    /// `v_pk_*`: the same function of the low and of the high elements, which `op_sel` and `op_sel_hi` select.
    Packed,
    /// A scalar move or bitwise operation, which can compute a lane mask.
    Bitwise(BitwiseInfo),
    Compare {
        /// `v_cmpx_*`.
        writes_exec: bool,
        /// `v_cmp_class_*`: `Src1` is a bit mask of floating-point classes.
        is_class_test: bool,
    },
    Dot,
    Matrix(MatrixInfo),
    /// `v_permlane*`, which can read inactive lanes.
    Permlane,
    /// A DS instruction that exchanges values between lanes, and accesses no memory.
    LdsPermute,
    Memory(MemoryInfo),
    /// A direct or indirect jump, conditional or not.
    Branch,
    Call,
    EndProgram,
    /// A wait for counters or for dependencies.
    Wait,
    /// A cache invalidation, write-back or discard: the instructions that implement fences.
    CacheControl,
    /// A no-op, a prefetch or a scheduling hint, which changes no result.
    Hint,
    /// An operation on a workgroup barrier.
    Barrier,
    /// Messages, traps, sleeps, timers, hardware registers, modes, exports and global wave sync.
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitwiseInfo {
    /// Bit `a + 2 * b` is the result for a bit `a` of the first source and a bit `b` of the second.
    pub truth_table: u8,
    pub exec_update: Option<ExecUpdate>,
}

/// A bitwise operation whose second source is EXEC, and which writes its result to EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecUpdate {
    /// `Dst` receives the old value of EXEC.
    SaveExec,
    /// `Dst` receives the new value of EXEC.
    WriteExec,
}

/// `D = A * B + C`, where A is `m` x `k` and B is `k` x `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixInfo {
    pub m: u8,
    pub n: u8,
    pub k: u8,
    pub a_type: DataType,
    pub b_type: DataType,
    pub d_type: DataType,
    /// A is 4:2 sparse, with an index operand.
    pub is_sparse: bool,
    /// A and B have block scales.
    pub is_scaled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryInfo {
    pub space: AddressSpace,
    pub kind: MemoryKind,
    /// `None` unless each lane transfers consecutive bytes at its own address, without conversion. That excludes the
    /// format, transposing, block, `addtid`, monitor, cluster, asynchronous, tensor, image and `src2` operations.
    pub shape: Option<AccessShape>,
}

/// How an address is formed. Scalar operations use `Global`, `Buffer` and `Scratch` too: see [`OpInfo::is_scalar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Global,
    /// A generic address, whose aperture selects global memory, LDS or scratch.
    Flat,
    Scratch,
    /// An offset into a buffer resource descriptor.
    Buffer,
    Image,
    /// GDS instead, if [`crate::Modifiers::gds`] is set.
    Lds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// A buffer load with [`crate::Modifiers::lds`] writes to LDS instead of registers.
    Load,
    Store,
    /// A read-modify-write. It returns the old value if the instruction has a [`crate::Role::Dst`] operand.
    Atomic,
    LoadToLds,
    StoreFromLds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessShape {
    /// Per lane and per address.
    pub bytes: u8,
    /// The loaded value is sign-extended.
    pub is_signed: bool,
    /// The half of the register that a D16 operation loads or stores.
    pub half: Option<Half>,
    /// For a two-address LDS operation: the unit of `offset0` and `offset1`, in elements of `bytes` bytes.
    pub pair_stride: Option<u8>,
    /// The data consists of two values of `bytes` bytes each: the new value and the comparand.
    pub is_compare_swap: bool,
}

/// The counters by their gfx9 names. From gfx10 on they are split further, by [`MemoryKind`] and [`AddressSpace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitCounter {
    Vm,
    Lgkm,
    /// A flat access increments both.
    VmAndLgkm,
    Export,
    Async,
    Tensor,
}

/// The types in AMD's mnemonics. `B` is untyped bits, and `IU` is signed or unsigned according to the `neg` modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
#[allow(clippy::upper_case_acronyms)]
pub enum DataType {
    B4, B6, B8, B16, B32, B64,
    I4, I8, I16, I24, I32, I64,
    U4, U8, U16, U24, U32, U64,
    IU4, IU8,
    F4, FP4, FP6, BF6, FP8, BF8, F16, BF16, F32, F64,
    /// An `f32` of which only 10 mantissa bits are used.
    XF32,
    /// An 8-, 6- or 4-bit float, as the instruction's modifiers select.
    F8F6F4,
    /// D is `bf16`, and C is `f32`.
    BF16F32,
}

impl OpInfo {
    pub(crate) const fn new(class: OpClass) -> Self {
        Self {
            class,
            is_scalar: false,
            counter: None,
            result_type: None,
            source_type: None,
            result_half: None,
            vector_op: None,
        }
    }

    #[inline]
    pub fn as_memory(&self) -> Option<MemoryInfo> {
        match self.class {
            OpClass::Memory(memory) => Some(memory),
            _ => None,
        }
    }

    /// Like [`Self::as_memory`], but `None` for a scalar operation.
    #[inline]
    pub fn as_vector_memory(&self) -> Option<MemoryInfo> {
        self.as_memory().filter(|_| !self.is_scalar)
    }
}

impl AccessShape {
    pub(crate) const fn new(bytes: u8) -> Self {
        Self { bytes, is_signed: false, half: None, pair_stride: None, is_compare_swap: false }
    }
}
