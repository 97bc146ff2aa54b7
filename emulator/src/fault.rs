//! Faults: errors of the kernel that terminate a dispatch.

use std::fmt;
use std::time::Duration;

use regscope_codeobject::{Finding, SourceLocation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A fault with its source location, and the instruction and thread that caused it.
pub type Fault = Finding<FaultKind, FaultContext>;

/// Program counter, workgroup ID, wave index and lane index of a fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FaultContext {
    /// The instruction's address in the code object.
    pub pc: u64,
    /// The instruction in LLVM's assembly syntax.
    pub instruction: String,
    /// The call sites that the source location was inlined into, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<SourceLocation>,
    /// The `blockIdx` of the workgroup.
    pub workgroup: [u32; 3],
    /// Index of the wave in its workgroup.
    pub wave: u32,
    /// The first faulting lane. For a scalar instruction, the first active lane.
    pub lane: u32,
    /// The `threadIdx` of that lane.
    pub thread: [u32; 3],
}

/// An instruction and its source location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CodeLocation {
    /// The instruction's address in the code object.
    pub pc: u64,
    /// The instruction in LLVM's assembly syntax.
    pub instruction: String,
    /// The instruction's source location, then each call site that it was inlined into. Empty without line tables.
    pub inline_stack: Vec<SourceLocation>,
}

/// The type of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
    Atomic,
}

/// The cause of a fault. Offsets and sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FaultKind {
    /// An access of `bytes` bytes at `offset` leaves `buffer`, whose size is `size`.
    #[error("out-of-bounds {access} of {bytes} bytes at offset {offset} of {buffer}, which holds {size} bytes")]
    OutOfBounds { access: Access, bytes: u32, buffer: String, offset: i64, size: u64 },
    /// An access to an address that is not near any buffer.
    #[error("out-of-bounds {access} of {bytes} bytes at address {address:#x}, which is in no buffer")]
    InvalidAddress { access: Access, bytes: u32, address: u64 },
    /// A write to constants, to the kernel arguments or to other read-only memory.
    #[error("write at offset {offset} of {buffer}, which is read-only")]
    ReadOnly { buffer: String, offset: u64 },
    /// Conflicting LDS accesses by two waves, with no barrier between them.
    #[error(
        "LDS race: this {access} at offset {offset} of LDS and the {other_access} by wave {other_wave} at \
         {other_location} have no barrier between them"
    )]
    LdsRace { access: Access, offset: u32, other_access: Access, other_wave: u32, other_location: CodeLocation },
    /// A wave waits at a barrier while `other_wave` spins on memory that no wave will write.
    #[error("this barrier can never complete: wave {other_wave} is in an infinite loop at {other_location}")]
    BarrierDeadlock { other_wave: u32, other_location: CodeLocation },
    /// `s_barrier_wait` without a preceding `s_barrier_signal`.
    #[error("this barrier can never complete: the wave waits without having signalled")]
    UnsignalledBarrier,
    /// `s_trap`, as from `__builtin_trap()`.
    #[error("trap")]
    Trap,
    /// A failed device `assert`.
    #[error("{message}")]
    Assertion { message: String },
    /// An access at `offset` leaves the private segment, whose size per lane is `size`.
    #[error("stack overflow: {access} at offset {offset} of a stack of {size} bytes")]
    StackOverflow { access: Access, offset: i64, size: u32 },
    /// A jump to an address outside the code object's executable sections.
    #[error("jump to {address:#x}, which is not code")]
    InvalidJump { address: u64 },
    /// The dispatch ran for longer than its timeout.
    #[error("timed out after {:?}", Duration::try_from_secs_f64(*.seconds).unwrap_or(Duration::MAX))]
    Timeout { seconds: f64 },
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        })
    }
}

impl fmt::Display for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.inline_stack.as_slice() {
            [] => write!(f, "`{}` ({:#x})", self.instruction, self.pc),
            inline_stack => f.write_str(&format_inline_stack(inline_stack)),
        }
    }
}

fn format_inline_stack<'a>(locations: impl IntoIterator<Item = &'a SourceLocation>) -> String {
    locations.into_iter().map(SourceLocation::to_string).collect::<Vec<_>>().join(" from ")
}

/// Formats `fault` as one line: its cause, source location, instruction and thread.
pub fn format_fault(fault: &Fault) -> String {
    let FaultContext { pc, instruction, inlined_at, workgroup: [x, y, z], wave, lane, thread: [tx, ty, tz] } =
        &fault.details;
    let source = format_inline_stack(fault.location.iter().chain(inlined_at));
    let separator = if source.is_empty() { "" } else { ", " };
    format!(
        "{}; at {source}{separator}`{instruction}` ({pc:#x}), workgroup ({x}, {y}, {z}), wave {wave}, lane {lane}, \
         thread ({tx}, {ty}, {tz})",
        fault.kind
    )
}
