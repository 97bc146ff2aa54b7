//! Command timing, and the printing of a metric with its threshold.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::workspace::get_release_binary;

#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub seconds: f64,
    /// The peak resident set of the largest process.
    pub megabytes: f64,
}

pub enum Threshold {
    AtLeast(f64),
    AtMost(f64),
}

/// A command that runs the release binary.
pub fn create_regscope_command() -> Result<Command> {
    Ok(Command::new(get_release_binary()?))
}

/// Times one run of `command`, discarding its standard output. A nonzero exit status is an error.
pub fn measure_once(command: &mut Command) -> Result<Timing> {
    // A child inherits its parent's peak resident set size, so the parent's is reset first: see proc_pid_clear_refs(5).
    // SAFETY: `malloc_trim` only releases free memory to the system.
    unsafe { libc::malloc_trim(0) };
    std::fs::write("/proc/self/clear_refs", "5").context("resetting the peak resident set size")?;
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn().with_context(|| format!("starting {command:?}"))?;
    let (mut status, mut usage) = (0, std::mem::MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are to live values of the right types, and all zeros is a valid `rusage`.
    let (waited_pid, usage) =
        unsafe { (libc::wait4(child.id().cast_signed(), &mut status, 0, usage.as_mut_ptr()), usage.assume_init()) };
    let seconds = start.elapsed().as_secs_f64();
    ensure!(waited_pid > 0 && status == 0, "{command:?} failed (wait status {status:#x})");
    Ok(Timing { seconds, megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6 })
}

/// The median time and the peak memory of `run_count` runs, after one warm-up run for the page cache.
pub fn measure_median(run_count: usize, command: &mut Command) -> Result<Timing> {
    measure_once(command)?;
    measure_median_with(run_count, || measure_once(command))
}

/// The median time and the peak memory of `run_count` calls of `run`, with no warm-up run.
pub fn measure_median_with(run_count: usize, mut run: impl FnMut() -> Result<Timing>) -> Result<Timing> {
    let mut timings = (0..run_count).map(|_| run()).collect::<Result<Vec<_>>>()?;
    timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let megabytes = timings.iter().map(|timing| timing.megabytes).fold(0.0, f64::max);
    Ok(Timing { megabytes, ..timings[run_count / 2] })
}

pub fn print_timing(label: &str, timing: Timing) {
    println!("{label:<66} {:>9.4} s {:>7.0} MB", timing.seconds, timing.megabytes);
}

/// Prints `value`, such as a ratio with the `unit` `x`, and whether it satisfies `threshold`.
pub fn print_metric(label: &str, value: f64, unit: &str, threshold: Threshold) {
    let (is_met, relation, bound) = match threshold {
        Threshold::AtLeast(bound) => (value >= bound, "at least", bound),
        Threshold::AtMost(bound) => (value <= bound, "at most", bound),
    };
    println!("{label:<66} {value:>9.2} {unit:<2}  ({relation} {bound}: {})", if is_met { "met" } else { "MISSED" });
}
