//! ROCm's kpack archives, into which newer builds move the device code of their host binaries.
//!
//! An archive is a header, the code objects, and a MessagePack table of contents (see ROCm/rocm-kpack).

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::compressed::Checksum;
use super::{Codec, Compressed, Content, Member};
use crate::error::{Inconsistency, ReadContext, ReadError, ReadErrorKind};
use crate::reader::Reader;

const FORMAT_NAME: &str = "the kpack archive";

/// The reference that a host binary holds in place of its device code.
#[derive(Debug, Deserialize)]
pub(crate) struct Reference {
    /// The host's name in the archives' tables of contents.
    pub kernel_name: String,
    pub kpack_search_paths: Vec<String>,
}

impl Reference {
    /// Finds the installed archives. `@GFXARCH@` in a search path matches any architecture.
    pub fn find_archives(&self, host_directory: &Path) -> Vec<PathBuf> {
        let mut archives = Vec::new();
        for path in &self.kpack_search_paths {
            let directory = if Path::new(path).is_absolute() { Path::new("") } else { host_directory };
            let pattern = glob::Pattern::escape(&directory.join(path).to_string_lossy()).replace("@GFXARCH@", "*");
            let matches = glob::glob(&pattern).into_iter().flatten().flatten();
            archives.extend(matches.filter_map(|archive| archive.canonicalize().ok()));
        }
        archives.sort();
        archives.dedup();
        archives
    }
}

#[derive(Deserialize)]
struct TableOfContents {
    compression_scheme: Option<String>,
    #[serde(default)]
    blobs: Vec<Blob>,
    #[serde(default)]
    zstd_offset: u64,
    /// Indexed by host binary, as `lib/libfoo.so#<translation unit>`, then by architecture.
    toc: BTreeMap<String, BTreeMap<String, Entry>>,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

#[derive(Deserialize)]
struct Entry {
    ordinal: usize,
    original_size: Option<u64>,
}

/// Each member is named after the host binary that it came from.
pub(super) fn read_members<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), ReadError> {
    let mut reader = Reader::new(bytes, FORMAT_NAME).with_position(4);
    let (version, contents_offset) = (reader.read_u32()?, reader.read_u64()?);
    if version != 1 {
        return Err(ReadError::new(
            4,
            ReadErrorKind::UnsupportedVersion { structure: FORMAT_NAME, version, max_version: 1 },
        ));
    }
    let mut table = reader.with_position(contents_offset);
    let contents: TableOfContents = rmp_serde::from_slice(table.read_bytes(table.get_remaining_len())?)
        .with_read_context(contents_offset, FORMAT_NAME)?;
    let (blobs, is_compressed) = match contents.compression_scheme.as_deref() {
        None | Some("none") => (contents.blobs, false),
        Some("zstd-per-kernel") => (read_frames(reader.with_position(contents.zstd_offset))?, true),
        Some(scheme) => {
            let kind = ReadErrorKind::UnsupportedCompression { structure: FORMAT_NAME, method: scheme.to_owned() };
            return Err(ReadError::new(contents_offset, kind));
        }
    };
    for (key, by_arch) in &contents.toc {
        let unit = key.rsplit_once('#').filter(|(_, index)| index.parse::<u32>().is_ok());
        let host = unit.map_or(key.as_str(), |(host, _)| host);
        for entry in by_arch.values() {
            let blob = blobs.get(entry.ordinal).ok_or_else(|| {
                ReadError::from_inconsistency(contents_offset, FORMAT_NAME, Inconsistency::EntryWithoutData)
            })?;
            let bytes = reader.with_position(blob.offset).read_bytes(blob.size)?;
            let content = if is_compressed {
                let framed_len = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten();
                let uncompressed_len = entry.original_size.or(framed_len).unwrap_or(0);
                Content::Compressed(Compressed {
                    codec: Codec::Zstd,
                    bytes,
                    uncompressed_len,
                    checksum: Checksum::None,
                })
            } else {
                Content::Plain(bytes)
            };
            members.push(Member { name: Some(host.to_owned()), ..Member::from_device_code(blob.offset, content) });
        }
    }
    let listed_ordinals: BTreeSet<usize> =
        contents.toc.values().flat_map(BTreeMap::values).map(|entry| entry.ordinal).collect();
    if listed_ordinals.len() < blobs.len() {
        return Err(ReadError::from_inconsistency(contents_offset, FORMAT_NAME, Inconsistency::UnreferencedData));
    }
    Ok(())
}

/// Reads a frame count, then that many zstd frames, each prefixed with its length.
fn read_frames(mut reader: Reader) -> Result<Vec<Blob>, ReadError> {
    (0..reader.read_u32()?)
        .map(|_| {
            let size = reader.read_u32()?.into();
            let offset = reader.get_position();
            reader.read_bytes(size).map(|_| Blob { offset, size })
        })
        .collect()
}
