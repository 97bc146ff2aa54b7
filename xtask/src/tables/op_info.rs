//! Derives each operation's `OpInfo`, as a Rust expression.
//!
//! LLVM's flags determine the class, the address space, the direction and the counter. LLVM keeps element types, access
//! sizes, matrix shapes and truth tables only in its selection patterns, so those are parsed from the operation's name.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::memory_info::{format_memory_info, get_counter};
use super::records::Records;
use super::row::Row;

/// Operations whose class LLVM's flags do not determine. A `*` matches any substring, and the first match applies.
#[rustfmt::skip]
const CLASSES_BY_NAME: &[(&str, &[&str])] = &[
    ("Wait", &["S_WAIT*"]),
    ("Barrier", &["S_*BARRIER*"]),
    ("CacheControl", &[
        "S_DCACHE_*", "S_GL1_INV", "S_ICACHE_INV", "BUFFER_GL*", "BUFFER_INV*", "BUFFER_WB*", "GLOBAL_INV",
        "GLOBAL_WB*",
    ]),
    ("Hint", &[
        "*_NOP", "*_PREFETCH*", "S_ATC_PROBE*", "S_CLAUSE", "S_DELAY_ALU", "S_SETPRIO*", "S_VERSION", "S_WAKEUP",
        "S_*PERFLEVEL", "V_PIPEFLUSH", "V_CLREXCP",
    ]),
    ("System", &[
        "S_GETREG*", "S_SETREG*", "S_SENDMSG*", "S_SLEEP*", "S_GET_SHADER_CYCLES*", "S_ALLOC_VGPR", "TENSOR_SAVE",
        "TENSOR_STOP", "V_ILLEGAL", "S_SET_GPR_IDX_*", "S_SETVSKIP",
    ]),
    ("Branch", &["S_CBRANCH_*", "S_RFE_*"]),
    ("Permlane", &["V_PERMLANE*"]),
    ("Packed", &["V_PK_*"]),
    ("Dot", &["V_DOT*"]),
    // LLVM marks these as matrix instructions for its hazard recognizer.
    ("Alu", &["V_ACCVGPR_*", "V_*_LD_SCALE*"]),
];

/// The truth tables of the first and of the second source.
const A: u8 = 0b1010;
const B: u8 = 0b1100;
const TRUTH_TABLES: &[(&str, u8)] = &[
    ("MOV", A),
    ("NOT", !A),
    ("AND", A & B),
    ("OR", A | B),
    ("XOR", A ^ B),
    ("ANDN1", !A & B),
    ("ANDN2", A & !B),
    ("ORN1", !A | B),
    ("ORN2", A | !B),
    ("NAND", !(A & B)),
    ("NOR", !(A | B)),
    ("XNOR", !(A ^ B)),
];

/// An operation, with the flags that any of LLVM's records for it sets.
pub struct Operation<'a> {
    pub name: &'a str,
    pub words: Vec<&'a str>,
    pub rows: Vec<&'a Row>,
    flags: BTreeSet<&'a str>,
}

impl Operation<'_> {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }

    pub fn has_any_flag(&self, flags: &[&str]) -> bool {
        flags.iter().any(|flag| self.has_flag(flag))
    }

    pub fn matches_any(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| matches_pattern(self.name, pattern))
    }
}

fn matches_pattern(name: &str, pattern: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(prefix).is_some_and(|name| (0..=name.len()).any(|start| matches_pattern(&name[start..], rest)))
}

/// One line per distinct `OpInfo` of the operations of `rows`, with the operations that have it.
pub fn format_op_infos<'a>(records: &Records, rows: impl Iterator<Item = &'a Row>) -> Result<String> {
    let mut rows_by_op: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
    for row in rows {
        rows_by_op.entry(&row.op).or_default().push(row);
    }
    let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (&name, rows) in &rows_by_op {
        let mut flags = BTreeSet::new();
        for record_name in select_flag_records(rows) {
            flags.extend(records.get_flags(record_name)?);
        }
        let operation = Operation { name, words: name.split('_').collect(), rows: rows.clone(), flags };
        let info = format_op_info(&operation, |op| rows_by_op.contains_key(op)).context(name.to_owned())?;
        groups.entry(info).or_default().push(name);
    }
    Ok(groups.iter().map(|(info, ops)| format!("{info} => {};\n", ops.join(" "))).collect())
}

/// The pseudo-instructions of `rows` if there are any, since the record of a dual instruction also describes its other
/// half. Excludes the `lds` forms of buffer loads, in which a modifier changes the flags.
fn select_flag_records<'a>(rows: &[&'a Row]) -> BTreeSet<&'a str> {
    let has_pseudo = rows.iter().any(|row| row.has_pseudo);
    let is_lds_form = |row: &Row| row.op.starts_with("BUFFER_LOAD") && row.layout.fields.contains_key("Lds");
    let rows = rows.iter().filter(|row| row.has_pseudo == has_pseudo && !is_lds_form(row));
    rows.map(|row| row.record_name.as_str()).collect()
}

