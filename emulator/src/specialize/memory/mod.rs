//! Loads, stores and atomics.
//!
//! Every addressing mode is first evaluated to flat addresses. If all active lanes address one allocation, one check of
//! the lowest and the highest address covers the wave ([`fast_path`]). Every other access, including each one that
//! faults, is performed per lane ([`slow_path`]).

mod addressing;
mod atomic;
mod fast_path;
mod scalar_load;
mod slow_path;

use crate::ir::MemoryOperation;
use crate::step::Step;

pub fn bind_operation(operation: MemoryOperation) -> Option<Step> {
    match operation {
        MemoryOperation::Load(transfer) => transfer.into_step::<false>(),
        MemoryOperation::Store(transfer) => transfer.into_step::<true>(),
        MemoryOperation::Atomic(atomic) => atomic::bind_atomic(atomic),
        MemoryOperation::ScalarLoad(load) => Some(scalar_load::bind_load(load)),
    }
}
