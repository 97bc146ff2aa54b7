//! Loads and stores whose lanes all address one allocation, with one bounds check per wave.
//!
//! Inactive lanes are assigned the first active lane's offset, so the minimum and maximum offset bound every lane.
//! Lanes are then transferred in groups of eight: as a broadcast if they share an address, as one vector if they are
//! contiguous, and otherwise individually.

use super::addressing::LaneAddresses;
use super::slow_path;
use crate::context::WorkgroupContext;
use crate::event::{AccessEvent, AccessKind};
use crate::ir::Transfer;
use crate::lanes::{GROUP_LANES, Lanes, MAX_LANES, get_lane_extent, iterate_lanes};
use crate::memory::{Scratch, Segment, SegmentAddress};
use crate::operand::Row;
use crate::step::Step;
use crate::step_error::StepResult;
use crate::wave::Wave;

impl Transfer {
    pub(super) fn into_step<const STORE: bool>(self) -> Option<Step> {
        Some(match self.bytes {
            1 => self.into_sized_step::<u8, 1, STORE>(),
            2 => self.into_sized_step::<u16, 1, STORE>(),
            4 => self.into_sized_step::<u32, 1, STORE>(),
            8 => self.into_sized_step::<u32, 2, STORE>(),
            12 => self.into_sized_step::<u32, 3, STORE>(),
            16 => self.into_sized_step::<u32, 4, STORE>(),
            _ => return None,
        })
    }

    fn into_sized_step<T: Element, const WORDS: usize, const STORE: bool>(self) -> Step {
        Step::new_vectorized(
            #[inline(always)]
            move |wave, context| {
                if wave.get_exec() == 0 || self.try_fast_path::<T, WORDS, STORE>(wave, context)? {
                    Ok(())
                } else if STORE {
                    slow_path::store_lanes(&self, wave, context)
                } else {
                    slow_path::load_lanes(&self, wave, context)
                }
            },
        )
    }

    /// Returns `false`, with no side effect, if the access needs the slow path.
    #[inline(always)]
    fn try_fast_path<T: Element, const WORDS: usize, const STORE: bool>(
        &self,
        wave: &mut Wave,
        context: &mut WorkgroupContext,
    ) -> StepResult<bool> {
        let bytes = size_of::<[T; WORDS]>() as u32;
        let addresses = self.addressing.compute_addresses(wave);
        let active = wave.get_exec();
        let mut base = addresses.base;
        if let Some(high) = addresses.high {
            let high = fill_inactive_lanes(wave, high, active);
            let Some(high) = get_uniform_value(wave.get_row(high), active) else { return Ok(false) };
            base = base.wrapping_add(u64::from(high) << 32);
        }
        let LaneAddresses { low, bias, .. } = addresses;
        let low = if low == Row::ZERO { low } else { fill_inactive_lanes(wave, low, active) };
        let (lowest, highest) =
            if low == Row::ZERO { (bias, bias) } else { compute_bounds(wave.get_row(low), bias, active) };
        if u64::from(highest) + u64::from(bytes) > addresses.limit {
            return Ok(false);
        }
        // From here on, the values of `low` plus `bias` are offsets from the lowest address, `start`.
        let (start, bias) = (SegmentAddress::from_flat(base.wrapping_add(lowest.into())), bias.wrapping_sub(lowest));
        let length = u64::from(highest - lowest) + u64::from(bytes);
        let kind = if STORE { AccessKind::Write } else { AccessKind::Read };
        let (pointer, segment, base, min_offset) = match start {
            SegmentAddress::Global(address) => {
                (context.global.get_pointer(address, length, kind.to_access()), Segment::Global, address, 0)
            }
            SegmentAddress::Lds(offset) => (context.lds.get_pointer(offset, length), Segment::Lds, 0, offset),
            // The slow path emits the event, because a scratch transfer can still be rejected for its alignment.
            SegmentAddress::Scratch(_) if self.traced_segments.contains(Segment::Scratch) => return Ok(false),
            SegmentAddress::Scratch(offset) => {
                return Ok(self.transfer_scratch::<T, WORDS, STORE>(
                    wave,
                    low,
                    bias.wrapping_add(offset),
                    offset,
                    length,
                ));
            }
        };
        let Some(pointer) = pointer else { return Ok(false) };
        if self.traced_segments.contains(segment) {
            let event = AccessEvent {
                pc: self.pc,
                segment,
                kind,
                is_acquire: false,
                bytes,
                active,
                base,
                lanes: wave.get_lanes(low),
                bias: bias.wrapping_add(min_offset),
                min_offset,
                max_offset: min_offset + (highest - lowest),
                data: self.data,
            };
            context.emit_event(&event, wave)?;
        }
        if !STORE && lowest == highest {
            // SAFETY: `pointer` is valid for one lane's bytes.
            let value = unsafe { pointer.cast::<[T; WORDS]>().read_unaligned() };
            for (word, value) in value.into_iter().enumerate() {
                wave.results[word].0 = [value.into(); MAX_LANES];
                wave.commit_result(self.data.with_offset(word), word, active);
            }
            return Ok(true);
        }
        // SAFETY: `pointer` is valid for `length` bytes, which include the access of every lane.
        unsafe { transfer_lanes::<T, WORDS, STORE>(wave, self.data, pointer, low, bias) };
        Ok(true)
    }

