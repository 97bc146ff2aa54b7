//! `regscope tune` finds better launch bounds, and never recommends a candidate with incorrect results.

mod common;

use std::fs;

use common::{TempDirectory, get_repo_path};
use serde_json::{Value, json};

/// 160 values are live simultaneously, which exceeds the 128 VGPRs per thread of a 1024-thread block on gfx942.
const SPILLING_SOURCE: &str = r#"__global__ void reverse(int* y, const int* x) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, held[160];
    #pragma unroll
    for (int k = 0; k < 160; k++) held[k] = x[k * 256 + t];
    #pragma unroll
    for (int k = 0; k < 160; k++) asm volatile("" : "+v"(held[k]));
    #pragma unroll
    for (int k = 159; k >= 0; k--) asm volatile("" : "+v"(held[k]));
    #pragma unroll
    for (int k = 0; k < 160; k++) y[k * 256 + t] = held[k] + 1;
}"#;

fn get_candidates(sweeps: &[Value]) -> &[Value] {
    sweeps[0]["candidates"].as_array().unwrap()
}

#[test]
fn launch_bound_that_removes_spills_is_found_and_verified() {
    let directory = TempDirectory::new();
    directory.write_file("reverse.hip", SPILLING_SOURCE);
    directory.write_file(
        "reverse.toml",
        r#"source = "reverse.hip"
        kernel = "reverse"
        grid = [1]
        block = [256]
        arg = [
            { name = "y", type = "i32", len = 40960, expect = { expr = "x + 1" } },
            { name = "x", type = "i32", len = 40960, fill = "iota" },
        ]"#,
    );
    let arguments = ["tune", "reverse.toml", "--arch", "gfx942", "--block", "256", "--format", "json"];
    let sweeps = directory.run_regscope(arguments).assert_exit_code(0).get_rows("sweeps");
    let baseline = get_candidates(&sweeps).iter().find(|candidate| candidate["as_written"] == true).unwrap();
    let best = &get_candidates(&sweeps)[0];
    assert!(baseline["kernel"]["vgpr_spills"].as_u64() > Some(0));
    assert_eq!((&best["kernel"]["vgpr_spills"], &best["run"]["status"]), (&json!(0), &json!("passed")));
    assert_eq!(sweeps[0]["ranking"], "static");
    assert_eq!(fs::read_to_string(directory.get_path("reverse.hip")).unwrap(), SPILLING_SOURCE);

    // Adding each recommended attribute to the source reproduces the reported metrics.
    for recommendation in get_candidates(&sweeps)
        .iter()
        .filter(|candidate| candidate["offered"] == true && candidate["as_written"] == false)
    {
        directory.write_file(
            "edited.hip",
            SPILLING_SOURCE.replace("void", &format!("void {}", recommendation["attribute"].as_str().unwrap())),
        );
        let edited = directory
            .run_regscope(["inspect", "edited.hip", "--arch", "gfx942", "--format", "json"])
            .get_rows("kernels");
        for metric in ["vgprs", "vgpr_spills", "scratch_bytes", "max_block"] {
            assert_eq!(edited[0][metric], recommendation["kernel"][metric], "{metric}");
        }
    }

    // No compile can finish within this timeout, so success means that every build was a cache hit.
    let cached_output =
        directory.run_regscope(arguments.iter().chain(&["--compile-timeout", "0.001"])).assert_exit_code(0);
    assert_eq!(cached_output.get_rows("sweeps"), sweeps);
}

#[test]
fn incorrect_candidate_is_never_recommended() {
    let directory = TempDirectory::new();
    // STAGE=1 uses no LDS and so has the best occupancy, but its results are incorrect, as are those of the reference
    // kernel under that flag.
    directory.write_file(
        "flip.hip",
        "__global__ void __launch_bounds__(64, 2) flip(int* y) {
            __shared__ int stage[STAGE];
            if (STAGE > 1) { stage[threadIdx.x] = threadIdx.x; __syncthreads(); }
            y[threadIdx.x] = STAGE > 1 ? stage[63 - threadIdx.x] : 0;
        }
        __global__ void reference(int* y) { y[threadIdx.x] = STAGE > 1 ? 63 - threadIdx.x : 0; }",
    );
    let spec =
        "source = 'flip.hip'\nkernel = 'flip'\ngrid = [1]\nblock = [64]\n[[arg]]\nname = 'y'\ntype = 'i32'\nlen = 64\n";
    directory.write_file("flip.toml", format!("{spec}expect = {{ kernel = 'reference' }}"));
    let arguments = ["tune", "flip.toml", "--arch", "gfx942", "--block", "64", "--sweep", "STAGE=8192,1,4096"];
    let sweeps =
        directory.run_regscope(arguments.iter().chain(&["--format", "json"])).assert_exit_code(0).get_rows("sweeps");
    let recommended_flags: Vec<_> = get_candidates(&sweeps)
        .iter()
        .filter(|candidate| candidate["offered"] == true)
        .map(|candidate| &candidate["flags"])
        .collect();
    assert_eq!(recommended_flags, [&json!(["-DSTAGE=4096"])]);
    directory
        .run_regscope(arguments)
        .assert_exit_code(0)
        .assert_stdout_contains("did not pass")
        .assert_stdout_contains("The ranking is static");

    directory.write_file("flip.toml", spec);
    directory.run_regscope(arguments).assert_exit_code(2).assert_stderr_contains("the spec checks nothing");
}

#[test]
fn source_without_a_spec_is_swept_over_block_and_wave_sizes() {
    let directory = TempDirectory::new();
    directory.write_file(
        "k.hip",
        "template <class T> __global__ void __launch_bounds__(32) twice(T* x) { x[threadIdx.x] *= 2; }",
    );
    let arguments =
        ["tune", "k.hip", "--arch", "gfx1100", "--kernel", "twice<float>", "--block", "64,128", "--format", "json"];
    let sweeps = directory.run_regscope(arguments).assert_exit_code(0).get_rows("sweeps");
    let get_metric = |candidate: &Value, name: &str| candidate["kernel"][name].as_u64().unwrap();
    let mut shapes: Vec<_> = get_candidates(&sweeps)
        .iter()
        .map(|candidate| (get_metric(candidate, "max_block"), get_metric(candidate, "wave_size")))
        .collect();
    shapes.sort();
    assert_eq!(shapes, [(32, 32), (64, 32), (64, 64), (128, 32), (128, 64)]);
    directory
        .run_regscope(["tune", "k.hip", "--arch", "gfx942", "--kernel", "twice<int>", "--wave", "32"])
        .assert_exit_code(2)
        .assert_stderr_contains("wave size 32");
}

#[test]
fn spec_that_expects_spills_accepts_a_spill_free_candidate() {
    let spec = get_repo_path("kernels/gemm_tiled_spilling.toml");
    let arguments = ["tune", spec.to_str().unwrap(), "--arch", "gfx942", "--block", "64", "--format", "json"];
    let sweeps = TempDirectory::new().run_regscope(arguments).assert_exit_code(0).get_rows("sweeps");
    let best = &get_candidates(&sweeps)[0];
    assert_eq!((&best["kernel"]["vgpr_spills"], &best["run"]["status"]), (&json!(0), &json!("passed")));
}
