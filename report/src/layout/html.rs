//! Renders a page as HTML, with the same content as in the terminal.

use maud::{Markup, html};
use regscope_analysis::text::{escape_control_characters, format_count};

use super::page::Block;
use super::{Page, Table, Tone};
use crate::paths::strip_directories;

/// A diff of two libraries can have a row per kernel. Rows are sorted by importance, so the tail is cut.
pub const MAX_ROWS: usize = 1000;

/// The content of a page's listings.
#[derive(Clone, Copy)]
pub enum ListingKind {
    /// Source text that the user chose to share. Paths in it are not redacted.
    Source,
    Messages,
}

pub fn render_page(page: &Page, listing_kind: ListingKind) -> Markup {
    let format_line = |line: &str| match listing_kind {
        ListingKind::Source => escape_control_characters(&line.replace('\t', "    ")).into_owned(),
        ListingKind::Messages => sanitize_text(line),
    };
    html! {
        @for block in &page.blocks {
            @match block {
                Block::Heading(text) => h3 { (sanitize_text(text)) },
                Block::Table(table) => (render_table(table)),
                Block::Paragraph(lines) => .lines { @for (line, tone) in lines { p class=[get_css_class(*tone)] { (sanitize_text(line)) } } },
                Block::Listing(lines) => pre .listing.scroll tabindex="0" {
                    @for (line, tone) in lines { span class=[get_css_class(*tone)] { (highlight_bar(&format_line(line))) "\n" } }
                },
            }
        }
    }
}

/// Wraps the bar of a pressure explanation in a `span`, for the style sheet to color.
fn highlight_bar(line: &str) -> Markup {
    let (before, rest) = line.split_at(line.find('█').unwrap_or(line.len()));
    let after = rest.trim_start_matches('█');
    html! { (before) @if !rest.is_empty() { span .bar { (rest[..rest.len() - after.len()]) } } (after) }
}

fn render_table(table: &Table) -> Markup {
    let kinds: Vec<&str> = (0..table.headers.len())
        .map(|column| if table.is_numeric_column(column) { "number" } else { "text" })
        .collect();
    html! {
        .scroll tabindex="0" { table .saved {
            thead { tr { @for (header, kind) in table.headers.iter().zip(&kinds) { th class=(kind) { (sanitize_text(header)) } } } }
            tbody {
                @for row in table.rows.iter().take(MAX_ROWS) {
                    tr { @for (cell, kind) in row.iter().zip(&kinds) {
                        td .(kind) .(get_css_class(cell.tone).unwrap_or_default()) { (sanitize_text(&cell.to_text())) }
                    } }
                }
            }
        } }
        @if table.rows.len() > MAX_ROWS {
            p .faint { "… and " (format_count(table.rows.len() - MAX_ROWS, "more row")) ", which the saved JSON has." }
        }
    }
}

pub fn sanitize_text(text: &str) -> String {
    escape_control_characters(&strip_directories(text)).into_owned()
}

fn get_css_class(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Good => Some("good"),
        Tone::Warning => Some("warning"),
        Tone::Bad => Some("bad"),
        Tone::Faint => Some("faint"),
    }
}
