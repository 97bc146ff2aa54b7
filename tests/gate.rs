//! `diff` and `check`.

mod common;

use common::{CommandOutput, TempDirectory};
use serde_json::{Value, json};

/// A kernel of a saved report, with `overrides` for some fields. regscope computes its occupancy on load.
fn build_kernel(name: &str, overrides: Value) -> Value {
    let mut kernel = json!({
        "file": "lib.so", "arch": "gfx942", "features": "", "name": name, "symbol": name, "vgprs": 64, "agprs": 0, "sgprs": 16,
        "vgpr_spills": 0, "sgpr_spills": 0, "scratch_bytes": 0, "dynamic_stack": false, "lds_bytes": 0, "wave_size": 64, "max_block": 256,
    });
    overrides.as_object().unwrap().iter().for_each(|(field, value)| kernel[field] = value.clone());
    kernel
}

fn build_default_kernel(name: &str) -> Value {
    build_kernel(name, json!({}))
}

fn write_reports(old: &[Value], new: &[Value]) -> TempDirectory {
    let directory = TempDirectory::new();
    for (name, kernels) in [("old.json", old), ("new.json", new)] {
        directory.write_file(name, json!({"schema": 1, "kernels": kernels, "problems": []}).to_string());
    }
    directory
}

fn run_in_directory(directory: &TempDirectory, command: &str) -> CommandOutput {
    directory.run_regscope(command.split(' '))
}

fn check_against_baseline(old: &[Value], new: &[Value], flags: &str) -> CommandOutput {
    run_in_directory(&write_reports(old, new), format!("check new.json --baseline old.json {flags}").trim_end())
}

/// Runs `diff`, and formats each change as "kind name".
fn list_changes(old: &[Value], new: &[Value]) -> Vec<String> {
    let format_change = |change: &Value| {
        let name = change["new"]["name"].as_str().or(change["old"]["name"].as_str());
        format!("{} {}", change["kind"].as_str().unwrap(), name.unwrap())
    };
    run_in_directory(&write_reports(old, new), "diff old.json new.json --format json")
        .assert_exit_code(0)
        .get_rows("changes")
        .iter()
        .map(format_change)
        .collect()
}

fn check_against_budget(kernels: &[Value], text: &str, flags: &str) -> CommandOutput {
    let directory = write_reports(&[], kernels);
    directory.write_file("budget.toml", text);
    run_in_directory(&directory, format!("check new.json --budget budget.toml {flags}").trim_end())
}

#[test]
fn each_regression_fails_unless_its_threshold_allows_it() {
    for (before, after, message, threshold) in [
        (json!({"vgprs": 128}), json!({"vgprs": 129}), "waves per SIMD 4 -> 3", "--allow-waves-lost 1"),
        (json!({"vgpr_spills": 2}), json!({"vgpr_spills": 5}), "spills 2 -> 5", "--allow-spills 3"),
        (json!({"sgpr_spills": 9}), json!({"vgpr_spills": 1}), "VGPR spills 0 -> 1", "--allow-spills 1"),
        (json!({}), json!({"scratch_bytes": 16}), "scratch 0 -> 16", "--allow-scratch 16"),
    ] {
        let (old, new) = ([build_kernel("k()", before)], [build_kernel("k()", after)]);
        check_against_baseline(&old, &new, "").assert_exit_code(1).assert_stdout_contains(message);
        check_against_baseline(&old, &new, threshold).assert_exit_code(0);
        check_against_baseline(&new, &new, "").assert_exit_code(0).assert_stdout_contains("No change");
    }
    check_against_baseline(&[build_default_kernel("k()")], &[build_kernel("k()", json!({"dynamic_stack": true}))], "")
        .assert_exit_code(1);
}

