//! A verdict covers only what was examined: no false pass, no leak and no lost data.

mod ci_output;
#[path = "../common/mod.rs"]
mod common;
mod comparisons;
mod inputs;
mod launches;
mod metrics;
mod pairing;
mod resources;
mod sharing;
mod staleness;

use std::process::Command;

use serde_json::{Value, json};

use common::{CommandOutput, TempDirectory, get_repo_path};

/// Keeps 400 values live simultaneously, which exceeds the VGPRs per thread under the default launch bound.
const SPILLING_BODY: &str = "{
    float held[400];
    _Pragma(\"unroll\") for (int i = 0; i < 400; i++) held[i] = data[i];
    _Pragma(\"unroll\") for (int i = 0; i < 400; i++) data[i] = held[399 - i];
}";

fn read_fixture(name: &str) -> Vec<u8> {
    std::fs::read(get_repo_path("fixtures").join(name)).unwrap()
}

fn create_directory(files: &[(&str, &str)]) -> TempDirectory {
    let directory = TempDirectory::new();
    files.iter().for_each(|(name, text)| _ = directory.write_file(name, text));
    directory
}

/// Runs another program in `directory`, and asserts that it succeeds.
fn run_program(directory: &TempDirectory, line: &str) -> CommandOutput {
    let arguments = shlex::split(line).unwrap();
    CommandOutput::from_command(Command::new(&arguments[0]).args(&arguments[1..]).current_dir(directory.get_path("")))
        .assert_exit_code(0)
}

/// Saves the JSON report of `line` as `name`.
fn save_report(directory: &TempDirectory, name: &str, line: &str) {
    directory.write_file(name, directory.run_command(&format!("{line} --format json")).stdout);
}

/// A kernel of a schema 1 report, with `overrides` for some fields.
fn build_kernel(name: &str, overrides: Value) -> Value {
    let mut kernel = json!({
        "file": "lib.so", "arch": "gfx942", "name": name, "symbol": name, "vgprs": 64, "sgprs": 16, "vgpr_spills": 0,
        "sgpr_spills": 0, "scratch_bytes": 0, "dynamic_stack": false, "lds_bytes": 0, "wave_size": 64, "max_block": 256,
    });
    overrides.as_object().unwrap().iter().for_each(|(field, value)| kernel[field] = value.clone());
    kernel
}

fn format_report(kernels: &[Value]) -> String {
    json!({"schema": 1, "kernels": kernels}).to_string()
}

fn check_against_baseline(old: &[Value], new: &[Value], flags: &str) -> CommandOutput {
    create_directory(&[("old.json", &format_report(old)), ("new.json", &format_report(new))])
        .run_command(&format!("check new.json --baseline old.json {flags}"))
}
