//! The memory that device `malloc` obtains its slabs from.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::machine::{Machine, MemoryError, ScopedAllocation};

const HEAP_BYTES: u64 = 256 << 20;
/// The size and alignment of a slab. Device `malloc` stores its tables in this many bytes at the start of the heap.
const SLAB_BYTES: u64 = 2 << 20;
const PAGE_BYTES: u64 = 4096;

/// A bump allocator, which never reclaims memory.
pub struct DeviceHeap {
    pub allocation: ScopedAllocation,
    /// Address of the first unused byte.
    next_address: AtomicU64,
}

impl DeviceHeap {
    pub fn new(machine: &Arc<Machine>) -> Result<Self, MemoryError> {
        let allocation = ScopedAllocation::new(machine, "the device heap", HEAP_BYTES, 0)?;
        Ok(Self { next_address: AtomicU64::new(allocation.address + SLAB_BYTES), allocation })
    }

    /// The address of `size` unused bytes, or `None` if the heap is exhausted.
    pub fn allocate_bytes(&self, size: u64) -> Option<u64> {
        let align_address = |address: u64| address.next_multiple_of(if size == SLAB_BYTES { size } else { PAGE_BYTES });
        let heap_end = self.allocation.address + HEAP_BYTES;
        let advance_address = |address| align_address(address).checked_add(size).filter(|&end| end <= heap_end);
        self.next_address.try_update(Relaxed, Relaxed, advance_address).ok().map(align_address)
    }
}