#[test]
fn violation_json_has_its_kind_severity_and_values() {
    let assert_finding = |output: CommandOutput, list: &str, expected: Value| {
        let violations = output.get_rows(list);
        assert_eq!(violations.len(), 1, "{expected}");
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&violations[0][key], value, "{key} of {expected}");
        }
    };
    for (overrides, expected) in [
        (
            json!({"scratch_bytes": 16}),
            json!({"kind": "regression", "metric": "scratch_bytes", "old_value": 0.0, "new_value": 16.0}),
        ),
        (
            json!({"sgpr_spills": 3}),
            json!({"kind": "spill_regression", "counter": "spills", "old_value": 0, "new_value": 3}),
        ),
        (json!({"dynamic_stack": true}), json!({"kind": "dynamic_stack", "severity": "error", "against": "baseline"})),
    ] {
        let (old, new) = ([build_default_kernel("k()")], [build_kernel("k()", overrides)]);
        assert_finding(check_against_baseline(&old, &new, "--format json"), "violations", expected);
    }
    let check_json = |budget| check_against_budget(&[build_default_kernel("k()")], budget, "--format json");
    assert_finding(
        check_json("\n[[rule]]\nmax_vgprs = 32"),
        "violations",
        json!({"kind": "limit_exceeded", "against": "budget", "value": 64.0, "limit": 32.0, "rule_line": 2}),
    );
    assert_finding(
        check_json("[[rule]]\nmax_vgprs = 32\n[[waiver]]\nmax_vgprs = 64\nreason = 'faster'"),
        "waived",
        json!({"kind": "limit_exceeded", "severity": "warning", "waived": "faster"}),
    );
}

#[test]
fn vgpr_increase_without_occupancy_loss_is_reported_and_passes() {
    let (old, new) = (
        [build_kernel("k()", json!({"vgprs": 100}))],
        [build_kernel("k()", json!({"vgprs": 128})), build_default_kernel("added()")],
    );
    check_against_baseline(&old, &new, "")
        .assert_exit_code(0)
        .assert_stdout_contains("VGPRs 100 -> 128")
        .assert_stdout_contains("added");
    check_against_baseline(&old, &new, "--allow-vgprs 8").assert_exit_code(1);
}

#[test]
fn new_kernel_with_spills_fails() {
    check_against_baseline(
        &[build_default_kernel("k()")],
        &[build_default_kernel("k()"), build_kernel("added()", json!({"vgpr_spills": 3}))],
        "",
    )
    .assert_exit_code(1)
    .assert_stdout_contains("new kernel with 3 spills");
}

#[test]
fn check_is_an_error_when_nothing_can_be_evaluated() {
    let kernels = [build_default_kernel("k()")];
    check_against_baseline(&kernels, &[build_default_kernel("other(int*)")], "")
        .assert_exit_code(2)
        .assert_stderr_contains("shares no kernel");
    check_against_baseline(&kernels, &[build_kernel("k()", json!({"arch": "gfx90a"}))], "")
        .assert_exit_code(2)
        .assert_stderr_contains("shares no kernel");
    check_against_baseline(&kernels, &[], "").assert_exit_code(2).assert_stderr_contains("no kernels");
    check_against_baseline(&[], &kernels, "").assert_exit_code(2).assert_stderr_contains("no kernels");
    check_against_baseline(&kernels, &[build_kernel("k()", json!({"vgpr_spills": null, "sgpr_spills": null}))], "")
        .assert_exit_code(2)
        .assert_stderr_contains("recorded in the baseline, but not in the input");
    check_against_baseline(
        &[build_default_kernel("k()"), build_kernel("k()", json!({"arch": "gfx90a"}))],
        &kernels,
        "--arch gfx90a,gfx942",
    )
    .assert_exit_code(2)
    .assert_stderr_contains("no kernels for gfx90a");
    let build_for_unknown_target = |vgprs| [build_kernel("k()", json!({"arch": "gfx1399", "vgprs": vgprs}))];
    check_against_baseline(&build_for_unknown_target(64), &build_for_unknown_target(65), "")
        .assert_exit_code(2)
        .assert_stderr_contains("occupancy of gfx1399 is unknown");
    run_in_directory(&write_reports(&kernels, &kernels), "check new.json missing.so --baseline old.json")
        .assert_exit_code(2);
    run_in_directory(&write_reports(&kernels, &kernels), "check new.json").assert_exit_code(2);

    check_against_budget(&kernels, "[[rule]]\nkernel = \"flash*\"\nmax_vgprs = 1", "")
        .assert_exit_code(2)
        .assert_stderr_contains("line 1: the rule for kernel \"flash*\"");
    check_against_budget(&kernels, "", "").assert_exit_code(2).assert_stderr_contains("no [[rule]]");
    check_against_budget(&kernels, "[[rule]]\nkernel = \"k\"", "")
        .assert_exit_code(2)
        .assert_stderr_contains("sets no limit");
    check_against_budget(&[build_kernel("k()", json!({"sgpr_spills": null}))], "[[rule]]\nmax_spills = 0", "")
        .assert_exit_code(2)
        .assert_stderr_contains("unknown");
    check_against_budget(
        &[build_kernel("k()", json!({"dynamic_stack": true}))],
        "[[rule]]\nmax_scratch_bytes = 99",
        "",
    )
    .assert_exit_code(2)
    .assert_stderr_contains("unknown");
}

