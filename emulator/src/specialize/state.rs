//! Operations on a wave's special state: EXEC, MODE, M0, the clock and the barrier signal.

use regscope_isa::scalar;

use crate::fault::FaultKind;
use crate::ir::{HardwareField, StateOperation};
use crate::operand::{ScalarDest, ScalarSource, slot};
use crate::step::Step;
use crate::wave::Wave;

/// Time is not modelled: a wave's clock advances by this much whenever it is read, so that timed waits terminate.
const CLOCK_INCREMENT: u64 = 256;
/// In VGPR indexing mode, M0 holds the index in its low byte and the operand mask in bits 12 to 15.
const M0_INDEX_MASK: u32 = 0xff;
const M0_OPERANDS_SHIFT: u32 = 12;
const SIGNALLED: usize = slot::SIGNALLED as usize;

pub fn bind_operation(operation: StateOperation) -> Step {
    match operation {
        StateOperation::ReadExec(dest) => Step::new_register_only(move |wave| wave.write_scalar(dest, wave.get_exec())),
        StateOperation::WriteExec(mask) => Step::new_register_only(move |wave| wave.set_exec(wave.read_scalar(mask))),
        StateOperation::ReadCodeAddress { dest, pc } => Step::new(move |wave, context| {
            wave.write_scalar(dest, context.code.image_address.wrapping_add(pc));
            Ok(())
        }),
        StateOperation::ReadClock { dest, shift, mask } => Step::new_register_only(move |wave| {
            let clock = wave.read_scalar(ScalarSource::from_slots(slot::CLOCK, 2)) + CLOCK_INCREMENT;
            wave.write_scalar(ScalarDest::from_slots(slot::CLOCK, 2), clock);
            wave.write_scalar(dest, clock >> shift & mask);
        }),
        StateOperation::ReadMode { dest, field: HardwareField { offset, mask } } => {
            Step::new_register_only(move |wave| wave.write_scalar(dest, (wave.mode.register >> offset & mask).into()))
        }
        StateOperation::WriteMode { field: HardwareField { offset, mask }, value } => {
            Step::new_register_only(move |wave| {
                let field_bits = (wave.read_scalar(value) as u32 & mask) << offset;
                wave.mode.register = wave.mode.register & !(mask << offset) | field_bits;
            })
        }
        StateOperation::WriteVgprIndex { index, operand_mask } => Step::new_register_only(move |wave| {
            let preserved_bits = wave.get_m0() & !(15 << M0_OPERANDS_SHIFT | M0_INDEX_MASK);
            wave.scalars[usize::from(scalar::M0)] =
                preserved_bits | operand_mask << M0_OPERANDS_SHIFT | wave.read_scalar(index) as u32 & M0_INDEX_MASK;
        }),
        StateOperation::WriteIndexingMode(operand_mask) => {
            Step::new_register_only(move |wave| wave.mode.indexing = operand_mask)
        }
        StateOperation::ReadIndexedSgpr { dest, base, count } => Step::new_register_only(move |wave| {
            let source = ScalarSource::from_slots(get_indexed_sgpr(wave, base).unwrap_or(0), count);
            wave.write_scalar(dest, wave.read_scalar(source));
        }),
        StateOperation::WriteIndexedSgpr { base, count, value } => Step::new_register_only(move |wave| {
            if let Some(first_sgpr) = get_indexed_sgpr(wave, base) {
                wave.write_scalar(ScalarDest::from_slots(first_sgpr, count), wave.read_scalar(value));
            }
        }),
        StateOperation::SignalBarrier => Step::new_register_only(|wave| wave.scalars[SIGNALLED] = 1),
        StateOperation::ConsumeBarrierSignal => {
            Step::new(|wave, _| match std::mem::take(&mut wave.scalars[SIGNALLED]) {
                0 => Err(FaultKind::UnsignalledBarrier.into()),
                _ => Ok(()),
            })
        }
        StateOperation::Trap => Step::new(|_, _| Err(FaultKind::Trap.into())),
    }
}

/// The index `base + M0`, if that is a general-purpose SGPR.
fn get_indexed_sgpr(wave: &Wave, base: u8) -> Option<u8> {
    let index = u32::from(base).saturating_add(wave.get_m0());
    (index < scalar::VCC.into()).then_some(index as u8)
}
