//! `regscope verify`: the built-in suite.

mod common;

use std::fs;
use std::process::Command;

use common::{CommandOutput, TempDirectory, get_repo_path, run_regscope};
use serde_json::Value;

fn run_verify(flags: &[&str]) -> Vec<Value> {
    let command = ["verify", "--device", "emulator", "--format", "json"];
    TempDirectory::new().run_regscope(command.iter().chain(flags)).assert_exit_code(0).get_rows("runs")
}

#[test]
fn suite_passes_on_cdna_and_rdna() {
    let rows = run_verify(&["--arch", "gfx942,gfx1100", "--with", "rtc"]);
    let specs = fs::read_dir(get_repo_path("kernels"))
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().path().extension().unwrap() == "toml");
    assert_eq!(rows.len(), 2 * specs.count());
    let (passed, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["status"] == "passed");
    assert!(passed.len() >= 2 * 30 && passed.iter().all(|row| row["values_checked"] != 0));
    let others: Vec<_> = others.iter().map(|row| [&row["kernel"], &row["arch"]]).collect();
    assert_eq!(others, [["gemm_mfma_f16", "gfx1100"], ["gemm_mfma_f32", "gfx1100"], ["gemm_wmma", "gfx942"]]);
}

#[test]
fn default_matrix_has_both_compilers_and_three_architectures() {
    let output = run_regscope(["verify", "--device", "emulator", "--kernel", "vector_add<int>"]).assert_exit_code(0);
    let lines: Vec<Vec<&str>> = output.stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(lines[0], ["arch", "limit", "rtc", "VGPRs", "offline", "VGPRs", "kernel"]);
    for (line, arch) in lines[1..].iter().zip(["gfx90a", "gfx942", "gfx1100"]) {
        assert_eq!([line[0], line[2], line[4]], [arch, "passed", "passed"]);
    }
    output.assert_stdout_contains("6 runs: 6 passed, on the emulator.");
}

#[test]
fn saturation_kernel_metrics_match_llvm_readelf() {
    let rows = run_verify(&["--kernel", "saturation"]);
    assert_eq!(rows.len(), 6);
    for row in &rows {
        let metrics = ["vgprs", "scratch_bytes"].map(|metric| &row["resources"][metric]);
        assert_eq!(metrics, if row["arch"] == "gfx1100" { [253, 3108] } else { [512, 2068] }, "{row}");
        assert_eq!((&row["status"], &row["values_checked"]), (&"passed".into(), &131_072.into()));
    }

    let directory = TempDirectory::new();
    let source = get_repo_path("kernels/saturation.hip");
    directory.run_regscope(["compile", source.to_str().unwrap(), "--arch", "gfx1100", "-o", "."]).assert_exit_code(0);
    let objects = fs::read_dir(directory.get_path("")).unwrap().map(|entry| entry.unwrap().path());
    let notes = CommandOutput::from_command(Command::new("llvm-readelf-22").arg("--notes").args(objects))
        .stdout
        .replace(' ', "");
    assert!(notes.contains(".vgpr_count:253") && notes.contains(".private_segment_fixed_size:3108"), "{notes}");
}

#[test]
fn low_vgpr_count_fails_the_saturation_check() {
    let directory = TempDirectory::new();
    directory.write_file("matmul.hip", fs::read(get_repo_path("kernels/matmul.hip")).unwrap());
    directory.write_file(
        "spec.toml",
        format!("vgprs_within = 20\n{}", fs::read_to_string(get_repo_path("kernels/matmul.toml")).unwrap()),
    );
    directory
        .run_regscope(["run", "spec.toml", "--arch", "gfx942"])
        .assert_exit_code(1)
        .assert_stdout_contains("VGPRs, not 492 to 512");
}
