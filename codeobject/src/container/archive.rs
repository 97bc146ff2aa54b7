//! Static archives.

use object::read::archive::ArchiveFile;

use super::{Content, Member};
use crate::error::{Inconsistency, ReadContext, ReadError, ReadErrorKind};

const FORMAT_NAME: &str = "the archive";

pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), ReadError> {
    let archive = ArchiveFile::parse(bytes).with_read_context(0, FORMAT_NAME)?;
    let mut end = 0;
    for member in archive.members() {
        let member = member.with_read_context(end, FORMAT_NAME)?;
        let (offset, size) = member.file_range();
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let content = if member.is_thin() {
            Content::File(name.clone().into())
        } else {
            let describe_error = |error: object::Error| {
                ReadError::new(offset, ReadErrorKind::MalformedMember { name: name.clone(), cause: error.to_string() })
            };
            Content::Plain(member.data(bytes).map_err(describe_error)?)
        };
        members.push(Member::from_archive_entry(name, offset, content));
        end = offset.saturating_add(size);
    }
    // An archive truncated between two members is detected only by a symbol index that points past the end.
    let index = archive.symbols().with_read_context(0, "the archive's index")?;
    match index.into_iter().flatten().flatten().map(|symbol| symbol.offset().0).max() {
        Some(last_offset) if last_offset >= bytes.len() as u64 => {
            Err(ReadError::from_inconsistency(last_offset, FORMAT_NAME, Inconsistency::MissingIndexedMember))
        }
        _ => Ok(()),
    }
}
