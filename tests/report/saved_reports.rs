use std::fs;

use serde_json::json;

use crate::common::{self, CommandOutput, TempDirectory};
use crate::{Tab, build_kernel, generate_report, save_kernels};

const SOURCE: &str = "__global__ void __launch_bounds__(BOUND) fill(int* out) { out[threadIdx.x] = 7; }\n";
const SPEC: &str = r#"
source = "fill.hip"
kernel = "fill"
flags = ["-DBOUND=64"]
grid = [1]
block = [64]
arg = [{ name = "out", type = "i32", len = 64, expect = { expr = "8" } }]
"#;

#[test]
fn diff_chart_shows_old_and_new_side_by_side() {
    let directory = save_kernels([
        build_kernel("gemm(int*)", "gfx942", 128, json!({})),
        build_kernel("gone", "gfx942", 8, json!({})),
    ]);
    directory.write_file(
        "new.json",
        json!({"schema": 1, "kernels": [build_kernel("gemm(int*)", "gfx942", 136, json!({}))]}).to_string(),
    );
    let diff = directory.run_regscope(["diff", "saved.json", "new.json", "--format", "json"]).stdout;
    directory.write_file("diff.json", format!("\u{feff}{diff}"));

    let mut tab = Tab::open_file(&generate_report(&directory, "k.html", &["diff.json"]), "");
    let labels = tab.get_texts("text").join("|");
    assert!(labels.contains("|gfx942 old|128|4|") && labels.contains("|gfx942 new|136|3|+8 VGPRs, 8 over"), "{labels}");
    assert!(labels.ends_with("|gfx942 old|8|8|old only"), "{labels}");
    tab.assert_shows_text("td.bad", "regressed");
    tab.assert_labels_do_not_overlap();
    tab.click_element("nav a");
    tab.assert_shows_text(".card.bad", "1 regressed, 1 removed");
    tab.assert_no_errors_or_requests();

    directory.write_file("cut.json", &diff[..diff.len() / 2]);
    directory
        .run_regscope(["report", "cut.json", "-o", "k.svg"])
        .assert_exit_code(2)
        .assert_stderr_contains("truncated");
}

#[test]
fn runs_comparisons_and_sweeps_get_a_tab_each() {
    let directory = TempDirectory::new();
    let [source, spec] =
        [("fill.hip", SOURCE), ("fill.toml", SPEC)].map(|(name, text)| directory.write_file(name, text));
    let save_report = |name: &str, input, args: &[&str]| {
        let mut command = common::create_command();
        command.env("HIPRTC_COMPILE_OPTIONS_APPEND", "-DBOUND=64").arg(args[0]).arg(input).args(&args[1..]);
        directory.write_file(
            name,
            CommandOutput::from_command(command.args(["--arch", "gfx942", "--format", "json"])).stdout,
        );
    };
    save_report("runs.json", &spec, &["run"]);
    save_report("compare.json", &source, &["compare", "--offline-flags", "-DBOUND=64"]);
    save_report("tune.json", &source, &["tune", "--block", "64,128", "--waves", "1"]);

    let page = generate_report(&directory, "k.html", &["tune.json", "compare.json", "runs.json"]);
    let html = fs::read_to_string(&page).unwrap();
    assert!(!html.contains(directory.get_path("").to_str().unwrap()) && !html.contains("-DBOUND"));
    let mut tab = Tab::open_file(&page, "");
    assert_eq!(tab.get_texts("nav a"), ["Overview", "Kernels 1", "Tuning", "Comparison", "Runs"]);
    assert_eq!(tab.get_texts(".card.bad h3"), ["Runs"]);
    tab.click_element(".card.bad a");
    tab.assert_shows_text("td.bad", "failed");
    for (view, label) in [("saved-0", "block 64, as written"), ("saved-1", "gfx942 offline")] {
        tab.evaluate_expression(&format!("location.hash = 'view={view}'"));
        tab.assert_shows_text("text", label);
        tab.assert_labels_do_not_overlap();
    }
    tab.assert_no_errors_or_requests();
    Tab::open_file(&generate_report(&directory, "k.svg", &["runs.json"]), "").assert_shows_text("text", "fill");
}

#[test]
fn kernels_are_charted_against_device_limits() {
    let directory = save_kernels([
        build_kernel("gemm", "sm_90", 72, json!({"lds_bytes": 50_000})),
        build_kernel("other", "gfx942", 8, json!({})),
    ]);
    let limits = json!({"threads_per_block": 1024, "lds_bytes_per_block": 49_152, "registers_per_block": 65_536});
    let gpu = json!({
        "kind": "cuda", "ordinal": 0, "name": "H100", "arch": {"arch": "sm_90", "features": ""},
        "compute_units": 132, "features": [], "limits": limits,
    });
    directory.write_file(
        "doctor.json",
        json!({"schema": 1, "devices": [gpu], "environment": {"A": "unshared"}}).to_string(),
    );

    let mut tab = Tab::open_file(&generate_report(&directory, "k.svg", &["saved.json", "doctor.json"]), "");
    let labels = tab.get_texts("text").join("|");
    assert!(labels.ends_with("|gemm|H100|72 of 255|18432 of 65536|50000 of 49152|256 of 1024"), "{labels}");
    tab.assert_labels_do_not_overlap();
    assert!(
        !fs::read_to_string(generate_report(&directory, "k.html", &["saved.json", "doctor.json"]))
            .unwrap()
            .contains("unshared")
    );
}

#[test]
fn card_of_a_saved_report_has_a_warning_exactly_if_its_verdict_is_adverse() {
    let directory = save_kernels([build_kernel("gemm", "gfx942", 128, json!({}))]);
    for (name, fields) in [("added.json", json!({})), ("spilling.json", json!({"vgpr_spills": 3}))] {
        let kernels = [build_kernel("gemm", "gfx942", 128, json!({})), build_kernel("extra", "gfx942", 8, fields)];
        directory.write_file(name, json!({"schema": 1, "kernels": kernels}).to_string());
    }
    directory.write_file("fill.hip", SOURCE);
    directory.write_file("wrong.toml", SPEC);
    directory.write_file("right.toml", SPEC.replace(r#"expr = "8""#, r#"expr = "7""#));

    for (command, expected) in [
        ("diff saved.json added.json", false),
        ("diff saved.json spilling.json", true),
        ("run right.toml", false),
        ("run right.toml missing.toml", true),
        ("compare right.toml", false),
        ("compare wrong.toml", true),
        ("compare right.toml --offline-flags -O0", true),
        ("tune right.toml --block 64 --waves 1", false),
        ("tune wrong.toml --block 64 --waves 1", true),
    ] {
        directory
            .write_file("out.json", directory.run_command(&format!("{command} --arch gfx942 --format json")).stdout);
        let html = fs::read_to_string(generate_report(&directory, "k.html", &["out.json"])).unwrap();
        assert_eq!(html.contains(r#"class="card bad""#), expected, "{command}");
    }
}
