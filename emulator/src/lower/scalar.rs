//! Lowers scalar integer arithmetic.

use regscope_isa::{DataType, Encoding, Op, OpClass, Role};

use super::builder::Builder;
use crate::ir::{Operation, ScalarFunction, ScalarOperands};
use crate::operand::{ScalarDest, ScalarSource};

impl Builder<'_> {
    pub fn lower_scalar_alu(&mut self) -> Option<()> {
        use Op::*;
        let info = self.op.get_info();
        let mut dest = self.get_scalar_dest(Role::Dst)?;
        let is_64_bit = self.get_operand(Role::Dst).is_some_and(|operand| operand.dwords > 1);
        let (mut a, mut b) = (self.lower_scalar_or_zero(Role::Src0)?, self.lower_scalar_or_zero(Role::Src1)?);
        let is_compare = matches!(info.class, OpClass::Compare { .. });
        if self.instruction.get_encoding() == Encoding::Sopk {
            let simm16 = self.modifiers.simm16;
            let bits = if info.source_type == Some(DataType::U32) { simm16.into() } else { simm16 as i16 as u32 };
            let immediate = ScalarSource::from_constant(bits.into());
            let register = self.lower_scalar_source(Role::Src0).or_else(|| self.lower_scalar_source(Role::Dst))?;
            (a, b) = if is_compare { (register, immediate) } else { (immediate, register) };
        } else if matches!(
            self.op,
            S_CMOV_B32 | S_CMOV_B64 | S_BITSET0_B32 | S_BITSET0_B64 | S_BITSET1_B32 | S_BITSET1_B64
        ) {
            // These keep part or all of the destination's old value.
            b = self.lower_scalar_source(Role::Dst)?;
        }
        if is_compare {
            dest = ScalarDest::NONE;
        }
        let result_mask = if is_64_bit { u64::MAX } else { u32::MAX.into() };
        self.emit(Operation::Scalar(ScalarFunction::Alu(self.op), ScalarOperands { a, b, dest, result_mask }));
        Some(())
    }
}
