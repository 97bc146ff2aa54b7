//! Assigns workgroups to host threads, in grid order.
//!
//! A thread runs one workgroup to completion and reuses its memory for the next, so memory use is independent of the
//! grid size. It claims an additional workgroup only while all its resident ones are blocked, which lets grid-wide
//! barriers complete.
//!
//! After a failure, workgroups with a lower index still complete, so the reported failure is independent of the thread
//! count.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::initial_state::InitialState;
use super::parameters::DispatchResult;
use super::state::DispatchState;
use super::workgroup::{Failure, Progress, Workgroup};
use crate::error::Error;
use crate::executor::Executor;

/// Limit per host thread. Two threads hold about as many resident waves as the largest GPUs.
const MAX_RESIDENT_WAVES: usize = 4096;
/// Output beyond this limit is dropped, and a truncation notice is appended.
const MAX_OUTPUT_BYTES: usize = 256 << 20;
const IDLE: u64 = u64::MAX;

struct Scheduler<'a> {
    dispatch: &'a DispatchState<'a>,
    initial_state: &'a InitialState,
    start_time: Instant,
    workgroup_count: u64,
    next_workgroup: AtomicU64,
    first_failure: AtomicU64,
    /// Whether a workgroup has failed with a cause other than a deadlock.
    has_faulted: AtomicBool,
    /// Number of scheduling rounds, over all threads, in which a workgroup made progress.
    epoch: AtomicU64,
    /// Per thread, the last epoch in which all its workgroups were blocked, or `IDLE`.
    blocked_epochs: Vec<AtomicU64>,
    /// Total output size, including dropped output.
    output_bytes: AtomicUsize,
}

/// The results of one host thread. Each entry is paired with its workgroup index.
#[derive(Default)]
struct ThreadResult {
    failures: Vec<(u64, Failure)>,
    output: Vec<(u64, String)>,
    instruction_count: u64,
}

pub fn run_workgroups(dispatch: &DispatchState, initial_state: &InitialState) -> Result<DispatchResult, Error> {
    let workgroup_count = dispatch.parameters.grid.iter().map(|&size| u64::from(size)).product::<u64>();
    let thread_count = workgroup_count.min(rayon::current_num_threads() as u64) as usize;
    let scheduler = Scheduler {
        dispatch,
        initial_state,
        start_time: Instant::now(),
        workgroup_count,
        next_workgroup: AtomicU64::new(0),
        first_failure: AtomicU64::new(u64::MAX),
        has_faulted: AtomicBool::new(false),
        epoch: AtomicU64::new(1),
        blocked_epochs: (0..thread_count).map(|_| AtomicU64::new(IDLE)).collect(),
        output_bytes: AtomicUsize::new(0),
    };
    let mut thread_results: Vec<ThreadResult> = scheduler
        .blocked_epochs
        .par_iter()
        .with_max_len(1)
        .map(|blocked_epoch| scheduler.run_thread(blocked_epoch))
        .collect();

    let first_failure = scheduler.first_failure.load(SeqCst);
    let failures = thread_results.iter_mut().flat_map(|result| result.failures.drain(..));
    let fault = match failures.min_by_key(|(index, _)| *index) {
        Some((_, Failure::Error(error))) => return Err(error),
        Some((_, Failure::Fault(fault))) => Some(*fault),
        None => None,
    };
    let mut output: Vec<_> =
        thread_results.iter().flat_map(|result| &result.output).filter(|(index, _)| *index <= first_failure).collect();
    output.sort_by_key(|(index, _)| *index);
    let mut output: String = output.into_iter().map(|(_, text)| text.as_str()).collect();
    let output_bytes = scheduler.output_bytes.load(SeqCst);
    if output_bytes > MAX_OUTPUT_BYTES {
        let limit_mib = MAX_OUTPUT_BYTES >> 20;
        output += &format!(
            "\n[the output was cut: the kernel printed {output_bytes} bytes, and the limit is {limit_mib} MiB]\n"
        );
    }
    Ok(DispatchResult {
        fault,
        output,
        instruction_count: thread_results.iter().map(|result| result.instruction_count).sum(),
    })
}

