//! Whole files that are compressed with gzip or zstd, such as `.tar.gz`.

use super::compressed::{Checksum, compute_decompression_limit};
use super::{Codec, Compressed, Content, MAX_UNCOMPRESSED_BYTES, Member, identify_format};
use crate::error::{ReadContext, ReadError};

const FORMAT_NAME: &str = "the compressed file";

/// Neither format reliably declares its uncompressed length, so content of a known format is measured in a first pass.
pub(super) fn read_members<'a>(codec: Codec, bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), ReadError> {
    let mut compressed = Compressed { codec, bytes, uncompressed_len: 0, checksum: Checksum::None };
    if identify_format(&compressed.decompress_head().with_read_context(0, FORMAT_NAME)?).is_some() {
        let limit = compute_decompression_limit(bytes.len()).min(MAX_UNCOMPRESSED_BYTES);
        compressed.uncompressed_len =
            compressed.measure_uncompressed_len(limit + 1).with_read_context(0, FORMAT_NAME)?;
    }
    members.push(Member { is_device_code: false, ..Member::from_device_code(0, Content::Compressed(compressed)) });
    Ok(())
}
