//! `regscope run`: launches, output checks and reports.

mod common;
mod launch;

use std::fs;

use common::TempDirectory;
use launch::{
    assert_has_fields, compile_small_kernels, create_spec_directory, format_spec, format_store_spec, replace_code_line,
    run_spec, run_spec_with_flags,
};
use regscope_analysis::CodeObject;
use regscope_launch::RunFinding;
use serde_json::json;

const MATRIX: [&str; 4] = ["--arch", "gfx90a,gfx942,gfx1100", "--with", "rtc,offline"];

fn replace_in_file(directory: &TempDirectory, name: &str, from: &str, to: &str) {
    let text = fs::read_to_string(directory.get_path(name)).unwrap();
    assert!(text.contains(from));
    directory.write_file(name, text.replace(from, to));
}

#[test]
fn numpy_reference_passes_on_every_build_and_one_changed_value_fails() {
    let directory = create_spec_directory();
    let run_matrix = || directory.run_regscope(["run", "weighted_scan.toml", "--format", "json"].iter().chain(&MATRIX));
    let rows = run_matrix().assert_exit_code(0).get_rows("runs");
    assert_eq!(rows.len(), 6);
    for row in rows {
        assert_eq!([&row["status"], &row["mode"], &row["kernel"]], ["passed", "direct", "weighted_scan"]);
        assert_eq!(row["values_checked"], 70);
        assert!(row["launch_seconds"].as_f64().unwrap() > 0.0);
    }

    replace_in_file(&directory, "weighted_scan.toml", "answer.npy", "answer_changed.npy");
    for row in run_matrix().assert_exit_code(1).get_rows("runs") {
        assert_eq!(row["status"], "failed");
        assert!(
            row["reason"].as_str().unwrap().starts_with("sums: 1 of 70 values differ\n  [52] (1, 2, 3) is "),
            "{row}"
        );
    }
}

#[test]
fn saved_output_matches_numpy() {
    let directory = create_spec_directory();
    let save_keys = "shape = [2, 5, 7]\nsave = 'sums-{arch}.npy'";
    replace_in_file(&directory, "weighted_scan.toml", "len = 70", save_keys);
    directory.run_regscope(["run", "weighted_scan.toml", "--arch", "gfx942"]).assert_exit_code(0);
    let [actual, expected] =
        ["sums-gfx942.npy", "answer_f32.npy"].map(|name| fs::read(directory.get_path(name)).unwrap());
    assert_eq!(actual[actual.len() - 280..], expected[expected.len() - 280..]);
    let header = String::from_utf8_lossy(&actual[..actual.len() - 280]).replace(' ', "");
    assert!(header.contains("'descr':'<f4'") && header.contains("'shape':(2,5,7"), "{header}");

    replace_in_file(&directory, "weighted_scan.toml", "sums-{arch}.npy", "./answer.npy");
    directory
        .run_regscope(["run", "weighted_scan.toml", "--arch", "gfx942"])
        .assert_exit_code(2)
        .assert_stderr_contains("would overwrite");
}

#[test]
fn patched_machine_code_changes_the_result() {
    let (directory, mut code) = (TempDirectory::new(), compile_small_kernels());
    let run_code_object = |code: &[u8], expression: &str| {
        let sum = format!("name = 'sum', type = 'f32', len = 64, expect = {{ expr = '{expression}' }}");
        let inputs =
            ["name = 'x', type = 'f32', len = 64, fill = 'iota'", "name = 'y', type = 'f32', len = 64, fill = 3"];
        let text = format_spec("add", &[inputs[0], inputs[1], &sum]);
        directory.write_file("add.toml", replace_code_line("code_object = 'add.hsaco'", &text));
        directory.write_file("add.hsaco", code);
        directory.run_regscope(["run", "add.toml"])
    };
    run_code_object(&code, "x + y").assert_exit_code(0);

    // VOP2 has its opcode in bits 25 to 30: 1 is v_add_f32, and 5 is v_mul_f32.
    let object = CodeObject::parse(&code).unwrap();
    let kernel = object.read_kernels().unwrap().iter().find(|kernel| kernel.metadata.name.starts_with("add(")).unwrap();
    let text = object.get_kernel_code(kernel).unwrap();
    let decoder = regscope_isa::Decoder::new("gfx942", 64).unwrap();
    let is_add = |instruction: regscope_isa::Instruction| instruction.get_op() == regscope_isa::Op::V_ADD_F32;
    let (offset, _) =
        decoder.decode_instructions(text).find(|(_, instruction)| instruction.is_some_and(is_add)).unwrap();
    let top_byte = text.as_ptr().addr() - code.as_ptr().addr() + offset + 3;
    code[top_byte] ^= (1 ^ 5) << 1;
    run_code_object(&code, "x + y").assert_exit_code(1).assert_stdout_contains("[0] is 0.0, expected 3.0");
    run_code_object(&code, "x * y").assert_exit_code(0);
}

