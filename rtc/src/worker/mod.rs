//! The compile worker: a child process that calls hiprtc or NVRTC, or runs an offline compiler.
//!
//! This module defines its requests. The crate `regscope_worker` provides the transport, timeouts and cleanup.

mod library;
mod process;
mod server;

use std::ffi::NulError;
use std::io;
use std::path::{Path, PathBuf};

use regscope_codeobject::Vendor;
use serde::{Deserialize, Serialize};

pub(crate) use process::{CompileWorker, WorkerConfig};
pub use server::run_worker;

type Responder<T> = regscope_worker::Responder<Result<T, InvocationError>>;

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Compile with hiprtc or NVRTC.
    CallLibrary(LibraryCall, Responder<CompilerOutput>),
    /// Run an offline compiler.
    RunProgram(ProgramCall, Responder<ProgramOutput>),
    /// List the architectures that hiprtc or NVRTC supports.
    ListTargets { vendor: Vendor, library: PathBuf, responder: Responder<Vec<String>> },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LibraryCall {
    pub vendor: Vendor,
    pub library: PathBuf,
    pub source: String,
    pub options: Vec<String>,
    pub name_expressions: Vec<String>,
    /// Return the front end's output, such as a precompiled header, instead of the code object.
    pub emit_bitcode: bool,
    pub working_directory: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ProgramCall {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub working_directory: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CompilerOutput {
    pub is_success: bool,
    pub log: String,
    #[serde(with = "regscope_worker::bytes")]
    pub code: Vec<u8>,
    /// The symbol of each name expression, if it has one.
    pub lowered_names: Vec<Option<String>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ProgramOutput {
    /// The status from `waitpid`.
    pub wait_status: i32,
    /// Standard output, then standard error.
    pub log: String,
}

/// A worker could not load, call or start a compiler. Causes are plain data, since this crosses a process boundary.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum InvocationError {
    #[error("cannot load {}: {loader_message}", library.display())]
    LoadLibrary { library: PathBuf, loader_message: String },

    #[error("the compiler library has no function {0}")]
    MissingFunction(String),

    #[error("the compiler library cannot create a program (status {0})")]
    CreateProgram(i32),

    #[error("hiprtc did not load libamd_comgr")]
    ComgrNotLoaded,

    #[error("the source text, a flag or an instance name contains a NUL byte")]
    NulByte,

    #[error("{}: {}", path.display(), io::Error::from_raw_os_error(*errno))]
    Io { path: PathBuf, errno: i32 },
}

impl InvocationError {
    /// Returns a closure for `map_err` that attaches `path` to an I/O error.
    fn for_path(path: &Path) -> impl FnOnce(io::Error) -> Self {
        // The standard library reports invalid arguments without an `errno`.
        move |error| Self::Io { path: path.to_owned(), errno: error.raw_os_error().unwrap_or(libc::EINVAL) }
    }
}

impl From<NulError> for InvocationError {
    fn from(_: NulError) -> Self {
        Self::NulByte
    }
}
