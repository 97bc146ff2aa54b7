//! One decoded instruction: its words and its table row. Operands are decoded on demand.

use crate::form_index::Row;
use crate::operand_code::{self, HIGH_HALF, LITERAL, LITERAL64, VGPR};
use crate::table::{Encoding, Field, Form, Slot, SlotClass, Words};
use crate::{Decoder, Generation, Op, Operand, Register, RegisterFile, Role, Type, Value, scalar};

#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) decoder: Decoder,
    pub(crate) words: Words,
    op: Op,
    pub(crate) form: Form,
    pub(crate) entry_index: u16,
    second: Option<Row>,
    size: u8,
    /// See [`crate::VgprBanks`].
    banks: u8,
}

impl Instruction {
    /// `None` if an operand is reserved or out of range.
    #[inline(always)]
    pub(crate) fn new(decoder: Decoder, words: Words, first: Row, second: Option<Row>) -> Option<Self> {
        let Row { op, form, entry_index: entry } = first;
        let mut instruction =
            Self { decoder, words, op, form, entry_index: entry, second, size: form.get_layout().size, banks: 0 };
        if form.get_syntax().has_field(Field::Dpp8Fi) && !matches!(instruction.read_field(Field::Dpp8Fi), 1 | 2) {
            return None;
        }
        let mut literal_size = instruction.check_operands()?;
        if let Some(second) = instruction.get_second_half() {
            literal_size = literal_size.max(second.check_operands()?);
        }
        instruction.size += literal_size;
        (instruction.get_size() <= size_of::<Words>()).then_some(instruction)
    }

    /// The size in bytes of the operands' literal; `None` if an operand is invalid.
    #[inline]
    fn check_operands(&self) -> Option<u8> {
        let mut literal_size = 0;
        for slot in self.form.iter_slots() {
            let (code, dwords) = (self.read_operand_code(slot), self.count_dwords(slot));
            if !operand_code::is_always_valid(code, dwords) && dwords > 0 {
                self.decode_value(slot, code, dwords)?;
                literal_size = literal_size.max(self.get_literal_size(code));
            }
        }
        Some(literal_size)
    }

    #[inline]
    pub(crate) fn with_banks(self, banks: u8) -> Self {
        Self { banks, ..self }
    }

    #[inline]
    pub fn get_decoder(&self) -> Decoder {
        self.decoder
    }

    #[inline]
    pub fn get_op(&self) -> Op {
        self.op
    }

    #[inline]
    pub fn get_encoding(&self) -> Encoding {
        self.form.get_layout().encoding
    }

    /// The size in bytes, including the literal and the second half of a dual instruction.
    #[inline]
    pub fn get_size(&self) -> usize {
        self.size.into()
    }

    pub fn get_size_without_literal(&self) -> usize {
        self.form.get_layout().size.into()
    }

    /// The second half of a dual instruction. Both halves read their sources before either writes.
    #[inline]
    pub fn get_second_half(&self) -> Option<Instruction> {
        self.second.map(|Row { op, form, entry_index: entry }| Self {
            op,
            form,
            entry_index: entry,
            second: None,
            ..*self
        })
    }

    /// This instruction, followed by its second half if it is a dual instruction.
    pub fn iter_halves(&self) -> impl Iterator<Item = Instruction> + use<> {
        std::iter::once(*self).chain(self.get_second_half())
    }

    /// The operands in assembly order, followed by those that the assembly omits.
    pub fn iter_operands(&self) -> impl Iterator<Item = Operand> {
        self.form.iter_slots().filter_map(|slot| self.resolve_operand(slot))
    }

    pub fn get_operand(&self, role: Role) -> Option<Operand> {
        self.form.iter_slots().filter(|slot| slot.role == role).find_map(|slot| self.resolve_operand(slot))
    }

    /// The operand with this `role`, if it is a register.
    #[inline]
    pub fn get_register(&self, role: Role) -> Option<Register> {
        self.get_operand(role)?.as_register()
    }

    /// The target of a branch or `s_call`, in bytes from the start of this instruction.
    pub fn get_branch_offset(&self) -> Option<i64> {
        let is_branch = self.form.iter_slots().any(|slot| slot.field == Field::Branch);
        is_branch.then(|| 4 + 4 * i64::from(self.words[0] as i16))
    }

