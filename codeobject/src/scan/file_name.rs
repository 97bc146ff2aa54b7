//! Classifies a file by its name.
//!
//! Formats are identified by magic number. The name matters only when the magic number is unknown: it determines
//! whether the file is unrelated and skipped, or is a corrupt input and an error.

use super::error::ScanError;

/// Separators of directories, and the `!` that precedes the name of an archive member.
pub const PATH_SEPARATORS: [char; 3] = ['/', '\\', '!'];

const GPU_EXTENSIONS: &[&str] = &["hsaco", "cubin", "fatbin", "hipfb", "ccob", "kpack"];
const BINARY_EXTENSIONS: &[&str] = &["so", "o", "a", "dll", "exe", "pyd", "whl", "zip"];
const OTHER_CONTAINER_EXTENSIONS: &[&str] = &["obj", "lib", "tar", "tgz", "txz", "tbz2", "tzst", "7z", "rpm"];
const COMPRESSION_EXTENSIONS: &[&str] = &["gz", "zst", "xz", "bz2", "lz4"];

const LFS_POINTER: &[u8] = b"version https://git-lfs.";
/// xz, bzip2, LZ4 frames, 7-Zip and RPM.
const UNSUPPORTED_COMPRESSION_MAGICS: &[&[u8]] =
    &[b"\xfd7zXZ\0", b"BZh", b"\x04\x22\x4d\x18", b"7z\xbc\xaf\x27\x1c", b"\xed\xab\xee\xdb"];
/// Objects of platforms that have no GPU code: Mach-O, WebAssembly, Go, and COFF for x86, ARM64 and import libraries.
/// Last, an empty zip file.
const FOREIGN_OBJECT_MAGICS: &[&[u8]] = &[
    b"\xcf\xfa\xed\xfe",
    b"\xce\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"go object",
    b"\x4c\x01",
    b"\x64\xaa",
    b"\0\0\xff\xff",
    b"PK\x05\x06",
];
/// The resource fork that macOS stores as `._NAME`.
const APPLE_DOUBLE_MAGIC: &[u8] = b"\0\x05\x16\x07";

/// The name of a file, or of the innermost member of an archive.
pub fn get_file_name(path: &str) -> &str {
    path.rsplit(PATH_SEPARATORS).next().unwrap_or(path)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileNameKind {
    GpuCode,
    /// `.co`, which some programming languages use for their source text too.
    GpuCodeOrText,
    /// A library, object or archive. Text is valid here, as a linker script.
    Binary,
    OtherContainer,
    Unrelated,
}

impl FileNameKind {
    /// Ignores letter case, version suffixes and compression suffixes.
    pub fn from_path(path: &str) -> Self {
        let name = get_file_name(path);
        let is_one_of = |extension: &str, list: &[&str]| list.iter().any(|known| known.eq_ignore_ascii_case(extension));
        let is_suffix =
            |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit()) || is_one_of(part, COMPRESSION_EXTENSIONS);
        match name.split_once('.').and_then(|(_, extensions)| extensions.rsplit('.').find(|part| !is_suffix(part))) {
            Some(extension) if is_one_of(extension, GPU_EXTENSIONS) => Self::GpuCode,
            Some(extension) if is_one_of(extension, &["co"]) => Self::GpuCodeOrText,
            Some(extension) if is_one_of(extension, BINARY_EXTENSIONS) => Self::Binary,
            Some(extension) if is_one_of(extension, OTHER_CONTAINER_EXTENSIONS) => Self::OtherContainer,
            _ => Self::Unrelated,
        }
    }

    pub fn is_gpu_code(self) -> bool {
        matches!(self, Self::GpuCode | Self::GpuCodeOrText)
    }

    /// Why a file of this kind that begins with `head`, which has no known magic, is an error. `None` if it is skipped.
    pub fn diagnose_unknown_content(self, head: &[u8]) -> Option<ScanError> {
        let has_magic = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
        let is_binary = head.contains(&0);
        match self {
            Self::Unrelated => None,
            _ if head.starts_with(APPLE_DOUBLE_MAGIC) => None,
            _ if head.is_empty() => self.is_gpu_code().then_some(ScanError::EmptyFile),
            _ if head.starts_with(LFS_POINTER) => Some(ScanError::LfsPointer),
            _ if has_magic(UNSUPPORTED_COMPRESSION_MAGICS) => Some(ScanError::UnsupportedCompression),
            Self::OtherContainer if head.starts_with(&[0; 4]) => Some(ScanError::ZeroedHeader),
            // Many other formats use `.obj` and `.lib`. A COFF object's section names are near its start.
            Self::OtherContainer if memchr::memmem::find(head, b".text\0").is_none() => None,
            Self::GpuCodeOrText | Self::Binary | Self::OtherContainer
                if !is_binary || has_magic(FOREIGN_OBJECT_MAGICS) =>
            {
                None
            }
            Self::Binary | Self::OtherContainer => Some(ScanError::UnknownBinaryHeader),
            Self::GpuCode | Self::GpuCodeOrText => Some(ScanError::UnknownGpuCodeHeader),
        }
    }
}
