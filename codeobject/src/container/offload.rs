//! LLVM's offload binaries, which the new offload driver and OpenMP embed in `.llvm.offloading`.

use super::{Content, IntermediateFormat, Member};
use crate::error::{Inconsistency, ReadError, ReadErrorKind};
use crate::reader::Reader;

const FORMAT_NAME: &str = "the offload binary";
const HEADER_LEN: u64 = 32;
const IMG_PTX: u16 = 5;

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<u64, ReadError> {
    let mut header = Reader::new(bytes, FORMAT_NAME).with_position(4);
    let (version, size, entries_offset, entries_field) =
        (header.read_u32()?, header.read_u64()?, header.read_u64()?, header.read_u64()?);
    // Version 1 has one entry, and this field is its size; in version 2 the field is the entry count.
    let entry_count = match version {
        1 => 1,
        2 => entries_field,
        _ => {
            return Err(ReadError::new(
                4,
                ReadErrorKind::UnsupportedVersion { structure: FORMAT_NAME, version, max_version: 2 },
            ));
        }
    };
    let size = size.max(HEADER_LEN);
    let mut reader = Reader::new(header.with_position(0).read_bytes(size)?, FORMAT_NAME).with_position(entries_offset);
    for _ in 0..entry_count {
        let image_kind = reader.read_u16()?;
        // The offload kind, the flags and the string table.
        reader.read_bytes(22)?;
        let (offset, len) = (reader.read_u64()?, reader.read_u64()?);
        let image = reader.with_position(offset).read_bytes(len)?;
        if offset == 0 && version == 1 {
            return Err(ReadError::from_inconsistency(
                reader.get_position(),
                FORMAT_NAME,
                Inconsistency::EntryWithoutData,
            ));
        }
        if !image.is_empty() {
            let content = if image_kind == IMG_PTX {
                Content::Intermediate(IntermediateFormat::Ptx)
            } else {
                Content::Plain(image)
            };
            members.push(Member::from_device_code(offset, content));
        }
    }
    Ok(size)
}
