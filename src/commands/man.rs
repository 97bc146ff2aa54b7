//! `regscope man`: the help of every command, as man pages.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use regscope_analysis::write_atomically;
use regscope_workflows::ExitStatus;

use super::Cli;
use crate::output::write_stdout;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  regscope man | man -l -
  regscope man -o ~/.local/share/man/man1")]
pub struct Args {
    /// Write regscope.1 and a page for each command into this directory [default: write regscope.1 to standard output]
    #[arg(short, long = "output", value_name = "DIR")]
    output_directory: Option<PathBuf>,
}

pub fn run_command(args: Args) -> anyhow::Result<ExitStatus> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    match args.output_directory {
        None => write_stdout(|out| build_man_page(&root).render(out))?,
        Some(directory) => {
            write_man_pages(&root, &directory).with_context(|| format!("cannot write into {}", directory.display()))?
        }
    }
    Ok(ExitStatus::Success)
}

fn build_man_page(command: &Command) -> Man {
    Man::new(command.clone()).source(concat!("regscope ", env!("CARGO_PKG_VERSION")))
}

fn write_man_pages(root: &Command, directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    [root].into_iter().chain(root.get_subcommands()).map(build_man_page).try_for_each(|page| {
        let mut text = Vec::new();
        page.render(&mut text)?;
        write_atomically(&directory.join(page.get_filename()), &text)
    })
}
