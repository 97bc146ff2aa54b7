//! Lowers vector ALU instructions.
//!
//! An instruction becomes a short pipeline. The operations of [`super::sources`] bring each source into plain rows:
//! they broadcast, select halves and bytes, widen 16-bit values and apply signs. One ALU operation follows. Those of
//! [`super::results`] clamp, narrow and insert its result. Each function is thus defined once, at full width, and
//! implements its 16-bit, packed, DPP, SDWA, dual and scalar forms ([`super::forms`]). Most instructions need only the
//! ALU operation.

use regscope_isa::{Encoding, Half, Op, OpClass, Role, Type, scalar};

use super::builder::{Builder, SOURCE_ROLES};
use super::forms::{Form, Format};
use super::results::UnusedBits;
use super::sources::Part;
use crate::ir::{AluFunction, BitField, LaneOperation, StateOperation, UnaryFunction, VectorFunction, VectorOperands};
use crate::operand::{Row, ScalarDest, ScalarSource, slot};

/// In a mask of indexed operands, bits 0 to 2 select the sources and bit 3 the destination.
const INDEXED_SRC0: u32 = 1 << 0;
const INDEXED_DST: u32 = 1 << 3;

impl Builder<'_> {
    pub fn lower_vector_alu(&mut self) -> Option<()> {
        use Op::*;
        match self.op {
            V_SWAP_B32 | V_SWAP_B16 => self.lower_swap(),
            V_MOVRELS_B32 => self.lower_indexed(INDEXED_SRC0, u32::MAX),
            V_MOVRELD_B32 => self.lower_indexed(INDEXED_DST, u32::MAX),
            V_MOVRELSD_B32 => self.lower_indexed(INDEXED_SRC0 | INDEXED_DST, u32::MAX),
            _ if self.mode.indexing != 0 => self.lower_indexed(self.mode.indexing, 0xff),
            _ if let Some(dpp) = self.modifiers.dpp => {
                let saved_exec = self.save_exec();
                self.lower_dpp(dpp)?;
                self.lower_lanewise()?;
                if !matches!(self.op.get_info().class, OpClass::Compare { writes_exec: true, .. }) {
                    self.emit_state(StateOperation::WriteExec(saved_exec));
                }
                Some(())
            }
            _ => self.lower_lanewise(),
        }
    }

    /// Both halves of a dual instruction read their sources before either writes its result.
    pub fn lower_dual(&mut self) -> Option<()> {
        let second_half = self.instruction.get_second_half()?;
        let first_dest = self.get_register_row(Role::Dst)?;
        let reads_first_dest = SOURCE_ROLES.map(|role| {
            second_half.get_register(role).and_then(|register| self.subtarget.get_row(register)) == Some(first_dest)
        });
        let old_value = reads_first_dest.contains(&true).then(|| self.compute_row(Op::V_MOV_B32, &[first_dest]));
        self.lower_lanewise()?;
        self.set_instruction(second_half);
        self.substitutes = reads_first_dest.map(|is_read| old_value.filter(|_| is_read).map(|row| [row; 2]));
        self.lower_lanewise()
    }

    /// A scalar float instruction is the equivalent vector operation, executed in lane 0.
    pub fn lower_scalar_float(&mut self) -> Option<()> {
        let (form, dest) = (Form::from_op(self.op.get_info().vector_op?), self.get_scalar_dest(Role::Dst)?);
        if self.op == Op::S_CVT_HI_F32_F16 {
            self.modifiers.op_sel = 1;
        }
        let saved_exec = self.save_exec();
        self.emit_state(StateOperation::WriteExec(ScalarSource::from_constant(1)));
        let source = self.emit_alu(form, Part::Whole, None, ScalarDest::from_slots(slot::SCC, 1))?;
        self.emit_lane(LaneOperation::ReadLane { dest, source, lane: Some(ScalarSource::from_constant(0)) });
        self.emit_state(StateOperation::WriteExec(saved_exec));
        Some(())
    }

    fn lower_lanewise(&mut self) -> Option<()> {
        if let OpClass::Compare { writes_exec, .. } = self.op.get_info().class {
            return self.lower_comparison(writes_exec);
        }
        let dest = self.get_register_row(Role::Dst)?;
        if let Some(form) = Form::from_packed_op(self.op) {
            return self.lower_packed(form, dest);
        }
        let (form, part) = match Form::from_mixed_op(self.op) {
            Some(form) => (form, Part::Mixed),
            None => (Form::from_op(self.op), Part::Whole),
        };
        let (field, unused_bits) = self.get_destination_field(form.result);
        let is_whole_register = field == BitField::DWORD && form.result == Format::Word;
        let value =
            self.emit_alu(form, part, is_whole_register.then_some(dest), self.get_scalar_dest(Role::CarryOut)?)?;
        if !is_whole_register {
            self.emit_insert(dest, value, field, unused_bits);
        }
        Some(())
    }

    fn lower_comparison(&mut self, writes_exec: bool) -> Option<()> {
        let dest = self.get_scalar_dest(Role::Dst)?;
        let mask_out = if writes_exec { ScalarDest::from_slots(scalar::EXEC as u8, 2) } else { dest };
        self.emit_alu(Form::from_op(self.op), Part::Whole, None, mask_out)?;
        if writes_exec && dest != ScalarDest::NONE {
            self.emit_state(StateOperation::ReadExec(dest));
        }
        Some(())
    }

    fn lower_packed(&mut self, form: Form, dest: Row) -> Option<()> {
        if self.instruction.get_encoding() != Encoding::Vop3p {
            self.modifiers.op_sel_hi = 0b111;
        }
        if form.result != Format::Word {
            let low = self.emit_alu(form, Part::Low, None, ScalarDest::NONE)?;
            let high = self.emit_alu(form, Part::High, None, ScalarDest::NONE)?;
            self.emit_vector(Op::V_PACK_B32_F16, VectorOperands::new(dest, &[low, high]));
        } else if self.op == Op::V_PK_MOV_B32 {
            let [low, high] =
                [0, 1].map(|source| self.lower_source_word(source, usize::from(self.modifiers.op_sel >> source & 1)));
            let mut operands = VectorOperands::new(dest, &[]);
            operands.sources[0] = [low?, high?];
            self.emit_vector(Op::V_MOV_B64, operands);
        } else {
            let is_dest_read_by_high_part = SOURCE_ROLES.iter().enumerate().any(|(source, &role)| {
                let word = usize::from(self.modifiers.op_sel_hi >> source & 1);
                self.get_register_row(role).map(|row| row.with_offset(word)) == Some(dest)
            });
            let low = self.emit_alu(form, Part::Low, (!is_dest_read_by_high_part).then_some(dest), ScalarDest::NONE)?;
            self.emit_alu(form, Part::High, Some(dest.with_offset(1)), ScalarDest::NONE)?;
            if is_dest_read_by_high_part {
                self.emit_vector(Op::V_MOV_B32, VectorOperands::new(dest, &[low]));
            }
        }
        Some(())
    }

    /// Emits the computation of `part` of the instruction into `dest`, or into a temporary if that is `None`. Returns
    /// the first row of the result.
    fn emit_alu(&mut self, form: Form, part: Part, dest: Option<Row>, mask_out: ScalarDest) -> Option<Row> {
        self.is_float_mode_supported(form).then_some(())?;
        let result = dest.unwrap_or_else(|| self.allocate_rows(2));
        let mut operands = VectorOperands { mask_out, ..VectorOperands::new(result, &[]) };
        for (source, role) in SOURCE_ROLES.into_iter().enumerate() {
            match self.get_operand(role) {
                Some(operand) if operand.ty == Type::Mask => operands.mask_in = self.lower_scalar_source(role)?,
                Some(_) => operands.sources[source] = self.lower_source(source, form, part)?,
                None => {}
            }
        }
        // Implicit operands become explicit.
        match form.op {
            Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64 => operands.mask_in = self.get_lane_mask(scalar::VCC),
            Op::V_MBCNT_LO_U32_B32 | Op::V_MBCNT_HI_U32_B32 => {
                let first_lane = if form.op == Op::V_MBCNT_HI_U32_B32 { 32 } else { 0 };
                operands.sources[2][0] = self.emit_lane_values(|lane| (((1u64 << lane) - 1) >> first_lane) as u32);
            }
            _ => {}
        }
        let function = AluFunction {
            op: form.op,
            is_saturating: self.modifiers.clamp && !form.has_float_result(),
            signed_sources: self.modifiers.neg,
            truth_table: self.modifiers.bitop3,
        };
        self.emit_vector(VectorFunction::Alu(function), operands);
        self.emit_output_modifiers(form, result);
        Some(result)
    }

    /// Adds `M0 & index_mask` to the register index of each operand in `operand_mask`.
    fn lower_indexed(&mut self, operand_mask: u32, index_mask: u32) -> Option<()> {
        let has_wide_operand =
            self.instruction.iter_operands().any(|operand| operand.dwords > 1 && operand.ty != Type::Mask);
        if has_wide_operand || self.modifiers.dpp.is_some() || self.modifiers.sdwa.is_some() {
            return None;
        }
        for (source, role) in SOURCE_ROLES.into_iter().enumerate().filter(|(source, _)| operand_mask >> source & 1 == 1)
        {
            let Some(base) = self.get_register_row(role) else { continue };
            let dest = self.allocate_rows(1);
            self.emit_lane(LaneOperation::ReadIndexed { dest, base, index_mask });
            self.substitutes[source] = Some([dest; 2]);
        }
        if operand_mask & INDEXED_DST == 0 {
            return self.lower_lanewise();
        }
        let form = Some(Form::from_op(self.op)).filter(|form| form.result == Format::Word)?;
        let base = self.get_register_row(Role::Dst)?;
        let source = self.emit_alu(form, Part::Whole, None, self.get_scalar_dest(Role::CarryOut)?)?;
        self.emit_lane(LaneOperation::WriteIndexed { base, source, index_mask });
        Some(())
    }

    fn lower_swap(&mut self) -> Option<()> {
        let [first, second] = [Role::Dst, Role::Src0].map(|role| {
            let register = self.instruction.get_register(role)?;
            let field = register.half.map_or(BitField::DWORD, |half| BitField::from_half(half == Half::High));
            let row = self.subtarget.get_row(register)?;
            Some((row, field, self.transform_row(UnaryFunction::Extract { field, is_signed: false }, row)))
        });
        let ((first_row, first_field, first_value), (second_row, second_field, second_value)) = (first?, second?);
        self.emit_insert(first_row, second_value, first_field, UnusedBits::Preserve);
        self.emit_insert(second_row, first_value, second_field, UnusedBits::Preserve);
        Some(())
    }
}