#[test]
fn failure_reports_the_mismatch_count_and_the_first_ten() {
    let output =
        run_spec(&format_store_spec("shape = [8, 8], expect = { expr = 'i < 20 ? i : -i' }", 64)).assert_exit_code(1);
    let output = output
        .assert_stdout_contains("y: 44 of 64 values differ")
        .assert_stdout_contains("[20] (2, 4) is 20, expected -20")
        .assert_stdout_contains("[29] (3, 5)");
    assert!(!output.stdout.contains("[30]"));
}

#[test]
fn unwritten_output_fails() {
    run_spec(&format_store_spec("len = 64, expect = { expr = 'i < 60 ? i : 0' }", 60))
        .assert_exit_code(1)
        .assert_stdout_contains("[60] is never written, expected 0");
    // Expecting the default poison value or a NaN does not make an unwritten output pass.
    run_spec(&format_store_spec("len = 64, expect = { expr = '0xa5a5a5a5' }", 0))
        .assert_exit_code(1)
        .assert_stdout_contains("(64 never written)");
    for expect in ["expr = 'nan'", "kernel = 'idle'"] {
        run_spec(&format_spec("idle", &[&format!("type = 'f32', len = 4, expect = {{ {expect} }}")]))
            .assert_exit_code(1)
            .assert_stdout_contains("4 never written");
    }
}

#[test]
fn expect_mismatch_requires_a_difference() {
    run_spec(&format_store_spec("len = 64, expect = { expr = 'i + 1' }, expect_mismatch = true", 64))
        .assert_exit_code(0);
    run_spec(&format_store_spec("len = 64, expect = { expr = 'i' }, expect_mismatch = { expr = '0' }", 64))
        .assert_exit_code(0);
    run_spec(&(format_store_spec("len = 64, expect = { expr = 'i' }", 64) + "expect_mismatch = true"))
        .assert_exit_code(1)
        .assert_stdout_contains("all 64 values match");
    run_spec(&format_store_spec("len = 64, expect_mismatch = { expr = 'i' }", 10))
        .assert_exit_code(1)
        .assert_stdout_contains("never written");
}

#[test]
fn spec_without_expectations_is_reported_as_unchecked() {
    run_spec(&format_store_spec("len = 64", 64)).assert_exit_code(0).assert_stdout_contains("nothing was checked");
}

fn format_axpy_spec(element: &str, instance: &str, a: &str, expect: &str) -> String {
    let a = format!("name = 'a', type = '{element}', value = {a}");
    let x = format!("name = 'x', type = '{element}', len = 64, fill = 'random'");
    let y = format!("name = 'y', type = '{element}', len = 64, fill = 'random', expect = {{ {expect} }}");
    format_spec(&format!("maths::axpy<{instance}>"), &[&a, &x, &y])
}

#[test]
fn tolerances_and_reference_kernels_determine_the_status() {
    let run_f32 = |expect| run_spec(&format_axpy_spec("f32", "float", "0.3", expect));
    run_f32("kernel = 'axpy_serial', block = [1]").assert_exit_code(0);
    run_f32("kernel = 'axpy_serial', block = [1], grid = [3]").assert_exit_code(1);
    run_f32("expr = '(a * x + y) * 1.000001'").assert_exit_code(1);
    run_f32("expr = '(a * x + y) * 1.000001', rtol = 2e-6").assert_exit_code(0);
    run_f32("expr = '(a * x + y) * 1.000001', ulps = 2").assert_exit_code(1);
    run_f32("expr = 'a * x + y + 0.01', atol = 0.011").assert_exit_code(0);
}

#[test]
fn comparison_of_64_bit_integers_is_exact() {
    let run_u64 = |expect| run_spec(&format_axpy_spec("u64", "unsigned long long", "0xfedcba9876543211", expect));
    run_u64("expr = 'a * x + y'").assert_exit_code(0);
    run_u64("expr = 'a * x + y + (i == 7)'").assert_exit_code(1).assert_stdout_contains("1 of 64");
}

#[test]
fn structs_and_globals_are_passed_to_the_kernel() {
    let arguments_and_globals = "
        [[arg]]
        name = 'job'
        field = [
            { name = 'offset', type = 'i16', value = -7 },
            { name = 'span', field = [
                { name = 'step', type = 'i8', value = 3 },
                { name = 'data', type = 'i64', len = 64, expect = { expr = '-7 + job.span.step * i + 2 * table[i % 4]' } },
            ] },
            { name = 'scale', type = 'f32', value = [9, 2], align = 8 },
            { name = 'optional', null = true },
        ]
        [[global]]
        name = 'table'
        type = 'i32'
        value = [10, 20, 30, 40]
        [[global]]
        name = 'calls'
        type = 'u32'
        value = 5
        expect = { values = [69] }";
    let text = format_spec("from_struct", &[]).replace("arg = [\n]", arguments_and_globals);
    assert_eq!(
        run_spec_with_flags(&text, &["--format", "json"]).assert_exit_code(0).get_rows("runs")[0]["values_checked"],
        65
    );
    run_spec(&text.replace("40]", "40, 50]"))
        .assert_exit_code(2)
        .assert_stderr_contains("`table` holds 16 bytes, but the spec provides 20");
    run_spec(&text.replace("'calls'", "'cals'"))
        .assert_exit_code(2)
        .assert_stderr_contains("no `__device__` or `__constant__` variable `cals`");
    run_spec(&text.replace("{ name = 'optional', null = true },", ""))
        .assert_exit_code(2)
        .assert_stderr_contains("is a struct of 32 bytes");
}

