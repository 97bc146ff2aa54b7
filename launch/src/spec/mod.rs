//! Launch specs: a kernel, its launch configuration, its arguments and their expected values.

mod contents;
mod error;
mod file;
mod resolve;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regscope_analysis::toml_file;
use regscope_analysis::toml_file::{TomlError, TomlFile};

use crate::check::Tolerance;
use crate::data::{Array, ElementType};
use crate::device::DeviceAddress;
use crate::expr::Deadline;
use crate::requirement::Requirement;

/// A parsed spec. [`Spec::evaluate_entries`] reads and computes its buffers.
pub struct Spec {
    pub path: PathBuf,
    pub code: CodeInput,
    pub kernel: String,
    /// Compiler flags. Paths in them are relative to [`Self::get_directory`].
    pub flags: Vec<String>,
    pub grid: Grid,
    pub block: [u32; 3],
    pub dynamic_lds: u32,
    /// The `.npy` files with inputs or expected values.
    pub input_files: Vec<PathBuf>,
    pub saves: Vec<SaveRequest>,
    pub(crate) requires: Vec<Requirement>,
    /// The maximum difference between the architecture's VGPR limit and the kernel's VGPR count.
    pub(crate) vgprs_within: Option<u32>,
    pub(crate) expect_spills: bool,
    reference_kernels: Vec<String>,
    toml: TomlFile,
    file: file::SpecFile,
}

/// The `save` key of a buffer.
#[derive(Debug)]
pub struct SaveRequest {
    pub buffer: String,
    /// The output path. Its file name may contain placeholders.
    pub path: PathBuf,
    /// The line of the buffer's entry in the spec.
    pub line: usize,
}

/// A spec's arguments, buffers and expected values.
pub struct SpecData {
    pub(crate) arguments: Vec<Argument>,
    pub(crate) buffers: Vec<Buffer>,
}

#[derive(Clone, Debug)]
pub enum CodeInput {
    Source(PathBuf),
    /// A code object, a cubin, or any container of them.
    Object(PathBuf),
}

#[derive(Clone, Copy, Debug)]
pub enum Grid {
    Workgroups([u32; 3]),
    PerCu(u32),
}

#[derive(Debug)]
pub(crate) struct Argument {
    pub name: String,
    pub kind: ArgumentKind,
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Eight bytes of an argument that receive the address of a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    /// The byte offset in the argument.
    pub offset: usize,
    /// An index into [`SpecData::buffers`].
    pub buffer_index: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ArgumentKind {
    Scalar(ElementType),
    Vector(ElementType),
    Buffer(ElementType),
    Null,
    Struct,
}

#[derive(Debug)]
pub(crate) struct Buffer {
    pub name: String,
    /// A `__device__` or `__constant__` variable, not an argument.
    pub is_global: bool,
    /// Whether the buffer has no initial values; `initial` then provides only the type and shape.
    pub is_poisoned: bool,
    pub initial: Array,
    pub checks: Vec<Check>,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub expected: Expected,
    pub tolerance: Tolerance,
    /// Whether this is a negative control: the buffer must differ from `expected`.
    pub is_control: bool,
}

#[derive(Debug)]
pub(crate) enum Expected {
    Values(Array),
    Kernel(ReferenceKernel),
}

/// Another kernel of the same code object that computes the expected values from the same arguments.
#[derive(Debug, PartialEq)]
pub(crate) struct ReferenceKernel {
    pub name: String,
    pub grid: Option<[u32; 3]>,
    pub block: Option<[u32; 3]>,
}

impl Spec {
    pub fn from_path(path: &Path) -> Result<Self, TomlError> {
        Self::from_toml(&TomlFile::from_path(path)?)
    }