#[test]
fn template_instances_are_paired_and_overloads_are_distinguished() {
    let build_with_scratch = |name| build_kernel(name, json!({"scratch_bytes": 8}));
    assert_eq!(
        list_changes(&[build_default_kernel("k(int*)")], &[build_with_scratch("k(float, int*)")]),
        ["regressed k(float, int*)"]
    );
    assert_eq!(
        list_changes(&[build_default_kernel("k<1>(int*)")], &[build_with_scratch("k<2>(int*)")]),
        ["regressed k<2>(int*)"]
    );
    let overloads = [build_default_kernel("k(int*)"), build_default_kernel("k(float*)")];
    assert_eq!(
        list_changes(&overloads, &[build_with_scratch("k(double*)"), build_default_kernel("k(int*)")]),
        ["added k(double*)", "removed k(float*)"]
    );
    assert_eq!(
        list_changes(&overloads, &[build_with_scratch("k(float*, int)"), build_default_kernel("k(int*)")]),
        ["regressed k(float*, int)"]
    );
}

#[test]
fn builds_with_different_target_features_are_paired() {
    let build_with_features = |features| build_kernel("k()", json!({"features": features}));
    assert_eq!(list_changes(&[build_with_features("xnack-")], &[build_with_features("")]), ["changed k()"]);
    assert_eq!(
        list_changes(&[build_with_features("")], &[build_with_features("xnack-"), build_with_features("xnack+")]),
        ["added k()", "changed k()"]
    );
    run_in_directory(
        &write_reports(
            &[build_with_features("")],
            &[build_with_features(""), build_kernel("k()", json!({"arch": "gfx950"}))],
        ),
        "diff old.json new.json",
    )
    .assert_stdout_contains("Architectures added: gfx950");
}

#[test]
fn duplicate_symbols_are_paired_by_equal_metrics_first() {
    let build_with_vgprs = |vgprs| build_kernel("k()", json!({"vgprs": vgprs}));
    assert_eq!(
        list_changes(
            &[build_with_vgprs(32), build_with_vgprs(200), build_with_vgprs(90)],
            &[build_with_vgprs(90), build_with_vgprs(32), build_with_vgprs(200)]
        ),
        [""; 0]
    );
    assert_eq!(
        list_changes(&[build_with_vgprs(32), build_with_vgprs(200)], &[build_with_vgprs(200), build_with_vgprs(130)]),
        ["regressed k()"]
    );
}

#[test]
fn diff_lists_new_spills_first() {
    let old = ["a()", "b()", "c()", "d()", "e()"].map(build_default_kernel);
    let changed = [
        ("a()", json!({"sgprs": 20})),
        ("b()", json!({"vgprs": 200})),
        ("c()", json!({"vgpr_spills": 1})),
        ("d()", json!({})),
    ];
    let new = changed.map(|(name, overrides)| build_kernel(name, overrides));
    assert_eq!(list_changes(&old, &new), ["regressed c()", "regressed b()", "changed a()", "removed e()"]);
}

