//! A launch passes only if something was checked, and loses no data.

use std::fs;

use crate::common::TempDirectory;
use crate::create_directory;

const SOURCE: &str = "#ifndef GAIN\n#define GAIN 2\n#endif
extern \"C\" __global__ void scale(int* y) { if (GAIN == 0) __builtin_trap(); y[threadIdx.x] *= GAIN; }
extern \"C\" __global__ void copy(void*) {}";

/// A spec with the keys of `header`, and one buffer `y` with the keys of `buffer`.
fn format_spec(kernel: &str, header: &str, buffer: &str) -> String {
    format!("source = 'k.hip'\nkernel = '{kernel}'\ngrid = [1]\nblock = [4]\n{header}\n[[arg]]\nname = 'y'\n{buffer}")
}

fn create_project(header: &str, buffer: &str) -> TempDirectory {
    let spec = format_spec("scale", header, &format!("type = 'i32'\nlen = 4\nfill = 1\n{buffer}"));
    create_directory(&[("k.hip", SOURCE), ("k.toml", &spec)])
}

#[test]
fn launch_with_no_expectation_is_unchecked() {
    for (buffer, status) in [("", "unchecked"), ("expect = { expr = '2' }", "passed")] {
        let runs = create_project("", buffer)
            .run_command("run k.toml --arch gfx942 --format json")
            .assert_exit_code(0)
            .get_rows("runs");
        assert_eq!(runs[0]["status"], status);
    }
}

#[test]
fn misspelt_architecture_in_requires_is_an_error() {
    let run_with_requirements = |requires: &str| {
        create_project(&format!("requires = [{requires}]"), "").run_command("run k.toml --arch gfx942,gfx1100")
    };
    run_with_requirements("'gfx942', 'gfx11OO'").assert_exit_code(2).assert_stderr_contains("did you mean `gfx1100`?");
    run_with_requirements("'gfx942', 'gfx21*'")
        .assert_exit_code(2)
        .assert_stderr_contains("matches no known architecture");
    run_with_requirements("'gfx942', 'gfx12*', 'sm_90a'").assert_exit_code(0).assert_stdout_contains("1 skipped");
}

#[test]
fn save_that_would_overwrite_data_is_rejected_before_any_launch() {
    for (buffer, flags, cause) in [
        ("save = 'k.hip'", "", "not a .npy file"),
        ("save = './k.toml'", "", "not a .npy file"),
        ("save = 'y_{arch}.npy'\nexpect = { file = 'y_gfx942.npy' }", "", "a file that this spec reads"),
        ("save = 'y.npy'", "--with rtc,offline", "another run"),
        ("save = 'y_{arch}.npy'", "--sweep GAIN=2,3", "another run"),
    ] {
        let directory = create_project("", buffer);
        assert_eq!(
            directory
                .run_command(&format!("run k.toml --arch gfx942 {flags}"))
                .assert_exit_code(2)
                .assert_stderr_contains(cause)
                .stdout,
            ""
        );
        assert_eq!(fs::read_to_string(directory.get_path("k.hip")).unwrap(), SOURCE);
        assert_eq!(fs::read_dir(directory.get_path("")).unwrap().count(), 2);
    }
    let directory = create_project("", "save = 'y.{variant}.npy'");
    directory.run_command("run k.toml --arch gfx942 --sweep GAIN=2,3").assert_exit_code(0);
    for gain in [2_i32, 3] {
        assert!(fs::read(directory.get_path(&format!("y.GAIN={gain}.npy"))).unwrap().ends_with(&gain.to_le_bytes()));
    }
}

#[test]
fn spec_reads_the_output_of_an_earlier_spec_in_the_same_invocation() {
    let directory = create_project("", "save = 'y.npy'");
    directory.write_file("next.toml", format_spec("copy", "", "file = 'y.npy'\nexpect = { expr = '2' }"));
    let run_specs = |arguments: &str| directory.run_command(&format!("run {arguments} --arch gfx942"));
    run_specs("k.toml next.toml").assert_exit_code(0);
    run_specs("k.toml next.toml -DGAIN=3").assert_exit_code(1);
    run_specs("k.toml next.toml").assert_exit_code(0);
    run_specs("k.toml next.toml -DGAIN=0").assert_exit_code(2).assert_stderr_contains("did not save in this run");
    run_specs("next.toml k.toml").assert_exit_code(2).assert_stderr_contains("has read its old contents");
}

#[test]
fn save_preserves_nan_payloads() {
    // Signaling NaNs with payloads.
    for (element, bits, expected) in [
        ("f32", "(unsigned)0x7f800123", &0x7f80_0123_u32.to_le_bytes()[..]),
        ("f16", "(unsigned short)0xfc12", &0xfc12_u16.to_le_bytes()),
        ("bf16", "(unsigned short)0x7f81", &0x7f81_0000_u32.to_le_bytes()),
    ] {
        let source = format!("extern \"C\" __global__ void k(void* y) {{ *(decltype({bits})*)y = {bits}; }}");
        let spec = format_spec("k", "", &format!("type = '{element}'\nlen = 1\nsave = 'y.npy'"));
        let directory = create_directory(&[("k.hip", &source), ("k.toml", &spec)]);
        directory.run_command("run k.toml --arch gfx942").assert_exit_code(0);
        assert!(fs::read(directory.get_path("y.npy")).unwrap().ends_with(expected), "{element}");
    }
}

#[test]
fn printf_output_is_complete_or_marked_as_truncated() {
    let source = "extern \"C\" __global__ void k(int* y) { if (threadIdx.x == 0) { printf(\"%20000d|\\n\", 7); printf(\"%*d\", 1 << 30, 7); } }";
    let directory = create_directory(&[("k.hip", source), ("k.toml", &format_spec("k", "", "null = true"))]);
    let runs = directory.run_command("run k.toml --arch gfx942 --format json").assert_exit_code(0).get_rows("runs");
    let printed = runs[0]["printed"].as_str().unwrap();
    assert!(printed.starts_with(&format!("{:>20000}|\n", 7)) && printed.contains("the output was cut"));
}
