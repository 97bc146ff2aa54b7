//! AMDGPU code objects, versions 2 to 6: the target, the kernels and the loadable image.

mod descriptor;
mod dynamic_lds;
mod image;
mod integrity;
mod kernels;
mod metadata;
mod metadata_v2;
mod msgpack;

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::SectionHeader;

pub use descriptor::Descriptor;
pub use image::{Relocation, Segment, Symbol, SymbolKind};
use kernels::KernelCache;

use crate::elf::Elf;
use crate::error::{ReadContext, ReadError, ReadErrorKind};
use crate::target::{Target, TargetId};

const FORMAT_NAME: &str = "the code object";
/// `ELFOSABI_AMDGPU_PAL` and `ELFOSABI_AMDGPU_MESA3D`.
const GRAPHICS_OS_ABIS: [u8; 2] = [65, 66];
const NT_AMD_HSA_METADATA: elf::NoteType = elf::NoteType(10);
const NT_AMD_HSA_ISA_NAME: elf::NoteType = elf::NoteType(11);
const NT_AMDGPU_METADATA: elf::NoteType = elf::NoteType(32);

pub struct CodeObject<'a> {
    pub target_id: TargetId,
    /// 2 to 6.
    pub version: u8,
    elf: Elf<'a>,
    /// The metadata notes. An object linked from several has one for each.
    metadata: Vec<&'a [u8]>,
    kernel_cache: KernelCache,
}

impl<'a> CodeObject<'a> {
    /// Parses one ELF code object. Use [`scan`](crate::scan) for containers.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        let elf = Elf::parse(bytes, FORMAT_NAME)?;
        if elf.header.e_machine.get(LE) != elf::EM_AMDGPU {
            return Err(ReadError::new(0, ReadErrorKind::NotAmdgpu));
        }
        if GRAPHICS_OS_ABIS.contains(&elf.header.e_ident.os_abi.0) {
            return Err(ReadError::new(7, ReadErrorKind::GraphicsCodeObject));
        }
        let (mut metadata, mut isa_name, mut is_yaml) = (Vec::new(), None, false);
        for section in elf.sections.iter() {
            let offset = section.sh_offset(LE);
            let Some(mut notes) = section.notes(LE, bytes).with_read_context(offset, "a note")? else { continue };
            while let Some(note) = notes.next().with_read_context(offset, "a note")? {
                match (note.name(), note.n_type(LE)) {
                    (b"AMDGPU", NT_AMDGPU_METADATA) => metadata.push(note.desc()),
                    (b"AMD", NT_AMD_HSA_METADATA) => {
                        metadata.push(note.desc());
                        is_yaml = true;
                    }
                    (b"AMD", NT_AMD_HSA_ISA_NAME) => isa_name = Some(note.desc()),
                    _ => {}
                }
            }
        }
        // The first v3 objects have v2's ABI version, so the note type distinguishes the two.
        let version = match elf.header.e_ident.abi_version {
            0 if is_yaml || metadata.is_empty() => 2,
            0 => 3,
            abi_version => abi_version.saturating_add(2),
        };
        let flags = elf.header.e_flags.get(LE).0;
        let target_id = decode_target_flags(flags, version)
            .or_else(|| metadata.iter().find_map(|note| metadata::read_target_id(note)))
            .or_else(|| parse_isa_name(isa_name?))
            .unwrap_or_else(|| TargetId::new(&format!("amdgpu-mach-{:#04x}", flags & 0xff), []));
        Ok(Self { target_id, version, elf, metadata, kernel_cache: KernelCache::default() })
    }

    pub fn as_bytes(&self) -> &'a [u8] {
        self.elf.bytes
    }

    /// Whether the object is loadable. A relocatable object has file offsets in place of addresses.
    pub fn is_linked(&self) -> bool {
        self.elf.is_linked()
    }

    pub fn find_section(&self, name: &str) -> Option<&'a [u8]> {
        self.elf.find_section(name)
    }

    /// The compiler's name and version, from `.comment`.
    pub fn read_producer(&self) -> Option<&'a str> {
        let comment = str::from_utf8(self.find_section(".comment")?).ok()?;
        // The repository and the commit follow in parentheses.
        comment.split('\0').find(|line| line.contains("clang version"))?.split(" (").next()
    }
}

/// The loader uses `e_flags`, and hand-written metadata may have no target or a wrong one.
fn decode_target_flags(flags: u32, version: u8) -> Option<TargetId> {
    let arch = Target::find_name_by_mach(flags as u8)?;
    // Up to v3 a feature is a bit, on or off. From v4 it is two: unsupported, any, off, on.
    let (xnack, sramecc) = match version {
        2 => (2 | (flags | flags >> 8) & 1, 0),
        3 => (2 | flags >> 8 & 1, 2 | flags >> 9 & 1),
        _ => (flags >> 8 & 3, flags >> 10 & 3),
    };
    let supported = Target::find_by_arch(arch).map_or(&[][..], |target| target.features);
    let select_setting = |feature, value, settings: [&'static str; 2]| {
        (value >= 2 && supported.contains(&feature)).then(|| settings[value as usize - 2])
    };
    let settings = [
        select_setting("xnack", xnack, ["xnack-", "xnack+"]),
        select_setting("sramecc", sramecc, ["sramecc-", "sramecc+"]),
    ];
    Some(TargetId::new(arch, settings.into_iter().flatten()))
}

/// Parses an ISA name such as `amdgcn-amd-amdhsa--gfx900+xnack`.
fn parse_isa_name(note: &[u8]) -> Option<TargetId> {
    let name = str::from_utf8(note).ok()?;
    let arch = name[name.find("gfx")?..].split(|c: char| !c.is_ascii_alphanumeric()).next()?;
    Some(TargetId::new(arch, name.contains("+xnack").then_some("xnack+")))
}
