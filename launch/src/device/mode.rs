//! Launch modes, and the submission methods that each of them exercises.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a launch is submitted to the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LaunchMode {
    /// Synchronous copies and the default stream.
    #[default]
    Direct,
    /// Asynchronous copies on a stream, from pinned and from pageable memory.
    Stream,
    /// A graph of copy and kernel nodes, built with the explicit graph API.
    Graph,
    /// A graph captured from two streams, in each capture mode.
    Capture,
    /// Several host threads at once.
    Threads,
}

impl LaunchMode {
    pub const ALL: [Self; 5] = [Self::Direct, Self::Stream, Self::Graph, Self::Capture, Self::Threads];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Stream => "stream",
            Self::Graph => "graph",
            Self::Capture => "capture",
            Self::Threads => "threads",
        }
    }
}

impl fmt::Display for LaunchMode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The runtime API through which [`Context::submit_jobs`](super::Context::submit_jobs) runs a job's copies and kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubmitMethod {
    /// Asynchronous calls on one stream.
    Stream(HostMemory),
    /// A graph that is built with the explicit graph API.
    Graph,
    /// A graph that is captured from two streams.
    Capture(CaptureMode),
}

impl SubmitMethod {
    pub(crate) fn get_host_memory(self) -> HostMemory {
        match self {
            Self::Stream(host_memory) => host_memory,
            Self::Graph | Self::Capture(_) => HostMemory::Pinned,
        }
    }
}

/// The kind of host memory in an asynchronous copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostMemory {
    Pinned,
    Pageable,
}

impl HostMemory {
    pub const ALL: [Self; 2] = [Self::Pinned, Self::Pageable];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pinned => "pinned memory",
            Self::Pageable => "pageable memory",
        }
    }
}

/// `hipStreamCaptureMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaptureMode {
    Global,
    ThreadLocal,
    Relaxed,
}

impl CaptureMode {
    pub const ALL: [Self; 3] = [Self::Global, Self::ThreadLocal, Self::Relaxed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Global => "global mode",
            Self::ThreadLocal => "thread-local mode",
            Self::Relaxed => "relaxed mode",
        }
    }
}
