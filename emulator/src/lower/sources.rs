//! Lowers the sources of a vector instruction, with their input modifiers, to plain rows.

use regscope_isa::{DataType, Encoding, Half, Op, OpClass, Value};

use super::builder::{Builder, SOURCE_ROLES};
use super::forms::{Form, Format};
use crate::ir::{BitField, SignMasks, UnaryFunction};
use crate::number::narrow::from_f16;
use crate::operand::{Row, slot};

const F32_SIGN: u32 = 1 << 31;
const LOW_HALF_SIGN: u32 = 1 << 15;
const HIGH_HALF_SIGN: u32 = 1 << 31;

/// The result of an instruction that is being computed, which determines the meaning of its modifiers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// The low half of a packed instruction.
    Low,
    /// The high half of a packed instruction.
    High,
    /// The only result of a mixed-precision instruction.
    Mixed,
}

impl Builder<'_> {
    /// The row of the dword `word` of the source with index `source`, before any modifier.
    pub fn lower_source_word(&mut self, source: usize, word: usize) -> Option<Row> {
        if let Some(rows) = self.substitutes[source] {
            return Some(rows[word]);
        }
        if let Some(first_row) = self.get_register_row(SOURCE_ROLES[source]) {
            return Some(first_row.with_offset(word));
        }
        let scalar = self.lower_scalar_source(SOURCE_ROLES[source])?;
        Some(match [scalar.low, scalar.high][word] {
            slot::ZERO => self.intern_constant((scalar.constant >> (32 * word)) as u32),
            slot => self.emit_broadcast(slot),
        })
    }

    /// The low and high row of the source with index `source`, widened and with its modifiers applied.
    pub fn lower_source(&mut self, source: usize, form: Form, part: Part) -> Option<[Row; 2]> {
        let (operand, modifiers) = (self.get_operand(SOURCE_ROLES[source])?, self.modifiers);
        let is_set = |per_source_mask: u8| per_source_mask >> source & 1 == 1;
        let is_high_register = operand.as_register().is_some_and(|register| register.half == Some(Half::High));
        let (is_high, has_neg, has_abs) = match part {
            Part::Whole | Part::Mixed => {
                (is_high_register || is_set(modifiers.op_sel), is_set(modifiers.neg), is_set(modifiers.abs))
            }
            Part::Low => (is_set(modifiers.op_sel), is_set(modifiers.neg), false),
            Part::High => (is_set(modifiers.op_sel_hi), is_set(modifiers.abs), false),
        };
        let make_signs = |sign_bits: u32| SignMasks {
            clear: if has_abs { sign_bits } else { 0 },
            flip: if has_neg { sign_bits } else { 0 },
        };
        if operand.dwords > 1 && part == Part::Whole {
            let (low, high) = (self.lower_source_word(source, 0)?, self.lower_source_word(source, 1)?);
            return Some([low, self.emit_sign_modifiers(high, make_signs(F32_SIGN))]);
        }

        let format =
            if part == Part::Mixed && is_set(modifiers.op_sel_hi) { Format::F16 } else { form.sources[source] };
        let mut row = self.lower_source_word(source, usize::from(operand.dwords > 1 && is_high))?;
        // An inline float of a mixed-precision instruction is decoded as `f16`; an `f32` source needs it widened.
        if let (Part::Mixed, Format::Word, Value::Inline(bits @ 0x100..0x1_0000)) = (part, format, operand.value) {
            row = self.intern_constant(from_f16(bits as u32).to_bits());
        }
        if let Some(&select) = modifiers.sdwa.as_ref().and_then(|sdwa| sdwa.src.get(source)) {
            row = self.emit_extract(row, select.into(), is_set(modifiers.sext));
        }
        let half = BitField::from_half(is_high);
        row = match format {
            Format::Word if is_high_register => self.emit_extract(row, half, false),
            Format::Word => self.emit_sign_modifiers(row, make_signs(F32_SIGN)),
            Format::F16 => {
                self.transform_row(UnaryFunction::WidenF16 { shift: half.shift, signs: make_signs(F32_SIGN) }, row)
            }
            Format::BF16 => {
                self.transform_row(UnaryFunction::WidenBf16 { shift: half.shift, signs: make_signs(F32_SIGN) }, row)
            }
            Format::I16 | Format::U16 => {
                let value = self.emit_extract(row, half, format == Format::I16);
                self.emit_sign_modifiers(value, make_signs(LOW_HALF_SIGN))
            }
            Format::ShiftCount => self.emit_extract(row, BitField { bits: 4, ..half }, false),
            Format::Byte => self.emit_extract(row, BitField::from_byte(modifiers.byte_sel), false),
            Format::Pair | Format::Packed if self.instruction.get_encoding() == Encoding::Vop3p => {
                let [low_shift, high_shift] =
                    [modifiers.op_sel, modifiers.op_sel_hi].map(|mask| 16 * u32::from(is_set(mask)));
                if (low_shift, high_shift) != (0, 16) && has_16_bit_elements(form) {
                    row = self.transform_row(UnaryFunction::SelectHalves { low_shift, high_shift }, row);
                }
                // In this encoding the `neg` and `abs` fields are `neg_lo` and `neg_hi`.
                let flip = if has_neg { LOW_HALF_SIGN } else { 0 } | if has_abs { HIGH_HALF_SIGN } else { 0 };
                self.emit_sign_modifiers(
                    row,
                    SignMasks { clear: 0, flip: if format == Format::Pair { flip } else { 0 } },
                )
            }
            Format::Pair => self.emit_sign_modifiers(row, make_signs(LOW_HALF_SIGN | HIGH_HALF_SIGN)),
            Format::Packed => row,
        };
        if format == Format::Word && self.mode.is_flushing_f32_inputs() && is_flushable_f32(form, source) {
            row = self.transform_row(UnaryFunction::FlushF32Denormal, row);
        }
        Some([row, Row::ZERO])
    }

    fn emit_sign_modifiers(&mut self, row: Row, signs: SignMasks) -> Row {
        if signs == SignMasks::default() { row } else { self.transform_row(UnaryFunction::ApplySigns(signs), row) }
    }
}

fn has_16_bit_elements(form: Form) -> bool {
    matches!(form.op.get_info().source_type, Some(DataType::F16 | DataType::BF16 | DataType::I16 | DataType::U16))
}

/// Whether the source with index `source` is an `f32` to which the denormal mode applies.
fn is_flushable_f32(form: Form, source: usize) -> bool {
    use Op::*;
    let info = form.op.get_info();
    let is_integer = match form.op {
        V_CVT_F32_UBYTE0 | V_CVT_F32_UBYTE1 | V_CVT_F32_UBYTE2 | V_CVT_F32_UBYTE3 => true,
        V_LDEXP_F32 | V_CVT_PK_U8_F32 => source > 0,
        _ => false,
    };
    let keeps_denormals = matches!(form.op, V_DIV_FMAS_F32 | V_DIV_SCALE_F32)
        || matches!(info.class, OpClass::Compare { is_class_test: true, .. });
    info.source_type == Some(DataType::F32) && !is_integer && !keeps_denormals
}
