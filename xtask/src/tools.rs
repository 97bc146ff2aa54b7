//! Installs the external programs that the tests and benchmarks use as oracles and baselines.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::workspace::{populate_cache_directory, run_command};

/// A program name, and the Debian package that provides it.
pub type Tool = (&'static str, &'static str);

pub const LLVM: &[Tool] = &[
    ("llvm-readelf-22", "llvm-22"),
    ("clang-22", "clang-22"),
    ("ld.lld-22", "lld-22"),
    ("clang-offload-bundler-22", "clang-tools-22"),
];

pub fn install_test_tools() -> Result<()> {
    install_tools(LLVM)?;
    install_tools(&[
        ("gcc", "gcc"),
        ("g++", "g++"),
        ("cmake", "cmake"),
        ("zip", "zip"),
        ("zstd", "zstd"),
        ("xmllint", "libxml2-utils"),
        ("chromium", "chromium"),
        ("fc-list", "fontconfig"),
    ])
}

/// Installs each of `tools` that is not on `PATH`.
pub fn install_tools(tools: &[Tool]) -> Result<()> {
    let is_missing =
        |program| Command::new(program).arg("--version").stdout(Stdio::null()).stderr(Stdio::null()).status().is_err();
    let missing: Vec<&str> =
        tools.iter().filter(|(program, _)| is_missing(program)).map(|(_, package)| *package).collect();
    if missing.is_empty() {
        return Ok(());
    }
    run_command(create_apt_command().arg("update"))
        .and_then(|()| {
            run_command(create_apt_command().args(["install", "--yes", "--no-install-recommends"]).args(&missing))
        })
        .with_context(|| format!("installing {}; without apt, install them yourself", missing.join(", ")))
}

pub fn create_apt_command() -> Command {
    // SAFETY: `geteuid` has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
    command
}

/// Creates an environment of conda-forge `packages`, for oracles whose Debian version is too old. Requires `micromamba`
/// on `PATH`.
pub fn create_conda_environment(name: &str, packages: &[&str]) -> Result<PathBuf> {
    populate_cache_directory(name, |directory| {
        let create = ["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"];
        run_command(Command::new("micromamba").args(create).arg(directory.join("env")).args(packages))
    })
    .map(|directory| directory.join("env"))
}

/// Installs AMD's and NVIDIA's compilers with `regscope setup`.
pub fn install_compilers(regscope: &Path) -> Result<()> {
    [&["setup"][..], &["setup", "--cuda"]]
        .into_iter()
        .try_for_each(|setup| run_command(Command::new(regscope).args(setup)))
}
