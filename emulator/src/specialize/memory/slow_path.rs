//! Loads and stores executed per lane and per dword: for accesses that span several allocations, and for locating
//! faults.

use super::addressing::LaneAddresses;
use crate::context::WorkgroupContext;
use crate::event::{AccessEvent, AccessKind};
use crate::fault::Access;
use crate::idioms::is_unused_result;
use crate::ir::Transfer;
use crate::lanes::{Lanes, MAX_LANES, POISON, iterate_lanes};
use crate::memory::{Segment, SegmentAddress};
use crate::step_error::StepResult;
use crate::wave::Wave;

pub fn load_lanes(transfer: &Transfer, wave: &mut Wave, context: &mut WorkgroupContext) -> StepResult {
    let addresses = transfer.addressing.compute_addresses(wave);
    emit_events(transfer, &addresses, AccessKind::Read, false, wave, context)?;
    let (word_count, word_bytes) = get_register_layout(transfer);
    let mut loaded = [Lanes([0; MAX_LANES]); 4];
    let mut is_widened = [false; 4];
    for lane in iterate_lanes(wave.get_exec()) {
        for word in 0..word_count {
            let byte_offset = 4 * word as u32;
            let Some(address) = addresses.get_address(wave, lane, byte_offset, word_bytes) else { continue };
            let mut bytes = [0; 4];
            if context.read_bytes(wave, lane, address, &mut bytes[..word_bytes as usize]).is_none() {
                is_widened[word] = is_widened[word] || word > 0 && is_unused_result(context.code, transfer.pc, word);
                if !is_widened[word] {
                    return Err(context
                        .make_fault(wave, address, transfer.bytes - byte_offset, Access::Read)
                        .with_lane(lane));
                }
                bytes = POISON.to_le_bytes();
            }
            loaded[word].0[lane] = u32::from_le_bytes(bytes);
        }
    }
    (0..word_count).for_each(|word| wave.commit_row(transfer.data.with_offset(word), &loaded[word]));
    Ok(())
}

pub fn store_lanes(transfer: &Transfer, wave: &mut Wave, context: &mut WorkgroupContext) -> StepResult {
    let addresses = transfer.addressing.compute_addresses(wave);
    emit_events(transfer, &addresses, AccessKind::Write, false, wave, context)?;
    let (word_count, word_bytes) = get_register_layout(transfer);
    for lane in iterate_lanes(wave.get_exec()) {
        for word in 0..word_count {
            let byte_offset = 4 * word as u32;
            let Some(address) = addresses.get_address(wave, lane, byte_offset, word_bytes) else { continue };
            let bytes = wave.get_row(transfer.data.with_offset(word))[lane].to_le_bytes();
            if context.write_bytes(wave, lane, address, &bytes[..word_bytes as usize]).is_none() {
                return Err(context
                    .make_fault(wave, address, transfer.bytes - byte_offset, Access::Write)
                    .with_lane(lane));
            }
        }
    }
    Ok(())
}

/// Emits one event for each group of traced lanes that share a segment and the high dword of their address.
pub fn emit_events(
    transfer: &Transfer,
    addresses: &LaneAddresses,
    kind: AccessKind,
    is_acquire: bool,
    wave: &Wave,
    context: &mut WorkgroupContext,
) -> StepResult {
    let &Transfer { pc, bytes, data, traced_segments, .. } = transfer;
    let lds_bytes = context.lds.as_bytes().len() as u64;
    let mut remaining_lanes = if traced_segments.is_empty() { 0 } else { wave.get_exec() };
    while remaining_lanes != 0 {
        let (mut group, mut active, mut offsets) = (None, 0, Lanes([0; MAX_LANES]));
        let (mut min_offset, mut max_offset) = (u32::MAX, 0);
        for lane in iterate_lanes(std::mem::take(&mut remaining_lanes)) {
            let Some(flat_address) = addresses.get_address(wave, lane, 0, bytes.min(4)) else { continue };
            let (segment, address) = SegmentAddress::from_flat(flat_address).into_parts();
            if !traced_segments.contains(segment) || segment == Segment::Lds && address >= lds_bytes {
                continue;
            }
            let (base, offset) = (address >> 32 << 32, address as u32);
            if *group.get_or_insert((segment, base)) == (segment, base) {
                (offsets.0[lane], active) = (offset, active | 1 << lane);
                (min_offset, max_offset) = (min_offset.min(offset), max_offset.max(offset));
            } else {
                remaining_lanes |= 1 << lane;
            }
        }
        let Some((segment, base)) = group else { break };
        let lanes = &offsets;
        let event = AccessEvent {
            pc,
            segment,
            kind,
            is_acquire,
            bytes,
            active,
            base,
            lanes,
            bias: 0,
            min_offset,
            max_offset,
            data,
        };
        context.emit_event(&event, wave)?;
    }
    Ok(())
}

/// The number of data registers of `transfer`, and the number of bytes transferred per register.
fn get_register_layout(transfer: &Transfer) -> (usize, u32) {
    (transfer.bytes.div_ceil(4) as usize, transfer.bytes.min(4))
}
