//! Errors of parsing one binary or container.

use std::fmt;

use crate::problem::ProblemKind;

/// Bytes that could not be parsed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("at offset {offset:#x}: {kind}")]
pub struct ReadError {
    /// Relative to the start of the bytes that were parsed.
    pub offset: u64,
    /// Boxed to keep the results of field reads small.
    pub kind: Box<ReadErrorKind>,
}

/// `structure` is the name of what was parsed, with its article: "the fat binary".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadErrorKind {
    #[error("{structure} is truncated or corrupt: expected {expected_len} bytes, found {remaining_len}")]
    Truncated { structure: &'static str, expected_len: u64, remaining_len: u64 },
    /// `cause` is the message of the library that parsed the structure.
    #[error("{structure} is truncated or corrupt ({cause})")]
    Malformed { structure: &'static str, cause: String },
    #[error("the archive member {name} is truncated or corrupt ({cause})")]
    MalformedMember { name: String, cause: String },
    #[error("{structure} is corrupt: {inconsistency}")]
    Inconsistent { structure: &'static str, inconsistency: Inconsistency },
    #[error("{structure} has version {version}; the highest supported version is {max_version}")]
    UnsupportedVersion { structure: &'static str, version: u32, max_version: u32 },
    #[error("{structure} has the unsupported compression method {method}")]
    UnsupportedCompression { structure: &'static str, method: String },
    #[error("the zip entry has the unsupported compression method {method}; unzip the file first")]
    UnsupportedZipCompression { method: String },
    #[error("the zip entry is encrypted; unzip the file first")]
    EncryptedZipEntry,
    #[error("the member {name} is a sparse file; extract the archive first")]
    SparseTarMember { name: String },
    #[error("this is not an AMDGPU code object")]
    NotAmdgpu,
    #[error("this is a graphics code object for PAL or Mesa, which contains no HIP kernels")]
    GraphicsCodeObject,
}

/// A violated invariant of a structure whose fields are all readable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Inconsistency {
    #[error("it has no section table")]
    NoSectionTable,
    #[error("its section table is invalid or zeroed")]
    InvalidSectionTable,
    #[error("its section table is invalid or missing, so its device code cannot be located")]
    InvalidHostSectionTable,
    #[error("a segment extends past the end of the file")]
    TruncatedSegment,
    #[error("its kernel metadata is invalid")]
    InvalidMetadata,
    #[error("its symbol table has {symbol_count} of {descriptor_count} kernel descriptors")]
    MissingDescriptorSymbols { symbol_count: usize, descriptor_count: usize },
    #[error("the metadata lists `{symbol}`, which has no descriptor")]
    MissingDescriptor { symbol: String },
    #[error("it has code that no symbol refers to")]
    CodeWithoutSymbols,
    #[error("it has parameters for {bank_count} kernels, and symbols for {symbol_count}")]
    MissingKernelSymbols { bank_count: usize, symbol_count: usize },
    #[error("it is empty, or contains only zeros")]
    OnlyZeros,
    #[error("there are zeros in place of a bundle")]
    ZeroedBundle,
    #[error("no bundle begins at this offset")]
    MissingBundle,
    #[error("its members overlap")]
    OverlappingMembers,
    #[error("it contains data that no entry refers to")]
    UnreferencedData,
    #[error("an entry has no data")]
    EntryWithoutData,
    #[error("an entry has kind {kind:#x}, which is unknown or does not match its content")]
    InvalidEntryKind { kind: u16 },
    #[error("its entry count of {entry_count} is too low")]
    EntryCountTooLow { entry_count: usize },
    #[error("it is truncated before a member that its index refers to")]
    MissingIndexedMember,
    #[error("it has no end-of-archive marker, and may be truncated")]
    MissingEndMarker,
}

impl ReadError {
    #[cold]
    pub(crate) fn new(offset: u64, kind: ReadErrorKind) -> Self {
        Self { offset, kind: Box::new(kind) }
    }

    pub(crate) fn from_inconsistency(offset: u64, structure: &'static str, inconsistency: Inconsistency) -> Self {
        Self::new(offset, ReadErrorKind::Inconsistent { structure, inconsistency })
    }

    /// Rebases the offset to a container in which the parsed bytes begin at `start`.
    pub(crate) fn with_base_offset(self, start: u64) -> Self {
        Self { offset: self.offset.saturating_add(start), ..self }
    }
}

impl ReadErrorKind {
    pub(crate) fn get_problem_kind(&self) -> ProblemKind {
        match self {
            Self::Truncated { .. }
            | Self::Malformed { .. }
            | Self::MalformedMember { .. }
            | Self::Inconsistent { .. } => ProblemKind::CorruptInput,
            Self::UnsupportedVersion { .. }
            | Self::UnsupportedCompression { .. }
            | Self::UnsupportedZipCompression { .. }
            | Self::EncryptedZipEntry
            | Self::SparseTarMember { .. }
            | Self::NotAmdgpu
            | Self::GraphicsCodeObject => ProblemKind::UnsupportedFormat,
        }
    }
}

pub(crate) trait ReadContext<T> {
    /// Converts a library's error to one with an `offset` and the name of the `structure` that was parsed.
    fn with_read_context(self, offset: u64, structure: &'static str) -> Result<T, ReadError>;
}

impl<T, E: fmt::Display> ReadContext<T> for Result<T, E> {
    fn with_read_context(self, offset: u64, structure: &'static str) -> Result<T, ReadError> {
        self.map_err(|error| ReadError::new(offset, ReadErrorKind::Malformed { structure, cause: error.to_string() }))
    }
}
