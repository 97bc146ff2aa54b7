//! Lowers the output modifiers of a vector instruction, and the insertion of its result into part of a register.

use regscope_isa::{DataType, Half, Op, Role, SdwaSelect, SdwaUnused};

use super::builder::Builder;
use super::forms::{Form, Format};
use crate::ir::{BitField, UnaryFunction, VectorFunction, VectorOperands};
use crate::mode::Mode;
use crate::operand::Row;

/// The bit of `op_sel` that selects the destination's high half.
const OP_SEL_DST: u8 = 1 << 3;

/// The treatment of the destination bits outside a result's field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnusedBits {
    Zero,
    /// The bits above the field are sign-extended, and those below it are zeroed.
    SignExtend,
    Preserve,
}

impl Builder<'_> {
    /// Whether the host's arithmetic implements `form` in the current mode. It does in every mode that compilers set.
    pub fn is_float_mode_supported(&self, form: Form) -> bool {
        let types = [form.op.get_info().result_type, form.op.get_info().source_type];
        let uses_f16_or_f64 =
            form.result == Format::F16 || form.sources[0] == Format::F16 || types.contains(&Some(DataType::F64));
        let is_rounded = form.has_float_result() || types == [Some(DataType::F16), Some(DataType::F32)];
        let is_saturated = form.result == Format::F16 && self.mode.register & Mode::FP16_OVERFLOW != 0;
        (!is_rounded || self.mode.is_round_to_nearest())
            && (!uses_f16_or_f64 || self.mode.has_f16_and_f64_denormals())
            && !is_saturated
    }

    /// Applies `omod`, `clamp` and the narrowing of `form` to `row` in place. A narrow result is in the low bits.
    pub fn emit_output_modifiers(&mut self, form: Form, row: Row) {
        let (clamp, omod) = (self.modifiers.clamp, self.modifiers.omod);
        let mut in_place = VectorOperands::new(row, &[]);
        in_place.sources[0] = in_place.result;
        if form.has_float_result() && (clamp || omod != 0) {
            let function = VectorFunction::OutputModifier {
                factor: [1.0, 2.0, 4.0, 0.5][usize::from(omod & 3)],
                clamp,
                is_nan_zero: self.mode.register & Mode::DX10_CLAMP != 0,
                is_f64: form.has_result(DataType::F64),
            };
            self.emit_vector(function, in_place);
        }
        let is_flushed = self.mode.is_flushing_f32_results() && form.op != Op::V_DIV_SCALE_F32;
        let conversion = match form.result {
            Format::Word if is_flushed && form.has_result(DataType::F32) => UnaryFunction::FlushF32Denormal,
            Format::F16 => UnaryFunction::NarrowToF16,
            Format::BF16 => UnaryFunction::NarrowToBf16,
            Format::I16 if clamp => UnaryFunction::ClampToI16,
            Format::U16 if clamp => UnaryFunction::ClampToU16,
            _ => return,
        };
        self.emit_vector(VectorFunction::Unary(conversion), in_place);
    }

    /// The field of the destination register that receives a result of `format`.
    pub fn get_destination_field(&self, format: Format) -> (BitField, UnusedBits) {
        if let Some(sdwa) = self.modifiers.sdwa {
            if sdwa.dst == SdwaSelect::Dword && format != Format::Word {
                return (BitField::from_half(false), UnusedBits::Zero);
            }
            let unused_bits = match sdwa.dst_unused {
                SdwaUnused::Zero => UnusedBits::Zero,
                SdwaUnused::SignExtend => UnusedBits::SignExtend,
                SdwaUnused::Preserve => UnusedBits::Preserve,
            };
            return (sdwa.dst.into(), unused_bits);
        }
        if format == Format::Word {
            return (BitField::DWORD, UnusedBits::Zero);
        }
        let register_half = self.instruction.get_register(Role::Dst).and_then(|register| register.half);
        let is_high = [register_half, self.op.get_info().result_half].contains(&Some(Half::High))
            || self.modifiers.op_sel & OP_SEL_DST != 0;
        (
            BitField::from_half(is_high),
            if self.is_other_half_zeroed() { UnusedBits::Zero } else { UnusedBits::Preserve },
        )
    }

    /// On gfx9, the 16-bit instructions inherited from gfx8 zero the high half: see LLVM's `zeroesHigh16BitsOfDest`.
    fn is_other_half_zeroed(&self) -> bool {
        use Op::*;
        let has_op_sel = match self.op {
            V_ADD_I16 | V_SUB_I16 | V_CVT_PK_FP8_F32 | V_CVT_PK_BF8_F32 => true,
            _ => self.get_operand(Role::Src2).is_some() && self.instruction.has_op_sel(),
        };
        !self.subtarget.family.is_rdna() && !has_op_sel
    }

    /// Writes the low bits of `value` to `field` of `dest`.
    pub fn emit_insert(&mut self, dest: Row, value: Row, field: BitField, unused_bits: UnusedBits) {
        let field_mask = u32::MAX >> (32 - field.bits) << field.shift;
        let (value, inserted_mask) = match unused_bits {
            UnusedBits::SignExtend => (self.emit_extract(value, BitField { shift: 0, ..field }, true), u32::MAX),
            UnusedBits::Zero | UnusedBits::Preserve => (value, field_mask),
        };
        let preserved_mask = if unused_bits == UnusedBits::Preserve { !field_mask } else { 0 };
        let function = VectorFunction::Insert { shift: field.shift, preserved_mask, inserted_mask };
        self.emit_vector(function, VectorOperands::new(dest, &[dest, value]));
    }
}
