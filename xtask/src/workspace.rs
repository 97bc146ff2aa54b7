//! Workspace paths, and subprocess utilities.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

pub fn get_workspace_root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

pub fn get_target_directory() -> PathBuf {
    get_workspace_root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A directory for downloads and other results that later runs reuse. `REGSCOPE_XTASK_DIR` overrides the base
/// directory.
pub fn get_cache_directory(name: &str) -> Result<PathBuf> {
    let base =
        std::env::var_os("REGSCOPE_XTASK_DIR").map_or_else(|| get_target_directory().join("xtask"), PathBuf::from);
    fs::create_dir_all(base.join(name))?;
    Ok(base.join(name).canonicalize()?)
}

/// Returns the cache directory `name`, which `populate` fills on first use. An interrupted `populate` leaves no
/// directory.
pub fn populate_cache_directory(name: &str, populate: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = get_cache_directory("")?;
    let directory = cache.join(name);
    if !directory.exists() {
        let staging_directory = tempfile::tempdir_in(&cache)?;
        populate(staging_directory.path()).with_context(|| format!("preparing {name}"))?;
        fs::rename(staging_directory.keep(), &directory)?;
    }
    Ok(directory)
}

pub fn create_cargo_command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // `cargo run` sets these variables for this program. ring's build script tracks them, so inheriting them would
    // rebuild its dependents.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// The path of the release binary, which is built on first use, or the value of `REGSCOPE_BINARY`.
pub fn get_release_binary() -> Result<&'static Path> {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    if let Some(binary) = BINARY.get() {
        return Ok(binary);
    }
    let binary = match std::env::var_os("REGSCOPE_BINARY") {
        Some(binary) => PathBuf::from(binary),
        None => {
            run_command(create_cargo_command().args(["build", "--locked", "--release"]))?;
            get_target_directory().join("release/regscope")
        }
    };
    let binary = binary.canonicalize()?;
    Ok(BINARY.get_or_init(|| binary))
}

pub fn run_command(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("starting {command:?}"))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

/// Runs `command`, and returns its standard output.
pub fn capture_stdout(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("starting {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
