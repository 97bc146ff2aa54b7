//! Entry point of the command line: parses the arguments, runs the command and returns its exit status.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context as _;
use clap::{Parser, Subcommand};
use regscope_workflows::{Context, ExitStatus};

use crate::commands::{Cli, Command};
use crate::output::print_error;
use crate::progress::TerminalEvents;

pub use crate::fatal::Allocator;

/// Runs the `regscope` command with this process's arguments.
pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let result = match regscope_workflows::find_worker_entry(&args) {
        Some(serve) => serve().map(|()| ExitStatus::Success).map_err(Into::into),
        None => run_cli(Cli::parse_from(insert_default_command(args))),
    };
    let status = result.unwrap_or_else(|error| {
        print_error(format_args!("{error:#}"));
        ExitStatus::Incomplete
    });
    ExitCode::from(status as u8)
}

fn run_cli(cli: Cli) -> anyhow::Result<ExitStatus> {
    crate::fatal::install_signal_handlers();
    if let Some(jobs) = cli.jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs.into()).build_global()?;
    }
    let worker_executable = std::env::current_exe().context("cannot find the path of the regscope executable")?;
    cli.command.run_command(&Context { worker_executable, events: Arc::new(TerminalEvents) })
}

/// Inserts `inspect` if a path precedes any command name. Other words are left to clap, which suggests the nearest
/// command.
fn insert_default_command(mut args: Vec<OsString>) -> Vec<OsString> {
    let is_command = |arg: &OsString| arg.to_str().is_some_and(|name| name == "help" || Command::has_subcommand(name));
    let is_path = |arg: &OsString| arg.to_string_lossy().contains(['/', '.']) || Path::new(arg).exists();
    if args.iter().skip(1).find(|arg| is_command(arg) || is_path(arg)).is_some_and(|first| !is_command(first)) {
        args.insert(1, "inspect".into());
    }
    args
}
