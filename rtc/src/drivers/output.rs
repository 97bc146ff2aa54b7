//! The output of a driver, and its conversion into the result of a job.

use std::path::{Path, PathBuf};

use crate::diagnostics::{normalize_log, parse_diagnostics, truncate_after_first_error};
use crate::worker::CompilerOutput;
use crate::{CompiledObject, Compiler, CompilerRecord, Error, Job, RtcHint, flags};

pub(crate) struct DriverOutput {
    pub compiler_output: CompilerOutput,
    /// The paths in the compiler's dependency file, if it wrote one.
    pub dependencies: Option<Vec<PathBuf>>,
    /// See [`CompilerRecord::headers`].
    pub headers: String,
    /// See [`CompilerRecord::added_flags`].
    pub added_flags: Vec<String>,
}

impl DriverOutput {
    pub fn into_compiled_object(self, job: &Job, temp_directory: &Path) -> Result<CompiledObject, Error> {
        let CompilerOutput { is_success, log, code, lowered_names } = self.compiler_output;
        let (tool, log) = (job.get_tool()?, normalize_log(&log, temp_directory));
        if !is_success {
            let hint = if job.compiler == Compiler::Rtc { RtcHint::from_log(&log) } else { None };
            // One host header causes hundreds of errors that have the same fix.
            let log = if hint.is_some() { truncate_after_first_error(&log) } else { log };
            return Err(Error::CompileFailed { tool: tool.kind, diagnostics: parse_diagnostics(&log), log, hint });
        }
        if !code.starts_with(&object::elf::ELFMAG) {
            return Err(Error::NoCodeObject(tool.kind));
        }
        debug_assert_eq!(job.instances.len(), lowered_names.len());
        let symbols = job.instances.iter().cloned().zip(lowered_names).map(|(instance, symbol)| match symbol {
            Some(symbol) => Ok((instance, symbol)),
            None => Err(Error::NotAKernel(instance)),
        });
        let record = CompilerRecord {
            with: job.compiler,
            name: tool.kind,
            version: tool.get_version().to_owned(),
            flags: job.get_effective_flags()?,
            environment_flags: <[_; 2]>::from(flags::get_environment_flags(tool.kind)).concat(),
            added_flags: self.added_flags,
            headers: self.headers,
        };
        let (symbols, diagnostics) = (symbols.collect::<Result<_, _>>()?, parse_diagnostics(&log));
        Ok(CompiledObject { code, symbols, log, diagnostics, record, is_cached: false })
    }
}