    /// The value of the modifier `field`; zero if this form does not have it.
    #[inline]
    pub(crate) fn read_field(&self, field: Field) -> u32 {
        if self.form.get_syntax().has_field(field) { self.form.get_layout().read_field(field, &self.words) } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn resolve_operand(&self, slot: &Slot) -> Option<Operand> {
        let dwords = Some(self.count_dwords(slot)).filter(|&dwords| dwords > 0)?;
        let mut value = self.decode_value(slot, self.read_operand_code(slot), dwords)?;
        if let Value::Register(register) = &mut value
            && self.banks != 0
            && register.file == RegisterFile::Vector
        {
            register.index += 256 * self.get_vgpr_bank(slot);
        }
        Some(Operand { role: slot.role, value, ty: slot.ty, dwords })
    }

    #[inline(always)]
    fn read_operand_code(&self, slot: &Slot) -> u16 {
        let code = self.form.get_layout().read_field(slot.field, &self.words) as u16 ^ slot.xor_mask;
        let code = if slot.class == SlotClass::Plain { code } else { self.adjust_code_for_class(slot, code) };
        std::hint::select_unpredictable(code & VGPR == 0, code & 0xff, code)
    }

    #[inline(never)]
    fn adjust_code_for_class(&self, slot: &Slot, code: u16) -> u16 {
        match slot.class {
            SlotClass::ShortHalf if code & VGPR != 0 && code & 0x80 != 0 => code & !0x80 | HIGH_HALF,
            SlotClass::SdwaMask if code & 0x80 == 0 => scalar::VCC,
            SlotClass::SdwaMask => code & 0x7f,
            SlotClass::Export if self.read_field(Field::Compr) == 1 => self.read_compressed_export_code(slot),
            _ => code,
        }
    }

    #[inline]
    fn get_literal_size(&self, code: u16) -> u8 {
        match code {
            LITERAL => 4,
            LITERAL64 if self.decoder.generation == Generation::Gfx1250 => 8,
            _ => 0,
        }
    }

    #[inline(always)]
    fn decode_value(&self, slot: &Slot, code: u16, dwords: u8) -> Option<Value> {
        let generation = self.decoder.generation;
        if code & VGPR != 0 {
            let register = operand_code::decode_vector_register(
                code,
                dwords,
                matches!(slot.class, SlotClass::Half | SlotClass::ShortHalf),
            );
            let fits = register.get_indices().end <= 256 || generation == Generation::Gfx1250;
            return fits.then_some(Value::Register(register));
        }
        let read_literal_word = |word_index: usize| {
            self.words.get(usize::from(self.form.get_layout().size / 4) + word_index).map(|&word| u64::from(word))
        };
        match self.get_literal_size(code) {
            0 => operand_code::decode_scalar_source(code, slot.ty, dwords, generation),
            4 if slot.ty == Type::F64 => Some(Value::Literal(read_literal_word(0)? << 32)),
            4 => Some(Value::Literal(read_literal_word(0)?)),
            _ => Some(Value::Literal(read_literal_word(0)? | read_literal_word(1)? << 32)),
        }
    }

    /// The operand's width in 32-bit words; zero if `slot` holds no operand.
    #[inline(always)]
    fn count_dwords(&self, slot: &Slot) -> u8 {
        let dwords = if slot.class == SlotClass::Plain { slot.dwords } else { self.count_dwords_for_class(slot) };
        std::hint::select_unpredictable(slot.ty == Type::Mask, self.decoder.mask_dwords, dwords)
    }

    #[inline(never)]
    fn count_dwords_for_class(&self, slot: &Slot) -> u8 {
        match slot.class {
            SlotClass::Matrix => self.count_matrix_dwords(slot),
            SlotClass::ImageData | SlotClass::GatherData => self.count_image_data_dwords(slot),
            SlotClass::ImageAddress => self.count_image_address_dwords(slot),
            SlotClass::Export => {
                (self.read_field(Field::Enable) >> slot.role.get_source_index().unwrap_or(0) & 1) as u8
            }
            _ => slot.dwords,
        }
    }

    /// A slot is sized for 8-bit elements; formats 2 and 3 have 6 bits, and format 4 has 4.
    fn count_matrix_dwords(&self, slot: &Slot) -> u8 {
        let format = match slot.role {
            Role::Src0 => self.read_field(Field::Cbsz) | self.read_field(Field::MatrixAFmt),
            _ => self.read_field(Field::Blgp) | self.read_field(Field::MatrixBFmt),
        };
        match format {
            2 | 3 => slot.dwords * 3 / 4,
            4 => slot.dwords / 2,
            _ => slot.dwords,
        }
    }

    /// A compressed export packs two components into each of its first two registers.
    fn read_compressed_export_code(&self, slot: &Slot) -> u16 {
        let field = if slot.role <= Role::Src1 { Field::Src0 } else { Field::Src1 };
        self.form.get_layout().read_field(field, &self.words) as u16 | VGPR
    }

    /// The VGPR bank of `slot`, from one of the four two-bit fields of `s_set_vgpr_msb`. See
    /// `getVGPRLoweringOperandTables` in LLVM.
    fn get_vgpr_bank(&self, slot: &Slot) -> u16 {
        let is_load_scale = matches!(self.get_op(), Op::V_WMMA_LD_SCALE_PAIRED_B32 | Op::V_WMMA_LD_SCALE16_PAIRED_B64);
        let field_index = match (slot.field, slot.role) {
            (_, Role::Scale0 | Role::Scale1) => return 0,
            _ if is_load_scale => return 0,
            (Field::VDst, _) => 3,
            (Field::Data0, _) if matches!(self.get_encoding(), Encoding::Buffer | Encoding::Image) => 3,
            (Field::VAddr1, _) | (_, Role::Src1 | Role::Data0) => 1,
            (Field::VAddr2, _) | (_, Role::Src2 | Role::Data1) => 2,
            _ => 0,
        };
        u16::from(self.banks >> (2 * field_index) & 3)
    }
}

impl std::fmt::Debug for Instruction {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
