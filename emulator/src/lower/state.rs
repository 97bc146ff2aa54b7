//! Lowers accesses to hardware registers and clocks, and changes of the mode. A mode change ends its block.

use regscope_codeobject::Family;
use regscope_isa::{Op, Role};

use super::builder::Builder;
use crate::ir::{HardwareField, Operation, ScalarFunction, ScalarOperands, StateOperation, Terminator};
use crate::memory::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::operand::{ScalarDest, ScalarSource};

const MODE: u16 = 1;
const SH_MEM_BASES: u16 = 15;
/// The two halves of FLAT_SCRATCH on gfx10. Writes are ignored, because the scratch base is fixed.
const FLAT_SCRATCH: [u16; 2] = [20, 21];
/// HW_ID, XCC_ID, HW_ID1 and HW_ID2. They read as zero, which denotes the first compute unit.
const HARDWARE_IDS: [u16; 4] = [4, 20, 23, 24];
const SHADER_CYCLES: u16 = 29;
const SHADER_CYCLES_HIGH: u16 = 30;
const MESSAGE_GET_REALTIME: u8 = 0x83;

const ROUNDING_MODE_FIELD: HardwareField = HardwareField { offset: 0, mask: 15 };
const DENORMAL_MODE_FIELD: HardwareField = HardwareField { offset: 4, mask: 15 };

/// The register ID (bits 0 to 5), offset (6 to 10) and size minus one (11 to 15) in the immediate of `s_getreg`.
fn decode_hardware_field(simm16: u16) -> (u16, HardwareField) {
    (simm16 & 63, HardwareField { offset: u32::from(simm16 >> 6 & 31), mask: u32::MAX >> (31 - (simm16 >> 11)) })
}

impl Builder<'_> {
    pub fn lower_read_clock(&mut self) -> Option<()> {
        self.emit_state(StateOperation::ReadClock { dest: self.get_scalar_dest(Role::Dst)?, shift: 0, mask: u64::MAX });
        Some(())
    }

    pub fn lower_returning_message(&mut self, message: u8) -> Option<()> {
        if message == MESSAGE_GET_REALTIME { self.lower_read_clock() } else { None }
    }

    pub fn lower_getreg(&mut self) -> Option<()> {
        let dest = self.get_scalar_dest(Role::Dst)?;
        let (register, field) = decode_hardware_field(self.modifiers.simm16);
        let read_clock = |first_bit: u32| {
            let mask = (field.mask & u32::MAX >> field.offset).into();
            Operation::State(StateOperation::ReadClock { dest, shift: first_bit + field.offset, mask })
        };
        let read_constant = |value: u32| {
            let a = ScalarSource::from_constant((value >> field.offset & field.mask).into());
            let operands = ScalarOperands { a, b: a, dest, result_mask: u32::MAX.into() };
            Operation::Scalar(ScalarFunction::Alu(Op::S_MOV_B32), operands)
        };
        self.emit(match register {
            MODE => Operation::State(StateOperation::ReadMode { dest, field }),
            SH_MEM_BASES => read_constant((LDS_APERTURE >> 32 | SCRATCH_APERTURE >> 48) as u32),
            SHADER_CYCLES => read_clock(0),
            SHADER_CYCLES_HIGH => read_clock(32),
            _ if HARDWARE_IDS.contains(&register) => read_constant(0),
            _ => return None,
        });
        Some(())
    }

    pub fn lower_setreg(&mut self) -> Option<()> {
        let immediate = ScalarSource::from_constant(self.modifiers.simm16.into());
        let ((register, field), value) = match self.op {
            Op::S_ROUND_MODE => ((MODE, ROUNDING_MODE_FIELD), immediate),
            Op::S_DENORM_MODE => ((MODE, DENORMAL_MODE_FIELD), immediate),
            _ => (decode_hardware_field(self.modifiers.simm16), self.lower_scalar_source(Role::Src0)?),
        };
        if register != MODE {
            let is_gfx10 = matches!(self.subtarget.family, Family::Rdna1 | Family::Rdna2);
            return (is_gfx10 && FLAT_SCRATCH.contains(&register)).then_some(());
        }
        self.emit_mode_change(StateOperation::WriteMode { field, value });
        Some(())
    }

    pub fn lower_set_indexing(&mut self) -> Option<()> {
        let operand_mask = match self.op {
            Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_MODE => u32::from(self.modifiers.gpr_index_mode & 15),
            Op::S_SET_GPR_IDX_IDX => self.mode.indexing,
            _ => 0,
        };
        if matches!(self.op, Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_IDX) {
            let index = self.lower_scalar_source(Role::Src0)?;
            self.emit_state(StateOperation::WriteVgprIndex { index, operand_mask });
        }
        self.emit_mode_change(StateOperation::WriteIndexingMode(operand_mask));
        Some(())
    }

    pub fn lower_indexed_scalar_move(&mut self) -> Option<()> {
        let value = self.lower_scalar_source(Role::Src0)?;
        let register = self.get_operand(Role::Dst).or(self.get_operand(Role::Src1))?.as_register()?;
        let (first_sgpr, count) = (register.index as u8, register.count);
        self.emit_state(match self.op {
            Op::S_MOVRELS_B32 | Op::S_MOVRELS_B64 => StateOperation::ReadIndexedSgpr {
                dest: ScalarDest::from_slots(first_sgpr, count),
                base: value.low,
                count,
            },
            _ => StateOperation::WriteIndexedSgpr { base: first_sgpr, count, value },
        });
        Some(())
    }

    fn emit_mode_change(&mut self, operation: StateOperation) {
        self.emit_state(operation);
        self.terminator = Some(Terminator::Jump(self.get_next_pc()));
    }
}
