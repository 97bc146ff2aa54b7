//! The child processes in which vendor code runs. Each is the worker executable, with its role as the only argument.

use std::ffi::OsString;

pub(crate) const COMPILE: &str = "compile-worker";
pub(crate) const LAUNCH: &str = "launch-worker";

/// Returns the main function of a worker if `args`, the arguments of this process, are those of a worker.
pub fn find_worker_entry(args: &[OsString]) -> Option<fn() -> Result<(), regscope_worker::Error>> {
    match args {
        [_, role] if role == COMPILE => Some(regscope_rtc::run_worker),
        [_, role] if role == LAUNCH => Some(regscope_launch::device::gpu::run_worker),
        _ => None,
    }
}
