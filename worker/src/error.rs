//! Errors of spawning a worker and of exchanging messages with it.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start the worker process {}: {cause}", program.display())]
    Spawn { program: PathBuf, cause: io::Error },

    #[error("cannot write to the temporary directory {}: {cause}", directory.display())]
    TempDirectory { directory: PathBuf, cause: io::Error },

    #[error("the worker process did not respond within {0:?}")]
    Timeout(Duration),

    /// The worker exited before responding. `output` is what [`take_output`](crate::Worker::take_output) had not yet
    /// returned, without surrounding whitespace.
    #[error("the worker process terminated ({status}){}{output}", if output.is_empty() { "" } else { ":\n" })]
    Crashed { status: ExitStatus, output: String },

    #[error("cannot encode a message of the worker protocol: {0}")]
    Encode(rmp_serde::encode::Error),

    #[error("cannot decode a message of the worker protocol: {0}")]
    Decode(rmp_serde::decode::Error),

    #[error("cannot communicate with the worker process: {0}")]
    Io(io::Error),

    #[error("this command is internal: a worker process must be spawned by regscope, with a socket as standard input")]
    NotAWorker,
}
