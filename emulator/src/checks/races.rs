//! Detects LDS races between waves, independently of the order in which the waves executed.
//!
//! Two accesses race if they come from different waves with no barrier in between, overlap in a byte, and one of them
//! modifies it. For each access kind, each shadow cell therefore stores the last access and the last access by a
//! different wave. Accesses carry a timestamp, and a barrier only advances the epoch below which timestamps are
//! ignored. An atomic that returns a value advances its wave's epoch to the access that it observed, so locks and
//! ticket counters also order accesses.
//!
//! Most accesses cannot race: no wave writes a tile while it is read. LDS is divided into 64 spans, and an access to
//! spans with no conflicting access is only appended to a pending list. The list is flushed to the shadow cells when a
//! later access needs them, and is usually discarded at the next barrier.

use std::collections::HashMap;

use crate::code::MachineCode;
use crate::event::{AccessEvent, AccessKind};
use crate::fault::FaultKind;
use crate::idioms::{LoadIdiom, classify_load};
use crate::lanes::{Lanes, MAX_LANES, get_lane_extent, iterate_lanes};
use crate::step_error::StepResult;

const MAX_PENDING: usize = 4096;

const KIND_COUNT: usize = 4;

impl AccessKind {
    #[inline(always)]
    fn get_conflicting_kinds(self) -> &'static [Self] {
        match self {
            Self::Read => &[Self::Write, Self::Update],
            Self::Write => &[Self::Write, Self::Read, Self::Update],
            Self::Update => &[Self::Write, Self::Read],
            // Locks combine these with plain accesses.
            Self::Swap => &[],
        }
    }

    /// The kinds of access that an atomic of this kind synchronizes with when it reads their result.
    fn get_release_kinds(self) -> &'static [Self] {
        if self == Self::Swap { &[Self::Write, Self::Update, Self::Swap] } else { &[Self::Update, Self::Swap] }
    }
}

/// Takes a lane index and an LDS byte offset, and returns whether the lane's store modifies that byte.
type IsModified<'a> = &'a dyn Fn(usize, usize) -> bool;

/// Logical clock (35 bits), wave index (5 bits) and instruction dword address (24 bits). Later timestamps compare
/// greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Timestamp(u64);

impl Timestamp {
    const PC_BITS: u32 = 24;
    const WAVE_BITS: u32 = 5;
    const PC_MASK: u64 = (1 << Self::PC_BITS) - 1;
    const TICK: u64 = 1 << (Self::PC_BITS + Self::WAVE_BITS);

    fn new(clock: u64, wave: u32, pc: u64) -> Self {
        debug_assert!(clock.is_multiple_of(Self::TICK) && wave < 1 << Self::WAVE_BITS);
        Self(clock | u64::from(wave) << Self::PC_BITS | (pc / 4) & Self::PC_MASK)
    }

    fn get_wave(self) -> u32 {
        ((self.0 % Self::TICK) >> Self::PC_BITS) as u32
    }

    fn get_pc(self) -> u64 {
        4 * (self.0 & Self::PC_MASK)
    }
}

#[derive(Clone, Copy, Default)]
struct ShadowCell {
    last: Timestamp,
    /// The last access by a wave other than that of `last`.
    last_by_other_wave: Timestamp,
}

impl ShadowCell {
    fn get_last_excluding(self, wave: u32) -> Timestamp {
        if self.last.get_wave() == wave { self.last_by_other_wave } else { self.last }
    }
}

/// An access that has not been flushed to the shadow cells.
#[derive(Clone, Copy)]
struct PendingAccess {
    lanes: Lanes,
    bias: u32,
    bytes: u32,
    active: u64,
    timestamp: Timestamp,
    kind: AccessKind,
}

#[derive(Clone, Copy, Default)]
struct WaveState {
    /// Per kind, the bit mask of spans accessed since the last barrier.
    spans: [u64; KIND_COUNT],
    /// Accesses up to this timestamp happen before the wave's next access.
    epoch: Timestamp,
}

pub struct RaceDetector {
    size: u32,
    span_shift: u32,
    /// Base-2 logarithm of the cell size: dwords until an access covers a partial dword, and bytes from then on.
    cell_shift: u32,
    /// Per kind; empty until the first access of that kind is flushed.
    cells: [Vec<ShadowCell>; KIND_COUNT],
    /// Entries are reused: only the first `pending_count` are valid.
    pending: Vec<PendingAccess>,
    pending_count: usize,
    clock: u64,
    barrier_epoch: Timestamp,
    waves: Vec<WaveState>,
    current_wave: u32,
    time_slice_start: Timestamp,
    other_wave_spans: [u64; KIND_COUNT],
    load_idioms: HashMap<u64, LoadIdiom>,
}

