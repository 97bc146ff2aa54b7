//! Conformance checks of the runtime: calls, each with the result that the vendor documents.

mod arrays;
mod capture;
mod hip_occupancy;
pub mod resources;
mod root_nodes;

use std::fmt::{Debug, Display};

use serde::{Deserialize, Serialize};

use super::describe::DeviceHandle;
use super::{CallError, GpuError, abi, api};
use crate::status::Status;

/// Cases that run in one request. A crash of the runtime affects only that group.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum CheckGroup {
    RootNodes,
    Capture,
    HostCallback,
    ArrayFormats,
    ArrayLimits,
    ArrayMisuse,
}

impl CheckGroup {
    pub const ALL: [Self; 6] =
        [Self::RootNodes, Self::Capture, Self::HostCallback, Self::ArrayFormats, Self::ArrayLimits, Self::ArrayMisuse];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::RootNodes => "root nodes",
            Self::Capture => "capture",
            Self::HostCallback => "host callback",
            Self::ArrayFormats => "array formats",
            Self::ArrayLimits => "array limits",
            Self::ArrayMisuse => "array misuse",
        }
    }

    pub(super) fn run_cases(self, device: DeviceHandle) -> Result<Vec<CheckCase>, GpuError> {
        match self {
            Self::RootNodes => Ok(root_nodes::check_root_nodes()?),
            Self::Capture => Ok(capture::check_forbidden_calls(device)?),
            Self::HostCallback => Ok(capture::check_blocked_stream()?),
            _ if !device.has_attribute(abi::IMAGES) => Err(GpuError::NoImageSupport),
            Self::ArrayFormats => Ok(arrays::check_formats()),
            Self::ArrayLimits => Ok(arrays::check_limits(device)),
            Self::ArrayMisuse => Ok(arrays::check_argument_validation()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckCase {
    pub name: String,
    pub expected: String,

    pub actual: String,
    pub status: Status,
    /// Describes a difference between the vendors, or why a mismatch is not a failure.
    pub note: Option<String>,
}

impl CheckCase {
    fn check_equal<T: PartialEq + Debug>(name: impl Into<String>, actual: T, expected: T) -> Self {
        let status = if actual == expected { Status::Passed } else { Status::Failed };
        Self { name: name.into(), expected: format!("{expected:?}"), actual: format!("{actual:?}"), status, note: None }
    }

    /// Passes if `result` has one of the `expected` status codes.
    fn check_status<T>(name: impl Into<String>, result: api::Result<T>, expected: &[i32]) -> Self {
        let code = match result {
            Ok(_) => abi::SUCCESS,
            Err(CallError::Failed { code, .. }) => code,
            Err(missing) => return Self::from_error(name, missing.get_status(), missing),
        };
        let format_code = |&code| format!("{} ({code})", api::get_error_name(code));
        Self {
            name: name.into(),
            expected: expected.iter().map(format_code).collect::<Vec<_>>().join(" or "),
            actual: format_code(&code),
            status: if expected.contains(&code) { Status::Passed } else { Status::Failed },
            note: None,
        }
    }

    /// A case that was aborted by an error.
    pub(super) fn from_error(name: impl Into<String>, status: Status, error: impl Display) -> Self {
        Self {
            name: name.into(),
            expected: String::new(),
            actual: String::new(),
            status,
            note: Some(error.to_string()),
        }
    }

    fn with_note(self, note: &str) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}
