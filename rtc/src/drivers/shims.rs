//! Headers that make one source portable across compilers.

use std::fs;
use std::path::Path;

/// The path in the temporary directory, and the content, of each header.
const SHIMS: &[(&str, &str)] = &[
    // hiprtc's built-in header already contains the declarations of these two.
    ("builtin/hip/hip_runtime.h", ""),
    ("builtin/hip/hip_fp16.h", ""),
    // Shadows hiprtc's copy of the header when a precompiled header replaces it.
    ("precompiled/hiprtc_runtime.h", ""),
    ("device_library.h", include_str!("device_library.h")),
    ("cuda/hip/hip_runtime.h", ""),
    ("cuda/hip/hip_fp16.h", "#include <cuda_fp16.h>\n"),
    (
        "cuda/hip/hip_bf16.h",
        "#include <cuda_bf16.h>\n#define __hip_bfloat16 __nv_bfloat16\n#define __hip_bfloat162 __nv_bfloat162\n",
    ),
];

pub(crate) fn write_shims(temp_directory: &Path) -> std::io::Result<()> {
    SHIMS.iter().try_for_each(|(name, text)| {
        let path = temp_directory.join(name);
        fs::create_dir_all(path.parent().unwrap_or(temp_directory))?;
        fs::write(path, text)
    })
}
