//! `regscope run` on invalid specs: each gives an error message with the cause, and exit status 2.

mod common;
mod launch;

use launch::{create_spec_directory, format_spec, format_store_spec, replace_code_line, run_spec};

#[test]
fn arguments_must_match_the_kernel_signature() {
    let (y, count) = ("name = 'y', type = 'i32', len = 64", "name = 'count', type = 'i32', value = 1");
    for (kernel, arguments, message) in [
        ("store", &[y][..], "takes 2 argument(s), but the spec has 1"),
        ("store", &[count, y], "argument 1, `count`, is a scalar i32, but `store(int*, int)` takes `int*`"),
        ("store", &["type = 'u32', len = 64", count], "is a buffer of u32"),
        ("store", &[y, "type = 'f32', value = 1"], "is a scalar f32, but `store(int*, int)` takes `int`"),
        ("plain", &[y, "type = 'i64', value = 1"], "of 8 bytes, but `plain` takes a value of 4 bytes"),
        ("plain", &["type = 'u64', value = 0", count], "takes a pointer"),
        ("stor", &[], "there is no kernel `stor`"),
    ] {
        run_spec(&format_spec(kernel, arguments)).assert_exit_code(2).assert_stderr_contains(message);
    }
    // An `extern "C"` symbol does not encode parameter types.
    run_spec(&format_spec("plain", &["type = 'f32', len = 64, expect = { expr = '2' }", "type = 'f32', value = 2"]))
        .assert_exit_code(0);
}

#[test]
fn block_over_the_launch_bound_is_rejected() {
    let buffer = "type = 'f32', len = 256, fill = 0";
    let text = format_spec("maths::axpy<float>", &["type = 'f32', value = 1", buffer, buffer]);
    run_spec(&text.replace("[64]", "[16, 16]"))
        .assert_exit_code(2)
        .assert_stderr_contains("a block of 256 is over its launch bound of 128");
    run_spec(&(text + "dynamic_lds = 70000")).assert_exit_code(2).assert_stderr_contains("cannot be launched");
}

/// A spec for `kernel` in `fixtures/<fixture>`, with one block of 64 threads.
fn format_fixture_spec(fixture: &str, kernel: &str, arguments: &[&str]) -> String {
    let path = common::get_repo_path("fixtures").join(fixture);
    replace_code_line(&format!("code_object = {path:?}"), &format_spec(kernel, arguments))
}

#[test]
fn required_block_must_match_in_every_dimension() {
    run_spec(&format_fixture_spec("handwritten.co", "described", &[]).replace("[64]", "[8, 64]"))
        .assert_exit_code(2)
        .assert_stderr_contains("requires a block of [64, 8, 1], not [8, 64, 1]");
}

#[test]
fn target_unsupported_by_the_emulator_is_an_error() {
    let (directory, buffer) = (create_spec_directory(), "type = 'f32', len = 64, fill = 0");
    let arguments = ["type = 'f32', value = 1", buffer, buffer];
    directory.write_file("spec.toml", format_fixture_spec("gfx1250.hsaco", "axpy<float>", &arguments));
    let output = directory.run_command("run spec.toml --device emulator --format json").assert_exit_code(2);
    assert_eq!(output.assert_stderr_contains("gfx1250").get_rows("runs")[0]["incomplete"], true);
}

#[test]
fn overloaded_kernel_name_is_ambiguous() {
    let directory = create_spec_directory();
    directory.write_file("k.hip", "__global__ void k(int*) {}\n__global__ void k(float*) {}");
    directory.write_file("spec.toml", replace_code_line("source = 'k.hip'", &format_spec("k", &["null = true"])));
    directory
        .run_command("run spec.toml --arch gfx942")
        .assert_exit_code(2)
        .assert_stderr_contains("`k` is ambiguous")
        .assert_stderr_contains("k(float*)");
}

#[test]
fn invalid_entry_is_reported_with_its_line() {
    for (y, message) in [
        ("lne = 64", "unknown key `lne`; did you mean `len`?"),
        ("len = 4, fill = 'randon'", "unknown value `randon`; did you mean `random`?"),
        ("len = 4, fill = { exp = 'i' }", "unknown key `exp`; did you mean `expr`?"),
        ("len = 4, fill = 0.5", "`y`: 0.5 does not fit in i32"),
        ("len = 4, fill = [1, 2]", "`y`: the list has 2 values"),
        ("len = 4, value = 1", "`y`: `value` and `len` are mutually exclusive"),
        ("len = 4, expect = { expr = 'y + 1' }", "`y`: `y` has no `fill`"),
        ("len = 4, expect = { rtol = 0.1 }", "`y`: `expect` takes one of"),
        (
            "len = 4, expect = { file = 'answer.npy' }",
            "`y`: the expected file has shape [2, 5, 7], but the buffer has [4]",
        ),
        ("len = 1000000000000", "`y`: [1000000000000] elements of i32 exceed the limit"),
        ("file = 'weights.npy'", "`y`: the file contains f16, not i32"),
        ("file = 'complex.npy'", "`y`: cannot read complex.npy: its type '<c8'"),
        ("file = 'small.hip'", "`y`: cannot read small.hip: magic not found"),
        ("file = 'absent.npy'", "`y`: cannot read absent.npy"),
    ] {
        run_spec(&format_store_spec(y, 1))
            .assert_exit_code(2)
            .assert_stderr_contains(&format!("spec.toml: line 6: {message}"));
    }
    run_spec(&format_store_spec("len = 1", 1).replace("[64]", "[64, 0]"))
        .assert_exit_code(2)
        .assert_stderr_contains("line 4: expected one to three numbers");
}

#[test]
fn truncated_array_file_is_rejected() {
    let directory = create_spec_directory();
    let bytes = std::fs::read(directory.get_path("image.npy")).unwrap();
    directory.write_file("image.npy", &bytes[..bytes.len() - 1]);
    directory
        .run_regscope(["run", "weighted_scan.toml", "--arch", "gfx942"])
        .assert_exit_code(2)
        .assert_stderr_contains("too short for its shape");
}

#[test]
fn invalid_spec_does_not_stop_other_specs_and_determines_the_exit_status() {
    let directory = create_spec_directory();
    directory.write_file("fails.toml", format_store_spec("len = 64, expect = { expr = '0' }", 64));
    directory.write_file("broken.hip", "__global__ void store(int* y, int) { undeclared(); }");
    directory.write_file("broken.toml", replace_code_line("source = 'broken.hip'", &format_store_spec("len = 1", 1)));
    let output = directory.run_regscope([
        "run",
        "absent.toml",
        "broken.toml",
        "fails.toml",
        "--arch",
        "gfx942",
        "--format",
        "json",
    ]);
    let rows = output
        .assert_exit_code(2)
        .assert_stderr_contains("absent.toml")
        .assert_stderr_contains("undeclared")
        .get_rows("runs");
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["skipped", "failed"]);
}
