//! The [`Device`] and [`Context`] traits, implemented by the emulator, HIP and CUDA.
//!
//! A context owns modules and memory, which persist across its launches:
//!
//! ```no_run
//! use regscope_launch::device::{Device, DeviceError, Emulator, Launch};
//!
//! # let code = Vec::new();
//! let mut context = Emulator::default().create_context()?;
//! let module = context.load_module(&code)?;
//! let address = context.allocate_memory("y", 256)?;
//! context.copy_to_device(address, &[0; 256])?;
//! let launch = Launch::new(module, "increment", [1; 3], [64, 1, 1]).with_argument(0, &address.to_le_bytes());
//! context.launch_kernel(&launch)?;
//! context.launch_kernel(&launch)?;
//! let mut y = [0; 256];
//! context.copy_to_host(address, &mut y)?;
//! # Ok::<(), DeviceError>(())
//! ```

mod emulator;
mod error;
pub mod gpu;
mod info;
mod launch;
mod mode;

use std::ptr::NonNull;

use bytes::Bytes;

pub use emulator::Emulator;
pub use error::DeviceError;
pub use info::{DeviceInfo, DeviceKind, DeviceLimits, Feature};
pub use launch::{DeviceAddress, Job, JobBuffer, JobResult, Launch, ModuleId, Timing, Variable};
pub use mode::{CaptureMode, HostMemory, LaunchMode, SubmitMethod};

pub trait Device: Sync {
    fn get_info(&self) -> &DeviceInfo;

    /// Creates an empty context. Contexts are isolated: a fault in one does not affect another.
    fn create_context(&self) -> Result<Box<dyn Context>, DeviceError>;
}

/// An address space on a device, with its loaded modules. Dropping it frees both. Every method is synchronous.
///
/// After a fault on a GPU, later calls may fail too; the caller recovers by creating another context.
pub trait Context: Send {
    /// Loads a code object or a cubin. Each module has its own copy of the code's variables.
    fn load_module(&mut self, code: &[u8]) -> Result<ModuleId, DeviceError>;

    /// Finds a `__device__` or `__constant__` variable by its ELF symbol.
    fn find_variable(&mut self, module: ModuleId, symbol: &str) -> Result<Variable, DeviceError>;

    /// Allocates `size` bytes with unspecified contents. Faults refer to the allocation by `name`.
    fn allocate_memory(&mut self, name: &str, size: usize) -> Result<DeviceAddress, DeviceError>;

    /// Makes the host's `memory` accessible to kernels in place. Returns `None` if the device cannot access it, in which
    /// case the caller allocates and copies.
    ///
    /// # Safety
    /// `memory` must be valid for reads and writes until it is passed to [`Self::free_memory`] or the context is
    /// dropped, and must not be accessed otherwise during a call on this context.
    unsafe fn register_host_memory(
        &mut self,
        _name: &str,
        _memory: NonNull<[u8]>,
    ) -> Result<Option<DeviceAddress>, DeviceError> {
        Ok(None)
    }

    /// Frees an allocation, or unregisters host memory.
    fn free_memory(&mut self, address: DeviceAddress) -> Result<(), DeviceError>;

    /// The destination range must lie within one allocation or variable.
    fn copy_to_device(&mut self, destination: DeviceAddress, bytes: &[u8]) -> Result<(), DeviceError>;

    /// The source range must lie within one allocation or variable.
    fn copy_to_host(&mut self, source: DeviceAddress, bytes: &mut [u8]) -> Result<(), DeviceError>;

    /// Returns the `size` bytes of an allocation or a variable, which must not be accessed afterwards. A device with
    /// host memory transfers the allocation instead of copying it.
    fn take_memory(&mut self, address: DeviceAddress, size: usize) -> Result<Bytes, DeviceError> {
        copy_to_new_buffer(self, address, size)
    }

    /// Runs a kernel to completion. A kernel fault is an error whose status is [`Fault`](crate::Status::Fault).
    fn launch_kernel(&mut self, launch: &Launch) -> Result<(), DeviceError>;

    /// Returns the output of device `printf` since the last call.
    fn take_output(&mut self) -> String;

    /// Runs `jobs` concurrently, each on its own host thread, and returns one result per job. Requires
    /// [`DeviceInfo::has_runtime`].
    fn submit_jobs(&mut self, _method: SubmitMethod, _jobs: &[Job]) -> Result<Vec<JobResult>, DeviceError> {
        Err(DeviceError::NoRuntime)
    }

    /// Measures the kernel time of `job`, restoring its inputs before each sample. Requires
    /// [`DeviceInfo::has_runtime`].
    fn measure_time(&mut self, _job: &Job) -> Result<Timing, DeviceError> {
        Err(DeviceError::NoRuntime)
    }
}

fn copy_to_new_buffer(
    context: &mut (impl Context + ?Sized),
    source: DeviceAddress,
    size: usize,
) -> Result<Bytes, DeviceError> {
    let mut bytes = vec![0; size];
    context.copy_to_host(source, &mut bytes)?;
    Ok(bytes.into())
}
