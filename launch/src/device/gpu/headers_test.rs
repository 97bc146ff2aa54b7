//! Checks the constants, struct layouts and function bindings against the vendors' headers, as static assertions that
//! gcc compiles. `cargo xtask test` installs the headers in `target/vendor-headers`.

use std::mem::offset_of;
use std::path::Path;
use std::process::Command;

use super::abi::*;
use super::api::CALLS;

/// A C constant expression and its expected value.
type StaticAssertion = (String, i64);

/// The size of a struct, and the offset of each field by its name in C.
macro_rules! layout {
    ($rust_type:ty, $c_type:expr, $($($field:ident).+ => $name:literal),*) => {
        [
            (format!("sizeof({})", $c_type), size_of::<$rust_type>() as i64),
            $((format!("offsetof({}, {})", $c_type, $name), offset_of!($rust_type, $($field).+) as i64)),*
        ]
    };
}

fn describe_array_layout(name: &str) -> [StaticAssertion; 5] {
    layout!(ArrayDescriptor, name, extent => "Width", format => "Format", channels => "NumChannels", flags => "Flags")
}

/// Asserts that the function `name` is declared, has `parameter_count` parameters, and returns 4 bytes.
fn describe_function(name: &str, parameter_count: usize) -> StaticAssertion {
    (format!("sizeof({name}({}))", vec!["0"; parameter_count].join(", ")), 4)
}

fn compile_assertions(headers: &str, preamble: &str, assertions: &[StaticAssertion]) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/vendor-headers").join(headers);
    assert!(directory.is_dir(), "{} is missing; run `cargo xtask test`", directory.display());
    let statements = assertions
        .iter()
        .map(|(expression, value)| format!("_Static_assert({expression} == {value}, \"{expression}\");\n"));
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&source, format!("#include <stddef.h>\n{preamble}\n{}", statements.collect::<String>())).unwrap();
    let flags = ["-fsyntax-only", "-Werror=implicit-function-declaration", "-D__HIP_PLATFORM_AMD__", "-isystem"];
    let output = Command::new("gcc").args(flags).arg(directory).arg(source.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// `absent` lists the names that HIP version `major` does not define.
fn assert_hip_bindings(major: i64, properties: PropertiesLayout, absent: &[&str]) {
    let mut assertions = vec![
        ("HIP_VERSION_MAJOR".into(), major),
        ("sizeof(hipDeviceProp_t)".into(), properties.size as i64),
        ("offsetof(hipDeviceProp_t, gcnArchName)".into(), properties.arch_name_offset as i64),
    ];
    assertions
        .extend(CONSTANTS.iter().filter(|entry| !entry.1.is_empty()).map(|&(value, name, _)| (name.into(), value)));
    assertions.extend(ARRAY_FORMATS.map(|(name, value)| (format!("HIP_AD_FORMAT_{name}"), value.into())));
    let attributes = ATTRIBUTES.iter().filter_map(|attribute| attribute.hip);
    assertions.extend(attributes.map(|(value, name)| (format!("hipDeviceAttribute{name}"), value.into())));
    assertions.extend(
        CALLS
            .iter()
            .filter(|entry| !entry.0.is_empty())
            .map(|&(name, _, parameter_count)| describe_function(name, parameter_count)),
    );
    assertions.extend(describe_array_layout("HIP_ARRAY3D_DESCRIPTOR"));
    assertions.extend(layout!(
        HipKernelNode, "hipKernelNodeParams", block => "blockDim", extra => "extra", function => "func",
        grid => "gridDim", parameters => "kernelParams", shared_bytes => "sharedMemBytes"
    ));
    assertions.retain(|(expression, _)| !absent.iter().any(|name| expression.contains(name)));
    compile_assertions(
        &format!("hip{major}"),
        "#include <hip/hip_version.h>\n#include <hip/hip_runtime_api.h>",
        &assertions,
    );
}

#[test]
fn bindings_match_hip_5_headers() {
    assert_hip_bindings(5, HIP5_PROPERTIES, &["MaxAvailableVgprsPerThread", "R0600", "hipArray3DGetDescriptor"]);
}

#[test]
fn bindings_match_hip_6_headers() {
    assert_hip_bindings(6, HIP6_PROPERTIES, &["MaxAvailableVgprsPerThread"]);
}

#[test]
fn bindings_match_hip_7_headers() {
    assert_hip_bindings(7, HIP6_PROPERTIES, &[]);
}

#[test]
fn bindings_match_cuda_headers() {
    let mut assertions: Vec<StaticAssertion> = CONSTANTS.iter().map(|&(value, _, name)| (name.into(), value)).collect();
    assertions.extend(ARRAY_FORMATS.map(|(name, value)| (format!("CU_AD_FORMAT_{name}"), value.into())));
    let attributes = ATTRIBUTES.iter().filter_map(|attribute| attribute.cuda);
    assertions.extend(attributes.map(|(value, name)| (format!("CU_DEVICE_ATTRIBUTE_{name}"), value.into())));
    assertions.extend(
        CALLS
            .iter()
            .filter(|entry| !entry.1.is_empty())
            .map(|&(_, name, parameter_count)| describe_function(name, parameter_count)),
    );
    assertions.extend(describe_array_layout("CUDA_ARRAY3D_DESCRIPTOR"));
    assertions.extend(layout!(
        CudaKernelNode, "CUDA_KERNEL_NODE_PARAMS_v1", function => "func", grid => "gridDimX", block => "blockDimX",
        shared_bytes => "sharedMemBytes", parameters => "kernelParams", extra => "extra"
    ));
    assertions.extend(layout!(
        CudaCopy, "CUDA_MEMCPY3D", source.memory_type => "srcMemoryType", source.address => "srcDevice",
        source.height => "srcHeight", destination.memory_type => "dstMemoryType", destination.address => "dstDevice",
        extent => "WidthInBytes"
    ));
    compile_assertions("cuda", "#include <cuda.h>", &assertions);
}
