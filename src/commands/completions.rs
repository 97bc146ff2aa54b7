//! `regscope completions`: a script that completes commands and flags in a shell.

use clap::CommandFactory;
use clap_complete::Shell;
use regscope_workflows::ExitStatus;

use super::Cli;
use crate::output::write_stdout;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  regscope completions bash > ~/.local/share/bash-completion/completions/regscope
  regscope completions fish > ~/.config/fish/completions/regscope.fish")]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run_command(args: Args) -> anyhow::Result<ExitStatus> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "regscope", &mut script);
    write_stdout(|out| out.write_all(&script))?;
    Ok(ExitStatus::Success)
}
