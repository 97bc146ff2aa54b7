//! Development tasks, one subcommand each.

mod bench;
mod demo;
mod fixtures;
mod installs;
mod libraries;
mod oracle;
mod schemas;
mod tables;
mod tools;
mod vendor_headers;
mod workspace;

use anyhow::Result;
use clap::Parser;

use workspace::{create_cargo_command, run_command};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compile, read, launch, check and chart the built-in kernels
    Demo,
    /// Install the test dependencies, then check formatting and lints, and run the tests
    Test,
    /// Benchmark regscope against the fastest comparable tools
    Bench(bench::Args),
    /// Compare regscope with independent tools, on inputs too large for the tests
    Oracle(oracle::Args),
    /// Install from the packaged crates and from a git URL, and smoke-test each binary in an empty home directory
    Installs,
    /// Rebuild the binaries in fixtures/
    Fixtures,
    /// Regenerate the instruction table of isa/
    Tables,
}

fn main() -> Result<()> {
    std::env::set_current_dir(workspace::get_workspace_root())?;
    match Task::parse() {
        Task::Demo => demo::run_demo(),
        Task::Test => run_tests(),
        Task::Bench(_) | Task::Oracle(_) if cfg!(debug_assertions) => rerun_in_release_mode(),
        Task::Bench(args) => bench::run_benchmarks(&args),
        Task::Oracle(args) => oracle::run_oracles(&args),
        Task::Installs => installs::test_installations(),
        Task::Fixtures => fixtures::build_fixtures(),
        Task::Tables => tables::generate_tables(),
    }
}

/// Needed because the benchmarks time library calls in this process, and the oracles run them on gigabytes of input.
fn rerun_in_release_mode() -> Result<()> {
    run_command(
        create_cargo_command()
            .args(["run", "--locked", "--quiet", "--release", "--package", "xtask", "--"])
            .args(std::env::args_os().skip(1)),
    )
}

fn run_tests() -> Result<()> {
    tools::install_test_tools()?;
    vendor_headers::install_vendor_headers()?;
    schemas::install_schemas()?;
    run_command(create_cargo_command().args(["fmt", "--all", "--check"]))?;
    run_command(create_cargo_command().args([
        "clippy",
        "--locked",
        "--workspace",
        "--all-targets",
        "--",
        "--deny",
        "warnings",
    ]))?;
    let tests = ["test", "--locked", "--workspace", "--no-fail-fast"];
    // Building the tests also builds the binary that installs the compilers.
    run_command(create_cargo_command().args(tests).arg("--no-run"))?;
    tools::install_compilers(&workspace::get_target_directory().join("debug/regscope"))?;
    run_command(create_cargo_command().args(tests))?;
    run_checked_emulator_tests()
}

/// Repeats the emulator's tests with overflow checks and debug assertions, which the dev profile disables for speed.
/// Optimization would add more build time than it saves in these tests.
fn run_checked_emulator_tests() -> Result<()> {
    let mut command = create_cargo_command();
    command.args(["test", "--locked", "--package", "regscope-emulator", "--package", "regscope-oracles"]);
    command.args(["--lib", "--test", "machine", "--test", "operations"]);
    for setting in [
        "emulator.overflow-checks=true",
        "emulator.debug-assertions=true",
        "emulator.opt-level=0",
        "launch.opt-level=0",
    ] {
        command.args(["--config", &format!("profile.dev.package.regscope-{setting}")]);
    }
    run_command(&mut command)
}
