//! A timeout, an allocation failure or a truncated input gives an error message and exit status 2.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::common::{CommandOutput, TempDirectory};
use crate::{create_directory, read_fixture};

fn create_project(buffer: &str) -> TempDirectory {
    let spec =
        format!("source = 'k.hip'\nkernel = 'k'\ngrid = [1]\nblock = [1]\n[[arg]]\nname = 'y'\ntype = 'i32'\n{buffer}");
    create_directory(&[("k.hip", "extern \"C\" __global__ void k(int* y) { *y = 0; }"), ("k.toml", &spec)])
}

#[test]
fn expression_stops_at_the_timeout() {
    let directory = create_project("len = 4096\nexpect = { expr = 'sum(a, 1 << 30, sum(b, 1 << 30, a ^ b))' }");
    for command in ["run", "tune", "compare"] {
        directory
            .run_command(&format!("{command} k.toml --arch gfx942 --timeout 0.1"))
            .assert_exit_code(2)
            .assert_stderr_contains("exceeded the timeout of 0.1 s");
    }
}

#[test]
fn spec_that_is_not_selected_is_not_evaluated() {
    let directory = create_project("len = 1");
    directory.write_file(
        "other.toml",
        "source = 'k.hip'\nkernel = 'other'\ngrid = [1]\nblock = [1]\narg = [{ file = 'absent.npy' }]",
    );
    directory.run_command("run k.toml other.toml --kernel k --arch gfx942").assert_exit_code(0);
}

#[test]
fn allocation_failure_is_reported() {
    let directory = create_project("len = 1");
    // This fills the cache, so that no compiler runs under the limit.
    std::thread::sleep(std::time::Duration::from_millis(20));
    directory.run_command("run k.toml --arch gfx942").assert_exit_code(0);
    // The buffer of 1.6 GB fits once, and a launch copies it.
    directory.write_file(
        "k.toml",
        fs::read_to_string(directory.get_path("k.toml")).unwrap().replace("len = 1", "len = 400000000"),
    );
    let mut command = directory.create_command("run k.toml --arch gfx942 --jobs 1");
    let limit = libc::rlimit { rlim_cur: 3 << 30, rlim_max: 3 << 30 };
    // SAFETY: `setrlimit` is async-signal-safe, and `limit` is a valid value.
    unsafe {
        command.pre_exec(move || {
            if libc::setrlimit(libc::RLIMIT_AS, &limit) == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        })
    };
    CommandOutput::from_command(&mut command)
        .assert_exit_code(2)
        .assert_stderr_contains("there is no memory for 1600000000 bytes");
}

#[test]
fn input_truncated_during_a_read_is_reported() {
    let (directory, code) = (TempDirectory::new(), read_fixture("gfx942.hsaco"));
    let header = format!("{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", "k.o/", 0, 0, 0, 644, code.len());
    let path =
        directory.write_file("lib.a", [&b"!<arch>\n"[..], &[header.as_bytes(), &code].concat().repeat(2000)].concat());
    let mut child = directory
        .create_command("pressure lib.a --jobs 1")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let is_mapped = |id: u32| fs::read_to_string(format!("/proc/{id}/maps")).is_ok_and(|maps| maps.contains("lib.a"));
    // A short-lived first mapping detects the format. The long-lived mapping belongs to the scan.
    let mut consecutive_count = 0;
    while consecutive_count < 3 {
        consecutive_count = if is_mapped(child.id()) { consecutive_count + 1 } else { 0 };
        std::thread::sleep(std::time::Duration::from_millis(10));
        assert!(child.try_wait().unwrap().is_none(), "the command ended before its input was truncated");
    }
    fs::write(path, "").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("changed while it was being read"));
}

#[test]
fn next_write_removes_an_abandoned_temporary_file() {
    let names = ["out/.regscope-a1B2c3", "out/.regscope-d4E5f6", "out/.regscope-notes.txt"];
    let directory = create_directory(&names.map(|name| (name, "contents")));
    let in_use = fs::File::open(directory.get_path(names[1])).unwrap();
    in_use.lock().unwrap();
    directory.write_file("k.hsaco", read_fixture("v5.hsaco"));
    directory.run_command("report k.hsaco -o out/page.html").assert_exit_code(0);
    assert_eq!(names.map(|name| directory.get_path(name).exists()), [false, true, true]);
}
