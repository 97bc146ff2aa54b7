//! An instruction's operands: their roles and types, how each is encoded, and whether it is read or written.

use std::collections::BTreeSet;

use anyhow::{Context, bail};

use super::layout::FieldLayout;
use super::records::{ImageOperation, OperandType, Profile, Records};
use super::row::RowBuilder;

// Operand codes, as described in `isa/src/table/slot.rs`.
const VCC: u16 = 106;
const LITERAL64: u16 = 254;
const LITERAL: u16 = 255;
const VGPR: u16 = 0x100;
const AGPR: u16 = 0x200;
const HIGH_HALF_BIT: u8 = 10;

/// LLVM's name for an operand, its role when read, and the field that holds it.
const OPERAND_NAMES: &[(&str, &str, &str)] = &[
    ("vdst", "Dst", "VDst"),
    ("sdst", "Src0", "SDst"),
    ("src", "Src0", "Src0"),
    ("src0", "Src0", "Src0"),
    ("src1", "Src1", "Src1"),
    ("src2", "Src2", "Src2"),
    ("src3", "Src3", "Src3"),
    ("idx", "Src3", "Src3"),
    ("scale_src0", "Scale0", "Scale0"),
    ("scale_src1", "Scale1", "Scale1"),
    ("addr", "VAddr", "VAddr"),
    ("vaddr", "VAddr", "VAddr"),
    ("vaddr0", "VAddr", "VAddr"),
    ("saddr", "SBase", "SBase"),
    ("sbase", "SBase", "SBase"),
    ("srsrc", "SBase", "SBase"),
    ("rsrc", "SBase", "SBase"),
    ("soffset", "SOffset", "SOffset"),
    ("ssamp", "Sampler", "Sampler"),
    ("samp", "Sampler", "Sampler"),
    ("vdata", "Data0", "Data0"),
    ("vdata_in", "Data0", "Data0"),
    ("sdata", "Data0", "Data0"),
    ("data0", "Data0", "Data0"),
    ("data1", "Data1", "Data1"),
];

