//! The parameters and the result of a dispatch.

use std::time::Duration;

use crate::fault::Fault;
use crate::module::Module;
use crate::observer::{AccessObserver, Observer};

/// Long enough for any kernel that is practical to emulate, and short enough for CI to detect a hang.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// One launch of a kernel.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    pub module: &'a Module,
    /// The kernel's ELF symbol.
    pub symbol: &'a str,
    /// Number of workgroups in each dimension.
    pub grid: [u32; 3],
    /// Number of work-items per workgroup in each dimension.
    pub block: [u32; 3],
    /// The explicit kernel arguments, each at its metadata offset. A pointer is an address in the module's machine.
    /// The emulator supplies the hidden arguments.
    pub arguments: &'a [u8],
    /// Size of the `extern __shared__` memory.
    pub dynamic_lds_bytes: u32,
    pub timeout: Duration,
    /// Called before each instruction of each wave.
    pub observer: Option<&'a Observer<'a>>,
    /// Called before each memory access of each wave.
    pub access_observer: Option<&'a AccessObserver<'a>>,
}

impl<'a> Dispatch<'a> {
    /// A dispatch with no dynamic LDS, no observer and [`DEFAULT_TIMEOUT`].
    pub fn new(module: &'a Module, symbol: &'a str, grid: [u32; 3], block: [u32; 3], arguments: &'a [u8]) -> Self {
        Self {
            module,
            symbol,
            grid,
            block,
            arguments,
            dynamic_lds_bytes: 0,
            timeout: DEFAULT_TIMEOUT,
            observer: None,
            access_observer: None,
        }
    }
}

/// The result of a dispatch that started.
#[derive(Clone, Debug)]
pub struct DispatchResult {
    /// The fault that terminated the kernel, if any. Of several, the one in the first workgroup in grid order.
    pub fault: Option<Fault>,
    /// The kernel's `printf` output, in grid order.
    pub output: String,
    /// Number of wave-instructions executed.
    pub instruction_count: u64,
}
