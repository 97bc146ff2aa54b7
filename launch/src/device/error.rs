//! Errors of device operations, including kernel faults.

use std::time::Duration;

use regscope_emulator as emulator;

use super::gpu::GpuError;
use crate::status::Status;

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("the device has no GPU runtime")]
    NoRuntime,
    #[error("the module was not loaded in this context")]
    UnknownModule,
    #[error("the module has no variable `{symbol}`")]
    UnknownVariable { symbol: String },
    /// A kernel fault on the emulator.
    #[error("{}", emulator::format_fault(.0))]
    Fault(Box<emulator::Fault>),
    #[error(transparent)]
    Emulator(#[from] emulator::Error),
    #[error(transparent)]
    EmulatorMemory(#[from] emulator::MemoryError),
    /// A GPU operation that did not finish.
    #[error("timed out after {0:?}")]
    Timeout(Duration),
    #[error(transparent)]
    Gpu(#[from] GpuError),
    #[error(transparent)]
    Worker(regscope_worker::Error),
}

impl DeviceError {
    pub fn get_status(&self) -> Status {
        match self {
            Self::Fault(_) | Self::Timeout(_) | Self::Worker(regscope_worker::Error::Crashed { .. }) => Status::Fault,
            Self::Gpu(error) => error.get_status(),
            Self::NoRuntime => Status::Unmet,
            Self::UnknownModule
            | Self::UnknownVariable { .. }
            | Self::Emulator(_)
            | Self::EmulatorMemory(_)
            | Self::Worker(_) => Status::Blocked,
        }
    }
}

impl From<regscope_worker::Error> for DeviceError {
    fn from(error: regscope_worker::Error) -> Self {
        match error {
            regscope_worker::Error::Timeout(timeout) => Self::Timeout(timeout),
            error => Self::Worker(error),
        }
    }
}
