//! Atomic read-modify-write operations. Lanes execute in ascending order; in global memory each lane is one host
//! atomic.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use regscope_isa::Op;

use super::slow_path;
use crate::context::WorkgroupContext;
use crate::event::AccessKind;
use crate::fault::Access;
use crate::ir::Atomic;
use crate::lanes::iterate_lanes;
use crate::memory::SegmentAddress;
use crate::number::Float;
use crate::number::bits::pack_halves;
use crate::number::narrow::{from_bf16, from_f16, to_bf16, to_f16};
use crate::operand::Row;
use crate::step::Step;
use crate::step_error::StepResult;
use crate::wave::Wave;

/// Computes the new value from the old value and the two data operands. 32-bit values are zero-extended.
type UpdateFunction = fn(u64, u64, u64) -> u64;

fn to_f32(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn add_halves(old: u64, data: u64, widen: fn(u32) -> f32, narrow: fn(f32) -> u32) -> u64 {
    let add_half = |shift: u32| narrow(widen(old as u32 >> shift) + widen(data as u32 >> shift));
    pack_halves(add_half(0), add_half(16)).into()
}

/// The update function of the atomic `op`, and the kind of its access.
fn find_update_function(op: Op) -> Option<(UpdateFunction, AccessKind)> {
    // The suffix of an LDS or a global mnemonic, such as `MIN_I32` or `SMIN_X2`.
    let mnemonic = op.get_name().replace("_RTN", "");
    let suffix = mnemonic.strip_prefix("DS_").or_else(|| Some(mnemonic.split_once("_ATOMIC_")?.1))?;
    let (function, ty) = suffix.rsplit_once('_').unwrap_or((suffix, ""));
    let update: UpdateFunction = match (function, ty) {
        ("PK_ADD", "F16") => |old, data, _| add_halves(old, data, from_f16, to_f16),
        ("PK_ADD", "BF16") => |old, data, _| add_halves(old, data, from_bf16, to_bf16),
        ("ADD", "F32") => |old, data, _| (to_f32(old) + to_f32(data)).to_bits().into(),
        ("ADD", "F64") => |old, data, _| (f64::from_bits(old) + f64::from_bits(data)).to_bits(),
        ("MIN", "F32") | ("FMIN", "") => |old, data, _| to_f32(old).min_number(to_f32(data), false).to_bits().into(),
        ("MAX", "F32") | ("FMAX", "") => |old, data, _| to_f32(old).max_number(to_f32(data), false).to_bits().into(),
        ("MIN", "F64") => |old, data, _| f64::from_bits(old).min_number(f64::from_bits(data), false).to_bits(),
        ("MAX", "F64") => |old, data, _| f64::from_bits(old).max_number(f64::from_bits(data), false).to_bits(),
        (_, "F32" | "F64") => return None,
        ("MIN", "I32") | ("SMIN", "") => |old, data, _| (old as i32).min(data as i32) as u64,
        ("MAX", "I32") | ("SMAX", "") => |old, data, _| (old as i32).max(data as i32) as u64,
        ("MIN", "I64") | ("SMIN", "X2") => |old, data, _| (old as i64).min(data as i64) as u64,
        ("MAX", "I64") | ("SMAX", "X2") => |old, data, _| (old as i64).max(data as i64) as u64,
        ("MIN" | "UMIN", _) => |old, data, _| old.min(data),
        ("MAX" | "UMAX", _) => |old, data, _| old.max(data),
        ("ADD", _) => |old, data, _| old.wrapping_add(data),
        ("SUB", _) => |old, data, _| old.wrapping_sub(data),
        ("RSUB", _) => |old, data, _| data.wrapping_sub(old),
        ("CSUB" | "SUB_CLAMP", _) => |old, data, _| old.saturating_sub(data),
        ("COND_SUB", _) => |old, data, _| old.checked_sub(data).unwrap_or(old),
        ("INC", _) => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        ("DEC", _) => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        ("AND", _) => |old, data, _| old & data,
        ("OR", _) => |old, data, _| old | data,
        ("XOR", _) => |old, data, _| old ^ data,
        ("MSKOR", _) => |old, mask, data| old & !mask | data,
        ("SWAP" | "WRXCHG", _) => |_, data, _| data,
        ("CMPSWAP" | "CMPSTORE", _) => |old, data, expected| if old == expected { data } else { old },
        ("CMPST", _) => |old, expected, data| if old == expected { data } else { old },
        _ => return None,
    };
    let is_swap = matches!(function, "SWAP" | "WRXCHG") || function.starts_with("CMP");
    Some((update, if is_swap { AccessKind::Swap } else { AccessKind::Update }))
}

pub fn bind_atomic(atomic: Atomic) -> Option<Step> {
    let (update, kind) = find_update_function(atomic.op)?;
    Some(Step::new(move |wave, context| execute_lanes(&atomic, update, kind, wave, context)))
}

fn execute_lanes(
    atomic: &Atomic,
    update: UpdateFunction,
    kind: AccessKind,
    wave: &mut Wave,
    context: &mut WorkgroupContext,
) -> StepResult {
    let Atomic { transfer, second_data, result, .. } = atomic;
    let (bytes, word_count) = (transfer.bytes, transfer.bytes as usize / 4);
    debug_assert!(matches!(bytes, 4 | 8));
    let addresses = transfer.addressing.compute_addresses(wave);
    slow_path::emit_events(transfer, &addresses, kind, result.is_some(), wave, context)?;
    for lane in iterate_lanes(wave.get_exec()) {
        let read_value = |row: Row| {
            (0..word_count).map(|word| u64::from(wave.get_row(row.with_offset(word))[lane]) << (32 * word)).sum()
        };
        let (data, second_data) = (read_value(transfer.data), read_value(*second_data));
        let old = match addresses.get_address(wave, lane, 0, bytes) {
            Some(address) => {
                update_atomically(context, wave, lane, address, bytes, |old| update(old, data, second_data))
                    .ok_or_else(|| context.make_fault(wave, address, bytes, Access::Atomic).with_lane(lane))?
            }
            None => 0,
        };
        if let Some(result) = result {
            for word in 0..word_count {
                wave.get_row_mut(result.with_offset(word))[lane] = (old >> (32 * word)) as u32;
            }
        }
    }
    Ok(())
}

/// Atomically replaces the `bytes` bytes at `address` with `update(old)`, and returns `old`.
fn update_atomically(
    context: &mut WorkgroupContext,
    wave: &mut Wave,
    lane: usize,
    address: u64,
    bytes: u32,
    update: impl Fn(u64) -> u64,
) -> Option<u64> {
    static MISALIGNED: Mutex<()> = Mutex::new(());
    let _guard;
    match SegmentAddress::from_flat(address) {
        SegmentAddress::Lds(offset) if bytes == 4 => {
            let word = context.lds.get_slice(offset, 4)?.first_chunk_mut()?;
            let old = u32::from_le_bytes(*word).into();
            *word = (update(old) as u32).to_le_bytes();
            return Some(old);
        }
        SegmentAddress::Global(address) => {
            let pointer = context.global.get_pointer(address, bytes.into(), Access::Atomic)?;
            if pointer.addr() & (bytes as usize - 1) == 0 {
                // SAFETY: `pointer` is valid for `bytes` bytes, and is aligned to that size.
                return unsafe {
                    if bytes == 4 {
                        let update_dword = |old: u32| Some(update(old.into()) as u32);
                        AtomicU32::from_ptr(pointer.cast()).try_update(SeqCst, SeqCst, update_dword).ok().map(u64::from)
                    } else {
                        AtomicU64::from_ptr(pointer.cast()).try_update(SeqCst, SeqCst, |old| Some(update(old))).ok()
                    }
                };
            }
            _guard = MISALIGNED.lock().unwrap_or_else(PoisonError::into_inner);
        }
        SegmentAddress::Lds(_) | SegmentAddress::Scratch(_) => {}
    }
    let mut old = [0; 8];
    context.read_bytes(wave, lane, address, &mut old[..bytes as usize])?;
    let old = u64::from_le_bytes(old);
    context.write_bytes(wave, lane, address, &update(old).to_le_bytes()[..bytes as usize])?;
    Some(old)
}
