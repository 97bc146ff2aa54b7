//! GPUs, through the HIP runtime or the CUDA driver.
//!
//! The runtime is loaded dynamically, in a worker process: a kernel fault aborts the process under HIP and corrupts the
//! context under CUDA. `context` is the parent's side of a [`Context`], and `worker` defines the requests between the
//! processes. `session`, `memory`, `job` and `submit` run in the worker, on the bindings in `api` and `handles`.

mod abi;
mod api;
mod checks;
mod context;
mod describe;
mod error;
mod handles;
#[cfg(test)]
mod headers_test;
mod job;
mod memory;
mod pool;
mod session;
mod submit;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use regscope_analysis::Vendor;
use regscope_worker::WorkerCommand;

pub use self::checks::{CheckCase, CheckGroup};
use self::context::GpuContext;
pub use self::error::{CallError, GpuError};
use self::pool::WorkerPool;
use self::worker::Request;
pub use self::worker::run_worker;
use super::{Context, Device, DeviceError, DeviceInfo};

/// Timeout for requests other than launches, such as runtime initialization, module loading and allocation.
const SETUP_TIMEOUT: Duration = Duration::from_secs(120);

/// Whether the device file of `vendor`'s kernel driver exists. This is much faster than initializing the runtime.
pub fn has_driver(vendor: Vendor) -> bool {
    let device_file = match vendor {
        Vendor::Amd => "/dev/kfd",
        Vendor::Nvidia => "/dev/nvidiactl",
    };
    // WSL has one device file for all vendors.
    [device_file, "/dev/dxg"].iter().any(|path| Path::new(path).exists())
}

pub struct Gpu {
    info: DeviceInfo,
    pool: Arc<WorkerPool>,
}

impl Gpu {
    /// Enumerates the GPUs of `vendor`. HIP is searched for in `rocm_directory`, then on the dynamic loader's path.
    /// `worker_command` must call [`run_worker`].
    pub fn enumerate_devices(
        vendor: Vendor,
        rocm_directory: Option<&Path>,
        worker_command: WorkerCommand,
    ) -> Result<Vec<Self>, DeviceError> {
        let pool = Arc::new(WorkerPool::new(vendor, rocm_directory, worker_command));
        let mut worker = pool.acquire_worker()?;
        let infos = worker.send_request(SETUP_TIMEOUT, |responder| Request::DescribeDevices { responder })??;
        pool.release_worker(worker);
        Ok(infos.into_iter().map(|info| Self { info, pool: pool.clone() }).collect())
    }

    /// Runs a group of runtime conformance checks.
    pub fn run_check_group(&self, group: CheckGroup) -> Vec<CheckCase> {
        let cases = self.open_context().and_then(|mut context| context.run_check_group(group));
        cases.unwrap_or_else(|error| vec![CheckCase::from_error("all", error.get_status(), error)])
    }

    /// Compares the driver's resource usage and occupancy with regscope's, for each kernel of a code object or cubin.
    pub fn compare_resources(&self, code: &[u8]) -> Vec<CheckCase> {
        checks::resources::compare_resources(code, &self.info, |query| self.open_context()?.query_resources(query))
    }

    fn open_context(&self) -> Result<GpuContext, DeviceError> {
        GpuContext::new(self.pool.clone(), self.info.ordinal)
    }
}

impl Device for Gpu {
    fn get_info(&self) -> &DeviceInfo {
        &self.info
    }

    fn create_context(&self) -> Result<Box<dyn Context>, DeviceError> {
        Ok(Box::new(self.open_context()?))
    }
}
