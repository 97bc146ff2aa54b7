//! The request handlers of a compile worker.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use regscope_codeobject::Vendor;

use super::library::RtcLibrary;
use super::{CompilerOutput, InvocationError, LibraryCall, ProgramCall, ProgramOutput, Request};

/// Serves the requests of the [`crate::Pool`] that spawned this process, until the pool terminates it.
pub fn run_worker() -> Result<(), regscope_worker::Error> {
    let mut state = WorkerState::default();
    regscope_worker::serve_requests(|request| match request {
        Request::CallLibrary(call, responder) => responder.respond(state.call_library(&call)),
        Request::RunProgram(call, responder) => responder.respond(run_program(&call)),
        Request::ListTargets { vendor, library, responder } => {
            responder.respond(state.load_library(vendor, &library).and_then(|library| library.list_targets()))
        }
    })
}

#[derive(Default)]
struct WorkerState {
    /// All requests to one worker use the same library, which stays loaded.
    library: Option<RtcLibrary>,
}

impl WorkerState {
    fn load_library(&mut self, vendor: Vendor, path: &Path) -> Result<RtcLibrary, InvocationError> {
        match self.library {
            Some(library) => Ok(library),
            None => Ok(*self.library.insert(RtcLibrary::load(vendor, path)?)),
        }
    }

    fn call_library(&mut self, call: &LibraryCall) -> Result<CompilerOutput, InvocationError> {
        env::set_current_dir(&call.working_directory).map_err(InvocationError::for_path(&call.working_directory))?;
        self.load_library(call.vendor, &call.library)?.compile_source(call)
    }
}

fn run_program(call: &ProgramCall) -> Result<ProgramOutput, InvocationError> {
    if call.arguments.iter().any(|argument| argument.contains('\0')) {
        return Err(InvocationError::NulByte);
    }
    let mut command = Command::new(&call.program);
    command.args(&call.arguments).current_dir(&call.working_directory).stdin(Stdio::null());
    // A missing working directory and a missing program both give ENOENT.
    let failed_path = if call.working_directory.is_dir() { &call.program } else { &call.working_directory };
    let output = command.output().map_err(InvocationError::for_path(failed_path))?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(ProgramOutput { wait_status: output.status.into_raw(), log })
}
