//! The subset of `llvm-tblgen --dump-json` that the generator reads. Fields keep LLVM's names.

use std::collections::HashMap;

use anyhow::Context;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub struct Records<'a> {
    raw: HashMap<&'a str, &'a RawValue>,
    instances: HashMap<String, Vec<String>>,
}

impl<'a> Records<'a> {
    pub fn parse_json(json: &'a str) -> anyhow::Result<Self> {
        let mut records = Self { raw: serde_json::from_str(json)?, instances: HashMap::new() };
        records.instances = records.get("!instanceof")?;
        Ok(records)
    }

    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> anyhow::Result<T> {
        let raw = self.raw.get(name).with_context(|| format!("there is no record {name}"))?;
        serde_json::from_str(raw.get()).with_context(|| format!("cannot read the record {name}"))
    }

    /// The names of the fields that are 1 in the record `name`.
    pub fn get_flags(&self, name: &str) -> anyhow::Result<impl Iterator<Item = &'a str> + use<'a>> {
        let fields: HashMap<&str, &RawValue> = self.get(name)?;
        Ok(fields.into_iter().filter(|(_, value)| value.get() == "1").map(|(field, _)| field))
    }

    /// The records that derive from `class`, in LLVM's order.
    pub fn get_instances<T: DeserializeOwned>(&self, class: &str) -> anyhow::Result<Vec<T>> {
        let names = self.instances.get(class).with_context(|| format!("there is no class {class}"))?;
        names.iter().map(|name| self.get(name)).collect()
    }
}

/// A reference to a record, or an expression over such references.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub def: String,
    pub operator: Option<Box<Node>>,
    pub args: Vec<(Node, Option<String>)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Bit {
    Fixed(u8),
    Variable {
        var: String,
        #[serde(default)]
        index: u8,
    },
    Ignored(serde::de::IgnoredAny),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Instruction {
    #[serde(rename = "!name")]
    pub name: String,
    pub inst: Vec<Bit>,
    pub asm_string: String,
    pub decoder_namespace: String,
    pub out_operand_list: Node,
    pub in_operand_list: Node,
    pub constraints: String,
    pub uses: Vec<Node>,
    pub defs: Vec<Node>,
    pub predicates: Vec<Node>,
    pub pseudo_instr: Option<String>,
    pub pfl: Option<Node>,
    pub base_opcode: Option<Node>,
    pub is_single: u8,
    pub is_packed: u8,
    pub is_atomic_ret: u8,
    pub is_atomic_no_ret: u8,
    pub gather4: u8,
    #[serde(rename = "VOP3_OPSEL")]
    pub vop3_op_sel: u8,
    #[serde(rename = "mayLoad")]
    pub may_load: Option<u8>,
    #[serde(rename = "mayStore")]
    pub may_store: Option<u8>,
    #[serde(rename = "isPseudo")]
    pub is_pseudo: u8,
    #[serde(rename = "isCodeGenOnly")]
    pub is_code_gen_only: u8,
    #[serde(rename = "isAsmParserOnly")]
    pub is_asm_parser_only: u8,
}

/// The type of an operand: a register class, a register operand that wraps one, or an immediate.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct OperandType {
    #[serde(rename = "!name")]
    pub name: String,
    #[serde(rename = "!superclasses")]
    pub superclasses: Vec<String>,
    pub reg_class: Option<Node>,
    pub operand_type: String,
    pub decoder_method: String,
    pub print_method: String,
}

/// The value types of a vector instruction's operands.
#[derive(Deserialize)]
pub struct Profile {
    #[serde(rename = "DstVT")]
    pub dst: Node,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ImageOperation {
    pub num_extra_args: Vec<u8>,
    pub coordinates: u8,
    pub lod_or_clamp_or_mip: u8,
    pub gradients: u8,
    pub g16: u8,
    #[serde(rename = "BVH")]
    pub bvh: u8,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Processor {
    pub name: String,
    pub features: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Feature {
    pub implies: Vec<Node>,
}

#[derive(Deserialize)]
pub struct Predicate {
    #[serde(rename = "!name")]
    pub name: String,
    /// The condition that the disassembler tests. A predicate without one affects only code generation.
    #[serde(rename = "AssemblerCondDag")]
    pub condition: Option<Node>,
}
