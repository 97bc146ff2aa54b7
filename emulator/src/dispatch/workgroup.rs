//! The waves of one workgroup, scheduled round-robin on one host thread. A time slice ends at a barrier or after a
//! fixed instruction count.

use std::collections::VecDeque;

use regscope_codeobject::Severity;

use super::hostcall::HostcallServer;
use super::initial_state::{InitialState, compute_thread_id};
use super::state::DispatchState;
use crate::checks::Checks;
use crate::context::WorkgroupContext;
use crate::error::Error;
use crate::executor::{Executor, LocatedError};
use crate::fault::{CodeLocation, Fault, FaultContext, FaultKind};
use crate::ir::WaveStatus;
use crate::lanes::MAX_LANES;
use crate::memory::{GlobalMemory, Lds};
use crate::step_error::StepError;
use crate::wave::Wave;

/// Instructions per time slice: large enough to amortize the switch, and small enough to check the timeout often.
const TIME_SLICE: u64 = 100_000;
/// The time slice of a spinning wave, which only has to detect whether it still spins.
const SPINNING_TIME_SLICE: u64 = 64;
/// Number of state hashes kept per wave: a loop with several backward branches can be preempted at each of them.
const STATE_HISTORY_LENGTH: usize = 8;

/// The cause of a dispatch's early termination.
pub enum Failure {
    Fault(Box<Fault>),
    Error(Error),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Finished,
    Running,
    /// Every runnable wave has returned to an earlier state: it is spinning on a value that another workgroup must
    /// write.
    Blocked,
}

struct ResidentWave {
    wave: Wave,
    status: WaveStatus,
    /// Address of the instruction at which the wave was suspended.
    suspend_pc: u64,
    recent_states: VecDeque<u64>,
    is_spinning: bool,
}

pub struct Workgroup<'a> {
    dispatch: &'a DispatchState<'a>,
    waves: Vec<ResidentWave>,
    context: WorkgroupContext<'a>,
    pub hostcalls: HostcallServer,
    /// Flat index of the workgroup in dispatch order.
    pub index: u64,
    id: [u32; 3],
}

impl<'a> Workgroup<'a> {
    pub fn new(dispatch: &'a DispatchState<'a>) -> Self {
        let (code, wave_count) = (&dispatch.program.code, dispatch.wave_count);
        let (wave_size, register_count) = (code.subtarget.wave_size, code.subtarget.vector_register_count);
        let create_wave = |index| ResidentWave {
            wave: Wave::new(index as u32, wave_size, register_count, dispatch.stack_bytes),
            status: WaveStatus::Terminated,
            suspend_pc: 0,
            recent_states: VecDeque::new(),
            is_spinning: false,
        };
        let mut global = GlobalMemory::new(dispatch.parameters.module.get_machine());
        if dispatch.uses_hostcalls {
            HostcallServer::initialize_buffer(&mut global);
        }
        let context = WorkgroupContext {
            global,
            lds: Lds::new(dispatch.lds_bytes),
            checks: Checks::new(dispatch.check_options, dispatch.lds_bytes, wave_count),
            code,
            observer: dispatch.parameters.observer,
        };
        Self {
            dispatch,
            waves: (0..wave_count).map(create_wave).collect(),
            context,
            hostcalls: HostcallServer::default(),
            index: 0,
            id: [0; 3],
        }
    }

    pub fn reset_state(&mut self, index: u64, initial_state: &InitialState) {
        let [width, height, _] = self.dispatch.parameters.grid.map(u64::from);
        (self.index, self.id) =
            (index, [index % width, index / width % height, index / width / height].map(|id| id as u32));
        self.hostcalls.assertion = None;
        self.context.lds.fill_poison();
        self.context.checks.record_barrier();
        for resident in &mut self.waves {
            initial_state.initialize_wave(&mut resident.wave, self.id);
            (resident.status, resident.suspend_pc) = (WaveStatus::Runnable, resident.wave.pc);
        }
    }

