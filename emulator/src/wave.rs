//! The registers of one wave.

use std::hash::{DefaultHasher, Hash, Hasher};

use regscope_isa::scalar;

use crate::lanes::{Lanes, MAX_LANES, POISON, get_lane_extent};
use crate::memory::Scratch;
use crate::mode::Mode;
use crate::operand::{Row, ScalarDest, ScalarSource, slot};

pub struct Wave {
    /// Boxed, so that a result replaces its register by a pointer swap instead of a copy.
    #[expect(clippy::vec_box)]
    pub rows: Vec<Box<Lanes>>,
    /// Result buffers. They alias no source, which lets the lane loops vectorize.
    pub results: [Box<Lanes>; 4],
    pub scalars: [u32; 256],
    /// An address in the code object, not in device memory.
    pub pc: u64,
    pub mode: Mode,
    /// Index, in its thread's executor, of the block that the wave was last suspended in.
    pub last_block: usize,
    all_lanes: u64,
    /// Index of the wave in its workgroup.
    pub index: u32,
    pub scratch: Scratch,
    constants_loaded: usize,
}

impl Wave {
    pub fn new(index: u32, size: u32, register_count: u16, stack_bytes: u32) -> Self {
        Self {
            rows: vec![Box::new(Lanes([0; MAX_LANES])); usize::from(Row::V0.0 + register_count)],
            results: std::array::from_fn(|_| Box::new(Lanes([0; MAX_LANES]))),
            scalars: [0; 256],
            pc: 0,
            mode: Mode::default(),
            last_block: 0,
            all_lanes: u64::MAX >> (64 - size),
            index,
            scratch: Scratch::new(stack_bytes),
            constants_loaded: 0,
        }
    }

    /// Resets the registers and scratch to [`POISON`] for a new workgroup.
    pub fn fill_poison(&mut self) {
        for row in &mut self.rows[usize::from(Row::V0.0)..] {
            row.0[..get_lane_extent(self.all_lanes)].fill(POISON);
        }
        self.scalars[..scalar::COUNT].fill(POISON);
        self.scalars[usize::from(slot::SCC)..usize::from(slot::TEMPORARY)].fill(0);
        self.scratch.fill_poison();
    }

    /// Fills the constant rows that translation has added since the last call.
    #[inline]
    pub fn load_constants(&mut self, constants: &[u32]) {
        for (index, &value) in (self.constants_loaded..).zip(&constants[self.constants_loaded..]) {
            *self.get_row_mut(Row::ZERO.with_offset(index)) = [value; MAX_LANES];
        }
        self.constants_loaded = constants.len();
    }

    #[inline(always)]
    pub fn get_size(&self) -> usize {
        get_lane_extent(self.all_lanes)
    }

    #[inline(always)]
    pub fn is_full(&self, active: u64) -> bool {
        active == self.all_lanes
    }

    #[inline(always)]
    pub fn get_exec(&self) -> u64 {
        self.read_scalar(ScalarSource::from_slots(scalar::EXEC as u8, 2)) & self.all_lanes
    }

    #[inline(always)]
    pub fn set_exec(&mut self, mask: u64) {
        self.write_scalar(ScalarDest::from_slots(scalar::EXEC as u8, 2), mask & self.all_lanes);
    }

    #[inline(always)]
    pub fn get_m0(&self) -> u32 {
        self.scalars[usize::from(scalar::M0)]
    }

    #[inline(always)]
    pub fn get_scc(&self) -> bool {
        self.scalars[usize::from(slot::SCC)] != 0
    }

    #[inline(always)]
    pub fn set_scc(&mut self, value: bool) {
        self.scalars[usize::from(slot::SCC)] = value.into();
    }

    #[inline(always)]
    pub fn read_scalar(&self, source: ScalarSource) -> u64 {
        let read_slot = |slot: u8| u64::from(self.scalars[usize::from(slot)]);
        read_slot(source.low) | read_slot(source.high) << 32 | source.constant
    }

    #[inline(always)]
    pub fn write_scalar(&mut self, dest: ScalarDest, value: u64) {
        self.scalars[usize::from(dest.low)] = value as u32;
        self.scalars[usize::from(dest.high)] = (value >> 32) as u32;
    }

    #[inline(always)]
    pub fn get_lanes(&self, row: Row) -> &Lanes {
        &self.rows[usize::from(row.0)]
    }

    #[inline(always)]
    pub fn get_lanes_mut(&mut self, row: Row) -> &mut Lanes {
        &mut self.rows[usize::from(row.0)]
    }

    #[inline(always)]
    pub fn get_row(&self, row: Row) -> &[u32; MAX_LANES] {
        &self.get_lanes(row).0
    }

    #[inline(always)]
    pub fn get_row_mut(&mut self, row: Row) -> &mut [u32; MAX_LANES] {
        &mut self.get_lanes_mut(row).0
    }

    /// Writes the active lanes of a row.
    #[inline(always)]
    pub fn commit_row(&mut self, row: Row, values: &Lanes) {
        let active = self.get_exec();
        self.get_lanes_mut(row).merge_lanes(values, active);
    }

    /// Writes the active lanes of `results[result]` to `row`. The inactive lanes of a temporary are undefined.
    #[inline(always)]
    pub fn commit_result(&mut self, row: Row, result: usize, active: u64) {
        let (dest, result) = (&mut self.rows[usize::from(row.0)], &mut self.results[result]);
        if active == self.all_lanes || row < Row::ZERO {
            std::mem::swap(dest, result);
        } else {
            dest.merge_lanes(result, active);
        }
    }

    /// A hash of the registers and the program counter. A repeated hash indicates a spin loop.
    pub fn hash_state(&self) -> u64 {
        let mut sums = [0u32; MAX_LANES];
        for row in &self.rows[usize::from(Row::V0.0)..] {
            for (sum, value) in sums.iter_mut().zip(&row.0[..self.get_size()]) {
                *sum = sum.rotate_left(5).wrapping_add(*value);
            }
        }
        let mut hasher = DefaultHasher::new();
        (sums, &self.scalars[..scalar::COUNT], self.pc).hash(&mut hasher);
        hasher.finish()
    }
}
