//! Writes reports to standard output, and messages to standard error.

use std::fmt::Display;
use std::io;
use std::io::{BufWriter, Write};

use console::{Style, Term};
use regscope_analysis::Problem;
use regscope_analysis::text::escape_control_characters;
use regscope_report::layout::escape_workflow_commands;
use regscope_report::view::{Format, View, ViewOptions, write_report};
use regscope_workflows::{CommandReport, ExitStatus};

/// Prints `report` and its problems, and returns its exit status.
pub fn print_report(report: impl View + CommandReport, format: Format, show_all: bool) -> anyhow::Result<ExitStatus> {
    let defaults = ViewOptions::from(format);
    let options =
        ViewOptions { show_all, terminal_width: get_terminal_width().unwrap_or(defaults.terminal_width), ..defaults };
    write_stdout(|writer| write_report(writer, &report, &options))?;
    Ok(finish_command(report))
}

/// Prints the problems and notes of `report`, and returns its exit status.
pub fn finish_command(report: impl CommandReport) -> ExitStatus {
    print_problems(report.get_problems(), report.get_notes());
    let status = report.compute_exit_status();
    // The process exits next, and freeing the kernels of a large library would only delay that.
    std::mem::forget(report);
    status
}

fn get_terminal_width() -> Option<usize> {
    let from_environment = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    from_environment.or_else(|| Some(Term::stdout().size_checked()?.1.into()))
}

/// A closed pipe, as after `head`, is no error, and does not change the exit status.
pub fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // The line buffer of `io::Stdout` would scan all output for newlines.
    let stdout = std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
    let mut writer = BufWriter::with_capacity(1 << 16, stdout);
    match write(&mut writer).and_then(|()| writer.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints `problems` and the first `notes` to standard error, without redaction.
pub fn print_problems(problems: &[Problem], notes: &[Problem]) {
    /// A directory of object files can produce thousands of the same note.
    const MAX_NOTES: usize = 3;
    let with_private_text = |problem: &Problem| Problem {
        message: problem.private_message.clone().unwrap_or_else(|| problem.message.clone()),
        ..problem.clone()
    };
    notes.iter().take(MAX_NOTES).map(with_private_text).for_each(print_note);
    if notes.len() > MAX_NOTES {
        print_note(format_args!("{} more notes are in the output of --format json", notes.len() - MAX_NOTES));
    }
    problems.iter().map(with_private_text).for_each(print_error);
}

pub fn print_error(message: impl Display) {
    print_message("error:", Style::new().red(), &message);
}

pub fn print_note(message: impl Display) {
    print_message("note:", Style::new().cyan(), &message);
}

/// Lines after the first are indented, so that user text cannot be taken for a separate message or a CI command.
fn print_message(label: &str, color: Style, message: &dyn Display) {
    let message = message.to_string().replace('\t', "    ");
    let lines: Vec<_> = message.lines().map(escape_control_characters).collect();
    let label = color.for_stderr().bold().apply_to(label);
    // A write error cannot be reported anywhere.
    let _ = writeln!(std::io::stderr().lock(), "{label} {}", escape_workflow_commands(&lines.join("\n  | ")));
}
