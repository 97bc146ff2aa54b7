//! Errors that a GPU worker reports.

use regscope_analysis::Vendor;
use serde::{Deserialize, Serialize};

use super::abi::{ASSERT, ILLEGAL_ADDRESS, LAUNCH_FAILURE, LAUNCH_TIMEOUT, STACK_ERROR};
use crate::status::Status;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum GpuError {
    #[error("cannot load {} ({cause}); {}", get_runtime_name(*.vendor), get_install_hint(*.vendor))]
    LibraryNotFound { vendor: Vendor, cause: String },
    #[error("{} found no GPU ({cause})", get_runtime_name(*.vendor))]
    Initialization { vendor: Vendor, cause: CallError },
    #[error(transparent)]
    Call(#[from] CallError),
    #[error("the module was not loaded in this context")]
    UnknownModule,
    #[error("the symbol {symbol:?} contains a NUL byte")]
    InvalidSymbol { symbol: String },
    #[error("no allocation starts at {address:#x}")]
    UnknownAllocation { address: u64 },
    #[error("the {size} bytes at {address:#x} are not within one allocation or variable")]
    InvalidRange { address: u64, size: usize },
    /// A kernel modified a guard region. `offset` is that of the first modified byte.
    #[error("out-of-bounds write at offset {offset} of {buffer}, which holds {size} bytes")]
    GuardOverwritten { buffer: String, offset: i64, size: usize },
    #[error("the graph's {root_count} root nodes differ from its {expected_count} nodes without dependencies")]
    RootNodeMismatch { root_count: usize, expected_count: usize },
    #[error("the device does not support images")]
    NoImageSupport,
}

/// A failed call of a runtime function.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum CallError {
    #[error("{function} failed with {name} ({code}): {description}")]
    Failed { function: String, code: i32, name: String, description: String },
    #[error("this runtime does not export {function}")]
    Missing { function: String },
}

impl GpuError {
    pub fn get_status(&self) -> Status {
        match self {
            Self::Call(error) => error.get_status(),
            Self::GuardOverwritten { .. } => Status::Fault,
            Self::RootNodeMismatch { .. } => Status::Failed,
            Self::NoImageSupport => Status::Unmet,
            Self::LibraryNotFound { .. }
            | Self::Initialization { .. }
            | Self::UnknownModule
            | Self::InvalidSymbol { .. }
            | Self::UnknownAllocation { .. }
            | Self::InvalidRange { .. } => Status::Blocked,
        }
    }
}

impl CallError {
    pub fn get_status(&self) -> Status {
        match self {
            Self::Failed { code: ILLEGAL_ADDRESS | LAUNCH_TIMEOUT | ASSERT | STACK_ERROR..=LAUNCH_FAILURE, .. } => {
                Status::Fault
            }
            Self::Failed { .. } => Status::Blocked,
            Self::Missing { .. } => Status::Unmet,
        }
    }
}

fn get_runtime_name(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Amd => "the HIP runtime",
        Vendor::Nvidia => "the CUDA driver",
    }
}

fn get_install_hint(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Amd => "install ROCm, or specify its directory with --rocm",
        Vendor::Nvidia => "install NVIDIA's driver",
    }
}
