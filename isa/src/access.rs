//! The registers that an instruction reads and writes, explicitly or implicitly.

use crate::table::{Field, Slot, SlotAccess, SlotClass, implicit};
use crate::{
    Dpp, DppControl, Generation, Half, Instruction, OpClass, Register, RegisterFile, Role, SdwaSelect, SdwaUnused,
    SpecialSource, Type, Value, scalar,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessDirection {
    Read,
    Write,
}

impl Instruction {
    /// Calls `visit` with every register that is read or written, including by the second half of a dual instruction.
    ///
    /// A write kills the register's old value in every active lane. Where part of the old value may remain, as with
    /// DPP, the register is also reported as read. A 16-bit access that is known to preserve the other half reports
    /// only the accessed half. The registers that `movrel` and GPR indexing access depend on M0: only the base register
    /// is reported.
    #[inline]
    pub fn visit_accesses(&self, mut visit: impl FnMut(AccessDirection, Register)) {
        self.visit_half_accesses(&mut visit);
        if let Some(second) = self.get_second_half() {
            second.visit_half_accesses(&mut visit);
        }
    }

    pub fn reads_scc(&self) -> bool {
        let is_explicit = self.iter_operands().any(|operand| operand.value == Value::Special(SpecialSource::Scc));
        is_explicit || self.form.get_operands().implicit & implicit::READS_SCC != 0
    }

    pub fn writes_scc(&self) -> bool {
        self.form.get_operands().implicit & implicit::WRITES_SCC != 0
    }

    #[inline]
    fn visit_half_accesses(&self, visit: &mut impl FnMut(AccessDirection, Register)) {
        let lane_mask = |index| Register::new(RegisterFile::Scalar, index, self.decoder.mask_dwords);
        let m0 = Register::new(RegisterFile::Scalar, scalar::M0, 1);
        for slot in self.form.iter_slots() {
            match self.resolve_operand(slot).map(|operand| operand.value) {
                Some(Value::Register(register)) => self.visit_operand(slot, register, visit),
                Some(Value::Special(SpecialSource::Vccz)) => visit(AccessDirection::Read, lane_mask(scalar::VCC)),
                Some(Value::Special(SpecialSource::Execz)) => visit(AccessDirection::Read, lane_mask(scalar::EXEC)),
                Some(Value::Special(SpecialSource::LdsDirect)) => visit(AccessDirection::Read, m0),
                _ => {}
            }
        }
        let mut flags = self.form.get_operands().implicit;
        if self.decoder.generation >= Generation::Gfx10 {
            flags &= !implicit::READS_FLAT_SCR;
        }
        if flags & implicit::READS_EXEC != 0 {
            visit(AccessDirection::Read, lane_mask(scalar::EXEC));
        }
        if flags & !(implicit::READS_EXEC | implicit::READS_SCC | implicit::WRITES_SCC) == 0 {
            return;
        }
        for (flag, direction, register) in [
            (implicit::READS_VCC, AccessDirection::Read, lane_mask(scalar::VCC)),
            (implicit::READS_M0, AccessDirection::Read, m0),
            (
                implicit::READS_FLAT_SCR,
                AccessDirection::Read,
                Register::new(RegisterFile::Scalar, scalar::FLAT_SCRATCH, 2),
            ),
            (implicit::WRITES_EXEC, AccessDirection::Write, lane_mask(scalar::EXEC)),
            (implicit::WRITES_VCC, AccessDirection::Write, lane_mask(scalar::VCC)),
            (implicit::WRITES_M0, AccessDirection::Write, m0),
        ] {
            if flags & flag != 0 {
                visit(direction, register);
            }
        }
    }

    #[inline]
    fn visit_operand(&self, slot: &Slot, register: Register, visit: &mut impl FnMut(AccessDirection, Register)) {
        if register.file == RegisterFile::Scalar {
            if slot.access != SlotAccess::Write {
                visit(AccessDirection::Read, register);
            }
            if matches!(slot.access, SlotAccess::Write | SlotAccess::Modify) {
                visit(AccessDirection::Write, register);
            }
            return;
        }
        let select_half = |half| Register { half: Some(half), ..register };
        match slot.access {
            SlotAccess::Read => visit(AccessDirection::Read, self.get_read_part(slot, register)),
            SlotAccess::ReadLow => visit(AccessDirection::Read, select_half(Half::Low)),
            SlotAccess::ReadHigh => visit(AccessDirection::Read, select_half(Half::High)),
            SlotAccess::WriteLow => visit(AccessDirection::Write, select_half(Half::Low)),
            SlotAccess::WriteHigh => visit(AccessDirection::Write, select_half(Half::High)),
            SlotAccess::Write | SlotAccess::Modify => {
                let (part, is_full_write) = self.get_written_part(slot, register);
                if slot.access == SlotAccess::Modify || !is_full_write {
                    visit(AccessDirection::Read, part);
                }
                visit(AccessDirection::Write, part);
            }
        }
    }

    #[inline]
    fn get_read_part(&self, slot: &Slot, register: Register) -> Register {
        if slot.class == SlotClass::ImageAddress
            && let Some(count) = self.get_max_image_address_dwords()
        {
            return Register { count: count.min((255 - register.index as u8).saturating_add(1)), ..register };
        }
        if self.form.get_syntax().has_field(Field::PackedOpSelHiList) {
            return self.get_packed_read_part(slot, register);
        }
        let is_short = matches!(slot.ty, Type::I16 | Type::F16 | Type::BF16) && register.half.is_none();
        let syntax = self.form.get_syntax();
        let half = match slot.role.get_source_index().filter(|_| slot.is_printed) {
            Some(source @ ..2) if syntax.has_field(Field::Src0Sel) => {
                self.get_sdwa().and_then(|sdwa| sdwa.src[source].to_half())
            }
            // Whether a source of the `mix` operations has 16 bits depends on `op_sel_hi`.
            Some(source) if is_short && !syntax.has_field(Field::OpSelHiList) && self.has_per_source_op_sel() => {
                Some(Half::from_select_bit(self.read_per_source_bits(Field::OpSel) >> source))
            }
            _ => register.half,
        };
        Register { half, ..register }
    }

    /// A packed source is partially read if `op_sel` and `op_sel_hi` select the same element.
    fn get_packed_read_part(&self, slot: &Slot, register: Register) -> Register {
        let Some(source) = slot.role.get_source_index().filter(|_| slot.is_printed) else { return register };
        let [low, high] = [Field::OpSel, Field::OpSelHi].map(|field| self.read_per_source_bits(field) >> source & 1);
        match slot.ty {
            _ if low != high || self.get_op().get_info().class != OpClass::Packed => register,
            Type::Packed32 => Register::new(register.file, register.index + u16::from(low), 1),
            Type::PackedI16 | Type::PackedF16 | Type::PackedBF16 => {
                Register { half: Some(Half::from_select_bit(low)), ..register }
            }
            _ => register,
        }
    }

    /// Whether `op_sel` is the only modifier that selects the half of a 16-bit source.
    fn has_per_source_op_sel(&self) -> bool {
        let syntax = self.form.get_syntax();
        !syntax.has_field(Field::High) && !syntax.has_field(Field::ByteSel)
    }

    /// The part of `register` that is written, and whether that part is completely overwritten in every active lane.
    #[inline]
    fn get_written_part(&self, slot: &Slot, register: Register) -> (Register, bool) {
        if slot.role != Role::Dst {
            return (register, true);
        }
        let syntax = self.form.get_syntax();
        if syntax.has_field(Field::DstSel) {
            return match self.get_sdwa().filter(|sdwa| sdwa.dst_unused == SdwaUnused::Preserve).map(|sdwa| sdwa.dst) {
                Some(part) => (Register { half: part.to_half(), ..register }, !matches!(part, SdwaSelect::Byte(_))),
                None => (register, true),
            };
        }
        // gfx8 zeroes the other half, and so does gfx9 unless the instruction has `op_sel` for the destination.
        let keeps_other_half = self.decoder.generation >= Generation::Gfx10 || syntax.has_field(Field::OpSelAndDstList);
        let half = match register.half {
            None if slot.ty == Type::I16 && keeps_other_half && slot.access == SlotAccess::Write => {
                Some(Half::from_select_bit(self.read_per_source_bits(Field::OpSel) >> 3))
            }
            half => half,
        };
        // With `tfe` or `lwe`, a texture load that fails leaves its destination unchanged.
        let may_fail = self.read_field(Field::Tfe) | self.read_field(Field::Lwe) != 0;
        (Register { half, ..register }, !may_fail && self.get_dpp().is_none_or(Dpp::writes_every_lane))
    }
}

impl Dpp {
    fn writes_every_lane(self) -> bool {
        match self.control {
            DppControl::Lanes8(_) => true,
            _ => self.bound_ctrl && self.row_mask == 0xf && self.bank_mask == 0xf,
        }
    }
}

impl SdwaSelect {
    fn to_half(self) -> Option<Half> {
        match self {
            SdwaSelect::Byte(byte) => Some(Half::from_select_bit(byte >> 1)),
            SdwaSelect::Word(word) => Some(Half::from_select_bit(word)),
            SdwaSelect::Dword => None,
        }
    }
}

impl Half {
    /// The half that the lowest bit of `bits` selects.
    fn from_select_bit(bits: u8) -> Self {
        if bits & 1 == 0 { Half::Low } else { Half::High }
    }
}
