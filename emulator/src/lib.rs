//! Runs AMDGPU code objects on the CPU, and detects their faults.
//!
//! A [`Machine`] holds device memory, a [`Module`] is a code object loaded into it, and a [`Dispatch`] is one launch.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use regscope_emulator::{Dispatch, Machine, Module, format_fault};
//!
//! let machine = Arc::new(Machine::default());
//! let module = Module::load(&machine, &std::fs::read("fill.hsaco")?)?;
//! let output = machine.allocate("output", 1024)?;
//! let result = Dispatch::new(&module, "fill", [4, 1, 1], [64, 1, 1], &output.to_le_bytes()).run()?;
//! if let Some(fault) = &result.fault {
//!     eprintln!("{}", format_fault(fault));
//! }
//! let mut bytes = [0; 1024];
//! machine.read_bytes(output, &mut bytes)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each block of machine code is translated once, in the phases that `program` lists: `lower` decodes it to the typed
//! `ir`, `instrument` marks the accesses that `checks` consume, and `specialize` binds each operation to a `step`, a
//! closure over a `wave`'s registers that is compiled for the host's SIMD. `dispatch` schedules workgroups on threads,
//! where an `executor` runs their steps. `number` has the arithmetic of single values.

mod checks;
mod code;
mod context;
mod dispatch;
mod error;
mod event;
mod executor;
mod fault;
mod idioms;
mod instrument;
mod ir;
mod lanes;
mod lower;
mod machine;
mod memory;
mod mode;
mod module;
mod number;
mod observer;
mod operand;
mod program;
mod specialize;
mod step;
mod step_error;
mod subtarget;
mod support;
mod wave;

pub use dispatch::{DEFAULT_TIMEOUT, Dispatch, DispatchResult};
pub use error::Error;
pub use event::{AccessEvent, AccessKind};
pub use fault::{Access, CodeLocation, Fault, FaultContext, FaultKind, format_fault};
pub use machine::{Machine, MemoryError, OwnedMemory, Permission};
pub use memory::Segment;
pub use module::{Module, Variable};
pub use observer::{AccessObserver, Observer, Registers};
pub use subtarget::is_supported_arch;
pub use support::InstructionSupport;
