//! A page as GitHub-flavoured Markdown.

use std::io;
use std::io::Write;

use rayon::prelude::*;
use regscope_analysis::text::escape_control_characters;

use super::page::Block;
use super::{Cell, Page, Table, escape_workflow_commands};

pub fn write_markdown(writer: &mut dyn Write, page: &Page) -> io::Result<()> {
    for (index, block) in page.blocks.iter().enumerate() {
        if index > 0 {
            writeln!(writer)?;
        }
        match block {
            Block::Heading(text) => writeln!(writer, "### {}", escape_markdown(text))?,
            Block::Table(table) => write_table(writer, table)?,
            Block::Paragraph(lines) => {
                let lines: Vec<String> = lines.iter().map(|(text, _)| escape_line(text)).collect();
                writeln!(writer, "{}", lines.join("\\\n"))?;
            }
            Block::Listing(lines) => {
                let runs = lines.iter().flat_map(|(text, _)| text.split(|c| c != '`'));
                let fence = "`".repeat(runs.map(str::len).fold(2, usize::max) + 1);
                writeln!(writer, "{fence}")?;
                lines.iter().try_for_each(|(text, _)| {
                    writeln!(
                        writer,
                        "{}",
                        escape_workflow_commands(&escape_control_characters(&text.replace('\t', "    ")))
                    )
                })?;
                writeln!(writer, "{fence}")?;
            }
        }
    }
    Ok(())
}

fn write_table(writer: &mut dyn Write, table: &Table) -> io::Result<()> {
    let format_row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let get_alignment = |column| if table.is_numeric_column(column) { "--:" } else { "---" }.to_owned();
    writer.write_all(format_row(table.headers.iter().map(|header| escape_markdown(header)).collect()).as_bytes())?;
    writer.write_all(format_row((0..table.headers.len()).map(get_alignment).collect()).as_bytes())?;
    let row = |cells: &Vec<Cell>| format_row(cells.iter().map(|cell| escape_markdown(&cell.to_text())).collect());
    let rows: Vec<String> = table.rows.par_iter().with_min_len(1024).map(row).collect();
    rows.iter().try_for_each(|row| writer.write_all(row.as_bytes()))
}

fn escape_markdown(text: &str) -> String {
    let text = escape_control_characters(text);
    let mut escaped = String::with_capacity(text.len() + text.len() / 4);
    let mut previous = ' ';
    for c in text.chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Only an underscore at the start of a word can open emphasis.
            '_' if previous.is_alphanumeric() => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '@' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
        previous = c;
    }
    escaped
}

/// At the start of a line, a sign would also begin a list or underline a heading, and `::` a CI command.
fn escape_line(text: &str) -> String {
    let escaped = escape_markdown(text.trim());
    if escaped.starts_with(['-', '+', '=', ':']) { format!("\\{escaped}") } else { escaped }
}
