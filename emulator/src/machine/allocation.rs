//! One entry of the allocation table, and its bounds check.

use std::sync::Arc;

use super::mapping::Mapping;
use crate::fault::{Access, FaultKind};

/// A range of host memory that kernels may access. A clone keeps the memory mapped, unless the caller owns it.
#[derive(Clone)]
pub struct Allocation {
    /// Device address of the first byte. In a machine's table it equals `pointer`.
    pub address: u64,
    pointer: *mut u8,
    size: u64,
    /// Kernels may write from this offset on.
    writable_offset: u64,
    name: Arc<str>,
    mapping: Option<Arc<Mapping>>,
}

// SAFETY: the memory is plain bytes, accessed only through raw pointers. Threads access the same bytes without atomics
// only where the kernel's workgroups do, and no loaded value is used as a host address without a bounds check.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Maps `size` zeroed bytes. Returns `None` if the host is out of memory.
    pub fn new(name: &str, size: u64) -> Option<Self> {
        let mapping = Arc::new(Mapping::new(size)?);
        // SAFETY: the mapping has `size` bytes, and lives as long as any clone of the allocation.
        let allocation = unsafe { Self::from_raw_parts(name, mapping.as_mut_ptr(), size) };
        Some(Self { mapping: Some(mapping), ..allocation })
    }

    /// # Safety
    /// `pointer` must be valid for `size` bytes whenever a pointer from the allocation or one of its clones is used.
    pub unsafe fn from_raw_parts(name: &str, pointer: *mut u8, size: u64) -> Self {
        Self { address: pointer.addr() as u64, pointer, size, writable_offset: 0, name: name.into(), mapping: None }
    }

    /// Makes the bytes below `offset` read-only for kernels.
    pub fn with_writable_offset(self, offset: u64) -> Self {
        Self { writable_offset: offset, ..self }
    }

    /// Makes the memory appear at the device address `address`.
    pub fn with_address(self, address: u64) -> Self {
        Self { address, ..self }
    }

    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Whether the machine owns the memory, and no dispatch holds a clone of the allocation.
    pub fn is_exclusive(&self) -> bool {
        self.mapping.as_ref().is_some_and(|mapping| Arc::strong_count(mapping) == 1)
    }

    /// The exclusive end of the address range that the allocation occupies, which is one byte if it is empty.
    pub fn get_end(&self) -> u64 {
        self.address.saturating_add(self.size.max(1))
    }

    /// The distance in bytes from `address` to the nearest byte of the allocation.
    pub fn get_distance(&self, address: u64) -> u64 {
        address.abs_diff(address.clamp(self.address, self.get_end() - 1))
    }

    /// The host pointer to `bytes` bytes at `address`, if a kernel may access all of them with `access`.
    #[inline(always)]
    pub fn get_pointer(&self, address: u64, bytes: u64, access: Access) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.address);
        let is_permitted = access == Access::Read || offset >= self.writable_offset;
        (offset <= self.size.checked_sub(bytes)? && is_permitted).then(|| self.pointer.wrapping_add(offset as usize))
    }

    /// [`Self::get_pointer`] for the host, which may also write the read-only parts of memory that the machine owns.
    pub fn get_host_pointer(&self, address: u64, bytes: u64, access: Access) -> Option<*mut u8> {
        self.get_pointer(address, bytes, if self.mapping.is_some() { Access::Read } else { access })
    }

    /// The fault of an access that [`Self::get_pointer`] rejected.
    pub fn make_fault(&self, address: u64, bytes: u32, access: Access) -> FaultKind {
        let (buffer, offset) = (self.name.to_string(), address.wrapping_sub(self.address));
        match self.get_pointer(address, bytes.into(), Access::Read) {
            Some(_) => FaultKind::ReadOnly { buffer, offset },
            None => FaultKind::OutOfBounds { access, bytes, buffer, offset: offset as i64, size: self.size },
        }
    }
}

/// The memory of an allocation that has been removed from its machine.
pub struct OwnedMemory(Allocation);

impl OwnedMemory {
    /// Returns `None` if `allocation` is registered memory, or has a clone.
    pub(super) fn new(mut allocation: Allocation) -> Option<Self> {
        Arc::get_mut(allocation.mapping.as_mut()?)?;
        Some(Self(allocation))
    }
}

impl AsRef<[u8]> for OwnedMemory {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the mapping has `size` initialized bytes, and `new` checked that nothing else refers to it.
        unsafe { std::slice::from_raw_parts(self.0.pointer, self.0.size as usize) }
    }
}
