//! `compare` reports "equal", and `tune` reports "best", only for what they examined.

use crate::create_directory;

#[test]
fn data_referenced_by_a_kernel_is_compared() {
    for (source, arch) in [
        (
            "__constant__ int taps[2] = {1, SCALE}; __global__ void k(int* y) { y[0] = taps[threadIdx.x]; }",
            "gfx942,sm_90",
        ),
        (
            "__global__ void k(int* y) { const int table[20] = {SCALE, 7, 3, 9, 4, 8, 1, 5, 2, 6, 11, 13, 17}; y[0] = table[threadIdx.x]; }",
            "gfx1100",
        ),
        (
            "__device__ int scale(int x) { return x * SCALE; } __device__ int (*chosen)(int) = scale; __global__ void k(int* y) { y[0] = chosen(y[1]); }",
            "gfx942",
        ),
        (
            "__device__ int v3[8], v5[8];\n#define JOIN(a, b) a##b\n#define NAME(n) JOIN(v, n)\n__global__ void k(int* y) { y[0] = NAME(SCALE)[threadIdx.x]; }",
            "gfx942",
        ),
    ] {
        let directory = create_directory(&[("k.hip", source)]);
        let run_compare = |scale| {
            directory.run_command(&format!("compare k.hip --arch {arch} --rtc-flags -DSCALE=3 --offline-flags -DSCALE={scale} --require-equal --format json"))
        };
        run_compare(3).assert_exit_code(0);
        for comparison in run_compare(5).assert_exit_code(1).get_rows("comparisons") {
            assert_eq!(comparison["causes"][0]["setting"], "the define SCALE", "{source}");
        }
    }
}

#[test]
fn data_referenced_only_by_another_kernel_is_not_compared() {
    let source = "__constant__ int taps[2] = {1, SCALE}, own[2] = {1, 2};
        __global__ void other(int* y) { y[0] = taps[threadIdx.x]; } __global__ void k(int* y) { y[0] = own[threadIdx.x]; }";
    let line = "compare k.hip --arch gfx942 --kernel k --rtc-flags -DSCALE=3 --offline-flags -DSCALE=5 --require-equal";
    create_directory(&[("k.hip", source)]).run_command(line).assert_exit_code(0);
}

#[test]
fn order_of_include_directories_can_be_the_cause() {
    let source = "#include <value.h>\n__global__ void k(int* y) { y[0] = VALUE; }";
    create_directory(&[("k.hip", source), ("a/value.h", "#define VALUE 1"), ("b/value.h", "#define VALUE 2")])
        .run_command("compare k.hip --arch gfx942 --rtc-flags '-Ia -Ib' --offline-flags '-Ib -Ia'")
        .assert_exit_code(0)
        .assert_stdout_contains("Cause: the order of the -I directories");
}

#[test]
fn every_distinct_build_in_a_binary_is_compared() {
    let directory =
        create_directory(&[("k.hip", "#ifndef N\n#define N 1\n#endif\n__global__ void k(int* y) { y[0] = N; }")]);
    for (output, value) in [("a", 1), ("b", 1), ("c", 2)] {
        directory
            .run_command(&format!("compile k.hip --arch gfx942 --with offline -DN={value} -o build/{output}"))
            .assert_exit_code(0);
    }
    directory
        .run_command("compare k.hip --binary build --require-equal")
        .assert_exit_code(1)
        .assert_stdout_contains("differ in 1 of 2")
        .assert_stdout_contains("build/c/");
}