/// The suffixes of LLVM's operand types, and the corresponding types of the decoder.
const OPERAND_TYPES: &[(&str, &str)] = &[
    ("V2INT16", "PackedI16"),
    ("V2FP16", "PackedF16"),
    ("V2FP16_SPLAT", "PackedF16"),
    ("V2BF16", "PackedBF16"),
    ("V2INT32", "Packed32"),
    ("V2FP32", "Packed32"),
    ("INT16", "I16"),
    ("FP16", "F16"),
    ("KIMM16", "F16"),
    ("BF16", "BF16"),
    ("FP32", "F32"),
    ("KIMM32", "F32"),
    ("INT64", "I64"),
    ("FP64", "F64"),
    ("KIMM64", "F64"),
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Slot {
    pub role: &'static str,
    pub field: String,
    pub class: &'static str,
    pub xor_mask: u16,
    pub ty: &'static str,
    pub dwords: u8,
    pub access: &'static str,
    pub is_printed: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operands {
    pub slots: Vec<Slot>,
    /// Names of the table's `Implicit` flags.
    pub implicit: BTreeSet<String>,
    /// The Rust expression for an image instruction's `ImageAddress`.
    pub image: Option<String>,
}

/// The operand name for a `word` of the assembly: `src0_modifiers` prints `src0` with its modifiers.
pub fn strip_modifiers_suffix(word: &str) -> &str {
    word.strip_suffix("_modifiers").unwrap_or(word)
}

pub fn is_register(ty: &OperandType) -> bool {
    ty.superclasses.iter().any(|class| class == "RegisterOperand" || class == "RegisterClassLike")
}

pub fn build_operands(builder: &mut RowBuilder, records: &Records) -> anyhow::Result<Operands> {
    let image = match &builder.record.base_opcode {
        Some(base) if builder.layout.encoding == "Image" => Some(records.get::<ImageOperation>(&base.def)?),
        _ => None,
    };
    let image = image.filter(|image| image.bvh == 0);
    add_address_fields(builder);

    let mut slots = Vec::new();
    for word in builder.words.clone() {
        slots.extend(build_printed_slot(builder, &word, image.is_some())?);
    }
    if builder.is_printed("imm") {
        // The literal of `fmamk` and similar operations is a source operand, numbered by its position in the assembly.
        let sources = slots.iter_mut().filter(|slot| slot.role.starts_with("Src") && slot.class != "Immediate");
        sources.zip(["Src0", "Src1", "Src2"]).for_each(|(slot, role)| slot.role = role);
    }
    add_tied_inputs(builder, &mut slots);
    narrow_to_halves(builder, records, &mut slots)?;
    let mut implicit = get_implicit_registers(builder);
    add_vcc_operands(builder, &mut slots, &mut implicit);

    let image = image.map(|image| {
        let extra: u8 = image.num_extra_args.iter().rev().fold(0, |sum, bit| sum * 2 + bit);
        let [coordinates, lod, gradients, g16] =
            [image.coordinates, image.lod_or_clamp_or_mip, image.gradients, image.g16].map(|flag| flag == 1);
        format!("ImageAddress {{ extra: {extra}, coordinates: {coordinates}, lod: {lod}, gradients: {gradients}, g16: {g16} }}")
    });
    Ok(Operands { slots, implicit, image })
}

/// On gfx10 and gfx11 the address registers of an image instruction follow it, one byte each, outside LLVM's record.
fn add_address_fields(builder: &mut RowBuilder) {
    for address_index in 1u8.. {
        let name = format!("vaddr{address_index}");
        if builder.get_operand_type(&name).is_none() || builder.field_layouts.contains_key(&name) {
            break;
        }
        builder.field_layouts.insert(
            name,
            FieldLayout { bits: (0..8).map(|bit| (bit, 56 + 8 * address_index + bit)).collect(), ones: 0 },
        );
        builder.layout.size = 8 + address_index.next_multiple_of(4);
    }
}

fn create_fixed_slot(role: &'static str, xor_mask: u16, ty: &'static str, dwords: u8) -> Slot {
    Slot { role, field: "Absent".into(), class: "Plain", xor_mask, ty, dwords, access: "Read", is_printed: true }
}

fn build_printed_slot(builder: &mut RowBuilder, word: &str, is_image: bool) -> anyhow::Result<Option<Slot>> {
    let Some(word) = word.strip_prefix('$') else {
        return Ok(match word {
            "off" => Some(Slot { class: "Off", ..create_fixed_slot("VAddr", 0, "I32", 0) }),
            "m0" => Some(create_fixed_slot("Src0", 125, "I32", 1)),
            _ => None,
        });
    };
    let printer = builder.get_operand_type(word).with_context(|| format!("no operand {word}"))?.print_method.as_str();
    let name = if printer.starts_with("printOpSel") { word } else { strip_modifiers_suffix(word) };
    let ty = builder.get_operand_type(name).with_context(|| format!("no operand {name}"))?;
    let value_type =
        OPERAND_TYPES.iter().find(|(suffix, _)| ty.operand_type.ends_with(suffix)).map_or("I32", |entry| entry.1);
    if name == "imm" {
        let (code, dwords) = if value_type == "F64" { (LITERAL64, 2) } else { (LITERAL, 1) };
        return Ok(Some(create_fixed_slot("Src0", code, value_type, dwords)));
    }
    if !is_register(ty) && ty.decoder_method != "decodeSplitBarrier" {
        return Ok(get_immediate_field(name, ty).map(|field| {
            let mut field_layout = builder.get_field_layout(name);
            field_layout.bits.extend(
                builder
                    .get_field_layout("attrchan")
                    .bits
                    .iter()
                    .filter(|_| name == "attr")
                    .map(|(to, &from)| (to + 6, from)),
            );
            builder.layout.fields.insert(field.into(), field_layout);
            Slot { field: field.into(), class: "Immediate", ..create_fixed_slot("Src0", 0, "I32", 0) }
        }));
    }

    let (mut role, field) = match OPERAND_NAMES.iter().find(|(llvm_name, ..)| *llvm_name == name) {
        Some(&(_, role, field)) => (role, field.to_owned()),
        None if name.starts_with("vaddr") => ("VAddr", name.replace("vaddr", "VAddr")),
        None => bail!("the operand {name} has no role"),
    };
    let tied = builder.get_tied_operand(name).map(str::to_owned);
    let mut access = "Read";
    if builder.is_output(name) {
        role = if name == "sdst" && builder.is_output("vdst") { "CarryOut" } else { "Dst" };
        access = "Write";
    } else if builder.op.contains("MOVREL") && name.ends_with("dst") {
        (role, access) = ("Dst", "Modify");
    } else if tied.as_ref().is_some_and(|output| builder.is_output(output) && !builder.is_printed(output)) {
        access = "Modify";
    }
    let field_layout =
        [Some(name), tied.as_deref()].into_iter().flatten().find_map(|name| builder.field_layouts.get(name));
    let mut field_layout = field_layout.with_context(|| format!("the operand {name} has no bits"))?.clone();

    let register_class = ty.reg_class.as_ref().map_or(ty.name.as_str(), |class| &class.def);
    let bits = register_class.split('_').find_map(|word| word.parse::<u16>().ok()).unwrap_or(32);
    let (ty_name, dwords) = if bits == 1 { ("Mask", 1) } else { (value_type, bits.div_ceil(32) as u8) };
    let (mut class, xor_mask) = get_operand_encoding(builder, name, ty, register_class, &mut field_layout);
    match (builder.layout.encoding, role) {
        ("Image", "VAddr") if is_image => class = "ImageAddress",
        ("Image", "Dst" | "Data0") if is_image => {
            class = ["ImageData", "GatherData"][usize::from(builder.record.gather4)]
        }
        ("Export", _) => class = "Export",
        (_, "Src0" | "Src1") if builder.op.ends_with("F8F6F4") => class = "Matrix",
        _ => {}
    }
    builder.layout.fields.insert(field.clone(), field_layout);
    Ok(Some(Slot { role, field, class, xor_mask, ty: ty_name, dwords, access, is_printed: true }))
}

/// The field of an immediate that is printed as an operand; `None` for a modifier.
pub fn get_immediate_field(name: &str, ty: &OperandType) -> Option<&'static str> {
    Some(match (ty.print_method.as_str(), ty.decoder_method.as_str()) {
        (_, "decodeSOPPBrTarget") => "Branch",
        (_, "decodeVersionImm") => "Number",
        ("printSMEMOffset", _) => "ScalarOffset",
        ("printSWaitCnt", _) => "WaitCount",
        ("printSendMsg", _) => "Message",
        ("printSDelayALU", _) => "AluDelay",
        ("printHwreg", _) => "HardwareRegister",
        ("printGPRIdxMode", _) => "IndexMode",
        ("printU16ImmOperand" | "printDepCtr", _) => "HexNumber",
        ("printInterpSlot", _) => "InterpSlot",
        ("printInterpAttr", _) => "Attribute",
        ("printExpTgt", _) => "ExportTarget",
        ("printOperand", _) if !name.ends_with("_modifiers") => "Number",
        _ => return None,
    })
}

/// The class of an operand, and the XOR mask that converts its field to an operand code. See the `decode` functions of
/// LLVM's `AMDGPUDisassembler.cpp`.
fn get_operand_encoding(
    builder: &RowBuilder,
    name: &str,
    ty: &OperandType,
    class: &str,
    field_layout: &mut FieldLayout,
) -> (&'static str, u16) {
    let method = ty.decoder_method.split('<').next().unwrap_or_default();
    let has_vgpr_bit = field_layout.bits.contains_key(&8);
    let vgpr = if has_vgpr_bit { 0 } else { VGPR };
    if class.contains("_16_Lo128") {
        return ("ShortHalf", vgpr);
    }
    if class.ends_with("_16") {
        let (modifiers, bit) = if name == "vdst" { ("src0".to_owned(), 3) } else { (name.to_owned(), 2) };
        let op_sel = builder.get_field_layout(&format!("{modifiers}_modifiers")).bits.get(&bit).copied();
        let high = field_layout.bits.remove(&9).or(op_sel);
        field_layout.bits.extend(high.map(|from| (HIGH_HALF_BIT, from)));
        return ("Half", vgpr);
    }
    match method {
        "decodeSDWAVopcDst" => ("SdwaMask", 0),
        // SDWA sets bit 8 for a scalar operand; all other encodings set it for a VGPR.
        "decodeSDWASrc16" | "decodeSDWASrc32" => ("Plain", VGPR),
        "decodeOperandVOPDDstY" => ("Plain", VGPR | 1),
        "decodeSrcA9" | "decodeSrcRegOrImmA9" => ("Plain", AGPR),
        _ if class.starts_with("AGPR") || class.starts_with("AReg") => ("Plain", AGPR | vgpr),
        _ if ["VGPR", "VReg", "AV_"].iter().any(|prefix| class.starts_with(prefix)) => ("Plain", vgpr),
        _ => ("Plain", 0),
    }
}

/// Adds the inputs that the assembly omits because they are tied to the destination.
fn add_tied_inputs(builder: &RowBuilder, slots: &mut Vec<Slot>) {
    let Some(dst) = slots.iter().position(|slot| slot.role == "Dst") else { return };
    let is_atomic = builder.record.is_atomic_ret == 1;
    for (name, _) in builder.inputs.iter().filter(|(name, ty)| is_register(ty) && !builder.is_printed(name)) {
        match OPERAND_NAMES.iter().find(|(llvm_name, ..)| llvm_name == name) {
            Some(&(_, role, _)) if role != "Data0" || is_atomic => {
                slots.push(Slot { role, access: "Read", is_printed: false, ..slots[dst].clone() });
            }
            // Whether DPP keeps the old value depends on its controls.
            None if name == "old" => {}
            _ => slots[dst].access = "Modify",
        }
    }
    if builder.op.starts_with("S_CMOV") {
        slots[dst].access = "Modify";
    }
}

/// Marks the operands that access half of a register although the assembly names the whole register.
fn narrow_to_halves(builder: &RowBuilder, records: &Records, slots: &mut [Slot]) -> anyhow::Result<()> {
    let op = builder.op.as_str();
    let profile = builder.record.pfl.as_ref().or(builder.pseudo.pfl.as_ref());
    let result = profile.map(|profile| records.get::<Profile>(&profile.def)).transpose()?;
    let has_short_result = result.is_some_and(|result| ["i16", "f16", "bf16"].contains(&result.dst.def.as_str()));
    let is_high = op.contains("D16_HI") || op.contains("MIXHI");
    let loads_half = is_high || op.contains("MIXLO") || op.ends_with("D16") || op.ends_with("D16_X");
    let stores_half = is_high || ["_BYTE", "_SHORT", "_B8", "_B16"].iter().any(|suffix| op.ends_with(suffix));
    for slot in slots.iter_mut().filter(|slot| slot.dwords == 1 && slot.class == "Plain") {
        match (slot.role, slot.access) {
            ("Dst", "Modify") if loads_half => slot.access = if is_high { "WriteHigh" } else { "WriteLow" },
            ("Data0", "Read") if stores_half => slot.access = if is_high { "ReadHigh" } else { "ReadLow" },
            ("Dst", "Write") if has_short_result && slot.ty == "I32" => slot.ty = "I16",
            _ => {}
        }
    }
    Ok(())
}

fn get_implicit_registers(builder: &RowBuilder) -> BTreeSet<String> {
    if builder.layout.encoding.starts_with("Vopd") {
        let reads_vcc = builder.op == "V_CNDMASK_B32" && !builder.is_printed("src2");
        return ["READS_EXEC"].into_iter().chain(reads_vcc.then_some("READS_VCC")).map(Into::into).collect();
    }
    let records = [builder.record, builder.pseudo];
    let reads = records.iter().flat_map(|record| &record.uses).map(|register| ("READS", register));
    let writes = records.iter().flat_map(|record| &record.defs).map(|register| ("WRITES", register));
    (reads.chain(writes))
        .filter(|(_, register)| ["EXEC", "VCC", "M0", "SCC", "FLAT_SCR"].contains(&register.def.as_str()))
        .map(|(verb, register)| format!("{verb}_{}", register.def))
        .collect()
}

/// The short encodings have no field for their lane masks, which are always VCC. Adds them as explicit operands.
fn add_vcc_operands(builder: &RowBuilder, slots: &mut Vec<Slot>, implicit: &mut BTreeSet<String>) {
    let create_vcc_slot = |role| create_fixed_slot(role, VCC, "Mask", 1);
    let create_written_vcc_slot = |role| Slot { access: "Write", ..create_vcc_slot(role) };
    let encoding = builder.layout.encoding;
    let writes = implicit.contains("WRITES_VCC") || builder.is_output("sdst");
    if encoding == "Vopc" && writes && !builder.is_printed("sdst") {
        slots.insert(0, create_written_vcc_slot("Dst"));
    } else if encoding == "Vop2" && writes {
        slots.insert(1, create_written_vcc_slot("CarryOut"));
    }
    if slots.iter().any(|slot| slot.ty == "Mask" && slot.access == "Write") {
        implicit.remove("WRITES_VCC");
    }
    if (encoding == "Vop2" || encoding.starts_with("Vopd")) && implicit.remove("READS_VCC") {
        slots.push(Slot { is_printed: encoding == "Vop2", ..create_vcc_slot("Src2") });
    }
}
