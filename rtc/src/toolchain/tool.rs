//! One compiler: a library or a program.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use regscope_codeobject::Vendor;
use regscope_codeobject::target::has_architecture_prefix;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{get_file_name, parse_version_numbers};
use crate::{Error, flags};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    Hiprtc,
    Hipcc,
    Clang,
    Nvrtc,
    Nvcc,
}

impl ToolKind {
    /// Whether this is a run-time compiler, which a worker loads instead of executing.
    pub(crate) fn is_library(self) -> bool {
        matches!(self, Self::Hiprtc | Self::Nvrtc)
    }

    pub fn get_vendor(self) -> Vendor {
        match self {
            Self::Hiprtc | Self::Hipcc | Self::Clang => Vendor::Amd,
            Self::Nvrtc | Self::Nvcc => Vendor::Nvidia,
        }
    }
}

impl fmt::Display for ToolKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hiprtc => "hiprtc",
            Self::Hipcc => "hipcc",
            Self::Clang => "clang",
            Self::Nvrtc => "nvrtc",
            Self::Nvcc => "nvcc",
        })
    }
}

#[derive(Debug, Clone)]
pub struct Tool {
    pub kind: ToolKind,
    pub path: PathBuf,
    cached_version: OnceLock<String>,
    cached_targets: OnceLock<Vec<String>>,
}

impl Tool {
    pub(super) fn new(kind: ToolKind, path: PathBuf) -> Self {
        Self { kind, path, cached_version: OnceLock::new(), cached_targets: OnceLock::new() }
    }

    /// Resolves `name`, a path or a program name on `PATH`, to a hipcc, clang or nvcc.
    pub(super) fn from_program(name: &Path) -> Result<Self, Error> {
        let path = which::which(name).map_err(|_| Error::CompilerNotFound(name.to_owned()))?;
        let matches_file_name = |kind: &ToolKind| get_file_name(&path).starts_with(&kind.to_string());
        let kind = [ToolKind::Hipcc, ToolKind::Nvcc].into_iter().find(matches_file_name).unwrap_or(ToolKind::Clang);
        Ok(Self::new(kind, path))
    }

    /// The version, such as `6.3.42134` or `19.1.7`. For a library it is parsed from the file name, because
    /// `hiprtcVersion` returns 9.0 in every release.
    pub fn get_version(&self) -> &str {
        let parse_version_after = |text: &str, marker: &str| {
            let rest = text.split_once(marker)?.1.trim_start();
            Some(rest.split(|character: char| !character.is_ascii_digit() && character != '.').next()?.to_owned())
        };
        self.cached_version.get_or_init(|| {
            match self.kind {
                ToolKind::Hiprtc | ToolKind::Nvrtc => parse_version_after(get_file_name(&self.path), ".so."),
                ToolKind::Clang => parse_version_after(&self.capture_output(&["--version"]), "clang version"),
                ToolKind::Hipcc => parse_version_after(&self.capture_output(&["--version"]), "HIP version:"),
                ToolKind::Nvcc => parse_version_after(&self.capture_output(&["--version"]), ", V"),
            }
            .unwrap_or_else(|| "?".to_owned())
        })
    }

    /// The major and minor version; an unknown component is 0.
    pub(crate) fn get_major_minor(&self) -> (u32, u32) {
        let mut numbers = parse_version_numbers(self.get_version()).into_iter();
        (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
    }

    /// The architectures that an offline compiler lists as supported. For a library, use [`crate::Pool::list_targets`].
    pub(crate) fn list_targets(&self) -> &[String] {
        self.cached_targets.get_or_init(|| {
            let listing = match self.kind {
                ToolKind::Nvcc => self.capture_output(&["--list-gpu-code"]),
                // hipcc probes for a GPU unless an architecture is specified.
                _ => self.capture_output(&[
                    "--target=amdgcn-amd-amdhsa",
                    "--offload-arch=gfx900",
                    "-nogpulib",
                    "--print-supported-cpus",
                ]),
            };

            listing
                .lines()
                .filter_map(|line| line.split_whitespace().next())
                .filter(|word| has_architecture_prefix(word))
                .map(Into::into)
                .collect()
        })
    }

    /// The compiler's default flags. regscope passes hipcc's default of `-O3` to plain clang.
    pub(crate) fn get_default_flags(&self) -> Vec<String> {
        flags::to_strings(match self.kind {
            ToolKind::Hiprtc if self.get_major_minor() < (6, 4) => &["-O3", "-std=c++14"],
            ToolKind::Hiprtc | ToolKind::Hipcc | ToolKind::Clang => &["-O3"],
            ToolKind::Nvrtc | ToolKind::Nvcc => &[],
        })
    }

    /// Runs the program with `arguments`, and returns its stdout and stderr; empty if it cannot be started.
    fn capture_output(&self, arguments: &[&str]) -> String {
        let output = Command::new(&self.path).args(arguments).stdin(Stdio::null()).output();
        output
            .map(|output| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
            .unwrap_or_default()
    }
}
