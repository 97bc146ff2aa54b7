//! Detects kernels that are missing because the symbol table is corrupt.
//!
//! A kernel without metadata is identified only by the symbol of its descriptor, so descriptors are also counted
//! without symbols.

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{SectionHeader, Sym};

use super::image::get_symbol_name;
use super::{CodeObject, Descriptor, FORMAT_NAME};
use crate::error::{Inconsistency, ReadError};
use crate::reader::Reader;

const ENTRY_ALIGNMENT: u64 = 256;
const R_AMDGPU_REL64: elf::RelocationType = elf::RelocationType(5);

impl CodeObject<'_> {
    /// Fails if the code object appears to hold more descriptors than the `symbol_count` that have symbols.
    pub(super) fn check_descriptor_count(&self, symbol_count: usize) -> Result<(), ReadError> {
        let table = self.elf.read_symbol_table(elf::SHT_SYMTAB)?;
        let globals = table.iter().filter(|symbol| symbol.st_bind() != elf::STB_LOCAL && !symbol.is_undefined(LE));
        let named_count =
            globals.filter(|symbol| get_symbol_name(&table, symbol).is_some_and(|name| name.ends_with(".kd"))).count();
        let unnamed_count =
            if self.is_linked() { self.count_plausible_descriptors()? } else { self.count_entry_relocations() };
        let descriptor_count = named_count.max(unnamed_count);
        if descriptor_count > symbol_count {
            let inconsistency = Inconsistency::MissingDescriptorSymbols { symbol_count, descriptor_count };
            return Err(ReadError::from_inconsistency(0, FORMAT_NAME, inconsistency));
        }
        Ok(())
    }

    pub(super) fn has_code(&self) -> bool {
        self.elf
            .sections
            .iter()
            .any(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR) && section.sh_size(LE) > 0)
    }

    /// Counts the slots of `.rodata` that, parsed as descriptors, point to an aligned code address.
    fn count_plausible_descriptors(&self) -> Result<usize, ReadError> {
        let Some((_, rodata)) = self.elf.sections.section_by_name(LE, b".rodata") else { return Ok(0) };
        let bytes = self.elf.read_section(rodata)?;
        let parse_slot = |offset: u64| {
            Descriptor::parse(Reader::new(bytes, "").with_position(offset), rodata.sh_addr(LE).wrapping_add(offset))
                .ok()
        };
        let is_plausible = |descriptor: &Descriptor| {
            let entry = descriptor.address.wrapping_add_signed(descriptor.kernel_code_entry_byte_offset);
            descriptor.compute_pgm_rsrc1 != 0
                && entry.is_multiple_of(ENTRY_ALIGNMENT)
                && self.get_code_at(entry).is_some()
        };
        Ok((0..bytes.len() as u64)
            .step_by(Descriptor::SIZE as usize)
            .filter_map(parse_slot)
            .filter(is_plausible)
            .count())
    }

    /// In a relocatable object, each descriptor refers to its kernel's code through one relocation.
    fn count_entry_relocations(&self) -> usize {
        let entries = self
            .find_section(".rela.rodata")
            .and_then(|bytes| object::slice_from_all_bytes::<elf::Rela64<LE>>(bytes).ok());
        entries.unwrap_or_default().iter().filter(|entry| entry.r_type(LE, false) == R_AMDGPU_REL64).count()
    }
}
