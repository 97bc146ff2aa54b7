//! A format-independent [`Page`] of tables and text, and one writer per format. Each writer escapes user text itself.

mod csv;
pub(crate) mod html;
mod markdown;
mod page;
mod terminal;

use std::borrow::Cow;

pub(crate) use csv::write_csv;
pub(crate) use markdown::write_markdown;
pub(crate) use page::cells;
pub use page::{Cell, Page, Table, Tone};
pub(crate) use terminal::write_terminal;

/// Escapes `line` so that a CI runner cannot parse it as a command. GitHub Actions acts on `::` at the start of a line,
/// after any whitespace, and on `##[` anywhere in it.
pub fn escape_workflow_commands(line: &str) -> Cow<'_, str> {
    let text = line.trim_start();
    let escaped: Cow<str> = match text.starts_with("::") {
        true => format!("{}| {text}", &line[..line.len() - text.len()]).into(),
        false => line.into(),
    };
    if escaped.contains("##[") { escaped.replace("##[", r"##\[").into() } else { escaped }
}
