//! Cleanup in a worker process whose parent has exited.
//!
//! The parent's exit closes its end of the socket, whatever the cause. A thread waits for that, so it is detected while
//! a request handler is running or hung. `PR_SET_PDEATHSIG` is unsuitable: it fires when the spawning thread exits.

use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fs, io};

use crate::protocol::wait_for_hangup;

/// How long a worker that receives a termination signal waits for the parent to exit from the same signal.
const SIGNAL_GRACE_PERIOD: Duration = Duration::from_millis(250);
const REMOVAL_ATTEMPT_COUNT: u32 = 20;
const REMOVAL_RETRY_DELAY: Duration = Duration::from_millis(5);

/// The socket to the parent. It stays open until the process exits, so the parent sees a hangup only once the exit
/// status is final.
static SOCKET: AtomicI32 = AtomicI32::new(-1);

pub(crate) fn start_watchdog(socket: UnixStream, cleanup_directory: PathBuf) -> io::Result<JoinHandle<()>> {
    let socket = socket.into_raw_fd();
    SOCKET.store(socket, Ordering::SeqCst);
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler has the signature that `signal` expects, and makes only async-signal-safe calls.
        unsafe { libc::signal(signal, handle_termination_signal as *const () as libc::sighandler_t) };
    }
    thread::Builder::new().name("watchdog".to_owned()).spawn(move || {
        if wait_for_hangup(socket, None) {
            clean_up_and_exit(&cleanup_directory);
        }
    })
}

pub(crate) fn has_parent_exited() -> bool {
    wait_for_hangup(SOCKET.load(Ordering::SeqCst), Some(Duration::ZERO))
}

/// A service manager signals the parent and its workers at once; the worker must then outlive the parent to clean up.
/// If the parent keeps running, the signal has its default effect, and the parent cleans up.
extern "C" fn handle_termination_signal(signal: libc::c_int) {
    if !wait_for_hangup(SOCKET.load(Ordering::SeqCst), Some(SIGNAL_GRACE_PERIOD)) {
        // SAFETY: both calls are async-signal-safe, and take no pointer.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

/// Terminates the subprocesses, removes `directory`, and kills this process. No destructor or `atexit` handler runs,
/// since another thread may be inside a vendor's library.
fn clean_up_and_exit(directory: &Path) {
    // SAFETY: neither call takes a pointer. Process group 0 is this worker's, which holds only it and its descendants.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
        libc::kill(0, libc::SIGTERM);
    }
    // Other workers may be removing the same directory, and a subprocess may still be writing into it.
    for _ in 0..REMOVAL_ATTEMPT_COUNT {
        let _ = fs::remove_dir_all(directory);
        if !directory.exists() {
            break;
        }
        thread::sleep(REMOVAL_RETRY_DELAY);
    }
    // SAFETY: as above. SIGKILL also reaches the subprocesses that ignore SIGTERM.
    unsafe { libc::kill(0, libc::SIGKILL) };
}
