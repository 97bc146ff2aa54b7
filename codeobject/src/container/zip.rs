//! Zip files and Python wheels.

use std::io::Cursor;

use zip::{CompressionMethod, ZipArchive};

use super::compressed::Checksum;
use super::{Codec, Compressed, Content, Member, attach_sidecars};
use crate::error::{ReadContext, ReadError, ReadErrorKind};
use crate::reader::Reader;

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), ReadError> {
    // The central directory is at the end of the file, so a truncated file is reported at its end.
    let mut archive = ZipArchive::new(Cursor::new(bytes)).with_read_context(bytes.len() as u64, "the zip file")?;
    let directory_offset = archive.central_directory_start();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).with_read_context(directory_offset, "the zip file")?;
        let offset = entry.data_start().unwrap_or(directory_offset);
        let stored = Reader::new(bytes, "a zip entry").with_position(offset).read_bytes(entry.compressed_size())?;
        let make_content = |codec| {
            let checksum = Checksum::Crc32(entry.crc32());
            Content::Compressed(Compressed { codec, bytes: stored, uncompressed_len: entry.size(), checksum })
        };
        let content = match entry.compression() {
            _ if entry.is_dir() || entry.is_symlink() => continue,
            _ if entry.size() == 0 && entry.crc32() == 0 => Content::Plain(&[]),
            _ if entry.encrypted() => Content::Unreadable(Box::new(ReadErrorKind::EncryptedZipEntry)),
            CompressionMethod::STORE => make_content(Codec::Stored),
            CompressionMethod::DEFLATE => make_content(Codec::Deflate),
            CompressionMethod::ZSTD => make_content(Codec::Zstd),
            method => {
                Content::Unreadable(Box::new(ReadErrorKind::UnsupportedZipCompression { method: method.to_string() }))
            }
        };
        members.push(Member::from_archive_entry(
            String::from_utf8_lossy(entry.name_raw()).into_owned(),
            offset,
            content,
        ));
    }
    attach_sidecars(members);
    Ok(())
}
