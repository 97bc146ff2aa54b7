//! Register pressure: the number of live registers at each instruction, and the values that they hold.
//!
//! The phases, which `analyzer` runs for each kernel:
//! 1. `builder` collects the kernel and its callees into a `program`. Each step has an `effect` from the `cache`, and
//!    `jumps` resolves indirect targets. `cfg` splits the steps into blocks.
//! 2. `lanes` computes where lanes are deactivated and reactivated, by evaluating each block's `mask` operations.
//! 3. `liveness` computes the live `registers` before each step.
//! 4. `summary` reduces that to a [`Pressure`], with `spills` and `loops`; `explanation` attributes it to source lines.

mod analyzer;
mod barriers;
mod builder;
mod cache;
mod cache_key;
mod cache_pool;
mod callees;
mod cfg;
mod control_flow;
mod effect;
pub mod explanation;
mod indices;
mod jumps;
mod lanes;
mod liveness;
mod location;
mod loops;
mod mask;
mod program;
mod registers;
mod scratch;
mod spills;
mod summary;
mod worklist;

pub use analyzer::{DetailLevel, LineTableOrigin, PressureAnalyzer, PressureError, PressureResult};
pub use barriers::{Synchronization, find_synchronization};
pub(crate) use callees::count_callee_spills;
pub use explanation::PressureExplanation;
pub use location::{InstructionLocation, SourceLine};
pub use registers::RegisterCounts;
pub use spills::MoveKind;
pub use summary::{Imprecision, Pressure};
