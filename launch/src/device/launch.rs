//! The parameters and results of a context's operations.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DeviceError;

/// The index of a module in its context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeviceAddress(pub u64);

impl DeviceAddress {
    /// The representation of this address as a kernel argument.
    pub fn to_le_bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }
}

/// A `__device__` or `__constant__` variable of a loaded module.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub address: DeviceAddress,
    pub size: usize,
}

/// A kernel, its launch configuration and its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub module: ModuleId,
    pub symbol: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds_bytes: u32,
    pub timeout: Duration,
    /// The explicit arguments, in the layout of the kernarg segment.
    pub(super) arguments: Vec<u8>,
    /// The offset of each argument in `arguments`.
    pub(super) argument_offsets: Vec<usize>,
}

impl Launch {
    /// A launch with no arguments, no dynamic LDS and the default timeout.
    pub fn new(module: ModuleId, symbol: &str, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            module,
            symbol: symbol.into(),
            grid,
            block,
            dynamic_lds_bytes: 0,
            timeout: regscope_emulator::DEFAULT_TIMEOUT,
            arguments: Vec::new(),
            argument_offsets: Vec::new(),
        }
    }

    /// Appends the next argument. `offset` is the parameter's offset in the kernel's metadata.
    pub fn with_argument(mut self, offset: usize, bytes: &[u8]) -> Self {
        self.arguments.resize(self.arguments.len().max(offset + bytes.len()), 0);
        self.arguments[offset..][..bytes.len()].copy_from_slice(bytes);
        self.argument_offsets.push(offset);
        self
    }
}

/// A launch, with the buffers that are copied to the device before it and to the host after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job<'a> {
    pub launch: Launch,
    pub buffers: Vec<JobBuffer<'a>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobBuffer<'a> {
    pub address: DeviceAddress,
    /// The contents before the launch.
    #[serde(with = "regscope_worker::bytes")]
    pub bytes: Cow<'a, [u8]>,
}

/// The contents of each of a job's buffers after the launch.
pub type JobResult = Result<Vec<Bytes>, DeviceError>;

/// A kernel's execution time on a GPU, measured with events after a warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    pub median_seconds: f64,
    pub min_seconds: f64,
    pub max_seconds: f64,
    pub samples: usize,
}
