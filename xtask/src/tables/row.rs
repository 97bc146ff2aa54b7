//! Converts LLVM's instruction records to rows of the decoder's table.

use std::collections::{BTreeMap, HashMap};

use anyhow::Context;

use super::encoding;
use super::layout::{FieldLayout, Layout};
use super::records::{Bit, Instruction, OperandType, Records};
use super::{modifiers, operands, processors};

/// Words in the names of LLVM's records that distinguish the encodings of one operation.
const VARIANT_WORDS: &[&str] =
    &["BOTHEN", "IDXEN", "OFFEN", "OFFSET", "VBUFFER", "TFE", "SADDR", "ST", "SVS", "IMM", "SGPR", "OPT", "M0", "D2"];

/// The two values of `src0` that select DPP8 differ from this value in their two lowest bits.
const DPP8_PATTERN: u128 = 0xe8;

pub struct Row {
    pub op: String,
    pub mnemonic: String,
    /// The name of the pseudo-instruction if `has_pseudo`, otherwise that of the encoding's record.
    pub record_name: String,
    pub has_pseudo: bool,
    pub namespace: String,
    pub predicates: Vec<String>,
    pub opcode: u16,
    pub layout: Layout,
    pub operands: operands::Operands,
    /// The Rust expression for the table's `Syntax`.
    pub syntax: String,
}

/// An instruction, or one half of a dual instruction, during its conversion to a [`Row`].
pub struct RowBuilder<'a> {
    pub record: &'a Instruction,
    /// The pseudo-instruction, which has some properties that `record` lacks; `record` if there is none.
    pub pseudo: &'a Instruction,
    pub version: u8,
    pub op: String,
    pub mnemonic: String,
    /// The words of the assembly after the mnemonic; the names of operands begin with `$`.
    pub words: Vec<String>,
    pub outputs: Vec<(String, &'a OperandType)>,
    pub inputs: Vec<(String, &'a OperandType)>,
    /// Pairs of operands that are the same register.
    pub ties: Vec<(String, String)>,
    /// The bit positions of each of LLVM's operands.
    pub field_layouts: BTreeMap<String, FieldLayout>,
    pub layout: Layout,
}

impl<'a> RowBuilder<'a> {
    pub fn get_operand_type(&self, name: &str) -> Option<&'a OperandType> {
        self.outputs.iter().chain(&self.inputs).find(|(other, _)| other == name).map(|&(_, ty)| ty)
    }

    pub fn is_output(&self, name: &str) -> bool {
        self.outputs.iter().any(|(other, _)| other == name)
    }

    pub fn is_printed(&self, name: &str) -> bool {
        self.words
            .iter()
            .filter_map(|word| word.strip_prefix('$'))
            .any(|word| operands::strip_modifiers_suffix(word) == name)
    }

    pub fn get_tied_operand(&self, name: &str) -> Option<&str> {
        self.ties.iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|(a, _)| *a == name).map(|(_, b)| b.as_str())
    }

    pub fn get_field_layout(&self, name: &str) -> FieldLayout {
        self.field_layouts.get(name).cloned().unwrap_or_default()
    }
}

pub fn build_rows(records: &Records) -> anyhow::Result<Vec<Row>> {
    let instructions: Vec<Instruction> = records.get_instances("InstSI")?;
    let types: Vec<OperandType> = records.get_instances("DAGOperand")?;
    let types: HashMap<&str, &OperandType> = types.iter().map(|ty| (ty.name.as_str(), ty)).collect();
    let pseudos: HashMap<&str, &Instruction> = (instructions.iter().filter(|record| record.is_pseudo == 1))
        .filter_map(|record| Some((record.pseudo_instr.as_deref()?, record)))
        .collect();

    let mut builders = Vec::new();
    for record in instructions
        .iter()
        .filter(|record| !record.inst.is_empty() && record.is_asm_parser_only + record.is_code_gen_only == 0)
    {
        let Some(version) = processors::get_major_version(&record.decoder_namespace) else { continue };
        let pseudo = record.pseudo_instr.as_deref().and_then(|name| pseudos.get(name).copied()).unwrap_or(record);
        let halves: &[&str] = if record.asm_string.contains("::") { &["X", "Y"] } else { &[""] };
        for (half, assembly) in halves.iter().zip(record.asm_string.split("::")) {
            builders.push(
                create_builder(record, pseudo, version, half, assembly.trim(), &types).context(record.name.clone())?,
            );
        }
    }
    assign_operations_by_mnemonic(&mut builders);
    (builders.into_iter())
        .map(|builder| {
            let name = &builder.record.name;
            finish_row(builder, records).context(name.clone())
        })
        .collect()
}

