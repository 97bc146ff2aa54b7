//! The modifiers of an instruction: all fields other than its opcode and operands.

use crate::table::{Encoding, Field};
use crate::{Generation, Instruction};

/// The modifiers of one instruction. A modifier that the encoding does not have is zero, false or `None`.
///
/// In the per-source masks, bit 0 applies to `Src0`, bit 1 to `Src1` and bit 2 to `Src2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// Per source. For packed operations this is `neg_lo`.
    pub neg: u8,
    /// Per source. For packed operations this is `neg_hi`, which the `mix` operations interpret as `abs`.
    pub abs: u8,
    /// Per source: SDWA sign-extends the selected part.
    pub sext: u8,
    /// Per source, and bit 3 for the destination. A true16 register has its bit in [`crate::Register::half`] as well.
    pub op_sel: u8,
    /// Per source.
    pub op_sel_hi: u8,
    pub clamp: bool,
    /// Values 0 to 3 multiply the result by 1, 2, 4 and 0.5.
    pub omod: u8,
    pub dpp: Option<Dpp>,
    pub sdwa: Option<Sdwa>,
    /// The 16-bit immediate of a SOPK or SOPP instruction.
    pub simm16: u16,
    /// A memory instruction's offset in bytes, sign-extended where it is signed.
    pub offset: i32,
    /// The offsets of a two-address LDS instruction, in elements.
    pub offset0: u8,
    pub offset1: u8,
    pub offen: bool,
    pub idxen: bool,
    /// A buffer or global load writes to LDS instead of registers.
    pub lds: bool,
    pub gds: bool,
    /// gfx1250: the offset register counts elements, not bytes.
    pub scale_offset: bool,
    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
    /// The truth table of `v_bitop3`.
    pub bitop3: u8,
    /// The byte that an 8-bit float conversion reads or writes.
    pub byte_sel: u8,
    /// The operands that `s_set_gpr_idx_on` and `s_set_gpr_idx_mode` index: per source, and bit 3 for the destination.
    pub gpr_index_mode: u8,
}

/// Data-parallel primitives: `Src0` is read from another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub control: DppControl,
    /// Rows of 16 lanes that are written.
    pub row_mask: u8,
    /// Groups of 4 lanes, in each row, that are written.
    pub bank_mask: u8,
    /// A lane with no valid source reads zero, instead of being left unwritten.
    pub bound_ctrl: bool,
    /// Inactive lanes are valid sources.
    pub fetch_inactive: bool,
}

/// The source lane of each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    /// Two bits for each lane of a group of 4.
    QuadPerm(u8),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    WaveShiftLeft,
    WaveRotateLeft,
    WaveShiftRight,
    WaveRotateRight,
    RowMirror,
    RowHalfMirror,
    RowBroadcast15,
    RowBroadcast31,
    /// `row_share`, named `row_newbcast` on gfx9.
    RowShare(u8),
    RowXorMask(u8),
    /// DPP8: three bits for each lane of a group of 8.
    Lanes8(u32),
    /// A value that no generation defines.
    Reserved(u16),
}

/// Sub-dword addressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub dst: SdwaSelect,
    pub dst_unused: SdwaUnused,
    pub src: [SdwaSelect; 2],
}

/// The part of a register that SDWA reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SdwaSelect {
    Byte(u8),
    Word(u8),
    Dword,
}

/// How SDWA fills the unselected bits of the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SdwaUnused {
    Zero,
    SignExtend,
    Preserve,
}

impl Instruction {
    pub fn get_modifiers(&self) -> Modifiers {
        let read_byte = |field| self.read_field(field) as u8;
        let read_flag = |field| self.read_field(field) != 0;
        let has_simm16 = matches!(self.get_encoding(), Encoding::Sopk | Encoding::Sopp);
        let has_index_mode = self.form.iter_slots().any(|slot| slot.field == Field::IndexMode);
        Modifiers {
            neg: self.read_per_source_bits(Field::Neg),
            abs: self.read_per_source_bits(Field::Abs),
            sext: self.read_per_source_bits(Field::Sext),
            op_sel: self.read_per_source_bits(Field::OpSel),
            op_sel_hi: self.read_per_source_bits(Field::OpSelHi),
            clamp: read_flag(Field::Clamp),
            omod: read_byte(Field::Omod),
            dpp: self.get_dpp(),
            sdwa: self.get_sdwa(),
            simm16: if has_simm16 { self.words[0] as u16 } else { 0 },
            offset: self.read_offset(),
            offset0: read_byte(Field::Offset0),
            offset1: read_byte(Field::Offset1),
            offen: read_flag(Field::Offen),
            idxen: read_flag(Field::Idxen),
            lds: read_flag(Field::Lds),
            gds: read_flag(Field::Gds),
            scale_offset: read_flag(Field::ScaleOffset),
            cbsz: read_byte(Field::Cbsz),
            abid: read_byte(Field::Abid),
            blgp: read_byte(Field::Blgp) | read_byte(Field::MatrixNeg),
            bitop3: read_byte(Field::Bitop3),
            byte_sel: read_byte(Field::ByteSel),
            gpr_index_mode: self.form.get_layout().read_field(Field::IndexMode, &self.words) as u8
                * u8::from(has_index_mode),
        }
    }

