//! Tar archives.

use std::io::Cursor;

use super::compressed::Checksum;
use super::{Codec, Compressed, Content, Member, attach_sidecars};
use crate::error::{Inconsistency, ReadContext, ReadError, ReadErrorKind};
use crate::reader::Reader;

const FORMAT_NAME: &str = "the tar archive";
const BLOCK_BYTES: u64 = 512;
const MAGIC_OFFSET: usize = 257;

pub(super) fn has_magic(head: &[u8]) -> bool {
    matches!(head.get(MAGIC_OFFSET..MAGIC_OFFSET + 8), Some(b"ustar\x0000" | b"ustar  \0"))
}

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), ReadError> {
    let mut archive = tar::Archive::new(Cursor::new(bytes));
    let mut end = 0;
    for entry in archive.entries_with_seek().with_read_context(0, FORMAT_NAME)? {
        let entry = entry.with_read_context(end, FORMAT_NAME)?;
        let (offset, size, kind) = (entry.raw_file_position(), entry.size(), entry.header().entry_type());
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if kind.is_gnu_sparse() {
            return Err(ReadError::new(offset, ReadErrorKind::SparseTarMember { name }));
        }
        let data = Reader::new(bytes, FORMAT_NAME).with_position(offset).read_bytes(size)?;
        end = (offset + size).next_multiple_of(BLOCK_BYTES);
        if kind.is_file() || kind.is_contiguous() {
            let stored =
                Compressed { codec: Codec::Stored, bytes: data, uncompressed_len: size, checksum: Checksum::None };
            members.push(Member::from_archive_entry(name, offset, Content::Compressed(stored)));
        }
    }
    attach_sidecars(members);
    // An archive ends with blocks of zeros, so one that is truncated between two members is detected here.
    match bytes.get(end as usize..) {
        Some(rest) if rest.len() as u64 >= BLOCK_BYTES && rest.iter().all(|&byte| byte == 0) => Ok(()),
        _ => Err(ReadError::from_inconsistency(end, FORMAT_NAME, Inconsistency::MissingEndMarker)),
    }
}