fn create_builder<'a>(
    record: &'a Instruction,
    pseudo: &'a Instruction,
    version: u8,
    half: &str,
    assembly: &str,
    types: &HashMap<&str, &'a OperandType>,
) -> anyhow::Result<RowBuilder<'a>> {
    // The operands of a dual instruction's halves have an X or a Y in their names.
    let other_half = match half {
        "X" => "Y",
        "Y" => "X",
        _ => "none",
    };
    let to_half_name = |name: &str| (!name.contains(other_half)).then(|| name.replace(half, "").replace("vsrc", "src"));
    let list_operands = |operands: &super::records::Node| {
        (operands.args.iter())
            .filter_map(|(ty, name)| Some((to_half_name(name.as_deref()?)?, *types.get(ty.def.as_str())?)))
            .collect()
    };
    let ties = [&record.constraints, &pseudo.constraints]
        .into_iter()
        .flat_map(|constraints| constraints.split(','))
        .filter_map(|tie| tie.split_once('='))
        .filter_map(|(a, b)| Some((to_half_name(&a.trim()[1..])?, to_half_name(&b.trim()[1..])?)))
        .collect();

    let spaced = assembly.replace(['{', '}'], "").replace('$', " $").replace([',', '[', ']'], " ");
    let mut words = spaced.split_whitespace();
    let mnemonic = words.next().context("no mnemonic")?.to_owned();
    let words = words.map(|word| to_half_name(word).unwrap_or_else(|| word.replace(other_half, ""))).collect();

    let (mut mask, mut pattern) = (0u128, 0u128);
    let mut field_layouts: BTreeMap<String, FieldLayout> = BTreeMap::new();
    for (bit_index, bit) in (0u8..).zip(&record.inst) {
        match bit {
            Bit::Fixed(value) => {
                mask |= 1 << bit_index;
                pattern |= u128::from(*value) << bit_index;
            }
            // The lowest bit of the second destination is the opposite of the first's.
            Bit::Variable { var, index: 0 } if var == "vdstX" && half == "Y" => {
                field_layouts.entry("vdst".into()).or_default().bits.entry(0).or_insert(bit_index);
            }
            Bit::Variable { var, index } => {
                if let Some(name) = to_half_name(var) {
                    field_layouts.entry(name).or_default().bits.insert(*index, bit_index);
                }
            }
            Bit::Ignored(_) => {}
        }
    }
    if let Some(dpp8_bit) = field_layouts
        .get("fi")
        .filter(|field_layout| field_layout.bits.len() > 1)
        .map(|field_layout| field_layout.bits[&0])
    {
        mask |= 0x1fc << dpp8_bit;
        pattern |= DPP8_PATTERN << dpp8_bit;
    }
    let literal_bytes = field_layouts.remove("imm").map_or(0, |field_layout| field_layout.bits.len().div_ceil(32) * 4);
    let size = (record.inst.len() / 8 - literal_bytes) as u8;

    let (mut encoding, mut opcode) =
        encoding::identify_format(version, pattern).context("the fixed bits match no instruction format")?;
    // Some generations use the opcode's highest bit for a modifier.
    opcode.width = opcode.width.min((mask >> opcode.start).trailing_ones() as u8);
    if !half.is_empty() {
        let mut other = encoding::get_second_opcode_range(opcode);
        if half == "Y" {
            (encoding, opcode, other) = ("VopdSecond", other, opcode);
        }
        pattern &= 0xff00_0000 & !other.to_mask() | opcode.to_mask();
        mask &= 0xff00_0000 & !other.to_mask() | opcode.to_mask();
    }
    let fixed = u128::MAX >> (128 - 8 * u32::from(size));
    Ok(RowBuilder {
        record,
        pseudo,
        version,
        op: get_operation_name(pseudo),
        mnemonic,
        words,
        outputs: list_operands(&record.out_operand_list),
        inputs: list_operands(&record.in_operand_list),
        ties,
        field_layouts,
        layout: Layout {
            encoding,
            size,
            mask: mask & fixed,
            pattern: pattern & fixed,
            opcode,
            fields: BTreeMap::new(),
        },
    })
}

