//! The 64-bit little-endian ELF structure that AMDGPU code objects and cubins share.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, SymbolTable};

use crate::error::{Inconsistency, ReadContext, ReadError};

pub(crate) type Header = FileHeader64<LE>;

pub(crate) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub sections: SectionTable<'a, Header>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8], format_name: &'static str) -> Result<Self, ReadError> {
        let header = Header::parse(bytes).with_read_context(0, format_name)?;
        let sections = header.sections(LE, bytes).with_read_context(header.e_shoff.get(LE), format_name)?;
        if sections.is_empty() {
            return Err(ReadError::from_inconsistency(0, format_name, Inconsistency::NoSectionTable));
        }
        // Only the first header may be null. A file with a zeroed tail would otherwise parse, with no notes and no
        // symbols.
        let is_corrupt = |section: &SectionHeader64<LE>| {
            section.sh_type(LE) == elf::SHT_NULL || sections.section_name(LE, section).is_err()
        };
        if sections.iter().skip(1).any(is_corrupt) {
            return Err(ReadError::from_inconsistency(
                header.e_shoff.get(LE),
                format_name,
                Inconsistency::InvalidSectionTable,
            ));
        }
        Ok(Self { bytes, header, sections })
    }

    pub fn is_linked(&self) -> bool {
        self.header.e_type.get(LE) != elf::ET_REL
    }

    pub fn find_section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections.section_by_name(LE, name.as_bytes())?.1.data(LE, self.bytes).ok()
    }

    pub fn read_section(&self, section: &SectionHeader64<LE>) -> Result<&'a [u8], ReadError> {
        section.data(LE, self.bytes).with_read_context(section.sh_offset(LE), "a section")
    }

    /// The symbol table of type `sh_type`; empty if there is none.
    pub fn read_symbol_table(&self, sh_type: elf::SectionType) -> Result<SymbolTable<'a, Header>, ReadError> {
        self.sections
            .symbols(LE, self.bytes, sh_type)
            .with_read_context(self.header.e_shoff.get(LE), "the symbol table")
    }

    /// File offset of `part`, which must be a slice of this file.
    pub fn get_file_offset(&self, part: &[u8]) -> u64 {
        part.as_ptr().addr().saturating_sub(self.bytes.as_ptr().addr()) as u64
    }
}
