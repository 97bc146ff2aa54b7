//! The status of a run or a runtime check.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Passed,
    /// The kernel finished, and the spec has no checks.
    Unchecked,
    /// The kernel finished with a wrong result.
    Failed,
    /// The kernel did not finish: an invalid access, a race, a trap or a timeout.
    Fault,
    /// Skipped without error: the device lacks a required feature or the launch mode.
    Unmet,
    /// Skipped because of an error, such as mismatched arguments or an instruction that the emulator does not support.
    Blocked,
}