#[test]
fn macro_defined_for_vendor_headers_is_not_visible_to_user_source() {
    let header = "#ifdef __AMDGCN_WAVEFRONT_SIZE\n#define BOUND 128\n#else\n#define BOUND 192\n#endif";
    let source = "#include <hip/hip_runtime.h>\n#include \"bound.h\"\n__global__ void __launch_bounds__(BOUND) k(int* y) { y[0] = warpSize; }";
    let directory =
        create_directory(&[("bound.h", header), ("k.hip", source), ("plain.hip", "__global__ void k() {}")]);
    let options = "--arch gfx942 --offline-compiler clang-22";
    assert_eq!(
        directory.run_command(&format!("k.hip {options} --format json")).assert_exit_code(0).get_rows("kernels")[0]["max_block"],
        192
    );
    directory
        .run_command(&format!("compare k.hip {options}"))
        .assert_exit_code(0)
        .assert_stdout_contains("ause: the macro __AMDGCN_WAVEFRONT_SIZE");
    for command in ["inspect", "compile -o out"] {
        directory
            .run_command(&format!("{command} plain.hip {options} --format json"))
            .assert_exit_code(0)
            .assert_stdout_contains("-D__AMDGCN_WAVEFRONT_SIZE=64");
    }
}

const SPEC: &str = "source = 'k.hip'\nkernel = 'k'\ngrid = [1]\nblock = [128]\ndynamic_lds = 512
[[arg]]\nname = 'y'\ntype = 'i32'\nlen = 128\nexpect = { expr = 'i' }";

#[test]
fn tune_keeps_the_block_size_across_a_barrier() {
    let source = "__global__ void k(volatile int* y) { int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = i; __syncthreads(); y[i] += i > 0 ? y[0] : 0; }";
    let directory = create_directory(&[("k.hip", source), ("k.toml", SPEC)]);
    let sweeps =
        directory.run_command("tune k.toml --arch gfx942 --format json").assert_exit_code(0).get_rows("sweeps");
    assert!(sweeps[0]["candidates"].as_array().unwrap().iter().all(|candidate| candidate["block"] == 128));
    directory
        .run_command("tune k.toml --arch gfx942,gfx1201 --block 64,128")
        .assert_exit_code(2)
        .assert_stderr_contains("orders accesses to global memory");
}

#[test]
fn tune_and_compare_launch_with_the_given_dynamic_lds() {
    let source =
        "__global__ void k(int* y) { extern __shared__ int stage[]; int i = blockIdx.x * blockDim.x + threadIdx.x;
        stage[threadIdx.x] = i; __syncthreads(); y[i] = stage[threadIdx.x ^ 1] ^ 1; }";
    let directory = create_directory(&[("k.hip", source), ("k.toml", SPEC)]);
    for command in ["tune --block 64,128", "compare"] {
        directory.run_command(&format!("{command} k.toml --arch gfx942")).assert_exit_code(0);
        directory
            .run_command(&format!("{command} k.toml --arch gfx942 --dynamic-lds 16"))
            .assert_exit_code(1)
            .assert_stdout_contains("holds 16 bytes");
    }
}

#[test]
fn tune_applies_the_launch_bound_only_to_the_selected_kernel() {
    let source = "#include \"work.h\"\n__global__ void __launch_bounds__(512) other(float* data) { work(data + 1); }
         __launch_bounds__(1024)\n__global__ void k(float* data) { work(data); }";
    let header = format!(
        "__device__ __attribute__((noinline)) void work(volatile float* data) {}",
        crate::SPILLING_BODY.replace("400", "100").replace("399", "99")
    );
    let directory = create_directory(&[("src/k.hip", source), ("src/work.h", &header)]);
    let sweeps = directory
        .run_command("tune src/k.hip --arch gfx942 --kernel k --block 256 --waves 1 --format json")
        .assert_exit_code(0)
        .get_rows("sweeps");
    let bounded = sweeps[0]["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|candidate| candidate["attribute"] == "__launch_bounds__(256)")
        .unwrap();
    directory.write_file("src/edited.hip", source.replace("(1024)", "(256)"));
    let edited = &directory
        .run_command("src/edited.hip --arch gfx942 --kernel k --format json")
        .assert_exit_code(0)
        .get_rows("kernels")[0];
    for field in ["max_block", "vgprs", "scratch_bytes", "callee_vgpr_spills"] {
        assert_eq!(bounded["kernel"][field], edited[field], "{field}");
    }
}
