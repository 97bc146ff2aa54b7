//! An instruction's modifiers in print order, and the suffix of its mnemonic.

use anyhow::Context;

use super::layout::{FieldLayout, PER_SOURCE};
use super::operands::{get_immediate_field, is_register, strip_modifiers_suffix};
use super::records::OperandType;
use super::row::RowBuilder;

const SUFFIXES: [(&str, &str); 5] =
    [("_e64_dpp", "E64Dpp"), ("_e32", "E32"), ("_e64", "E64"), ("_dpp", "Dpp"), ("_sdwa", "Sdwa")];

/// Splits `mnemonic` into its stem and the table's name for its encoding suffix.
pub fn split_suffix(mnemonic: &str) -> (&str, &'static str) {
    let found = SUFFIXES.iter().find_map(|&(suffix, name)| Some((mnemonic.strip_suffix(suffix)?, name)));
    found.unwrap_or((mnemonic, "Bare"))
}

/// Adds the modifiers to the layout, and returns the Rust expression for the table's `Syntax`.
pub fn build_syntax(builder: &mut RowBuilder) -> anyhow::Result<String> {
    let mut fields: Vec<(String, FieldLayout)> = Vec::new();
    for word in &builder.words {
        match word.strip_prefix('$') {
            Some(name) => {
                let ty = builder.get_operand_type(name).with_context(|| format!("no operand {name}"))?;
                fields.extend(get_modifier_fields(builder, name, ty));
            }
            None if ["off", "vcc", "m0"].contains(&word.as_str()) => {}
            None => fields.push((to_camel_case(word), FieldLayout::from_constant_one())),
        }
    }
    if builder.layout.encoding == "Export" {
        fields.push(("Enable".into(), builder.get_field_layout("en")));
    }
    let per_source = get_per_source_fields(builder);
    let masks =
        per_source.each_ref().map(|field_layout| field_layout.bits.keys().fold(0u8, |mask, bit| mask | 1 << bit));
    let names: Vec<&str> = fields.iter().map(|(name, _)| name.as_str()).collect();
    let syntax = format!("make_syntax(Suffix::{}, {masks:?}, &[{}])", get_suffix(builder), names.join(", "));

    fields.extend(PER_SOURCE.map(String::from).into_iter().zip(per_source));
    builder
        .layout
        .fields
        .extend(fields.into_iter().filter(|(_, field_layout)| *field_layout != FieldLayout::default()));
    Ok(syntax)
}

fn get_modifier_fields(builder: &RowBuilder, name: &str, ty: &OperandType) -> Vec<(String, FieldLayout)> {
    let mut field_layout = builder.get_field_layout(name);
    let is_packed = builder.record.is_packed + builder.pseudo.is_packed > 0;
    let selects_dst = builder.record.vop3_op_sel + builder.pseudo.vop3_op_sel > 0;
    let field = match ty.print_method.as_str() {
        "printCPol" => return get_cache_policy_fields(builder, &field_layout),
        // These lists print fields that have one bit per source.
        list @ ("printOpSel" | "printOpSelHi" | "printNegLo" | "printNegHi") => {
            field_layout = FieldLayout::default();
            match list {
                "printOpSel" if builder.op.starts_with("V_PERMLANE") => "PermlaneOpSelList",
                "printOpSel" if selects_dst && !builder.outputs.is_empty() => "OpSelAndDstList",
                "printOpSel" => "OpSelList",
                "printOpSelHi" if is_packed => "PackedOpSelHiList",
                "printOpSelHi" => "OpSelHiList",
                "printNegLo" => "NegLoList",
                _ => "NegHiList",
            }
        }
        _ if is_register(ty) || strip_modifiers_suffix(name) != name || get_immediate_field(name, ty).is_some() => {
            return Vec::new();
        }
        _ if ["imm", "attrchan"].contains(&name) || ty.decoder_method == "decodeSplitBarrier" => return Vec::new(),
        _ if ty.decoder_method == "decodeSMEMOffset" => "ExtraScalarOffset",
        "printFlatOffset" if builder.version == 12 || !builder.op.starts_with("FLAT") => "SignedOffset",
        "printEndpgm" => "EndCode",
        "printBLGP" if builder.op.contains("_F64_") && builder.record.name.contains("gfx940") => "MatrixNeg",
        _ if ty.decoder_method == "decodeDpp8FI" => {
            field_layout = field_layout.slice_bits(0, 2);
            "Dpp8Fi"
        }
        // Ray intersection instructions have separate opcodes for 16-bit addresses.
        _ if name == "a16" && builder.record.name.contains("_a16") => {
            field_layout = FieldLayout::from_constant_one();
            "A16"
        }
        _ if name.starts_with("index_key") => "IndexKey",
        _ if name == "waitvdst" && builder.version == 12 => "WaitVaVdst",
        _ => return vec![(to_camel_case(name), field_layout)],
    };
    vec![(field.into(), field_layout)]
}

