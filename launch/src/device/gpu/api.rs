//! Bindings to the functions that have the same signature in the HIP runtime and the CUDA driver.
//!
//! A worker process loads exactly one runtime. A binding is a safe function if its Rust signature enforces all of the
//! runtime's preconditions: references to handles come only from [`super::handles::Owned`], which keeps them alive.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;
use regscope_analysis::Vendor;

use super::abi::{self, ArrayDescriptor, CudaCopy, CudaKernelNode, HipKernelNode, Properties};
use super::handles::{Array, Context, DeviceMemory, Event, Function, Graph, GraphExec, Module, Node, Pinned, Stream};
use super::{CallError, GpuError};

static RUNTIME: OnceLock<(Vendor, Library)> = OnceLock::new();

/// Loads the first of `candidates` that exists. The error is that of the first candidate.
pub fn load_runtime(vendor: Vendor, candidates: &[PathBuf]) -> Result<(), GpuError> {
    let mut first_error = None;
    for path in candidates {
        // SAFETY: this runs the vendor library's initializers, in a worker process that isolates their effects.
        match unsafe { Library::new(path) } {
            Ok(library) => {
                RUNTIME.set((vendor, library)).expect("a worker loads only one runtime");
                return Ok(());
            }
            Err(error) => _ = first_error.get_or_insert(error.to_string()),
        }
    }
    Err(GpuError::LibraryNotFound { vendor, cause: first_error.unwrap_or_default() })
}

fn get_runtime() -> &'static (Vendor, Library) {
    RUNTIME.get().expect("a worker loads its runtime first")
}

pub fn get_vendor() -> Vendor {
    get_runtime().0
}

pub type Result<T, E = CallError> = std::result::Result<T, E>;

fn create_call_error(function: &str, code: i32) -> CallError {
    let description = describe_error(code, "hipGetErrorString", "cuGetErrorString");
    CallError::Failed { function: function.into(), code, name: get_error_name(code), description }
}

pub fn get_error_name(code: i32) -> String {
    describe_error(code, "hipGetErrorName", "cuGetErrorName")
}

fn describe_error(code: i32, hip: &'static str, cuda: &'static str) -> String {
    let mut text: *const c_char = std::ptr::null();
    // SAFETY: the signatures match the vendors' headers, and each function yields a static C string or null.
    unsafe {
        match get_vendor() {
            Vendor::Amd => _ = load_symbol::<extern "C" fn(i32) -> *const c_char>(hip).map(|call| text = call(code)),
            Vendor::Nvidia => {
                _ = load_symbol::<extern "C" fn(i32, &mut *const c_char) -> i32>(cuda).map(|call| call(code, &mut text))
            }
        }
        if text.is_null() { "an unknown error".into() } else { CStr::from_ptr(text).to_string_lossy().into_owned() }
    }
}

/// # Safety
/// `F` is the type of the function `name`.
unsafe fn load_symbol<F: Copy>(name: &'static str) -> Result<F> {
    // SAFETY: the caller guarantees the type, and the library is never unloaded.
    unsafe { get_runtime().1.get::<F>(name.as_bytes()) }
        .map(|symbol| *symbol)
        .map_err(|_| CallError::Missing { function: name.into() })
}

macro_rules! calls {
    ($([$hip:literal, $cuda:literal] $($keyword:ident)+ ($($parameter:ident: $type:ty),*);)*) => {
        $(#[allow(clippy::too_many_arguments, reason = "the signatures are the vendors'")]
        pub $($keyword)+ ($($parameter: $type),*) -> Result<()> {
            let call = if get_vendor() == Vendor::Amd { $hip } else { $cuda };
            // SAFETY: the signature matches the header, and a binding with further preconditions is declared `unsafe`.
            match unsafe { load_symbol::<unsafe extern "C" fn($($type),*) -> i32>(call)?($($parameter),*) } {
                abi::SUCCESS => Ok(()),
                code => Err(create_call_error(call, code)),
            }
        })*
        /// The HIP name, the CUDA name and the parameter count of each function.
        #[cfg(test)]
        pub const CALLS: &[(&str, &str, usize)] = &[$(($hip, $cuda, <[&str]>::len(&[$(stringify!($parameter)),*]))),*];
    };
}

