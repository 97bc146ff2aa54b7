//! The connection between a workflow and the program that calls it: the worker executable and the event sink.

use std::path::PathBuf;
use std::sync::Arc;

/// The parameters that every workflow takes from its front end.
#[derive(Clone)]
pub struct Context {
    /// The program that is started for compile and launch workers: the `regscope` command, or any program whose `main`
    /// calls [`find_worker_entry`](crate::find_worker_entry) first.
    pub worker_executable: PathBuf,
    pub events: Arc<dyn EventSink>,
}

impl Context {
    /// Creates a context that discards all events.
    pub fn new(worker_executable: impl Into<PathBuf>) -> Self {
        Self { worker_executable: worker_executable.into(), events: Arc::new(()) }
    }
}

/// Receives progress and informational messages while a workflow runs. Errors are never events.
pub trait EventSink: Send + Sync {
    /// Receives a message that does not affect the result, such as a compiler warning.
    fn emit_note(&self, message: &str);

    /// Starts `stage`, which ends when the returned value is dropped. Stages may overlap.
    fn start_stage(&self, stage: Stage) -> Box<dyn Progress>;
}

/// A phase of a workflow, with its number of steps if that is known in advance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// One step per code object or cubin.
    Reading,
    Compiling {
        job_count: usize,
    },
    Launching {
        build_count: usize,
    },
    /// One step per candidate of `tune`.
    Checking {
        candidate_count: usize,
    },
}

/// The progress of one [`Stage`].
pub trait Progress: Sync {
    /// Called once per step, from any thread.
    fn advance_step(&self);
}

/// Discards all events.
impl EventSink for () {
    fn emit_note(&self, _: &str) {}

    fn start_stage(&self, _: Stage) -> Box<dyn Progress> {
        Box::new(())
    }
}

impl Progress for () {
    fn advance_step(&self) {}
}
