//! The idle worker processes of a pool, and the temporary directory that they share.

use std::num::NonZero;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use regscope_worker::WorkerCommand;
use tempfile::TempDir;

use crate::parallel::lock_mutex;
use crate::worker::{CompileWorker, WorkerConfig};
use crate::{Compiler, Error, drivers};

pub(super) struct WorkerPool {
    command: WorkerCommand,
    timeout: Duration,
    max_idle_count: usize,
    /// Least recently used first.
    idle_workers: Mutex<Vec<CompileWorker>>,
    /// Created on first use, so that cache hits write no file.
    temp_directory: OnceLock<Result<Arc<TempDir>, Error>>,
}

impl WorkerPool {
    pub fn new(command: WorkerCommand, worker_count: NonZero<usize>, timeout: Duration) -> Self {
        // One set of workers is retained for each compiler.
        let max_idle_count = Compiler::ALL.len() * worker_count.get();
        Self { command, timeout, max_idle_count, idle_workers: Mutex::default(), temp_directory: OnceLock::new() }
    }

    /// Calls `function` with an idle worker that has `config`, or with a new one. A worker that has exited is discarded.
    pub fn run_on_worker<T>(
        &self,
        config: WorkerConfig,
        function: impl FnOnce(&mut CompileWorker) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let idle_worker = lock_mutex(&self.idle_workers)
            .extract_if(.., |worker| worker.config == config)
            .find(CompileWorker::is_running);
        let mut worker = match idle_worker {
            Some(worker) => worker,
            None => CompileWorker::spawn(&self.command, config, self.get_temp_directory()?.clone(), self.timeout)?,
        };
        let result = function(&mut worker);
        if worker.is_running() {
            let mut idle_workers = lock_mutex(&self.idle_workers);
            idle_workers.push(worker);
            if idle_workers.len() > self.max_idle_count {
                idle_workers.remove(0);
            }
        }
        result
    }

    /// The directory of the shim headers, the precompiled headers and each worker's own directory.
    pub fn get_temp_directory(&self) -> Result<&Arc<TempDir>, Error> {
        let create_directory = || {
            let directory = regscope_worker::create_temp_directory()?;
            drivers::write_shims(directory.path()).map_err(Error::for_path(&std::env::temp_dir()))?;
            Ok(directory)
        };
        self.temp_directory.get_or_init(create_directory).as_ref().map_err(Error::clone)
    }
}
