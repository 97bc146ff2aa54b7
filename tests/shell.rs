//! Shell integration: completions, man pages, color, progress and pipes.

mod common;

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Command;
use std::ptr::null_mut;

use common::{CommandOutput, TempDirectory};

fn copy_fixtures() -> TempDirectory {
    TempDirectory::new().with_files_of("fixtures")
}

/// Runs `command` in an 80-column pseudoterminal, and returns its stdout and stderr.
fn run_in_terminal(mut command: Command) -> String {
    let (mut master, mut slave) = (0, 0);
    let size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or null, and on success both descriptors are newly opened and have no other owner.
    let (mut master, slave) = unsafe {
        assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null_mut(), &size), 0);
        (File::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
    };
    command.env("TERM", "xterm").stdout(slave.try_clone().unwrap()).stderr(slave);
    let mut child = command.spawn().unwrap();
    drop(command);
    // Reading the master fails with EIO once the last slave descriptor is closed.
    let mut output = Vec::new();
    let _ = master.read_to_end(&mut output);
    assert!(child.wait().unwrap().success());
    String::from_utf8(output).unwrap()
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let directory = TempDirectory::new();
    let script =
        directory.write_file("regscope.bash", directory.run_command("completions bash").assert_exit_code(0).stdout);
    let get_completions = |words: &str| {
        let completion_script = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                     _regscope regscope "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
        CommandOutput::from_command(
            Command::new("bash").args(["-c", completion_script]).arg(&script).args(words.split(' ')),
        )
        .assert_exit_code(0)
        .stdout
    };
    assert_eq!(get_completions("regscope comp"), "compile compare completions\n");
    assert_eq!(get_completions("regscope check --base"), "--baseline\n");
    assert_eq!(get_completions("regscope check --format sa"), "sarif\n");
}

#[test]
fn each_command_has_a_man_page() {
    let directory = TempDirectory::new();
    directory
        .run_command("man")
        .assert_exit_code(0)
        .assert_stdout_contains(".TH regscope 1")
        .assert_stdout_contains(r"regscope\-pressure(1)");
    directory.run_command("man -o man1").assert_exit_code(0);
    let page = fs::read_to_string(directory.get_path("man1/regscope-check.1")).unwrap();
    assert!(page.contains(r"\-\-baseline") && page.contains("regscope check libfoo.so"), "{page}");
}

#[test]
fn terminal_output_is_colored_unless_no_color_is_set() {
    let directory = copy_fixtures();
    let has_color = |no_color: Option<&str>| {
        let mut command = directory.create_command("gfx942.hsaco");
        command.env_remove("NO_COLOR").envs(no_color.map(|value| ("NO_COLOR", value)));
        run_in_terminal(command).contains("\u{1b}[31m")
    };
    assert!(has_color(None) && !has_color(Some("1")));
}

#[test]
fn progress_is_shown_only_on_a_terminal() {
    let (directory, line) = (TempDirectory::new(), "verify --arch gfx942 --with rtc --kernel gelu");
    let output = run_in_terminal(directory.create_command(line));
    assert!(output.contains("compiling") && output.contains("launching"), "{output}");
    assert_eq!(directory.run_command(line).assert_exit_code(0).stderr, "");
}

#[test]
fn closed_pipe_prints_no_error_and_preserves_the_exit_status() {
    let directory = copy_fixtures();
    directory.write_file("budget.toml", "[[rule]]\nmax_vgprs = 1");
    let run_with_closed_pipe =
        |line: &str| CommandOutput::from_command(directory.create_command(line).stdout(std::io::pipe().unwrap().1));
    for line in
        ["libhost.so", "libhost.so --format csv", "targets --format json", "man", "completions zsh", "schema spec"]
    {
        assert_eq!(run_with_closed_pipe(line).assert_exit_code(0).stderr, "", "{line}");
    }
    for format in ["table", "markdown", "junit", "sarif", "github"] {
        assert_eq!(
            run_with_closed_pipe(&format!("check libhost.so --budget budget.toml --format {format}"))
                .assert_exit_code(1)
                .stderr,
            ""
        );
    }
}
