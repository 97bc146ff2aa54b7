//! A job in the form that the runtime's functions take: a function handle, parameter pointers and host buffers.

use super::handles::{Function, Module, Owned, Pinned, Stream};
use super::{GpuError, api};
use crate::device::{DeviceAddress, HostMemory, Job, JobBuffer, Launch};

/// A launch whose symbol has been resolved.
pub struct KernelCall<'a> {
    pub launch: &'a Launch,
    pub function: &'a Function,
    /// A pointer to each argument in `launch`.
    pub parameters: Vec<*const u8>,
}

impl<'a> KernelCall<'a> {
    pub fn new(module: &'a Module, launch: &'a Launch) -> Result<Self, GpuError> {
        let function = module.get_function(&launch.symbol)?;
        function.set_max_dynamic_lds(launch.dynamic_lds_bytes)?;
        let parameters = launch.argument_offsets.iter().map(|&offset| launch.arguments[offset..].as_ptr()).collect();
        Ok(Self { launch, function, parameters })
    }

    /// Enqueues the kernel on `stream`, or on the default stream.
    pub fn enqueue_kernel(&self, stream: Option<&Stream>) -> api::Result<()> {
        let Launch { grid: [gx, gy, gz], block: [bx, by, bz], dynamic_lds_bytes, .. } = *self.launch;
        let (parameters, extra) = (self.parameters.as_ptr(), std::ptr::null_mut());
        // SAFETY: the call copies the arguments, which the parent has matched with the kernel's parameters.
        unsafe {
            api::launch_kernel(self.function, gx, gy, gz, bx, by, bz, dynamic_lds_bytes, stream, parameters, extra)
        }
    }
}

pub struct StagedJob {
    pub launch: Launch,
    pub buffers: Vec<StagedBuffer>,
}

impl StagedJob {
    pub fn new(job: Job, host_memory: HostMemory) -> api::Result<Self> {
        let buffers = job.buffers.into_iter().map(|buffer| StagedBuffer::new(buffer, host_memory));
        Ok(Self { launch: job.launch, buffers: buffers.collect::<api::Result<_>>()? })
    }

    /// The buffers that need a copy. The runtimes reject a graph node that copies 0 bytes.
    pub fn iter_nonempty_buffers(&self) -> impl Iterator<Item = &StagedBuffer> {
        self.buffers.iter().filter(|buffer| buffer.size > 0)
    }
}

/// A range of device memory, and the host memory of the same size that asynchronous copies read and write.
pub struct StagedBuffer {
    pub address: DeviceAddress,
    pub size: usize,
    /// Points into `_storage`.
    pub host: *mut u8,
    _storage: (Vec<u8>, Option<Owned<Pinned>>),
}

// SAFETY: the buffer owns the memory at `host`, and only the one thread that runs its job accesses it.
unsafe impl Sync for StagedBuffer {}

impl StagedBuffer {
    fn new(JobBuffer { address, bytes }: JobBuffer, host_memory: HostMemory) -> api::Result<Self> {
        let size = bytes.len();
        let mut storage = match host_memory {
            HostMemory::Pinned if size > 0 => {
                let pinned = Owned::new(|memory| api::allocate_pinned(memory, size, 0))?;
                // SAFETY: both allocations are `size` bytes long, and distinct.
                unsafe { pinned.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), size) };
                (Vec::new(), Some(pinned))
            }
            _ => (bytes.into_owned(), None),
        };
        let host = storage.1.as_ref().map_or(storage.0.as_mut_ptr(), Owned::as_ptr);
        Ok(Self { address, size, host, _storage: storage })
    }

    pub fn get_device_pointer(&self) -> *mut u8 {
        self.address.0 as *mut u8
    }

    /// Returns the contents of the host memory. No copy may be in progress.
    pub fn to_vec(&self) -> Vec<u8> {
        // SAFETY: the buffer owns `size` initialized bytes at `host`.
        unsafe { std::slice::from_raw_parts(self.host, self.size) }.to_vec()
    }
}