/// The name of the operation that all the variants of an instruction share.
fn get_operation_name(record: &Instruction) -> String {
    // Buffer instructions have a base opcode too, but it is the same for all widths.
    let image_base = record.base_opcode.as_ref().filter(|base| base.def.starts_with("IMAGE"));
    let name = image_base.map_or(&record.name, |base| &base.def).replace("_OP_SEL", "");
    let is_variant = |word: &str| match word {
        // Returning LDS atomics have separate opcodes, as do global loads into LDS.
        "RTN" => !name.starts_with("DS_") && !name.starts_with("S_SENDMSG"),
        "LDS" => name.starts_with("BUFFER_LOAD"),
        _ => VARIANT_WORDS.contains(&word) || word.contains(char::is_lowercase),
    };
    let words: Vec<&str> = name.split('_').filter(|word| !is_variant(word)).collect();
    if words[0] == "EXP" { "EXP".into() } else { words.join("_") }
}

/// DPP8 and dual instructions have no pseudo-instruction: they get the operation of the plain instruction with the same
/// mnemonic.
fn assign_operations_by_mnemonic(builders: &mut [RowBuilder]) {
    let lacks_pseudo =
        |builder: &RowBuilder| builder.pseudo.is_pseudo == 0 && builder.layout.encoding.starts_with("Vop");
    let get_plain_mnemonic =
        |builder: &RowBuilder| modifiers::split_suffix(&builder.mnemonic).0.replace("v_dual_", "v_");
    let mut operations: BTreeMap<(String, u8), String> = BTreeMap::new();
    for builder in builders.iter().filter(|builder| !lacks_pseudo(builder)) {
        operations.entry((get_plain_mnemonic(builder), builder.version)).or_insert(builder.op.clone());
    }
    for builder in builders.iter_mut().filter(|builder| lacks_pseudo(builder)) {
        let name = get_plain_mnemonic(builder);
        let plain_entry = operations.range((name.clone(), 0)..=(name.clone(), builder.version)).next_back();
        builder.op = plain_entry.map_or(name.to_uppercase(), |(_, op)| op.clone());
    }
}

fn finish_row(mut builder: RowBuilder, records: &Records) -> anyhow::Result<Row> {
    let operands = operands::build_operands(&mut builder, records)?;
    let syntax = modifiers::build_syntax(&mut builder)?;
    let RowBuilder { record, pseudo, mut layout, op, mnemonic, .. } = builder;
    let opcode = ((layout.pattern & layout.opcode.to_mask()) >> layout.opcode.start) as u16;
    anyhow::ensure!(
        layout.fields.values().all(|field_layout| field_layout.to_bit_ranges().len() <= 4),
        "a field has more than 4 bit ranges"
    );
    layout.pattern &= !layout.opcode.to_mask();
    layout.mask &= !layout.opcode.to_mask();
    Ok(Row {
        op,
        mnemonic: modifiers::split_suffix(&mnemonic).0.to_owned(),
        record_name: pseudo.name.clone(),
        has_pseudo: pseudo.is_pseudo == 1,
        namespace: record.decoder_namespace.clone(),
        predicates: record.predicates.iter().map(|predicate| predicate.def.clone()).collect(),
        opcode,
        layout,
        operands,
        syntax,
    })
}
