//! Compiles HIP sources into code objects, with hiprtc or an offline compiler, for AMD and NVIDIA GPUs.
//!
//! Find a [`Toolchain`], describe each compilation as a [`Job`], and pass the jobs to a [`Pool`]. The pool returns a
//! result from its [`Cache`] on a hit, and otherwise runs the compiler in a worker process, so that a crash or a
//! timeout fails only that job. A worker is any program that calls [`run_worker`].

mod cache;
pub mod database;
mod diagnostics;
mod drivers;
mod error;
pub mod flags;
mod job;
mod parallel;
mod pool;
mod toolchain;
mod translation_unit;
mod worker;

pub use cache::Cache;
pub use diagnostics::{Diagnostic, DiagnosticDetails, DiagnosticKind, RtcHint};
pub use error::Error;
pub use job::{CompiledObject, Compiler, CompilerRecord, Job, ParseCompilerError, Source};
pub use pool::{Pool, PoolOptions};
pub use regscope_worker::WorkerCommand;
pub use toolchain::{Component, Headers, Platform, Tool, ToolKind, Toolchain};
pub use worker::{InvocationError, run_worker};
