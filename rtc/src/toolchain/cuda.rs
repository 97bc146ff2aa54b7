//! The layout of a CUDA toolchain.

use std::fs;
use std::sync::OnceLock;

use regscope_codeobject::Vendor;

use super::prefix::{Prefix, parse_macro_value};
use super::{Headers, Platform, Tool, ToolKind, Toolchain};

pub(super) static PLATFORM: Platform = Platform {
    setup_command: "regscope setup --cuda",
    toolchain_option: "--cuda",
    install_directory_name: "cuda",
    root_variables: &["CUDA_PATH", "CUDA_HOME"],
    system_root_patterns: &["usr/local/cuda", "usr/local/cuda-*"],
    driver_program: "nvcc",
    wheel_pattern: "nvidia/cu[0-9]*",
    offline_compiler_names: "nvcc",
    find_components,
};

fn find_components(prefix: &Prefix) -> Toolchain {
    let dependencies = [
        prefix.find_library("libnvrtc-builtins"),
        prefix.find_path(&["bin/ptxas"]),
        prefix.find_path(&["nvvm/bin/cicc"]),
    ];
    Toolchain {
        vendor: Vendor::Nvidia,
        root: prefix.root.clone(),
        rtc: prefix.find_library("libnvrtc").map(|path| Tool::new(ToolKind::Nvrtc, path)),
        offline: prefix.find_path(&["bin/nvcc"]).map(|path| Tool::new(ToolKind::Nvcc, path)),
        headers: find_cuda_headers(prefix),
        device_libraries: None,
        dependencies: dependencies.into_iter().flatten().collect(),
        builtin_header: OnceLock::new(),
    }
}

fn find_cuda_headers(prefix: &Prefix) -> Option<Headers> {
    let api_header = prefix.find_path(&["include/cuda_runtime_api.h", "targets/*/include/cuda_runtime_api.h"])?;
    // The value is 1000 * major + 10 * minor.
    let version = parse_macro_value(&fs::read_to_string(&api_header).ok()?, "CUDART_VERSION")?;
    Some(Headers { directory: api_header.parent()?.to_owned(), version: (version / 1000, version % 1000 / 10) })
}