    pub fn from_toml(toml: &TomlFile) -> Result<Self, TomlError> {
        let mut file: file::SpecFile = toml.parse()?;
        let directory = toml.path.parent().unwrap_or(&toml.path);
        let code = match (&file.source, &file.code_object) {
            (Some(source), None) => CodeInput::Source(directory.join(source)),
            (None, Some(_)) if !file.flags.is_empty() => {
                return Err(toml.make_error_at(0, "a `code_object` is not compiled, so it takes no `flags`"));
            }
            (None, Some(object)) => CodeInput::Object(directory.join(object)),
            _ => return Err(toml.make_error_at(0, "expected either `source` or `code_object`")),
        };
        let grid = match (file.grid, file.grid_per_cu) {
            (Some(extent), None) => Grid::Workgroups(extent.0),
            (None, Some(workgroups)) => Grid::PerCu(workgroups.get()),
            _ => return Err(toml.make_error_at(0, "expected either `grid` or `grid_per_cu`")),
        };
        let entries = resolve::list_entries(&file).map_err(|error| error.to_toml_error(toml))?;
        let expectations =
            || entries.iter().flat_map(|(_, entry)| entry.get_ref().iter_expectations(false)).map(|(expect, _)| expect);
        let input_files = entries
            .iter()
            .flat_map(|(_, entry)| &entry.get_ref().file)
            .chain(expectations().flat_map(|expect| &expect.file));
        let saves = entries.iter().filter_map(|(name, entry)| {
            let path = directory.join(entry.get_ref().save.as_ref()?);
            Some(SaveRequest { buffer: name.clone(), path, line: toml.find_line(entry.span().start) })
        });
        if file.expect_mismatch && expectations().next().is_none() {
            return Err(toml.make_error_at(0, error::EntryError::MissingExpect.to_string()));
        }
        Ok(Self {
            path: toml.path.clone(),
            code,
            kernel: file.kernel.clone(),
            flags: file.flags.clone(),
            grid,
            block: file.block.0,
            dynamic_lds: file.dynamic_lds,
            input_files: input_files.map(|path| directory.join(path)).collect(),
            saves: saves.collect(),
            reference_kernels: expectations().filter_map(|expect| expect.kernel.clone()).collect(),
            requires: std::mem::take(&mut file.requires),
            vgprs_within: file.vgprs_within,
            expect_spills: file.expect_spills,
            toml: toml.clone(),
            file,
        })
    }

    /// Reads the spec's input files, and evaluates its expressions within `timeout`.
    pub fn evaluate_entries(&self, timeout: Duration) -> Result<SpecData, TomlError> {
        let directory = self.path.parent().unwrap_or(&self.path);
        let resolved = resolve::resolve_entries(&self.file, directory, Deadline::from_timeout(timeout));
        let (arguments, buffers) = resolved.map_err(|error| error.to_toml_error(&self.toml))?;
        Ok(SpecData { arguments, buffers })
    }

    /// The JSON Schema of a spec file.
    pub fn generate_schema() -> schemars::Schema {
        toml_file::generate_schema::<file::SpecFile>()
    }

    /// The number of threads per workgroup.
    pub fn get_block_size(&self) -> u32 {
        self.block.into_iter().fold(1, u32::saturating_mul)
    }

    /// The directory to which the spec's paths are relative.
    pub fn get_directory(&self) -> &Path {
        self.path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// The template instances that the compiler must instantiate: the kernel and its reference kernels.
    pub fn list_instances(&self) -> Vec<String> {
        let names = self.reference_kernels.iter().chain([&self.kernel]);
        let mut instances: Vec<String> = names.filter(|name| name.trim_end().ends_with('>')).cloned().collect();
        instances.sort();
        instances.dedup();
        instances
    }
}

impl SpecData {
    pub(crate) fn iter_reference_kernels(&self) -> impl Iterator<Item = &ReferenceKernel> {
        self.buffers.iter().flat_map(|buffer| &buffer.checks).filter_map(|check| match &check.expected {
            Expected::Kernel(reference) => Some(reference),
            Expected::Values(_) => None,
        })
    }
}

impl Argument {
    /// The argument's bytes, with `get_address(buffer_index)` in each pointer.
    pub fn bind_pointers(&self, get_address: impl Fn(usize) -> DeviceAddress) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for pointer in &self.pointers {
            let address = get_address(pointer.buffer_index).to_le_bytes();
            bytes[pointer.offset..][..address.len()].copy_from_slice(&address);
        }
        bytes
    }
}

impl fmt::Display for ArgumentKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar(element) => write!(f, "a scalar {element}"),
            Self::Vector(element) => write!(f, "a list of {element}"),
            Self::Buffer(element) => write!(f, "a buffer of {element}"),
            Self::Null => f.write_str("a null pointer"),
            Self::Struct => f.write_str("a struct"),
        }
    }
}
