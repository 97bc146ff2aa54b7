//! A file whose magic number or name indicates GPU code is either read or reported as an error.

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::TempDirectory;
use crate::{read_fixture, run_program};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 19136\n";

/// `build/` with one intact kernel.
fn create_build_directory() -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file("build/intact.hsaco", read_fixture("v5.hsaco"));
    directory
}

fn count_kernels(directory: &TempDirectory, input: &str) -> usize {
    directory.run_command(&format!("{input} --format json")).assert_exit_code(0).get_rows("kernels").len()
}

#[test]
fn file_with_a_gpu_code_extension_must_be_readable() {
    let mut zeroed_tail = read_fixture("gfx942.hsaco");
    let tail_start = zeroed_tail.len() - 4096;
    zeroed_tail[tail_start..].fill(0);
    for (name, contents, cause) in [
        ("a.hsaco", &b""[..], "empty"),
        ("A.CUBIN", b"<html>Not Found</html>", "named like GPU code"),
        ("a.co", &[0; 4096], "named like GPU code"),
        ("a.fatbin.1", LFS_POINTER, "Git LFS pointer"),
        ("liba.so.2.1", LFS_POINTER, "Git LFS pointer"),
        ("a.tar.xz", b"\xfd7zXZ\0\0\x04", "unpack it first"),
        ("a.hsaco", &zeroed_tail, "section table"),
    ] {
        let directory = create_build_directory();
        directory.write_file(&format!("build/{name}"), contents);
        run_program(&directory, "zip -qr build.zip build");
        run_program(&directory, "tar -czf build.tgz build");
        for input in ["build", "build.zip", "build.tgz"] {
            let output = directory
                .run_command(&format!("{input} --format json"))
                .assert_exit_code(2)
                .assert_stderr_contains(name)
                .assert_stderr_contains(cause);
            assert_eq!(output.get_rows("kernels").len(), 1, "{name} in {input}");
        }
    }
    let directory = create_build_directory();
    symlink("../gone/a.hsaco", directory.get_path("build/a.hsaco")).unwrap();
    directory
        .run_command("build")
        .assert_exit_code(2)
        .assert_stderr_contains("a.hsaco: it is a symbolic link to ../gone/a.hsaco");
}

#[test]
fn unrelated_files_are_skipped() {
    let directory = create_build_directory();
    for (name, text) in
        [("libc.so", "GROUP ( libc.so.6 )"), ("rails.co", "define flow"), ("a.hsaco.d", "a: b"), ("notes.txt", "text")]
    {
        directory.write_file(&format!("build/{name}"), text);
    }
    run_program(&directory, "gzip build/notes.txt");
    assert_eq!(count_kernels(&directory, "build"), 1);
}

#[test]
fn tar_archives_and_compressed_files_are_read() {
    for command in [
        "tar -cf build/a.tar k.so",
        "tar -czf build/a.data k.so",
        "tar --zstd -cf build/a.tar.zst k.so",
        "zstd -q k.so -o build/k.so.zst",
    ] {
        let directory = create_build_directory();
        directory.write_file("k.so", read_fixture("libhost.so"));
        run_program(&directory, command);
        assert_eq!(count_kernels(&directory, "build"), 1 + 6, "{command}");
    }
}

#[test]
fn tar_archive_that_is_truncated_between_members_is_an_error() {
    let directory = create_build_directory();
    directory.write_file("build/other.hsaco", read_fixture("v4.hsaco"));
    run_program(&directory, "tar -cf a.tar build/intact.hsaco build/other.hsaco");
    let first_member_end = 512 + read_fixture("v5.hsaco").len().next_multiple_of(512);
    directory.write_file("a.tar", &fs::read(directory.get_path("a.tar")).unwrap()[..first_member_end]);
    directory.run_command("a.tar").assert_exit_code(2).assert_stderr_contains("truncated");
}

#[test]
fn unknown_entry_of_a_fat_binary_is_an_error() {
    const FIRST_ENTRY_KIND: usize = 16;
    let (directory, mut bytes) = (TempDirectory::new(), read_fixture("plain.fatbin"));
    bytes[FIRST_ENTRY_KIND] = 0x77;
    directory.write_file("k.fatbin", bytes);
    directory.run_command("k.fatbin").assert_exit_code(2).assert_stderr_contains("kind 0x77");
}

#[test]
fn file_is_read_once_regardless_of_symlinks() {
    let directory = TempDirectory::new();
    directory.write_file("real/k.hsaco.1", read_fixture("v5.hsaco"));
    fs::create_dir(directory.get_path("prefix")).unwrap();
    for (target, link) in [
        ("k.hsaco.1", "real/k.hsaco"),
        ("../real", "prefix/lib"),
        ("../real", "prefix/lib64"),
        ("../real/k.hsaco", "prefix/k"),
    ] {
        symlink(target, directory.get_path(link)).unwrap();
    }
    assert_eq!(["real", "prefix", "."].map(|input| count_kernels(&directory, input)), [1; 3]);
}

#[test]
fn device_code_without_machine_code_does_not_pass_the_gate() {
    let directory = create_build_directory();
    directory.write_file("b.toml", "[[rule]]\nmax_spills = 0");
    crate::save_report(&directory, "before.json", "build");
    directory.write_file("build/k.fatbin", read_fixture("ptx.fatbin"));
    directory.run_command("build").assert_exit_code(0).assert_stderr_contains("only PTX");
    for reference_flag in ["--budget b.toml", "--baseline before.json"] {
        directory
            .run_command(&format!("check build {reference_flag}"))
            .assert_exit_code(2)
            .assert_stderr_contains("only PTX");
    }
    directory.run_command("check build --baseline build").assert_exit_code(0);
}
