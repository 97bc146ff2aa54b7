//! Downloads LLVM's AMDGPU target description from Debian's source package, and evaluates it with `llvm-tblgen`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools;
use crate::workspace::{populate_cache_directory, run_command};

const SYSTEM_SOURCES: &str = "/etc/apt/sources.list.d/debian.sources";
const TARGET_DIRECTORY: &str = "llvm/lib/Target/AMDGPU";
const DUMP_FILE_NAME: &str = "amdgpu.json";

/// Returns the path of a JSON dump of all the target's records.
pub fn dump_records() -> Result<PathBuf> {
    tools::install_tools(&[("llvm-tblgen-22", "llvm-22"), ("xz", "xz-utils")])?;
    let directory = populate_cache_directory("llvm-records", |directory| {
        let temp_directory = tempfile::tempdir_in(directory)?;
        let create_command = |program: &str| {
            let mut create_command = Command::new(program);
            create_command.current_dir(&temp_directory);
            create_command
        };
        // A private source list avoids modifying the system's list, which seldom has `deb-src` lines.
        let system_sources = fs::read_to_string(SYSTEM_SOURCES).context("this task needs Debian 12 or later")?;
        let private = [("Etc::SourceParts", "sources"), ("State::Lists", "lists"), ("Cache", "cache")];
        for (_, name) in private {
            fs::create_dir_all(temp_directory.path().join(name).join("partial"))?;
        }
        fs::write(
            temp_directory.path().join("sources/debian.sources"),
            system_sources.replace("Types: deb\n", "Types: deb-src\n"),
        )?;
        let private =
            private.map(|(setting, name)| format!("-oDir::{setting}={}", temp_directory.path().join(name).display()));
        run_command(create_command("apt-get").args(&private).arg("update"))?;
        run_command(create_command("apt-get").args(&private).args(["source", "--download-only", "llvm-toolchain-22"]))?;

        let mut files = temp_directory.path().read_dir()?.flatten().map(|file| file.path());
        let archive = files
            .find(|file| file.to_string_lossy().ends_with(".orig.tar.xz"))
            .context("apt-get downloaded no .orig.tar.xz archive")?;
        let extract_options =
            ["--strip-components=1", "--wildcards", &format!("*/{TARGET_DIRECTORY}"), "*/llvm/include"];
        run_command(create_command("tar").arg("xf").arg(archive).args(extract_options))?;
        let input = ["-I", "llvm/include", "-I", TARGET_DIRECTORY, &format!("{TARGET_DIRECTORY}/AMDGPU.td")];
        run_command(
            create_command("llvm-tblgen-22")
                .args(input)
                .args(["--dump-json", "-o"])
                .arg(directory.join(DUMP_FILE_NAME)),
        )
    })?;
    Ok(directory.join(DUMP_FILE_NAME))
}
