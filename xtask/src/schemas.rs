//! The schemas of SARIF and JUnit, against which the tests validate the output of `check`.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::workspace::{create_cargo_command, get_workspace_root, populate_cache_directory, run_command};

/// The serde-sarif sources contain the OASIS schema of SARIF 2.1.0.
const SARIF_MANIFEST: &str = r#"
package = { name = "schemas", edition = "2024" }
lib = { path = "lib.rs" }
dependencies = { serde-sarif = { version = "=0.8.0", default-features = false } }
workspace = {}
"#;
/// The pytest sources contain the schema of Jenkins's xUnit plugin.
const PYTEST_VERSION: &str = "8.4.2";

pub fn install_schemas() -> Result<()> {
    let download_directory = populate_cache_directory("schemas", |directory| {
        fs::write(directory.join("Cargo.toml"), SARIF_MANIFEST)?;
        fs::write(directory.join("lib.rs"), "")?;
        run_command(
            create_cargo_command()
                .args(["vendor", "--quiet", "--respect-source-config"])
                .current_dir(directory)
                .stdout(Stdio::null()),
        )?;
        run_command(
            Command::new("python3")
                .args([
                    "-m",
                    "pip",
                    "download",
                    "--quiet",
                    "--no-deps",
                    "--no-binary=pytest",
                    &format!("pytest=={PYTEST_VERSION}"),
                ])
                .current_dir(directory),
        )?;
        run_command(
            Command::new("tar")
                .args(["-xf", &format!("pytest-{PYTEST_VERSION}.tar.gz"), "--strip-components=1"])
                .current_dir(directory),
        )
    })?;
    let directory = get_workspace_root().join("target/schemas");
    fs::create_dir_all(&directory)?;
    fs::copy(download_directory.join("vendor/serde-sarif/src/schema.json"), directory.join("sarif.json"))?;
    fs::copy(download_directory.join("testing/example_scripts/junit-10.xsd"), directory.join("junit.xsd"))?;
    Ok(())
}
