//! A session's device memory.
//!
//! Each buffer lies between two guard regions that contain a fixed pattern. A modified guard indicates an out-of-bounds
//! write. A module's variables have no guards.

use std::collections::BTreeMap;

use super::handles::{DeviceMemory, Owned};
use super::{GpuError, api};
use crate::device::{DeviceAddress, Variable};

/// A multiple of the allocators' alignment, so that buffers keep that alignment.
const GUARD_SIZE: usize = 4096;
/// A NaN as f16, bf16, f32 and f64, so that an out-of-bounds read also corrupts the result.
const GUARD_PATTERN: [u8; 2] = [0xfb, 0x7f];
const GUARD: &[u8] = [GUARD_PATTERN; GUARD_SIZE / GUARD_PATTERN.len()].as_flattened();

#[derive(Default)]
pub struct MemoryTable {
    /// Keyed by the address of the first byte, excluding the guard.
    regions: BTreeMap<DeviceAddress, Region>,
}

struct Region {
    name: String,
    size: usize,
    /// The allocation, including both guards. `None` for a variable.
    allocation: Option<Owned<DeviceMemory>>,
}

impl MemoryTable {
    pub fn allocate_buffer(&mut self, name: String, size: usize) -> Result<DeviceAddress, GpuError> {
        let allocation = Owned::new(|memory| api::allocate_memory(memory, size.saturating_add(2 * GUARD_SIZE)))?;
        let address = DeviceAddress(allocation.as_ptr() as u64 + GUARD_SIZE as u64);
        for offset in get_guard_offsets(size) {
            copy_to_device(address.0.wrapping_add_signed(offset), GUARD)?;
        }
        self.regions.insert(address, Region { name, size, allocation: Some(allocation) });
        Ok(address)
    }

    pub fn free_buffer(&mut self, address: DeviceAddress) -> Result<(), GpuError> {
        let mut removed = self.regions.extract_if(address..=address, |_, region| region.allocation.is_some());
        removed.next().map(drop).ok_or(GpuError::UnknownAllocation { address: address.0 })
    }

    pub fn add_variable(&mut self, name: String, Variable { address, size }: Variable) {
        self.regions.insert(address, Region { name, size, allocation: None });
    }

    pub fn write_bytes(&self, address: DeviceAddress, bytes: &[u8]) -> Result<(), GpuError> {
        self.validate_range(address, bytes.len())?;
        Ok(copy_to_device(address.0, bytes)?)
    }

    pub fn read_bytes(&self, address: DeviceAddress, size: usize) -> Result<Vec<u8>, GpuError> {
        self.validate_range(address, size)?;
        Ok(copy_to_host(address.0, size)?)
    }

    /// Returns the start of the buffer or variable that contains the `size` bytes at `address`.
    pub fn validate_range(&self, address: DeviceAddress, size: usize) -> Result<DeviceAddress, GpuError> {
        match self.regions.range(..=address).next_back() {
            Some((&start, region)) if (address.0 - start.0).saturating_add(size as u64) <= region.size as u64 => {
                Ok(start)
            }
            _ => Err(GpuError::InvalidRange { address: address.0, size }),
        }
    }

    pub fn check_all_guards(&self) -> Result<(), GpuError> {
        self.regions.keys().try_for_each(|&start| self.check_guards(start))
    }

    /// Fails if a guard of the buffer at `start` was modified, and then restores the guard.
    pub fn check_guards(&self, start: DeviceAddress) -> Result<(), GpuError> {
        let Some(Region { name, size, allocation: Some(_) }) = self.regions.get(&start) else { return Ok(()) };
        for guard_offset in get_guard_offsets(*size) {
            let guard_address = start.0.wrapping_add_signed(guard_offset);
            let guard = copy_to_host(guard_address, GUARD_SIZE)?;
            if let Some(index) = guard.iter().zip(GUARD).position(|(actual, expected)| actual != expected) {
                copy_to_device(guard_address, GUARD)?;
                let offset = guard_offset + index as i64;
                return Err(GpuError::GuardOverwritten { buffer: name.clone(), offset, size: *size });
            }
        }
        Ok(())
    }
}

/// The offsets of the trailing and the leading guard from the start of a buffer of `size` bytes.
fn get_guard_offsets(size: usize) -> [i64; 2] {
    [size as i64, -(GUARD_SIZE as i64)]
}

fn copy_to_device(address: u64, bytes: &[u8]) -> api::Result<()> {
    if !bytes.is_empty() {
        // SAFETY: the source is `bytes`, and the destination is device memory that the caller has validated.
        unsafe { api::copy_to_device(address as *mut u8, bytes.as_ptr(), bytes.len()) }?;
    }
    // A copy from pageable memory may return before the transfer ends, and non-blocking streams do not wait for it.
    api::synchronize_stream(None)
}

fn copy_to_host(address: u64, size: usize) -> api::Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    if size > 0 {
        // SAFETY: the destination is `size` bytes long, and the source is device memory that the caller has validated.
        unsafe { api::copy_to_host(bytes.as_mut_ptr(), address as *const u8, size) }?;
    }
    Ok(bytes)
}
