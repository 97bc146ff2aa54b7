//! The parent's handle to a compile worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use regscope_worker::{Worker, WorkerCommand};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::{Request, Responder};
use crate::toolchain::{Tool, ToolKind, Toolchain, get_path_variable};
use crate::{Error, flags};

/// The state that persists in a worker across requests. Jobs share a worker only if their configurations are equal.
#[derive(PartialEq)]
pub(crate) struct WorkerConfig {
    tool_kind: ToolKind,
    tool_path: PathBuf,
    toolchain_root: PathBuf,
    /// Flags that can set global variables of LLVM, which persist after the compilation.
    persistent_flags: Vec<flags::Setting>,
}

impl WorkerConfig {
    pub fn new(toolchain: &Toolchain, tool: &Tool, flags: &[String]) -> Self {
        let is_persistent = |setting: &flags::Setting| {
            tool.kind == ToolKind::Hiprtc && ["-mllvm", "-X", "-f"].iter().any(|prefix| setting[0].starts_with(prefix))
        };
        Self {
            tool_kind: tool.kind,
            tool_path: tool.path.clone(),
            toolchain_root: toolchain.root.clone(),
            persistent_flags: flags::parse_settings(flags).into_iter().filter(is_persistent).collect(),
        }
    }

    /// Adds the environment variables that the compiler needs to `command`.
    fn add_variables(&self, command: WorkerCommand) -> Result<WorkerCommand, Error> {
        let command = command
            // comgr and hipcc locate headers and programs through it, and the inherited value may be another toolchain.
            .with_variable("ROCM_PATH", &self.toolchain_root)
            // A hit in comgr's cache would not write the dependency file.
            .with_variable("AMD_COMGR_CACHE", "0");
        let Some(directory) = self.tool_path.parent().filter(|_| self.tool_kind.is_library()) else {
            return Ok(command);
        };
        // Each library loads its dependencies by file name.
        let inherited_paths = get_path_variable("LD_LIBRARY_PATH");
        let paths = [directory.to_owned()].into_iter().chain(inherited_paths.iter().flat_map(env::split_paths));
        let paths = env::join_paths(paths).map_err(|_| Error::InvalidLibraryDirectory(directory.to_owned()))?;
        Ok(command.with_variable("LD_LIBRARY_PATH", paths))
    }
}

pub(crate) struct CompileWorker {
    pub config: WorkerConfig,
    process: Worker,
    timeout: Duration,
}

impl CompileWorker {
    pub fn spawn(
        command: &WorkerCommand,
        config: WorkerConfig,
        temp_directory: Arc<TempDir>,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let process = Worker::spawn_in(&config.add_variables(command.clone())?, temp_directory)?;
        Ok(Self { config, process, timeout })
    }

    pub fn is_running(&self) -> bool {
        self.process.is_running()
    }

    pub fn get_directory(&self) -> &Path {
        self.process.get_directory()
    }

    /// The path of `name` in this worker's directory.
    pub fn get_path(&self, name: &str) -> PathBuf {
        self.get_directory().join(name)
    }

    /// Reads and removes the file `name`, so that it cannot be mistaken for the output of a later request.
    pub fn take_file(&self, name: &str) -> Option<Vec<u8>> {
        let bytes = fs::read(self.get_path(name)).ok()?;
        fs::remove_file(self.get_path(name)).ok().map(|()| bytes)
    }

    pub fn send_request<T: DeserializeOwned>(
        &mut self,
        create_request: impl FnOnce(Responder<T>) -> Request,
    ) -> Result<T, Error> {
        let tool = self.config.tool_kind;
        // The report of a crash must not include the output of earlier jobs.
        self.process.take_output();
        match self.process.send_request(self.timeout, create_request) {
            Ok(response) => response.map_err(Error::Invocation),
            Err(regscope_worker::Error::Timeout(timeout)) => Err(Error::TimedOut { tool, timeout }),
            Err(regscope_worker::Error::Crashed { status, output }) => Err(Error::Crashed { tool, status, output }),
            Err(error) => Err(error.into()),
        }
    }
}
