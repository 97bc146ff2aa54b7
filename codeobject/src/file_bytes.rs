//! Memory-mapped reading of files.

use std::fs;
use std::io::{self, Read};
use std::ops::Deref;

/// A file's contents. A regular file is memory-mapped, so that only the pages that are accessed are loaded.
pub enum FileBytes {
    Mapped(memmap2::Mmap),
    /// A pipe, which cannot be mapped.
    Read(Vec<u8>),
}

impl FileBytes {
    pub fn from_file(file: &fs::File) -> io::Result<Self> {
        if file.metadata()?.is_file() {
            // SAFETY: the map is only read. If another process truncates the file, a read raises SIGBUS, which the
            // command line reports as an error.
            return unsafe { memmap2::Mmap::map(file) }.map(Self::Mapped);
        }
        let mut bytes = Vec::new();
        file.take(crate::container::MAX_UNCOMPRESSED_BYTES).read_to_end(&mut bytes)?;
        Ok(Self::Read(bytes))
    }

    /// Releases the pages of `part`, so that a large library is never fully resident.
    pub(crate) fn release_pages(&self, part: &[u8]) {
        /// For a smaller part, the system call costs more than it saves.
        const MIN_RELEASED_BYTES: usize = 256 << 10;
        #[cfg(unix)]
        if let Self::Mapped(map) = self
            && part.len() >= MIN_RELEASED_BYTES
            && let Some(offset) = map.element_offset(&part[0])
        {
            // SAFETY: the mapping is shared and read-only, so a page that is accessed again is reloaded from the file
            // unchanged.
            let _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, offset, part.len()) };
        }
    }
}

impl Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}
