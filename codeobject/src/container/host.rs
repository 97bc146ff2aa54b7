//! Host executables, libraries and object files: ELF, PE and COFF.

use object::{BinaryFormat, Object, ObjectSection, ObjectSegment, Section, SectionFlags, elf};

use super::sequence::{find_sequence_reader, read_sequence, reject_gap};
use super::{Content, Member, bundle, kpack};
use crate::error::{Inconsistency, ReadContext, ReadError};

/// Each name is followed by its form in a linked PE file, which is truncated to eight characters.
const DEVICE_SECTIONS: [&[u8]; 8] = [
    b".hip_fatbin",
    b".hip_fat",
    b".llvm.offloading",
    b".llvm.of",
    b".nv_fatbin",
    b".nv_fatb",
    b"__nv_relfatbin",
    b"__nv_rel",
];
/// The sections with the pointers by which the host code registers its device code.
const WRAPPER_SECTIONS: [&[u8]; 4] = [b".hipFatBinSegment", b".hipFatB", b".nvFatBinSegment", b".nvFatBi"];
/// A magic, a version and two pointers.
const WRAPPER_BYTES: u64 = 24;
/// A host binary with any of these strings in a segment contains device code.
const DEVICE_CODE_MARKERS: [&[u8]; 3] = [b"__hipRegisterFatBinary", b"__cudaRegisterFatBinary", bundle::MAGIC];
const KPACK_SECTIONS: [&[u8]; 2] = [b".rocm_kpack_ref", b".kpackrf"];

pub(super) fn is_pe_or_coff(head: &[u8]) -> bool {
    match head {
        // The last field of the DOS header is a small offset, whose zero bytes do not occur in text.
        [b'M', b'Z', ..] => head.get(62..64) == Some(&[0, 0]),
        // A COFF object has no magic: this is the x86-64 machine, with no optional header.
        [0x64, 0x86, ..] => head.get(16..18) == Some(&[0, 0]),
        // A "big object" has its own class ID.
        [0, 0, 0xff, 0xff, ..] => head.get(12..28) == Some(&object::pe::ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID.0),
        _ => false,
    }
}

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), ReadError> {
    let file = object::File::parse(bytes).with_read_context(get_section_table_offset(bytes), "the host binary")?;
    if has_corrupt_section_table(&file) {
        let inconsistency = Inconsistency::InvalidHostSectionTable;
        return Err(ReadError::from_inconsistency(get_section_table_offset(bytes), "the host binary", inconsistency));
    }
    // In a host binary that refers to kpack archives, the device code section is zeroed.
    if let Some(section) = file.sections().find(|section| is_named(section, &KPACK_SECTIONS)) {
        let (offset, marker) = get_section_contents(&section)?;
        let reference =
            rmp_serde::from_slice::<kpack::Reference>(marker).with_read_context(offset, "the kpack reference")?;
        members.push(Member::from_device_code(offset, Content::Kpack(reference)));
        return Ok(());
    }
    let wrapper_sections = file.sections().filter(|section| is_named(section, &WRAPPER_SECTIONS));
    let wrapper_count = wrapper_sections.map(|section| section.size() / WRAPPER_BYTES).fold(0, u64::saturating_add);
    for section in file.sections() {
        // `-fgpu-rdc` objects have a section for each entry of their bundle.
        let bundle_entry = section.name_bytes().ok().and_then(|name| name.strip_prefix(bundle::MAGIC));
        // A separate debug file keeps the section's header, with no contents.
        let is_stripped = matches!(section.flags(), SectionFlags::Elf { sh_type: elf::SHT_NOBITS, .. });
        if is_named(&section, &DEVICE_SECTIONS) && !is_stripped
            || bundle_entry.is_some_and(|id| !id.starts_with(b"host-")) && section.size() > 1
        {
            read_device_section(&section, wrapper_count, members)?;
        }
    }
    if members.is_empty() && (wrapper_count > 0 || file.sections().any(|section| is_named(&section, &[b""]))) {
        // The device code section may have another name, or an empty one.
        let contents = file.sections().filter_map(|section| get_section_contents(&section).ok());
        let bundles = contents.filter(|(_, data)| find_sequence_reader(data).is_some());
        members.extend(bundles.map(|(offset, data)| Member::from_device_code(offset, Content::Plain(data))));
    }
    Ok(())
}

fn read_device_section<'a>(
    section: &Section<'a, '_>,
    wrapper_count: u64,
    members: &mut Vec<Member<'a>>,
) -> Result<(), ReadError> {
    let (offset, data) = get_section_contents(section)?;
    match data.iter().position(|&byte| byte != 0) {
        None => return Err(ReadError::from_inconsistency(offset, "the device code section", Inconsistency::OnlyZeros)),
        Some(0) if find_sequence_reader(data).is_none() => {
            members.push(Member::from_device_code(offset, Content::Plain(data)))
        }
        Some(_) => {
            let first_index = members.len();
            let layout = read_sequence(data, members);
            members[first_index..].iter_mut().for_each(|member| member.offset += offset);
            let layout = layout.map_err(|error| error.with_base_offset(offset))?;
            // A linker may add padding, and may point several wrappers to one bundle. Both together indicate
            // corruption.
            if (layout.container_count as u64) < wrapper_count {
                reject_gap(layout.long_gap_offset.or(layout.trailing_gap_offset))
                    .map_err(|error| error.with_base_offset(offset))?;
            }
        }
    }
    Ok(())
}

fn has_corrupt_section_table(file: &object::File) -> bool {
    let is_corrupt = |section: Section| match section.flags() {
        SectionFlags::Elf { sh_type, .. } => sh_type == elf::SHT_NULL || section.name_bytes().is_err(),
        _ => section
            .name_bytes()
            .ok()
            .is_none_or(|name| name.is_empty() && (section.size() == 0 || file.format() == BinaryFormat::Coff)),
    };
    if file.sections().next().is_some() {
        return file.sections().any(is_corrupt);
    }
    // Only an ELF file may omit the section table, and its `e_shnum` is then 0.
    let has_section_count =
        matches!(file, object::File::Elf64(elf) if elf.elf_header().e_shnum.get(object::Endianness::Little) > 0);
    let has_device_code =
        |data: &[u8]| DEVICE_CODE_MARKERS.iter().any(|marker| memchr::memmem::find(data, marker).is_some());
    file.format() != BinaryFormat::Elf
        || has_section_count
        || file.segments().filter_map(|segment| segment.data().ok()).any(has_device_code)
}

/// A section's offset in the file, and its bytes.
fn get_section_contents<'a>(section: &Section<'a, '_>) -> Result<(u64, &'a [u8]), ReadError> {
    let offset = section.file_range().map_or(0, |(offset, _)| offset);
    Ok((offset, section.data().with_read_context(offset, "the device code section")?))
}

fn is_named(section: &Section, names: &[&[u8]]) -> bool {
    section.name_bytes().is_ok_and(|name| names.contains(&name))
}

/// The section table is at the end of an ELF file, so it is what a truncated file lacks.
fn get_section_table_offset(bytes: &[u8]) -> u64 {
    let header = <crate::elf::Header as object::read::elf::FileHeader>::parse(bytes);
    header.map_or(0, |header| header.e_shoff.get(object::LittleEndian))
}
