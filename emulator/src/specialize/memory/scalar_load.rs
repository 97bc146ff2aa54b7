//! Scalar loads.

use crate::context::WorkgroupContext;
use crate::event::{AccessEvent, AccessKind};
use crate::fault::Access;
use crate::idioms::is_unused_result;
use crate::ir::ScalarLoad;
use crate::lanes::POISON;
use crate::memory::Segment;
use crate::operand::Row;
use crate::step::Step;
use crate::step_error::StepResult;
use crate::wave::Wave;

pub fn bind_load(load: ScalarLoad) -> Step {
    let first_sgpr = usize::from(load.first_sgpr);
    if load.bytes < 4 {
        return Step::new(move |wave, context| {
            let address = resolve_address(&load, wave, context)?;
            wave.scalars[first_sgpr] = load_partial_dword(&load, address, context)?;
            Ok(())
        });
    }
    Step::new(move |wave, context| {
        let address = resolve_address(&load, wave, context)?;
        load_dwords(&mut wave.scalars[first_sgpr..][..load.bytes as usize / 4], address, load.pc, context)
    })
}

/// Computes the address of `load`, and emits its event if it is traced. A load of dwords ignores the two low bits.
#[inline(always)]
fn resolve_address(load: &ScalarLoad, wave: &Wave, context: &mut WorkgroupContext) -> StepResult<u64> {
    let register_offset = u64::from(wave.read_scalar(load.register_offset) as u32);
    let address = wave.read_scalar(load.base).wrapping_add(register_offset).wrapping_add_signed(load.offset);
    let address = if load.bytes < 4 { address } else { address & !3 };
    if load.traced_segments.contains(Segment::Global) {
        emit_event(load, address, wave, context)?;
    }
    Ok(address)
}

#[inline(never)]
fn emit_event(load: &ScalarLoad, address: u64, wave: &Wave, context: &mut WorkgroupContext) -> StepResult {
    let event = AccessEvent {
        pc: load.pc,
        segment: Segment::Global,
        kind: AccessKind::Read,
        is_acquire: false,
        bytes: load.bytes,
        active: 1,
        base: address,
        lanes: wave.get_lanes(Row::ZERO),
        bias: 0,
        min_offset: 0,
        max_offset: 0,
        data: Row::ZERO,
    };
    context.emit_event(&event, wave)
}

fn load_partial_dword(load: &ScalarLoad, address: u64, context: &mut WorkgroupContext) -> StepResult<u32> {
    // The value is read into the high bytes, so that a right shift extends it.
    let mut bytes = [0; 4];
    if context.global.read_bytes(address, &mut bytes[4 - load.bytes as usize..]).is_none() {
        return Err(context.global.make_fault(address, load.bytes, Access::Read).into());
    }
    let (dword, shift) = (u32::from_le_bytes(bytes), 32 - 8 * load.bytes);
    Ok(if load.is_signed { (dword as i32 >> shift) as u32 } else { dword >> shift })
}

fn load_dwords(registers: &mut [u32], address: u64, pc: u64, context: &mut WorkgroupContext) -> StepResult {
    let Some(pointer) = context.global.get_pointer(address, size_of_val(registers) as u64, Access::Read) else {
        return load_widened(registers, address, pc, context);
    };
    for (word, register) in registers.iter_mut().enumerate() {
        // SAFETY: `pointer` is valid for as many dwords as there are registers.
        *register = unsafe { pointer.cast::<u32>().add(word).read_unaligned() };
    }
    Ok(())
}

/// Compilers widen a scalar load to a whole dword, and to a power of two of dwords. The excess may be out of bounds.
#[cold]
fn load_widened(registers: &mut [u32], address: u64, pc: u64, context: &mut WorkgroupContext) -> StepResult {
    for (word, register) in registers.iter_mut().enumerate() {
        let address = address.wrapping_add(4 * word as u64);
        let mut bytes = POISON.to_le_bytes();
        let starts_in_bounds =
            (1..=4).rev().any(|length| context.global.read_bytes(address, &mut bytes[..length]).is_some());
        if !(starts_in_bounds || word > 0 && is_unused_result(context.code, pc, word)) {
            return Err(context.global.make_fault(address, 4, Access::Read).into());
        }
        *register = u32::from_le_bytes(bytes);
    }
    Ok(())
}
