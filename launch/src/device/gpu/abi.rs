//! Constants and structs of the HIP runtime and the CUDA driver. `headers_test.rs` checks each value against the
//! headers of HIP 5, 6 and 7 and of CUDA.

use std::ffi::c_void;

/// Declares constants that have the same value in both runtimes, each with its HIP name and its CUDA name.
macro_rules! constants {
    ($($name:ident: $type:ty = $value:literal, $hip:literal, $cuda:literal;)*) => {
        $(pub const $name: $type = $value;)*
        #[cfg(test)]
        pub const CONSTANTS: &[(i64, &str, &str)] = &[$(($value, $hip, $cuda)),*];
    };
}

constants! {
    SUCCESS: i32 = 0, "hipSuccess", "CUDA_SUCCESS";
    INVALID_VALUE: i32 = 1, "hipErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE";
    OUT_OF_MEMORY: i32 = 2, "hipErrorOutOfMemory", "CUDA_ERROR_OUT_OF_MEMORY";
    NOT_READY: i32 = 600, "hipErrorNotReady", "CUDA_ERROR_NOT_READY";
    ILLEGAL_ADDRESS: i32 = 700, "hipErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS";
    LAUNCH_TIMEOUT: i32 = 702, "hipErrorLaunchTimeOut", "CUDA_ERROR_LAUNCH_TIMEOUT";
    ASSERT: i32 = 710, "hipErrorAssert", "CUDA_ERROR_ASSERT";
    STACK_ERROR: i32 = 714, "", "CUDA_ERROR_HARDWARE_STACK_ERROR";
    LAUNCH_FAILURE: i32 = 719, "hipErrorLaunchFailure", "CUDA_ERROR_LAUNCH_FAILED";
    CAPTURE_UNSUPPORTED: i32 = 900, "hipErrorStreamCaptureUnsupported", "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
    CAPTURE_INVALIDATED: i32 = 901, "hipErrorStreamCaptureInvalidated", "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED";

    STREAM_NON_BLOCKING: u32 = 1, "hipStreamNonBlocking", "CU_STREAM_NON_BLOCKING";
    CAPTURE_GLOBAL: i32 = 0, "hipStreamCaptureModeGlobal", "CU_STREAM_CAPTURE_MODE_GLOBAL";
    CAPTURE_THREAD_LOCAL: i32 = 1, "hipStreamCaptureModeThreadLocal", "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL";
    CAPTURE_RELAXED: i32 = 2, "hipStreamCaptureModeRelaxed", "CU_STREAM_CAPTURE_MODE_RELAXED";
    COPY_BY_ADDRESS: i32 = 4, "hipMemcpyDefault", "CU_MEMORYTYPE_UNIFIED";

    FUNCTION_MAX_THREADS: i32 = 0, "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK", "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    FUNCTION_SHARED_BYTES: i32 = 1, "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES", "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES";
    FUNCTION_REGISTERS: i32 = 4, "HIP_FUNC_ATTRIBUTE_NUM_REGS", "CU_FUNC_ATTRIBUTE_NUM_REGS";
    FUNCTION_MAX_DYNAMIC_SHARED: i32 = 8, "", "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES";

    ARRAY_LAYERED: u32 = 1, "hipArrayLayered", "CUDA_ARRAY3D_LAYERED";
    ARRAY_SURFACE: u32 = 2, "hipArraySurfaceLoadStore", "CUDA_ARRAY3D_SURFACE_LDST";
    ARRAY_CUBEMAP: u32 = 4, "hipArrayCubemap", "CUDA_ARRAY3D_CUBEMAP";
    ARRAY_GATHER: u32 = 8, "hipArrayTextureGather", "CUDA_ARRAY3D_TEXTURE_GATHER";
}

/// The name suffix and the value of each array format, which are the same in both runtimes.
pub const ARRAY_FORMATS: [(&str, u32); 8] = [
    ("UNSIGNED_INT8", 0x01),
    ("UNSIGNED_INT16", 0x02),
    ("UNSIGNED_INT32", 0x03),
    ("SIGNED_INT8", 0x08),
    ("SIGNED_INT16", 0x09),
    ("SIGNED_INT32", 0x0a),
    ("HALF", 0x10),
    ("FLOAT", 0x20),
];

/// A device attribute's value and name suffix, in each runtime that defines it.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub hip: Option<(i32, &'static str)>,
    pub cuda: Option<(i32, &'static str)>,
}

macro_rules! attributes {
    ($($name:ident: $(hip $hip:literal $hip_name:literal)?, $(cuda $cuda:literal $cuda_name:literal)?;)*) => {
        $(pub const $name: Attribute = Attribute {
            hip: [$(($hip, $hip_name))?].first().copied(),
            cuda: [$(($cuda, $cuda_name))?].first().copied(),
        };)*
        #[cfg(test)]
        pub const ATTRIBUTES: &[Attribute] = &[$($name),*];
    };
}

