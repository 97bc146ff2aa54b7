//! Source lines for machine code, from a code object's DWARF.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{EndianSlice, LittleEndian};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::SourceLocation;
use crate::amdgpu::CodeObject;
use crate::demangle::demangle;
use crate::error::ReadError;

/// A source location and the function that contains it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The path in the debug info, joined to the compiler's working directory.
    pub file: Arc<str>,
    /// 0 for code that the compiler generated, or merged from several lines.
    pub line: u32,
    pub column: u32,
    pub function: Option<String>,
}

impl Frame {
    /// `None` for code without a source line.
    pub fn to_location(&self) -> Option<SourceLocation> {
        let column = (self.column > 0).then_some(self.column);
        (self.line > 0).then(|| SourceLocation { file: self.file.clone(), line: self.line, column })
    }
}

/// Parses on demand and is not `Sync`: create one per thread.
pub struct LineTable<'a> {
    context: addr2line::Context<EndianSlice<'a, LittleEndian>>,
}

impl<'a> LineTable<'a> {
    /// `None` if the code object has no usable line tables.
    pub fn new(object: &CodeObject<'a>) -> Option<Self> {
        Some(Self { context: addr2line::Context::from_dwarf(load_dwarf(object)?).ok()? })
    }

    /// The inline stack at `address`: the instruction's location, then each inlined call site, ending in the kernel.
    pub fn find_frames(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        let Ok(mut frame_iter) = self.context.find_frames(address).skip_all_loads() else { return frames };
        while let Ok(Some(frame)) = frame_iter.next() {
            let Some(addr2line::Location { file: Some(file), line, column }) = frame.location else { continue };
            let function = frame.function.and_then(|function| Some(demangle(&function.raw_name().ok()?)));
            frames.push(Frame { file: file.into(), line: line.unwrap_or(0), column: column.unwrap_or(0), function });
        }
        frames
    }
}

fn load_dwarf<'a>(object: &CodeObject<'a>) -> Option<gimli::Dwarf<EndianSlice<'a, LittleEndian>>> {
    // In a relocatable object, the addresses in debug info are unresolved.
    object.find_section(".debug_line").filter(|_| object.is_linked())?;
    let load_section =
        |id: gimli::SectionId| EndianSlice::new(object.find_section(id.name()).unwrap_or(&[]), LittleEndian);
    gimli::Dwarf::load(|id| Ok::<_, ReadError>(load_section(id))).ok()
}

/// The MD5 that DWARF 5 records for each source file of a code object.
#[derive(Debug, Default)]
pub struct SourceChecksums(Vec<(PathBuf, [u8; 16])>);

impl SourceChecksums {
    pub fn from_code_object(object: &CodeObject) -> Self {
        let mut checksums = Vec::new();
        let Some(dwarf) = load_dwarf(object) else { return Self(checksums) };
        let mut unit_headers = dwarf.units();
        while let Ok(Some(unit_header)) = unit_headers.next() {
            let Ok(unit) = dwarf.unit(unit_header) else { continue };
            let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { continue };
            for file in header.file_names().iter().filter(|file| header.file_has_md5() && *file.md5() != [0; 16]) {
                let names = file.directory(header).into_iter().chain([file.path_name()]);
                let parts =
                    unit.comp_dir.into_iter().chain(names.filter_map(|name| dwarf.attr_string(&unit, name).ok()));
                checksums.push((parts.map(|part| part.to_string_lossy().into_owned()).collect(), *file.md5()));
            }
        }
        Self(checksums)
    }

    /// Whether `contents` equal those of `file` at compile time; `None` if no checksum was recorded.
    pub fn verify_contents(&self, file: &Path, contents: &[u8]) -> Option<bool> {
        let (_, expected) = self.0.iter().find(|(path, _)| path == file)?;
        // Converting line endings does not change line numbers.
        let unix_text = String::from_utf8_lossy(contents).replace("\r\n", "\n");
        let windows_text = unix_text.replace('\n', "\r\n");
        Some(
            [contents, unix_text.as_bytes(), windows_text.as_bytes()]
                .iter()
                .any(|text| Md5::digest(text)[..] == *expected),
        )
    }
}