    /// Transfers to or from scratch. Each value of `low` plus `bias` is within the `length` bytes from `start`.
    #[inline(always)]
    fn transfer_scratch<T: Element, const WORDS: usize, const STORE: bool>(
        &self,
        wave: &mut Wave,
        low: Row,
        bias: u32,
        start: u32,
        length: u64,
    ) -> bool {
        let (active, is_full) = (wave.get_exec(), wave.is_full(wave.get_exec()));
        let Some(stack) = wave.scratch.get_rows(u64::from(start) + length) else { return false };
        if size_of::<T>() == 4 && length == 4 * WORDS as u64 && start.is_multiple_of(4) {
            let registers = &mut wave.rows[usize::from(self.data.0)..][..WORDS];
            for (register, slot) in registers.iter_mut().zip(&mut stack[start as usize / 4..]) {
                let (dest, source) = if STORE { (slot, &**register) } else { (&mut **register, &*slot) };
                if is_full { *dest = *source } else { dest.merge_lanes(source, active) }
            }
            return true;
        }
        let (stack, mut misalignment) = (stack.as_mut_ptr(), 0);
        let (offsets, mut interleaved) = (wave.get_row(low), Lanes([0; MAX_LANES]));
        for (lane, offset) in offsets[..get_lane_extent(active)].iter().enumerate() {
            let lane_offset = offset.wrapping_add(bias);
            misalignment |= lane_offset % size_of::<T>() as u32;
            interleaved.0[lane] =
                (lane_offset / 4).wrapping_mul(Scratch::ROW_BYTES) | (lane as u32) << 2 | lane_offset & 3;
        }
        *wave.get_lanes_mut(Row::ADDRESSES) = interleaved;
        for word in 0..if misalignment == 0 { WORDS } else { 0 } {
            // SAFETY: `get_rows` allocated the rows of all offsets, and an aligned element lies within one lane of one
            // row.
            unsafe {
                transfer_lanes::<T, 1, STORE>(
                    wave,
                    self.data.with_offset(word),
                    stack.add(word).cast(),
                    Row::ADDRESSES,
                    0,
                )
            };
        }
        misalignment == 0
    }
}

/// Returns `row`, or a copy of it in which inactive lanes hold the first active lane's value.
#[inline(always)]
fn fill_inactive_lanes(wave: &mut Wave, row: Row, active: u64) -> Row {
    if wave.is_full(active) {
        return row;
    }
    let (values, filled) = (&wave.rows[usize::from(row.0)], &mut wave.results[0]);
    filled.0 = [values.0[active.trailing_zeros() as usize % MAX_LANES]; MAX_LANES];
    filled.merge_lanes(values, active);
    wave.commit_result(Row::ADDRESSES, 0, active);
    Row::ADDRESSES
}

#[inline(always)]
fn get_uniform_value(values: &[u32; MAX_LANES], active: u64) -> Option<u32> {
    let mut differences = 0;
    for value in &values[..get_lane_extent(active)] {
        differences |= value ^ values[0];
    }
    (differences == 0).then_some(values[0])
}

/// The minimum and the maximum of `value + bias` over `values`.
#[inline(always)]
fn compute_bounds(values: &[u32; MAX_LANES], bias: u32, active: u64) -> (u32, u32) {
    let (mut lowest, mut highest) = (u32::MAX, 0);
    for value in &values[..get_lane_extent(active)] {
        (lowest, highest) = (lowest.min(value.wrapping_add(bias)), highest.max(value.wrapping_add(bias)));
    }
    (lowest, highest)
}