attributes! {
    COMPUTE_UNITS: hip 63 "MultiprocessorCount", cuda 16 "MULTIPROCESSOR_COUNT";
    WAVE_SIZE: hip 87 "WarpSize", cuda 10 "WARP_SIZE";
    THREADS_PER_BLOCK: hip 56 "MaxThreadsPerBlock", cuda 1 "MAX_THREADS_PER_BLOCK";
    THREADS_PER_CU: hip 57 "MaxThreadsPerMultiProcessor", cuda 39 "MAX_THREADS_PER_MULTIPROCESSOR";
    LDS_PER_BLOCK: hip 74 "MaxSharedMemoryPerBlock", cuda 97 "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN";
    LDS_PER_CU: hip 10002 "MaxSharedMemoryPerMultiprocessor", cuda 81 "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR";
    REGISTERS_PER_BLOCK: hip 71 "MaxRegistersPerBlock", cuda 12 "MAX_REGISTERS_PER_BLOCK";
    VGPRS_PER_THREAD: hip 10019 "MaxAvailableVgprsPerThread",;
    CONCURRENT_KERNELS: hip 8 "ConcurrentKernels", cuda 31 "CONCURRENT_KERNELS";
    HOST_ATOMICS: hip 15 "HostNativeAtomicSupported", cuda 86 "HOST_NATIVE_ATOMIC_SUPPORTED";
    IMAGES: hip 10014 "ImageSupport", cuda 21 "MAXIMUM_TEXTURE1D_WIDTH";
    CAPABILITY_MAJOR:, cuda 75 "COMPUTE_CAPABILITY_MAJOR";
    CAPABILITY_MINOR:, cuda 76 "COMPUTE_CAPABILITY_MINOR";
    ARRAY_1D_WIDTH: hip 39 "MaxTexture1DWidth", cuda 21 "MAXIMUM_TEXTURE1D_WIDTH";
    ARRAY_2D_WIDTH: hip 43 "MaxTexture2DWidth", cuda 22 "MAXIMUM_TEXTURE2D_WIDTH";
    ARRAY_2D_HEIGHT: hip 44 "MaxTexture2DHeight", cuda 23 "MAXIMUM_TEXTURE2D_HEIGHT";
    ARRAY_3D_WIDTH: hip 49 "MaxTexture3DWidth", cuda 24 "MAXIMUM_TEXTURE3D_WIDTH";
    ARRAY_3D_HEIGHT: hip 50 "MaxTexture3DHeight", cuda 25 "MAXIMUM_TEXTURE3D_HEIGHT";
    ARRAY_3D_DEPTH: hip 51 "MaxTexture3DDepth", cuda 26 "MAXIMUM_TEXTURE3D_DEPTH";
}

/// The first HIP version that defines [`VGPRS_PER_THREAD`].
pub const HIP_WITH_VGPRS_PER_THREAD: (u32, u32) = (7, 1);

/// The layout of `hipDeviceProp_t`, of which only `gcnArchName` is read. HIP 6 changed the layout; HIP 7 did not.
pub struct PropertiesLayout {
    pub size: usize,
    pub arch_name_offset: usize,
}

pub const HIP5_PROPERTIES: PropertiesLayout = PropertiesLayout { size: 792, arch_name_offset: 396 };
pub const HIP6_PROPERTIES: PropertiesLayout = PropertiesLayout { size: 1472, arch_name_offset: 1160 };

/// A buffer that is large enough for both layouts.
#[repr(C, align(8))]
pub struct Properties(pub [u8; HIP6_PROPERTIES.size]);

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct HipKernelNode {
    pub block: [u32; 3],
    pub extra: *mut *mut c_void,
    pub function: *const c_void,
    pub grid: [u32; 3],
    pub parameters: *const *const u8,
    pub shared_bytes: u32,
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`, which the unsuffixed `cuGraphAddKernelNode` takes.
#[repr(C)]
pub struct CudaKernelNode {
    pub function: *const c_void,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *const *const u8,
    pub extra: *mut *mut c_void,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct CudaCopy {
    pub source: CudaCopyEndpoint,
    pub destination: CudaCopyEndpoint,
    pub extent: [usize; 3],
}

#[repr(C)]
#[derive(Default)]
pub struct CudaCopyEndpoint {
    pub origin_and_level: [usize; 4],
    pub memory_type: i32,
    pub host: usize,
    pub address: usize,
    pub array_and_reserved: [usize; 2],
    pub pitch: usize,
    pub height: usize,
}

/// `HIP_ARRAY3D_DESCRIPTOR` and `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ArrayDescriptor {
    pub extent: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}
