//! Renders the combined report of `regscope report` as an HTML page or as one chart.

mod charts;
mod sections;

use std::io;
use std::path::PathBuf;

use itertools::Itertools;
use maud::{Markup, html};
use regscope_analysis::{Kernel, write_atomically};
use regscope_workflows::report::{ChartKind, CombinedReport, ExplainedKernel, Layout};

use crate::layout::html::{ListingKind, render_page};
use crate::page::HtmlPage;
use crate::view::pressure::build_explanation_page;
use crate::{chart, page, paths};

const MAX_EXPLANATION_TABLE_ROWS: usize = 25;

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("{}: unknown output format; use the extension .html, .svg or .png", .0.display())]
    UnknownFormat(PathBuf),
    #[error("an HTML page contains every chart; --chart is for .svg and .png")]
    ChartInPage,
    #[error("nothing to draw: {}", charts::describe_required_input(*.0))]
    NoData(ChartKind),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum FileFormat {
    Html,
    Svg,
    Png,
}

/// An output file, whose extension determines its format.
#[derive(Debug, Clone)]
pub struct Document {
    path: PathBuf,
    format: FileFormat,
    chart: Option<ChartKind>,
    title: Option<String>,
}

impl Document {
    /// `title` applies to a page, and defaults to the names of the inputs.
    pub fn new(path: PathBuf, chart: Option<ChartKind>, title: Option<String>) -> Result<Self, DocumentError> {
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") if chart.is_some() => return Err(DocumentError::ChartInPage),
            Some("html" | "htm") => FileFormat::Html,
            Some("svg") => FileFormat::Svg,
            Some("png") => FileFormat::Png,
            _ => return Err(DocumentError::UnknownFormat(path)),
        };
        Ok(Self { path, format, chart, title })
    }

    /// The layout with which the report for this document must be collected.
    pub fn get_layout(&self) -> Layout {
        if self.format == FileFormat::Html { Layout::Page } else { Layout::Chart(self.chart) }
    }

    /// Renders `report` and writes the file. The kernels' paths in `report` are shortened in place.
    pub fn write_file(&self, report: &mut CombinedReport) -> Result<(), DocumentError> {
        paths::shorten_kernel_paths(&mut report.kernels);
        let build_chart = || {
            let kind = report.chart.unwrap_or(ChartKind::Registers);
            charts::build_chart(report, kind).ok_or(DocumentError::NoData(kind))
        };
        let contents = match self.format {
            FileFormat::Html => Ok(self.render_html(report).into_bytes()),
            FileFormat::Svg => Ok(build_chart()?.as_svg().into()),
            FileFormat::Png => build_chart()?.render_png(),
        };
        contents
            .and_then(|contents| write_atomically(&self.path, &contents))
            .map_err(|cause| DocumentError::Write { path: self.path.clone(), cause })
    }

    fn render_html(&self, report: &CombinedReport) -> String {
        let kernels = &report.kernels[..];
        let render_entry = |explained: &ExplainedKernel| {
            Some((explained.kernel_index, render_explanation(explained, &kernels[explained.kernel_index])?))
        };
        let page = HtmlPage {
            title: self.title.clone().unwrap_or_else(|| format_input_names(&report.inputs)),
            kernels,
            problems: report.problems.iter().map(|problem| paths::strip_directories(&problem.to_string())).collect(),
            explanations: report.explanations.iter().filter_map(render_entry).collect(),
            sections: report.saved_reports.iter().filter_map(|saved| sections::build_section(saved, kernels)).collect(),
        };
        page.render_html()
    }
}

fn render_explanation(ExplainedKernel { row, is_redacted, .. }: &ExplainedKernel, kernel: &Kernel) -> Option<Markup> {
    let figure = page::render_figure(&chart::draw_pressure(vec![(kernel, row.explanation.as_deref()?)]));
    Some(html! {
        h3 { "Register pressure" }
        (figure)
        (render_page(&build_explanation_page(row, MAX_EXPLANATION_TABLE_ROWS), ListingKind::Source))
        @if *is_redacted {
            p .faint { "The text of files that were not named is left out; --source-dir adds it." }
        }
    })
}

fn format_input_names(inputs: &[PathBuf]) -> String {
    const MAX_NAMES: usize = 3;
    let names: Vec<_> = inputs.iter().filter_map(|input| Some(input.file_name()?.to_string_lossy())).unique().collect();
    match names.len() {
        0 => "Kernels".to_owned(),
        1..=MAX_NAMES => names.join(", "),
        name_count => format!("{} and {} more", names[..MAX_NAMES - 1].join(", "), name_count + 1 - MAX_NAMES),
    }
}