impl RaceDetector {
    pub fn new(size: u32, wave_count: usize) -> Self {
        Self {
            size,
            span_shift: size.next_power_of_two().ilog2().saturating_sub(6),
            cell_shift: 2,
            cells: Default::default(),
            pending: Vec::new(),
            pending_count: 0,
            clock: 0,
            barrier_epoch: Timestamp::default(),
            waves: vec![WaveState::default(); wave_count],
            current_wave: 0,
            time_slice_start: Timestamp::default(),
            other_wave_spans: [0; KIND_COUNT],
            load_idioms: HashMap::new(),
        }
    }

    pub fn record_barrier(&mut self) {
        if self.clock > u64::MAX / 2 {
            (self.clock, self.cells) = Default::default();
        }
        self.barrier_epoch = Timestamp(self.clock + Timestamp::TICK - 1);
        self.waves.fill(WaveState { spans: [0; KIND_COUNT], epoch: self.barrier_epoch });
        self.pending_count = 0;
    }

    pub fn set_current_wave(&mut self, wave: u32) {
        (self.current_wave, self.time_slice_start) = (wave, Timestamp(self.clock + Timestamp::TICK));
        self.other_wave_spans = [0; KIND_COUNT];
        for (_, state) in self.waves.iter().enumerate().filter(|(other, _)| *other != wave as usize) {
            self.other_wave_spans.iter_mut().zip(state.spans).for_each(|(all, spans)| *all |= spans);
        }
    }

    #[inline(always)]
    pub fn check_access(&mut self, access: &AccessEvent, is_modified: IsModified, code: &MachineCode) -> StepResult {
        self.clock = self.clock.wrapping_add(Timestamp::TICK);
        let timestamp = Timestamp::new(self.clock, self.current_wave, access.pc);
        let (first, last) =
            (access.min_offset >> self.span_shift, (access.max_offset + access.bytes - 1) >> self.span_shift);
        let spans = u64::MAX << first & u64::MAX >> 63u32.saturating_sub(last);
        self.waves[self.current_wave as usize].spans[access.kind as usize] |= spans;
        if access.is_acquire
            || access
                .kind
                .get_conflicting_kinds()
                .iter()
                .any(|&conflicting_kind| self.other_wave_spans[conflicting_kind as usize] & spans != 0)
        {
            self.check_shadow_cells(access, spans, is_modified, code)?;
        }
        if self.pending_count == self.pending.len() {
            self.reserve_pending_entry();
        }
        let (&AccessEvent { kind, bytes, active, bias, .. }, entry) = (access, &mut self.pending[self.pending_count]);
        entry.lanes = *access.lanes;
        (entry.bias, entry.bytes, entry.active, entry.timestamp, entry.kind) = (bias, bytes, active, timestamp, kind);
        self.pending_count += 1;
        Ok(())
    }

    #[cold]
    fn reserve_pending_entry(&mut self) {
        if self.pending.len() == MAX_PENDING {
            self.flush_pending();
        } else {
            let (lanes, timestamp) = (Lanes([0; MAX_LANES]), Timestamp::default());
            self.pending.push(PendingAccess { lanes, bias: 0, bytes: 0, active: 0, timestamp, kind: AccessKind::Read });
        }
    }

    fn flush_pending(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        pending[..std::mem::take(&mut self.pending_count)].iter().for_each(|entry| self.record_access(entry));
        self.pending = pending;
    }

    fn check_shadow_cells(
        &mut self,
        access: &AccessEvent,
        spans: u64,
        is_modified: IsModified,
        code: &MachineCode,
    ) -> StepResult {
        // Pending accesses of the current wave need no flush: they cannot conflict with `access`.
        if self.pending[..self.pending_count].first().is_some_and(|oldest| oldest.timestamp < self.time_slice_start) {
            self.flush_pending();
        }
        self.adjust_cell_size(access.bytes | access.bias, access.lanes, access.active);
        for &conflicting_kind in access.kind.get_conflicting_kinds() {
            if self.other_wave_spans[conflicting_kind as usize] & spans != 0
                && self.find_latest_access(access, conflicting_kind) > self.waves[self.current_wave as usize].epoch
            {
                self.find_race(access, conflicting_kind, is_modified, code)?;
            }
        }
        if access.is_acquire {
            access
                .kind
                .get_release_kinds()
                .iter()
                .for_each(|&release_kind| self.advance_epoch(self.find_latest_access(access, release_kind)));
        }
        Ok(())
    }

    fn advance_epoch(&mut self, timestamp: Timestamp) {
        let epoch = &mut self.waves[self.current_wave as usize].epoch;
        *epoch = timestamp.max(*epoch);
    }

    fn adjust_cell_size(&mut self, bytes_and_bias: u32, lanes: &Lanes, active: u64) {
        let low_bits =
            || lanes.0[..get_lane_extent(active)].iter().fold(bytes_and_bias, |all, offset| all | offset) % 4;
        if self.cell_shift == 2 && low_bits() != 0 {
            self.cell_shift = 0;
            for cells in &mut self.cells {
                *cells = cells.iter().flat_map(|&cell| [cell; 4]).collect();
            }
        }
    }

