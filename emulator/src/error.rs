//! The reasons that a code object cannot be loaded or a dispatch cannot be emulated.

use regscope_codeobject::{ReadError, Target};

use crate::machine::MemoryError;

/// A failure to emulate. Unlike a fault, it does not imply that the kernel is incorrect.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the emulator does not run {0} code; it covers gfx900 to gfx950 and RDNA 1 to 4")]
    UnsupportedTarget(String),
    #[error("the emulator does not implement `{instruction}` (at {pc:#x})")]
    UnsupportedInstruction { instruction: String, pc: u64 },
    #[error("the emulator does not implement buffered printf; use -mprintf-kind=hostcall")]
    UnsupportedBufferedPrintf,
    #[error("the emulator does not implement hostcall service {0}")]
    UnsupportedHostcall(u32),
    #[error("the emulator does not implement relocations of type {0}")]
    UnsupportedRelocation(u32),

    #[error("the code object cannot be loaded: {0}")]
    InvalidCodeObject(ReadError),
    #[error("the code object cannot be loaded: it is not linked; link it with `ld.lld -shared`")]
    NotLinked,
    #[error("the code object cannot be loaded: its segments span more than 4 GiB")]
    ImageTooLarge,
    #[error("the code object cannot be loaded: the symbol `{0}` is undefined")]
    UndefinedSymbol(String),
    #[error("the code object cannot be loaded: address {0:#x} is outside its segments")]
    InvalidImageAddress(u64),

    #[error("there is no kernel `{0}`")]
    KernelNotFound(String),
    #[error("a block of {block:?} has {thread_count} threads; the valid range is 1 to {}", Target::MAX_BLOCK)]
    InvalidBlock { block: [u32; 3], thread_count: u32 },
    #[error("a grid of {0:?} is empty, or has more than 2^32 - 1 threads in x or 65536 workgroups in y or z")]
    InvalidGrid([u32; 3]),
    #[error("the launch needs {bytes} bytes of LDS, and the limit per workgroup is {limit}")]
    LdsTooLarge { bytes: u32, limit: u32 },
    #[error("the kernel's arguments take {0} bytes, more than 1 MiB")]
    ArgumentsTooLarge(usize),

    #[error(transparent)]
    Memory(#[from] MemoryError),
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::InvalidCodeObject(error)
    }
}
