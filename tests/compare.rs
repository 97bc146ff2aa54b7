//! `regscope compare` identifies the setting that causes a difference, and ignores irrelevant flags.

mod common;

use common::{CommandOutput, TempDirectory};
use serde_json::{Value, json};

const KERNEL: &str = "#ifndef THREADS
#define THREADS 256
#endif
__constant__ float weights[4] = {1, 2, 3, 4};
__device__ __noinline__ float weight(int i) { return weights[i & 3]; }
__global__ void __launch_bounds__(THREADS) blend(float* y, const float* x, int n) {
    float sum = weight(n);
    for (int k = 0; k < 8; k++) sum += x[threadIdx.x + k * n];
    y[threadIdx.x] = sum;
}";

/// Each build gets one flag that does not affect the generated code.
const RTC_IRRELEVANT_FLAG: &str = "-DUNUSED=1";
const OFFLINE_IRRELEVANT_FLAG: &str = "-fno-strict-aliasing";

fn create_project() -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file("blend.hip", KERNEL);
    directory
}

fn run_compare(
    directory: &TempDirectory,
    input: &str,
    arch: &str,
    rtc_flags: &str,
    offline_flags: &str,
) -> CommandOutput {
    let (rtc, offline) =
        (format!("{rtc_flags} {RTC_IRRELEVANT_FLAG}"), format!("{offline_flags} {OFFLINE_IRRELEVANT_FLAG}"));
    directory.run_regscope([
        "compare",
        input,
        "--arch",
        arch,
        "--rtc-flags",
        &rtc,
        "--offline-flags",
        &offline,
        "--format",
        "json",
    ])
}

/// Asserts that the first comparison has exactly one cause, which explains every difference. Returns the setting and
/// its value in each build.
#[track_caller]
fn get_single_cause(output: &CommandOutput) -> Value {
    let comparison = output.get_rows("comparisons").remove(0);
    assert_eq!(comparison["remaining"], json!({"results": false, "settings": 0, "code": 0, "resources": 0}));
    let [cause] = &comparison["causes"].as_array().unwrap()[..] else { panic!("{}", comparison["causes"]) };
    json!([cause["setting"], cause["rtc"], cause["offline"]])
}

#[test]
fn equal_builds_are_reported_as_equal() {
    let directory = create_project();
    let output = directory.run_regscope(["compare", "blend.hip", "--arch", "gfx942,gfx1100", "--require-equal"]);
    output.assert_exit_code(0).assert_stdout_contains("The builds are equal");
}

#[test]
fn cu_mode_is_reported_as_the_cause() {
    let directory = create_project();
    let output = run_compare(&directory, "blend.hip", "gfx1100", "-mcumode", "").assert_exit_code(0);
    assert_eq!(get_single_cause(&output), json!(["CU mode", "-mcumode", "not set"]));

    let mut command = common::create_command();
    command.current_dir(directory.get_path("")).env("GPU_ENABLE_WGP_MODE", "0");
    let output =
        CommandOutput::from_command(command.args(["compare", "blend.hip", "--arch", "gfx1100", "--require-equal"]));
    output.assert_exit_code(1).assert_stdout_contains("Cause: CU mode");
}

#[test]
fn optimization_level_is_reported_as_the_cause() {
    let output = run_compare(&create_project(), "blend.hip", "gfx942", "", "-O1").assert_exit_code(0);
    assert_eq!(get_single_cause(&output), json!(["optimisation level", "-O3", "-O1"]));
    assert_ne!(output.get_rows("comparisons")[0]["diff"], json!([]));
}

#[test]
fn define_is_reported_as_the_cause_for_a_prebuilt_binary() {
    let directory = create_project();
    let compile_arguments = [
        "compile",
        "blend.hip",
        "--arch",
        "gfx942",
        "--with",
        "offline",
        "-o",
        ".",
        "-DTHREADS=64",
        "--",
        OFFLINE_IRRELEVANT_FLAG,
    ];
    directory.run_regscope(compile_arguments).assert_exit_code(0);
    let arguments =
        ["compare", "blend.hip", "--binary", "blend.gfx942.offline.hsaco", "--rtc-flags", RTC_IRRELEVANT_FLAG];
    let output = directory.run_regscope(arguments.iter().chain(&["--format", "json"])).assert_exit_code(0);
    assert_eq!(get_single_cause(&output), json!(["the define THREADS", "not set", "-DTHREADS=64"]));
    directory
        .run_regscope(arguments.iter().chain(&["--arch", "gfx90a"]))
        .assert_exit_code(2)
        .assert_stderr_contains("no kernels for gfx90a");
}

#[test]
fn fp_contraction_is_reported_as_the_cause_of_different_results() {
    let directory = TempDirectory::new();
    directory.write_file(
        "residue.hip",
        "__global__ void residue(float* y, float a, float b) { y[threadIdx.x] = a * a - b; }",
    );
    // With a = 1 + 2^-12 and b = 1 + 2^-11, the result is 2^-24 with a fused multiply-add and 0 with a rounded product.
    directory.write_file(
        "residue.toml",
        r#"source = "residue.hip"
        kernel = "residue"
        grid = [1]
        block = [64]
        arg = [
            { name = "y", type = "f32", len = 64, expect = { expr = "1.0 / 16777216" } },
            { name = "a", type = "f32", value = 1.000244140625 },
            { name = "b", type = "f32", value = 1.00048828125 },
        ]"#,
    );
    let output = run_compare(&directory, "residue.toml", "gfx942", "", "-ffp-contract=off").assert_exit_code(1);
    assert_eq!(get_single_cause(&output), json!(["floating-point contraction", "not set", "-ffp-contract=off"]));
    let comparison = output.get_rows("comparisons").remove(0);
    assert_eq!([&comparison["rtc"]["run"]["status"], &comparison["offline"]["run"]["status"]], ["passed", "failed"]);
    assert_eq!(comparison["same_results"], false);
}

#[test]
fn unexplained_difference_is_reported_with_a_disassembly_diff() {
    let directory = TempDirectory::new();
    directory.write_file("k.hip", "__global__ void k(int* x) { *x = HIP_VERSION_MINOR; }");
    directory
        .run_regscope(["compare", "k.hip", "--arch", "gfx942"])
        .assert_exit_code(0)
        .assert_stdout_contains("No setting eliminated the difference")
        .assert_stdout_contains("v_mov_b32");
}

#[test]
fn difference_in_a_callee_is_detected() {
    let directory = TempDirectory::new();
    let callee = "#ifdef __HIPCC_RTC__\n#define N 5\n#else\n#define N 6\n#endif\n__device__ __noinline__ void set(int* x) { *x = N; }";
    directory.write_file("k.hip", format!("{callee}\n__global__ void k(int* x) {{ set(x); }}"));
    directory
        .run_regscope(["compare", "k.hip", "--arch", "gfx1201"])
        .assert_exit_code(0)
        .assert_stdout_contains("Cause: the macro __HIPCC_RTC__");
}