    /// Whether this form has the `op_sel` modifier. On gfx9, the `_legacy` forms of 16-bit operations do not.
    pub fn has_op_sel(&self) -> bool {
        let syntax = self.form.get_syntax();
        [Field::OpSelList, Field::OpSelAndDstList, Field::PermlaneOpSelList]
            .into_iter()
            .any(|field| syntax.has_field(field))
    }

    /// The bit mask of `field`, which must be one of [`Field::PER_SOURCE`].
    pub(crate) fn read_per_source_bits(&self, field: Field) -> u8 {
        let present = self.form.get_syntax().per_source[field as usize - Field::PER_SOURCE[0] as usize];
        self.form.get_layout().read_field(field, &self.words) as u8 & present
    }

    pub(crate) fn read_offset(&self) -> i32 {
        let (layout, syntax) = (self.form.get_layout(), self.form.get_syntax());
        let scalar_field = self.form.iter_slots().find(|slot| slot.field == Field::ScalarOffset).map(|slot| slot.field);
        match scalar_field
            .or([Field::ExtraScalarOffset, Field::SignedOffset].into_iter().find(|&field| syntax.has_field(field)))
        {
            Some(field) if self.decoder.generation == Generation::Gfx8 => {
                (layout.read_field(field, &self.words) & 0xfffff) as i32
            }
            Some(field) => layout.read_signed_field(field, &self.words),
            None => self.read_field(Field::Offset) as i32,
        }
    }

    #[inline]
    pub fn get_dpp(&self) -> Option<Dpp> {
        let syntax = self.form.get_syntax();
        if syntax.has_field(Field::Dpp8) {
            let (control, fetch_inactive) =
                (DppControl::Lanes8(self.read_field(Field::Dpp8)), self.read_field(Field::Dpp8Fi) == 2);
            return Some(Dpp { control, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: true, fetch_inactive });
        }
        syntax.has_field(Field::DppCtrl).then(|| Dpp {
            control: DppControl::new(self.read_field(Field::DppCtrl) as u16),
            row_mask: self.read_field(Field::RowMask) as u8,
            bank_mask: self.read_field(Field::BankMask) as u8,
            bound_ctrl: self.read_field(Field::BoundCtrl) == 1,
            fetch_inactive: self.read_field(Field::Fi) == 1,
        })
    }

    pub(crate) fn get_sdwa(&self) -> Option<Sdwa> {
        let syntax = self.form.get_syntax();
        let read_select = |field| match self.read_field(field) as u8 {
            _ if !syntax.has_field(field) => SdwaSelect::Dword,
            byte @ 0..4 => SdwaSelect::Byte(byte),
            word @ 4..6 => SdwaSelect::Word(word - 4),
            _ => SdwaSelect::Dword,
        };
        syntax.has_field(Field::Src0Sel).then(|| Sdwa {
            dst: read_select(Field::DstSel),
            dst_unused: match self.read_field(Field::DstUnused) {
                0 => SdwaUnused::Zero,
                1 => SdwaUnused::SignExtend,
                _ => SdwaUnused::Preserve,
            },
            src: [read_select(Field::Src0Sel), read_select(Field::Src1Sel)],
        })
    }
}

impl DppControl {
    fn new(control: u16) -> Self {
        let lanes = (control & 0xf) as u8;
        match control {
            0..=0xff => Self::QuadPerm(control as u8),
            0x101..=0x10f => Self::RowShiftLeft(lanes),
            0x111..=0x11f => Self::RowShiftRight(lanes),
            0x121..=0x12f => Self::RowRotateRight(lanes),
            0x130 => Self::WaveShiftLeft,
            0x134 => Self::WaveRotateLeft,
            0x138 => Self::WaveShiftRight,
            0x13c => Self::WaveRotateRight,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBroadcast15,
            0x143 => Self::RowBroadcast31,
            0x150..=0x15f => Self::RowShare(lanes),
            0x160..=0x16f => Self::RowXorMask(lanes),
            _ => Self::Reserved(control),
        }
    }
}
