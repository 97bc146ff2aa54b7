//! The compile pool, with toolchain lookup, the fallback to the offline compiler, and progress events.

use std::collections::{HashMap, HashSet};
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use regscope_analysis::Vendor;
use regscope_rtc::{Cache, CompiledObject, Compiler, Job, Pool, PoolOptions, Toolchain, WorkerCommand};

use super::{Compilation, CompileOptions, CompileRequest, ToolchainOptions};
use crate::context::{Context, EventSink, Stage};
use crate::error::{Error, Result};
use crate::workers;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// The worker processes persist between calls, and stop when the session is dropped.
pub struct CompileSession {
    pub pool: Pool,
    events: Arc<dyn EventSink>,
    toolchains: HashMap<(ToolchainOptions, Vendor), Arc<Toolchain>>,
    inferred_instances: Vec<String>,
    emitted_notes: HashSet<String>,
}

impl CompileSession {
    pub fn new(context: &Context, options: &CompileOptions) -> Self {
        let pool = Pool::new(PoolOptions {
            worker_command: WorkerCommand::new(&context.worker_executable, [workers::COMPILE]),
            worker_count: NonZero::new(rayon::current_num_threads()).unwrap_or(NonZero::<usize>::MIN),
            timeout: options.timeout.unwrap_or(DEFAULT_TIMEOUT),
            cache: Cache::from_environment().filter(|_| !options.no_cache),
        });
        let inferred_instances = options.inferred_instances.clone();
        Self {
            pool,
            events: context.events.clone(),
            toolchains: HashMap::new(),
            inferred_instances,
            emitted_notes: HashSet::new(),
        }
    }

    /// Returns a compilation for each request, in order. Each distinct warning is emitted once; the caller reports
    /// errors.
    pub fn compile(&mut self, requests: Vec<CompileRequest>) -> Result<Vec<Compilation>> {
        let mut compilations = self.compile_quietly(requests)?;
        self.retry_without_inferred_instances(&mut compilations)?;
        for compilation in &compilations {
            let Ok(compiled) = &compilation.result else { continue };
            if compilation.request.compiler.is_none() && compilation.compiler == Compiler::Offline {
                let name = compilation.request.source.get_name().display();
                self.emit_note_once(format!("the run-time compiler cannot take {name}, so it was built offline"));
            }
            self.emit_note_once(compiled.log.clone());
        }
        Ok(compilations)
    }

    /// As [`Self::compile`], but discards warnings.
    pub fn compile_quietly(&mut self, requests: Vec<CompileRequest>) -> Result<Vec<Compilation>> {
        let jobs = requests.iter().map(|request| self.create_job(request)).collect::<Result<Vec<_>>>()?;
        let results = requests.into_iter().zip(&jobs).zip(self.run_jobs(&jobs));
        let mut compilations: Vec<_> =
            results.map(|((request, job), result)| Compilation { request, compiler: job.compiler, result }).collect();

        let can_retry_offline = |(compilation, job): &(&mut Compilation, Job)| {
            compilation.request.compiler.is_none()
                && job.compiler == Compiler::Rtc
                && job.toolchain.offline.is_some()
                && matches!(compilation.result, Err(regscope_rtc::Error::CompileFailed { .. }))
        };
        let to_offline_job = |(compilation, job)| (compilation, Job { compiler: Compiler::Offline, ..job });
        let (retried, jobs): (Vec<_>, Vec<_>) =
            compilations.iter_mut().zip(jobs).filter(can_retry_offline).map(to_offline_job).unzip();
        for (compilation, result) in retried.into_iter().zip(self.run_jobs(&jobs)) {
            // If both compilers reject the source, the offline error is the relevant one when the first was about host
            // code.
            if result.is_ok()
                || matches!(compilation.result, Err(regscope_rtc::Error::CompileFailed { hint: Some(_), .. }))
            {
                (compilation.compiler, compilation.result) = (Compiler::Offline, result);
            }
        }
        Ok(compilations)
    }

    /// `--kernel 'add<int>'` may also be a pattern for `math::add<int>`, which the source instantiates itself.
    fn retry_without_inferred_instances(&mut self, compilations: &mut [Compilation]) -> Result<()> {
        let retries =
            compilations.iter_mut().filter(|compilation| compilation.result.is_err()).filter_map(|compilation| {
                let mut request = compilation.request.clone();
                request.instances.retain(|instance| !self.inferred_instances.contains(instance));
                (request != compilation.request).then_some((compilation, request))
            });
        let (failed, requests): (Vec<_>, Vec<_>) = retries.unzip();
        failed
            .into_iter()
            .zip(self.compile_quietly(requests)?)
            .for_each(|(compilation, retried)| *compilation = retried);
        Ok(())
    }

    /// The job of the first attempt at `request`.
    fn create_job(&mut self, request: &CompileRequest) -> Result<Job> {
        let CompileRequest { source, target, flags, instances, .. } = request.clone();
        let key = (request.toolchain.clone(), target.get_vendor());
        let toolchain = match self.toolchains.get(&key) {
            Some(cached) => cached.clone(),
            None => Arc::new(request.toolchain.find_toolchain(key.1)?),
        };
        self.toolchains.insert(key, toolchain.clone());
        let default = if toolchain.rtc.is_some() { Compiler::Rtc } else { Compiler::Offline };
        let directory =
            request.directory.clone().map_or_else(std::env::current_dir, Ok).map_err(Error::CurrentDirectory)?;
        Ok(Job {
            source,
            target,
            compiler: request.compiler.unwrap_or(default),
            toolchain,
            flags,
            instances,
            directory,
        })
    }

    fn run_jobs(&self, jobs: &[Job]) -> Vec<Result<CompiledObject, regscope_rtc::Error>> {
        let progress = self.events.start_stage(Stage::Compiling { job_count: jobs.len() });
        self.pool.compile_jobs(jobs, || progress.advance_step())
    }

    fn emit_note_once(&mut self, message: String) {
        if !message.is_empty() && self.emitted_notes.insert(message.clone()) {
            self.events.emit_note(&message);
        }
    }
}
