//! Inputs, kernel selection and messages of `regscope pressure`.

use regscope_analysis::pressure::{DetailLevel, LineTableOrigin, PressureAnalyzer};
use regscope_analysis::{CodeObject, Kernel};

use crate::assembly::{assemble_kernels, repeat_template};
use crate::common::{CommandOutput, TempDirectory};

fn assemble_two_kernels() -> TempDirectory {
    let directory = TempDirectory::new();
    assemble_kernels(&directory, "gfx942", 8, &["v_mov_b32 v1, 0\nds_write_b32 v0, v1\ns_endpgm", "s_endpgm"]);
    directory
}

#[test]
fn binary_without_line_tables_shows_addresses_and_a_hint() {
    let output = assemble_two_kernels().run_regscope(["pressure", "k.hsaco", "--kernel", "k0"]).assert_exit_code(0);
    output.assert_stdout_contains("At most 2 VGPRs are live, at 0x").assert_stdout_contains("-gline-tables-only");
}

#[test]
fn ambiguous_pattern_lists_its_kernels_and_an_unmatched_one_fails() {
    let directory = assemble_two_kernels();
    let output =
        directory.run_regscope(["pressure", "k.hsaco", "--kernel", "k*", "--format", "csv"]).assert_exit_code(0);
    assert_eq!(output.assert_stderr_contains("several kernels").stdout.lines().count(), 3);
    directory
        .run_regscope(["pressure", "k.hsaco", "--kernel", "k7"])
        .assert_exit_code(2)
        .assert_stderr_contains("no kernel matches");
}

#[test]
fn saved_report_is_rejected_because_it_has_no_machine_code() {
    let directory = assemble_two_kernels();
    directory.write_file(
        "saved.json",
        directory.run_regscope(["inspect", "k.hsaco", "--format", "json"]).assert_exit_code(0).stdout,
    );
    directory.run_regscope(["pressure", "saved.json"]).assert_exit_code(2).assert_stderr_contains("no machine code");
}

fn compile_opencl(directory: &TempDirectory, name: &str, source: &str, flags: &[&str]) -> Vec<u8> {
    directory.write_file(name, source);
    let mut clang = std::process::Command::new("clang-22");
    clang.args([
        "-x",
        "cl",
        "-target",
        "amdgcn-amd-amdhsa",
        "-mcpu=gfx942",
        "-nogpulib",
        "-O2",
        name,
        "-o",
        "built.hsaco",
    ]);
    CommandOutput::from_command(clang.args(flags).current_dir(directory.get_path(""))).assert_exit_code(0);
    std::fs::read(directory.get_path("built.hsaco")).unwrap()
}

const SUM_SOURCE: &str = "kernel void sum(volatile global float* x) {
    x += __builtin_amdgcn_workitem_id_x();
    float held[N];
    for (int i = 0; i < N; ++i) held[i] = x[i];
    for (int i = 0; i < N; ++i) x[i] = held[i];
}";

#[test]
fn embedded_line_tables_are_used_and_only_source_files_are_shown() {
    for (name, is_shown) in [("sum.cl", true), ("private.txt", false)] {
        let directory = TempDirectory::new();
        compile_opencl(&directory, name, SUM_SOURCE, &["-DN=8", "-g"]);
        let output = directory
            .run_regscope(["pressure", "built.hsaco", "--kernel", "sum"])
            .assert_exit_code(0)
            .assert_stdout_contains(&format!("{name}:5"));
        assert_eq!(output.stdout.contains("held[i]"), is_shown);
    }
}

#[test]
fn line_tables_from_a_different_build_do_not_change_the_measured_peak() {
    let directory = TempDirectory::new();
    let original = compile_opencl(&directory, "sum.cl", SUM_SOURCE, &["-DN=8"]);
    let original = CodeObject::parse(&original).unwrap();
    for (size, origin, extra_vgprs) in
        [("-DN=8", LineTableOrigin::Added, 0), ("-DN=24", LineTableOrigin::ChangedCode, 16)]
    {
        let debug_build = compile_opencl(&directory, "sum.cl", SUM_SOURCE, &[size, "-gline-tables-only"]);
        let debug_build = CodeObject::parse(&debug_build).unwrap();
        let analyzer = PressureAnalyzer::new(&original).with_lines_from(&debug_build);
        let (pressure, explanation) = analyzer
            .measure_kernels(&Kernel::from_code_object(&original).unwrap(), |_| DetailLevel::Explanation)
            .remove(0)
            .unwrap();
        assert_eq!((pressure.line_tables, pressure.peak_live_vgprs), (origin, 8 + 1));
        assert_eq!(explanation.unwrap().peak_live_vgprs, 8 + 1 + extra_vgprs);
    }
}

#[test]
fn analysis_of_random_machine_code_terminates() {
    let (directory, mut random) = (TempDirectory::new(), fastrand::Rng::with_seed(5));
    // Few random bit patterns are scalar instructions, which determine control flow, so the generator favours them.
    let mut generate_word = || {
        [random.u32(..), 0xbe80_0000 | random.u32(..1 << 23), 0xbf80_0000 | random.u32(..1 << 21) & 0x1f_003f]
            [random.usize(..3)]
    };
    for arch in ["gfx803", "gfx942", "gfx1100", "gfx1250"] {
        let bodies: Vec<String> =
            (0..3).map(|_| (0..200).map(|_| format!(".long {}\n", generate_word())).collect()).collect();
        assemble_kernels(&directory, arch, 8, &bodies);
        assert_eq!(
            directory
                .run_regscope(["pressure", "k.hsaco", "--format", "json"])
                .assert_exit_code(0)
                .get_rows("kernels")
                .len(),
            3
        );
        directory
            .run_regscope(["pressure", "k.hsaco", "--kernel", "k1", "--disassembly"])
            .assert_exit_code(0)
            .assert_stdout_contains("Disassembly");
    }
}

#[test]
fn liveness_is_sound_beyond_the_lane_tracking_depth_limit() {
    let directory = TempDirectory::new();
    let nested_conditions =
        repeat_template(0..60, "v_cmpx_lt_u32 vcc, #, v0\nv_mov_b32 v1, 0\nv_mov_b32 v2, v0\nds_write_b32 v0, v2");
    assemble_kernels(
        &directory,
        "gfx942",
        8,
        &[format!("v_mov_b32 v1, 1\n{nested_conditions}s_mov_b64 exec, -1\nds_write_b32 v0, v1\ns_endpgm")],
    );
    let row = directory
        .run_regscope(["pressure", "k.hsaco", "--kernel", "k0", "--format", "json"])
        .assert_exit_code(0)
        .get_rows("kernels")
        .remove(0);
    let live = row["story"]["live_vgprs"].as_array().unwrap();
    assert!(live[1..live.len() - 1].iter().all(|live| live.as_u64() >= Some(2)), "{live:?}");
}

#[test]
fn builds_of_one_kernel_are_distinguished_by_directory() {
    let directory = TempDirectory::new();
    for build in ["first", "second"] {
        directory.write_file(
            &format!("cache/{build}/k.hsaco"),
            std::fs::read(crate::common::get_repo_path("fixtures/gfx942.hsaco")).unwrap(),
        );
    }
    for command in ["inspect", "pressure"] {
        directory
            .run_command(&format!("{command} cache --kernel spilling"))
            .assert_exit_code(0)
            .assert_stdout_contains("gfx942 in second/k.hsaco");
    }
}
