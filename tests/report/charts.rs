use std::fs;

use serde_json::{Value, json};

use crate::common::TempDirectory;
use crate::{Tab, build_kernel, generate_report, save_kernels};

#[test]
fn bar_row_shows_the_steps_the_limit_and_the_excess_vgprs() {
    let spilling = json!({"vgpr_spills": 12, "scratch_bytes": 52});
    let directory =
        save_kernels([build_kernel("gemm", "gfx942", 136, json!({})), build_kernel("gemm", "gfx1100", 256, spilling)]);
    let labels = Tab::open_file(&generate_report(&directory, "k.svg", &["saved.json"]), "").get_texts("text").join("|");
    // The steps match clang's `Occupancy` comments. On gfx1100, only whole workgroups of 8 waves count.
    assert!(labels.contains("|gemm|8|7|6|5|4|3|2|1|gfx942|136|3|8 over a step|"), "{labels}");
    assert!(labels.ends_with("|16|12|10|8|6|4|gfx1100|256|4|12 spills"), "{labels}");
    assert!(labels.contains("|Steps, in waves per SIMD|Limit per thread|Spills|VGPRs per thread|"), "{labels}");
}

#[test]
fn nvidia_charts_use_nvidia_terminology() {
    let directory = save_kernels([build_kernel("gemm", "sm_90", 72, json!({}))]);
    let labels = Tab::open_file(&generate_report(&directory, "k.svg", &["saved.json"]), "").get_texts("text").join("|");
    // 65,536 registers fit three blocks of 256 threads with 72 registers per thread.
    assert!(
        labels.contains("|sm_90|72|24|") && labels.contains("warps per SM") && !labels.contains("VGPR"),
        "{labels}"
    );
}

#[test]
fn labels_do_not_overlap_or_overflow() {
    let format_long_name =
        |index: u32| format!("{}::k<{}{index}>(int*)", "W".repeat(300), "Wide<WWW, 漢字>, ".repeat(120));
    let architectures = ["gfx900", "gfx942", "gfx1100", "gfx1250", "gfx11-generic", "gfx9999", "sm_90"];
    let build_extreme_kernel = |index: u32| {
        let changes = json!({
            "file": format!("{}{}.so", "W".repeat(200), index % 3), "lds_bytes": index % 5 * 17_000,
            "vgpr_spills": index % 2 * 4_000_000_000, "max_block": 32 + index % 7 * 96, "allocated_vgprs": 128,
        });
        build_kernel(&format_long_name(index / 9), architectures[index as usize % 7], 1 + index % 300, changes)
    };
    let single_kernel = [build_kernel("k", "gfx90a", 0, json!({}))];
    let unknown_kernels = [
        build_kernel("k", "gfx942", u32::MAX, json!({})),
        build_kernel("k", "gfx942", 1, json!({"vgprs": Value::Null})),
    ];
    for directory in
        [save_kernels(single_kernel), save_kernels(unknown_kernels), save_kernels((0..630).map(build_extreme_kernel))]
    {
        for chart in ["registers", "occupancy", "spread"] {
            Tab::open_file(&generate_report(&directory, "k.svg", &["saved.json", "--chart", chart]), "")
                .assert_labels_do_not_overlap();
        }
    }
}

#[test]
fn library_gets_a_distribution_chart_and_truncation_is_reported() {
    let directory =
        save_kernels((0..100).map(|index| build_kernel(&format!("k{index}"), "gfx942", 1 + index, json!({}))));
    let mut tab = Tab::open_file(&generate_report(&directory, "k.svg", &["saved.json"]), "");
    let labels = tab.get_texts("text").join("|");
    drop(tab);
    // 64 VGPRs or fewer fill every wave slot.
    assert!(labels.contains("|100 kernels|median 50, most 100|") && labels.ends_with("|36|64"), "{labels}");
    let get_bar_labels = |directory| {
        Tab::open_file(&generate_report(directory, "k.svg", &["saved.json", "--chart", "registers"]), "")
            .get_texts("text")
    };
    assert!(get_bar_labels(&directory).contains(&"k0".to_owned()));
    let larger = save_kernels((0..300).map(|index| build_kernel(&format!("k{index}"), "gfx942", 1 + index, json!({}))));
    assert!(get_bar_labels(&larger)[1].starts_with("The worst 48 of 300"));
}

#[test]
fn png_includes_rendered_text() {
    let render_png = |name| {
        let directory = save_kernels([build_kernel(name, "gfx942", 8, json!({}))]);
        fs::read(generate_report(&directory, "K.PNG", &["saved.json"])).unwrap()
    };
    let (first, second) = (render_png("first"), render_png("second"));
    assert!(first.starts_with(b"\x89PNG\r\n\x1a\n"));
    assert!(first != second, "PNGs with different labels must differ");
}

#[test]
fn invalid_input_reports_its_cause_and_preserves_the_output_file() {
    let directory = TempDirectory::new();
    let old = directory.write_file("k.svg", "old");
    directory
        .run_regscope(["report", "missing.so", "-o", "k.svg"])
        .assert_exit_code(2)
        .assert_stderr_contains("missing.so");
    assert_eq!(fs::read_to_string(old).unwrap(), "old");

    let directory = save_kernels([build_kernel("k", "gfx9999", 8, json!({}))]);
    let assert_fails =
        |args: &[&str]| directory.run_regscope([&["report", "saved.json", "-o"], args].concat()).assert_exit_code(2);
    assert_fails(&["k.pdf"]).assert_stderr_contains(".html, .svg or .png");
    assert_fails(&["no/such/k.svg"]).assert_stderr_contains("no/such/k.svg");
    assert_fails(&["k.svg", "--chart", "occupancy"]).assert_stderr_contains("occupancy is known");
    assert_fails(&["k.svg", "--chart", "pressure"]).assert_stderr_contains("binary or a source");
    assert_fails(&["k.svg", "--chart", "sweep"]).assert_stderr_contains("regscope tune");
    assert_fails(&["k.html", "--chart", "spread"]).assert_stderr_contains("--chart");
}
