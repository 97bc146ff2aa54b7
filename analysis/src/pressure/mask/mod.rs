//! Abstract interpretation of lane masks, for one lane: its bit in each SGPR is 0, 1 or unknown.
//!
//! `op` abstracts an instruction to a bitwise operation on `slots`; `transfer` lists those operations for each block;
//! `evaluator` applies them to symbolic `bit`s.

mod bit;
mod evaluator;
mod op;
mod slots;
mod transfer;

pub use evaluator::MaskEvaluator;
pub use op::MaskOp;
pub use slots::KnownBits;
pub use transfer::TransferFunctions;
