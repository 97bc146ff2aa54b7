//! NVIDIA cubins.
//!
//! The format is undocumented. A kernel's resource usage is in `.nv.info` sections, as a list of attributes whose names
//! `cuobjdump -elf` prints; `cargo xtask oracle metadata` tests this parser against that tool.

pub mod sass;
mod spills;

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use object::LittleEndian as LE;
use object::elf::{self, SectionHeader64, Sym64};
use object::read::elf::{SectionHeader, Sym};

use crate::argument::Argument;
use crate::elf::Elf;
use crate::error::{Inconsistency, ReadContext, ReadError};
use crate::interner::Interner;
use crate::kernel::KernelMetadata;
use crate::reader::Reader;
use crate::target::Target;

/// In `st_other`: the function is a kernel.
const STO_CUDA_ENTRY: u8 = 0x10;
/// Attribute format with a 16-bit size followed by the value. Every other format has a 2-byte value in place of the
/// size.
const EIFMT_SVAL: u8 = 4;

const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_REQNTID: u8 = 0x10;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_KPARAM_INFO: u8 = 0x17;
const EIATTR_CBANK_PARAM_SIZE: u8 = 0x19;
const EIATTR_REGCOUNT: u8 = 0x2f;
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;
const EICOMPAT_ATTR_CUDA_ACCELERATOR_TARGET: u8 = 0x09;

/// The stack size of a kernel that recurses or calls through a pointer.
const UNKNOWN_STACK_SIZE: u32 = u32::MAX;

/// `arch` is the architecture that an enclosing fat binary records, which takes precedence over that of the ELF header.
pub(crate) fn read_kernels(
    bytes: &[u8],
    arch: Option<&str>,
    interner: &Interner,
) -> Result<Vec<KernelMetadata>, ReadError> {
    let elf = Elf::parse(bytes, "the cubin")?;
    let sections: HashMap<&[u8], &SectionHeader64<LE>> = elf
        .sections
        .iter()
        .filter_map(|section| Some((elf.sections.section_name(LE, section).ok()?, section)))
        .collect();
    let find_section = |prefix: &str, symbol: &str| sections.get([prefix, symbol].concat().as_bytes()).copied();

    let (sm, suffix) = read_architecture(&elf, find_section(".nv.compat", ""))?;
    let arch = arch.map_or_else(|| format!("sm_{sm}{suffix}").into(), Arc::<str>::from);
    // From sm_90 on, the linker puts the system's reserved bytes at the start of a kernel's shared memory.
    let reserved_bytes = if sm >= 90 && elf.is_linked() { 1024 } else { 0 };

    let mut attribute_values = HashMap::new();
    visit_attributes(&elf, find_section(".nv.info", ""), |attribute, mut value| {
        if matches!(attribute, EIATTR_REGCOUNT | EIATTR_MIN_STACK_SIZE) {
            attribute_values.insert((attribute, value.read_u32()? as usize), value.read_u32()?);
        }
        Ok(())
    })?;

    let symbols = elf.read_symbol_table(elf::SHT_SYMTAB)?;
    let is_function = |symbol: &&Sym64<LE>| symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(LE);
    let is_kernel = |symbol: &Sym64<LE>| is_function(&symbol) && symbol.st_other().0 & STO_CUDA_ENTRY != 0;
    // Address ranges of device functions, by section index.
    let mut functions: HashMap<u16, Vec<Range<u64>>> = HashMap::new();
    for function in symbols.iter().filter(|symbol| is_function(symbol) && !is_kernel(symbol)) {
        let start = function.st_value(LE);
        functions.entry(function.st_shndx(LE).0).or_default().push(start..start.saturating_add(function.st_size(LE)));
    }
    // Pairs of symbol indices, interleaved with negative markers.
    let call_graph = find_section(".nv.callgraph", "").map_or(Ok(&[][..]), |section| elf.read_section(section))?;
    let calls = call_graph.as_chunks::<4>().0.as_chunks::<2>().0.iter().map(|pair| pair.map(u32::from_le_bytes));
    // The driver supplies `vprintf` and similar functions, which spill no registers of the user's code.
    let is_user_function = |callee: u32| {
        symbols
            .symbol(object::SymbolIndex(callee as usize))
            .is_ok_and(|symbol| !symbol.is_undefined(LE) || !elf.is_linked())
    };
    let callers: HashSet<usize> =
        calls.filter(|&[_, callee]| is_user_function(callee)).map(|[caller, _]| caller as usize).collect();
    let mut kernels = Vec::new();
    for (index, elf_symbol) in symbols.enumerate().filter(|(_, symbol)| is_kernel(symbol)) {
        let mangled = symbols.symbol_name(LE, elf_symbol).with_read_context(0, "a symbol's name")?;
        let mangled = str::from_utf8(mangled).with_read_context(0, "a symbol's name")?;
        let text = find_section(".text.", mangled);
        let stack_size = attribute_values.get(&(EIATTR_MIN_STACK_SIZE, index.0)).copied();
        let shared_bytes = find_section(".nv.shared.", mangled).map_or(0, |section| section.sh_size(LE));
        let (symbol, name) = interner.intern_symbol(mangled);
        let mut kernel = KernelMetadata {
            arch: arch.clone(),
            symbol,
            name,
            // Old cubins have the count only in the top byte of the code section's `sh_info`.
            vgprs: attribute_values
                .get(&(EIATTR_REGCOUNT, index.0))
                .copied()
                .or(text.map(|text| text.sh_info(LE) >> 24)),
            scratch_bytes: stack_size.filter(|&bytes| bytes != UNKNOWN_STACK_SIZE),
            dynamic_stack: stack_size.map(|bytes| bytes == UNKNOWN_STACK_SIZE),
            lds_bytes: u32::try_from(shared_bytes.saturating_sub(reserved_bytes)).ok(),
            wave_size: Some(32),
            max_block: Some(Target::MAX_BLOCK),
            code_bytes: text.map(|text| text.sh_size(LE)),
            kernarg_bytes: Some(0),
            ..KernelMetadata::default()
        };
        read_launch_attributes(&elf, find_section(".nv.info.", mangled), &mut kernel, interner)?;
        let code = spills::KernelCode {
            bytes: text.map_or(Ok(&[][..]), |text| elf.read_section(text))?,
            local_callees: functions.get(&elf_symbol.st_shndx(LE).0).map_or(&[], Vec::as_slice),
            has_external_callees: callers.contains(&index.0),
        };
        kernel.annotated_spills = spills::read_spills(&elf, find_section(".nv.info.", mangled), &code, &kernel)?;
        // Where a module declares dynamic shared memory, each of its kernels has a section, even if it is empty.
        let may_be_dynamic = kernel.lds_bytes == Some(0) && find_section(".nv.shared.", mangled).is_some();
        kernel.uses_dynamic_lds =
            Some(may_be_dynamic && sass::contains_operation(code.bytes, sass::Operation::SharedAccess));
        kernels.push(kernel);
    }
    let code_section_count =
        elf.sections.iter().filter(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR)).count();
    if kernels.is_empty() && functions.len() < code_section_count {
        return Err(ReadError::from_inconsistency(0, "the cubin", Inconsistency::CodeWithoutSymbols));
    }
    // Only kernels have a constant bank for their parameters.
    let bank_count = sections.keys().filter(|name| name.starts_with(b".nv.constant0.")).count();
    if kernels.len() < bank_count {
        let inconsistency = Inconsistency::MissingKernelSymbols { bank_count, symbol_count: kernels.len() };
        return Err(ReadError::from_inconsistency(0, "the cubin", inconsistency));
    }
    Ok(kernels)
}

