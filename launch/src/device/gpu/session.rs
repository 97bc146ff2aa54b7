//! The worker's side of a context: the modules and memory on one device.

use std::sync::Barrier;

use regscope_worker::Bytes;

use super::describe::DeviceHandle;
use super::handles::{Module, Owned};
use super::job::{KernelCall, StagedJob};
use super::memory::MemoryTable;
use super::submit::{self, KernelTimer};
use super::{GpuError, api};
use crate::device::{HostMemory, Job, Launch, ModuleId, SubmitMethod, Variable};

pub struct Session {
    pub device: DeviceHandle,
    staged_jobs: Vec<StagedJob>,
    /// Reused between samples, since the first launch on a stream may include its initialization.
    timer: Option<KernelTimer>,
    pub memory: MemoryTable,
    modules: Vec<Owned<Module>>,
}

impl Session {
    /// Makes the device `ordinal` current on the calling thread.
    pub fn new(ordinal: i32) -> Result<Self, GpuError> {
        let device = DeviceHandle::new(ordinal)?;
        device.make_current()?;
        Ok(Self { device, staged_jobs: Vec::new(), timer: None, memory: MemoryTable::default(), modules: Vec::new() })
    }

    pub fn load_module(&mut self, code: &[u8]) -> Result<ModuleId, GpuError> {
        self.modules.push(Module::load_code(code)?);
        Ok(ModuleId(self.modules.len() - 1))
    }

    pub fn find_variable(&mut self, module: ModuleId, symbol: &str) -> Result<Variable, GpuError> {
        let variable = self.get_module(module)?.get_global(symbol)?;
        self.memory.add_variable(symbol.into(), variable);
        Ok(variable)
    }

    pub fn launch_kernel(&self, launch: &Launch) -> Result<(), GpuError> {
        self.resolve_kernel(launch)?.enqueue_kernel(None)?;
        api::synchronize_stream(None)?;
        self.memory.check_all_guards()
    }

    pub fn stage_jobs(&mut self, jobs: Vec<Job>, host_memory: HostMemory) -> Result<(), GpuError> {
        for buffer in jobs.iter().flat_map(|job| &job.buffers) {
            self.memory.validate_range(buffer.address, buffer.bytes.len())?;
        }
        self.staged_jobs = jobs.into_iter().map(|job| StagedJob::new(job, host_memory)).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Runs each staged job on its own thread.
    pub fn submit_jobs(&mut self, method: SubmitMethod) -> Vec<Result<Vec<Bytes>, GpuError>> {
        let jobs = std::mem::take(&mut self.staged_jobs);
        let start_barrier = Barrier::new(jobs.len());
        let run_job = |job| {
            start_barrier.wait();
            self.run_job(job, method)
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = jobs.iter().map(|job| scope.spawn(move || run_job(job))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// Returns the kernel time of the staged job, in seconds.
    pub fn time_job(&mut self) -> Result<f64, GpuError> {
        let timer = self.timer.take().map_or_else(KernelTimer::new, Ok)?;
        let job = self.staged_jobs.first().expect("the parent stages a job first");
        let seconds = timer.measure_seconds(job, &self.resolve_kernel(&job.launch)?)?;
        self.timer = Some(timer);
        Ok(seconds)
    }

    fn run_job(&self, job: &StagedJob, method: SubmitMethod) -> Result<Vec<Bytes>, GpuError> {
        self.device.make_current()?;
        submit::submit_job(job, &self.resolve_kernel(&job.launch)?, method)?;
        let outputs = job.buffers.iter().map(|buffer| {
            self.memory.check_guards(self.memory.validate_range(buffer.address, buffer.size)?)?;
            Ok(Bytes(buffer.to_vec()))
        });
        outputs.collect()
    }

    fn resolve_kernel<'a>(&'a self, launch: &'a Launch) -> Result<KernelCall<'a>, GpuError> {
        KernelCall::new(self.get_module(launch.module)?, launch)
    }

    fn get_module(&self, ModuleId(index): ModuleId) -> Result<&Module, GpuError> {
        self.modules.get(index).map(|module| &**module).ok_or(GpuError::UnknownModule)
    }
}
