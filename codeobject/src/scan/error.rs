//! The reasons for which a scan cannot read an input.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::walk::MAX_DEPTH;
use crate::container::{IntermediateFormat, MAX_COMPRESSION_RATIO, MAX_UNCOMPRESSED_BYTES};
use crate::error::{ReadError, ReadErrorKind};
use crate::problem::{Problem, ProblemKind};

#[derive(Debug, thiserror::Error)]
pub(super) enum ScanError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file changed while it was being read")]
    ConcurrentModification,
    #[error("it is a symbolic link to {}, which does not exist", .0.display())]
    DanglingLink(PathBuf),
    #[error("it refers to {}, which is not an object file", .0.display())]
    InvalidReference(PathBuf),
    #[error("a thin archive contains only the paths of its members, which cannot be resolved here")]
    NestedThinArchive,
    #[error(
        "its device code was moved into kpack archives, and none is at {}; install the package for your GPU",
        search_paths.join(", ")
    )]
    MissingKpackArchive { search_paths: Vec<String> },

    #[error(transparent)]
    Read(Box<ReadErrorKind>),
    #[error("in the decompressed data, {0}")]
    ReadDecompressed(ReadError),
    #[error("the compressed data is truncated or corrupt ({0})")]
    Decompression(io::Error),
    #[error("the compressed data is corrupt: it does not match its checksum")]
    ChecksumMismatch,
    #[error("the JSON file beside it, which may record its dynamic LDS, is corrupt ({0})")]
    CorruptSidecar(serde_json::Error),
    #[error("the file is empty")]
    EmptyFile,
    #[error("the file is a Git LFS pointer; run `git lfs pull`")]
    LfsPointer,
    #[error("the file begins with zeros, as an interrupted copy does")]
    ZeroedHeader,
    #[error("it is named like a library, an object or an archive, but its header is corrupt or unknown")]
    UnknownBinaryHeader,
    #[error("it is named like GPU code, but its header is corrupt or unknown")]
    UnknownGpuCodeHeader,
    #[error("the device code is corrupt, or in an unknown format")]
    UnknownDeviceCode,

    #[error("this is not a GPU binary, host binary, archive or saved report; a source needs a name such as kernel.hip")]
    UnknownFormat,
    #[error("its compression format is not supported (gzip and zstd are); unpack it first")]
    UnsupportedCompression,
    /// A file of bare bitcode or SPIR-V, which may be for the host or for graphics.
    #[error("it is only {0}, which has no registers yet: {advice}", advice = .0.get_advice())]
    IntermediateFile(IntermediateFormat),
    #[error("it contains only {0}, which has no registers yet: {advice}", advice = .0.get_advice())]
    IntermediateDeviceCode(IntermediateFormat),

    #[error("containers are nested deeper than the limit of {MAX_DEPTH}")]
    NestingTooDeep,
    #[error("it would decompress to {0} bytes, over the limit of {limit} GiB", limit = MAX_UNCOMPRESSED_BYTES >> 30)]
    MemberTooLarge(u64),
    #[error("the input would decompress to more than the limit of {MAX_COMPRESSION_RATIO} times its size")]
    CompressionRatioTooHigh,

    #[error("no kernels: it contains no GPU code")]
    FileWithoutGpuCode,
    #[error("no kernels: no file in this directory contains GPU code (sources are compiled only when named)")]
    DirectoryWithoutGpuCode,
}

impl ScanError {
    pub fn into_problem(self, file: impl Into<Arc<str>>) -> Problem {
        let kind = match &self {
            Self::Io(_)
            | Self::ConcurrentModification
            | Self::DanglingLink(_)
            | Self::InvalidReference(_)
            | Self::NestedThinArchive
            | Self::MissingKpackArchive { .. } => ProblemKind::Io,
            Self::Read(kind) | Self::ReadDecompressed(ReadError { kind, .. }) => kind.get_problem_kind(),
            Self::Decompression(_)
            | Self::ChecksumMismatch
            | Self::CorruptSidecar(_)
            | Self::EmptyFile
            | Self::LfsPointer
            | Self::ZeroedHeader
            | Self::UnknownBinaryHeader
            | Self::UnknownGpuCodeHeader
            | Self::UnknownDeviceCode => ProblemKind::CorruptInput,
            Self::UnknownFormat | Self::UnsupportedCompression | Self::IntermediateFile(_) => {
                ProblemKind::UnsupportedFormat
            }
            Self::IntermediateDeviceCode(_) => ProblemKind::IntermediateCode,
            Self::NestingTooDeep | Self::MemberTooLarge(_) | Self::CompressionRatioTooHigh => {
                ProblemKind::LimitExceeded
            }
            Self::FileWithoutGpuCode | Self::DirectoryWithoutGpuCode => ProblemKind::NoGpuCode,
        };
        Problem::new(file, self).with_kind(kind)
    }
}