#[test]
fn rules_are_cumulative_and_waivers_override_limits() {
    const RULES: &str = "\u{feff}[[rule]]\r\narch = \"GFX9*\"\r\nmax_spills = 0\r\n\r\n[[rule]]\r\nkernel = \"flash*\"\r\narch = \"MI300X\"\r\nmax_vgprs = 128\r\n";
    let format_waiver =
        |limit| format!("{RULES}[[waiver]]\nkernel = \"flash<256*\"\nmax_spills = {limit}\nreason = \"faster so\"\n");
    let build_kernels = |vgprs, spills| {
        [
            build_kernel("flash<256>(int*)", json!({"vgprs": vgprs, "vgpr_spills": spills})),
            build_kernel("k()", json!({"vgprs": 200})),
        ]
    };
    check_against_budget(&build_kernels(128, 0), RULES, "").assert_exit_code(0);
    check_against_budget(&build_kernels(129, 0), RULES, "")
        .assert_exit_code(1)
        .assert_stdout_contains("129 VGPRs, against max_vgprs = 128 (budget.toml line 5)");
    check_against_budget(&build_kernels(128, 5), RULES, "").assert_exit_code(1);
    check_against_budget(&build_kernels(128, 5), &format_waiver(5), "")
        .assert_exit_code(0)
        .assert_stdout_contains("faster so");
    check_against_budget(&build_kernels(128, 6), &format_waiver(5), "")
        .assert_exit_code(1)
        .assert_stdout_contains("past the waiver's 5");
    check_against_budget(&build_kernels(129, 5), &format_waiver(5), "").assert_exit_code(1);
    check_against_budget(&build_kernels(128, 0), &format_waiver(5), "")
        .assert_exit_code(0)
        .assert_stderr_contains("line 9: the waiver for kernel \"flash<256*\" on \"*\" is no longer needed");
    check_against_budget(&build_kernels(128, 0), "[[rule]]\nmin_waves_per_simd = 4", "")
        .assert_exit_code(1)
        .assert_stdout_contains("2 waves per SIMD");
    check_against_budget(&build_kernels(128, 0), &format!("{RULES}[[waiver]]\nmax_spills = 5"), "")
        .assert_exit_code(2)
        .assert_stderr_contains("line 9: a waiver needs a reason");
    check_against_budget(&build_kernels(128, 0), "[[rule]]\nmax_vgpr = 1", "")
        .assert_exit_code(2)
        .assert_stderr_contains("line 2: unknown key `max_vgpr`; did you mean `max_vgprs`?");
}

#[test]
fn generated_budget_passes_its_input_and_fails_a_new_spill() {
    let directory = TempDirectory::new();
    let fixtures = ["gfx942.hsaco", "plain.fatbin", "libhost.so"]
        .map(|name| common::get_repo_path("fixtures").join(name).display().to_string());
    let check_with_flags = |flags: [&str; 2]| {
        directory.run_regscope(["check"].into_iter().chain(fixtures.iter().map(String::as_str)).chain(flags))
    };
    check_with_flags(["--write-budget", "budget.toml"]).assert_exit_code(0);
    assert_eq!(check_with_flags(["--budget", "budget.toml"]).assert_exit_code(0).stderr, "");
    check_with_flags(["--write-budget", "budget.toml"]).assert_exit_code(2).assert_stderr_contains("exists");
    directory.write_file(
        "more.json",
        json!({"schema": 1, "kernels": [build_kernel("k()", json!({"vgpr_spills": 1}))]}).to_string(),
    );
    check_with_flags(["--budget=budget.toml", "more.json"]).assert_exit_code(1);
}

#[test]
fn markdown_fits_a_pull_request_comment() {
    let format_name = |index| format!("k{index}<{}>()", "<&|>".repeat(500));
    let build_side = |spills| {
        (0..500).map(|index| build_kernel(&format_name(index), json!({"vgpr_spills": spills}))).collect::<Vec<_>>()
    };
    let comment = check_against_baseline(&build_side(0), &build_side(1), "--format markdown")
        .assert_exit_code(1)
        .assert_stdout_contains("500 violations")
        .stdout;
    assert!(comment.len() < 65_536);
}

const TABLE_SOURCE: &str = "\
#ifndef INDEX
#define INDEX 3
#endif
__global__ void lookup(float* data PARAMETER) {
    float table[80];
    for (int i = 0; i < 80; ++i) table[i] = data[i * 64 + threadIdx.x] * data[i];
    data[threadIdx.x] = table[INDEX];
}
";

fn create_table_sources(prelude: &str) -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file("old.hip", format!("#define PARAMETER\n{TABLE_SOURCE}"));
    directory.write_file("src/new 1,2.hip", format!("{prelude}\n{TABLE_SOURCE}"));
    directory
}

