//! The request loop of a worker process.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use serde::de::DeserializeOwned;

use crate::protocol::{Channel, Handshake};
use crate::{Error, Response, watchdog};

/// Calls `handle_request`, on the calling thread, for each request of the [`Worker`](crate::Worker) that spawned this
/// process. Returns only on an error.
///
/// This takes control of the process: it replaces standard input, installs handlers for SIGHUP, SIGINT and SIGTERM, and
/// kills the process group when the parent exits.
pub fn serve_requests<R: DeserializeOwned>(mut handle_request: impl FnMut(R) -> Response) -> Result<(), Error> {
    let socket = take_stdin_socket().map_err(|_| Error::NotAWorker)?;
    let mut channel = Channel::new(socket.try_clone().map_err(Error::Io)?);
    let handshake: Handshake = channel.receive_message().map_err(|_| Error::NotAWorker)?;
    let watchdog = watchdog::start_watchdog(socket, handshake.cleanup_directory.into()).map_err(Error::Io)?;
    loop {
        let result = channel.receive_message().and_then(|request| {
            let response = handle_request(request);
            flush_output();
            response.send_to(&channel)
        });
        match result {
            Ok(()) => {}
            Err(error) if watchdog::has_parent_exited() => {
                // Exiting now would interrupt the cleanup, which ends the process.
                let _ = watchdog.join();
                return Err(error);
            }
            Err(error) => return Err(error),
        }
    }
}

/// Moves the socket to a close-on-exec descriptor. A subprocess that inherited it could consume requests, and would
/// keep the socket open after a crash of the worker.
fn take_stdin_socket() -> io::Result<UnixStream> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // This fails if the descriptor is not a Unix socket.
    socket.local_addr()?;
    let null_device = File::open("/dev/null")?;
    // SAFETY: both descriptors are open, and `dup2` replaces standard input atomically.
    if unsafe { libc::dup2(null_device.as_raw_fd(), libc::STDIN_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(socket)
}

/// Makes all output of a request visible to the parent before its response, including a GPU runtime's device `printf`.
fn flush_output() {
    let _ = io::stdout().flush();
    // SAFETY: a null pointer is valid, and flushes all C streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
