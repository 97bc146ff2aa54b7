//! Compiles HIP sources with NVRTC and nvcc, neither of which requires a GPU.

mod common;

use common::{TempDirectory, run_regscope};

const SOURCE: &str = r#"#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include "size.h"
extern "C" __global__ void __launch_bounds__(BOUND) reverse(float* x, int count) {
    __shared__ float tile[SIZE];
    volatile float private_array[64];
    for (int i = 0; i < count; i++) private_array[i] = x[i];
    tile[threadIdx.x] = private_array[threadIdx.x % count];
    __syncthreads();
    x[threadIdx.x] = tile[SIZE - 1 - threadIdx.x];
}
template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= T(3); }
"#;
const INSPECT_WITH_BOTH_COMPILERS: &str =
    "inspect reverse.hip --arch sm_75,sm_90 --with rtc,offline -I 'my headers' --format json";

fn create_project() -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file("reverse.hip", SOURCE);
    directory.write_file("my headers/size.h", "#define SIZE 256\n");
    directory
}

#[test]
fn metrics_reflect_the_source_flags_and_headers() {
    let directory = create_project();
    for (size, bound) in [(256, 128), (512, 128), (512, 64)] {
        directory.write_file("my headers/size.h", format!("#define SIZE {size}\n"));
        let kernels = directory
            .run_command(&format!("{INSPECT_WITH_BOTH_COMPILERS} -DBOUND={bound}"))
            .assert_exit_code(0)
            .get_rows("kernels");
        assert_eq!(kernels.len(), 4);
        for kernel in kernels {
            let metrics = ["lds_bytes", "scratch_bytes", "max_block"].map(|field| kernel[field].clone());
            assert_eq!(metrics, [4 * size, 4 * 64, bound], "{kernel}");
        }
    }
}

#[test]
fn builds_are_cached_until_a_header_changes() {
    let directory = create_project();
    let compile_and_get_cached = || {
        let line =
            "compile reverse.hip --arch sm_90 --with rtc,offline -I 'my headers' -DBOUND=128 -o out --format json";
        let objects = directory.run_command(line).assert_exit_code(0).get_rows("objects");
        objects.iter().map(|object| object["cached"] == true).collect::<Vec<_>>()
    };
    assert_eq!([compile_and_get_cached(), compile_and_get_cached()], [[false; 2], [true; 2]]);
    directory.write_file("my headers/size.h", "#define SIZE 512\n");
    assert_eq!(compile_and_get_cached(), [false; 2]);
}

#[test]
fn register_count_matches_ptxas() {
    let directory = create_project();
    let line =
        "inspect reverse.hip --arch sm_90 --with offline -I 'my headers' -DBOUND=128 --format json -- -Xptxas -v";
    let output = directory.run_command(line).assert_exit_code(0);
    let vgprs = output.get_rows("kernels")[0]["vgprs"].clone();
    output.assert_stderr_contains(&format!("Used {vgprs} registers"));
}

#[test]
fn both_compilers_instantiate_a_template() {
    let output = create_project()
        .run_command(&format!("{INSPECT_WITH_BOTH_COMPILERS} -DBOUND=128 --instance 'scale<__half>' --kernel scale"))
        .assert_exit_code(0);
    let symbols: Vec<_> = output.get_rows("kernels").iter().map(|kernel| kernel["symbol"].clone()).collect();
    assert_eq!(symbols, ["_Z5scaleI6__halfEvPT_"; 4]);
}

#[test]
fn compile_error_reports_its_line_and_an_unsupported_architecture_is_rejected() {
    let directory = create_project();
    let output = directory
        .run_command(INSPECT_WITH_BOTH_COMPILERS)
        .assert_exit_code(2)
        .assert_stderr_contains("nvrtc rejected")
        .assert_stderr_contains("nvcc rejected");
    output.assert_stderr_contains("reverse.hip(4): error: identifier \"BOUND\" is undefined");
    directory
        .run_command("reverse.hip --arch sm_70 -I 'my headers' -DBOUND=128")
        .assert_exit_code(2)
        .assert_stderr_contains("cannot build for sm_70");
}

#[test]
fn host_code_is_built_offline() {
    let directory = TempDirectory::new();
    directory
        .write_file("main.cu", "#include <vector>\n__global__ void k() {}\nint main() { std::vector<int> numbers; }");
    let output = directory
        .run_command("main.cu --arch sm_90 --format json")
        .assert_exit_code(0)
        .assert_stderr_contains("built offline");
    assert_eq!(output.get_rows("kernels")[0]["build"]["compiler"], "offline");
}

#[test]
fn saturation_kernel_uses_every_register() {
    let output =
        run_regscope(["kernels/saturation.hip", "--arch", "sm_90", "--with", "rtc,offline", "--format", "json"]);
    let registers: Vec<_> =
        output.assert_exit_code(0).get_rows("kernels").iter().map(|kernel| kernel["vgprs"].clone()).collect();
    // "Technical Specifications per Compute Capability", in the CUDA C++ Programming Guide.
    assert_eq!(registers, [255; 2]);
}
