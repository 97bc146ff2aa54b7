//! `regscope draft`: generates a launch spec from a kernel's signature.

mod common;
mod launch;

use std::fs;

use launch::create_spec_directory;

#[test]
fn draft_has_the_parameter_names_and_types_and_runs_unmodified() {
    let directory = create_spec_directory();
    directory
        .run_regscope(["draft", "small.hip", "--kernel", "maths::axpy<double>", "-o", "specs/axpy.toml"])
        .assert_exit_code(0);
    let spec: toml::Table = fs::read_to_string(directory.get_path("specs/axpy.toml")).unwrap().parse().unwrap();
    assert_eq!(spec["source"].as_str(), Some("../small.hip"));
    assert_eq!(spec["block"].to_string(), "[128]");
    let arguments = spec["arg"].as_array().unwrap().iter();
    let actual = arguments.map(|argument| {
        (argument["name"].as_str().unwrap(), argument["type"].as_str().unwrap(), argument.get("len").is_some())
    });
    assert_eq!(actual.collect::<Vec<_>>(), [("a", "f64", false), ("x", "f64", true), ("y", "f64", true)]);
    directory
        .run_regscope(["run", "specs/axpy.toml", "--arch", "gfx942"])
        .assert_exit_code(0)
        .assert_stdout_contains("nothing was checked");

    directory
        .run_regscope(["draft", "small.hip", "--kernel", "store", "-o", "specs/axpy.toml"])
        .assert_exit_code(2)
        .assert_stderr_contains("exists");
}

#[test]
fn source_with_several_kernels_requires_the_kernel_flag() {
    create_spec_directory()
        .run_regscope(["draft", "small.hip"])
        .assert_exit_code(2)
        .assert_stderr_contains("--kernel")
        .assert_stderr_contains("from_struct");
    create_spec_directory()
        .run_regscope(["draft", "weighted_scan.hip"])
        .assert_exit_code(0)
        .assert_stdout_contains("name = \"weights\"\ntype = \"f16\"");
}

#[test]
fn draft_has_relative_include_paths_and_the_given_launch_configuration() {
    let directory = create_spec_directory();
    directory.write_file("include/unused.h", "");
    directory
        .run_command("draft small.hip --kernel store -I include --block 32 --dynamic-lds 512 -o specs/store.toml")
        .assert_exit_code(0);
    let spec: toml::Table = fs::read_to_string(directory.get_path("specs/store.toml")).unwrap().parse().unwrap();
    assert_eq!(
        ["flags", "block", "dynamic_lds"].map(|key| spec[key].to_string()),
        ["[\"-I../include\"]", "[32]", "512"]
    );
}
