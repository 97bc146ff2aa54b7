//! Joins each kernel's metadata to its descriptor and its machine code.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashMapExt};
use object::LittleEndian as LE;
use object::elf;
use object::read::elf::Sym;

use super::image::{STT_AMDGPU_HSA_KERNEL, get_symbol_name};
use super::{CodeObject, Descriptor, FORMAT_NAME, SymbolKind, dynamic_lds, metadata, metadata_v2};
use crate::error::{Inconsistency, ReadError};
use crate::interner::Interner;
use crate::kernel::{KernelHandle, KernelMetadata, WorkgroupMode};

use crate::reader::Reader;

/// The descriptors and functions that the symbol table defines.
struct KernelSymbols<'a> {
    /// Indexed by kernel symbol.
    descriptors: HashMap<&'a str, Descriptor>,
    /// Start address and size of each function, sorted by address.
    functions: Vec<(u64, u64)>,
    /// In a relocatable object a descriptor's entry offset is unresolved, so the function is looked up by name.
    unlinked_entries: HashMap<&'a str, u64>,
}

/// The kernels of a code object, parsed on first use.
#[derive(Default)]
pub(super) struct KernelCache {
    kernels: OnceLock<Vec<KernelHandle>>,
    indices_by_symbol: OnceLock<HashMap<Arc<str>, usize>>,
}

impl<'a> CodeObject<'a> {
    /// The kernels, in the order of the metadata. They are parsed once.
    pub fn read_kernels(&self) -> Result<&[KernelHandle], ReadError> {
        match self.kernel_cache.kernels.get() {
            Some(kernels) => Ok(kernels),
            None => self.read_kernels_with(&Interner::default()),
        }
    }

    /// `None` if no kernel has `symbol`, or if [`Self::read_kernels`] fails.
    pub fn find_kernel(&self, symbol: &str) -> Option<&KernelHandle> {
        let kernels = self.read_kernels().ok()?;
        let index_kernels = || kernels.iter().map(|kernel| kernel.metadata.symbol.clone()).zip(0..).collect();
        Some(&kernels[*self.kernel_cache.indices_by_symbol.get_or_init(index_kernels).get(symbol)?])
    }

    /// [`Self::read_kernels`], sharing names and argument lists through `interner`.
    pub(crate) fn read_kernels_with(&self, interner: &Interner) -> Result<&[KernelHandle], ReadError> {
        if let Some(kernels) = self.kernel_cache.kernels.get() {
            return Ok(kernels);
        }
        // Parsing runs rayon jobs, one of which may call this function, so it must not run inside `get_or_init`.
        let kernels = self.parse_kernels(interner)?;
        Ok(self.kernel_cache.kernels.get_or_init(|| kernels))
    }

    fn parse_kernels(&self, interner: &Interner) -> Result<Vec<KernelHandle>, ReadError> {
        let template = KernelMetadata {
            arch: self.target_id.arch.clone(),
            features: self.target_id.features.clone(),
            producer: self.read_producer().map(Into::into),
            ..KernelMetadata::default()
        };
        let symbol_index = self.index_symbols()?;
        interner.demangle_all(symbol_index.descriptors.keys().copied());
        let read_note = if self.version == 2 { metadata_v2::read_kernels } else { metadata::read_kernels };
        let mut kernels = Vec::with_capacity(symbol_index.descriptors.len());
        for note in &self.metadata {
            read_note(note, &template, interner, &mut kernels)
                .map_err(|error| error.with_base_offset(self.elf.get_file_offset(note)))?;
        }
        // A compiler also lists every kernel in the metadata, which is checked against the descriptors below.
        if template.producer.is_none() || kernels.is_empty() || kernels.len() < symbol_index.descriptors.len() {
            self.check_descriptor_count(symbol_index.descriptors.len())?;
            if self.metadata.is_empty()
                && symbol_index.descriptors.is_empty()
                && symbol_index.functions.is_empty()
                && self.has_code()
            {
                return Err(ReadError::from_inconsistency(0, FORMAT_NAME, Inconsistency::CodeWithoutSymbols));
            }
        }
        if kernels.len() < symbol_index.descriptors.len() {
            add_kernels_without_metadata(&symbol_index, &template, interner, &mut kernels);
        }
        kernels.into_iter().map(|metadata| self.create_handle(metadata, &symbol_index)).collect()
    }

    /// Whether the symbol table defines functions other than kernels.
    pub fn has_device_functions(&self) -> Result<bool, ReadError> {
        let function_count = self.read_symbols()?.iter().filter(|symbol| symbol.kind == SymbolKind::Function).count();
        Ok(function_count > self.index_symbols()?.descriptors.len())
    }