/// The SM version, and the suffix `a` if the code is architecture-specific.
fn read_architecture(elf: &Elf, compat: Option<&SectionHeader64<LE>>) -> Result<(u32, &'static str), ReadError> {
    let flags = elf.header.e_flags.get(LE).0;
    let (sm, mut is_arch_specific) = match elf.header.e_ident.abi_version {
        ..8 => (flags & 0xff, flags & 0x800 != 0),
        _ => (flags >> 8 & 0xff, flags & 0x8 != 0),
    };
    visit_attributes(elf, compat, |attribute, mut value| {
        is_arch_specific |= attribute == EICOMPAT_ATTR_CUDA_ACCELERATOR_TARGET && value.read_u8()? != 0;
        Ok(())
    })?;
    Ok((sm, if is_arch_specific { "a" } else { "" }))
}

fn read_launch_attributes(
    elf: &Elf,
    info: Option<&SectionHeader64<LE>>,
    kernel: &mut KernelMetadata,
    interner: &Interner,
) -> Result<(), ReadError> {
    let mut parameters: Vec<[u16; 2]> = Vec::new();
    visit_attributes(elf, info, |attribute, mut value| {
        match attribute {
            EIATTR_MAX_THREADS => {
                kernel.max_block =
                    Some(value.read_u32()?.saturating_mul(value.read_u32()?).saturating_mul(value.read_u32()?));
            }
            EIATTR_REQNTID => kernel.required_block = Some([value.read_u32()?, value.read_u32()?, value.read_u32()?]),
            EIATTR_CBANK_PARAM_SIZE => kernel.kernarg_bytes = Some(value.read_u16()?.into()),
            EIATTR_KPARAM_INFO | EIATTR_KPARAM_INFO_V2 => {
                let (_index, _ordinal, offset, packed) =
                    (value.read_u32()?, value.read_u16()?, value.read_u16()?, value.read_u32()?);
                let size = if attribute == EIATTR_KPARAM_INFO { packed >> 18 } else { packed };
                parameters.push([offset, size as u16]);
            }
            _ => {}
        }
        Ok(())
    })?;
    parameters.sort_unstable();
    let make_argument =
        |&[offset, size]: &[u16; 2]| Argument { offset: offset.into(), size: size.into(), ..Argument::default() };
    kernel.args = interner.intern_arguments(object::bytes_of_slice(parameters.as_flattened()), || {
        Ok::<_, ReadError>(parameters.iter().map(make_argument).collect())
    })?;
    Ok(())
}

fn visit_attributes(
    elf: &Elf,
    section: Option<&SectionHeader64<LE>>,
    mut visit: impl FnMut(u8, Reader) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    const FORMAT_NAME: &str = "a kernel attribute";
    let Some(section) = section else { return Ok(()) };
    let mut reader = Reader::new(elf.read_section(section)?, FORMAT_NAME);
    let mut read_attributes = || {
        while reader.get_remaining_len() > 0 {
            let (format, attribute) = (reader.read_u8()?, reader.read_u8()?);
            let size = if format == EIFMT_SVAL { reader.read_u16()? } else { 2 };
            visit(attribute, Reader::new(reader.read_bytes(size.into())?, FORMAT_NAME))?;
        }
        Ok(())
    };
    read_attributes().map_err(|error: ReadError| error.with_base_offset(section.sh_offset(LE)))
}
