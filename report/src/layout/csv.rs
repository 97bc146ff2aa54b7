//! A page's first table as CSV.

use std::borrow::Cow;
use std::io;
use std::io::Write;

use rayon::prelude::*;
use regscope_analysis::text::escape_control_characters;

use super::page::{Block, Value};
use super::{Cell, Page, escape_workflow_commands};

pub fn write_csv(writer: &mut dyn Write, page: &Page) -> io::Result<()> {
    let first_table =
        page.blocks.iter().find_map(|block| if let Block::Table(table) = block { Some(table) } else { None });
    let Some(table) = first_table else { return Ok(()) };
    writer.write_all(&encode_rows(&[table.headers.iter().map(|header| header.as_str().into()).collect()])?)?;
    let chunks: Vec<Vec<u8>> = table.rows.par_chunks(1024).map(encode_rows).collect::<io::Result<_>>()?;
    chunks.iter().try_for_each(|chunk| writer.write_all(chunk))
}

fn encode_rows(rows: &[Vec<Cell>]) -> io::Result<Vec<u8>> {
    let mut csv_writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        row.iter().try_for_each(|cell| csv_writer.write_field(&*format_field(cell)))?;
        csv_writer.write_record(None::<&[u8]>)?;
    }
    csv_writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn format_field(cell: &Cell) -> Cow<'_, str> {
    match &cell.value {
        Value::Unknown | Value::Absent => "".into(),
        // A spreadsheet would run these as formulas, and a CI runner `::` as a command; the apostrophe makes them text.
        Value::Text(text)
            if text.trim_start().starts_with(['=', '+', '-', '@']) || text.trim_start().starts_with("::") =>
        {
            escape_workflow_commands(&format!("'{}", escape_control_characters(text))).into_owned().into()
        }
        Value::Text(text) if text.contains("##[") => {
            escape_workflow_commands(&escape_control_characters(text)).into_owned().into()
        }
        Value::Text(text) => escape_control_characters(text),
        Value::Number(_) | Value::FormattedNumber(_) => cell.to_text(),
    }
}
