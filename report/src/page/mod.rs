//! The self-contained HTML report.
//!
//! Charts, pressure explanations and saved reports are rendered here, with a template that escapes all text. `page.js`
//! builds the kernel table and the kernel view from the precomputed values in [`data`].

mod data;

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use regscope_analysis::Kernel;
use regscope_analysis::text::format_count;
use regscope_workflows::inspect::sort_indices_by_severity;
use regscope_workflows::report::is_library;
use thousands::Separable;

use crate::chart::{self, CURVE_NOTE, capitalize_first_letter};
use crate::draw::{Chart, palette};
use crate::warning::WarningKind;
use data::PageData;

/// Blocks all network requests, even if an escaping bug lets markup through.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// Paths are rendered unmodified. Callers shorten them with [`crate::paths`].
#[derive(Default)]
pub struct HtmlPage<'a> {
    pub title: String,
    pub kernels: &'a [Kernel],
    /// Error messages for inputs that could not be read.
    pub problems: Vec<String>,
    /// The pressure explanation to add to a kernel's view, with the kernel's index in `kernels`.
    pub explanations: Vec<(usize, Markup)>,
    pub sections: Vec<Section>,
}

/// A separate tab of the page, such as a diff.
pub struct Section {
    pub title: String,
    /// The one-line result that the overview shows.
    pub summary: String,
    pub has_warning: bool,
    pub body: Markup,
}

