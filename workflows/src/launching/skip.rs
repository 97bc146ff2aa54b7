//! The reasons why a spec is not launched.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use regscope_analysis::toml_file::TomlError;
use regscope_analysis::{Problem, ProblemKind, TargetId};
use regscope_launch::{LookupError, RequirementError, RunResult, Status};

#[derive(Debug, Clone, thiserror::Error)]
pub enum SkipReason {
    #[error("{0} needs its GPU: only AMD's are emulated")]
    NotEmulated(TargetId),
    #[error("the chosen device cannot run {target} code; try --arch {}", available.iter().join(","))]
    WrongDevice { target: TargetId, available: Vec<TargetId> },
    #[error(transparent)]
    Requirement(RequirementError),
    #[error(transparent)]
    Compile(regscope_rtc::Error),
    #[error("{} contains no code for {target}", path.display())]
    MissingCode { path: PathBuf, target: TargetId },
    #[error(transparent)]
    KernelLookup(LookupError),
    #[error("{} and {} contain different kernels named `{name}`; set `code_object` to one of them", files[0], files[1])]
    AmbiguousKernel { files: [Arc<str>; 2], name: Arc<str> },
    #[error("it reads {}, which {} did not save in this run", path.display(), writer.display())]
    InputNotSaved { path: PathBuf, writer: PathBuf },
    /// The buffers or expected outputs of the spec could not be computed.
    #[error("{}", describe_spec_error(.0).message)]
    Evaluation(Arc<TomlError>),
}

impl From<SkipReason> for RunResult {
    fn from(reason: SkipReason) -> Self {
        match reason {
            SkipReason::Requirement(error) => Self::from_error(error.get_status(), error),
            reason => Self::from_error(Status::Blocked, reason),
        }
    }
}

/// Splits `error` into the path of the spec and the rest of its message.
pub fn describe_spec_error(error: &TomlError) -> Problem {
    let (TomlError::Unreadable { path, .. } | TomlError::TooLarge(path) | TomlError::Invalid { path, .. }) = error;
    Problem::new(path.to_string_lossy(), error.to_string().trim_start_matches(&format!("{}: ", path.display())))
        .with_kind(ProblemKind::InvalidSpec)
}