/// # Safety
/// For each lane within the active lanes' extent, `pointer` plus the wrapping sum of `offsets` and `bias` is valid for
/// `WORDS` elements, and is not in the wave's registers.
#[inline(always)]
unsafe fn transfer_lanes<T: Element, const WORDS: usize, const STORE: bool>(
    wave: &mut Wave,
    data: Row,
    pointer: *mut u8,
    offsets: Row,
    bias: u32,
) {
    let exec = wave.get_exec();
    let offsets = wave.rows[usize::from(offsets.0)].as_groups();
    let sources = &wave.rows[usize::from(data.0)..][..WORDS];
    let [first, second, third, fourth] = &mut wave.results;
    let results = [&mut **first, &mut **second, &mut **third, &mut **fourth];
    for (group, offsets) in offsets[..get_lane_extent(exec) / GROUP_LANES].iter().enumerate() {
        let active = (exec >> (group * GROUP_LANES)) as u8;
        if active == 0 {
            continue;
        }
        let get_lane_pointer =
            |lane: usize| pointer.wrapping_add(offsets[lane].wrapping_add(bias) as usize).cast::<[T; WORDS]>();
        let (stride, contiguous) = (find_stride(offsets), Some(size_of::<[T; WORDS]>() as u32));
        let group_pointer = get_lane_pointer(0).cast::<[[T; WORDS]; GROUP_LANES]>();
        if STORE {
            let mut values = [[T::from_dword(0); WORDS]; GROUP_LANES];
            for (word, source) in sources.iter().enumerate() {
                for (lane, value) in values.iter_mut().enumerate() {
                    value[word] = T::from_dword(source.as_groups()[group][lane]);
                }
            }
            // SAFETY: each lane's pointer is valid, and so is `group_pointer` when the lanes are contiguous.
            unsafe {
                if active == u8::MAX && stride == contiguous {
                    group_pointer.write_unaligned(values);
                } else {
                    iterate_lanes(active.into()).for_each(|lane| {
                        get_lane_pointer(lane % GROUP_LANES).write_unaligned(values[lane % GROUP_LANES])
                    });
                }
            }
            continue;
        }
        // Each case has separate stores, so that the compiler vectorizes each separately.
        macro_rules! write_results {
            ($values:expr) => {{
                // SAFETY: as for a store.
                let values: [[T; WORDS]; GROUP_LANES] = unsafe { $values };
                for word in 0..WORDS {
                    for lane in 0..GROUP_LANES {
                        results[word].as_groups_mut()[group][lane] = values[lane][word].into();
                    }
                }
            }};
        }
        if stride == contiguous {
            write_results!(group_pointer.read_unaligned());
        } else if stride == Some(0) {
            write_results!([get_lane_pointer(0).read_unaligned(); GROUP_LANES]);
        } else {
            for lane in 0..GROUP_LANES {
                // SAFETY: as for a store.
                let value = unsafe { get_lane_pointer(lane).read_unaligned() };
                for word in 0..WORDS {
                    results[word].as_groups_mut()[group][lane] = value[word].into();
                }
            }
        }
    }
    for word in 0..if STORE { 0 } else { WORDS } {
        wave.commit_result(data.with_offset(word), word, exec);
    }
}

/// The difference between consecutive `offsets`, if it is constant. Offsets are compared in pairs, as 64-bit words.
#[inline(always)]
fn find_stride(offsets: &[u32; GROUP_LANES]) -> Option<u32> {
    let read_pair = |first: usize| u64::from(offsets[first]) | u64::from(offsets[first + 1]) << 32;
    let stride = offsets[1].wrapping_sub(offsets[0]);
    let step = u64::from(stride).wrapping_mul(0x2_0000_0002);
    let is_regular = read_pair(2).wrapping_sub(read_pair(0)) == step
        && read_pair(4).wrapping_sub(read_pair(2)) == step
        && read_pair(6).wrapping_sub(read_pair(4)) == step;
    // If the offsets wrapped, a carry between the two halves of a word could produce a false match.
    (is_regular && offsets[0] <= offsets[GROUP_LANES - 2]).then_some(stride)
}

/// The unit that one lane transfers per register.
trait Element: Copy + Into<u32> + 'static {
    fn from_dword(value: u32) -> Self;
}

macro_rules! impl_element {
    ($($type:ty),*) => {$(
        impl Element for $type {
            #[inline(always)]
            fn from_dword(value: u32) -> Self {
                value as Self
            }
        }
    )*};
}

impl_element!(u8, u16, u32);
