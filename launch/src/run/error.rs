//! The reasons why a run does not pass.

use std::fmt;

use crate::arguments::ArgumentError;
use crate::check::Mismatches;

use crate::device::{DeviceError, LaunchMode};
use crate::program::LookupError;
use crate::requirement::RequirementError;
use crate::status::Status;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Requirement(#[from] RequirementError),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error(transparent)]
    Argument(#[from] ArgumentError),

    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("the emulator has no runtime, so it does not support the `{0}` mode")]
    UnsupportedMode(LaunchMode),
    #[error("`{kernel}` cannot be launched: it requires a block of {required:?}, not {actual:?}")]
    RequiredBlock { kernel: String, required: [u32; 3], actual: [u32; 3] },
    /// `reason` is `Occupancy::cannot_launch`.
    #[error("`{kernel}` cannot be launched: {reason}")]
    ExceedsLimits { kernel: String, reason: String },
    #[error("the variable `{name}` holds {size} bytes, but the spec provides {input_size}")]
    VariableTooSmall { name: String, size: usize, input_size: usize },
    #[error("the reference kernel `{name}`: {cause}")]
    ReferenceKernel { name: String, cause: Box<Self> },
    #[error("{buffer}: {mismatches}")]
    OutputMismatch { buffer: String, mismatches: Mismatches },
    /// A negative control whose buffer equals the values that it must differ from.
    #[error("{buffer}: a mismatch was expected, but all {element_count} values match")]
    ControlMatches { buffer: String, element_count: usize },
    #[error("{buffer}: a mismatch was expected, but only values that were never written differ")]
    ControlUnwritten { buffer: String, unwritten_count: usize },
}

impl RunError {
    pub fn get_status(&self) -> Status {
        match self {
            Self::Requirement(error) => error.get_status(),
            Self::Device(error) => error.get_status(),
            Self::ReferenceKernel { cause, .. } => cause.get_status(),
            Self::UnsupportedMode(_) => Status::Unmet,
            Self::OutputMismatch { .. } | Self::ControlMatches { .. } | Self::ControlUnwritten { .. } => Status::Failed,
            Self::Lookup(_)
            | Self::Argument(_)
            | Self::RequiredBlock { .. }
            | Self::ExceedsLimits { .. }
            | Self::VariableTooSmall { .. } => Status::Blocked,
        }
    }
}

/// An error, and the variant of the launch mode in which it occurred if the mode has several.
pub struct Failure {
    pub variant: Option<String>,
    pub error: RunError,
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        Self { variant: None, error }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(variant) = &self.variant {
            write!(f, "{variant}: ")?;
        }
        self.error.fmt(f)
    }
}
