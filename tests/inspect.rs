//! `inspect`: filters, output formats and saved reports.

mod common;

use std::process::Stdio;

use common::{CommandOutput, TempDirectory, create_command, run_regscope};
use serde_json::{Value, json};

const GFX942: &str = "fixtures/gfx942.hsaco";

fn inspect_kernels(args: &[&str]) -> Vec<Value> {
    run_regscope(args.iter().chain(&["--format", "json"])).assert_exit_code(0).get_rows("kernels")
}

fn inspect_kernel_names(args: &[&str]) -> Vec<String> {
    inspect_kernels(args).iter().map(|kernel| kernel["name"].as_str().unwrap().to_owned()).collect()
}

/// Writes `report.json`, with one copy of the same kernel for each of `names`.
fn write_report(directory: &TempDirectory, names: impl IntoIterator<Item = String>) {
    let template = inspect_kernels(&[GFX942, "--kernel", "reverse"]).remove(0);
    let renamed = names.into_iter().map(|name| {
        let mut kernel = template.clone();
        (kernel["symbol"], kernel["name"]) = (name.clone().into(), name.into());
        kernel
    });
    directory.write_file(
        "report.json",
        json!({"schema": 1, "kernels": renamed.collect::<Vec<_>>(), "problems": []}).to_string(),
    );
}

#[test]
fn table_lists_the_most_severe_kernel_first() {
    let table = run_regscope([GFX942])
        .assert_exit_code(0)
        .assert_stdout_contains("A dynamic stack makes scratch a lower bound")
        .stdout;
    assert!(table.lines().nth(1).unwrap().ends_with("spilling"), "{table}");
    assert!(table.lines().any(|line| line.contains(">=") && line.ends_with("recursive")), "{table}");
    assert!(table.lines().any(|line| line.ends_with(" axpy<double>")), "{table}");
}

#[test]
fn scratch_usage_is_not_counted_as_spilling() {
    assert_eq!(inspect_kernel_names(&[GFX942, "--spills"]), ["spilling"]);
    assert!(inspect_kernels(&[GFX942, "-k", "indexed"])[0]["scratch_bytes"].as_u64() >= Some(400));
}

#[test]
fn occupancy_uses_the_allocated_vgprs_and_both_counts_are_shown() {
    let capped = &inspect_kernels(&[GFX942, "--kernel", "capped"])[0];
    assert!(capped["vgprs"].as_u64() < Some(8));
    // The smallest multiple of 8 for which three waves exceed 512 VGPRs.
    assert_eq!((&capped["allocated_vgprs"], &capped["occupancy"]["waves_per_simd"]), (&176.into(), &2.0.into()));
    run_regscope([GFX942, "--kernel", "capped"])
        .assert_stdout_contains(" (176)")
        .assert_stdout_contains("cap on waves");
}

#[test]
fn workgroup_mode_is_read_from_the_descriptor() {
    assert_eq!(inspect_kernels(&["fixtures/v5.hsaco"])[0]["mode"], "cu");
    assert_eq!(inspect_kernels(&["fixtures/gfx1100.hsaco"])[0]["mode"], "wgp");
    assert_eq!(inspect_kernels(&[GFX942])[0]["mode"], Value::Null);
}

#[test]
fn block_size_defaults_to_the_launch_bound_or_256() {
    let get_occupancy = |args: &[&str]| inspect_kernels(&[&[GFX942], args].concat()).remove(0)["occupancy"].take();
    assert_eq!(get_occupancy(&["-k", "reverse"])["block"], 128);
    assert_eq!(get_occupancy(&["-k", "indexed"])["block"], 256);
    assert_eq!(get_occupancy(&["-k", "indexed", "--block", "64", "--dynamic-lds", "20000"])["workgroups"], 3);
    assert_eq!(
        get_occupancy(&["-k", "reverse", "--block", "256"])["cannot_launch"],
        "a block of 256 is over its launch bound of 128"
    );
}

#[test]
fn filters_select_kernels_or_list_the_alternatives() {
    assert_eq!(
        inspect_kernel_names(&["fixtures/libhost.so", "--arch", "MI250X", "--kernel", "axpy<d*"]),
        ["axpy<double>(double, double const*, double*)"]
    );
    assert_eq!(inspect_kernel_names(&["fixtures/libhost.so", "--kernel", "reverse"]).len(), 2);
    assert_eq!(inspect_kernels(&["fixtures/generic.hsaco", "--arch", "gfx1102"])[0]["arch"], "gfx11-generic");
    run_regscope(["fixtures/libhost.so", "--arch", "gfx942"])
        .assert_exit_code(2)
        .assert_stderr_contains("no kernels for gfx942; it has gfx1100, gfx90a:xnack-");
    run_regscope(["fixtures/libhost.so", "--kernel", "reverce"])
        .assert_exit_code(2)
        .assert_stderr_contains("did you mean `reverse`?");
}

