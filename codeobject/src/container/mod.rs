//! Container formats of GPU binaries. Each module lists the members of one format; `scan` recurses into them.

mod archive;
mod bundle;
mod compressed;
pub(crate) mod fatbin;
mod host;
mod intermediate;
pub(crate) mod kpack;
mod offload;
mod sequence;
mod sidecars;
mod stream;
mod tar;
mod zip;

use std::path::PathBuf;

use object::elf;

use crate::error::{Inconsistency, ReadError, ReadErrorKind};
pub(crate) use compressed::{
    BASE_DECOMPRESSION_LIMIT, Codec, Compressed, MAX_COMPRESSION_RATIO, MAX_UNCOMPRESSED_BYTES,
};
pub(crate) use intermediate::IntermediateFormat;
use sequence::{find_sequence_reader, read_sequence, reject_gap};
use sidecars::attach_sidecars;
pub(crate) use sidecars::{SidecarKind, Sidecars};

/// Length of the prefix of a file that identifies its format.
pub(crate) const HEAD_BYTES: usize = 512;
/// `EI_OSABI` of AMD's HSA code objects, and of cubins before and from CUDA 13.
const GPU_OS_ABIS: [u8; 3] = [64, 51, 65];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    CodeObject,
    Cubin,

    Intermediate(IntermediateFormat),
    Container(Container),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    Host,
    /// A sequence of bundles, compressed bundles, offload binaries or fat binaries, as in a host binary's section.
    Sequence,
    Archive,
    Zip,
    Tar,
    /// One file, compressed as a whole.
    Stream(Codec),
    Kpack,
}

/// Identifies a format by its magic number, checking enough bytes to reject text that begins with the same letters.
pub(crate) fn identify_format(head: &[u8]) -> Option<Format> {
    let container = match head {
        [0x7f, b'E', b'L', b'F', ..] => {
            match head.get(18..20).map(|field| elf::Machine(u16::from_le_bytes([field[0], field[1]]))) {
                Some(elf::EM_AMDGPU) => return Some(Format::CodeObject),
                Some(elf::EM_CUDA) => return Some(Format::Cubin),
                // The code object parser reports the corrupt `e_machine`.
                _ if head.get(7).is_some_and(|os_abi| GPU_OS_ABIS.contains(os_abi)) => return Some(Format::CodeObject),
                _ => Container::Host,
            }
        }
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            return Some(Format::Intermediate(IntermediateFormat::LlvmBitcode));
        }
        [0x03, 0x02, 0x23, 0x07, ..] => return Some(Format::Intermediate(IntermediateFormat::SpirV)),
        _ if host::is_pe_or_coff(head) => Container::Host,
        _ if find_sequence_reader(head).is_some() => Container::Sequence,
        _ if head.starts_with(b"!<arch>\n") || head.starts_with(b"!<thin>\n") => Container::Archive,
        [b'P', b'K', 3, 4, ..] => Container::Zip,
        [b'K', b'P', b'A', b'K', _, 0, ..] => Container::Kpack,
        [0x1f, 0x8b, 8, ..] => Container::Stream(Codec::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Container::Stream(Codec::Zstd),
        _ if tar::has_magic(head) => Container::Tar,
        _ => return None,
    };
    Some(Format::Container(container))
}

pub(crate) struct Member<'a> {
    /// Only archive members have a name.
    pub name: Option<String>,
    /// Offset in the container.
    pub offset: u64,
    pub content: Content<'a>,
    /// Whether the container holds only device code here. An unknown format is then an error; otherwise it is skipped.
    pub is_device_code: bool,
    /// The architecture, if the container's record of it is more precise than the member's.
    pub arch: Option<String>,
    pub sidecars: Sidecars<'a>,
    /// If not empty, the content has no format of its own and consists of these.
    pub parts: Vec<fatbin::Part>,
}

pub(crate) enum Content<'a> {
    Plain(&'a [u8]),
    Compressed(Compressed<'a>),
    Intermediate(IntermediateFormat),
    /// A thin archive's member: a file relative to the archive.
    File(PathBuf),
    Kpack(kpack::Reference),
    Unreadable(Box<ReadErrorKind>),
}

impl<'a> Member<'a> {
    fn from_device_code(offset: u64, content: Content<'a>) -> Self {
        Self {
            name: None,
            offset,
            content,
            is_device_code: true,
            arch: None,
            sidecars: Sidecars::default(),
            parts: Vec::new(),
        }
    }

    fn from_archive_entry(name: String, offset: u64, content: Content<'a>) -> Self {
        Self { name: Some(name), is_device_code: false, ..Self::from_device_code(offset, content) }
    }

    fn get_stored_len(&self) -> usize {
        match &self.content {
            Content::Plain(bytes) | Content::Compressed(Compressed { bytes, .. }) => bytes.len(),
            _ => 0,
        }
    }
}

impl Container {
    /// Lists the members in `bytes`. On corruption, the members read so far are followed by one that holds the error.
    pub fn list_members(self, bytes: &[u8]) -> Vec<Member<'_>> {
        let mut members = Vec::new();
        let mut result = match self {
            Self::Host => host::read_members(bytes, &mut members),
            Self::Sequence => read_sequence(bytes, &mut members).and_then(|layout| reject_gap(layout.long_gap_offset)),
            Self::Archive => archive::read_members(bytes, &mut members),
            Self::Zip => zip::read_members(bytes, &mut members),
            Self::Tar => tar::read_members(bytes, &mut members),
            Self::Stream(codec) => stream::read_members(codec, bytes, &mut members),
            Self::Kpack => kpack::read_members(bytes, &mut members),
        };
        // Overlapping members would let a small file cause unbounded work.
        if members.iter().map(Member::get_stored_len).sum::<usize>() > bytes.len() {
            members.clear();
            result = Err(ReadError::from_inconsistency(0, "the container", Inconsistency::OverlappingMembers));
        }
        members
            .extend(result.err().map(|error| Member::from_device_code(error.offset, Content::Unreadable(error.kind))));
        members
    }
}