pub type Callback = extern "C" fn(stream: *mut Stream, status: i32, data: *mut c_void);

calls! {
    ["hipInit", "cuInit"] fn initialize_runtime(flags: u32);
    ["hipRuntimeGetVersion", "cuDriverGetVersion"] fn get_version(version: &mut i32);
    ["hipGetDeviceCount", "cuDeviceGetCount"] fn get_device_count(count: &mut i32);
    ["hipDeviceGet", "cuDeviceGet"] fn get_device(device: &mut i32, ordinal: i32);
    ["hipDeviceGetName", "cuDeviceGetName"] unsafe fn get_device_name(name: *mut u8, len: i32, device: i32);
    ["hipDeviceGetAttribute", "cuDeviceGetAttribute"] fn get_device_attribute(value: &mut i32, attribute_id: i32, device: i32);
    ["hipDeviceCanAccessPeer", "cuDeviceCanAccessPeer"] fn can_access_peer(can_access: &mut i32, device: i32, peer: i32);
    ["hipGetDeviceProperties", ""] fn get_hip5_properties(properties: &mut Properties, device: i32);
    ["hipGetDevicePropertiesR0600", ""] fn get_hip6_properties(properties: &mut Properties, device: i32);
    ["hipSetDevice", ""] fn hip_set_device(device: i32);
    ["", "cuDevicePrimaryCtxRetain"] fn cuda_retain_primary_context(context: &mut Option<&'static Context>, device: i32);
    ["", "cuCtxSetCurrent"] fn cuda_set_context(context: Option<&'static Context>);
    ["", "cuCtxGetCurrent"] fn cuda_get_context(context: &mut Option<&'static Context>);

    ["hipMalloc", "cuMemAlloc_v2"] fn allocate_memory(memory: &mut *mut DeviceMemory, size: usize);
    ["hipFree", "cuMemFree_v2"] unsafe fn free_memory(memory: *mut DeviceMemory);
    ["hipHostMalloc", "cuMemHostAlloc"] fn allocate_pinned(memory: &mut *mut Pinned, size: usize, flags: u32);
    ["hipHostFree", "cuMemFreeHost"] unsafe fn free_pinned(memory: *mut Pinned);
    ["hipMemcpyHtoD", "cuMemcpyHtoD_v2"] unsafe fn copy_to_device(destination: *mut u8, source: *const u8, size: usize);
    ["hipMemcpyDtoH", "cuMemcpyDtoH_v2"] unsafe fn copy_to_host(destination: *mut u8, source: *const u8, size: usize);
    ["hipMemcpyHtoDAsync", "cuMemcpyHtoDAsync_v2"]
    unsafe fn copy_to_device_async(destination: *mut u8, source: *const u8, size: usize, stream: &Stream);
    ["hipMemcpyDtoHAsync", "cuMemcpyDtoHAsync_v2"]
    unsafe fn copy_to_host_async(destination: *mut u8, source: *const u8, size: usize, stream: &Stream);

    ["hipModuleLoadData", "cuModuleLoadData"] unsafe fn load_module(module: &mut *mut Module, image: *const u8);
    ["hipModuleUnload", "cuModuleUnload"] unsafe fn unload_module(module: *mut Module);
    ["hipModuleGetFunction", "cuModuleGetFunction"]
    unsafe fn get_module_function(function: &mut *mut Function, module: &Module, name: *const c_char);
    ["hipModuleGetGlobal", "cuModuleGetGlobal_v2"]
    unsafe fn get_module_global(address: &mut *mut u8, size: &mut usize, module: &Module, name: *const c_char);
    ["hipFuncGetAttribute", "cuFuncGetAttribute"] fn get_function_attribute(value: &mut i32, attribute_id: i32, function: &Function);
    ["", "cuFuncSetAttribute"] fn cuda_set_function_attribute(function: &Function, attribute_id: i32, value: i32);
    ["hipModuleOccupancyMaxActiveBlocksPerMultiprocessor", "cuOccupancyMaxActiveBlocksPerMultiprocessor"]
    fn get_max_active_blocks(workgroups: &mut i32, function: &Function, block: i32, dynamic_lds: usize);
    ["hipModuleLaunchKernel", "cuLaunchKernel"]
    unsafe fn launch_kernel(
        function: &Function, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        dynamic_lds: u32, stream: Option<&Stream>, parameters: *const *const u8, extra: *mut *mut c_void
    );

    ["hipStreamCreateWithFlags", "cuStreamCreate"] fn create_stream(stream: &mut *mut Stream, flags: u32);
    ["hipStreamDestroy", "cuStreamDestroy_v2"] unsafe fn destroy_stream(stream: *mut Stream);
    ["hipStreamSynchronize", "cuStreamSynchronize"] fn synchronize_stream(stream: Option<&Stream>);
    ["hipStreamQuery", "cuStreamQuery"] fn query_stream(stream: &Stream);
    ["hipStreamWaitEvent", "cuStreamWaitEvent"] fn wait_for_event(stream: &Stream, event: &Event, flags: u32);
    ["hipStreamAddCallback", "cuStreamAddCallback"]
    unsafe fn add_callback(stream: &Stream, callback: Callback, data: *mut c_void, flags: u32);
    ["hipStreamBeginCapture", "cuStreamBeginCapture_v2"] fn begin_capture(stream: &Stream, mode: i32);
    ["hipStreamEndCapture", "cuStreamEndCapture"] fn end_capture(stream: &Stream, graph: &mut *mut Graph);
    ["hipEventCreateWithFlags", "cuEventCreate"] fn create_event(event: &mut *mut Event, flags: u32);
    ["hipEventDestroy", "cuEventDestroy_v2"] unsafe fn destroy_event(event: *mut Event);
    ["hipEventRecord", "cuEventRecord"] fn record_event(event: &Event, stream: Option<&Stream>);
    ["hipEventElapsedTime", "cuEventElapsedTime"] fn get_elapsed_time(milliseconds: &mut f32, start: &Event, end: &Event);

    ["hipGraphCreate", "cuGraphCreate"] fn create_graph(graph: &mut *mut Graph, flags: u32);
    ["hipGraphDestroy", "cuGraphDestroy"] unsafe fn destroy_graph(graph: *mut Graph);
    ["hipGraphAddEmptyNode", "cuGraphAddEmptyNode"]
    unsafe fn add_empty_node(node: &mut Node, graph: &Graph, dependencies: *const Node, count: usize);
    ["hipGraphAddMemcpyNode1D", ""]
    unsafe fn hip_add_copy_node(
        node: &mut Node, graph: &Graph, dependencies: *const Node, count: usize, destination: *mut u8, source: *const u8, size: usize,
        kind: i32
    );
    ["", "cuGraphAddMemcpyNode"]
    unsafe fn cuda_add_copy_node(
        node: &mut Node, graph: &Graph, dependencies: *const Node, count: usize, copy: &CudaCopy, context: Option<&Context>
    );
    ["hipGraphAddKernelNode", ""]
    unsafe fn hip_add_kernel_node(node: &mut Node, graph: &Graph, dependencies: *const Node, count: usize, kernel: &HipKernelNode);
    ["", "cuGraphAddKernelNode"]
    unsafe fn cuda_add_kernel_node(node: &mut Node, graph: &Graph, dependencies: *const Node, count: usize, kernel: &CudaKernelNode);
    ["hipGraphGetRootNodes", "cuGraphGetRootNodes"]
    unsafe fn get_root_nodes(graph: Option<&Graph>, nodes: *mut Node, count: Option<&mut usize>);
    ["hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags"]
    fn instantiate_graph(executable: &mut *mut GraphExec, graph: &Graph, flags: u64);
    ["hipGraphExecDestroy", "cuGraphExecDestroy"] unsafe fn destroy_executable(executable: *mut GraphExec);
    ["hipGraphLaunch", "cuGraphLaunch"] unsafe fn launch_graph(executable: &GraphExec, stream: &Stream);

    ["hipArray3DCreate", "cuArray3DCreate_v2"]
    fn create_array(array: Option<&mut *mut Array>, descriptor: Option<&ArrayDescriptor>);
    ["hipArray3DGetDescriptor", "cuArray3DGetDescriptor_v2"] fn get_array_descriptor(descriptor: &mut ArrayDescriptor, array: &Array);
    ["hipArrayDestroy", "cuArrayDestroy"] unsafe fn destroy_array(array: *mut Array);
}

/// Calls a function that returns its result through an output parameter.
pub fn call_with_output<T: Default>(call: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}
