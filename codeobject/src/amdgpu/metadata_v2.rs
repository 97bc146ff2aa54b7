//! The YAML metadata of code object v2. LLVM omits each count that is zero.

use serde::Deserialize;

use super::metadata::parse_required_block;
use crate::argument::Argument;
use crate::error::{ReadContext, ReadError};
use crate::interner::Interner;
use crate::kernel::KernelMetadata;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    #[serde(default)]
    kernels: Vec<KernelEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct KernelEntry {
    name: String,
    #[serde(default)]
    attrs: Attrs,
    #[serde(default)]
    args: Vec<Arg>,
    code_props: Option<CodeProps>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Attrs {
    reqd_work_group_size: [u32; 3],
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Arg {
    name: Option<String>,
    type_name: Option<String>,
    size: u32,
    align: u32,
    value_kind: String,
    value_type: Option<String>,
    pointee_align: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct CodeProps {
    kernarg_segment_size: u32,
    group_segment_fixed_size: u32,
    private_segment_fixed_size: u32,
    wavefront_size: Option<u32>,
    max_flat_work_group_size: Option<u32>,
    is_dynamic_call_stack: bool,
    #[serde(rename = "NumSGPRs")]
    sgprs: u32,
    #[serde(rename = "NumVGPRs")]
    vgprs: u32,
    #[serde(rename = "NumSpilledSGPRs")]
    sgpr_spills: u32,
    #[serde(rename = "NumSpilledVGPRs")]
    vgpr_spills: u32,
}

/// Appends to `kernels` a copy of `template` for each kernel in `note`, with the fields that the note sets.
pub(super) fn read_kernels(
    note: &[u8],
    template: &KernelMetadata,
    interner: &Interner,
    kernels: &mut Vec<KernelMetadata>,
) -> Result<(), ReadError> {
    let text = note.split(|&byte| byte == 0).next().unwrap_or(note);
    // The parser's default limits suit configuration files. These scale with the note, which may describe a whole
    // library.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: 2 * text.len() + 16, max_nodes: text.len(), max_total_scalar_bytes: 2 * text.len() },
        with_snippet: false,
    };
    let document: Document =
        serde_saphyr::from_slice_with_options(text, options).with_read_context(0, "the kernel metadata")?;
    kernels.extend(document.kernels.into_iter().map(|entry| {
        let (symbol, name) = interner.intern_symbol(&entry.name);
        let props = entry.code_props.as_ref();
        KernelMetadata {
            symbol,
            name,
            vgprs: props.map(|props| props.vgprs),
            sgprs: props.map(|props| props.sgprs),
            vgpr_spills: props.map(|props| props.vgpr_spills),
            sgpr_spills: props.map(|props| props.sgpr_spills),
            scratch_bytes: props.map(|props| props.private_segment_fixed_size),
            dynamic_stack: props.map(|props| props.is_dynamic_call_stack),
            lds_bytes: props.map(|props| props.group_segment_fixed_size),
            wave_size: props.and_then(|props| props.wavefront_size),
            max_block: props.and_then(|props| props.max_flat_work_group_size),
            kernarg_bytes: props.map(|props| props.kernarg_segment_size),
            required_block: parse_required_block(entry.attrs.reqd_work_group_size),
            args: convert_arguments(entry.args).into(),
            ..template.clone()
        }
    }));
    Ok(())
}

/// Computes argument offsets from v2's alignments, and converts kinds such as `GlobalBuffer` to snake case.
fn convert_arguments(args: Vec<Arg>) -> Vec<Argument> {
    let mut end = 0_u32;
    let convert_argument = |arg: Arg| {
        let offset = end.checked_next_multiple_of(arg.align).unwrap_or(end);
        end = offset.saturating_add(arg.size);
        Argument {
            name: arg.name,
            offset,
            size: arg.size,
            kind: Some(heck::AsSnakeCase(arg.value_kind).to_string()),
            type_name: arg.type_name,
            value_type: arg.value_type.map(|name| name.to_lowercase()),
            pointee_align: arg.pointee_align,
        }
    };
    args.into_iter().map(convert_argument).collect()
}
