//! Builds launch specs for the kernels of `small.hip`.

// Each test file is a separate crate, and uses only a subset of these items.
#![allow(dead_code)]

pub mod mock;

use std::fs;

use serde_json::Value;

use crate::common::{CommandOutput, TempDirectory, get_repo_path};

/// A temporary directory with a copy of the files in `tests/launch`.
pub fn create_spec_directory() -> TempDirectory {
    TempDirectory::new().with_files_of("tests/launch")
}

/// A spec for one block of 64 threads. Each of `arguments` is the body of an inline table, and the first is on line 6.
pub fn format_spec(kernel: &str, arguments: &[&str]) -> String {
    let source = get_repo_path("tests/launch/small.hip");
    let arguments: String = arguments.iter().map(|argument| format!("{{ {argument} }},\n")).collect();
    format!("source = {source:?}\nkernel = '{kernel}'\ngrid = [1]\nblock = [64]\narg = [\n{arguments}]\n")
}

/// Replaces the first line of `spec`, which sets `source` or `code_object`, with `line`.
pub fn replace_code_line(line: &str, spec: &str) -> String {
    format!("{line}\n{}", spec.split_once('\n').unwrap().1)
}

/// The code object of `small.hip` for gfx942.
pub fn compile_small_kernels() -> Vec<u8> {
    compile_kernels("small.hip")
}

/// The code object for gfx942 of `file_name` in `tests/launch`.
pub fn compile_kernels(file_name: &str) -> Vec<u8> {
    let directory = TempDirectory::new();
    let source = get_repo_path("tests/launch").join(file_name);
    directory.run_regscope(["compile", source.to_str().unwrap(), "--arch", "gfx942", "-o", "."]).assert_exit_code(0);
    let mut files = fs::read_dir(directory.get_path("")).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    files.find(|bytes| bytes.starts_with(b"\x7fELF")).unwrap()
}

pub fn run_spec_with_flags(spec: &str, flags: &[&str]) -> CommandOutput {
    let directory = create_spec_directory();
    directory.write_file("spec.toml", spec);
    directory.run_regscope(["run", "spec.toml", "--arch", "gfx942", "--device", "emulator"].iter().chain(flags))
}

pub fn run_spec(spec: &str) -> CommandOutput {
    run_spec_with_flags(spec, &[])
}

/// A spec for the kernel `store`, which sets `y[i] = i` for `i < count`.
pub fn format_store_spec(y: &str, count: i32) -> String {
    format_spec("store", &[&format!("name = 'y', type = 'i32', {y}"), &format!("type = 'i32', value = {count}")])
}

/// Asserts that the object `actual` has each key of the object `expected`, with the same value.
#[track_caller]
pub fn assert_has_fields(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[key], value, "`{key}` in {actual:#}");
    }
}
