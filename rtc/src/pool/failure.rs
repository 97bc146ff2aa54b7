//! Finds the cause of a failed compilation where the compiler reports none, or a misleading one.

use std::io::{self, Write};

use super::Pool;
use crate::{Error, Job, Tool};

/// Approximately the bytes that hiprtc writes for one compilation.
const PROBE_BYTES: usize = 8 << 20;

/// Messages with which a compiler reports that it could not write a file.
const WRITE_FAILURE_MESSAGES: [&str; 3] = ["No space left", "quota exceeded", "IO failure"];

impl Pool {
    /// Returns a more specific error for `job` if one applies, and otherwise `error`.
    pub(super) fn refine_error(&self, job: &Job, error: Error) -> Error {
        self.diagnose_full_temp_directory(&error)
            .or_else(|| self.diagnose_unsupported_target(job, &error))
            .unwrap_or(error)
    }

    /// hiprtc crashes without a message if it cannot write its files, so free space is probed after a failure.
    fn diagnose_full_temp_directory(&self, error: &Error) -> Option<Error> {
        if let Error::CompileFailed { log, diagnostics, .. } = error
            && diagnostics.iter().any(|diagnostic| diagnostic.is_error())
            && !WRITE_FAILURE_MESSAGES.iter().any(|message| log.contains(message))
        {
            return None;
        }
        let probe_file = tempfile::tempfile_in(self.workers.get_temp_directory().ok()?.path());
        let cause = probe_file.and_then(|mut file| file.write_all(&vec![1; PROBE_BYTES])).err()?;
        matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            .then(|| Error::TempDirectoryFull { directory: std::env::temp_dir(), cause: cause.into() })
    }

    /// hiprtc crashes without a message on an unsupported target, so the target is checked after a failure.
    fn diagnose_unsupported_target(&self, job: &Job, error: &Error) -> Option<Error> {
        if !matches!(error, Error::Crashed { .. } | Error::CompileFailed { .. }) {
            return None;
        }
        // A compiler's target list omits suffixed variants such as sm_90a.
        let suffixes = job.target.get_vendor().get_info().arch_suffixes;
        let is_job_target = |listed: &String| {
            job.target.arch.strip_prefix(listed).is_some_and(|suffix| suffix.is_empty() || suffixes.contains(&suffix))
        };
        let tool = job.get_tool().ok()?;
        let targets = self.list_targets(&job.toolchain, tool).ok()?;
        if targets.is_empty() || targets.iter().any(is_job_target) {
            return None;
        }
        let mut clangs = Tool::find_versioned_clangs().into_iter();
        Some(Error::UnsupportedTarget {
            tool: tool.kind,
            version: tool.get_version().to_owned(),
            target: job.target.clone(),
            alternative: clangs.find(|clang| clang.list_targets().iter().any(is_job_target)).map(|clang| clang.path),
        })
    }
}
