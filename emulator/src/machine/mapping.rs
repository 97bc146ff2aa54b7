//! Host memory for device allocations, mapped at widely spaced addresses.
//!
//! An index that is far out of range must not reach a different allocation, where the access would be valid. Each
//! mapping therefore requests its own position in a 64 TiB range of the host's address space. The positions are the
//! bit-reversed integers: the first 1024 are 64 GiB apart, and the spacing halves each time their number doubles. The
//! space between mappings is not reserved, because bounds checks use the allocation table, not the MMU. A position is
//! only a hint to `mmap`, and no result depends on it.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

/// The 256 MiB term keeps the high dword of an address constant for small negative offsets, as the fast path requires.
const RANGE_START: u64 = (32 << 40) + (256 << 20);
const RANGE_BITS: u32 = 46;
/// Number of positions that are handed out before a released one is reused, so that a dangling pointer stays invalid.
const MIN_POSITION_COUNT: u32 = 1024;
/// Mapped after each allocation, so that two allocations are never adjacent even if `mmap` ignores the hint.
const PADDING_BYTES: usize = 4096;
/// Larger mappings request transparent huge pages, which reduce page faults and TLB misses.
#[cfg(target_os = "linux")]
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Shared by all machines, since they share the host's address space.
static POSITIONS: Mutex<PositionPool> = Mutex::new(PositionPool { issued_count: 0, released: VecDeque::new() });

struct PositionPool {
    issued_count: u32,
    /// In order of release.
    released: VecDeque<u32>,
}

impl PositionPool {
    fn acquire_position(&mut self) -> u32 {
        let reused = if self.issued_count < MIN_POSITION_COUNT { None } else { self.released.pop_front() };
        reused.unwrap_or_else(|| {
            self.issued_count += 1;
            self.issued_count - 1
        })
    }
}

/// Zero-initialized anonymous memory, committed on first access and unmapped on drop.
pub struct Mapping {
    address: usize,
    length: usize,
    position: u32,
}

impl Mapping {
    /// Returns `None` if the host cannot map `size` bytes.
    pub fn new(size: u64) -> Option<Self> {
        let length = usize::try_from(size).ok()?.checked_add(PADDING_BYTES)?;
        let lock_positions = || POSITIONS.lock().unwrap_or_else(PoisonError::into_inner);
        let position = lock_positions().acquire_position();
        let hint = RANGE_START + (u64::from(position).reverse_bits() >> (u64::BITS - RANGE_BITS));
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
        // SAFETY: without MAP_FIXED, an anonymous mapping replaces no existing one.
        let pointer = unsafe { libc::mmap(hint as *mut libc::c_void, length, protection, flags, -1, 0) };
        if pointer == libc::MAP_FAILED {
            lock_positions().released.push_back(position);
            return None;
        }
        #[cfg(target_os = "linux")]
        if length > HUGE_PAGE_BYTES {
            // SAFETY: the range is mapped, and the advice does not change its contents. A failure only costs speed.
            unsafe { libc::madvise(pointer, length, libc::MADV_HUGEPAGE) };
        }
        Some(Self { address: pointer.expose_provenance(), length, position })
    }

    pub fn as_mut_ptr(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` mapped this range, and every `Allocation` that points into it holds a reference to `self`.
        unsafe { libc::munmap(self.as_mut_ptr().cast(), self.length) };
        POSITIONS.lock().unwrap_or_else(PoisonError::into_inner).released.push_back(self.position);
    }
}
