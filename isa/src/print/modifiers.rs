//! Prints the modifiers that follow the operands.

use std::fmt::{self, Formatter};

use super::SignedHex;
use crate::image::DIMENSIONS;
use crate::table::{Encoding, Field};
use crate::{DppControl, Generation, Instruction, Role};

const SELECTS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const MATRIX_FORMATS: &[&str] = &["FP8", "BF8", "FP6", "BF6", "FP4"];
const SCALE_FORMATS: &[&str] = &["E8", "E5M3", "E4M3"];
const SCOPES: &[&str] = &["CU", "SE", "DEV", "SYS"];
const SYSTEM_SCOPE: u32 = 3;

/// How a modifier is printed. Unless stated otherwise, a zero value is omitted.
enum ModifierStyle {
    Flag(&'static str),
    Number(&'static str),
    /// Printed even if zero.
    Count(&'static str),
    /// Printed even if zero.
    Mask(&'static str),
    /// A prefix, and a suffix for each value.
    Named(&'static str, &'static [&'static str]),
    /// Like `Named`, but printed even if zero.
    AlwaysNamed(&'static str, &'static [&'static str]),
    /// The lowest `count` bits of `bits`; omitted if they equal those of `default`.
    Bits {
        name: &'static str,
        bits: u8,
        count: usize,
        default: u8,
    },
    Text(String),
    Hidden,
}

impl Instruction {
    pub(super) fn print_modifier(&self, f: &mut Formatter, field: Field) -> fmt::Result {
        let value = self.read_field(field);
        let print_named = |f: &mut Formatter, prefix: &str, suffixes: &[&str]| match suffixes.get(value as usize) {
            Some(suffix) => write!(f, " {prefix}{suffix}"),
            None => write!(f, " {}:{value}", prefix.split(':').next().unwrap_or(prefix)),
        };
        match self.get_modifier_style(field, value) {
            ModifierStyle::Flag(_) | ModifierStyle::Number(_) | ModifierStyle::Named(..) if value == 0 => Ok(()),
            ModifierStyle::Flag(name) => write!(f, " {name}"),
            ModifierStyle::Number(name) | ModifierStyle::Count(name) => write!(f, " {name}:{value}"),
            ModifierStyle::Mask(name) => write!(f, " {name}:{value:#x}"),
            ModifierStyle::Named(prefix, suffixes) | ModifierStyle::AlwaysNamed(prefix, suffixes) => {
                print_named(f, prefix, suffixes)
            }
            ModifierStyle::Bits { bits, count, default, .. } if (bits ^ default) & ((1 << count) - 1) == 0 => Ok(()),
            ModifierStyle::Bits { name, bits, count, .. } => {
                write!(f, " {name}:{}", format_bit_list(bits.into(), count, 1))
            }
            ModifierStyle::Text(text) => write!(f, " {text}"),
            ModifierStyle::Hidden => Ok(()),
        }
    }

    fn get_modifier_style(&self, field: Field, value: u32) -> ModifierStyle {
        use ModifierStyle::*;
        let generation = self.decoder.generation;
        let is_gfx94x = self.decoder.is_gfx94x;
        let format_per_source = |name, field, default| Bits {
            name,
            bits: self.read_per_source_bits(field),
            count: self.count_listed_sources(),
            default,
        };
        match field {
            Field::NegLoList => format_per_source("neg_lo", Field::Neg, 0),
            Field::NegHiList => format_per_source("neg_hi", Field::Abs, 0),
            Field::OpSelList => format_per_source("op_sel", Field::OpSel, 0),
            Field::OpSelHiList => format_per_source("op_sel_hi", Field::OpSelHi, 0),
            // The scales of a matrix instruction have no bit for the third source, so theirs is always printed.
            Field::PackedOpSelHiList if !self.form.get_syntax().has_field(Field::NegLoList) => {
                format_per_source("op_sel_hi", Field::OpSelHi, 7)
            }
            Field::PackedOpSelHiList => {
                format_per_source("op_sel_hi", Field::OpSelHi, self.form.get_syntax().per_source[4])
            }
            Field::PermlaneOpSelList => {
                Bits { name: "op_sel", bits: self.read_per_source_bits(Field::OpSel), count: 2, default: 0 }
            }
            Field::OpSelAndDstList => {
                let (bits, sources) = (self.read_per_source_bits(Field::OpSel), self.count_listed_sources());
                let bits = bits & ((1 << sources) - 1) | (bits >> 3) << sources;
                Bits { name: "op_sel", bits, count: sources + 1, default: 0 }
            }
            Field::Clamp => Flag("clamp"),
            Field::Omod => Named("", &["", "mul:2", "mul:4", "div:2"]),
            Field::High => Flag("high"),
            Field::ByteSel => Number("byte_sel"),
            Field::Bitop3 if value > 10 => Mask("bitop3"),
            Field::Bitop3 => Number("bitop3"),
            Field::ScaleSel => Number("scale_sel"),

            Field::DppCtrl | Field::Dpp8 => {
                self.get_dpp().map_or(Hidden, |dpp| Text(format_dpp_control(dpp.control, generation)))
            }
            Field::RowMask => Mask("row_mask"),
            Field::BankMask => Mask("bank_mask"),
            Field::BoundCtrl => Number("bound_ctrl"),
            Field::Fi => Number("fi"),
            Field::Dpp8Fi if value == 2 => Flag("fi:1"),
            Field::DstSel => AlwaysNamed("dst_sel:", SELECTS),
            Field::DstUnused => AlwaysNamed("dst_unused:UNUSED_", &["PAD", "SEXT", "PRESERVE"]),
            Field::Src0Sel => AlwaysNamed("src0_sel:", SELECTS),
            Field::Src1Sel => AlwaysNamed("src1_sel:", SELECTS),

            Field::Cbsz => Number("cbsz"),
            Field::Abid => Number("abid"),
            Field::Blgp => Number("blgp"),
            Field::MatrixNeg => Bits { name: "neg", bits: value as u8, count: 3, default: 0 },
            Field::IndexKey => Number("index_key"),
            Field::MatrixAFmt => Named("matrix_a_fmt:MATRIX_FMT_", MATRIX_FORMATS),
            Field::MatrixBFmt => Named("matrix_b_fmt:MATRIX_FMT_", MATRIX_FORMATS),
            Field::MatrixAScale => Flag("matrix_a_scale:MATRIX_SCALE_ROW1"),
            Field::MatrixBScale => Flag("matrix_b_scale:MATRIX_SCALE_ROW1"),
            Field::MatrixAScaleFmt => Named("matrix_a_scale_fmt:MATRIX_SCALE_FMT_", SCALE_FORMATS),
            Field::MatrixBScaleFmt => Named("matrix_b_scale_fmt:MATRIX_SCALE_FMT_", SCALE_FORMATS),
            Field::MatrixAReuse => Flag("matrix_a_reuse"),
            Field::MatrixBReuse => Flag("matrix_b_reuse"),

            Field::Offset | Field::SignedOffset if value != 0 => Text(format!("offset:{}", self.read_offset())),
            Field::ExtraScalarOffset if value != 0 || !self.has_one_scalar_offset_form() => {
                Text(format!("offset:{}", SignedHex(self.read_offset())))
            }
            Field::Offset0 => Number("offset0"),
            Field::Offset1 => Number("offset1"),
            Field::Offen => Flag("offen"),
            Field::Idxen => Flag("idxen"),
            Field::Lds => Flag("lds"),
            Field::Gds => Flag("gds"),
            Field::Format if value != 1 => Count("format"),
            Field::Glc if is_gfx94x && self.get_encoding() != Encoding::Smem => Flag("sc0"),
            Field::Glc => Flag("glc"),
            Field::Slc => Flag(if is_gfx94x { "nt" } else { "slc" }),
            Field::Dlc => Flag("dlc"),
            Field::Scc => Flag(if is_gfx94x { "sc1" } else { "scc" }),
            Field::LoadHint if value == 3 && self.read_field(Field::Scope) == SYSTEM_SCOPE => Flag("th:TH_LOAD_BYPASS"),
            Field::StoreHint if value == 3 && self.read_field(Field::Scope) == SYSTEM_SCOPE => {
                Flag("th:TH_STORE_BYPASS")
            }
            Field::LoadHint => Named("th:TH_LOAD_", &["", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT"]),
            Field::StoreHint => Named("th:TH_STORE_", &["", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"]),
            Field::AtomicHint => Named(
                "th:TH_ATOMIC_",
                &["", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT", "CASCADE_NT", "CASCADE_NT"],
            ),
            Field::Scope => Named("scope:SCOPE_", SCOPES),
            Field::Nv => Flag("nv"),
            Field::ScaleOffset => Flag("scale_offset"),

            Field::Dmask if value != 0 => Mask("dmask"),
            Field::Dim => Text(format!("dim:SQ_RSRC_IMG_{}", DIMENSIONS[value as usize].0)),
            Field::Unorm => Flag("unorm"),
            Field::R128 => Flag(if generation == Generation::Gfx9 { "a16" } else { "r128" }),
            Field::A16 => Flag("a16"),
            Field::Tfe => Flag("tfe"),
            Field::Lwe => Flag("lwe"),
            Field::Da => Flag("da"),
            Field::D16 => Flag("d16"),
            Field::Done => Flag("done"),
            Field::Compr => Flag("compr"),
            Field::Vm => Flag("vm"),
            Field::RowEn => Flag("row_en"),
            Field::Waitexp => Count("wait_exp"),
            Field::Waitsrc => Count("wait_vm_vsrc"),
            Field::Waitvdst => Count("wait_vdst"),
            Field::WaitVaVdst => Count("wait_va_vdst"),
            Field::EndCode if value != 0 => Text(value.to_string()),
            _ => Hidden,
        }
    }

    /// The number of entries in the per-source lists.
    fn count_listed_sources(&self) -> usize {
        let sources = self
            .form
            .iter_slots()
            .filter(|slot| slot.role <= Role::Src2)
            .filter_map(|slot| slot.role.get_source_index());
        sources.max().map_or(0, |last| last + 1)
    }
}

/// Formats `count` numbers of `width` bits each, starting from the least significant bits of `bits`.
fn format_bit_list(bits: u32, count: usize, width: usize) -> String {
    let numbers: Vec<_> = (0..count).map(|index| (bits >> (index * width) & ((1 << width) - 1)).to_string()).collect();
    format!("[{}]", numbers.join(","))
}

fn format_dpp_control(control: DppControl, generation: Generation) -> String {
    match control {
        DppControl::QuadPerm(lanes) => format!("quad_perm:{}", format_bit_list(lanes.into(), 4, 2)),
        DppControl::Lanes8(lanes) => format!("dpp8:{}", format_bit_list(lanes, 8, 3)),
        DppControl::RowShiftLeft(lanes) => format!("row_shl:{lanes}"),
        DppControl::RowShiftRight(lanes) => format!("row_shr:{lanes}"),
        DppControl::RowRotateRight(lanes) => format!("row_ror:{lanes}"),
        DppControl::WaveShiftLeft => "wave_shl:1".into(),
        DppControl::WaveRotateLeft => "wave_rol:1".into(),
        DppControl::WaveShiftRight => "wave_shr:1".into(),
        DppControl::WaveRotateRight => "wave_ror:1".into(),
        DppControl::RowMirror => "row_mirror".into(),
        DppControl::RowHalfMirror => "row_half_mirror".into(),
        DppControl::RowBroadcast15 => "row_bcast:15".into(),
        DppControl::RowBroadcast31 => "row_bcast:31".into(),
        DppControl::RowShare(lane) if generation == Generation::Gfx9 => format!("row_newbcast:{lane}"),
        DppControl::RowShare(lane) => format!("row_share:{lane}"),
        DppControl::RowXorMask(mask) => format!("row_xmask:{mask}"),
        DppControl::Reserved(control) => format!("/* reserved dpp_ctrl {control:#x} */"),
    }
}
