//! A bounds-checked reader of little-endian fields in borrowed bytes.

use crate::error::{ReadError, ReadErrorKind};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    position: u64,
    /// The format's name, for errors.
    format_name: &'static str,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], format_name: &'static str) -> Self {
        Self { bytes, position: 0, format_name }
    }

    pub fn with_position(self, position: u64) -> Self {
        Self { position, ..self }
    }

    pub fn get_position(&self) -> u64 {
        self.position
    }

    pub fn get_remaining_len(&self) -> u64 {
        (self.bytes.len() as u64).saturating_sub(self.position)
    }

    #[inline]
    pub fn read_bytes(&mut self, len: u64) -> Result<&'a [u8], ReadError> {
        let Some(end) = self.position.checked_add(len).filter(|&end| end <= self.bytes.len() as u64) else {
            return Err(self.make_truncation_error(len));
        };
        let bytes = &self.bytes[self.position as usize..end as usize];
        self.position = end;
        Ok(bytes)
    }

    #[cold]
    fn make_truncation_error(&self, len: u64) -> ReadError {
        let (structure, remaining_len) = (self.format_name, self.get_remaining_len());
        ReadError::new(self.position, ReadErrorKind::Truncated { structure, expected_len: len, remaining_len })
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        let bytes = self.read_bytes(N as u64)?;
        Ok(std::array::from_fn(|index| bytes[index]))
    }

    pub fn read_u8(&mut self) -> Result<u8, ReadError> {
        self.read_array().map(u8::from_le_bytes)
    }

    pub fn read_u16(&mut self) -> Result<u16, ReadError> {
        self.read_array().map(u16::from_le_bytes)
    }

    pub fn read_u32(&mut self) -> Result<u32, ReadError> {
        self.read_array().map(u32::from_le_bytes)
    }

    pub fn read_u64(&mut self) -> Result<u64, ReadError> {
        self.read_array().map(u64::from_le_bytes)
    }
}
