//! The views of each command's report. JSON is the report itself; the other formats are rendered from its [`Page`].

pub mod check;
mod compare;
mod compile;
pub(crate) mod diff;
pub(crate) mod doctor;
mod inspect;
mod occupancy;
pub(crate) mod pressure;
pub(crate) mod run;
mod targets;
mod tune;

use std::collections::HashMap;
use std::io;
use std::io::Write;

use itertools::Itertools;
use regscope_analysis::Problem;
use regscope_workflows::Audience;
use serde::Serialize;

use crate::layout;
use crate::layout::Page;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
}

impl From<Format> for Audience {
    fn from(format: Format) -> Self {
        match format {
            Format::Table => Self::Terminal,
            Format::Json => Self::Record,
            Format::Csv | Format::Markdown => Self::Shared,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ViewOptions {
    pub format: Format,
    /// Disables the truncation of long tables and listings.
    pub show_all: bool,
    /// The maximum line width of [`Format::Table`], in terminal columns.
    pub terminal_width: usize,
}

impl From<Format> for ViewOptions {
    fn from(format: Format) -> Self {
        /// The width for output that goes to a file or a CI log.
        const DEFAULT_WIDTH: usize = 160;
        Self { format, show_all: false, terminal_width: DEFAULT_WIDTH }
    }
}

pub trait View: Serialize {
    /// CSV output is the first table of the page.
    fn to_page(&self, options: &ViewOptions) -> Page;

    /// Whether the report has nothing to show but its problems, so that only JSON is written.
    fn has_only_problems(&self) -> bool {
        false
    }
}

pub fn write_report(writer: &mut dyn Write, report: &impl View, options: &ViewOptions) -> io::Result<()> {
    match options.format {
        Format::Json => regscope_analysis::json::write_report(writer, report),
        _ if report.has_only_problems() => Ok(()),
        Format::Table => layout::write_terminal(writer, &report.to_page(options)),
        Format::Csv => layout::write_csv(writer, &report.to_page(options)),
        Format::Markdown => layout::write_markdown(writer, &report.to_page(options)),
    }
}

/// Maximum width of a file name in a table, in characters.
const MAX_FILE_LABEL_WIDTH: usize = 28;

/// The shortest distinguishing label of each file. Empty if there is only one file.
pub(crate) fn format_file_labels<'a>(files: impl Iterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let truncate_start = |file: &str| match file.chars().count().saturating_sub(MAX_FILE_LABEL_WIDTH) {
        0 => file.to_owned(),
        excess => ['…'].into_iter().chain(file.chars().skip(excess + 1)).collect(),
    };
    let short = crate::paths::shorten_paths(files.dedup());
    short.iter().filter(|_| short.len() > 1).map(|(&file, short)| (file, truncate_start(short))).collect()
}

/// Appends up to `max_count` problems. Markdown is shared without standard error, so it must list them itself.
pub(crate) fn append_problems(page: &mut Page, problems: &[Problem], max_count: usize) {
    const MAX_CHARS: usize = 300;
    if !problems.is_empty() {
        page.add_heading("Problems and notes");
    }
    for problem in problems.iter().take(max_count) {
        page.add_line(console::truncate_str(&problem.to_string(), MAX_CHARS, "…"));
    }
    if problems.len() > max_count {
        page.add_line(format!("… and {} more.", problems.len() - max_count));
    }
}
