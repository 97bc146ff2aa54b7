//! The generated translation unit that is passed to the compiler.
//!
//! It includes a source file by absolute path instead of copying its text. The compiler therefore reads the file
//! itself, resolves includes relative to its directory, and reports the user's file and line in diagnostics and line
//! tables.

use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

use crate::{Error, Source};

pub(crate) const FILE_NAME: &str = "regscope_unit.hip";

/// The file names that `#line` directives assign to generated text.
const PREAMBLE_NAME: &str = "preamble";
const INSTANCE_NAME: &str = "instance";

const MARKER_PREFIX: &str = "__regscope_instance_";

/// Generates the translation unit. Diagnostics attribute any text appended to it to the file `instance`.
pub(crate) fn generate_source(source: &Source) -> Result<String, Error> {
    Ok(format!("{}\n\n#line 1 {INSTANCE_NAME:?}\n", generate_body(source)?))
}

/// Generates text that consists of `preamble`, followed by `source`.
pub(crate) fn generate_with_preamble(preamble: &str, source: &Source) -> Result<String, Error> {
    Ok(format!("#line 1 {PREAMBLE_NAME:?}\n{preamble}\n{}", generate_body(source)?))
}

/// The file names that `#line` directives can introduce in the translation unit of `source`.
pub(crate) fn list_virtual_file_names(source: &Source) -> [&Path; 3] {
    [Path::new(PREAMBLE_NAME), Path::new(INSTANCE_NAME), source.get_name()]
}

fn generate_body(source: &Source) -> Result<String, Error> {
    match source {
        Source::File(path) => format_include_directive(path),
        Source::Text { name, text } => Ok(format!("#line 1 {name:?}\n{}", text.trim_start_matches('\u{feff}'))),
    }
}

/// `#include` has no escape sequences, so the path must not contain the closing delimiter.
fn format_include_directive(path: &Path) -> Result<String, Error> {
    let absolute = std::path::absolute(path).map_err(Error::for_path(path))?;
    match absolute.to_str().filter(|name| !name.contains(['\n', '\r'])) {
        Some(name) if !name.contains('"') => Ok(format!("#include \"{name}\"")),
        Some(name) if !name.contains('>') => Ok(format!("#include <{name}>")),
        _ => Err(Error::InvalidIncludePath(path.to_owned())),
    }
}

/// Generates variables that hold the address of each of `instances`, which makes an offline compiler instantiate them
/// as a name expression does in hiprtc.
pub(crate) fn generate_instance_markers(instances: &[String]) -> String {
    let format_marker = |(index, instance): (usize, &String)| {
        let instance = instance.trim_start_matches('&');
        format!("extern \"C\" {{ __device__ const void* {MARKER_PREFIX}{index} = (const void*)&{instance}; }}\n")
    };
    instances.iter().enumerate().map(format_marker).collect()
}

/// Returns the symbol of the kernel whose address is stored in marker variable `index`.
pub(crate) fn find_instance_symbol(code: &[u8], index: usize) -> Option<String> {
    let file = object::File::parse(code).ok()?;
    let marker = file.symbol_by_name(&format!("{MARKER_PREFIX}{index}"))?;
    let is_at_marker = |(offset, _): &(u64, _)| *offset == marker.address();
    let kernel = if file.dynamic_symbols().next().is_none() {
        // A cubin: relocations belong to a section and reference the kernel's symbol.
        let (_, relocation) = file.section_by_index(marker.section_index()?).ok()?.relocations().find(is_at_marker)?;
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        file.symbol_by_index(index).ok()?
    } else {
        let (_, relocation) = file.dynamic_relocations()?.find(is_at_marker)?;
        match relocation.target() {
            RelocationTarget::Symbol(index) => file.dynamic_symbols().find(|symbol| symbol.index() == index)?,
            _ => file.symbols().find(|symbol| {
                symbol.kind() == SymbolKind::Text && symbol.address() == relocation.addend().cast_unsigned()
            })?,
        }
    };
    Some(kernel.name().ok()?.to_owned())
}
