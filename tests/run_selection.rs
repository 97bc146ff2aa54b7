//! How `regscope run` selects the code object and the launch configuration.

mod common;
mod launch;

use std::fs;

use serde_json::json;

use launch::{create_spec_directory, format_store_spec, replace_code_line, run_spec_with_flags};

fn format_passing_spec() -> String {
    format_store_spec("len = 64, expect = { expr = 'i' }", 64)
}

#[test]
fn flags_override_the_block_size_and_dynamic_lds() {
    let line = "run kernels/gelu.toml --arch gfx942 --block 32 --dynamic-lds 4096 --format json";
    let resources =
        common::run_regscope(line.split(' ')).assert_exit_code(0).get_rows("runs").remove(0)["resources"].take();
    assert_eq!((&resources["occupancy"]["block"], &resources["dynamic_lds_bytes"]), (&json!(32), &json!(4096)));
    run_spec_with_flags(&format_passing_spec().replace("[64]", "[8, 8]"), &["--block", "32"])
        .assert_exit_code(2)
        .assert_stderr_contains("several dimensions");
}

#[test]
fn target_without_specific_code_falls_back_to_generic_code() {
    let directory = create_spec_directory();
    directory
        .run_command("compile small.hip --arch gfx11-generic,gfx1101 --offline-compiler clang-22 -o built")
        .assert_exit_code(0);
    directory.write_file("spec.toml", replace_code_line("code_object = 'built'", &format_passing_spec()));
    for (requested, launched) in [("gfx1100", "gfx11-generic"), ("gfx1101", "gfx1101")] {
        let runs = directory
            .run_command(&format!("run spec.toml --arch {requested} --format json"))
            .assert_exit_code(0)
            .get_rows("runs");
        assert_eq!(runs.iter().map(|run| &run["arch"]).collect::<Vec<_>>(), [launched]);
    }
}

#[test]
fn different_kernels_with_the_same_name_are_ambiguous() {
    let directory = create_spec_directory();
    directory.write_file("built/a/k.hsaco", launch::compile_small_kernels());
    fs::copy(directory.get_path("built/a/k.hsaco"), directory.get_path("built/copy.hsaco")).unwrap();
    directory.write_file("spec.toml", replace_code_line("code_object = 'built'", &format_passing_spec()));
    directory.run_command("run spec.toml").assert_exit_code(0);
    directory.run_command("compile small.hip --arch gfx942 -o built/b -- -O0").assert_exit_code(0);
    directory
        .run_command("run spec.toml")
        .assert_exit_code(2)
        .assert_stderr_contains("contain different kernels named");
}
