//! The layout of a ROCm toolchain.

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use object::{Object, ObjectSection, ObjectSymbol};
use regscope_codeobject::Vendor;

use super::prefix::{Prefix, find_matching_paths, parse_macro_value};
use super::{Headers, Platform, Tool, ToolKind, Toolchain, get_file_name};

pub(super) static PLATFORM: Platform = Platform {
    setup_command: "regscope setup",
    toolchain_option: "--rocm",
    install_directory_name: "rocm",
    root_variables: &["ROCM_PATH"],
    system_root_patterns: &["opt/rocm", "opt/rocm-*"],
    driver_program: "hipcc",
    wheel_pattern: "_rocm_sdk_core",
    offline_compiler_names: "hipcc or clang",
    find_components,
};

const BUILTINS_LIBRARY: &str = "libhiprtc-builtins";
const CLANG_PATHS: &[&str] = &["llvm/bin/clang", "lib/llvm/bin/clang", "bin/amdclang", "bin/clang"];
const LLD_PATHS: &[&str] = &["llvm/bin/lld", "lib/llvm/bin/lld", "bin/lld"];
const DEVICE_LIBRARY_DIRECTORIES: &[&str] = &[
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib*/rocm/llvm/lib/clang/*/amdgcn/bitcode",
    "lib/*-linux-gnu/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
];

fn find_components(prefix: &Prefix) -> Toolchain {
    // Up to HIP 5.2, hiprtc is part of the runtime library.
    let hiprtc = prefix.find_library("libhiprtc").or_else(|| prefix.find_library("libamdhip64"));
    let hipcc = prefix.find_path(&["bin/hipcc"]).map(|path| Tool::new(ToolKind::Hipcc, path));
    let clang_path = prefix.find_path(CLANG_PATHS);
    let device_libraries = prefix.find_path(DEVICE_LIBRARY_DIRECTORIES);

    let libraries = [BUILTINS_LIBRARY, "libamd_comgr", "libLLVM", "libclang-cpp"].map(|name| prefix.find_library(name));
    let programs = [clang_path.clone(), prefix.find_path(LLD_PATHS)];
    let bitcode_files = ["ocml.bc", "ockl.bc"].map(|name| Some(device_libraries.as_ref()?.join(name)));
    Toolchain {
        vendor: Vendor::Amd,
        root: prefix.root.clone(),
        rtc: hiprtc.map(|path| Tool::new(ToolKind::Hiprtc, path)),
        offline: hipcc.or(clang_path.map(|path| Tool::new(ToolKind::Clang, path))),
        headers: find_hip_headers(prefix.root.join("include")),
        device_libraries,
        dependencies: libraries.into_iter().chain(programs).chain(bitcode_files).flatten().collect(),
        builtin_header: OnceLock::new(),
    }
}

fn find_hip_headers(directory: PathBuf) -> Option<Headers> {
    let text = fs::read_to_string(directory.join("hip/hip_version.h")).ok()?;
    let version = (parse_macro_value(&text, "HIP_VERSION_MAJOR")?, parse_macro_value(&text, "HIP_VERSION_MINOR")?);
    directory.join("hip/hip_runtime.h").is_file().then_some(Headers { directory, version })
}

impl Toolchain {
    /// The GCC installation directory of a conda prefix, whose C++ library a clang from another prefix would not find.
    pub(crate) fn find_gcc_install_directory(&self) -> Option<PathBuf> {
        let headers = find_matching_paths(&self.root, "lib/gcc/*-conda-*/*/include/c++").into_iter().next()?;
        Some(headers.parent()?.parent()?.to_owned())
    }

    /// The header that hiprtc force-includes before every source.
    pub(crate) fn get_builtin_header(&self) -> Option<&str> {
        self.builtin_header.get_or_init(|| self.read_builtin_header()).as_deref()
    }

    fn read_builtin_header(&self) -> Option<String> {
        let path = self.dependencies.iter().find(|path| get_file_name(path).starts_with(BUILTINS_LIBRARY))?;
        let bytes = fs::read(path).ok()?;
        let library = object::File::parse(&*bytes).ok()?;
        let read_symbol_data = |name, size| {
            let symbol = library.dynamic_symbols().find(|symbol| symbol.name() == Ok(name))?;
            library.section_by_index(symbol.section_index()?).ok()?.data_range(symbol.address(), size).ok()?
        };
        let size = u32::from_le_bytes(read_symbol_data("__hipRTC_header_size", 4)?.try_into().ok()?);
        Some(String::from_utf8_lossy(read_symbol_data("__hipRTC_header", size.into())?).into_owned())
    }
}
