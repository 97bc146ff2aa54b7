//! Device memory that outlives dispatches: a table of allocations with exact bounds.
//!
//! A device address is a host address, so the host and every kernel use the same bytes in place. A kernel's access is
//! performed only if it lies entirely within one allocation of the table.

mod allocation;
mod mapping;

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub(crate) use allocation::Allocation;
pub use allocation::OwnedMemory;

use crate::fault::Access;

/// The memory of an emulated device. Modules and dispatches on any number of threads can share it.
#[derive(Default)]
pub struct Machine {
    /// By start address. The ranges are disjoint.
    allocations: RwLock<BTreeMap<u64, Allocation>>,
}

/// The accesses that kernels may make to registered memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    ReadOnly,
    ReadWrite,
}

/// A failed operation of the host on a [`Machine`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    #[error("there is no memory for the {size} bytes of {name}")]
    OutOfMemory { name: String, size: u64 },
    #[error("{name} at {address:#x} overlaps the allocation {other_name}")]
    Overlap { name: String, address: u64, other_name: String },
    #[error("no allocation starts at {address:#x}")]
    UnknownAllocation { address: u64 },
    #[error("no allocation permits a host {access} of {size} bytes at {address:#x}")]
    InvalidRange { access: Access, address: u64, size: u64 },
}

impl Machine {
    /// Allocates `size` zeroed bytes and returns their address. Faults refer to them as `name`.
    ///
    /// Pages are committed on first access. Allocations are far apart, so that an index that is out of range by
    /// gigabytes is still reported against the right one.
    pub fn allocate(&self, name: &str, size: u64) -> Result<u64, MemoryError> {
        self.allocate_protected(name, size, 0)
    }

    /// [`Self::allocate`], with the bytes below `writable_offset` read-only for kernels.
    fn allocate_protected(&self, name: &str, size: u64, writable_offset: u64) -> Result<u64, MemoryError> {
        let allocation =
            Allocation::new(name, size).ok_or_else(|| MemoryError::OutOfMemory { name: name.into(), size })?;
        self.insert(allocation.with_writable_offset(writable_offset))
    }

    /// Lets kernels access `size` bytes that the caller owns, and returns their address, which equals `pointer`.
    ///
    /// An out-of-bounds access is reported against the nearest allocation. One that lands entirely within another
    /// registered range is indistinguishable from a valid access to that range, as on the hardware.
    ///
    /// # Safety
    /// The memory must stay valid for `permission` until it has been passed to [`Self::free`] and the dispatches that
    /// were running then have returned. No Rust reference to it may be live during a dispatch or a host access.
    pub unsafe fn register(
        &self,
        name: &str,
        pointer: *mut u8,
        size: u64,
        permission: Permission,
    ) -> Result<u64, MemoryError> {
        // SAFETY: the caller keeps the memory valid for as long as the table or a dispatch can refer to it.
        let allocation = unsafe { Allocation::from_raw_parts(name, pointer, size) };
        self.insert(allocation.with_writable_offset(if permission == Permission::ReadOnly { u64::MAX } else { 0 }))
    }

    /// Removes the allocation or registered range that starts at `address`. A running dispatch that has already
    /// accessed it keeps its access until it returns.
    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        let allocation = self.lock_for_writing().remove(&address);
        allocation.map(drop).ok_or(MemoryError::UnknownAllocation { address })
    }

    /// Removes the allocation that starts at `address`, and returns its memory without a copy. Returns `None`, and
    /// changes nothing, if [`Self::allocate`] did not return `address`, or if a running dispatch has accessed it.
    pub fn take_allocation(&self, address: u64) -> Option<OwnedMemory> {
        let mut allocations = self.lock_for_writing();
        allocations.get(&address).filter(|allocation| allocation.is_exclusive())?;
        OwnedMemory::new(allocations.remove(&address)?)
    }

    /// Copies the device memory at `address` into `bytes`. The range must lie within one allocation.
    pub fn read_bytes(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        self.access_range(address, bytes.len(), Access::Read, |source| {
            // SAFETY: `source` is valid for `bytes.len()` bytes.
            unsafe { source.copy_to(bytes.as_mut_ptr(), bytes.len()) }
        })
    }

    /// Copies `bytes` to the device memory at `address`. The range must lie within one allocation.
    pub fn write_bytes(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        self.access_range(address, bytes.len(), Access::Write, |destination| {
            // SAFETY: `destination` is valid for `bytes.len()` bytes.
            unsafe { destination.copy_from(bytes.as_ptr(), bytes.len()) }
        })
    }

    /// The allocation with the smallest distance to `address`; of two, the lower one.
    pub(crate) fn find_nearest_allocation(&self, address: u64) -> Option<Allocation> {
        let allocations = self.lock_for_reading();
        let neighbors = [allocations.range(..=address).next_back(), allocations.range(address..).next()];
        let neighbors = neighbors.into_iter().flatten().map(|(_, allocation)| allocation);
        neighbors.min_by_key(|allocation| allocation.get_distance(address)).cloned()
    }

    /// Calls `copy` with the pointer to `size` bytes at `address`, which stay mapped during the call.
    fn access_range(
        &self,
        address: u64,
        size: usize,
        access: Access,
        copy: impl FnOnce(*mut u8),
    ) -> Result<(), MemoryError> {
        let (allocation, size) = (self.find_nearest_allocation(address), size as u64);
        let pointer = allocation.as_ref().and_then(|allocation| allocation.get_host_pointer(address, size, access));
        pointer.map(copy).ok_or(MemoryError::InvalidRange { access, address, size })
    }

    fn insert(&self, allocation: Allocation) -> Result<u64, MemoryError> {
        let (address, mut allocations) = (allocation.address, self.lock_for_writing());
        if let Some((_, other)) = allocations.range(..allocation.get_end()).next_back()
            && other.get_end() > address
        {
            let (name, other_name) = (allocation.get_name().into(), other.get_name().into());
            return Err(MemoryError::Overlap { name, address, other_name });
        }
        allocations.insert(address, allocation);
        Ok(address)
    }

    fn lock_for_reading(&self) -> RwLockReadGuard<'_, BTreeMap<u64, Allocation>> {
        self.allocations.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_for_writing(&self) -> RwLockWriteGuard<'_, BTreeMap<u64, Allocation>> {
        self.allocations.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An allocation that the emulator makes for its own use, and frees on drop.
pub(crate) struct ScopedAllocation {
    machine: Arc<Machine>,
    pub address: u64,
}

impl ScopedAllocation {
    /// The bytes below `writable_offset` are read-only for kernels.
    pub fn new(machine: &Arc<Machine>, name: &str, size: u64, writable_offset: u64) -> Result<Self, MemoryError> {
        Ok(Self { address: machine.allocate_protected(name, size, writable_offset)?, machine: machine.clone() })
    }
}

impl Drop for ScopedAllocation {
    fn drop(&mut self) {
        self.machine.lock_for_writing().remove(&self.address);
    }
}
