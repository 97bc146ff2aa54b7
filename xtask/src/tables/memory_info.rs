//! Derives the `MemoryInfo` and the wait counter of an operation.

use anyhow::{Context, Result};

use super::op_info::{Operation, format_flag, format_option, format_struct_update};

/// Words in the names of operations that have no `AccessShape`.
#[rustfmt::skip]
const IRREGULAR_WORDS: &[&str] = &[
    "FORMAT", "TR", "TR4", "TR6", "TR8", "TR16", "BLOCK", "ADDTID", "MONITOR", "CLUSTER", "ASYNC", "TENSOR", "IMAGE",
    "SRC2", "APPEND", "CONSUME", "COUNT", "BVH", "GS", "BARRIER", "DIRECT", "PARAM",
];

/// Element sizes in bytes, by the words that name them.
const ELEMENT_SIZES: &[(u8, &[&str])] = &[
    (1, &["UBYTE", "SBYTE", "BYTE", "U8", "I8", "B8"]),
    (2, &["USHORT", "SSHORT", "SHORT", "U16", "I16", "B16"]),
    (4, &["DWORD", "B32"]),
    (8, &["DWORDX2", "B64"]),
    (12, &["DWORDX3", "B96"]),
    (16, &["DWORDX4", "B128"]),
    (32, &["DWORDX8"]),
    (64, &["DWORDX16"]),
];

pub fn format_memory_info(operation: &Operation) -> Result<String> {
    let (space, kind) = (get_address_space(operation), get_memory_kind(operation));
    let shape = match operation.words.iter().any(|word| IRREGULAR_WORDS.contains(word)) {
        true => "None".into(),
        false => format!("Some({})", format_access_shape(operation, kind).context("the access size is unknown")?),
    };
    Ok(format!("MemoryInfo {{ space: {space}, kind: {kind}, shape: {shape} }}"))
}

fn get_address_space(operation: &Operation) -> &'static str {
    match () {
        _ if operation.has_any_flag(&["DS", "LDSDIR"]) => "Lds",
        _ if operation.has_any_flag(&["MUBUF", "MTBUF", "is_buffer"]) => "Buffer",
        _ if operation.has_flag("FlatScratch") || operation.words.contains(&"SCRATCH") => "Scratch",
        _ if operation.has_any_flag(&["FlatGlobal", "SMRD", "TENSOR_CNT"]) => "Global",
        _ if operation.has_flag("FLAT") => "Flat",
        _ => "Image",
    }
}

/// `IsAtomicNoRet` alone does not identify an atomic: LLVM also sets it on `ds_write_b32`, and omits it from others.
fn get_memory_kind(operation: &Operation) -> &'static str {
    match (operation.has_flag("mayLoad"), operation.has_flag("mayStore")) {
        (_, false) => "Load",
        (false, true) => "Store",
        _ if operation.has_any_flag(&["IsAtomicRet", "IsAtomicNoRet", "DS"]) => "Atomic",
        _ if operation.words.contains(&"LOAD") => "LoadToLds",
        _ => "StoreFromLds",
    }
}

fn format_access_shape(operation: &Operation, kind: &str) -> Option<String> {
    let has_word = |words: &[&str]| operation.words.iter().any(|word| words.contains(word));
    let is_compare_swap = operation.matches_any(&["*CMPSWAP*", "DS_CMPST*"]);
    let bytes = if kind == "Atomic" {
        let data = operation.rows[0].operands.slots.iter().find(|slot| slot.role == "Data0")?;
        // LDS has a separate operand for the comparand.
        4 * data.dwords / if is_compare_swap && !operation.has_flag("DS") { 2 } else { 1 }
    } else {
        ELEMENT_SIZES.iter().find(|(_, words)| has_word(words))?.0
    };
    let half = has_word(&["D16"]).then(|| if has_word(&["HI"]) { "Half::High" } else { "Half::Low" });
    let has_two_offsets = operation.rows[0].layout.fields.contains_key("Offset1");
    let pair_stride = has_two_offsets.then(|| if operation.name.contains("ST64") { 64 } else { 1 });
    Some(format_struct_update(
        "AccessShape",
        &bytes.to_string(),
        &[
            ("is_signed", format_flag(has_word(&["SBYTE", "SSHORT", "I8", "I16"]))),
            ("half", format_option(half)),
            ("pair_stride", format_option(pair_stride)),
            ("is_compare_swap", format_flag(is_compare_swap)),
        ],
    ))
}

/// LLVM's flags, corrected by the rules of `updateEventWaitcntAfter` in its `SIInsertWaitcnts.cpp`.
pub fn get_counter(operation: &Operation) -> Option<&'static str> {
    let is_flat = operation.has_flag("FLAT") && get_address_space(operation) == "Flat";
    Some(match () {
        _ if operation.has_flag("TENSOR_CNT") => "Tensor",
        _ if operation.has_flag("ASYNC_CNT") => "Async",
        _ if operation.has_flag("VM_CNT") && is_flat => "VmAndLgkm",
        _ if operation.has_flag("VM_CNT") => "Vm",
        _ if operation.has_flag("LGKM_CNT") => "Lgkm",
        _ if operation.matches_any(&["S_SENDMSG*", "S_GET_BARRIER_STATE", "S_BARRIER_SIGNAL_ISFIRST"]) => "Lgkm",
        _ if operation.has_flag("EXP_CNT") => "Export",
        _ => return None,
    })
}