/// LLVM packs all cache policy bits into one operand: see `CPol` in its `SIDefines.h`.
fn get_cache_policy_fields(builder: &RowBuilder, policy: &FieldLayout) -> Vec<(String, FieldLayout)> {
    let record = builder.record;
    let hint = match record.is_atomic_ret + record.is_atomic_no_ret {
        0 if record.may_store == Some(1) && record.may_load != Some(1) => "StoreHint",
        0 if builder.op.contains("STORE") => "StoreHint",
        0 => "LoadHint",
        _ => "AtomicHint",
    };
    let parts: &[(&str, u8, u8)] = match builder.version {
        12 => &[("ScaleOffset", 11, 1), (hint, 0, 3), ("Scope", 3, 2), ("Nv", 5, 1)],
        _ => &[("Glc", 0, 1), ("Slc", 1, 1), ("Dlc", 2, 1), ("Scc", 4, 1)],
    };
    let returns = record.is_atomic_ret == 1 && !policy.bits.contains_key(&0);
    (parts.iter())
        .map(|&(name, start, width)| {
            (name.into(), FieldLayout { ones: (returns && start == 0).into(), ..policy.slice_bits(start, width) })
        })
        .filter(|(_, field_layout)| *field_layout != FieldLayout::default())
        .collect()
}

/// LLVM groups the modifier bits by source, as `SISrcMods`. The decoder groups them by modifier.
fn get_per_source_fields(builder: &RowBuilder) -> [FieldLayout; 5] {
    let mut field_layouts: [FieldLayout; 5] = Default::default();
    for source in 0..3 {
        for (bit, from) in builder.get_field_layout(&format!("src{source}_modifiers")).bits {
            let (field, to) = match bit {
                0 => (0, source),
                1 => (1, source),
                2 => (3, source),
                3 if builder.layout.encoding == "Vop3p" => (4, source),
                3 => (3, 3),
                _ => (2, source),
            };
            field_layouts[field].bits.insert(to, from);
        }
    }
    field_layouts
}

/// LLVM either includes the suffix in the mnemonic or appends it in `printVOPDst`, whose rule this reproduces.
fn get_suffix(builder: &RowBuilder) -> &'static str {
    let first = builder.outputs.iter().chain(&builder.inputs).next();
    let printer = first.filter(|(name, _)| builder.is_printed(name)).map(|(_, ty)| ty.print_method.as_str());
    let is_dpp = builder.field_layouts.contains_key("dpp8") || builder.field_layouts.contains_key("dpp_ctrl");
    let is_single = builder.record.is_single == 1;
    match (printer, builder.layout.encoding) {
        (Some("printVINTRPDst"), _) => "E32",
        (Some("printVOPDst"), "Vop3" | "Vop3p") if is_dpp => "E64Dpp",
        (Some("printVOPDst"), "Vop3") if !is_single => "E64",
        (Some("printVOPDst"), _) if is_dpp => "Dpp",
        (Some("printVOPDst"), _) if builder.field_layouts.contains_key("src0_sel") => "Sdwa",
        (Some("printVOPDst"), "Vop1" | "Vop2") if !is_single => "E32",
        _ => split_suffix(&builder.mnemonic).1,
    }
}

fn to_camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
