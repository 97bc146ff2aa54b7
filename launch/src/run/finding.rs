//! The findings of a run: the typed form of each failure and fault.

use std::os::unix::process::ExitStatusExt;

use regscope_analysis::{Finding, Severity};
use regscope_emulator::{FaultContext, FaultKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Failure, RunError};
use crate::device::DeviceError;
use crate::device::gpu::{CallError, GpuError};
use crate::requirement::RequirementError;
use crate::status::Status;

pub type RunFinding = Finding<RunFindingKind, RunFindingDetails>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schemars(rename = "Run")]
pub enum RunFindingKind {
    /// A buffer differs from its expected values.
    OutputMismatch {
        buffer: String,
        /// The byte offset of the first mismatched element.
        offset: u64,
        mismatch_count: usize,
        /// The number of mismatched elements that the kernel did not write.
        unwritten_count: usize,
        element_count: usize,
    },
    /// No element that the kernel wrote differs from the values of `expect_mismatch`.
    MissingMismatch { buffer: String, unwritten_count: usize },
    /// The spec has `expect_spills`, and the kernel does not spill.
    MissingSpills,
    /// The kernel's VGPR count is outside the range of `vgprs_within`.
    VgprCountOutOfRange { vgpr_count: u32, minimum: u32, maximum: u32 },
    /// An out-of-bounds write on a GPU, at `offset` from the start of a buffer of `size` bytes.
    GuardOverwritten { buffer: String, offset: i64, size: usize },
    /// A function of the GPU runtime reported a kernel fault.
    RuntimeError { function: String, code: i32, name: String },
    /// The GPU runtime terminated its process.
    RuntimeCrash { exit_code: Option<i32>, signal: Option<i32> },
    /// The runtime reported the wrong root nodes for the graph of the `graph` mode.
    RootNodeMismatch { root_count: usize, expected_count: usize },
    /// A fault on the emulator, or a timeout on any device.
    #[serde(untagged)]
    Fault(FaultKind),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunFindingDetails {
    /// The variant of a launch mode that has several, such as `pinned memory` or `thread 2`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch_variant: Option<String>,
    /// Present if the finding is in a reference kernel, and not in the kernel under test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference_kernel: Option<String>,
    /// The instruction and the lane of a fault on the emulator.
    #[serde(flatten)]
    pub context: Option<FaultContext>,
}

impl Failure {
    /// Returns `None` for an error that skips the run.
    pub fn to_finding(&self) -> Option<RunFinding> {
        let mut finding = convert_run_error(&self.error);
        debug_assert_eq!(finding.is_some(), matches!(self.error.get_status(), Status::Failed | Status::Fault));
        finding.as_mut()?.details.launch_variant.clone_from(&self.variant);
        finding
    }
}

fn convert_run_error(error: &RunError) -> Option<RunFinding> {
    let kind = match *error {
        RunError::ReferenceKernel { ref name, ref cause } => {
            let mut finding = convert_run_error(cause)?;
            finding.details.reference_kernel = Some(name.clone());
            return Some(finding);
        }
        RunError::Device(DeviceError::Fault(ref fault)) => {
            let create_details = |context| RunFindingDetails { context: Some(context), ..RunFindingDetails::default() };
            return Some((**fault).clone().map(RunFindingKind::Fault, create_details));
        }
        RunError::Device(ref error) => convert_gpu_error(error)?,
        RunError::OutputMismatch { ref buffer, ref mismatches } => RunFindingKind::OutputMismatch {
            buffer: buffer.clone(),
            offset: mismatches.first.first().map(|first| first.index * first.element_type.get_size())? as u64,
            mismatch_count: mismatches.count,
            unwritten_count: mismatches.unwritten_count,
            element_count: mismatches.element_count,
        },
        RunError::ControlMatches { ref buffer, .. } => {
            RunFindingKind::MissingMismatch { buffer: buffer.clone(), unwritten_count: 0 }
        }
        RunError::ControlUnwritten { ref buffer, unwritten_count } => {
            RunFindingKind::MissingMismatch { buffer: buffer.clone(), unwritten_count }
        }
        RunError::Requirement(RequirementError::MissingSpills) => RunFindingKind::MissingSpills,
        RunError::Requirement(RequirementError::VgprCountOutOfRange { vgpr_count, minimum, maximum, .. }) => {
            RunFindingKind::VgprCountOutOfRange { vgpr_count, minimum, maximum }
        }
        _ => return None,
    };
    Some(Finding::new(kind, Severity::Error, None, RunFindingDetails::default()))
}

fn convert_gpu_error(error: &DeviceError) -> Option<RunFindingKind> {
    Some(match *error {
        DeviceError::Timeout(timeout) => RunFindingKind::Fault(FaultKind::Timeout { seconds: timeout.as_secs_f64() }),
        DeviceError::Worker(regscope_worker::Error::Crashed { status, .. }) => {
            RunFindingKind::RuntimeCrash { exit_code: status.code(), signal: status.signal() }
        }
        DeviceError::Gpu(GpuError::GuardOverwritten { ref buffer, offset, size }) => {
            RunFindingKind::GuardOverwritten { buffer: buffer.clone(), offset, size }
        }
        DeviceError::Gpu(GpuError::Call(CallError::Failed { ref function, code, ref name, .. }))
            if error.get_status() == Status::Fault =>
        {
            RunFindingKind::RuntimeError { function: function.clone(), code, name: name.clone() }
        }
        DeviceError::Gpu(GpuError::RootNodeMismatch { root_count, expected_count }) => {
            RunFindingKind::RootNodeMismatch { root_count, expected_count }
        }
        _ => return None,
    })
}
