//! Code objects and kernels, read from GPU binaries and their containers.
//!
//! [`scan_path`] opens any container and visits each [`Binary`] in it: an AMDGPU [`CodeObject`] or an NVIDIA cubin.
//! Both have [`KernelMetadata`]. A code object also has a loadable image, [line tables](lines), and a [`KernelHandle`]
//! for each kernel. The limits of each architecture are in the table of [`Target`]s.

mod amdgpu;
mod argument;
mod container;
mod cubin;
mod demangle;
mod elf;
mod error;
mod file_bytes;
mod finding;
mod interner;
mod kernel;
pub mod lines;
mod problem;
mod reader;
mod scan;
pub mod target;
mod text;
mod vendor;

pub use amdgpu::{CodeObject, Descriptor, Relocation, Segment, Symbol, SymbolKind};
pub use argument::{Argument, Arguments};
pub use cubin::sass;
pub use demangle::demangle;
pub use error::{Inconsistency, ReadError, ReadErrorKind};
pub use file_bytes::FileBytes;
pub use finding::{Finding, NoDetails, Severity, SourceLocation};
pub use kernel::{AnnotatedSpills, DenormalMode, KernelHandle, KernelMetadata, WorkgroupMode};
pub use problem::{Problem, ProblemKind};
pub use scan::{
    Binary, PATH_SEPARATORS, Scan, TEMPORARY_FILE_PREFIX, TritonLaunch, get_file_name, scan_bytes, scan_path,
};
pub use target::{Family, Target, TargetId};
pub use text::{decode_text, find_closest_match};
pub use vendor::{BinaryFormat, OccupancyBoundUnit, SpillUnit, Vendor, VendorInfo};
