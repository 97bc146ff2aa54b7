//! A page as aligned text.

use std::io;
use std::io::Write;

use console::{Style, measure_text_width};
use regscope_analysis::text::escape_control_characters;

use super::page::Block;
use super::{Page, Table, Tone, escape_workflow_commands};

pub(super) const COLUMN_GAP: &str = "  ";
pub fn write_terminal(writer: &mut dyn Write, page: &Page) -> io::Result<()> {
    let mut after_heading = true;
    for block in &page.blocks {
        if !after_heading {
            writeln!(writer)?;
        }
        match block {
            Block::Heading(text) => writeln!(
                writer,
                "{}",
                Style::new().bold().apply_to(escape_workflow_commands(&escape_control_characters(text)))
            )?,
            Block::Table(table) => write_table(writer, table)?,
            Block::Paragraph(lines) | Block::Listing(lines) => {
                for (text, tone) in lines {
                    writeln!(
                        writer,
                        "{}",
                        get_style(*tone).apply_to(escape_workflow_commands(&escape_control_characters(
                            &text.replace('\t', "    ")
                        )))
                    )?;
                }
            }
        }
        after_heading = matches!(block, Block::Heading(_));
    }
    Ok(())
}

pub(super) fn measure_columns(table: &Table) -> Vec<usize> {
    let width = |(column, header): (usize, &String)| {
        table
            .iter_column(column)
            .map(|cell| measure_text(&escape_control_characters(&cell.to_text())))
            .fold(measure_text(header), usize::max)
    };
    table.headers.iter().enumerate().map(width).collect()
}

fn measure_text(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { measure_text_width(text) }
}

fn write_table(writer: &mut dyn Write, table: &Table) -> io::Result<()> {
    let widths = measure_columns(table);
    let numeric: Vec<bool> = (0..widths.len()).map(|column| table.is_numeric_column(column)).collect();
    let mut write_row = |cells: &mut dyn Iterator<Item = (std::borrow::Cow<str>, Style)>| {
        // Padding is written before the next text, so that no line ends in spaces.
        let mut pending_spaces = 0;
        for ((text, style), (&width, &numeric)) in cells.zip(widths.iter().zip(&numeric)) {
            let text = escape_control_characters(&text);
            let text = escape_workflow_commands(&text);
            let padding = width.saturating_sub(measure_text(&text));
            let (before, after) = if numeric { (padding, 0) } else { (0, padding) };
            pending_spaces += before;
            if !text.is_empty() {
                write!(writer, "{}{}", " ".repeat(std::mem::take(&mut pending_spaces)), style.apply_to(text))?;
            }
            pending_spaces += after + COLUMN_GAP.len();
        }
        writeln!(writer)
    };
    write_row(&mut table.headers.iter().map(|header| (header.into(), Style::new().bold())))?;
    table.rows.iter().try_for_each(|row| write_row(&mut row.iter().map(|cell| (cell.to_text(), get_style(cell.tone)))))
}

fn get_style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Good => Style::new().green(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
        Tone::Faint => Style::new().dim(),
    }
}