impl HtmlPage<'_> {
    pub fn render_html(&self) -> String {
        let order = sort_indices_by_severity(self.kernels);
        let rows: Vec<&Kernel> = order.iter().map(|&index| &self.kernels[index]).collect();
        let (data, overview) = rayon::join(|| PageData::from_kernels(&rows), || self.render_overview());
        let is_one_section = self.sections.len() == 1 && rows.is_empty() && self.problems.is_empty();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (self.title) " · regscope" }
                    style { (PreEscaped(palette::build_style_sheet())) (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    (self.render_header())
                    main data-home=(if is_one_section { "saved-0" } else { "overview" }) {
                        section #overview { (overview) }
                        section #kernels hidden { (self.render_table()) }
                        section #kernel hidden { (render_kernel_view()) }
                        @for (index, section) in self.sections.iter().enumerate() {
                            section id={ "saved-" (index) } hidden { h2 tabindex="-1" { (section.title) } (section.body) }
                        }
                        noscript { p { "The table and the other tabs need JavaScript." } }
                    }
                    @for (index, frame) in data.frames.iter().enumerate() {
                        template id={ "frame-" (index) } { (PreEscaped(frame)) }
                    }
                    @for (index, explanation) in &self.explanations {
                        template id={ "story-" (order.iter().position(|other| other == index).unwrap_or(0)) } { (explanation) }
                    }
                    script #data type="application/json" { (PreEscaped(data.to_json())) }
                    script type="module" { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        page.into_string()
    }

    fn render_header(&self) -> Markup {
        html! {
            header {
                h1 { (self.title) }
                nav aria-label="Views" {
                    a href="#view=overview" { "Overview" }
                    @if !self.kernels.is_empty() {
                        a href="#view=kernels" { "Kernels " small { (self.kernels.len().separate_with_commas()) } }
                    }
                    @for (index, section) in self.sections.iter().enumerate() {
                        a href={ "#view=saved-" (index) } { (section.title) }
                    }
                    span .maker { "regscope " (env!("CARGO_PKG_VERSION")) }
                }
            }
        }
    }

    fn render_overview(&self) -> Markup {
        const MAX_PROBLEMS: usize = 50;
        let warning_counts = self.count_warnings();
        let mut sections: Vec<_> = self.sections.iter().enumerate().collect();
        sections.sort_by_key(|(_, section)| !section.has_warning);
        let has_section_warning = sections.iter().any(|(_, section)| section.has_warning);
        let is_clean = warning_counts.is_empty() && self.problems.is_empty() && !has_section_warning;
        html! {
            h2 tabindex="-1" { @if is_clean { "Nothing needs attention" } @else { "What needs attention" } }
            @if !self.problems.is_empty() {
                .card.bad {
                    h3 { "This report is incomplete: " (format_count(self.problems.len(), "problem")) }
                    @for problem in self.problems.iter().take(MAX_PROBLEMS) { pre { (problem) } }
                }
            }
            .cards {
                @for (index, section) in sections {
                    .card.bad[section.has_warning] {
                        h3 { a href={ "#view=saved-" (index) } { (section.title) } }
                        p { (section.summary) }
                    }
                }
                @for (warning_kind, kernels) in warning_counts {
                    .card.bad[warning_kind.is_severe()].warning[!warning_kind.is_severe()] data-concern=(warning_kind.get_key()) {
                        h3 { (warning_kind.format_title()) a href={ "#view=kernels&only=" (warning_kind.get_key()) } { (format_count(kernels, "kernel")) } }
                        ul {}
                    }
                }
            }
            @if is_library(self.kernels) { (render_figure(&chart::draw_distribution(self.kernels))) }
            @if !self.kernels.is_empty() { (render_figure(&chart::draw_registers(self.kernels))) }
        }
    }

    /// Each warning kind that applies to at least one kernel, with its kernel count.
    fn count_warnings(&self) -> Vec<(WarningKind, usize)> {
        let count_kernels = |warning_kind: WarningKind| {
            (warning_kind, self.kernels.iter().filter(|kernel| warning_kind.applies_to(kernel)).count())
        };
        WarningKind::ALL.into_iter().map(count_kernels).filter(|(_, kernels)| *kernels > 0).collect()
    }

    fn render_table(&self) -> Markup {
        let terms = chart::select_terminology(self.kernels);
        let has_any = |predicate: fn(&Kernel) -> bool| self.kernels.iter().any(predicate);
        let has_sgprs = has_any(|kernel| kernel.get_vendor().get_info().has_sgprs);
        let waves =
            if !self.kernels.iter().map(Kernel::get_vendor).all_equal() { "waves or warps" } else { terms.waves_unit };
        let columns = [
            ("name", "text", "kernel", true),
            ("arch", "text", "arch", true),
            ("build", "text", "build", has_any(|kernel| kernel.build.is_some())),
            ("vgprs", "number", terms.vgprs, true),
            ("agprs", "number minor", "AGPRs", has_any(|kernel| kernel.agprs > Some(0))),
            ("sgprs", "number minor", "SGPRs", has_sgprs),
            ("spills", "number", "spills", true),
            ("scratch", "number minor", &format!("{} bytes", terms.scratch), true),
            ("lds", "number minor", &format!("{} bytes", terms.lds), true),
            ("block", "number minor", "block", true),
            ("waves", "number minor", waves, true),
            ("percent", "number", "occupancy", true),
            ("limiters", "text minor", "limited by", true),
        ];
        html! {
            h2 .unseen tabindex="-1" { "Kernels" }
            search {
                input #q type="search" aria-label="Search" placeholder="Search names and files (press /)" autocomplete="off";
                select #arch aria-label="Architecture" { option value="" { "All architectures" } }
                select #only aria-label="Concern" {
                    option value="" { "All kernels" }
                    @for (warning_kind, _) in self.count_warnings() { option value=(warning_kind.get_key()) { (warning_kind.format_title()) } }
                }
                output #matches {}
            }
            .scroll {
                table .kernels {
                    thead { tr {
                        @for (column, class, label, _) in columns.into_iter().filter(|(.., is_shown)| *is_shown) {
                            th class=(class) data-column=(column) { button { (capitalize_first_letter(label)) } }
                        }
                    } }
                    tbody {}
                }
            }
            button #more { "Show more" }
        }
    }
}

fn render_kernel_view() -> Markup {
    html! {
        h2 tabindex="-1" {}
        p #origin .faint {}
        #found {
            details { summary { "Full name" } pre #name {} }
            #verdict .card {}
            dl #facts {}
            #occupancy { h3 { "Occupancy" } p .faint { (CURVE_NOTE) } #curves {} }
            #story {}
            p #untold .faint { "For its register pressure, make a page of its binary or source with --kernel." }
            #builds { h3 { "All builds of this kernel" } .scroll { table .kernels { thead {} tbody {} } } }
        }
    }
}

/// Embeds `chart` in a page. It scrolls in a narrow viewport instead of scaling, so its text stays readable.
pub fn render_figure(chart: &Chart) -> Markup {
    html! { figure .chart.scroll role="img" aria-label=(chart.get_title()) tabindex="0" { (PreEscaped(chart.as_svg())) } }
}
