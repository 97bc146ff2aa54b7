//! The input and the output of one compilation.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use regscope_codeobject::{TargetId, decode_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::toolchain::{Tool, ToolKind, Toolchain};
use crate::{Diagnostic, Error, flags, translation_unit};

/// The two ways to compile: at run time (hiprtc, NVRTC) or offline (hipcc, clang, nvcc).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    Rtc,
    Offline,
}

impl Compiler {
    pub const ALL: [Self; 2] = [Self::Rtc, Self::Offline];
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Rtc => "rtc",
            Self::Offline => "offline",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected `rtc` or `offline`")]
pub struct ParseCompilerError;

impl FromStr for Compiler {
    type Err = ParseCompilerError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let has_name = |compiler: &Self| compiler.to_string().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(has_name).ok_or(ParseCompilerError)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Source {
    File(PathBuf),
    /// In-memory source text. `name` is its file name in diagnostics and line tables.
    Text {
        name: String,
        text: String,
    },
}

impl Source {
    pub fn get_name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Text { name, .. } => Path::new(name),
        }
    }

    /// Returns this source with `preamble` prepended. A source file is included, not modified.
    pub fn with_preamble(&self, preamble: &str) -> Result<Self, Error> {
        let name = self.get_name().display().to_string();
        Ok(Self::Text { name, text: translation_unit::generate_with_preamble(preamble, self)? })
    }

    /// Reads the source text, without expanding includes.
    pub fn read_text(&self) -> Result<String, Error> {
        match self {
            Self::File(path) => {
                let bytes = std::fs::read(path).map_err(Error::for_path(path))?;
                Ok(decode_text(&bytes).into_owned())
            }
            Self::Text { text, .. } => Ok(text.clone()),
        }
    }
}

/// One source with the target, compiler and flags to compile it with.
#[derive(Debug, Clone)]
pub struct Job {
    pub source: Source,
    pub target: TargetId,
    pub compiler: Compiler,
    pub toolchain: Arc<Toolchain>,
    pub flags: Vec<String>,
    /// Kernel templates to instantiate, such as `vector_add<int>`.
    pub instances: Vec<String>,
    /// The compiler's working directory, an absolute path. Relative paths in `flags` are resolved against it.
    pub directory: PathBuf,
}

impl Job {
    pub fn get_tool(&self) -> Result<&Tool, Error> {
        self.toolchain.get_tool(self.compiler)
    }

    /// The flags that affect the generated code: the compiler's defaults, `self.flags`, and those from the environment.
    pub fn get_effective_flags(&self) -> Result<Vec<String>, Error> {
        let tool = self.get_tool()?;
        let (before, after) = flags::get_environment_flags(tool.kind);
        Ok([tool.get_default_flags(), before, self.flags.clone(), after].concat())
    }

    /// Rejects an invalid source path, target or flag, for which the compiler's error message would be misleading.
    pub(crate) fn validate_inputs(&self) -> Result<(), Error> {
        if let Source::File(path) = &self.source {
            std::fs::metadata(path).map_err(Error::for_path(path))?;
        }
        if let Some(feature) = self.target.find_unsupported_feature() {
            return Err(Error::UnsupportedFeature { arch: self.target.arch.to_string(), feature: feature.to_owned() });
        }
        match flags::parse_settings(&self.flags).iter().find(|setting| flags::get_target_list(setting).is_some()) {
            Some(setting) => Err(Error::TargetInFlags(setting.join(" "))),
            None => Ok(()),
        }
    }
}

/// The compiler, flags and headers that produced a code object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CompilerRecord {
    pub with: Compiler,
    pub name: ToolKind,
    pub version: String,
    /// The compiler's default flags, the user's flags and those from the environment.
    pub flags: Vec<String>,
    /// The subset of `flags` that came from environment variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub environment_flags: Vec<String>,
    /// The flags that regscope added: the target, header and library paths, and macros.
    #[serde(default)]
    pub added_flags: Vec<String>,
    /// The HIP or CUDA headers that the source was compiled with.
    pub headers: String,
}

impl fmt::Display for CompilerRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CompiledObject {
    /// A plain ELF file: an AMDGPU code object or a cubin.
    #[serde(skip)]
    pub code: Vec<u8>,
    /// The kernel symbol of each of the job's instances.
    pub symbols: BTreeMap<String, String>,
    /// The compiler's warnings and remarks.
    pub log: String,
    /// Parsed from `log`.
    pub diagnostics: Vec<Diagnostic>,
    pub record: CompilerRecord,
    #[serde(skip)]
    pub is_cached: bool,
}
