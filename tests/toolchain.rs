//! Toolchain discovery and `regscope doctor`.

mod common;

use std::fs;
use std::os::unix::fs::symlink;

use common::{CommandOutput, TempDirectory};
use regscope_analysis::Vendor;
use regscope_rtc::Toolchain;
use serde_json::json;

#[test]
fn doctor_tests_both_compilers_and_lists_their_targets() {
    let rocm =
        common::run_regscope(["doctor", "--format", "json"]).assert_exit_code(0).get_rows("toolchains").remove(0);
    assert_eq!(rocm["missing"], json!([]));
    let compilers = rocm["compilers"].as_array().unwrap();
    assert_eq!(compilers.len(), 2);
    for compiler in compilers {
        assert_eq!(compiler["works"], true);
        assert!(compiler["targets"].as_array().unwrap().contains(&json!("gfx942")), "{compiler}");
    }
}

#[test]
fn invalid_toolchain_path_is_reported() {
    let directory = TempDirectory::new();
    let source = directory.write_file("k.hip", "__global__ void k() {}");
    let create_compile_command = || {
        let mut command = common::create_command();
        command.arg("compile").arg(&source).args(["--arch", "gfx942", "-o"]).arg(directory.get_path("out"));
        command
    };
    CommandOutput::from_command(create_compile_command().env("ROCM_PATH", directory.get_path("")))
        .assert_exit_code(2)
        .assert_stderr_contains("ROCM_PATH")
        .assert_stderr_contains("regscope setup");
    CommandOutput::from_command(create_compile_command().args(["--rocm", "absent"]))
        .assert_exit_code(2)
        .assert_stderr_contains("absent (from --rocm)");
    CommandOutput::from_command(create_compile_command().args(["--offline-compiler", "clang-0"]))
        .assert_exit_code(2)
        .assert_stderr_contains("clang-0 was not found");
    directory
        .run_regscope(["doctor", "--rocm", "absent", "--cuda", "absent"])
        .assert_exit_code(2)
        .assert_stdout_contains("regscope setup --cuda");
}

#[test]
fn offline_build_without_headers_matches_hiprtc() {
    let directory = TempDirectory::new();
    let full_toolchain = Toolchain::find(Vendor::Amd, None).unwrap();
    fs::create_dir_all(directory.get_path("prefix/bin")).unwrap();
    symlink(full_toolchain.root.join("lib"), directory.get_path("prefix/lib")).unwrap();
    symlink(full_toolchain.root.join("bin/clang"), directory.get_path("prefix/bin/clang")).unwrap();
    directory.write_file(
        "k.hip",
        "#include <hip/hip_runtime.h>\n__global__ void k(float* x) { x[threadIdx.x] = sqrtf(*x) * warpSize; }",
    );

    let arguments = ["compile", "k.hip", "--arch", "gfx1100", "--rocm", "prefix", "--with", "rtc,offline", "-o", "out"];
    let objects =
        directory.run_regscope(arguments.iter().chain(&["--format", "json"])).assert_exit_code(0).get_rows("objects");
    assert!(objects[1]["compiler"]["headers"].as_str().unwrap().starts_with("built into hiprtc"));
    let [rtc, offline] = ["rtc", "offline"]
        .map(|compiler| fs::read(directory.get_path(&format!("out/k.gfx1100.{compiler}.hsaco"))).unwrap());
    let get_text_section = |bytes| regscope_analysis::CodeObject::parse(bytes).unwrap().find_section(".text").unwrap();
    assert_eq!(get_text_section(&rtc), get_text_section(&offline));
}

#[cfg(feature = "setup")]
#[test]
fn repeated_setup_needs_no_channel_and_failed_setup_leaves_no_toolchain() {
    let directory = TempDirectory::new();
    let create_setup_command = || {
        let mut command = common::create_command();
        command.args(["setup", "--channel"]).arg(directory.get_path("absent"));
        command
    };
    CommandOutput::from_command(&mut create_setup_command())
        .assert_exit_code(0)
        .assert_stdout_contains("already installed");
    CommandOutput::from_command(create_setup_command().env("REGSCOPE_HOME", directory.get_path("home")))
        .assert_exit_code(2)
        .assert_stderr_contains("--channel");
    assert!(!directory.get_path("home/rocm").exists());
}