    /// The cell indices of `bytes` bytes at `offset`, clamped to the LDS size, which a widened load may exceed.
    fn get_cell_range(&self, offset: u32, bytes: u32) -> std::ops::Range<usize> {
        (offset >> self.cell_shift) as usize..((offset + bytes).min(self.size) >> self.cell_shift) as usize
    }

    fn record_access(&mut self, &PendingAccess { ref lanes, bias, bytes, active, timestamp, kind }: &PendingAccess) {
        self.adjust_cell_size(bytes | bias, lanes, active);
        let mut cells = std::mem::take(&mut self.cells[kind as usize]);
        cells.resize(self.size.div_ceil(1 << self.cell_shift) as usize, ShadowCell::default());
        for lane in iterate_lanes(active) {
            for cell in &mut cells[self.get_cell_range(lanes.0[lane].wrapping_add(bias), bytes)] {
                *cell =
                    ShadowCell { last: timestamp, last_by_other_wave: cell.get_last_excluding(timestamp.get_wave()) };
            }
        }
        self.cells[kind as usize] = cells;
    }

    /// The latest access of `kind` by another wave to any cell of `access`.
    fn find_latest_access(&self, access: &AccessEvent, kind: AccessKind) -> Timestamp {
        let mut latest = Timestamp::default();
        for lane in iterate_lanes(access.active) {
            let cells = self.cells[kind as usize].get(self.get_cell_range(access.get_offset(lane), access.bytes));
            latest = cells
                .unwrap_or_default()
                .iter()
                .fold(latest, |latest, cell| latest.max(cell.get_last_excluding(self.current_wave)));
        }
        latest
    }

    /// Whether `wave` is one of the last two that wrote the cell since the barrier.
    fn has_written(&self, wave: u32, cell: usize) -> bool {
        let Some(&ShadowCell { last, last_by_other_wave }) = self.cells[AccessKind::Write as usize].get(cell) else {
            return false;
        };
        [last, last_by_other_wave]
            .iter()
            .any(|timestamp| *timestamp > self.barrier_epoch && timestamp.get_wave() == wave)
    }

    /// Reports the first conflict of `access` with an access of `conflicting_kind` that matches no benign pattern.
    #[cold]
    fn find_race(
        &mut self,
        access: &AccessEvent,
        conflicting_kind: AccessKind,
        is_modified: IsModified,
        code: &MachineCode,
    ) -> StepResult {
        self.flush_pending();
        for lane in iterate_lanes(access.active) {
            for cell in self.get_cell_range(access.get_offset(lane), access.bytes) {
                let other = self.cells[conflicting_kind as usize][cell].get_last_excluding(self.current_wave);
                if other <= self.waves[self.current_wave as usize].epoch {
                    continue;
                }
                let mut bytes = cell << self.cell_shift..(cell + 1) << self.cell_shift;
                let offset = bytes.start as u32;
                let is_same_value = match (access.kind, conflicting_kind) {
                    (AccessKind::Write, AccessKind::Write) => !bytes.any(|byte| is_modified(lane, byte)),
                    (AccessKind::Write, AccessKind::Read) => {
                        self.has_written(other.get_wave(), cell) && !bytes.any(|byte| is_modified(lane, byte))
                    }
                    (AccessKind::Read, AccessKind::Write) => self.has_written(self.current_wave, cell),
                    _ => false,
                };
                if !is_same_value && !self.is_atomic_load(access, conflicting_kind, other, code) {
                    let (current_access, other_access) = (access.kind.to_access(), conflicting_kind.to_access());
                    let (other_wave, other_location) = (other.get_wave(), code.find_location(other.get_pc()));
                    return Err(FaultKind::LdsRace {
                        access: current_access,
                        offset,
                        other_access,
                        other_wave,
                        other_location,
                    }
                    .with_lane(lane));
                }
            }
        }
        Ok(())
    }

    /// Atomic loads compile to plain loads, so only the surrounding code identifies them.
    fn is_atomic_load(
        &mut self,
        access: &AccessEvent,
        conflicting_kind: AccessKind,
        other: Timestamp,
        code: &MachineCode,
    ) -> bool {
        let (pc, other_kind) = match (access.kind, conflicting_kind) {
            (AccessKind::Read, _) => (access.pc, conflicting_kind),
            (_, AccessKind::Read) => (other.get_pc(), access.kind),
            _ => return false,
        };
        let idiom = *self.load_idioms.entry(pc).or_insert_with(|| classify_load(code, pc));
        if idiom == LoadIdiom::Poll && access.kind == AccessKind::Read {
            self.advance_epoch(other);
        }
        idiom == LoadIdiom::Poll || idiom == LoadIdiom::BeforeAtomic && other_kind == AccessKind::Update
    }
}
