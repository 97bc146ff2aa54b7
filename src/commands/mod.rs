//! The subcommands, one file each: their arguments, and the call into `regscope-workflows`.

mod check;
mod compare;
mod compile;
mod completions;
mod diff;
mod doctor;
mod draft;
mod inspect;
mod man;
mod occupancy;
mod pressure;
mod report;
mod run;
mod schema;
mod setup;
mod targets;
mod tune;
mod verify;

use regscope_workflows::{Context, ExitStatus};

/// Upper bound of `--jobs`, above the core count of any machine.
const MAX_JOBS: i64 = 4096;

const AFTER_HELP: &str = "\
`regscope INPUT` means `regscope inspect INPUT`.

Exit status: 0 success; 1 a check failed; 2 the command could not be completed, wholly or in part.";

#[derive(clap::Parser)]
#[command(name = "regscope", version, about, after_help = AFTER_HELP, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads and compiler processes to use [default: one per core]
    #[arg(short, long, global = true, value_name = "N", display_order = 100, value_parser = clap::value_parser!(u16).range(1..=MAX_JOBS))]
    pub jobs: Option<u16>,
}

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one per process")]
pub enum Command {
    /// Show each kernel's resources, occupancy and limiter
    Inspect(inspect::Args),
    /// Calculate occupancy from resource counts
    Occupancy(occupancy::Args),
    /// Compile sources into one code object per architecture and compiler
    Compile(compile::Args),
    /// Compare hiprtc with the offline build, and identify the cause of a difference
    Compare(compare::Args),
    /// Launch kernels from launch specs and check their results
    Run(run::Args),
    /// Draft a launch spec from a kernel's signature
    Draft(draft::Args),
    /// Compile, launch and check the built-in suite
    Verify(verify::Args),
    /// Show live registers: one row per kernel, or a detailed explanation of one kernel
    Pressure(pressure::Args),
    /// Show what changed between two builds
    Diff(diff::Args),
    /// Check kernels against a budget or a baseline
    Check(check::Args),
    /// Sweep launch bounds, defines and flags for the best configurations
    Tune(tune::Args),
    /// Generate a chart or an HTML page
    Report(report::Args),
    /// List the architectures and their limits
    Targets(targets::Args),
    /// Show the toolchains and devices that were found
    Doctor(doctor::Args),
    /// Install hiprtc and clang into your user directory
    Setup(setup::Args),
    /// Print the JSON Schema of a report, a launch spec or a budget
    Schema(schema::Args),
    /// Print a shell's completions
    Completions(completions::Args),
    /// Print the man page, or write one for each command
    Man(man::Args),
}

impl Command {
    pub fn run_command(self, context: &Context) -> anyhow::Result<ExitStatus> {
        match self {
            Self::Inspect(args) => inspect::run_command(args, context),
            Self::Occupancy(args) => occupancy::run_command(args),
            Self::Compile(args) => compile::run_command(args, context),
            Self::Compare(args) => compare::run_command(args, context),
            Self::Run(args) => run::run_command(args, context),
            Self::Draft(args) => draft::run_command(args, context),
            Self::Verify(args) => verify::run_command(args, context),
            Self::Pressure(args) => pressure::run_command(args, context),
            Self::Diff(args) => diff::run_command(args, context),
            Self::Check(args) => check::run_command(args, context),
            Self::Tune(args) => tune::run_command(args, context),
            Self::Report(args) => report::run_command(args, context),
            Self::Targets(args) => targets::run_command(args),
            Self::Doctor(args) => doctor::run_command(args, context),
            Self::Setup(args) => setup::run_command(args, context),
            Self::Schema(args) => schema::run_command(args),
            Self::Completions(args) => completions::run_command(args),
            Self::Man(args) => man::run_command(args),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::Cli;

    #[test]
    fn every_command_has_examples_that_parse() {
        for command in Cli::command().get_subcommands() {
            let (name, help) = (command.get_name(), command.get_after_help().cloned().unwrap_or_default().to_string());
            let examples = help.lines().filter_map(|line| shlex::split(line.split(" > ").next()?.split(" | ").next()?));
            let examples: Vec<_> =
                examples.filter(|arguments| arguments.get(1).is_some_and(|argument| argument == name)).collect();
            assert!(!examples.is_empty(), "{name} has no example");
            for arguments in examples {
                Cli::try_parse_from(&arguments).map(drop).unwrap_or_else(|error| panic!("{arguments:?}: {error}"));
            }
        }
    }
}
