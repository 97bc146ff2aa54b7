//! A workgroup's view of global memory.
//!
//! The view caches the allocations that the workgroup has accessed, so a bounds check takes no lock and searches only
//! a few entries. A miss consults the machine's table, and thus finds allocations made during the dispatch.

use crate::fault::{Access, FaultKind};
use crate::machine::{Allocation, Machine};

/// An invalid address is attributed to an allocation up to this distance: 2^31 elements of 16 bytes.
const MAX_ATTRIBUTION_DISTANCE: u64 = 32 << 30;

/// The machine's 32 most recent allocations differ in the 5 address bits from this one up. Only speed depends on that.
const HINT_SHIFT: u32 = 41;
const HINT_COUNT: usize = 32;

pub struct GlobalMemory<'a> {
    machine: &'a Machine,
    /// Sorted by address.
    cache: Vec<Allocation>,
    /// By [`get_hint_index`] of an address, the index in `cache` that last matched. It may be stale.
    hints: [usize; HINT_COUNT],
    /// Owns the memory of [`Self::map_private_buffer`].
    private_buffers: Vec<Vec<u64>>,
}

impl<'a> GlobalMemory<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, cache: Vec::new(), hints: [0; HINT_COUNT], private_buffers: Vec::new() }
    }

    /// Maps `word_count` zeroed 8-byte words at `address`, which must not be a host address, for this view only.
    pub fn map_private_buffer(&mut self, name: &str, address: u64, word_count: usize) {
        let words = self.private_buffers.push_mut(vec![0; word_count]);
        let (pointer, size) = (words.as_mut_ptr().cast(), size_of_val(words.as_slice()) as u64);
        // SAFETY: the words are never resized or dropped before `self`, and the allocation does not leave `self`.
        let allocation = unsafe { Allocation::from_raw_parts(name, pointer, size) };
        self.insert(allocation.with_address(address));
    }

    /// The host pointer to `bytes` bytes at `address`, if the kernel may access all of them with `access`. It is valid
    /// until the next call.
    #[inline(always)]
    pub fn get_pointer(&mut self, address: u64, bytes: u64, access: Access) -> Option<*mut u8> {
        let hinted = self.cache.get(self.hints[get_hint_index(address)]);
        let pointer = hinted.and_then(|allocation| allocation.get_pointer(address, bytes, access));
        pointer.or_else(|| self.search_pointer(address, bytes, access))
    }

    /// The fault of an access that [`Self::get_pointer`] rejected. An address that is closer to null than to any
    /// allocation is attributed to none.
    pub fn make_fault(&self, address: u64, bytes: u32, access: Access) -> FaultKind {
        let nearest_in_table = self.machine.find_nearest_allocation(address);
        let candidates = nearest_in_table.iter().chain(&self.cache);
        match candidates.min_by_key(|allocation| allocation.get_distance(address)) {
            Some(allocation) if allocation.get_distance(address) <= MAX_ATTRIBUTION_DISTANCE.min(address) => {
                allocation.make_fault(address, bytes, access)
            }
            _ => FaultKind::InvalidAddress { access, bytes, address },
        }
    }

    pub fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let source = self.get_pointer(address, bytes.len() as u64, Access::Read)?;
        // SAFETY: `source` is valid for `bytes.len()` bytes, and `bytes` is not device memory.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Some(())
    }

    pub fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        let destination = self.get_pointer(address, bytes.len() as u64, Access::Write)?;
        // SAFETY: `destination` is valid for `bytes.len()` bytes, and `bytes` is not device memory.
        unsafe { destination.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Some(())
    }

    /// [`Self::get_pointer`] by a binary search of the cache, and then of the machine's table.
    #[inline(never)]
    fn search_pointer(&mut self, address: u64, bytes: u64, access: Access) -> Option<*mut u8> {
        let index = self.cache.partition_point(|allocation| allocation.address <= address).wrapping_sub(1);
        self.hints[get_hint_index(address)] = index;
        let pointer = self.cache.get(index).and_then(|allocation| allocation.get_pointer(address, bytes, access));
        pointer.or_else(|| self.get_uncached_pointer(address, bytes, access))
    }

    #[cold]
    #[inline(never)]
    fn get_uncached_pointer(&mut self, address: u64, bytes: u64, access: Access) -> Option<*mut u8> {
        let allocation = self.machine.find_nearest_allocation(address)?;
        let pointer = allocation.get_pointer(address, bytes, access)?;
        self.insert(allocation);
        Some(pointer)
    }

    fn insert(&mut self, allocation: Allocation) {
        match self.cache.binary_search_by_key(&allocation.address, |cached| cached.address) {
            Ok(index) => self.cache[index] = allocation,
            Err(index) => self.cache.insert(index, allocation),
        }
    }
}

#[inline(always)]
fn get_hint_index(address: u64) -> usize {
    (address >> HINT_SHIFT) as usize % HINT_COUNT
}
