//! Prints instructions in LLVM's syntax.
//!
//! Where LLVM has symbolic names for a number (hardware registers, messages, buffer formats, swizzles, dependency
//! counters), the number is printed, which its assembler also accepts. Literals are always hexadecimal.

mod immediates;
mod modifiers;

use std::fmt::{self, Display, Formatter};

use crate::operand_code::{INLINE_FLOATS, get_float_column};
use crate::table::{Field, INSTRUCTIONS, Slot, SlotClass, Suffix};
use crate::{Generation, Half, Instruction, Operand, Register, RegisterFile, Role, SpecialSource, Type, Value, scalar};

impl Instruction {
    /// The mnemonic with its encoding suffix, as in `v_add_f32_e32`.
    pub fn format_mnemonic(&self) -> String {
        let alias = INSTRUCTIONS[usize::from(self.entry_index)].alias.as_str();
        let name = Some(alias).filter(|alias| !alias.is_empty()).unwrap_or(self.get_op().get_name());
        name.to_ascii_lowercase()
            + match self.form.get_syntax().suffix {
                Suffix::Bare => "",
                Suffix::E32 => "_e32",
                Suffix::E64 => "_e64",
                Suffix::Dpp => "_dpp",
                Suffix::E64Dpp => "_e64_dpp",
                Suffix::Sdwa => "_sdwa",
            }
    }

    fn print_operands(&self, f: &mut Formatter) -> fmt::Result {
        let is_present = |slot: &&Slot| slot.class != SlotClass::ImageAddress || self.resolve_operand(slot).is_some();
        let slots: Vec<&Slot> = self.form.iter_slots().filter(|slot| slot.is_printed).filter(is_present).collect();
        // The registers of a non-sequential image address are enclosed in brackets.
        let is_address = |slot: &&Slot| slot.role == Role::VAddr && slot.xor_mask != 0;
        let is_non_sequential = slots.iter().copied().filter(is_address).count() > 1;
        let first = slots.iter().position(is_address).filter(|_| is_non_sequential);
        let last = slots.iter().rposition(is_address).filter(|_| is_non_sequential);

        let mut separator = " ";
        for (index, slot) in slots.iter().enumerate() {
            write!(f, "{separator}{}", if first == Some(index) { "[" } else { "" })?;
            match self.resolve_operand(slot) {
                Some(operand) => self.print_operand(f, operand)?,
                None if slot.class == SlotClass::Immediate => self.print_immediate(f, slot.field)?,
                None => f.write_str("off")?,
            }
            f.write_str(if last == Some(index) { "]" } else { "" })?;
            separator = if slot.field == Field::ExportTarget { " " } else { ", " };
        }
        Ok(())
    }

    fn print_operand(&self, f: &mut Formatter, operand: Operand) -> fmt::Result {
        // Packed operations list these bits after the operands instead.
        let is_inline = !self.form.get_syntax().has_field(Field::NegLoList);
        let has_modifier = |field| {
            is_inline
                && operand
                    .role
                    .get_source_index()
                    .is_some_and(|source| self.read_per_source_bits(field) >> source & 1 == 1)
        };
        let (prefix, suffix) = match (has_modifier(Field::Neg), has_modifier(Field::Abs)) {
            _ if has_modifier(Field::Sext) => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if operand.as_constant().is_some() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        f.write_str(prefix)?;
        match operand.value {
            Value::Register(register) if register.file == RegisterFile::Vector && register.index >= 256 => {
                write!(f, "{} /*{register}*/", Register { index: register.index % 256, ..register })?
            }
            Value::Register(register) => register.print_name(f, self.decoder.generation)?,
            Value::Inline(bits) => {
                match INLINE_FLOATS.iter().find(|(_, floats)| floats[get_float_column(operand.ty)] == bits) {
                    Some(("0.15915494", _)) if bits > u32::MAX.into() => f.write_str("0.15915494309189532")?,
                    Some((text, _)) => f.write_str(text)?,
                    None => write!(f, "{}", bits as i64)?,
                }
            }
            Value::Literal(bits) if operand.ty == Type::F64 && bits as u32 == 0 => write!(f, "{:#x}", bits >> 32)?,
            Value::Literal(bits) => write!(f, "{bits:#x}")?,
            Value::Special(special) => special.fmt(f)?,
            Value::Null => f.write_str("null")?,
        }
        f.write_str(suffix)
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.format_mnemonic())?;
        self.print_operands(f)?;
        for &modifier in self.form.get_syntax().modifiers.iter() {
            self.print_modifier(f, modifier)?;
        }
        self.get_second_half().map_or(Ok(()), |second| write!(f, " :: {second}"))
    }
}

impl Register {
    fn print_name(self, f: &mut Formatter, generation: Generation) -> fmt::Result {
        let is_before_gfx10 = generation <= Generation::Gfx9;
        let (pair, prefix, index) = match (self.file, self.index & !1) {
            (RegisterFile::Vector, _) => (None, "v", self.index),
            (RegisterFile::Accumulator, _) => (None, "a", self.index),
            (_, scalar::M0) => return f.write_str("m0"),
            (_, scalar::EXEC) => (Some("exec"), "", 0),
            (_, scalar::VCC) => (Some("vcc"), "", 0),
            (_, scalar::FLAT_SCRATCH) if is_before_gfx10 => (Some("flat_scratch"), "", 0),
            (_, scalar::XNACK_MASK) if is_before_gfx10 => (Some("xnack_mask"), "", 0),
            (_, 120) if generation == Generation::Gfx8 => (Some("tba"), "", 0),
            (_, 122) if generation == Generation::Gfx8 => (Some("tma"), "", 0),
            (_, scalar::TTMP0..) => (None, "ttmp", self.index - scalar::TTMP0),
            _ => (None, "s", self.index),
        };
        match (pair, self.count, self.half) {
            (Some(pair), 1, _) => write!(f, "{pair}_{}", ["lo", "hi"][usize::from(self.index & 1)]),
            (Some(pair), ..) => f.write_str(pair),
            (_, _, Some(Half::Low)) => write!(f, "{prefix}{index}.l"),
            (_, _, Some(Half::High)) => write!(f, "{prefix}{index}.h"),
            (_, 1, _) => write!(f, "{prefix}{index}"),
            (_, count, _) => write!(f, "{prefix}[{index}:{}]", index + u16::from(count) - 1),
        }
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.print_name(f, Generation::Gfx10)
    }
}

impl Display for SpecialSource {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            SpecialSource::FlatScratchBaseLow => "src_flat_scratch_base_lo",
            SpecialSource::FlatScratchBaseHigh => "src_flat_scratch_base_hi",
            SpecialSource::SharedBase => "src_shared_base",
            SpecialSource::SharedLimit => "src_shared_limit",
            SpecialSource::PrivateBase => "src_private_base",
            SpecialSource::PrivateLimit => "src_private_limit",
            SpecialSource::PopsExitingWaveId => "src_pops_exiting_wave_id",
            SpecialSource::Vccz => "src_vccz",
            SpecialSource::Execz => "src_execz",
            SpecialSource::Scc => "src_scc",
            SpecialSource::LdsDirect => "src_lds_direct",
        })
    }
}

/// An offset in hexadecimal, with a leading minus sign if it is negative.
struct SignedHex(i32);

impl Display for SignedHex {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{:#x}", if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs())
    }
}
