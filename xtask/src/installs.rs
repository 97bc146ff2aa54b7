//! Installs regscope outside the checkout, as a user would, and smoke-tests it in an empty home directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{self, create_cargo_command, get_cache_directory, get_target_directory, get_workspace_root};

pub fn test_installations() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let from_git =
        ["--locked", "--git", &format!("file://{}", get_workspace_root().canonicalize()?.display()), "regscope"]
            .map(String::from);
    for (name, source) in [("git", from_git.into()), ("crates", unpack_crates(directory.path())?)] {
        println!("\n== From {name}");
        let home = directory.path().join(name);
        let mut install = create_cargo_command();
        install.arg("install").args::<Vec<String>, _>(source).arg("--root").arg(&home);
        // Both installations share a target directory, to shorten the build.
        workspace::run_command(
            install.arg("--target-dir").arg(get_cache_directory("installs")?).current_dir(directory.path()),
        )?;
        run_smoke_test(&home)?;
    }
    Ok(())
}

/// Unpacks the output of `cargo package` into `directory`. Returns the `cargo install` arguments that patch each crate
/// in for its published version.
fn unpack_crates(directory: &Path) -> Result<Vec<String>> {
    let unpublished = ["--exclude", "xtask", "--exclude", "regscope-oracles"];
    workspace::run_command(
        create_cargo_command().args(["package", "--locked", "--no-verify", "--workspace"]).args(unpublished),
    )?;
    let mut arguments = Vec::new();
    for entry in fs::read_dir(get_target_directory().join("package"))? {
        let archive: PathBuf = entry?.path();
        let file_name = archive.file_name().and_then(|name| name.to_str()).context("a crate has no name")?;
        let Some(name) = file_name.strip_suffix(concat!("-", env!("CARGO_PKG_VERSION"), ".crate")) else { continue };
        let unpacked = directory.join(name);
        fs::create_dir(&unpacked)?;
        workspace::run_command(
            Command::new("tar").arg("-xf").arg(&archive).arg("--strip-components=1").current_dir(&unpacked),
        )?;
        arguments.extend(match name {
            "regscope" => ["--path".into(), unpacked.display().to_string()],
            _ => ["--config".into(), format!("patch.crates-io.{name}.path={unpacked:?}")],
        });
    }
    Ok(arguments)
}

fn run_smoke_test(home: &Path) -> Result<()> {
    fs::copy(get_workspace_root().join("fixtures/libhost.so"), home.join("libhost.so"))?;
    fs::write(home.join("scale.hip"), "__global__ void scale(float* x) { x[threadIdx.x] *= 2; }")?;
    // Other variables are inherited, since they may configure a proxy or a certificate.
    let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    let removed_variables: Vec<_> = names
        .filter(|name| ["XDG_", "REGSCOPE_", "ROCM_", "CONDA_"].iter().any(|prefix| name.starts_with(prefix)))
        .collect();
    for command_line in
        ["libhost.so", "setup", "verify --arch gfx1201", "report scale.hip --arch gfx942 -o report.html"]
    {
        println!("$ regscope {command_line}");
        let mut command = Command::new(home.join("bin/regscope"));
        removed_variables.iter().for_each(|name| _ = command.env_remove(name));
        workspace::run_command(command.args(command_line.split(' ')).env("HOME", home).current_dir(home))?;
    }
    Ok(())
}
