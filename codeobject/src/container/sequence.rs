//! Sequences of bundles, compressed bundles, offload binaries and fat binaries, separated by zero padding.

use super::{Member, bundle, fatbin, offload};
use crate::error::{Inconsistency, ReadError};

/// Lists the members of the container at the start of the bytes, and returns its length.
pub(super) type SequenceReader = for<'a> fn(&'a [u8], &mut Vec<Member<'a>>) -> Result<u64, ReadError>;

pub(super) fn find_sequence_reader(head: &[u8]) -> Option<SequenceReader> {
    match head {
        _ if head.starts_with(bundle::MAGIC) => Some(bundle::read_members),
        [b'C', b'C', b'O', b'B', _, 0, ..] => Some(bundle::read_compressed_members),
        [0x10, 0xff, 0x10, 0xad, ..] => Some(offload::read_members),
        [0x50, 0xed, 0x55, 0xba, ..] => Some(fatbin::read_members),
        _ => None,
    }
}

/// Bundles are aligned to a page at most.
const MAX_PADDING_BYTES: usize = 4096;
const MAX_TERMINATOR_BYTES: usize = 512;

#[derive(Default)]
pub(super) struct SequenceLayout {
    pub container_count: usize,
    /// Offset of the first run of zeros that is too long to be padding.
    pub long_gap_offset: Option<u64>,
    /// Offset of the zeros after the last container, if they are longer than a terminator.
    pub trailing_gap_offset: Option<u64>,
}

pub(super) fn reject_gap(offset: Option<u64>) -> Result<(), ReadError> {
    offset.map_or(Ok(()), |offset| {
        Err(ReadError::from_inconsistency(offset, "the device code", Inconsistency::ZeroedBundle))
    })
}

/// Advances by each container's length. A search for magic numbers would also find those inside payloads.
pub(super) fn read_sequence<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<SequenceLayout, ReadError> {
    let (mut position, mut layout) = (0, SequenceLayout::default());
    loop {
        let rest = bytes.get(position..).unwrap_or_default();
        let padding = rest.iter().take_while(|&&byte| byte == 0).count();
        if padding > MAX_PADDING_BYTES {
            layout.long_gap_offset.get_or_insert(position as u64);
        }
        if padding == rest.len() {
            return Ok(SequenceLayout {
                trailing_gap_offset: (padding > MAX_TERMINATOR_BYTES).then_some(position as u64),
                ..layout
            });
        }
        position += padding;
        let (start, first_index) = (position as u64, members.len());
        let read_members = find_sequence_reader(&bytes[position..])
            .ok_or_else(|| ReadError::from_inconsistency(start, "the device code", Inconsistency::MissingBundle))?;
        let length = read_members(&bytes[position..], members);
        members[first_index..].iter_mut().for_each(|member| member.offset += start);
        position += length.map_err(|error| error.with_base_offset(start))? as usize;
        layout.container_count += 1;
    }
}
