//! Utilities that the command-line tests share.

// Each test file is a separate crate, and uses only a subset of these items.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Resolves `path` against the repository root.
pub fn get_repo_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A command for the regscope binary, with a compile cache that all tests share and that is separate from the user's.
pub fn create_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regscope"));
    command.env("REGSCOPE_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.env_remove("COLUMNS").env_remove("CLICOLOR_FORCE").current_dir(get_repo_path(""));
    command
}

/// Runs regscope with `args` in the repository root.
pub fn run_regscope(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> CommandOutput {
    CommandOutput::from_command(create_command().args(args))
}

/// A temporary directory that is the working directory of its commands.
pub struct TempDirectory(TempDir);

impl TempDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Copies the files of `directory`, a path relative to the repository root, into this directory.
    pub fn with_files_of(self, directory: &str) -> Self {
        for entry in
            fs::read_dir(get_repo_path(directory)).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file())
        {
            self.write_file(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
        self
    }

    pub fn run_regscope(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> CommandOutput {
        CommandOutput::from_command(create_command().args(args).current_dir(self.0.path()))
    }

    /// A regscope command whose arguments are `line`, split by shell rules.
    pub fn create_command(&self, line: &str) -> Command {
        let mut command = create_command();
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command
    }

    pub fn run_command(&self, line: &str) -> CommandOutput {
        CommandOutput::from_command(&mut self.create_command(line))
    }
}

#[derive(Debug)]
pub struct CommandOutput {
    /// `None` if a signal terminated the process.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
        let decode_utf8 = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            exit_code: output.status.code(),
            stdout: decode_utf8(&output.stdout),
            stderr: decode_utf8(&output.stderr),
        }
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert_eq!(self.exit_code, Some(expected), "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in stdout:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// The array under `key` in the JSON report, such as `kernels` or `runs`.
    #[track_caller]
    pub fn get_rows(&self, key: &str) -> Vec<Value> {
        self.parse_json()[key].as_array().unwrap_or_else(|| panic!("no list {key:?} in:\n{}", self.stdout)).clone()
    }
}
