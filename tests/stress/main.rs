//! regscope under malformed input, resource limits and I/O failures.

#[path = "../common/mod.rs"]
mod common;
mod disk;
mod encodings;
mod escaping;
mod limits;
mod mutations;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Limits `resource` to `maximum` with `setrlimit`, for `command` and its child processes.
fn set_resource_limit(command: &mut Command, resource: libc::__rlimit_resource_t, maximum: u64) -> &mut Command {
    let limit = libc::rlimit { rlim_cur: maximum, rlim_max: maximum };
    // SAFETY: the closure makes one system call, on a value that it owns.
    unsafe {
        command.pre_exec(
            move || if libc::setrlimit(resource, &limit) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) },
        )
    }
}
