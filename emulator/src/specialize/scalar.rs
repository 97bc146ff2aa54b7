//! Scalar integer arithmetic. Values are `u64`, with 32-bit ones zero-extended, so most operations serve both widths.

use regscope_isa::{BitwiseInfo, DataType, ExecUpdate, Op, OpClass};

use crate::ir::{ScalarFunction, ScalarOperands};
use crate::number::Predicate;
use crate::number::bits::{count_leading_sign_bits, count_leading_zeros, find_first_set, pack_halves};
use crate::step::Step;

impl ScalarOperands {
    /// Builds a step that preserves SCC.
    fn bind_without_scc(self, operation: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Step {
        Step::new_register_only(move |wave| {
            wave.write_scalar(self.dest, operation(wave.read_scalar(self.a), wave.read_scalar(self.b)))
        })
    }

    /// Builds a step that sets SCC if the result is nonzero.
    fn bind_with_nonzero_scc(self, operation: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Step {
        self.bind_with_scc(move |a, b, _| (operation(a, b), operation(a, b) & self.result_mask != 0))
    }

    /// Builds a step that sets SCC to the carry or borrow out of bit 31.
    fn bind_with_carry(self, operation: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Step {
        self.bind_with_scc(move |a, b, scc| (operation(a, b, scc.into()), operation(a, b, scc.into()) >> 32 != 0))
    }

    fn bind_with_scc(self, operation: impl Fn(u64, u64, bool) -> (u64, bool) + Send + Sync + 'static) -> Step {
        Step::new_register_only(move |wave| {
            let (result, scc) = operation(wave.read_scalar(self.a), wave.read_scalar(self.b), wave.get_scc());
            wave.write_scalar(self.dest, result);
            wave.set_scc(scc);
        })
    }
}

/// A bitwise operation of two values, as its truth table.
#[derive(Clone, Copy)]
struct TruthTable([u64; 4]);

impl TruthTable {
    fn new(truth_table: u8) -> Self {
        Self([0, 1, 2, 3].map(|row| if truth_table >> row & 1 == 1 { u64::MAX } else { 0 }))
    }

    fn evaluate_bits(self, a: u64, b: u64) -> u64 {
        let [neither, only_a, only_b, both] = self.0;
        a & (b & both | !b & only_a) | !a & (b & only_b | !b & neither)
    }
}

fn sign_extend(value: u64) -> i64 {
    (value as i32).into()
}

fn detect_overflow(sum: i64) -> (u64, bool) {
    (sum as u64, sum != sign_extend(sum as u64))
}

/// `s_bfe`: `control` holds the offset in its low bits and the width in bits 16 to 22.
fn extract_field(value: i128, control: u64, bits: u64, is_signed: bool) -> u64 {
    let (shifted, width) = (value >> (control & (bits - 1)), (control >> 16 & 0x7f).min(64));
    match (width, is_signed) {
        (0, _) => 0,
        (_, true) => (shifted << (128 - width) >> (128 - width)) as u64,
        (_, false) => (shifted & ((1 << width) - 1)) as u64,
    }
}

/// Bit `n` of the result is `bit(n)`.
fn collect_bits(bit: impl Fn(u32) -> bool) -> u64 {
    (0..64).map(|n| u64::from(bit(n)) << n).sum()
}

pub fn bind_function(function: ScalarFunction, operands: ScalarOperands) -> Option<Step> {
    use Op::*;
    Some(match function {
        ScalarFunction::And => operands.bind_without_scc(|a, b| a & b),
        ScalarFunction::IsZero => operands.bind_without_scc(|a, _| (a == 0).into()),
        ScalarFunction::Alu(S_MOV_B32 | S_MOV_B64 | S_MOVK_I32) => operands.bind_without_scc(|a, _| a),
        ScalarFunction::Alu(op) => match op.get_info().class {
            OpClass::Bitwise(info) => bind_bitwise_operation(info, operands),
            OpClass::Compare { .. } => bind_comparison(op, operands)?,
            _ => bind_arithmetic(op, operands)?,
        },
    })
}

fn bind_bitwise_operation(info: BitwiseInfo, operands: ScalarOperands) -> Step {
    let table = TruthTable::new(info.truth_table);
    let Some(exec_update) = info.exec_update else {
        return operands.bind_with_nonzero_scc(move |a, b| table.evaluate_bits(a, b));
    };
    let ScalarOperands { a, dest, result_mask, .. } = operands;
    Step::new_register_only(move |wave| {
        let old_exec = wave.get_exec();
        wave.set_exec(table.evaluate_bits(wave.read_scalar(a), old_exec) & result_mask | old_exec & !result_mask);
        let new_exec = wave.get_exec() & result_mask;
        wave.write_scalar(dest, if exec_update == ExecUpdate::SaveExec { old_exec } else { new_exec });
        wave.set_scc(new_exec != 0);
    })
}

fn bind_comparison(op: Op, operands: ScalarOperands) -> Option<Step> {
    let predicate = Predicate::parse_mnemonic(op.get_name().rsplit('_').nth(1)?)?;
    // Flipping the sign bits turns a signed comparison into an unsigned one.
    let flip = if op.get_info().source_type == Some(DataType::I32) { 1 << 31 } else { 0 };
    Some(operands.bind_with_scc(move |a, b, _| (0, predicate.is_satisfied_by((a ^ flip).cmp(&(b ^ flip))))))
}

fn bind_arithmetic(op: Op, operands: ScalarOperands) -> Option<Step> {
    use Op::*;
    // The width of the widest operand.
    let is_64_bit = |ty| matches!(ty, Some(DataType::B64 | DataType::I64 | DataType::U64));
    let bits = if is_64_bit(op.get_info().result_type) || is_64_bit(op.get_info().source_type) { 64 } else { 32 };
    let shift_mask = bits - 1;
    Some(match op {
        S_CSELECT_B32 | S_CSELECT_B64 | S_CMOV_B32 | S_CMOV_B64 | S_CMOVK_I32 => {
            operands.bind_with_scc(|a, b, scc| (if scc { a } else { b }, scc))
        }

        S_ADD_U32 => operands.bind_with_carry(|a, b, _| a + b),
        S_ADDC_U32 => operands.bind_with_carry(|a, b, carry| a + b + carry),
        S_SUB_U32 => operands.bind_with_carry(|a, b, _| a.wrapping_sub(b)),
        S_SUBB_U32 => operands.bind_with_carry(|a, b, borrow| a.wrapping_sub(b + borrow)),
        S_LSHL1_ADD_U32 => operands.bind_with_carry(|a, b, _| (a << 1) + b),
        S_LSHL2_ADD_U32 => operands.bind_with_carry(|a, b, _| (a << 2) + b),
        S_LSHL3_ADD_U32 => operands.bind_with_carry(|a, b, _| (a << 3) + b),
        S_LSHL4_ADD_U32 => operands.bind_with_carry(|a, b, _| (a << 4) + b),
        S_ADD_I32 | S_ADDK_I32 => operands.bind_with_scc(|a, b, _| detect_overflow(sign_extend(a) + sign_extend(b))),
        S_SUB_I32 => operands.bind_with_scc(|a, b, _| detect_overflow(sign_extend(a) - sign_extend(b))),
        S_ADD_U64 => operands.bind_without_scc(u64::wrapping_add),
        S_SUB_U64 => operands.bind_without_scc(u64::wrapping_sub),
        S_MUL_I32 | S_MULK_I32 | S_MUL_U64 => operands.bind_without_scc(u64::wrapping_mul),
        S_MUL_HI_U32 => operands.bind_without_scc(|a, b| (a * b) >> 32),
        S_MUL_HI_I32 => operands.bind_without_scc(|a, b| (sign_extend(a) * sign_extend(b)) as u64 >> 32),
        S_ABS_I32 => operands.bind_with_nonzero_scc(|a, _| sign_extend(a).unsigned_abs()),
        S_ABSDIFF_I32 => operands.bind_with_nonzero_scc(|a, b| sign_extend(a.wrapping_sub(b)).unsigned_abs()),
        S_MIN_U32 => operands.bind_with_scc(|a, b, _| (a.min(b), a < b)),
        S_MAX_U32 => operands.bind_with_scc(|a, b, _| (a.max(b), a > b)),
        S_MIN_I32 => operands
            .bind_with_scc(|a, b, _| (sign_extend(a).min(sign_extend(b)) as u64, sign_extend(a) < sign_extend(b))),
        S_MAX_I32 => operands
            .bind_with_scc(|a, b, _| (sign_extend(a).max(sign_extend(b)) as u64, sign_extend(a) > sign_extend(b))),

        S_LSHL_B32 | S_LSHL_B64 => operands.bind_with_nonzero_scc(move |a, b| a << (b & shift_mask)),
        S_LSHR_B32 | S_LSHR_B64 => operands.bind_with_nonzero_scc(move |a, b| a >> (b & shift_mask)),
        S_ASHR_I32 => operands.bind_with_nonzero_scc(|a, b| (sign_extend(a) >> (b & 31)) as u64),
        S_ASHR_I64 => operands.bind_with_nonzero_scc(|a, b| (a as i64 >> (b & 63)) as u64),
        S_BFE_U32 | S_BFE_U64 => operands.bind_with_nonzero_scc(move |a, b| extract_field(a.into(), b, bits, false)),
        S_BFE_I32 => operands.bind_with_nonzero_scc(|a, b| extract_field(sign_extend(a).into(), b, 32, true)),
        S_BFE_I64 => operands.bind_with_nonzero_scc(|a, b| extract_field((a as i64).into(), b, 64, true)),
        S_BFM_B32 | S_BFM_B64 => {
            operands.bind_without_scc(move |a, b| ((1 << (a & shift_mask)) - 1) << (b & shift_mask))
        }
        S_SEXT_I32_I8 => operands.bind_without_scc(|a, _| a as i8 as u64),
        S_SEXT_I32_I16 => operands.bind_without_scc(|a, _| a as i16 as u64),
        S_PACK_LL_B32_B16 | S_PACK_LH_B32_B16 | S_PACK_HL_B32_B16 | S_PACK_HH_B32_B16 => {
            let a_shift = if matches!(op, S_PACK_HL_B32_B16 | S_PACK_HH_B32_B16) { 16 } else { 0 };
            let b_shift = if matches!(op, S_PACK_LH_B32_B16 | S_PACK_HH_B32_B16) { 16 } else { 0 };
            operands.bind_without_scc(move |a, b| pack_halves(a as u32 >> a_shift, b as u32 >> b_shift).into())
        }

        S_BREV_B32 | S_BREV_B64 => operands.bind_without_scc(move |a, _| a.reverse_bits() >> (64 - bits)),
        S_BCNT1_I32_B32 | S_BCNT1_I32_B64 => operands.bind_with_nonzero_scc(|a, _| a.count_ones().into()),
        S_BCNT0_I32_B32 | S_BCNT0_I32_B64 => {
            operands.bind_with_nonzero_scc(move |a, _| bits - u64::from(a.count_ones()))
        }
        S_FF1_I32_B32 | S_FF1_I32_B64 => operands.bind_without_scc(|a, _| find_first_set(a).into()),
        S_FF0_I32_B32 | S_FF0_I32_B64 => {
            operands.bind_without_scc(move |a, _| find_first_set(!a & u64::MAX >> (64 - bits)).into())
        }
        S_FLBIT_I32_B32 | S_FLBIT_I32_B64 => {
            operands.bind_without_scc(move |a, _| count_leading_zeros(a << (64 - bits)).into())
        }
        S_FLBIT_I32 => operands.bind_without_scc(|a, _| count_leading_sign_bits(a as i32).into()),
        S_FLBIT_I32_I64 => operands.bind_without_scc(|a, _| count_leading_zeros(a ^ (a as i64 >> 63) as u64).into()),
        S_BITSET0_B32 | S_BITSET0_B64 => operands.bind_without_scc(move |a, old| old & !(1 << (a & shift_mask))),
        S_BITSET1_B32 | S_BITSET1_B64 => operands.bind_without_scc(move |a, old| old | 1 << (a & shift_mask)),
        S_BITCMP0_B32 | S_BITCMP0_B64 => operands.bind_with_scc(move |a, b, _| (0, a >> (b & shift_mask) & 1 == 0)),
        S_BITCMP1_B32 | S_BITCMP1_B64 => operands.bind_with_scc(move |a, b, _| (0, a >> (b & shift_mask) & 1 == 1)),
        S_BITREPLICATE_B64_B32 => operands.bind_without_scc(|a, _| collect_bits(|n| a >> (n / 2) & 1 != 0)),
        S_WQM_B32 | S_WQM_B64 => operands.bind_with_nonzero_scc(|a, _| collect_bits(|n| a >> (n & !3) & 15 != 0)),
        S_QUADMASK_B32 | S_QUADMASK_B64 => {
            operands.bind_with_nonzero_scc(|a, _| collect_bits(|n| n < 16 && a >> (4 * n) & 15 != 0))
        }
        _ => return None,
    })
}
