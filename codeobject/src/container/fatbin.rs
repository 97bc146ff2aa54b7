//! NVIDIA's fat binaries. The format is undocumented; this parser is tested against `cuobjdump`.

use super::compressed::Checksum;
use super::{Codec, Compressed, Content, IntermediateFormat, Member};
use crate::error::{Inconsistency, ReadError, ReadErrorKind};
use crate::reader::Reader;

const FORMAT_NAME: &str = "the fat binary";
const HEADER_LEN: u64 = 16;
const ENTRY_HEADER_LEN: u64 = 64;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const KIND_LTO_IR: u16 = 0x8;

/// Several entries in one compressed payload, as `fatbinary --concat` writes them.
const KIND_CONCATENATED: u16 = 0x100;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_ARCH_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY_SPECIFIC: u64 = 0x20_0000;

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<u64, ReadError> {
    let mut header = Reader::new(bytes, FORMAT_NAME).with_position(6);
    let (header_len, entries_len) = (u64::from(header.read_u16()?).max(HEADER_LEN), header.read_u64()?);
    let len = header_len.saturating_add(entries_len);
    let mut reader = Reader::new(header.with_position(0).read_bytes(len)?, FORMAT_NAME).with_position(header_len);
    while reader.get_remaining_len() > 0 {
        let entry = EntryHeader::parse(reader)?;
        let start = reader;
        reader.read_bytes(ENTRY_HEADER_LEN.max(entry.header_len.into()))?;
        let (offset, mut payload) = (reader.get_position(), reader);
        let padded_payload = reader.read_bytes(entry.padded_len)?;
        let codec = [(FLAG_ZSTD, Codec::Zstd), (FLAG_LZ4, Codec::Lz4Block)]
            .into_iter()
            .find(|(flag, _)| entry.flags & flag != 0);
        let content = match (entry.kind, codec) {
            (KIND_CUBIN | KIND_CONCATENATED, Some((_, codec))) => {
                let bytes = payload.read_bytes(entry.compressed_len.into())?;
                Content::Compressed(Compressed {
                    codec,
                    bytes,
                    uncompressed_len: entry.uncompressed_len,
                    checksum: Checksum::None,
                })
            }
            (KIND_CUBIN | KIND_CONCATENATED, None) => Content::Plain(padded_payload),
            _ => entry.describe_non_cubin(padded_payload),
        };
        members.push(match entry.kind {
            KIND_CONCATENATED => Member { parts: read_parts(start)?, ..Member::from_device_code(offset, content) },
            _ => Member { arch: Some(entry.format_arch()), ..Member::from_device_code(offset, content) },
        });
    }
    Ok(len)
}

/// A cubin or another entry inside the payload of a concatenated entry.
pub(crate) struct Part {
    offset: u64,
    header: EntryHeader,
}

impl Part {
    /// Extracts this part from the decompressed `payload`.
    pub fn extract_member<'a>(&self, payload: &'a [u8]) -> Member<'a> {
        let content =
            match Reader::new(payload, FORMAT_NAME).with_position(self.offset).read_bytes(self.header.padded_len) {
                Ok(bytes) if self.header.kind == KIND_CUBIN => Content::Plain(bytes),
                Ok(bytes) => self.header.describe_non_cubin(bytes),
                Err(error) => Content::Unreadable(error.kind),
            };
        Member { arch: Some(self.header.format_arch()), ..Member::from_device_code(self.offset, content) }
    }
}

/// After its own header, a concatenated entry has a count, a size, and an entry header for each part, in which the
/// header length is the part's offset.
fn read_parts(entry: Reader) -> Result<Vec<Part>, ReadError> {
    let mut reader = entry.with_position(entry.get_position() + ENTRY_HEADER_LEN);
    let (part_count, _table_len) = (reader.read_u32()?, reader.read_u32()?);
    let (mut parts, mut end) = (Vec::new(), 0);
    for _ in 0..part_count {
        let header = EntryHeader::parse(reader)?;
        let offset = u64::from(header.header_len);
        if offset < end {
            return Err(ReadError::from_inconsistency(
                reader.get_position(),
                FORMAT_NAME,
                Inconsistency::OverlappingMembers,
            ));
        }
        reader.read_bytes(ENTRY_HEADER_LEN)?;
        end = offset.saturating_add(header.padded_len);
        parts.push(Part { offset, header });
    }
    let unlisted_len =
        u64::from(EntryHeader::parse(entry)?.header_len).saturating_sub(reader.get_position() - entry.get_position());
    if parts.is_empty() || unlisted_len >= ENTRY_HEADER_LEN && matches!(reader.read_u16()?, KIND_CUBIN) {
        let inconsistency = Inconsistency::EntryCountTooLow { entry_count: parts.len() };
        return Err(ReadError::from_inconsistency(entry.get_position(), FORMAT_NAME, inconsistency));
    }
    Ok(parts)
}

struct EntryHeader {
    kind: u16,
    header_len: u32,
    padded_len: u64,
    compressed_len: u32,
    sm: u32,
    flags: u64,
    uncompressed_len: u64,
}

impl EntryHeader {
    fn parse(start: Reader) -> Result<Self, ReadError> {
        let seek_field = |offset: u64| start.with_position(start.get_position() + offset);
        Ok(Self {
            kind: seek_field(0).read_u16()?,
            header_len: seek_field(4).read_u32()?,
            padded_len: seek_field(8).read_u64()?,
            compressed_len: seek_field(16).read_u32()?,
            sm: seek_field(28).read_u32()?,
            flags: seek_field(40).read_u64()?,
            uncompressed_len: seek_field(56).read_u64()?,
        })
    }

    fn format_arch(&self) -> String {
        let suffixes = [(FLAG_ARCH_SPECIFIC, "a"), (FLAG_FAMILY_SPECIFIC, "f")];
        let suffix = suffixes.into_iter().find(|(flag, _)| self.flags & flag != 0).map_or("", |(_, suffix)| suffix);
        format!("sm_{}{suffix}", self.sm)
    }

    fn describe_non_cubin(&self, payload: &[u8]) -> Content<'static> {
        let is_elf = payload.starts_with(&object::elf::ELFMAG);
        match self.kind {
            KIND_PTX if !is_elf => Content::Intermediate(IntermediateFormat::Ptx),
            KIND_LTO_IR if !is_elf => Content::Intermediate(IntermediateFormat::NvidiaLtoIr),
            kind => Content::Unreadable(Box::new(ReadErrorKind::Inconsistent {
                structure: FORMAT_NAME,
                inconsistency: Inconsistency::InvalidEntryKind { kind },
            })),
        }
    }
}
