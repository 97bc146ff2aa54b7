//! The verdict of a command, computed from its report alone.

use regscope_analysis::Problem;

/// Ordered by severity: the status of several results is their maximum.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    #[default]
    Success = 0,
    /// Wrong output, a kernel fault, a timeout or a budget violation.
    CheckFailed = 1,
    /// The work could not be done, wholly or in part.
    Incomplete = 2,
}

/// Implemented by the report of every command.
pub trait CommandReport {
    /// The parts of the work that could not be completed.
    fn get_problems(&self) -> &[Problem] {
        &[]
    }

    /// Informational messages that do not affect the status.
    fn get_notes(&self) -> &[Problem] {
        &[]
    }

    /// The status of the command's own checks, without regard to [`Self::get_problems`].
    fn get_check_status(&self) -> ExitStatus {
        ExitStatus::Success
    }

    fn compute_exit_status(&self) -> ExitStatus {
        if self.get_problems().is_empty() { self.get_check_status() } else { ExitStatus::Incomplete }
    }
}