#[test]
fn sort_order_is_descending_unless_reversed() {
    let get_sorted_vgprs = |extra_args: &[&str]| {
        let sorted = inspect_kernels(&[&[GFX942, "--sort", "vgprs"], extra_args].concat());
        sorted.iter().map(|kernel| kernel["vgprs"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert!(get_sorted_vgprs(&[]).iter().rev().is_sorted());
    assert!(get_sorted_vgprs(&["--reverse"]).is_sorted());
}

#[test]
fn nvidia_kernels_use_nvidia_terminology() {
    let table = run_regscope(["fixtures/plain.fatbin"])
        .assert_exit_code(0)
        .assert_stdout_contains("Registers")
        .assert_stdout_contains("Shared")
        .assert_stdout_contains("Warps")
        .stdout;
    assert!(!table.contains("VGPR") && !table.contains("LDS"), "{table}");
    let axpy = &inspect_kernels(&["fixtures/sm_90a.cubin", "-k", "axpy"])[0];
    assert_eq!(axpy["args"], json!([{"offset": 0, "size": 4}, {"offset": 8, "size": 8}, {"offset": 16, "size": 8}]));
    assert_eq!(inspect_kernels(&["fixtures/sm_90a.cubin", "-k", "reverse"])[0]["max_block"], 128);
}

#[test]
fn only_the_terminal_table_is_truncated() {
    let format_name = |index: usize| format!("k{index}{}", ["", "é", "\"", "\\", "\t"][index % 5]);
    let directory = TempDirectory::new();
    write_report(&directory, (0..3000).map(format_name));
    let count_lines = |args: &[&str]| {
        directory.run_regscope([&["report.json"], args].concat()).assert_exit_code(0).stdout.lines().count()
    };
    assert!(count_lines(&[]) < 30);
    directory.run_regscope(["report.json"]).assert_stdout_contains("2,980 more kernels: --all");
    for args in [&["--all"][..], &["--format", "csv"], &["--format", "markdown"]] {
        assert!(count_lines(args) > 3000, "{args:?}");
    }
    let rows = directory.run_regscope(["report.json", "--format", "json"]).get_rows("kernels");
    assert!(rows.iter().map(|row| row["name"].as_str().unwrap()).eq((0..3000).map(format_name)));

    let mut child = create_command()
        .arg(directory.get_path("report.json"))
        .arg("--all")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn table_fits_an_80_column_terminal() {
    let table =
        CommandOutput::from_command(create_command().arg(GFX942).env("COLUMNS", "80")).assert_exit_code(0).stdout;
    assert!(table.lines().take(8).all(|line| line.chars().count() <= 80), "{table}");
}

#[test]
fn special_characters_in_names_are_escaped() {
    let directory = TempDirectory::new();
    write_report(&directory, ["=cmd|' /C calc'!A0", "red\u{1b}[31m\nline", "<img src=x>|[a](b)"].map(String::from));
    let inspect_with_format = |format| directory.run_regscope(["report.json", "--format", format]).assert_exit_code(0);
    for format in ["table", "csv", "markdown", "json"] {
        assert!(!inspect_with_format(format).stdout.contains('\u{1b}'), "{format}");
    }
    assert_eq!(inspect_with_format("csv").assert_stdout_contains(",'=cmd|").stdout.lines().count(), 4);
    inspect_with_format("markdown").assert_stdout_contains(r"&lt;img src=x&gt;\|\[a\](b)");
}

#[test]
fn saved_report_round_trips_in_every_encoding() {
    let saved =
        run_regscope(["fixtures/libhost.so", GFX942, "fixtures/generic.hsaco", "--format", "json", "--block", "64"])
            .assert_exit_code(0)
            .stdout;
    let pretty = format!("{:#}", serde_json::from_str::<Value>(&saved).unwrap());
    let utf16: Vec<u8> = format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let directory = TempDirectory::new();
    for bytes in [saved.clone().into(), pretty.into(), format!("\u{feff}{}", saved.replace('\n', "\r\n")).into(), utf16]
    {
        directory.write_file("my report", bytes);
        assert_eq!(directory.run_regscope(["my report", "--format", "json"]).assert_exit_code(0).stdout, saved);
    }
}

#[test]
fn invalid_report_is_rejected_with_its_cause() {
    let directory = TempDirectory::new();
    for (text, cause) in [
        (r#"{"schema": 2, "kernels": {"a": 1}}"#, "schema 2"),
        (r#"{"schema": 1, "kernels": [{"arch": "#, "truncated"),
        (r#"{"name": "a package"}"#, "not a report of kernels"),
    ] {
        directory.write_file("report.json", text);
        directory.run_regscope(["report.json"]).assert_exit_code(2).assert_stderr_contains(cause);
    }
}

#[test]
fn source_is_compiled_by_both_compilers_and_errors_are_reported() {
    let directory = TempDirectory::new();
    directory.write_file(
        "my fill.hip",
        "template <class T> __global__ __launch_bounds__(64) void fill(T* p) { p[threadIdx.x] = 1; }",
    );
    let args = ["my fill.hip", "--arch", "gfx942,gfx1100", "--format", "json"];
    let kernels = directory
        .run_regscope([&args[..], &["--with", "rtc,offline", "--kernel", "fill<int>"]].concat())
        .assert_exit_code(0)
        .get_rows("kernels");
    let actual: Vec<Value> = kernels
        .iter()
        .map(|kernel| json!([kernel["arch"], kernel["build"]["compiler"], kernel["name"], kernel["max_block"]]))
        .collect();
    let expected = ["gfx942", "gfx1100"]
        .map(|arch| ["rtc", "offline"].map(|compiler| json!([arch, compiler, "fill<int>(int*)", 64])));
    assert_eq!(actual, expected.concat());
    directory.run_regscope(args).assert_exit_code(2).assert_stderr_contains("--instance");

    directory.write_file("my fill.hip", "\n__global__ void broken() { undeclared(); }");
    let errors = directory.run_regscope(args).assert_exit_code(2).assert_stderr_contains("my fill.hip:2").stderr;
    assert_eq!(errors.matches("use of undeclared").count(), 1, "{errors}");
}
