//! The parent's handle to a worker process.

use std::fs::File;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::protocol::{Channel, Handshake, wait_for_hangup};
use crate::{Error, Responder, WorkerCommand};

const OUTPUT_FILE: &str = "output.txt";

/// Creates a directory in the system's temporary directory, for [`Worker::spawn_in`].
pub fn create_temp_directory() -> Result<Arc<TempDir>, Error> {
    let directory = TempDir::with_prefix("regscope-");
    directory.map(Arc::new).map_err(|cause| Error::TempDirectory { directory: std::env::temp_dir(), cause })
}

/// A worker process. Dropping it kills the process and its descendants, and removes its directory.
#[derive(Debug)]
pub struct Worker {
    child: Child,
    /// Whether `child` has been waited for, after which its process group ID may be reused.
    is_reaped: bool,
    channel: Channel,
    /// The worker's standard output and standard error, positioned after the last byte that was taken.
    output: File,
    directory: TempDir,
    /// Contains `directory`, and is declared after it so that it is dropped last.
    _shared_directory: Arc<TempDir>,
}

impl Worker {
    pub fn spawn(command: &WorkerCommand) -> Result<Self, Error> {
        Self::spawn_in(command, create_temp_directory()?)
    }

    /// Spawns a worker whose directory is inside `shared_directory`, which may hold files for several workers. If the
    /// parent exits without dropping the worker, the worker removes all of `shared_directory`.
    pub fn spawn_in(command: &WorkerCommand, shared_directory: Arc<TempDir>) -> Result<Self, Error> {
        let create_files = || {
            let directory = TempDir::with_prefix_in("worker-", shared_directory.path())?;
            let output_path = directory.path().join(OUTPUT_FILE);
            let stdout = File::create(&output_path)?;
            Ok((directory, stdout.try_clone()?, stdout, File::open(&output_path)?))
        };
        let (directory, stderr, stdout, output) = create_files()
            .map_err(|cause| Error::TempDirectory { directory: shared_directory.path().to_owned(), cause })?;

        let make_spawn_error = |cause| Error::Spawn { program: command.program.clone(), cause };
        let (parent_socket, child_socket) = UnixStream::pair().map_err(make_spawn_error)?;
        let channel = Channel::new(parent_socket);
        // The handshake precedes the spawn, so the worker receives it however early the parent exits.
        channel.send_message(&Handshake { cleanup_directory: shared_directory.path().into() })?;
        let child = command
            .to_command()
            .process_group(0)
            .env("TMPDIR", directory.path())
            .stdin(OwnedFd::from(child_socket))
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .map_err(make_spawn_error)?;
        Ok(Self { child, is_reaped: false, channel, output, directory, _shared_directory: shared_directory })
    }

    /// Sends the request that `create_request` returns, and waits up to `timeout` for the response.
    ///
    /// After any error the process has been terminated, and later requests fail with [`Error::Crashed`].
    pub fn send_request<R: Serialize, T: DeserializeOwned>(
        &mut self,
        timeout: Duration,
        create_request: impl FnOnce(Responder<T>) -> R,
    ) -> Result<T, Error> {
        let request = create_request(Responder(PhantomData));
        let response = if self.is_reaped {
            Err(Error::Io(io::ErrorKind::BrokenPipe.into()))
        } else {
            let sent = self.channel.set_timeout(timeout).and_then(|()| self.channel.send_message(&request));
            sent.and_then(|()| self.channel.receive_message())
        };
        response.map_err(|error| match (error, self.terminate()) {
            (Error::Io(error), _) if error.kind() == io::ErrorKind::WouldBlock => Error::Timeout(timeout),
            (Error::Io(_), Ok(status)) => Error::Crashed { status, output: self.take_output().trim().to_owned() },
            (error, _) => error,
        })
    }

    /// Returns `false` after a failed request, and if the process has exited between requests.
    pub fn is_running(&self) -> bool {
        !self.is_reaped && !wait_for_hangup(self.channel.as_raw_fd(), Some(Duration::ZERO))
    }

    /// The worker's temporary directory.
    pub fn get_directory(&self) -> &Path {
        self.directory.path()
    }

    /// Returns what the worker has written to standard output and standard error since the last call.
    pub fn take_output(&mut self) -> String {
        let mut bytes = Vec::new();
        // After a read error, `bytes` holds the part that was read.
        let _ = self.output.read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Kills the process group, and returns the worker's exit status. Idempotent.
    fn terminate(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            // SAFETY: the call takes no pointer. The child has not been reaped, so the group ID is still its own.
            unsafe { libc::killpg(self.child.id().cast_signed(), libc::SIGKILL) };
        }
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.terminate();
    }
}
