//! Spawns the workers of one GPU runtime, and keeps an idle one for reuse: initializing a runtime takes up to seconds.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use regscope_analysis::Vendor;
use regscope_worker::{Worker, WorkerCommand};

use super::SETUP_TIMEOUT;
use super::worker::Request;
use crate::device::DeviceError;

const HIP_LIBRARIES: [&str; 4] = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];
const CUDA_LIBRARY: &str = "libcuda.so.1";

pub struct WorkerPool {
    vendor: Vendor,
    /// Candidates for the runtime's library, in order of preference.
    libraries: Vec<PathBuf>,
    command: WorkerCommand,
    idle_worker: Mutex<Option<Worker>>,
}

impl WorkerPool {
    pub fn new(vendor: Vendor, rocm_directory: Option<&Path>, command: WorkerCommand) -> Self {
        let libraries = match vendor {
            Vendor::Amd => {
                let installed =
                    rocm_directory.iter().flat_map(|rocm| HIP_LIBRARIES.map(|name| rocm.join("lib").join(name)));
                installed.filter(|path| path.exists()).chain(HIP_LIBRARIES.map(PathBuf::from)).collect()
            }
            Vendor::Nvidia => vec![CUDA_LIBRARY.into()],
        };
        Self { vendor, libraries, command, idle_worker: Mutex::default() }
    }

    /// Returns a worker whose runtime is initialized.
    pub fn acquire_worker(&self) -> Result<Worker, DeviceError> {
        if let Some(worker) = self.replace_idle_worker(None).filter(Worker::is_running) {
            return Ok(worker);
        }
        let (vendor, libraries) = (self.vendor, self.libraries.clone());
        let mut worker = Worker::spawn(&self.command)?;
        worker.send_request(SETUP_TIMEOUT, |responder| Request::OpenRuntime { vendor, libraries, responder })??;
        Ok(worker)
    }

    /// `worker` must have no session.
    pub fn release_worker(&self, worker: Worker) {
        self.replace_idle_worker(Some(worker));
    }

    fn replace_idle_worker(&self, worker: Option<Worker>) -> Option<Worker> {
        std::mem::replace(&mut self.idle_worker.lock().unwrap_or_else(PoisonError::into_inner), worker)
    }
}