    fn index_symbols(&self) -> Result<KernelSymbols<'a>, ReadError> {
        let table = self.read_first_symbol_table([elf::SHT_DYNSYM, elf::SHT_SYMTAB])?;
        let mut symbol_index =
            KernelSymbols { descriptors: HashMap::new(), functions: Vec::new(), unlinked_entries: HashMap::new() };
        for symbol in table.iter() {
            let Some((address, offset)) = self.locate_symbol(symbol) else { continue };
            let reader = Reader::new(self.as_bytes(), "a kernel descriptor").with_position(offset);
            let size = symbol.st_size(LE);
            match symbol.st_type() {
                elf::STT_FUNC => symbol_index.functions.push((address, size)),
                elf::STT_OBJECT if size == Descriptor::SIZE || size == 0 => {
                    if let Some(kernel) = get_symbol_name(&table, symbol).and_then(|name| name.strip_suffix(".kd")) {
                        symbol_index.descriptors.insert(kernel, Descriptor::parse(reader, address)?);
                    }
                }
                STT_AMDGPU_HSA_KERNEL => {
                    let descriptor = Descriptor::parse_v2(reader, address)?;
                    let header = descriptor.kernel_code_entry_byte_offset.cast_unsigned();
                    symbol_index.functions.push((address.wrapping_add(header), size.saturating_sub(header)));
                    symbol_index.descriptors.insert(get_symbol_name(&table, symbol).unwrap_or_default(), descriptor);
                }
                _ => {}
            }
        }
        symbol_index.functions.sort_unstable();
        if !self.is_linked() && self.version > 2 {
            let code = self.read_symbols()?.into_iter().filter(|symbol| symbol.kind != SymbolKind::Data);
            symbol_index.unlinked_entries = code.map(|symbol| (symbol.name, symbol.address)).collect();
        }
        Ok(symbol_index)
    }

    /// Finds the descriptor and the code of `kernel`, and completes its metadata from them.
    fn create_handle(
        &self,
        mut kernel: KernelMetadata,
        symbol_index: &KernelSymbols,
    ) -> Result<KernelHandle, ReadError> {
        let Some(&descriptor) = symbol_index.descriptors.get(&*kernel.symbol) else {
            let offset = self.metadata.first().map_or(0, |note| self.elf.get_file_offset(note));
            let inconsistency = Inconsistency::MissingDescriptor { symbol: kernel.symbol.to_string() };
            return Err(ReadError::from_inconsistency(offset, FORMAT_NAME, inconsistency));
        };
        let entry = match symbol_index.unlinked_entries.get(&*kernel.symbol) {
            Some(&entry) => entry,
            None => descriptor.address.wrapping_add_signed(descriptor.kernel_code_entry_byte_offset),
        };
        kernel.code_bytes = self.compute_code_size(entry, &symbol_index.functions);
        kernel.denormal_mode = Some(descriptor.get_denormal_mode());
        kernel.lds_bytes.get_or_insert(descriptor.group_segment_fixed_size);
        kernel.scratch_bytes.get_or_insert(descriptor.private_segment_fixed_size);
        if let Some(target) = self.target_id.get_target() {
            kernel.allocated_vgprs = Some(descriptor.get_allocated_vgprs(target));
            kernel.allocated_sgprs = descriptor.get_allocated_sgprs(target);
            let mut wave_size = target.limits.wave_size;
            if target.family.is_rdna() {
                kernel.mode = Some(if descriptor.is_wgp_mode() { WorkgroupMode::Wgp } else { WorkgroupMode::Cu });
                wave_size = if descriptor.is_wave32() { 32 } else { 64 };
            }
            kernel.wave_size.get_or_insert(wave_size);
        }
        let mut handle = KernelHandle { metadata: kernel, entry, descriptor };
        handle.metadata.uses_dynamic_lds = dynamic_lds::detect_dynamic_lds(self, &handle);
        Ok(handle)
    }

    /// A function of hand-written assembly often has size 0; it then extends to the next function.
    fn compute_code_size(&self, entry: u64, functions: &[(u64, u64)]) -> Option<u64> {
        let next_index = functions.partition_point(|&(start, _)| start <= entry);
        match functions[..next_index].last() {
            Some(&(start, size)) if start == entry && size > 0 => Some(size),
            _ => {
                let to_section_end = self.get_code_at(entry)?.len() as u64;
                Some(functions.get(next_index).map_or(to_section_end, |(next, _)| to_section_end.min(next - entry)))
            }
        }
    }
}

/// Adds the kernels that have a descriptor and no metadata, as in assembly without a metadata block.
fn add_kernels_without_metadata(
    symbol_index: &KernelSymbols,
    template: &KernelMetadata,
    interner: &Interner,
    kernels: &mut Vec<KernelMetadata>,
) {
    let mut remaining = symbol_index.descriptors.clone();
    for kernel in kernels.iter() {
        remaining.remove(&*kernel.symbol);
    }
    let mut remaining: Vec<_> = remaining.into_iter().collect();
    remaining.sort_unstable_by_key(|(symbol, descriptor)| (descriptor.address, *symbol));
    kernels.extend(remaining.into_iter().map(|(symbol, _)| {
        let (symbol, name) = interner.intern_symbol(symbol);
        KernelMetadata { symbol, name, ..template.clone() }
    }));
}
