//! Each fault that the emulator detects, and a correct variant of each kernel that must not fault.

mod common;

use common::{CommandOutput, TempDirectory, get_repo_path};
use serde_json::Value;

const ARCHITECTURES: &str = "gfx90a,gfx942,gfx1100,gfx1201";

/// Each kernel, with the substrings expected in its fault message. The expected source line is the one whose comment is
/// the kernel's name.
const FAULTS: [(&str, &[&str]); 15] = [
    ("write_past_end", &["out-of-bounds write", "offset 1024 of out", "workgroup (1, 0, 0)", "thread (127, 0, 0)"]),
    ("read_before_start", &["out-of-bounds read", "offset -4 of out", "workgroup (0, 0, 0)", "lane 0"]),
    ("vector_tail", &["out-of-bounds read", "offset 1024 of out", "thread (127, 0, 0)"]),
    ("scalar_tail", &["out-of-bounds read", "offset 1024 of out"]),
    ("atomic_past_end", &["out-of-bounds atomic", "offset 1024 of out"]),
    ("null_pointer", &["address 0x0, which is in no buffer"]),
    ("lds_past_end", &["out-of-bounds write", "offset 512 of LDS"]),
    ("read_after_write", &["LDS race", "this read at offset 0", "write by wave 0"]),
    ("write_after_read", &["LDS race", "this write at offset 508", "the read by wave"]),
    ("conflicting_writes", &["LDS race", "this write", "the write by wave"]),
    ("shared_bytes", &["LDS race", "this write at offset 0"]),
    ("histogram", &["LDS race", "this read", "the atomic update by wave"]),
    ("stranded_barrier", &["barrier can never complete"]),
    ("trap", &["trap", "workgroup (1, 0, 0)", "thread (72, 0, 0)"]),
    ("deep_recursion", &["stack overflow", "kernels.hip:"]),
];

/// Each kernel of `kernels.hip`, with the expression for `out` when no fault is injected.
const EXPECTED_OUTPUTS: [(&str, &str); 22] = [
    ("write_past_end", "1"),
    ("read_before_start", "0"),
    ("vector_tail", "0"),
    ("scalar_tail", "0"),
    ("atomic_past_end", "i == 255 ? 256 : 0"),
    ("null_pointer", "1"),
    ("lds_past_end", "1"),
    ("read_after_write", "i % 32"),
    ("write_after_read", "128"),
    ("conflicting_writes", "7"),
    ("shared_bytes", "i % 64"),
    ("histogram", "i % 128 >= 120 ? 16 : 0"),
    ("stranded_barrier", "1"),
    ("trap", "1"),
    ("deep_recursion", "50 * 51 / 2"),
    ("endless_loop", "1"),
    ("early_return", "i % 128 < 64"),
    ("compare_and_swap_loop", "127 + 128"),
    ("lock", "2"),
    ("flag_between_waves", "i % 128 == 0 ? 42 : 0"),
    ("grid_barrier", "i == 0 ? 2 : 0"),
    ("widened_load", "0"),
];

/// Runs each of `kernels`, which is a name and the expression for the expected contents of `out`.
fn run_kernels(file: &str, kernels: &[(&str, &str)], inject_fault: bool, options: &[&str]) -> CommandOutput {
    let directory = TempDirectory::new();
    let specs = kernels.iter().map(|(kernel, expected)| {
        let (source, inject_fault) = (get_repo_path("tests/faults").join(file), i32::from(inject_fault));
        let spec = format!(
            "source = {source:?}\nkernel = {kernel:?}\ngrid = [2]\nblock = [128]\n\
             arg = [{{ name = 'out', type = 'i32', len = 256, fill = 0, expect = {{ expr = '{expected}' }} }}, \
                    {{ name = 'wrong', type = 'i32', value = {inject_fault} }}]"
        );
        directory.write_file(&format!("{kernel}.toml"), spec).display().to_string()
    });
    let arguments =
        ["run", "--device", "emulator", "--format", "json"].iter().chain(options).map(|argument| argument.to_string());
    common::run_regscope(arguments.chain(specs))
}

#[track_caller]
fn assert_fault(run: &Value, file: &str, substrings: &[&str]) {
    let (kernel, reason) = (run["kernel"].as_str().unwrap(), run["reason"].as_str().unwrap_or_default());
    assert_eq!(run["status"], "fault", "{run:#}");
    let source = std::fs::read_to_string(get_repo_path("tests/faults").join(file)).unwrap();
    let line = source.lines().position(|line| line.ends_with(&format!("// {kernel}")));
    for substring in
        substrings.iter().map(|substring| substring.to_string()).chain(line.map(|line| format!("{file}:{}", line + 1)))
    {
        assert!(reason.contains(&substring), "{kernel} on {}: no {substring:?} in: {reason}", run["arch"]);
    }
}

#[test]
fn each_kernel_bug_is_a_fault_with_its_location() {
    let runs = run_kernels("kernels.hip", &FAULTS.map(|(kernel, _)| (kernel, "0")), true, &["--arch", ARCHITECTURES])
        .assert_exit_code(1)
        .get_rows("runs");
    assert_eq!(runs.len(), 4 * FAULTS.len());
    for run in runs {
        let (_, substrings) = FAULTS.iter().find(|(kernel, _)| run["kernel"] == *kernel).unwrap();
        assert_fault(&run, "kernels.hip", substrings);
    }
}

#[test]
fn correct_kernels_compute_their_outputs_with_one_or_several_threads() {
    for jobs in ["1", "3"] {
        let runs = run_kernels("kernels.hip", &EXPECTED_OUTPUTS, false, &["--arch", ARCHITECTURES, "--jobs", jobs])
            .get_rows("runs");
        assert_eq!(runs.len(), 4 * EXPECTED_OUTPUTS.len());
        runs.iter().for_each(|run| assert_eq!(run["status"], "passed", "{run:#}"));
    }
}

#[test]
fn infinite_loop_times_out() {
    let runs = run_kernels("kernels.hip", &[("endless_loop", "1")], true, &["--arch", "gfx942", "--timeout", "0.2"])
        .assert_exit_code(1)
        .get_rows("runs");
    assert_fault(&runs[0], "kernels.hip", &["timed out after 200ms", "kernels.hip:"]);
}

#[test]
fn failed_assert_reports_its_message() {
    let options = ["--arch", "gfx90a,gfx1100", "--with", "offline"];
    for run in run_kernels("runtime.hip", &[("assertion", "0")], true, &options).assert_exit_code(1).get_rows("runs") {
        assert_fault(&run, "runtime.hip", &["threadIdx.x != 70", "thread (70, 0, 0)"]);
    }
    run_kernels("runtime.hip", &[("assertion", "0"), ("heap", "i % 128")], false, &options).assert_exit_code(0);
}

#[test]
fn printf_output_is_in_grid_order() {
    let format_line = |id| {
        format!("a string of more than one packet's fifty-six bytes, in a format {id}:  1.50% z 10000000000|-7  |\n")
    };
    for run in
        run_kernels("runtime.hip", &[("greeting", "0")], false, &["--arch", "gfx90a,gfx1100", "--with", "offline"])
            .assert_exit_code(0)
            .get_rows("runs")
    {
        assert_eq!(run["printed"], ["0.000", "0.100", "1.000", "1.100"].map(format_line).concat());
    }
}