    /// Runs the waves until all have terminated, or until they have executed one time slice in total.
    pub fn run_waves(&mut self, executor: &mut Executor) -> Result<Progress, Failure> {
        let instruction_limit = executor.instruction_count + TIME_SLICE;
        loop {
            let mut has_progressed = false;
            for index in 0..self.waves.len() {
                if self.waves[index].status == WaveStatus::Runnable {
                    has_progressed |= self.run_time_slice(index, executor)?;
                }
            }
            // As on the hardware, a terminated wave counts as having arrived at the barrier.
            if self.find_waves(WaveStatus::Runnable).next().is_some() {
                return Ok(if has_progressed { Progress::Running } else { Progress::Blocked });
            } else if self.find_waves(WaveStatus::AtBarrier).next().is_none() {
                return Ok(Progress::Finished);
            }
            self.context.checks.record_barrier();
            self.waves
                .iter_mut()
                .filter(|resident| resident.status == WaveStatus::AtBarrier)
                .for_each(|resident| resident.status = WaveStatus::Runnable);
            if executor.instruction_count >= instruction_limit {
                return Ok(Progress::Running);
            }
        }
    }

    /// Runs wave `index` for one time slice, and returns whether it made progress.
    fn run_time_slice(&mut self, index: usize, executor: &mut Executor) -> Result<bool, Failure> {
        let resident = &mut self.waves[index];
        self.context.checks.set_current_wave(index as u32);
        let time_slice = if resident.is_spinning { SPINNING_TIME_SLICE } else { TIME_SLICE };
        (resident.status, resident.suspend_pc) =
            match executor.run_wave(&mut resident.wave, &mut self.context, time_slice) {
                Ok(suspension) => suspension,
                Err(error) => return Err(self.make_failure(index, error)),
            };
        if resident.status != WaveStatus::Runnable {
            resident.recent_states.clear();
            resident.is_spinning = false;
            return Ok(true);
        }
        if self.dispatch.uses_hostcalls {
            self.hostcalls
                .process_packets(&mut self.context.global, self.dispatch.heap.as_deref())
                .map_err(Failure::Error)?;
        }
        let state = resident.wave.hash_state();
        resident.is_spinning = resident.recent_states.contains(&state);
        resident.recent_states.truncate(STATE_HISTORY_LENGTH);
        resident.recent_states.push_front(state);
        Ok(!resident.is_spinning)
    }

    fn find_waves(&self, status: WaveStatus) -> impl Iterator<Item = usize> {
        (0..self.waves.len()).filter(move |&index| self.waves[index].status == status)
    }

    /// For a permanently blocked workgroup: the deadlock fault, if some of its waves are waiting at a barrier.
    pub fn detect_deadlock(&self) -> Option<Failure> {
        let (waiting, spinning) =
            (self.find_waves(WaveStatus::AtBarrier).next()?, self.find_waves(WaveStatus::Runnable).next()?);
        let other_location = self.context.code.find_location(self.waves[spinning].suspend_pc);
        let kind = FaultKind::BarrierDeadlock { other_wave: spinning as u32, other_location };
        Some(self.make_failure(waiting, (kind.into(), self.waves[waiting].suspend_pc)))
    }

    pub fn make_timeout_failure(&self) -> Failure {
        let running = self.find_waves(WaveStatus::Runnable).next().unwrap_or(0);
        let kind = FaultKind::Timeout { seconds: self.dispatch.parameters.timeout.as_secs_f64() };
        self.make_failure(running, (kind.into(), self.waves[running].suspend_pc))
    }

    fn make_failure(&self, wave_index: usize, (error, pc): LocatedError) -> Failure {
        let CodeLocation { instruction, inline_stack, .. } = self.context.code.find_location(pc);
        let StepError::Fault { kind, lane } = *error else {
            return Failure::Error(Error::UnsupportedInstruction { instruction, pc });
        };
        let kind = match (kind, &self.hostcalls.assertion) {
            (FaultKind::Trap, Some(message)) => FaultKind::Assertion { message: message.clone() },
            (kind, _) => kind,
        };
        let wave = &self.waves[wave_index].wave;
        let lane = lane.unwrap_or(wave.get_exec().trailing_zeros() as usize % MAX_LANES) as u32;
        let thread = compute_thread_id(self.dispatch.parameters.block, wave.index * wave.get_size() as u32 + lane);
        let mut inline_stack = inline_stack.into_iter();
        let (location, inlined_at) = (inline_stack.next(), inline_stack.collect());
        let context = FaultContext { pc, instruction, inlined_at, workgroup: self.id, wave: wave.index, lane, thread };
        Failure::Fault(Box::new(Fault::new(kind, Severity::Error, location, context)))
    }
}