fn format_op_info(operation: &Operation, has_op: impl Fn(&str) -> bool) -> Result<String> {
    let class = format_class(operation)?;
    let is_compare = class.starts_with("Compare");
    let has_types = is_compare || class.starts_with("Bitwise") || ["Alu", "Packed", "Dot"].contains(&class.as_str());
    let types: Vec<&str> = operation.words.iter().copied().filter(|word| has_types && is_type(word)).collect();
    let result_half = [("MIXLO", "Half::Low"), ("MIXHI", "Half::High")]
        .into_iter()
        .find_map(|(word, half)| operation.words.contains(&word).then_some(half));
    let is_float = types.iter().any(|ty| ["F16", "F32"].contains(ty));
    let vector_op = get_vector_op(operation.name).filter(|op| is_float && has_op(op));
    Ok(format_struct_update(
        "OpInfo",
        &class,
        &[
            ("is_scalar", format_flag(operation.has_any_flag(&["SALU", "SMRD"]))),
            ("counter", format_option(get_counter(operation).map(|counter| format!("WaitCounter::{counter}")))),
            ("result_type", format_option(types.first().filter(|_| !is_compare))),
            ("source_type", format_option(types.last())),
            ("result_half", format_option(result_half)),
            ("vector_op", format_option(vector_op)),
        ],
    ))
}

fn format_class(operation: &Operation) -> Result<String> {
    if let Some((class, _)) = CLASSES_BY_NAME.iter().find(|(_, patterns)| operation.matches_any(patterns)) {
        return Ok((*class).into());
    }
    let is_class_test = operation.words.contains(&"CLASS");
    Ok(match () {
        _ if operation.has_flag("isCall") => "Call".into(),
        _ if operation.has_flag("isBranch") => "Branch".into(),
        _ if operation.has_flag("isReturn") => "EndProgram".into(),
        _ if operation.has_any_flag(&["SOPP", "EXP", "GWS"]) => "System".into(),
        _ if operation.has_any_flag(&["mayLoad", "mayStore", "MIMG", "VIMAGE", "VSAMPLE"]) => {
            format!("Memory({})", format_memory_info(operation)?)
        }
        _ if operation.has_flag("SMRD") => "System".into(),
        _ if operation.has_flag("DS") => "LdsPermute".into(),
        _ if operation.has_any_flag(&["IsMAI", "IsWMMA", "IsSWMMAC"]) => {
            format!("Matrix({})", format_matrix_info(operation).context("the name has no matrix shape")?)
        }
        _ if operation.has_flag("isCompare") || is_class_test => {
            let writes_exec = operation.rows.iter().any(|row| row.operands.implicit.contains("WRITES_EXEC"));
            format!("Compare {{ writes_exec: {writes_exec}, is_class_test: {is_class_test} }}")
        }
        _ => format_bitwise_info(operation).map_or("Alu".into(), |info| format!("Bitwise({info})")),
    })
}

fn format_bitwise_info(operation: &Operation) -> Option<String> {
    let (function, exec_update) = match operation.words[..] {
        ["S", function, "B32" | "B64"] => (function, "None"),
        ["S", function, "SAVEEXEC", _] => (function, "Some(ExecUpdate::SaveExec)"),
        ["S", function, "WREXEC", _] => (function, "Some(ExecUpdate::WriteExec)"),
        _ => return None,
    };
    let truth_table = TRUTH_TABLES.iter().find(|(name, _)| *name == function)?.1 & 0b1111;
    Some(format!("BitwiseInfo {{ truth_table: {truth_table:#06b}, exec_update: {exec_update} }}"))
}

/// Parses names such as `V_MFMA_F32_16X16X4BF16_1K` and `V_WMMA_SCALE_F32_16X16X128_F8F6F4`.
fn format_matrix_info(operation: &Operation) -> Option<String> {
    let is_scaled = operation.words[2].starts_with("SCALE");
    let words = &operation.words[2 + usize::from(is_scaled)..];
    let [d_type, shape, input_types @ ..] = words.strip_suffix(&["1K"]).unwrap_or(words) else { return None };
    let [m, n, rest] = shape.splitn(3, 'X').collect::<Vec<_>>()[..] else { return None };
    let (k, joined_type) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let [a_type, b_type] = [input_types.first(), input_types.last()].map(|ty| ty.copied().unwrap_or(joined_type));
    let is_sparse = ["SMFMAC", "SWMMAC"].contains(&operation.words[1]);
    Some(format!(
        "MatrixInfo {{ m: {m}, n: {n}, k: {k}, a_type: {a_type}, b_type: {b_type}, d_type: {d_type}, \
         is_sparse: {is_sparse}, is_scaled: {is_scaled} }}"
    ))
}

/// Whether `word` is a type such as `F32` or `IU8`.
fn is_type(word: &str) -> bool {
    let prefix = word.trim_end_matches(|character: char| character.is_ascii_digit());
    prefix != word && ["B", "I", "U", "IU", "F", "FP", "BF"].contains(&prefix)
}

/// The name of the vector equivalent of the operation `name`, if that has a scalar result.
fn get_vector_op(name: &str) -> Option<String> {
    Some(match name.trim_start_matches("V_").strip_prefix("S_")? {
        "CVT_HI_F32_F16" => "V_CVT_F32_F16".into(),
        "CVT_PK_RTZ_F16_F32" => "V_CVT_PKRTZ_F16_F32".into(),
        function => format!("V_{function}"),
    })
}

/// Formats `name::new(argument)`, with those of `fields` that have a value replaced.
pub fn format_struct_update(name: &str, argument: &str, fields: &[(&str, Option<String>)]) -> String {
    let fields: String =
        fields.iter().filter_map(|(field, value)| Some(format!("{field}: {}, ", value.as_ref()?))).collect();
    let base = format!("{name}::new({argument})");
    if fields.is_empty() { base } else { format!("{name} {{ {fields}..{base} }}") }
}

pub fn format_flag(is_set: bool) -> Option<String> {
    is_set.then(|| "true".into())
}

pub fn format_option(value: Option<impl std::fmt::Display>) -> Option<String> {
    value.map(|value| format!("Some({value})"))
}
