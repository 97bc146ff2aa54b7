//! A workgroup's local data share.

use crate::fault::{Access, FaultKind};
use crate::lanes::POISON;

pub struct Lds {
    bytes: Vec<u8>,
}

impl Lds {
    pub fn new(size: u32) -> Self {
        Self { bytes: vec![0; size as usize] }
    }

    pub fn fill_poison(&mut self) {
        let (words, remainder) = self.bytes.as_chunks_mut();
        words.fill(POISON.to_le_bytes());
        remainder.fill(POISON as u8);
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub fn get_slice(&mut self, offset: u32, bytes: u64) -> Option<&mut [u8]> {
        self.bytes.get_mut(offset as usize..)?.get_mut(..bytes as usize)
    }

    /// A pointer to `bytes` bytes at `offset`, if they are in bounds. [`Self::as_bytes`] does not invalidate it.
    #[inline(always)]
    pub fn get_pointer(&mut self, offset: u32, bytes: u64) -> Option<*mut u8> {
        let is_in_bounds = u64::from(offset) + bytes <= self.bytes.len() as u64;
        is_in_bounds.then(|| self.bytes.as_mut_ptr().wrapping_add(offset as usize))
    }

    pub fn make_fault(&self, offset: u32, bytes: u32, access: Access) -> FaultKind {
        let (offset, size) = ((offset as i32).into(), self.bytes.len() as u64);
        FaultKind::OutOfBounds { access, bytes, buffer: "LDS".into(), offset, size }
    }
}