impl Scheduler<'_> {
    fn run_thread(&self, blocked_epoch: &AtomicU64) -> ThreadResult {
        blocked_epoch.store(0, SeqCst);
        let (mut executor, mut result) = (Executor::new(&self.dispatch.program), ThreadResult::default());
        let (mut resident, mut free_list) = (Vec::<Workgroup>::new(), Vec::new());
        loop {
            let epoch = self.epoch.load(SeqCst);
            let mut has_progressed = false;
            free_list.extend(resident.extract_if(.., |workgroup| {
                let progress = self.advance_workgroup(workgroup, &mut executor, &mut result);
                has_progressed |= progress != Progress::Blocked;
                progress == Progress::Finished
            }));
            if has_progressed {
                self.epoch.fetch_add(1, SeqCst);
            }
            if has_progressed && !resident.is_empty() {
                continue;
            }
            if let Some(index) = self.claim_workgroup(resident.len()) {
                let mut workgroup = free_list.pop().unwrap_or_else(|| Workgroup::new(self.dispatch));
                workgroup.reset_state(index, self.initial_state);
                resident.push(workgroup);
            } else if resident.is_empty() {
                break;
            } else {
                blocked_epoch.store(epoch, SeqCst);
                if self.wait_for_progress(epoch, &resident, &mut result) {
                    break;
                }
            }
        }
        blocked_epoch.store(IDLE, SeqCst);
        ThreadResult { instruction_count: executor.instruction_count, ..result }
    }

    fn claim_workgroup(&self, resident_count: usize) -> Option<u64> {
        let has_capacity = resident_count * self.dispatch.wave_count < MAX_RESIDENT_WAVES;
        let end = self.workgroup_count.min(self.first_failure.load(SeqCst));
        self.next_workgroup.try_update(SeqCst, SeqCst, |next| (has_capacity && next < end).then(|| next + 1)).ok()
    }

    /// Runs `workgroup` for one time slice. It is `Finished` if it fails or if its index is above that of a failed
    /// workgroup.
    fn advance_workgroup(
        &self,
        workgroup: &mut Workgroup,
        executor: &mut Executor,
        result: &mut ThreadResult,
    ) -> Progress {
        if workgroup.index > self.first_failure.load(SeqCst) {
            return Progress::Finished;
        }
        let progress = match self.start_time.elapsed() > self.dispatch.parameters.timeout {
            true => Err(workgroup.make_timeout_failure()),
            false => workgroup.run_waves(executor),
        };
        let text = std::mem::take(&mut workgroup.hostcalls.output);
        if !text.is_empty() && self.output_bytes.fetch_add(text.len(), SeqCst) + text.len() <= MAX_OUTPUT_BYTES {
            result.output.push((workgroup.index, text));
        }
        progress.unwrap_or_else(|failure| {
            self.has_faulted.store(true, SeqCst);
            self.record_failure(workgroup.index, failure, result);
            Progress::Finished
        })
    }

    fn record_failure(&self, index: u64, failure: Failure, result: &mut ThreadResult) {
        self.first_failure.fetch_min(index, SeqCst);
        result.failures.push((index, failure));
    }

    /// Called by a thread whose workgroups were all blocked in `epoch`. Returns whether the thread must exit.
    fn wait_for_progress(&self, epoch: u64, resident: &[Workgroup], result: &mut ThreadResult) -> bool {
        let are_all_blocked = self.blocked_epochs.iter().all(|other| [epoch, IDLE].contains(&other.load(SeqCst)));
        if !are_all_blocked || self.epoch.load(SeqCst) != epoch {
            std::thread::yield_now();
            return false;
        }
        // No workgroup can make progress. They may be waiting for a faulted workgroup; a hang with no barrier involved
        // runs until the timeout.
        if self.has_faulted.load(SeqCst) {
            return true;
        }
        let deadlock = resident.iter().find_map(|workgroup| Some((workgroup.index, workgroup.detect_deadlock()?)));
        match deadlock {
            Some((index, failure)) => self.record_failure(index, failure, result),
            None if self.first_failure.load(SeqCst) == u64::MAX => std::thread::sleep(Duration::from_millis(1)),
            None => {}
        }
        self.first_failure.load(SeqCst) != u64::MAX
    }
}
