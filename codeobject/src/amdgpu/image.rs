//! The memory image of a code object: segments, symbols, relocations and machine code.

use object::LittleEndian as LE;
use object::elf::{self, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, Sym, SymbolTable};
use object::{SectionIndex, SymbolIndex};

use super::{CodeObject, FORMAT_NAME};
use crate::elf::Header;
use crate::error::{Inconsistency, ReadContext, ReadError};
use crate::kernel::KernelHandle;

/// The type of a kernel's symbol in code object v2.
pub(super) const STT_AMDGPU_HSA_KERNEL: elf::SymbolType = elf::SymbolType(10);

#[derive(Debug, Clone, Copy)]
pub struct Segment<'a> {
    pub address: u64,
    /// Size in memory. The bytes after `data` are zero.
    pub size: u64,
    pub data: &'a [u8],
    pub is_writable: bool,
    pub is_executable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data,
    Label,
}

#[derive(Debug, Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
}

/// A relocation that the loader applies.
#[derive(Debug, Clone, Copy)]
pub struct Relocation<'a> {
    pub address: u64,
    /// `R_AMDGPU_*`.
    pub r_type: u32,
    pub addend: i64,
    /// Empty for a relocation that has no symbol.
    pub symbol_name: &'a str,
    /// `None` unless this code object defines the symbol.
    pub symbol_address: Option<u64>,
}

impl<'a> CodeObject<'a> {
    pub fn read_segments(&self) -> Result<Vec<Segment<'a>>, ReadError> {
        let offset = self.elf.header.e_phoff.get(LE);
        let headers =
            self.elf.header.program_headers(LE, self.as_bytes()).with_read_context(offset, "the segment table")?;
        let load_headers = headers.iter().filter(|header| header.p_type(LE) == elf::PT_LOAD);
        load_headers
            .map(|header| {
                let data = header.data(LE, self.as_bytes());
                Ok(Segment {
                    address: header.p_vaddr(LE),
                    size: header.p_memsz(LE),
                    data: data.map_err(|()| {
                        ReadError::from_inconsistency(header.p_offset(LE), FORMAT_NAME, Inconsistency::TruncatedSegment)
                    })?,
                    is_writable: header.p_flags(LE).contains(elf::PF_W),
                    is_executable: header.p_flags(LE).contains(elf::PF_X),
                })
            })
            .collect()
    }

    /// The defined symbols, including local ones unless the code object is stripped.
    pub fn read_symbols(&self) -> Result<Vec<Symbol<'a>>, ReadError> {
        let table = self.read_first_symbol_table([elf::SHT_SYMTAB, elf::SHT_DYNSYM])?;
        let symbols = table.iter().filter_map(|symbol| {
            let kind = match symbol.st_type() {
                elf::STT_FUNC | STT_AMDGPU_HSA_KERNEL => SymbolKind::Function,
                elf::STT_OBJECT => SymbolKind::Data,
                elf::STT_NOTYPE => SymbolKind::Label,
                _ => return None,
            };
            let (address, _) = self.locate_symbol(symbol)?;
            Some(Symbol { name: get_symbol_name(&table, symbol)?, address, size: symbol.st_size(LE), kind })
        });
        Ok(symbols.collect())
    }

    pub fn read_relocations(&self) -> Result<Vec<Relocation<'a>>, ReadError> {
        let symbols = self.elf.read_symbol_table(elf::SHT_DYNSYM)?;
        let mut relocations = Vec::new();
        for section in self.elf.sections.iter().filter(|section| section.sh_flags(LE).contains(elf::SHF_ALLOC)) {
            let table =
                section.rela(LE, self.as_bytes()).with_read_context(section.sh_offset(LE), "a relocation table")?;
            relocations.extend(table.into_iter().flat_map(|(entries, _)| entries).map(|entry| {
                let symbol = symbols.symbol(SymbolIndex(entry.r_sym(LE, false) as usize)).ok();
                Relocation {
                    address: entry.r_offset(LE),
                    r_type: entry.r_type(LE, false).0,
                    addend: entry.r_addend(LE),
                    symbol_name: symbol.and_then(|symbol| get_symbol_name(&symbols, symbol)).unwrap_or_default(),
                    symbol_address: symbol.and_then(|symbol| Some(self.locate_symbol(symbol)?.0)),
                }
            }));
        }
        Ok(relocations)
    }

    /// The machine code from `address` to the end of its section.
    pub fn get_code_at(&self, address: u64) -> Option<&'a [u8]> {
        self.elf.sections.iter().filter(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR)).find_map(
            |section| {
                let start = usize::try_from(address.checked_sub(self.get_section_address(section))?).ok()?;
                self.elf.read_section(section).ok()?.get(start..).filter(|code| !code.is_empty())
            },
        )
    }

    /// The machine code of `kernel`, without its callees.
    pub fn get_kernel_code(&self, kernel: &KernelHandle) -> Option<&'a [u8]> {
        self.get_code_at(kernel.entry)?.get(..usize::try_from(kernel.metadata.code_bytes?).ok()?)
    }

    pub(super) fn read_first_symbol_table(
        &self,
        [first, second]: [elf::SectionType; 2],
    ) -> Result<SymbolTable<'a, Header>, ReadError> {
        let table = self.elf.read_symbol_table(first)?;
        if table.is_empty() { self.elf.read_symbol_table(second) } else { Ok(table) }
    }

    /// A defined symbol's address, and its offset in the file.
    pub(super) fn locate_symbol(&self, symbol: &Sym64<LE>) -> Option<(u64, u64)> {
        let section = self.elf.sections.section(SectionIndex(symbol.st_shndx(LE).0.into())).ok()?;
        let base = if self.is_linked() { section.sh_addr(LE) } else { 0 };
        let section_offset = symbol.st_value(LE).checked_sub(base)?;
        Some((
            self.get_section_address(section).checked_add(section_offset)?,
            section.sh_offset(LE).checked_add(section_offset)?,
        ))
    }

    fn get_section_address(&self, section: &SectionHeader64<LE>) -> u64 {
        if self.is_linked() { section.sh_addr(LE) } else { section.sh_offset(LE) }
    }
}

pub(super) fn get_symbol_name<'a>(table: &SymbolTable<'a, Header>, symbol: &Sym64<LE>) -> Option<&'a str> {
    str::from_utf8(table.symbol_name(LE, symbol).ok()?).ok()
}
