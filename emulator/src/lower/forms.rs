//! Maps each 16-bit, packed or mixed-precision instruction to a full-width operation and its operand formats.

use regscope_isa::Op::{self, *};
use regscope_isa::{DataType, OpClass};

use Format::*;

/// The representation of a value in its register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// 32 or 64 bits, with no conversion.
    Word,
    F16,
    BF16,
    I16,
    U16,
    /// The shift count of a 16-bit shift.
    ShiftCount,
    /// Two 16-bit floats that the operation unpacks.
    Pair,
    /// Packed integers, whose `neg` bits select signedness.
    Packed,
    /// One byte of the register.
    Byte,
}

#[derive(Clone, Copy)]
pub struct Form {
    pub op: Op,
    pub sources: [Format; 3],
    pub result: Format,
}

fn make_uniform_form(format: Format, op: Op) -> Form {
    Form { op, sources: [format; 3], result: format }
}

fn make_form(op: Op, sources: [Format; 3], result: Format) -> Form {
    Form { op, sources, result }
}

impl Form {
    pub fn from_op(op: Op) -> Self {
        let info = op.get_info();
        if let OpClass::Compare { is_class_test, .. } = info.class {
            let format = match info.source_type {
                Some(DataType::F16) => F16,
                Some(DataType::I16) => I16,
                Some(DataType::U16) => U16,
                _ => Word,
            };
            return make_form(op, [format, if format == F16 && is_class_test { U16 } else { format }, Word], Word);
        }
        widen_f16_op(op)
            .map(|full_width_op| make_uniform_form(F16, full_width_op))
            .or_else(|| get_i16_form(op))
            .unwrap_or_else(|| get_irregular_form(op))
    }

    /// The form of each half of a packed instruction.
    pub fn from_packed_op(op: Op) -> Option<Self> {
        Some(Self::from_op(match op {
            V_PK_ADD_F16 => V_ADD_F16,
            V_PK_MUL_F16 => V_MUL_F16,
            V_PK_FMA_F16 | V_PK_FMAC_F16 => V_FMA_F16,
            V_PK_MIN_F16 => V_MIN_F16,
            V_PK_MAX_F16 => V_MAX_F16,
            V_PK_MINIMUM_F16 => V_MINIMUM_F16,
            V_PK_MAXIMUM_F16 => V_MAXIMUM_F16,
            V_PK_MINIMUM3_F16 => V_MINIMUM3_F16,
            V_PK_MAXIMUM3_F16 => V_MAXIMUM3_F16,
            V_PK_ADD_I16 => V_ADD_I16,
            V_PK_ADD_U16 => V_ADD_U16,
            V_PK_SUB_I16 => V_SUB_I16,
            V_PK_SUB_U16 => V_SUB_U16,
            V_PK_MUL_LO_U16 => V_MUL_LO_U16,
            V_PK_MAD_I16 => V_MAD_I16,
            V_PK_MAD_U16 => V_MAD_U16,
            V_PK_MIN_I16 => V_MIN_I16,
            V_PK_MIN_U16 => V_MIN_U16,
            V_PK_MAX_I16 => V_MAX_I16,
            V_PK_MAX_U16 => V_MAX_U16,
            V_PK_LSHLREV_B16 => V_LSHLREV_B16,
            V_PK_LSHRREV_B16 => V_LSHRREV_B16,
            V_PK_ASHRREV_I16 => V_ASHRREV_I16,
            V_PK_ADD_F32 => V_ADD_F32,
            V_PK_MUL_F32 => V_MUL_F32,
            V_PK_FMA_F32 => V_FMA_F32,
            V_PK_MOV_B32 => V_MOV_B32,
            _ => return None,
        }))
    }

    /// Each source of a mixed-precision instruction is an `f16` or an `f32`, as `op_sel_hi` selects.
    pub fn from_mixed_op(op: Op) -> Option<Self> {
        Some(match op {
            V_FMA_MIX_F32 => make_uniform_form(Word, V_FMA_F32),
            V_MAD_MIX_F32 => make_uniform_form(Word, V_MAD_F32),
            V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16 => make_form(V_FMA_F32, [Word; 3], F16),
            V_MAD_MIXLO_F16 | V_MAD_MIXHI_F16 => make_form(V_MAD_F32, [Word; 3], F16),
            _ => return None,
        })
    }

