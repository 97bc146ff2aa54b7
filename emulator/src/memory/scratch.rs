//! A wave's private memory. As on the hardware, the lanes' dwords are interleaved, so a spill is a copy of one row.

use crate::fault::{Access, FaultKind};
use crate::lanes::{Lanes, MAX_LANES, POISON};

pub struct Scratch {
    /// Grows on demand to the highest offset accessed.
    rows: Vec<Lanes>,
    /// Bytes per lane.
    size: u32,
}

impl Scratch {
    pub const ROW_BYTES: u32 = size_of::<Lanes>() as u32;

    pub fn new(size: u32) -> Self {
        Self { rows: Vec::new(), size }
    }

    pub fn fill_poison(&mut self) {
        self.rows.clear();
    }

    /// The rows, allocated for all offsets below `end`, or `None` if `end` exceeds the stack size.
    #[inline(always)]
    pub fn get_rows(&mut self, end: u64) -> Option<&mut [Lanes]> {
        if end > self.size.into() {
            return None;
        }
        let row_count = end.div_ceil(4) as usize;
        if row_count > self.rows.len() {
            self.grow_rows(row_count);
        }
        Some(&mut self.rows)
    }

    #[cold]
    fn grow_rows(&mut self, row_count: usize) {
        self.rows.resize(row_count, Lanes([POISON; MAX_LANES]));
    }

    /// Calls `update` with the index and a reference of each of the `bytes` bytes at `offset` of `lane`.
    pub fn visit_bytes(
        &mut self,
        lane: usize,
        offset: u32,
        bytes: usize,
        mut update: impl FnMut(usize, &mut u8),
    ) -> Option<()> {
        let rows = self.get_rows(u64::from(offset) + bytes as u64)?;
        for (index, byte_offset) in (offset as usize..).take(bytes).enumerate() {
            let word = &mut rows[byte_offset / 4].0[lane];
            let mut word_bytes = word.to_le_bytes();
            update(index, &mut word_bytes[byte_offset % 4]);
            *word = u32::from_le_bytes(word_bytes);
        }
        Some(())
    }

    pub fn make_fault(&self, offset: u32, access: Access) -> FaultKind {
        FaultKind::StackOverflow { access, offset: (offset as i32).into(), size: self.size }
    }
}
