//! Shows the events of a workflow on standard error. Progress is drawn only in a terminal, and is cleared when its
//! stage ends.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use regscope_workflows::{EventSink, Progress, Stage};

use crate::output::print_note;

/// A counter is hidden for this long, so that it does not flicker for small inputs.
const DISPLAY_DELAY: Duration = Duration::from_millis(300);

pub struct TerminalEvents;

impl EventSink for TerminalEvents {
    fn emit_note(&self, message: &str) {
        print_note(message);
    }

    fn start_stage(&self, stage: Stage) -> Box<dyn Progress> {
        let (verb, step_count) = match stage {
            Stage::Reading => {
                return Box::new(Counter {
                    bar: apply_template(ProgressBar::no_length(), "reading: {human_pos} code objects"),
                    count: 0.into(),
                });
            }
            Stage::Compiling { job_count } => ("compiling", job_count),
            Stage::Launching { build_count } => ("launching", build_count),
            Stage::Checking { candidate_count } => ("checking", candidate_count),
        };
        let bar = apply_template(ProgressBar::new(step_count as u64), &format!("{verb} {{wide_bar}} {{pos}}/{{len}}"));
        bar.tick();
        Box::new(Bar(bar))
    }
}

/// For a known number of slow steps.
struct Bar(ProgressBar);

impl Progress for Bar {
    fn advance_step(&self) {
        self.0.inc(1);
    }
}

/// For an unknown number of fast steps.
struct Counter {
    bar: ProgressBar,
    count: AtomicU64,
}

impl Progress for Counter {
    fn advance_step(&self) {
        let count = 1 + self.count.fetch_add(1, Ordering::Relaxed);
        if self.bar.elapsed() > DISPLAY_DELAY {
            self.bar.set_position(count);
        }
    }
}

fn apply_template(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
