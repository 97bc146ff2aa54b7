//! RAII wrappers for the runtime's handles.

use std::ffi::CString;
use std::ops::Deref;

use regscope_analysis::Vendor;

use super::api::{self, Result};
use super::{GpuError, abi};
use crate::device::{CaptureMode, DeviceAddress, Variable};

pub trait Release {
    /// # Safety
    /// `handle` is live, and is not used again.
    unsafe fn release_handle(handle: *mut Self) -> Result<()>;
}

macro_rules! opaque {
    ($($name:ident $(: $release:ident)?),*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);

        $(impl Release for $name {
            unsafe fn release_handle(handle: *mut Self) -> Result<()> {
                // SAFETY: the caller guarantees that `handle` is live and not used again.
                unsafe { api::$release(handle) }
            }
        })?
    )*};
}

opaque!(
    Context, Function, Array: destroy_array, DeviceMemory: free_memory, Event: destroy_event, Graph: destroy_graph,
    GraphExec: destroy_executable, Module: unload_module, Pinned: free_pinned, Stream: destroy_stream
);

/// A graph node handle. The graph owns the node.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node(pub usize);

pub struct Owned<T: Release>(*mut T);

// SAFETY: both runtimes allow concurrent use of a handle from several threads.
unsafe impl<T: Release> Sync for Owned<T> {}

impl<T: Release> Owned<T> {
    pub fn new(create: impl FnOnce(&mut *mut T) -> Result<()>) -> Result<Self> {
        let handle = api::call_with_output(create)?;
        assert!(!handle.is_null(), "the runtime reported success but returned a null handle");
        Ok(Self(handle))
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.0.cast()
    }
}

impl<T: Release> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the handle is not null, and `T` is zero-sized.
        unsafe { &*self.0 }
    }
}

impl<T: Release> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner. A release fails only after an earlier error, which was reported.
        _ = unsafe { T::release_handle(self.0) };
    }
}

impl Stream {
    pub fn new() -> Result<Owned<Self>> {
        Owned::new(|stream| api::create_stream(stream, abi::STREAM_NON_BLOCKING))
    }

    pub fn begin_capture(&self, mode: CaptureMode) -> Result<()> {
        let mode = match mode {
            CaptureMode::Global => abi::CAPTURE_GLOBAL,
            CaptureMode::ThreadLocal => abi::CAPTURE_THREAD_LOCAL,
            CaptureMode::Relaxed => abi::CAPTURE_RELAXED,
        };
        api::begin_capture(self, mode)
    }

    /// Makes this stream wait for the work that is currently queued on `other`.
    pub fn wait_for_stream(&self, other: &Self) -> Result<Owned<Event>> {
        let event = Event::new()?;
        api::record_event(&event, Some(other))?;
        api::wait_for_event(self, &event, 0)?;
        Ok(event)
    }
}

impl Event {
    pub fn new() -> Result<Owned<Self>> {
        Owned::new(|event| api::create_event(event, 0))
    }
}

impl Graph {
    pub fn new() -> Result<Owned<Self>> {
        Owned::new(|graph| api::create_graph(graph, 0))
    }

    /// Writes the root nodes to `list`, which may be absent, and returns the count that the runtime reports.
    pub fn get_root_nodes(&self, list: Option<&mut [Node]>) -> Result<usize> {
        let (nodes, mut count) = list.map_or((std::ptr::null_mut(), 0), |list| (list.as_mut_ptr(), list.len()));
        // SAFETY: `nodes` is null or points to `count` elements.
        unsafe { api::get_root_nodes(Some(self), nodes, Some(&mut count)) }.map(|()| count)
    }
}

/// Converts a dependency list to the pointer that the runtimes expect: null if `nodes` is empty.
pub fn as_dependency_ptr(nodes: &[Node]) -> *const Node {
    if nodes.is_empty() { std::ptr::null() } else { nodes.as_ptr() }
}

impl Module {
    pub fn load_code(code: &[u8]) -> Result<Owned<Self>> {
        // SAFETY: the parent process has validated `code` as a complete ELF file, so the runtime reads within its
        // bounds.
        Owned::new(|module| unsafe { api::load_module(module, code.as_ptr()) })
    }

    pub fn get_function(&self, symbol: &str) -> Result<&Function, GpuError> {
        let name = to_c_string(symbol)?;
        // SAFETY: `name` is NUL-terminated, and a function handle is valid as long as its module.
        Ok(unsafe { &*api::call_with_output(|function| api::get_module_function(function, self, name.as_ptr()))? })
    }

    pub fn get_global(&self, symbol: &str) -> Result<Variable, GpuError> {
        let (name, mut size) = (to_c_string(symbol)?, 0);
        // SAFETY: `name` is NUL-terminated.
        let address = api::call_with_output(|address| unsafe {
            api::get_module_global(address, &mut size, self, name.as_ptr())
        })?;
        Ok(Variable { address: DeviceAddress(address as u64), size })
    }
}

fn to_c_string(symbol: &str) -> Result<CString, GpuError> {
    CString::new(symbol).map_err(|_| GpuError::InvalidSymbol { symbol: symbol.into() })
}

impl Function {
    pub fn get_attribute(&self, attribute_id: i32) -> Result<u32> {
        api::call_with_output(|value| api::get_function_attribute(value, attribute_id, self)).map(|value| value as u32)
    }

    /// Raises the kernel's dynamic LDS limit to `bytes`. CUDA's default limit is 48 KiB.
    pub fn set_max_dynamic_lds(&self, bytes: u32) -> Result<()> {
        match api::get_vendor() {
            Vendor::Nvidia => api::cuda_set_function_attribute(self, abi::FUNCTION_MAX_DYNAMIC_SHARED, bytes as i32),
            Vendor::Amd => Ok(()),
        }
    }
}
