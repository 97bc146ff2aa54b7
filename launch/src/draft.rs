//! Generates a draft launch spec from a kernel's signature.

use std::fmt::Write;

use regscope_analysis::{Kernel, strip_parameters};
use toml::Value;

use crate::arguments::{MAX_ARGUMENT_BYTES, Parameter, list_parameters};
use crate::data::ElementType;
use crate::spec::CodeInput;

const WORKGROUP_COUNT: u32 = 4;

/// Returns a spec whose arguments match the parameters of `kernel`, with one element per thread in each buffer. If
/// `is_overloaded`, the spec identifies the kernel by its full signature.
pub fn draft_spec(kernel: &Kernel, is_overloaded: bool, code: &CodeInput, flags: &[String]) -> String {
    let (key, path) = match code {
        CodeInput::Source(path) => ("source", path),
        CodeInput::Object(path) => ("code_object", path),
    };
    let name = if is_overloaded { &kernel.name } else { strip_parameters(&kernel.name) };
    let block_size = kernel.occupancy.as_ref().map_or(kernel.get_default_block(), |occupancy| occupancy.block);
    let block = kernel.required_block.map_or(vec![block_size], Vec::from);
    let thread_count = block.iter().fold(WORKGROUP_COUNT, |thread_count, &extent| thread_count.saturating_mul(extent));
    let mut lines = vec![
        "# A draft: set the sizes and values, and add the expected outputs.".into(),
        format!("{key} = {}", Value::from(path.to_string_lossy().as_ref())),
        format!("kernel = {}", Value::from(name)),
    ];
    lines.extend((!flags.is_empty()).then(|| format!("flags = {}", Value::from(flags.to_vec()))));
    lines.push(format!("grid = [{WORKGROUP_COUNT}]\nblock = {block:?}"));
    lines.push(format!(
        "dynamic_lds = {}  # bytes of `extern __shared__` memory\n",
        kernel.dynamic_lds_bytes.unwrap_or(0)
    ));
    let mut text = lines.join("\n");
    for (index, parameter) in list_parameters(kernel).iter().enumerate() {
        // Compilers add suffixes such as `.coerce`.
        let name = parameter
            .metadata
            .name
            .as_deref()
            .and_then(|name| name.split('.').next())
            .filter(|base_name| !base_name.is_empty());
        let name = name.map_or_else(|| format!("arg{index}"), str::to_owned);
        _ = write!(text, "\n[[arg]]\nname = {}\n{}\n", Value::from(name), format_entry(parameter, thread_count));
    }
    text
}

fn format_entry(parameter: &Parameter, thread_count: u32) -> String {
    let size = MAX_ARGUMENT_BYTES.min(parameter.metadata.size as usize);
    let declared_element = parameter.get_element_types().first().copied();
    let format_type_line = |fallback: ElementType| match declared_element {
        Some(element) => format!("type = \"{element}\""),
        None => format!("type = \"{fallback}\"  # a guess: the kernel does not declare its type"),
    };
    let declared = parameter.declared_type.as_ref();
    if parameter.is_pointer().unwrap_or(size == size_of::<u64>()) {
        let lane_count = declared.map_or(1, |declared| declared.lane_count);
        let buffer = format!("{}\nlen = {}", format_type_line(ElementType::F32), thread_count as usize * lane_count);
        return match declared.is_some_and(|declared| declared.text.contains("const")) {
            true => buffer + "\nfill = \"random\"",
            false => {
                buffer
                    + "\nfill = 0  # omit for a write-only buffer, which is then initialized with poison values\n# expect = { expr = \"...\", rtol = 1e-6 }"
            }
        };
    }
    let integers = [ElementType::I8, ElementType::I16, ElementType::I32, ElementType::I64];
    let element =
        declared_element.or(integers.into_iter().find(|integer| integer.get_size() == size)).unwrap_or(ElementType::U8);
    let value = match size / element.get_size() {
        1 if element.is_float() => "1.0".into(),
        // An integer parameter is usually the element count.
        1 if size >= 4 => thread_count.to_string(),
        1 => "1".into(),
        _ if declared_element.is_none() => {
            format!("{:?}  # a struct: write an [[arg.field]] for each member instead", vec![0; size])
        }
        count => format!("{:?}", vec![1; count]),
    };
    format!("{}\nvalue = {value}", format_type_line(element))
}
