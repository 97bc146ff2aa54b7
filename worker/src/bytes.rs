//! Serialization of large byte buffers, for `#[serde(with = "regscope_worker::bytes")]`.
//!
//! By default serde encodes a `Vec<u8>` element by element. A single MessagePack byte string is limited to 4 GiB, and
//! the decoder buffers it whole before copying it. A buffer is therefore encoded as a sequence of byte strings.

use std::fmt;

use serde::de::{DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const CHUNK_BYTES: usize = 1 << 20;

/// A buffer with this module's encoding, for positions that take no attribute, such as `Result<Bytes, E>`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bytes(#[serde(with = "self")] pub Vec<u8>);

pub fn serialize<S: Serializer>(bytes: &impl AsRef<[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(bytes.as_ref().chunks(CHUNK_BYTES).map(Chunk))
}

pub fn deserialize<'de, T: From<Vec<u8>>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let mut buffer = Vec::new();
    deserializer.deserialize_seq(Appender(&mut buffer))?;
    Ok(buffer.into())
}

struct Chunk<'a>(&'a [u8]);

impl Serialize for Chunk<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// Appends a byte string, or each byte string of a sequence, to a buffer.
struct Appender<'a>(&'a mut Vec<u8>);

impl<'de> Visitor<'de> for Appender<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a sequence of byte strings")
    }

    fn visit_bytes<E>(self, chunk: &[u8]) -> Result<(), E> {
        self.0.extend_from_slice(chunk);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut chunks: A) -> Result<(), A::Error> {
        if let Some(chunk_count @ 2..) = chunks.size_hint() {
            // The reservation only avoids reallocations, so its failure is not an error.
            let _ = self.0.try_reserve_exact(chunk_count.saturating_mul(CHUNK_BYTES));
        }
        while chunks.next_element_seed(Appender(self.0))?.is_some() {}
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Appender<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_bytes(self)
    }
}