#[test]
fn fault_is_reported_with_its_location() {
    let rows = run_spec_with_flags(&format_store_spec("len = 63", 64), &["--format", "json"])
        .assert_exit_code(1)
        .get_rows("runs");
    assert_eq!([&rows[0]["status"], &rows[0]["device"]], ["fault", "emulator"]);
    let reason = rows[0]["reason"].as_str().unwrap();
    for substring in ["offset 252 of y", "small.hip:15", "workgroup (0, 0, 0)", "lane 63"] {
        assert!(reason.contains(substring), "{reason}");
    }
    let finding = &rows[0]["findings"][0];
    assert_has_fields(finding, json!({"kind": "out_of_bounds", "buffer": "y", "offset": 252, "lane": 63}));
    assert_eq!(finding["location"]["line"], 15);
    assert!(finding["location"]["file"].as_str().unwrap().ends_with("small.hip"), "{finding}");
}

#[test]
fn each_failed_check_has_a_finding() {
    let format_spec_with =
        |y: &str, count, top_level: &str| format_store_spec(&format!("len = 64, {y}"), count) + top_level;
    let passing = "expect = { expr = 'i' }";
    for (spec, status, expected) in [
        (
            format_spec_with("expect = { expr = 'i < 20 ? i : 0' }", 60, ""),
            "failed",
            json!({"kind": "output_mismatch", "buffer": "y", "offset": 80, "mismatch_count": 44, "unwritten_count": 4}),
        ),
        (format_spec_with(passing, 64, "expect_mismatch = true"), "failed", json!({"kind": "missing_mismatch"})),
        (format_spec_with(passing, 64, "expect_spills = true"), "failed", json!({"kind": "missing_spills"})),
        (
            format_spec_with(passing, 64, "vgprs_within = 12"),
            "failed",
            json!({"kind": "vgpr_count_out_of_range", "minimum": 500, "maximum": 512}),
        ),
        (
            format_spec_with("expect = { kernel = 'plain', block = [65] }", 64, ""),
            "fault",
            json!({"kind": "out_of_bounds", "reference_kernel": "plain", "offset": 256}),
        ),
    ] {
        let rows = run_spec_with_flags(&spec, &["--format", "json"]).assert_exit_code(1).get_rows("runs");
        assert_eq!(rows[0]["status"], status);
        assert_has_fields(&rows[0]["findings"][0], expected);
        let findings: Vec<RunFinding> = serde_json::from_value(rows[0]["findings"].clone()).unwrap();
        assert_eq!(json!(findings), rows[0]["findings"]);
    }
}

#[test]
fn register_check_alone_passes_a_run() {
    let spec = format_store_spec("len = 64", 64) + "vgprs_within = 511";
    let rows = run_spec_with_flags(&spec, &["--format", "json"]).assert_exit_code(0).get_rows("runs");
    assert_has_fields(&rows[0], json!({"status": "passed", "values_checked": 0}));
}

#[test]
fn kernel_is_terminated_at_the_timeout() {
    let run_spin = |flag| {
        run_spec_with_flags(
            &format_spec("spin", &[&format!("type = 'i32', len = 1, fill = {flag}")]),
            &["--timeout", "0.5"],
        )
    };
    run_spin(0).assert_exit_code(1).assert_stdout_contains("timed out after 500ms");
    run_spin(1).assert_exit_code(0);
}

#[test]
fn printf_output_is_shown_and_json_stays_valid() {
    let greet = format_spec("greet", &["type = 'i32', len = 4, fill = [5, 6, 7, 8]"]);
    run_spec(&greet).assert_exit_code(0).assert_stdout_contains("thread 3 reads 8");
    assert_eq!(run_spec_with_flags(&greet, &["--format", "json"]).get_rows("runs")[0]["printed"], "thread 3 reads 8\n");
}

#[test]
fn flags_and_paths_are_relative_to_the_spec() {
    let directory = TempDirectory::new();
    directory.write_file("a földer/include/value.h", "#define VALUE (BASE + 1)");
    directory.write_file("a földer/k.hip", "#include <value.h>\n__global__ void k(int* y) { *y = VALUE; }");
    let text = "\u{feff}source = 'k.hip'\nkernel = 'k'\nflags = ['-Iinclude', '-DBASE=4']\ngrid_per_cu = 1\nblock = [1]\n\
                [[arg]]\ntype = 'i32'\nlen = 1\nexpect = { values = [5] }\n";
    directory.write_file("a földer/k.toml", text.replace('\n', "\r\n"));
    directory
        .run_regscope(["run", "a földer/k.toml", "--arch", "GFX942"])
        .assert_exit_code(0)
        .assert_stdout_contains("1 passed");
}
