//! One launch of a kernel: validation, the kernel ABI, and the scheduling of workgroups and waves.

mod hostcall;
mod initial_state;
mod kernarg;
mod parameters;
mod printf;
mod schedule;
mod state;
mod workgroup;

pub use parameters::{DEFAULT_TIMEOUT, Dispatch, DispatchResult};

use crate::error::Error;
use initial_state::InitialState;
use kernarg::DispatchMemory;
use state::DispatchState;

impl Dispatch<'_> {
    /// Runs the kernel to completion on the threads of the current rayon pool.
    pub fn run(&self) -> Result<DispatchResult, Error> {
        let state = DispatchState::new(self)?;
        let memory = DispatchMemory::new(&state)?;
        schedule::run_workgroups(&state, &InitialState::new(&state, &memory))
    }
}
