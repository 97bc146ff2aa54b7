//! Every view of a report: tables, CSV, Markdown, the formats for CI, charts as SVG and PNG, and the HTML page.

pub mod chart;
mod curve;
mod document;
mod draw;
pub mod layout;
mod page;
mod paths;
pub mod view;
mod warning;

pub use document::{Document, DocumentError};
pub use draw::Chart;
