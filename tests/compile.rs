//! `regscope compile`: the build matrix, real projects and compiler failures.

mod common;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use common::{CommandOutput, TempDirectory};
use serde_json::json;

const SCALE_SOURCE: &str = "template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= 3; }\n";
const FILL_SOURCE: &str = "__global__ void fill(int* x) { x[threadIdx.x] = 7; }\n";

/// Takes many minutes to compile, with low memory usage.
const SLOW_SOURCE: &str = "constexpr long spin() { long s = 0; for (long i = 0; i < 1L << 40; i++) s ^= i; return s; }
    __global__ void slow(long* x) { constexpr long s = spin(); *x = s; }\n";
const NO_STEP_LIMIT: &str = "-fconstexpr-steps=4000000000";

fn list_file_names(directory: &TempDirectory, name: &str) -> Vec<String> {
    let entries = fs::read_dir(directory.get_path(name)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn read_elf_notes(directory: &TempDirectory, name: &str) -> CommandOutput {
    CommandOutput::from_command(Command::new("llvm-readelf-22").arg("--notes").arg(directory.get_path(name)))
        .assert_exit_code(0)
}

/// A regscope command with `TMPDIR` set to `tmp` in `directory`.
fn create_command_with_tmpdir(directory: &TempDirectory, arguments: &[&str]) -> Command {
    fs::create_dir_all(directory.get_path("tmp")).unwrap();
    let mut command = common::create_command();
    command.current_dir(directory.get_path("")).env("TMPDIR", directory.get_path("tmp")).args(arguments);
    command
}

#[test]
fn each_build_is_an_unbundled_code_object_with_a_unique_file_name() {
    let directory = TempDirectory::new();
    directory.write_file("scale.hip", SCALE_SOURCE);
    let instances = ["--instance", "scale<int>", "--instance", "scale<unsigned>"];
    let arguments = ["compile", "scale.hip", "--arch", "gfx90a:xnack+", "--with", "rtc,offline", "-o", "out"];
    directory.run_regscope(arguments.iter().chain(&instances)).assert_exit_code(0);

    assert_eq!(list_file_names(&directory, "out").len(), 4);
    for compiler in ["rtc", "offline"] {
        for (instance, symbol) in [("int", "_Z5scaleIiEvPT_"), ("unsigned", "_Z5scaleIjEvPT_")] {
            let name = format!("out/scale.gfx90a_xnack+.{compiler}.scale_{instance}.hsaco");
            read_elf_notes(&directory, &name).assert_stdout_contains(symbol).assert_stdout_contains("gfx90a:xnack+");
        }
    }
}

#[test]
fn same_named_sources_and_sweep_values_get_separate_files() {
    let directory = TempDirectory::new();
    let source = "__global__ void __launch_bounds__(BOUND) k() {}";
    directory.write_file("a/k.hip", source);
    directory.write_file("b/k.hip", source);
    directory
        .run_regscope([
            "compile",
            "a/k.hip",
            "b/k.hip",
            "--arch",
            "gfx942",
            "--sweep",
            "BOUND=64,(64),128",
            "-o",
            "out",
        ])
        .assert_exit_code(0);
    assert_eq!(list_file_names(&directory, "out").len(), 6);
    read_elf_notes(&directory, "out/b_k_hip.gfx942.rtc.BOUND=128.hsaco")
        .assert_stdout_contains(".max_flat_workgroup_size: 128");
}

#[test]
fn source_with_bom_crlf_and_latin_1_compiles_with_both_compilers() {
    let directory = TempDirectory::new();
    directory.write_file("my kernels/bound.h", "\u{feff}#define BOUND 192\r\n#include <hip/hip_runtime.h>\r\n");
    directory.write_file(
        "my kernels/k $1.HIP",
        b"\xef\xbb\xbf#include \"bound.h\"\r\n// \xe9\r\n__global__ void __launch_bounds__(BOUND) k() {}",
    );
    directory
        .run_regscope(["compile", "my kernels/k $1.HIP", "--arch", "MI300X", "--with", "RTC,offline", "-o", "out"])
        .assert_exit_code(0);
    for compiler in ["rtc", "offline"] {
        read_elf_notes(&directory, &format!("out/k_1.gfx942.{compiler}.hsaco"))
            .assert_stdout_contains(".max_flat_workgroup_size: 192");
    }
}

#[test]
fn source_with_host_code_is_built_offline() {
    let directory = TempDirectory::new();
    directory.write_file(
        "main.cpp",
        "#include <hip/hip_runtime.h>
        #include <hip/hip_fp16.h>
        #include <hip/hip_bf16.h>
        #include <cassert>
        #include <vector>
        template <class T> __global__ void widen(float* y, const T* x) { assert(y); y[threadIdx.x] = x[threadIdx.x]; }
        int main() {
            std::vector<float> host(64);
            widen<__half><<<1, 64>>>(host.data(), nullptr);
            widen<__hip_bfloat16><<<1, 64>>>(host.data(), nullptr);
            return hipDeviceSynchronize();
        }",
    );
    let arguments = ["compile", "main.cpp", "--arch", "gfx1100", "-o", "out", "--format", "json"];
    let objects = directory
        .run_regscope(arguments)
        .assert_exit_code(0)
        .assert_stderr_contains("built offline")
        .get_rows("objects");
    assert_eq!((&objects[0]["kernels"], &objects[0]["compiler"]["with"]), (&json!(2), &json!("offline")));
    directory
        .run_regscope(arguments.iter().chain(&["--with", "rtc"]))
        .assert_exit_code(2)
        .assert_stderr_contains("hint: ");
}

#[test]
fn compilation_database_provides_per_file_flags() {
    let directory = TempDirectory::new();
    directory.write_file("include/bound.h", "#define BOUND (WAVES * 64)");
    directory.write_file(
        "k.cpp",
        "#include <hip/hip_runtime.h>\n#include <bound.h>\n__global__ void __launch_bounds__(BOUND) k() {}",
    );
    directory.write_file("build/flags.rsp", "-I../include");
    let command = "clang++ @flags.rsp -DWAVES=3 -O2 --offload-arch=gfx90a -o k.o -x hip -c ../k.cpp";
    let build_entry =
        |file, command| json!({"directory": directory.get_path("build"), "file": file, "command": command});
    let database = json!([build_entry("../k.cpp", command), build_entry("../host.cpp", "g++ -c ../host.cpp")]);
    directory.write_file("build/compile_commands.json", database.to_string());

    directory.run_regscope(["compile", "build/compile_commands.json", "-o", "out"]).assert_exit_code(0);
    read_elf_notes(&directory, "out/k.gfx90a.offline.hsaco").assert_stdout_contains(".max_flat_workgroup_size: 192");
}

#[test]
fn newer_clang_builds_newer_targets() {
    let directory = TempDirectory::new();
    directory.write_file("fill.hip", FILL_SOURCE);
    directory
        .run_regscope([
            "compile",
            "fill.hip",
            "--arch",
            "gfx950,gfx1250",
            "--offline-compiler",
            "clang-22",
            "-o",
            "out",
        ])
        .assert_exit_code(0);
    read_elf_notes(&directory, "out/fill.gfx950.offline.hsaco").assert_stdout_contains(".wavefront_size: 64");
    read_elf_notes(&directory, "out/fill.gfx1250.offline.hsaco").assert_stdout_contains(".wavefront_size: 32");
}

#[test]
fn compile_error_reports_the_source_location_once() {
    let directory = TempDirectory::new();
    directory.write_file("typo.hip", "// A kernel.\n__global__ void k(int* x) { *x = undeclared; }");
    let output =
        directory.run_regscope(["compile", "typo.hip", "--arch", "gfx90a,gfx942", "-o", "out"]).assert_exit_code(2);
    assert_eq!(output.stderr.matches("typo.hip:2:34: error: use of undeclared identifier").count(), 1, "{output:?}");
    assert!(!output.stderr.contains("regscope_unit") && !output.stderr.contains("comgr"), "{output:?}");

    directory.write_file("scale.hip", SCALE_SOURCE);
    directory
        .run_regscope(["compile", "scale.hip", "--arch", "gfx942", "-o", "out"])
        .assert_exit_code(2)
        .assert_stderr_contains("--instance");
    directory
        .run_regscope(["compile", "absent.hip", "--arch", "gfx942", "-o", "out"])
        .assert_exit_code(2)
        .assert_stderr_contains("absent.hip");
}

#[test]
fn hiprtc_crash_fails_only_one_build() {
    let directory = TempDirectory::new();
    directory.write_file("fill.hip", FILL_SOURCE);
    let arguments = ["compile", "fill.hip", "--arch", "gfx9999,gfx1030:xnack+,gfx942", "-o", "out", "--jobs", "1"];
    let output =
        CommandOutput::from_command(&mut create_command_with_tmpdir(&directory, &arguments)).assert_exit_code(2);
    output
        .assert_stderr_contains("cannot build for gfx9999")
        .assert_stderr_contains("gfx1030 has no target feature xnack+");
    assert_eq!(list_file_names(&directory, "out"), ["fill.gfx942.rtc.hsaco"]);

    let arguments = ["compile", "fill.hip", "--arch", "gfx942", "-o", "out", "--", "-mllvm", "-no-such-flag"];
    CommandOutput::from_command(&mut create_command_with_tmpdir(&directory, &arguments))
        .assert_exit_code(2)
        .assert_stderr_contains("hiprtc crashed")
        .assert_stderr_contains("-no-such-flag");
    assert_eq!(list_file_names(&directory, "tmp"), [""; 0]);
}

#[test]
fn compile_is_terminated_at_the_timeout() {
    let directory = TempDirectory::new();
    directory.write_file("slow.hip", SLOW_SOURCE);
    let arguments =
        ["compile", "slow.hip", "--arch", "gfx942", "-o", "out", "--compile-timeout", "1", "--", NO_STEP_LIMIT];
    CommandOutput::from_command(&mut create_command_with_tmpdir(&directory, &arguments))
        .assert_exit_code(2)
        .assert_stderr_contains("timed out after 1 s");
    assert_eq!(list_file_names(&directory, "tmp"), [""; 0]);
}

#[test]
fn sigint_leaves_no_workers_or_temporary_directories() {
    let directory = TempDirectory::new();
    directory.write_file("slow.hip", SLOW_SOURCE);
    let arguments = [
        "compile",
        "slow.hip",
        "--arch",
        "gfx942",
        "--with",
        "rtc,offline",
        "--jobs",
        "2",
        "-o",
        "out",
        "--",
        NO_STEP_LIMIT,
    ];
    let mut child =
        create_command_with_tmpdir(&directory, &arguments).process_group(0).stdout(Stdio::null()).spawn().unwrap();

    // `directory` is the working directory of all four processes: regscope, two workers and clang.
    let working_directory = directory.get_path("").canonicalize().unwrap();
    let is_in_working_directory =
        |process: &fs::DirEntry| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == working_directory);
    let count_processes = || fs::read_dir("/proc").unwrap().flatten().filter(is_in_working_directory).count();
    let wait_until = |condition: &dyn Fn() -> bool| {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !condition() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(20));
        }
        condition()
    };
    let has_started = wait_until(&|| count_processes() >= 4);
    CommandOutput::from_command(Command::new("sh").args(["-c", &format!("kill -INT -{}", child.id())]))
        .assert_exit_code(0);
    child.wait().unwrap();
    assert!(has_started && wait_until(&|| count_processes() == 0));
    assert_eq!(list_file_names(&directory, "tmp"), [""; 0]);
}
