//! The error type of steps and checks.

use crate::fault::FaultKind;

/// The reason that a wave cannot continue.
#[derive(Debug)]
pub enum StepError {
    /// If `lane` is `None`, the fault is attributed to the first active lane.
    Fault {
        kind: FaultKind,
        lane: Option<usize>,
    },
    UnsupportedInstruction,
}

/// The error is boxed, so that the result fits in a register.
pub type StepResult<T = ()> = Result<T, Box<StepError>>;

impl FaultKind {
    pub(crate) fn with_lane(self, lane: usize) -> Box<StepError> {
        Box::new(StepError::Fault { kind: self, lane: Some(lane) })
    }
}

impl From<FaultKind> for Box<StepError> {
    fn from(kind: FaultKind) -> Self {
        Box::new(StepError::Fault { kind, lane: None })
    }
}
