//! A [`Context`] on a GPU: each operation is a request to a worker that the context uses exclusively.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use regscope_worker::Worker;
use serde::de::DeserializeOwned;

use super::checks::resources::{DriverResources, ResourceQuery};
use super::pool::WorkerPool;
use super::worker::{Request, ResultResponder, SessionRequest};
use super::{CheckCase, CheckGroup, SETUP_TIMEOUT};
use crate::device::{
    Context, DeviceAddress, DeviceError, HostMemory, Job, JobResult, Launch, ModuleId, SubmitMethod, Timing, Variable,
};
use crate::status::Status;

const MIN_SAMPLE_COUNT: usize = 3;
const MAX_SAMPLE_COUNT: usize = 25;
/// Sampling stops after this duration, once there are [`MIN_SAMPLE_COUNT`] samples.
const SAMPLING_DURATION: Duration = Duration::from_millis(500);

pub struct GpuContext {
    pool: Arc<WorkerPool>,
    /// `None` only during `drop`.
    worker: Option<Worker>,
    /// Whether the worker can serve another context. Any error may have left the runtime in an invalid state.
    is_reusable: bool,
}

impl GpuContext {
    pub fn new(pool: Arc<WorkerPool>, ordinal: i32) -> Result<Self, DeviceError> {
        let mut worker = pool.acquire_worker()?;
        worker.send_request(SETUP_TIMEOUT, |responder| Request::CreateSession { ordinal, responder })??;
        // Discards the runtime's initialization messages, and the output of the worker's previous context.
        worker.take_output();
        Ok(Self { pool, worker: Some(worker), is_reusable: true })
    }

    pub fn run_check_group(&mut self, group: CheckGroup) -> Result<Vec<CheckCase>, DeviceError> {
        let cases = self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::RunChecks { group, responder })?;
        self.is_reusable &= cases.iter().all(|case| case.status == Status::Passed);
        Ok(cases)
    }

    pub fn query_resources(&mut self, query: ResourceQuery) -> Result<Vec<DriverResources>, DeviceError> {
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::QueryResources { query, responder })
    }

    fn stage_jobs(&mut self, host_memory: HostMemory, jobs: &[Job]) -> Result<(), DeviceError> {
        let jobs = Cow::Borrowed(jobs);
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::StageJobs { jobs, host_memory, responder })
    }

    fn send_request<'a, T: DeserializeOwned>(
        &mut self,
        timeout: Duration,
        create_request: impl FnOnce(ResultResponder<T>) -> SessionRequest<'a>,
    ) -> Result<T, DeviceError> {
        let response = self.get_worker().send_request(timeout, |responder| Request::Session(create_request(responder)));
        self.is_reusable &= matches!(response, Ok(Ok(_)));
        Ok(response??)
    }

    fn get_worker(&mut self) -> &mut Worker {
        self.worker.as_mut().expect("the context has a worker until it is dropped")
    }
}

impl Context for GpuContext {
    fn load_module(&mut self, code: &[u8]) -> Result<ModuleId, DeviceError> {
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::LoadModule { code: code.into(), responder })
    }

    fn find_variable(&mut self, module: ModuleId, symbol: &str) -> Result<Variable, DeviceError> {
        let symbol = symbol.into();
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::FindVariable { module, symbol, responder })
    }

    fn allocate_memory(&mut self, name: &str, size: usize) -> Result<DeviceAddress, DeviceError> {
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::Allocate { name: name.into(), size, responder })
    }

    fn free_memory(&mut self, address: DeviceAddress) -> Result<(), DeviceError> {
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::Free { address, responder })
    }

    fn copy_to_device(&mut self, address: DeviceAddress, bytes: &[u8]) -> Result<(), DeviceError> {
        let bytes = bytes.into();
        self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::CopyToDevice { address, bytes, responder })
    }

    fn copy_to_host(&mut self, address: DeviceAddress, bytes: &mut [u8]) -> Result<(), DeviceError> {
        let size = bytes.len();
        let copy =
            self.send_request(SETUP_TIMEOUT, |responder| SessionRequest::CopyToHost { address, size, responder })?;
        bytes.copy_from_slice(&copy.0);
        Ok(())
    }

    fn launch_kernel(&mut self, launch: &Launch) -> Result<(), DeviceError> {
        self.send_request(launch.timeout, |responder| SessionRequest::Launch { launch: launch.clone(), responder })
    }

    fn take_output(&mut self) -> String {
        self.get_worker().take_output()
    }

    fn submit_jobs(&mut self, method: SubmitMethod, jobs: &[Job]) -> Result<Vec<JobResult>, DeviceError> {
        self.stage_jobs(method.get_host_memory(), jobs)?;
        // The jobs share one GPU, which may run them sequentially.
        let timeout = jobs.iter().map(|job| job.launch.timeout).reduce(Duration::saturating_add);
        let results = self.send_request(timeout.unwrap_or(SETUP_TIMEOUT), |responder| SessionRequest::SubmitJobs {
            method,
            responder,
        })?;
        self.is_reusable &= results.iter().all(Result::is_ok);
        Ok(results.into_iter().map(|result| Ok(result?.into_iter().map(|bytes| bytes.0.into()).collect())).collect())
    }

    fn measure_time(&mut self, job: &Job) -> Result<Timing, DeviceError> {
        self.stage_jobs(HostMemory::Pinned, std::slice::from_ref(job))?;
        let mut take_sample =
            || self.send_request(job.launch.timeout, |responder| SessionRequest::TimeJob { responder });
        let _warm_up_seconds = take_sample()?;
        let (start_time, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < if start_time.elapsed() < SAMPLING_DURATION { MAX_SAMPLE_COUNT } else { MIN_SAMPLE_COUNT }
        {
            samples.push(take_sample()?);
        }
        samples.sort_by(f64::total_cmp);
        Ok(Timing {
            median_seconds: samples[samples.len() / 2],
            min_seconds: samples[0],
            max_seconds: samples[samples.len() - 1],
            samples: samples.len(),
        })
    }
}

impl Drop for GpuContext {
    fn drop(&mut self) {
        if let Some(mut worker) = self.worker.take()
            && self.is_reusable
            && worker.send_request(SETUP_TIMEOUT, |responder| Request::DestroySession { responder }).is_ok()
        {
            self.pool.release_worker(worker);
        }
    }
}
