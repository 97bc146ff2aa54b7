//! The command line and environment of a worker process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// A command whose program calls [`serve_requests`](crate::serve_requests).
///
/// The caller supplies the program's path: under an interpreter such as Python, the current executable is not regscope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkerCommand {
    pub(crate) program: PathBuf,
    arguments: Vec<OsString>,
    /// Set in addition to the parent's environment.
    variables: BTreeMap<OsString, OsString>,
}

impl WorkerCommand {
    pub fn new(program: impl Into<PathBuf>, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { program: program.into(), arguments, variables: BTreeMap::new() }
    }

    /// Sets the environment variable `name` to `value` in the worker.
    pub fn with_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub(crate) fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(&self.variables);
        command
    }
}
