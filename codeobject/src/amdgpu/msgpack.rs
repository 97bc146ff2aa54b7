//! A MessagePack cursor that can return a value undecoded.
//!
//! Most of a library's metadata is argument lists, repeated for each architecture. A serde decoder must decode each
//! copy; this cursor skips a copy, so that only the first is decoded.

use rmp::Marker;

pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn read_map_len(&mut self) -> Option<u32> {
        rmp::decode::read_map_len(&mut self.rest).ok()
    }

    pub fn read_array_len(&mut self) -> Option<u32> {
        rmp::decode::read_array_len(&mut self.rest).ok()
    }

    pub fn read_u32(&mut self) -> Option<u32> {
        rmp::decode::read_int(&mut self.rest).ok()
    }

    pub fn read_bool(&mut self) -> Option<bool> {
        rmp::decode::read_bool(&mut self.rest).ok()
    }

    /// Reads a string without UTF-8 validation, for comparison only.
    pub fn read_key(&mut self) -> Option<&'a [u8]> {
        let len = rmp::decode::read_str_len(&mut self.rest).ok()?;
        self.rest.split_off(..len as usize)
    }

    pub fn read_str(&mut self) -> Option<&'a str> {
        str::from_utf8(self.read_key()?).ok()
    }

    /// Skips one value, with its nested values, and returns its encoding.
    pub fn read_raw(&mut self) -> Option<&'a [u8]> {
        let bytes = self.rest;
        let (mut position, mut pending_count) = (0, 1_usize);
        while pending_count > 0 {
            let marker = *bytes.get(position)?;
            position += 1;
            pending_count -= 1;
            // Nearly all values are short strings and small integers; testing for them first avoids a jump table.
            if marker & 0xe0 == 0xa0 {
                position += usize::from(marker & 0x1f);
            } else if marker >= 0x80 {
                let (payload_len, child_count) = measure_value(Marker::from_u8(marker), bytes.get(position..)?)?;
                position += payload_len;
                pending_count = pending_count.checked_add(child_count)?;
            }
        }
        self.rest.split_off(..position)
    }
}

/// The payload size in bytes and the number of nested values of `marker`. `tail` holds the bytes after the marker.
fn measure_value(marker: Marker, tail: &[u8]) -> Option<(usize, usize)> {
    let read_length = |width: usize| {
        Some(tail.get(..width)?.iter().fold(0, |read_length, &byte| read_length << 8 | usize::from(byte)))
    };
    Some(match marker {
        Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => (0, 0),
        Marker::U8 | Marker::I8 => (1, 0),
        Marker::U16 | Marker::I16 => (2, 0),
        Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
        Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
        Marker::FixStr(len) => (len.into(), 0),
        Marker::Str8 | Marker::Bin8 => (1 + read_length(1)?, 0),
        Marker::Str16 | Marker::Bin16 => (2 + read_length(2)?, 0),
        Marker::Str32 | Marker::Bin32 => (4 + read_length(4)?, 0),
        Marker::FixArray(len) => (0, len.into()),
        Marker::Array16 => (2, read_length(2)?),
        Marker::Array32 => (4, read_length(4)?),
        Marker::FixMap(len) => (0, 2 * usize::from(len)),
        Marker::Map16 => (2, 2 * read_length(2)?),
        Marker::Map32 => (4, 2 * read_length(4)?),
        // LLVM's metadata documents have no extension types.
        _ => return None,
    })
}
