//! Compiles jobs in parallel, through the cache and a pool of reusable worker processes.

mod failure;
mod precompiled_headers;
mod workers;

use std::collections::HashMap;
use std::num::NonZero;
use std::time::{Duration, SystemTime};

use regscope_worker::WorkerCommand;

use self::precompiled_headers::PrecompiledHeaders;
use self::workers::WorkerPool;
use crate::cache::{self, DigestCache, Inputs, Key};
use crate::drivers::Driver;
use crate::drivers::precompiled::PchConfig;
use crate::parallel::map_in_parallel;
use crate::worker::{Request, WorkerConfig};
use crate::{Cache, CompiledObject, Error, Job, Tool, Toolchain};

pub struct PoolOptions {
    /// The command of a process that calls [`crate::run_worker`].
    pub worker_command: WorkerCommand,
    pub worker_count: NonZero<usize>,
    /// The timeout of one compilation.
    pub timeout: Duration,
    pub cache: Option<Cache>,
}

/// Worker processes persist between calls, and are terminated when the pool is dropped.
pub struct Pool {
    thread_count: NonZero<usize>,
    cache: Option<Cache>,
    digests: DigestCache,
    precompiled_headers: PrecompiledHeaders,
    workers: WorkerPool,
}

enum Lookup<'a> {
    /// A cache hit, or a job that is invalid.
    Finished(Box<Result<CompiledObject, Error>>),
    Miss(CacheMiss<'a>),
}

/// A job that has no valid cache entry.
struct CacheMiss<'a> {
    job: &'a Job,
    key: Key,
    pch_config: Option<PchConfig>,
}

impl Pool {
    pub fn new(PoolOptions { worker_command, worker_count, timeout, cache }: PoolOptions) -> Self {
        Self {
            thread_count: worker_count,
            cache,
            digests: DigestCache::default(),
            precompiled_headers: PrecompiledHeaders::default(),
            workers: WorkerPool::new(worker_command, worker_count, timeout),
        }
    }

    /// Returns one result per job, in the order of `jobs`. Calls `on_done` as each job finishes.
    pub fn compile_jobs(&self, jobs: &[Job], on_done: impl Fn() + Sync) -> Vec<Result<CompiledObject, Error>> {
        let lookups = map_in_parallel(jobs, self.thread_count, |job| {
            let lookup = self.look_up_job(job);
            if let Lookup::Finished(_) = lookup {
                on_done();
            }
            lookup
        });
        let misses: Vec<_> = lookups.iter().filter_map(Lookup::as_miss).collect();
        let mut compiled = self.compile_misses(&misses, &on_done).into_iter();
        self.cache.iter().for_each(Cache::evict_to_limit);

        let get_result = |lookup| match lookup {
            Lookup::Finished(result) => *result,
            Lookup::Miss(_) => compiled.next().expect("each miss has one result"),
        };
        lookups.into_iter().map(get_result).collect()
    }

    /// Lists the architectures that `tool` supports.
    pub fn list_targets(&self, toolchain: &Toolchain, tool: &Tool) -> Result<Vec<String>, Error> {
        if !tool.kind.is_library() {
            return Ok(tool.list_targets().to_vec());
        }
        self.workers.run_on_worker(WorkerConfig::new(toolchain, tool, &[]), |worker| {
            let (vendor, library) = (toolchain.vendor, tool.path.clone());
            worker.send_request(|responder| Request::ListTargets { vendor, library, responder })
        })
    }

    fn look_up_job<'a>(&self, job: &'a Job) -> Lookup<'a> {
        let key = match job.validate_inputs().and_then(|()| cache::compute_job_key(job)) {
            Ok(key) => key,
            Err(error) => return Lookup::Finished(Box::new(Err(error))),
        };
        match self.cache.as_ref().and_then(|cache| cache.load_object(&key, &self.digests)) {
            Some(object) => Lookup::Finished(Box::new(Ok(object))),
            None => Lookup::Miss(CacheMiss { job, key, pch_config: PchConfig::from_job(job) }),
        }
    }

    fn compile_misses(&self, misses: &[&CacheMiss], on_done: impl Fn() + Sync) -> Vec<Result<CompiledObject, Error>> {
        let mut job_counts = HashMap::<Key, usize>::new();
        for pch_config in misses.iter().filter_map(|miss| miss.pch_config.as_ref()) {
            *job_counts.entry(pch_config.key).or_default() += 1;
        }
        map_in_parallel(misses, self.thread_count, |miss| {
            // Building a PCH costs as much as one compilation, so a single job uses a PCH only if one exists.
            let can_build_pch = miss.pch_config.as_ref().is_some_and(|pch_config| job_counts[&pch_config.key] > 1);
            let result = self.compile_job(miss, can_build_pch).map_err(|error| self.refine_error(miss.job, error));
            on_done();
            result
        })
    }

    fn compile_job(&self, miss: &CacheMiss, can_build_pch: bool) -> Result<CompiledObject, Error> {
        let (job, cache, start_time) = (miss.job, self.cache.as_ref(), SystemTime::now());
        let temp_directory = self.workers.get_temp_directory()?.path();
        let config = WorkerConfig::new(&job.toolchain, job.get_tool()?, &job.flags);
        let mut output = self.workers.run_on_worker(config, |worker| {
            let mut driver = Driver { job, worker, temp_directory };
            let header = match &miss.pch_config {
                Some(config) => self.precompiled_headers.get_path(config, cache, &mut driver, can_build_pch)?,
                None => None,
            };
            driver.compile_job(header.as_deref())
        })?;
        let dependencies = output.dependencies.take();
        let object = output.into_compiled_object(job, temp_directory)?;
        if let Some(cache) = cache
            && let Some(inputs) = Inputs::collect(job, dependencies, start_time, &self.digests)
        {
            cache.store_object(&miss.key, inputs, &object);
        }
        Ok(object)
    }
}

impl<'a> Lookup<'a> {
    fn as_miss(&self) -> Option<&CacheMiss<'a>> {
        match self {
            Self::Finished(_) => None,
            Self::Miss(miss) => Some(miss),
        }
    }
}
