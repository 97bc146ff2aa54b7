//! Clang's offload bundles, plain and compressed ("Clang Offload Bundler" in Clang's documentation).

use std::io::{self, Read};

use super::compressed::Checksum;
use super::{Codec, Compressed, Content, MAX_UNCOMPRESSED_BYTES, Member};
use crate::error::{Inconsistency, ReadContext, ReadError, ReadErrorKind};
use crate::reader::Reader;

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<u64, ReadError> {
    let mut reader = Reader::new(bytes, "the offload bundle").with_position(MAGIC.len() as u64);
    let mut extents = Vec::new();
    for _ in 0..reader.read_u64()? {
        let (offset, size, id_len) = (reader.read_u64()?, reader.read_u64()?, reader.read_u64()?);
        let id = reader.read_bytes(id_len)?;
        if size > 0 {
            let entry = reader.with_position(offset).read_bytes(size)?;
            extents.push(offset..offset + size);
            if !id.starts_with(b"host-") {
                members.push(Member::from_device_code(offset, Content::Plain(entry)));
            }
        }
    }
    // Entries are separated by zeros. Any other byte between them belongs to an entry that is missing from the table.
    extents.sort_unstable_by_key(|extent| extent.start);
    let mut end = reader.get_position();
    for extent in extents {
        let gap = reader.with_position(end).read_bytes(extent.start.saturating_sub(end))?;
        if gap.iter().fold(0, |bits, byte| bits | byte) != 0 {
            return Err(ReadError::from_inconsistency(end, "the offload bundle", Inconsistency::UnreferencedData));
        }
        end = end.max(extent.end);
    }
    Ok(end)
}

pub(super) fn read_compressed_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<u64, ReadError> {
    const FORMAT_NAME: &str = "the compressed bundle";
    let mut reader = Reader::new(bytes, FORMAT_NAME).with_position(4);
    let version = reader.read_u16()?;
    let codec = match reader.read_u16()? {
        0 => Codec::Zlib,
        1 => Codec::Zstd,
        method => {
            let kind = ReadErrorKind::UnsupportedCompression { structure: FORMAT_NAME, method: method.to_string() };
            return Err(ReadError::new(6, kind));
        }
    };
    let (total_len, uncompressed_len) = match version {
        1 => (None, reader.read_u32()?.into()),
        2 => (Some(reader.read_u32()?.into()), reader.read_u32()?.into()),
        3 => (Some(reader.read_u64()?), reader.read_u64()?),
        _ => {
            let kind =
                ReadErrorKind::UnsupportedVersion { structure: FORMAT_NAME, version: version.into(), max_version: 3 };
            return Err(ReadError::new(4, kind));
        }
    };
    // The runtime does not verify the hash, so a writer may leave it zero.
    let checksum = Some(reader.read_u64()?).filter(|&hash| hash != 0).map_or(Checksum::None, Checksum::Md5);
    let header_len = reader.get_position();
    let compressed_len = match total_len {
        Some(total_len) => total_len.saturating_sub(header_len),
        None => measure_stream_len(codec, &bytes[header_len as usize..], uncompressed_len)
            .with_read_context(header_len, FORMAT_NAME)?,
    };
    let compressed = Compressed { codec, bytes: reader.read_bytes(compressed_len)?, uncompressed_len, checksum };
    members.push(Member::from_device_code(0, Content::Compressed(compressed)));
    Ok(reader.get_position())
}

/// Measures the compressed stream, since a version 1 header has no total length.
fn measure_stream_len(codec: Codec, bytes: &[u8], uncompressed_len: u64) -> io::Result<u64> {
    if codec == Codec::Zstd {
        let len = zstd::zstd_safe::find_frame_compressed_size(bytes);
        return len.map(|len| len as u64).map_err(|code| io::Error::other(zstd::zstd_safe::get_error_name(code)));
    }
    let mut decoder = flate2::bufread::ZlibDecoder::new(bytes);
    io::copy(&mut decoder.by_ref().take(uncompressed_len.min(MAX_UNCOMPRESSED_BYTES) + 1), &mut io::sink())?;
    Ok(decoder.total_in())
}
