//! Input that exceeds a documented limit is rejected with an error that names the limit, in bounded memory and CPU
//! time.

use std::fs::{self, File};
use std::process::Command;

use crate::common::{CommandOutput, TempDirectory};
use crate::set_resource_limit;

#[track_caller]
fn assert_rejected(directory: &TempDirectory, line: &str, cause: &str) {
    let mut command = directory.create_command(&format!("--jobs 2 {line}"));
    set_resource_limit(set_resource_limit(&mut command, libc::RLIMIT_DATA, 512 << 20), libc::RLIMIT_CPU, 10);
    CommandOutput::from_command(&mut command).assert_exit_code(2).assert_stderr_contains(cause);
}

#[test]
fn container_limits_are_enforced() {
    const UNCOMPRESSED_SIZE_OFFSET: usize = 16;
    let directory = TempDirectory::new().with_files_of("fixtures");
    let mut bundle = fs::read(directory.get_path("zstd-v3.ccob")).unwrap();
    for (declared_size, cause) in
        [(1_u64 << 40, "over the limit of 8 GiB"), (4 << 30, "1000 times its size"), (100, "corrupt")]
    {
        bundle[UNCOMPRESSED_SIZE_OFFSET..][..8].copy_from_slice(&declared_size.to_le_bytes());
        directory.write_file("bundle", &bundle);
        assert_rejected(&directory, "inspect bundle", cause);
    }

    fs::rename(directory.get_path("v4.hsaco"), directory.get_path("0.zip")).unwrap();
    for depth in 1..=17 {
        let names = [depth, depth - 1].map(|depth| format!("{depth}.zip"));
        CommandOutput::from_command(Command::new("zip").arg("-q0").args(names).current_dir(directory.get_path("")))
            .assert_exit_code(0);
    }
    directory.run_command("inspect 16.zip").assert_exit_code(0);
    assert_rejected(&directory, "inspect 17.zip", "nested deeper than the limit of 16");
}

#[test]
fn spec_limits_are_enforced() {
    let directory = TempDirectory::new().with_files_of("tests/stored/1");
    let format_fill_argument =
        |expression: &str| format!("[[arg]]\ntype = 'f32'\nlen = 1\nfill = {{ expr = '{expression}' }}");
    for (arguments, cause) in [
        (format_fill_argument(&("1+".repeat(1000) + "1")), "at most 2000 characters"),
        (format_fill_argument(&format!("{}1{}", "(".repeat(33), ")".repeat(33))), "32 nested brackets"),
        (format_fill_argument("sum(k, 1 << 33, k)"), "exceeds the limit"),
        ("[[arg]]\ntype = 'f32'\nlen = 4294967297".into(), "the limit of 16 GiB"),
        ("[[arg]]\ntype = 'u8'\nshape = [4294967296, 4294967296]".into(), "the limit of 16 GiB"),
        ("[[arg]]\ntype = 'i32'\nvalue = 1\n".repeat(4097), "at most 4096 entries"),
        (format!("arg = {}{}", "[{field = ".repeat(100_000), "}]".repeat(100_000)), "recurs"),
    ] {
        directory.write_file(
            "large.toml",
            format!("source = 'scale.hip'\nkernel = 'scale'\ngrid = [1]\nblock = [1]\n{arguments}"),
        );
        assert_rejected(&directory, "run large.toml --arch gfx942", cause);
    }
}

#[test]
fn text_file_limits_are_enforced() {
    let directory = TempDirectory::new().with_files_of("fixtures");
    File::create(directory.get_path("large.toml")).unwrap().set_len(1 << 36).unwrap();
    assert_rejected(&directory, "run large.toml", "over the limit of 64 MiB");
    assert_rejected(&directory, "check libhost.so --budget large.toml", "over the limit of 64 MiB");
    directory.write_file("deep.json", format!("{{\"schema\": 1, \"kernels\": {}", "[".repeat(1_000_000)));
    assert_rejected(&directory, "inspect deep.json", "corrupt");
    assert_rejected(&directory, "report deep.json -o page.html", "corrupt");
}

#[test]
fn sweep_and_thread_limits_are_enforced() {
    let directory = TempDirectory::new().with_files_of("tests/stored/1");
    let sweeps: String = (0..30).map(|number| format!(" --sweep M{number}=1,2,3")).collect();
    assert_rejected(&directory, &format!("compile scale.hip --arch gfx942 -o out{sweeps}"), "the limit is 100000");
    assert_rejected(&directory, &format!("tune scale.hip --arch gfx942{sweeps}"), "over 10000 configurations");
    directory.run_command("targets --jobs 5000").assert_exit_code(2).assert_stderr_contains("1..=4096");
}
