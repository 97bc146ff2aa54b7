//! The state that the waves of one workgroup share, and byte-wise access to all segments through flat addresses.

use crate::checks::Checks;
use crate::code::MachineCode;
use crate::event::AccessEvent;
use crate::fault::{Access, FaultKind};
use crate::memory::{GlobalMemory, Lds, SegmentAddress};
use crate::observer::Observer;
use crate::step_error::StepResult;
use crate::wave::Wave;

pub struct WorkgroupContext<'a> {
    pub global: GlobalMemory<'a>,
    pub lds: Lds,
    pub checks: Checks<'a>,
    pub code: &'a MachineCode,
    pub observer: Option<&'a Observer<'a>>,
}

impl WorkgroupContext<'_> {
    /// The instrumentation point: every traced access of `wave` calls this before it is performed.
    #[inline(always)]
    pub fn emit_event(&mut self, event: &AccessEvent, wave: &Wave) -> StepResult {
        debug_assert!(event.active != 0 && event.min_offset <= event.max_offset);
        self.checks.check_access(event, wave, &self.lds, self.code)
    }

    /// Returns `None` if the bytes are out of bounds.
    pub fn read_bytes(&mut self, wave: &mut Wave, lane: usize, address: u64, bytes: &mut [u8]) -> Option<()> {
        match SegmentAddress::from_flat(address) {
            SegmentAddress::Global(address) => self.global.read_bytes(address, bytes),
            SegmentAddress::Lds(offset) => {
                self.lds.get_slice(offset, bytes.len() as u64).map(|lds| bytes.copy_from_slice(lds))
            }
            SegmentAddress::Scratch(offset) => {
                wave.scratch.visit_bytes(lane, offset, bytes.len(), |index, byte| bytes[index] = *byte)
            }
        }
    }

    /// Returns `None` if the bytes are out of bounds or read-only.
    pub fn write_bytes(&mut self, wave: &mut Wave, lane: usize, address: u64, bytes: &[u8]) -> Option<()> {
        match SegmentAddress::from_flat(address) {
            SegmentAddress::Global(address) => self.global.write_bytes(address, bytes),
            SegmentAddress::Lds(offset) => {
                self.lds.get_slice(offset, bytes.len() as u64).map(|lds| lds.copy_from_slice(bytes))
            }
            SegmentAddress::Scratch(offset) => {
                wave.scratch.visit_bytes(lane, offset, bytes.len(), |index, byte| *byte = bytes[index])
            }
        }
    }

    /// The fault of a rejected access of `bytes` bytes at `address`.
    pub fn make_fault(&self, wave: &Wave, address: u64, bytes: u32, access: Access) -> FaultKind {
        match SegmentAddress::from_flat(address) {
            SegmentAddress::Global(address) => self.global.make_fault(address, bytes, access),
            SegmentAddress::Lds(offset) => self.lds.make_fault(offset, bytes, access),
            SegmentAddress::Scratch(offset) => wave.scratch.make_fault(offset, access),
        }
    }
}