    pub fn has_result(self, ty: DataType) -> bool {
        self.op.get_info().result_type == Some(ty)
    }

    pub fn has_float_result(self) -> bool {
        matches!(self.result, F16 | BF16) || self.has_result(DataType::F32) || self.has_result(DataType::F64)
    }
}

/// The full-width operation of an `f16` instruction. `f32` has more than twice the precision of `f16`, so double
/// rounding is exact, except in a multiply-add.
fn widen_f16_op(op: Op) -> Option<Op> {
    Some(match op {
        V_ADD_F16 => V_ADD_F32,
        V_SUB_F16 => V_SUB_F32,
        V_SUBREV_F16 => V_SUBREV_F32,
        V_MUL_F16 => V_MUL_F32,
        V_FMA_F16 | V_FMAC_F16 | V_FMAAK_F16 | V_FMAMK_F16 => V_FMA_F16,
        V_MAD_F16 | V_MAC_F16 | V_MADAK_F16 | V_MADMK_F16 => V_MAD_F16,
        V_FRACT_F16 => V_FRACT_F16,
        V_MIN_F16 => V_MIN_F32,
        V_MAX_F16 => V_MAX_F32,
        V_MIN3_F16 => V_MIN3_F32,
        V_MAX3_F16 => V_MAX3_F32,
        V_MED3_F16 => V_MED3_F32,
        V_MINMAX_F16 => V_MINMAX_F32,
        V_MAXMIN_F16 => V_MAXMIN_F32,
        V_MINIMUM_F16 => V_MINIMUM_F32,
        V_MAXIMUM_F16 => V_MAXIMUM_F32,
        V_MINIMUM3_F16 => V_MINIMUM3_F32,
        V_MAXIMUM3_F16 => V_MAXIMUM3_F32,
        V_MINIMUMMAXIMUM_F16 => V_MINIMUMMAXIMUM_F32,
        V_MAXIMUMMINIMUM_F16 => V_MAXIMUMMINIMUM_F32,
        V_FLOOR_F16 => V_FLOOR_F32,
        V_CEIL_F16 => V_CEIL_F32,
        V_TRUNC_F16 => V_TRUNC_F32,
        V_RNDNE_F16 => V_RNDNE_F32,
        V_RCP_F16 => V_RCP_F32,
        V_RSQ_F16 => V_RSQ_F32,
        V_SQRT_F16 => V_SQRT_F32,
        V_EXP_F16 => V_EXP_F32,
        V_LOG_F16 => V_LOG_F32,
        V_SIN_F16 => V_SIN_F32,
        V_COS_F16 => V_COS_F32,
        V_FREXP_MANT_F16 => V_FREXP_MANT_F32,
        V_DIV_FIXUP_F16 => V_DIV_FIXUP_F32,
        _ => return None,
    })
}

fn get_i16_form(op: Op) -> Option<Form> {
    Some(match op {
        V_ADD_U16 | V_ADD_NC_U16 => make_uniform_form(U16, V_ADD_U32),
        V_SUB_U16 | V_SUB_NC_U16 => make_uniform_form(U16, V_SUB_U32),
        V_SUBREV_U16 => make_uniform_form(U16, V_SUBREV_U32),
        V_ADD_I16 => make_uniform_form(I16, V_ADD_I32),
        V_SUB_I16 => make_uniform_form(I16, V_SUB_I32),
        V_MUL_LO_U16 => make_uniform_form(U16, V_MUL_U32_U24),
        V_MAD_U16 => make_uniform_form(U16, V_MAD_U32_U24),
        V_MAD_I16 => make_uniform_form(I16, V_MAD_I32_I24),
        V_MIN_U16 => make_uniform_form(U16, V_MIN_U32),
        V_MAX_U16 => make_uniform_form(U16, V_MAX_U32),
        V_MIN3_U16 => make_uniform_form(U16, V_MIN3_U32),
        V_MAX3_U16 => make_uniform_form(U16, V_MAX3_U32),
        V_MED3_U16 => make_uniform_form(U16, V_MED3_U32),
        V_MIN_I16 => make_uniform_form(I16, V_MIN_I32),
        V_MAX_I16 => make_uniform_form(I16, V_MAX_I32),
        V_MIN3_I16 => make_uniform_form(I16, V_MIN3_I32),
        V_MAX3_I16 => make_uniform_form(I16, V_MAX3_I32),
        V_MED3_I16 => make_uniform_form(I16, V_MED3_I32),
        V_MOV_B16 => make_uniform_form(U16, V_MOV_B32),
        V_NOT_B16 => make_uniform_form(U16, V_NOT_B32),
        V_AND_B16 => make_uniform_form(U16, V_AND_B32),
        V_OR_B16 => make_uniform_form(U16, V_OR_B32),
        V_XOR_B16 => make_uniform_form(U16, V_XOR_B32),
        V_BITOP3_B16 => make_uniform_form(U16, V_BITOP3_B32),
        V_CNDMASK_B16 => make_uniform_form(U16, V_CNDMASK_B32),
        V_LSHLREV_B16 => make_form(V_LSHLREV_B32, [ShiftCount, U16, Word], U16),
        V_LSHRREV_B16 => make_form(V_LSHRREV_B32, [ShiftCount, U16, Word], U16),
        V_ASHRREV_I16 => make_form(V_ASHRREV_I32, [ShiftCount, I16, Word], I16),
        _ => return None,
    })
}

