//! Evaluates each addressing mode to one common form.

use crate::ir::{Addressing, RangeCheck};
use crate::memory::{ADD_THREAD_ID, SCRATCH_APERTURE};
use crate::operand::{Row, ScalarSource};
use crate::wave::Wave;

/// A lane's address is `base + (high << 32) + (low + bias)`, where `low + bias` wraps at 32 bits.
pub struct LaneAddresses {
    pub base: u64,
    pub high: Option<Row>,
    pub low: Row,
    pub bias: u32,
    /// Exclusive upper bound of `low + bias`. Beyond it, loads return zero and stores are dropped.
    pub limit: u64,
}

impl Addressing {
    #[inline(always)]
    pub fn compute_addresses(&self, wave: &Wave) -> LaneAddresses {
        let make_addresses =
            |base: u64, low: Row, bias: u32| LaneAddresses { base, high: None, low, bias, limit: u64::MAX };
        match *self {
            Self::VectorAddress { low, high, offset } => {
                LaneAddresses { high: Some(high), ..make_addresses(offset as u64, low, 0) }
            }
            Self::ScalarBase { base, lanes, offset } => {
                make_addresses(wave.read_scalar(base).wrapping_add_signed(offset), lanes, 0)
            }
            Self::Aperture { aperture, lanes, scalar, offset } => {
                make_addresses(aperture, lanes, offset.wrapping_add(wave.read_scalar(scalar) as u32))
            }
            Self::Buffer { descriptor, lanes, scalar, offset, check } => {
                let pointer = wave.read_scalar(ScalarSource::from_slots(descriptor, 2));
                let format = wave.read_scalar(ScalarSource::from_slots(descriptor + 2, 2));
                let (record_count, flags) = (format & 0xffff_ffff, (format >> 32) as u32);
                let (base_address, stride, oob_select) =
                    (pointer & 0xffff_ffff_ffff, pointer >> 48 & 0x3fff, flags >> 28 & 3);
                let base = base_address + wave.read_scalar(scalar) % (1 << 32);
                if flags & ADD_THREAD_ID != 0 {
                    // The scratch base is address 0, and the scalar offset is scaled by the wave size.
                    let frame_offset = base as u32 >> wave.get_size().trailing_zeros();
                    return make_addresses(SCRATCH_APERTURE, lanes, offset.wrapping_add(frame_offset));
                }
                let limit = match (check, oob_select) {
                    (RangeCheck::Bytes, _) | (RangeCheck::Selected, 3) => record_count,
                    (RangeCheck::Selected, _) if record_count == 0 => 0,
                    (RangeCheck::Selected, 0) => stride,
                    _ => u32::MAX.into(),
                };
                LaneAddresses { limit, ..make_addresses(base, lanes, offset) }
            }
        }
    }
}

impl LaneAddresses {
    /// The address of `bytes` bytes at `byte_offset` in the access of `lane`, or `None` if they fail the descriptor's
    /// range check.
    #[inline]
    pub fn get_address(&self, wave: &Wave, lane: usize, byte_offset: u32, bytes: u32) -> Option<u64> {
        let low = u64::from(wave.get_row(self.low)[lane].wrapping_add(self.bias)) + u64::from(byte_offset);
        let high = self.high.map_or(0, |high| u64::from(wave.get_row(high)[lane]) << 32);
        (low + u64::from(bytes) <= self.limit).then(|| self.base.wrapping_add(high).wrapping_add(low))
    }
}
