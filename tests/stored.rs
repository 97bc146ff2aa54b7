//! Backward compatibility with files that a release wrote or accepted, in one directory per format version. The files
//! are never regenerated.

mod common;

use std::fs;

use serde_json::Value;

use common::TempDirectory;

fn copy_version_1_files() -> TempDirectory {
    TempDirectory::new().with_files_of("fixtures").with_files_of("tests/stored/1")
}

#[test]
fn stored_report_loads_every_field_and_works_as_a_baseline() {
    let directory = copy_version_1_files();
    let stored: Value = serde_json::from_slice(&fs::read(directory.get_path("inspect.json")).unwrap()).unwrap();
    let loaded = directory.run_command("inspect.json --format json").assert_exit_code(0).get_rows("kernels");
    assert_eq!(loaded.len(), stored["kernels"].as_array().unwrap().len());
    for (stored, loaded) in stored["kernels"].as_array().unwrap().iter().zip(loaded) {
        stored.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(*value, loaded[key], "{key}"));
    }
    directory
        .run_command("check gfx942.hsaco sm_90a.cubin handwritten.co --baseline inspect.json")
        .assert_exit_code(0)
        .assert_stdout_contains("No change");
}

#[test]
fn stored_reports_of_other_commands_render_in_the_page() {
    let directory = copy_version_1_files();
    directory
        .run_command("report diff.json run.json compare.json tune.json pressure.json -o page.html")
        .assert_exit_code(0);
    let page = fs::read_to_string(directory.get_path("page.html")).unwrap();
    for text in ["added", "1 run: 1 passed", "The builds ", "ranks above the source as written", "Register pressure"] {
        assert!(page.contains(text), "{text}");
    }
}

#[test]
fn stored_spec_runs_and_stored_budget_passes() {
    let directory = copy_version_1_files();
    assert_eq!(
        directory.run_command("run spec.toml --arch gfx942 --format json").assert_exit_code(0).get_rows("runs")[0]["values_checked"],
        128
    );
    directory
        .run_command("check gfx942.hsaco --budget budget.toml")
        .assert_exit_code(0)
        .assert_stdout_contains("Waived");
}
