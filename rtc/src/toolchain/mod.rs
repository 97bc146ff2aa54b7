//! A toolchain: the compilers, headers and device libraries under one directory.

mod cuda;
mod discover;
mod platform;
mod prefix;
mod rocm;
mod tool;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use regscope_codeobject::Vendor;

use crate::{Compiler, Error};
pub use platform::Platform;
pub use tool::{Tool, ToolKind};

/// A part of a toolchain that a job can require.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Component {
    Compiler(Vendor, Compiler),
    HipHeaders,
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match *self {
            Self::Compiler(vendor, Compiler::Rtc) => vendor.get_info().rtc_name,
            Self::Compiler(vendor, Compiler::Offline) => Platform::from_vendor(vendor).offline_compiler_names,
            Self::HipHeaders => "HIP headers",
        })
    }
}

/// A directory of HIP or CUDA headers.
#[derive(Debug, Clone)]
pub struct Headers {
    pub directory: PathBuf,
    /// Major and minor version.
    pub version: (u32, u32),
}

#[derive(Debug, Clone)]
pub struct Toolchain {
    pub vendor: Vendor,
    pub root: PathBuf,
    pub rtc: Option<Tool>,
    pub offline: Option<Tool>,
    pub headers: Option<Headers>,
    /// The directory of AMD's bitcode libraries.
    pub device_libraries: Option<PathBuf>,
    /// The libraries and programs that the compilers load or execute.
    dependencies: Vec<PathBuf>,
    builtin_header: OnceLock<Option<String>>,
}

impl Toolchain {
    pub fn get_tool(&self, compiler: Compiler) -> Result<&Tool, Error> {
        let tool = match compiler {
            Compiler::Rtc => &self.rtc,
            Compiler::Offline => &self.offline,
        };
        tool.as_ref().ok_or_else(|| self.make_missing_component_error(Component::Compiler(self.vendor, compiler)))
    }

    /// Replaces the offline compiler with `program` (hipcc, clang or nvcc), unless `program` is for the other vendor.
    pub fn with_offline_compiler(mut self, program: &Path) -> Result<Self, Error> {
        let tool = Tool::from_program(program)?;
        if tool.kind.get_vendor() == self.vendor {
            self.offline = Some(tool);
        }
        Ok(self)
    }

    pub(crate) fn make_missing_component_error(&self, component: Component) -> Error {
        Error::MissingComponent { root: self.root.clone(), component }
    }

    /// The files that determine the behaviour of `tool`, for cache keys.
    pub(crate) fn list_identity_files<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a PathBuf> {
        [&tool.path].into_iter().chain(&self.dependencies)
    }
}

/// The value of the environment variable `name` as a path. An empty value is treated as unset.
pub(crate) fn get_path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn get_file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The numbers in `text`: a sort key that orders `rocm-10.0` after `rocm-9.1`.
pub(crate) fn parse_version_numbers(text: &str) -> Vec<u32> {
    text.split(|character: char| !character.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