fn check_sources(directory: &TempDirectory, format: &str) -> CommandOutput {
    directory.run_regscope([
        "check",
        "src/new 1,2.hip",
        "--baseline",
        "old.hip",
        "--arch",
        "gfx942,gfx1100",
        "--format",
        format,
    ])
}

#[test]
fn dynamic_array_index_fails_the_check_on_compiled_sources() {
    check_sources(&create_table_sources("#define PARAMETER"), "table").assert_exit_code(0);
    for (prelude, architectures) in [
        ("#define PARAMETER\n#define INDEX threadIdx.y", &["gfx1100", "gfx942"][..]),
        ("#define PARAMETER , int at\n#define INDEX at", &["gfx1100", "gfx942"]),
        ("#define PARAMETER\n#ifdef __gfx1100__\n#define INDEX threadIdx.y\n#endif", &["gfx1100"]),
    ] {
        let violations =
            check_sources(&create_table_sources(prelude), "json").assert_exit_code(1).get_rows("violations");
        let scratch = violations.iter().filter(|violation| violation["metric"] == "scratch_bytes");
        let mut failed: Vec<&str> = scratch.map(|violation| violation["kernel"]["arch"].as_str().unwrap()).collect();
        failed.sort_unstable();
        assert_eq!(failed, architectures, "{prelude}");
    }
}

#[test]
fn ci_formats_report_the_kernel_source_line() {
    let directory = create_table_sources("#define PARAMETER\n#define INDEX threadIdx.y");
    check_sources(&directory, "github")
        .assert_exit_code(1)
        .assert_stdout_contains("::error file=src/new 1%2C2.hip,line=6,title=regscope max_scratch_bytes::lookup on ");
    check_sources(&directory, "junit")
        .assert_exit_code(1)
        .assert_stdout_contains(r#"tests="2" failures="2" errors="0""#)
        .assert_stdout_contains("<failure message=");
    let sarif = check_sources(&directory, "sarif").assert_exit_code(1).parse_json();
    let expected_location = json!({"artifactLocation": {"uri": "src/new%201%2C2.hip"}, "region": {"startLine": 6}});
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"], expected_location);
    let report = check_sources(&directory, "json").assert_exit_code(1).parse_json();
    assert_eq!(report["passed"], false);
    assert_eq!(report["violations"][0]["location"], json!({"file": "src/new 1,2.hip", "line": 6, "column": null}));

    directory
        .run_regscope(["compile", "src/new 1,2.hip", "--arch", "gfx942", "--with", "offline", "-o", "out", "--", "-g"])
        .assert_exit_code(0);
    directory.write_file("budget.toml", "[[rule]]\nmax_scratch_bytes = 0");
    let sarif =
        run_in_directory(&directory, "check out --budget budget.toml --format sarif").assert_exit_code(1).parse_json();
    // With debug info, the location is the kernel's first statement.
    let expected_location =
        json!({"artifactLocation": expected_location["artifactLocation"], "region": {"startLine": 7}});
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"], expected_location);
}

#[test]
fn diff_reports_changed_mode_flags_and_compiler() {
    let directory = create_table_sources("");
    let save_report = |name, flags: &str| {
        directory.write_file(
            name,
            run_in_directory(&directory, &format!("old.hip --arch gfx1100 --format json {flags}"))
                .assert_exit_code(0)
                .stdout,
        )
    };
    save_report("wgp.json", "--with rtc");
    save_report("cu.json", "-- -mcumode");
    save_report("offline.json", "--with offline");
    run_in_directory(&directory, "diff wgp.json cu.json")
        .assert_exit_code(0)
        .assert_stdout_contains("WGP mode -> CU mode")
        .assert_stdout_contains("(none) -> -mcumode");
    run_in_directory(&directory, "diff wgp.json offline.json")
        .assert_exit_code(0)
        .assert_stdout_contains("The compiler changed: hiprtc");
    let recompiled = run_in_directory(&directory, "old.hip --arch gfx1100 --format json --no-cache").stdout;
    assert_eq!(recompiled, std::fs::read_to_string(directory.get_path("wgp.json")).unwrap());
}