/// The form of an instruction whose sources and result differ in format, or that is already full-width.
fn get_irregular_form(op: Op) -> Form {
    let make_conversion = |op, source, result| make_form(op, [source; 3], result);
    match op {
        V_CVT_F32_F16 => make_conversion(op, F16, Word),
        V_CVT_F32_BF16 => make_conversion(op, BF16, Word),
        V_CVT_F16_F32 => make_conversion(op, Word, F16),
        V_CVT_F16_I16 => make_conversion(V_CVT_F32_I32, I16, F16),
        V_CVT_F16_U16 => make_conversion(V_CVT_F32_I32, U16, F16),
        V_CVT_I16_F16 | V_CVT_U16_F16 | V_CVT_NORM_I16_F16 | V_CVT_NORM_U16_F16 => make_conversion(op, F16, U16),
        V_CVT_PKNORM_I16_F16 => make_conversion(V_CVT_PKNORM_I16_F32, F16, Word),
        V_CVT_PKNORM_U16_F16 => make_conversion(V_CVT_PKNORM_U16_F32, F16, Word),
        V_CVT_I32_I16 => make_conversion(V_MOV_B32, I16, Word),
        V_CVT_U32_U16 => make_conversion(V_MOV_B32, U16, Word),
        V_PACK_B32_F16 | V_CVT_PK_F32_FP8 | V_CVT_PK_F32_BF8 => make_conversion(op, U16, Word),
        V_CVT_F32_FP8 | V_CVT_F32_BF8 => make_conversion(op, Byte, Word),
        V_CVT_PK_FP8_F32 | V_CVT_PK_BF8_F32 | V_SAT_PK_U8_I16 | V_ASHR_PK_I8_I32 | V_ASHR_PK_U8_I32 => {
            make_conversion(op, Word, U16)
        }
        V_FREXP_EXP_I16_F16 => make_conversion(V_FREXP_EXP_I32_F32, F16, I16),
        V_LDEXP_F16 => make_form(V_LDEXP_F32, [F16, I16, Word], F16),
        V_MAD_U32_U16 => make_form(V_MAD_U32_U24, [U16, U16, Word], Word),
        V_MAD_I32_I16 => make_form(V_MAD_I32_I24, [I16, I16, Word], Word),
        V_DOT2_F16_F16 => make_form(V_DOT2_F32_F16, [Pair, Pair, F16], F16),
        V_DOT2_BF16_BF16 => make_form(V_DOT2_F32_BF16, [Pair, Pair, BF16], BF16),
        V_DOT2_F32_F16 | V_DOT2C_F32_F16 => make_form(V_DOT2_F32_F16, [Pair, Pair, Word], Word),
        V_DOT2_F32_BF16 | V_DOT2C_F32_BF16 | V_DOT2ACC_F32_BF16 => make_form(V_DOT2_F32_BF16, [Pair, Pair, Word], Word),
        _ if op.get_info().class == OpClass::Dot => make_form(op, [Packed, Packed, Word], Word),
        _ => make_uniform_form(Word, op),
    }
}
