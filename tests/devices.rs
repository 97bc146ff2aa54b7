//! Device selection, launch modes and spec requirements.

mod common;
mod launch;

use common::{CommandOutput, create_command};
use launch::{format_spec, format_store_spec, replace_code_line, run_spec, run_spec_with_flags};

fn format_passing_spec() -> String {
    format_store_spec("len = 64, expect = { expr = 'i' }", 64)
}

#[test]
fn missing_gpu_runtime_is_reported() {
    for (device, missing) in [("hip", "the HIP runtime"), ("cuda", "the CUDA driver")] {
        let no_visible_devices = [("HIP_VISIBLE_DEVICES", "-1"), ("CUDA_VISIBLE_DEVICES", "-1")];
        CommandOutput::from_command(create_command().envs(no_visible_devices).args(["verify", "--device", device]))
            .assert_exit_code(2)
            .assert_stderr_contains(missing);
    }
}

#[test]
fn emulator_skips_modes_that_require_a_runtime() {
    let rows = run_spec_with_flags(&format_passing_spec(), &["--mode", "all", "--format", "json"])
        .assert_exit_code(0)
        .get_rows("runs");
    let statuses: Vec<_> =
        rows.iter().map(|row| format!("{} {}", row["mode"], row["status"]).replace('"', "")).collect();
    assert_eq!(statuses, ["direct passed", "stream skipped", "graph skipped", "capture skipped", "threads skipped"]);
    assert!(rows[0]["kernel_time"].is_null());
    run_spec_with_flags(&format_passing_spec(), &["--mode", "graph"])
        .assert_exit_code(2)
        .assert_stdout_contains("the emulator has no runtime")
        .assert_stdout_contains("nothing ran");
}

#[test]
fn nvidia_code_is_not_emulated() {
    run_spec_with_flags(&format_passing_spec(), &["--arch", "sm_90"])
        .assert_exit_code(2)
        .assert_stderr_contains("sm_90 needs its GPU")
        .assert_stdout_contains("1 passed, 1 skipped");
}

#[test]
fn unmet_requirement_skips_the_run_with_a_reason() {
    let format_spec_requiring = |requirements: &str| format_passing_spec() + &format!("requires = [{requirements}]");
    run_spec(&format_spec_requiring("'images'"))
        .assert_exit_code(2)
        .assert_stdout_contains("requires images, which the emulator lacks");
    run_spec(&format_spec_requiring("'wave32'"))
        .assert_exit_code(2)
        .assert_stdout_contains("requires wave32, which gfx942 lacks");
    run_spec(&format_spec_requiring("'imags'")).assert_exit_code(2).assert_stderr_contains("did you mean `images`?");
    for (requirements, reason) in
        [("'gfx90a', 'MI300X'", "requires gfx90a or gfx942"), ("'wave64'", "was built for wave32")]
    {
        run_spec_with_flags(&format_spec_requiring(requirements), &["--arch", "gfx1100"])
            .assert_exit_code(0)
            .assert_stdout_contains(reason)
            .assert_stdout_contains("1 passed, 1 skipped");
    }
}

#[test]
fn requirements_apply_to_prebuilt_code() {
    let path = common::get_repo_path("fixtures/handwritten.co");
    let spec = replace_code_line(&format!("code_object = {path:?}"), &format_spec("described", &[]));
    run_spec(&(spec + "requires = ['images']")).assert_exit_code(2).assert_stdout_contains("requires images");
}
