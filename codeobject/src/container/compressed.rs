//! Compressed members.

use std::io::{self, Read};

use md5::{Digest, Md5};

use super::HEAD_BYTES;

/// Limit for one member. The largest real libraries decompress to a quarter of this.
pub(crate) const MAX_UNCOMPRESSED_BYTES: u64 = 8 << 30;

/// The total decompressed size of one input is limited to this, plus [`MAX_COMPRESSION_RATIO`] times the input's size.
pub(crate) const BASE_DECOMPRESSION_LIMIT: u64 = 1 << 30;
pub(crate) const MAX_COMPRESSION_RATIO: u64 = 1000;

pub(super) fn compute_decompression_limit(compressed_len: usize) -> u64 {
    BASE_DECOMPRESSION_LIMIT.saturating_add(MAX_COMPRESSION_RATIO.saturating_mul(compressed_len as u64))
}

/// LZ4 needs at least one input byte for each 255 output bytes.
const MAX_LZ4_RATIO: u64 = 255;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Stored,
    Deflate,
    Gzip,
    Zlib,
    Zstd,
    Lz4Block,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Checksum {
    None,
    Crc32(u32),
    /// The first eight bytes of the MD5 sum.
    Md5(u64),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Compressed<'a> {
    pub codec: Codec,
    pub bytes: &'a [u8],
    /// As declared by the container.
    pub uncompressed_len: u64,
    pub checksum: Checksum,
}

impl<'a> Compressed<'a> {
    /// Decompresses the first [`HEAD_BYTES`], which identify the format.
    pub fn decompress_head(&self) -> io::Result<Vec<u8>> {
        let mut head = Vec::with_capacity(HEAD_BYTES);
        self.open_decoder()?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        Ok(head)
    }

    /// Decompresses and discards up to `limit` bytes, and returns their count.
    pub fn measure_uncompressed_len(&self, limit: u64) -> io::Result<u64> {
        io::copy(&mut self.open_decoder()?.take(limit), &mut io::sink())
    }

    /// Decompresses at most `uncompressed_len` bytes, and fails if the data has another length.
    pub fn decompress(&self) -> io::Result<Vec<u8>> {
        let len = usize::try_from(self.uncompressed_len).map_err(io::Error::other)?;
        let mut uncompressed = Vec::new();
        uncompressed.try_reserve_exact(len.saturating_add(1))?;
        if self.codec == Codec::Zstd {
            // One call writes directly into the buffer; the streaming decoder would copy from its window.
            zstd::bulk::Decompressor::new()?.decompress_to_buffer(self.bytes, &mut uncompressed)?;
        } else {
            self.open_decoder()?.take(self.uncompressed_len.saturating_add(1)).read_to_end(&mut uncompressed)?;
        }
        if uncompressed.len() != len {
            return Err(io::Error::other(format!("it does not decompress to the declared {len} bytes")));
        }
        Ok(uncompressed)
    }

    pub fn matches_checksum(&self, uncompressed: &[u8]) -> bool {
        match self.checksum {
            Checksum::None => true,
            Checksum::Crc32(expected) => {
                let mut crc = flate2::Crc::new();
                crc.update(uncompressed);
                crc.sum() == expected
            }
            Checksum::Md5(expected) => Md5::digest(uncompressed)[..8] == expected.to_le_bytes(),
        }
    }

    fn open_decoder(&self) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self.codec {
            Codec::Stored => Box::new(self.bytes),
            Codec::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(self.bytes)),
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(self.bytes)),
            Codec::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(self.bytes)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(self.bytes)?),
            Codec::Lz4Block => {
                let len = self.uncompressed_len.min(self.bytes.len() as u64 * MAX_LZ4_RATIO);
                let uncompressed = lz4_flex::block::decompress(self.bytes, len as usize).map_err(io::Error::other)?;
                Box::new(io::Cursor::new(uncompressed))
            }
        })
    }
}
