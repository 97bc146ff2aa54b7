//! The view of `tune`.

use regscope_analysis::text::format_count;
use regscope_workflows::LaunchResult;
use regscope_workflows::tune::{Candidate, Ranking, Sweep, TuneReport};

use super::run::format_kernel_time;
use super::{Format, View, ViewOptions};
use crate::layout::{Cell, Page, Table, Tone, cells};

impl View for TuneReport {
    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let mut page = Page::default();
        if format == Format::Csv {
            let candidate_headers =
                ["block", "vgprs", "spills", "scratch_bytes", "waves", "percent", "check", "time", "change"];
            let mut table = Table::new(["kernel", "arch", "offered"].into_iter().chain(candidate_headers));
            for Sweep { kernel, arch, candidates, .. } in &self.sweeps {
                for candidate in candidates {
                    table.add_row(
                        cells![&**kernel, &**arch, candidate.is_recommended].into_iter().chain(build_cells(candidate)),
                    );
                }
            }
            return table.into();
        }
        self.sweeps.iter().for_each(|sweep| write_sweep(sweep, &mut page, options.show_all));
        page
    }
}

fn write_sweep(sweep: &Sweep, page: &mut Page, show_all: bool) {
    let Some(original) = sweep.candidates.iter().find(|candidate| candidate.is_original) else { return };
    let terms = original.kernel.get_terms();
    page.add_heading(format!("{} on {}, {}", sweep.kernel, sweep.arch, sweep.compiler));
    let headers =
        ["", "block", terms.vgprs, "spills", terms.scratch, terms.waves_unit, "occupancy", "check", "time", "change"];
    let mut table = Table::new(headers);
    for candidate in
        sweep.candidates.iter().filter(|candidate| candidate.is_recommended || candidate.is_original || show_all)
    {
        table.add_row(
            [Cell::from(if candidate.is_recommended { "*" } else { "" }).with_tone(Tone::Good)]
                .into_iter()
                .chain(build_cells(candidate)),
        );
    }
    page.add_table(table.without_empty_columns());

    let candidate_count = format_count(sweep.candidates.len(), "candidate");
    let show_all_hint = if show_all { "" } else { "; --all shows them" };
    page.add_styled_line(format!("* marks the best of {candidate_count}{show_all_hint}."), Tone::Faint);
    let failed: Vec<_> = sweep
        .candidates
        .iter()
        .filter(|candidate| candidate.run.as_ref().is_some_and(|run| !run.has_passed()))
        .collect();
    if let Some(first) = failed.first() {
        let reason = first.run.as_ref().and_then(|run| run.outcome.reason.as_ref()?.lines().next()).unwrap_or_default();
        let example = format!("a block of {}, {}: {reason}", first.block, format_change(first));
        page.add_styled_line(format!("{} did not pass, such as {example}", failed.len()), Tone::Warning);
    }
    if let Some(first) = sweep.not_compiled.first() {
        page.add_styled_line(format!("{} did not compile, such as {first}", sweep.not_compiled.len()), Tone::Warning);
    }
    if let Some(note) = &sweep.note {
        page.add_line(note);
    }
    page.add_line(match sweep.ranking {
        Ranking::Measured => "The ranking is by measured time; times within the noise count as equal.",
        Ranking::Static => "The ranking is static: nothing was timed, and more waves are not always faster.",
    });
    page.add_line(match &original.run {
        Some(LaunchResult { device: Some(device), .. }) => {
            format!("Every candidate was launched and checked: {device}.")
        }
        _ => "No result was checked; a launch spec shows whether a block size, define or flag is correct.".to_owned(),
    });
    match sweep.candidates.first().filter(|best| best.is_recommended) {
        None => page.add_styled_line("No candidate can be recommended.", Tone::Bad),
        Some(best) if best.is_original => page.add_styled_line("Best: the kernel as written.", Tone::Good),
        Some(best) => {
            let block = if best.block == original.block { "" } else { &format!(", with a block of {}", best.block) };
            page.add_styled_line(format!("Best: {}{block}.", format_change(best)), Tone::Good)
        }
    };
    if sweep
        .candidates
        .iter()
        .any(|candidate| candidate.config.min_occupancy.is_some() && (candidate.is_recommended || show_all))
    {
        let bound_unit = original.kernel.get_vendor().get_info().occupancy_bound_unit.get_name();
        page.add_styled_line(format!("On {} the second launch bound counts {bound_unit}.", sweep.arch), Tone::Faint);
    }
}

fn format_change(candidate: &Candidate) -> String {
    let flags =
        candidate.config.flags.iter().map(|flag| shlex::try_quote(flag).map_or_else(|_| flag.clone(), Into::into));
    let words: Vec<_> = candidate.attribute.clone().into_iter().chain(flags).collect();
    if words.is_empty() { "as written".to_owned() } else { words.join(" ") }
}

fn build_cells(candidate: &Candidate) -> [Cell; 9] {
    let Candidate { kernel, run, .. } = candidate;
    let waves = kernel
        .occupancy
        .as_ref()
        .map(|occupancy| Cell::from_formatted_number(occupancy.format_waves(kernel.get_terms())));
    let percent = kernel.occupancy.as_ref().map(|occupancy| Cell::from_formatted_number(occupancy.format_percent()));
    let spills = Cell::from(kernel.count_spills().filter(|&spills| spills > 0 || !kernel.has_unknown_spills()));
    let check =
        run.as_ref().map_or(Cell::ABSENT, |run| Cell::from(run.to_string()).with_tone_if(!run.has_passed(), Tone::Bad));
    let spills = spills.with_tone_if(kernel.is_spilling(), Tone::Warning);
    let time = run
        .as_ref()
        .and_then(|run| run.kernel_time.as_ref())
        .map(format_kernel_time)
        .map_or(Cell::ABSENT, Cell::from_formatted_number);
    cells![
        candidate.block,
        kernel.vgprs,
        spills,
        kernel.scratch_bytes,
        waves,
        percent,
        check,
        time,
        format_change(candidate)
    ]
}
