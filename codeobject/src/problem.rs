//! The record of an error in a report.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An input, or a part of one, that could not be processed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub file: Arc<str>,
    pub offset: Option<u64>,
    #[serde(default)]
    pub kind: ProblemKind,
    pub message: String,
    /// The message including text that may not be shared, such as lines of headers. For standard error only.
    #[serde(skip)]
    pub private_message: Option<String>,
}

/// The class of a problem. Later releases may add values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// A file is missing or unreadable, or changed while it was read.
    Io,
    CorruptInput,
    UnsupportedFormat,
    /// The decompressed size or the nesting depth is over its limit.
    LimitExceeded,
    NoGpuCode,
    /// The device code is PTX, SPIR-V or bitcode, and so has no register allocation.
    IntermediateCode,
    /// A metric that a rule or the baseline constrains is unknown.
    UnknownMetric,
    /// Neither a rule nor the baseline applies to the kernels of a target.
    UncheckedTarget,
    /// The input lacks a target that was requested, or that the baseline has.
    MissingTarget,
    /// A rule or a waiver applies to no kernel.
    UnusedRule,
    /// A compiler rejected a source, crashed or timed out.
    CompileFailed,
    /// A launch spec could not be read or parsed.
    InvalidSpec,
    /// A kernel pattern selects no kernel.
    UnmatchedPattern,
    #[default]
    #[serde(other)]
    Other,
}

impl Problem {
    /// A problem of kind [`ProblemKind::Other`].
    pub fn new(file: impl Into<Arc<str>>, error: impl fmt::Display) -> Self {
        let message = error.to_string();
        Self { file: file.into(), offset: None, kind: ProblemKind::Other, message, private_message: None }
    }

    pub fn with_kind(self, kind: ProblemKind) -> Self {
        Self { kind, ..self }
    }

    pub fn is_about_intermediate_code(&self) -> bool {
        /// Identifies the problem in a saved report that has no `kind` keys.
        const MESSAGE_PREFIX: &str = "it holds only";
        self.kind == ProblemKind::IntermediateCode
            || self.kind == ProblemKind::Other && self.message.starts_with(MESSAGE_PREFIX)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => write!(f, "{}: at offset {offset:#x}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Problem {}
