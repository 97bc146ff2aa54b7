//! The options of every command that compiles sources.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use regscope_analysis::Vendor;
use regscope_rtc::{Compiler, Toolchain};

use crate::error::Result;
use crate::filter::KernelFilter;

#[derive(Debug, Clone, Default)]
pub struct CompileOptions {
    /// Empty selects the run-time compiler, with a fallback to the offline compiler.
    pub compilers: Vec<Compiler>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_directories: Vec<String>,
    /// Kernel templates to instantiate, such as `vector_add<int>`.
    pub instances: Vec<String>,
    /// The subset of `instances` that was inferred from kernel patterns, and is dropped if it fails to compile.
    pub inferred_instances: Vec<String>,
    pub sweeps: Vec<MacroSweep>,
    /// Neither read nor write the compile cache.
    pub no_cache: bool,
    /// The limit for one compilation; `None` is 300 seconds.
    pub timeout: Option<Duration>,
    /// Further compiler flags.
    pub flags: Vec<String>,
    pub toolchain: ToolchainOptions,
}

/// Overrides of the toolchain search.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ToolchainOptions {
    /// The root directory of a ROCm toolchain.
    pub rocm: Option<PathBuf>,
    /// The root directory of a CUDA toolchain.
    pub cuda: Option<PathBuf>,
    /// A hipcc, clang or nvcc to use instead of the toolchain's own.
    pub offline_compiler: Option<PathBuf>,
}

impl ToolchainOptions {
    pub(crate) fn get_root(&self, vendor: Vendor) -> Option<&Path> {
        match vendor {
            Vendor::Amd => self.rocm.as_deref(),
            Vendor::Nvidia => self.cuda.as_deref(),
        }
    }

    pub(crate) fn find_toolchain(&self, vendor: Vendor) -> Result<Toolchain, regscope_rtc::Error> {
        let toolchain = Toolchain::find(vendor, self.get_root(vendor))?;
        match &self.offline_compiler {
            Some(program) => toolchain.with_offline_compiler(program),
            None => Ok(toolchain),
        }
    }
}

impl CompileOptions {
    /// Adds each pattern of `filter` that names a template instance, such as `add<int>`, to the instances.
    pub(crate) fn infer_instances(&mut self, filter: &KernelFilter) {
        let patterns = filter.patterns.iter().map(ToString::to_string);
        self.inferred_instances =
            patterns.filter(|name| name.ends_with('>') && !self.instances.contains(name)).collect();
        self.instances.extend(self.inferred_instances.clone());
    }

    /// The length of [`Self::list_sweep_points`].
    pub(crate) fn count_sweep_points(&self) -> usize {
        self.sweeps.iter().fold(1, |size, sweep| size.saturating_mul(sweep.0.len()))
    }

    /// `-D`, `-I` and the raw flags, as compiler arguments.
    pub(crate) fn to_compiler_flags(&self) -> Vec<String> {
        // The commands of a compilation database run in other directories, so these paths must be absolute.
        self.to_compiler_flags_with(|directory| std::path::absolute(directory).unwrap_or_else(|_| directory.into()))
    }

    /// As [`Self::to_compiler_flags`], with `map_directory` applied to each include directory.
    pub(crate) fn to_compiler_flags_with(&self, map_directory: impl Fn(&Path) -> PathBuf) -> Vec<String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let directories = self
            .include_directories
            .iter()
            .map(|directory| format!("-I{}", map_directory(directory.as_ref()).display()));
        defines.chain(directories).chain(self.flags.iter().cloned()).collect()
    }

    /// Every combination of the sweeps' values, each as a list of `NAME=VALUE`.
    pub(crate) fn list_sweep_points(&self) -> Vec<Vec<String>> {
        self.sweeps.iter().fold(vec![Vec::new()], |points, MacroSweep(definitions)| {
            let extend_point = |point: &Vec<String>| {
                definitions.iter().map(|definition| [&point[..], std::slice::from_ref(definition)].concat()).collect()
            };
            points.iter().flat_map::<Vec<_>, _>(extend_point).collect()
        })
    }
}

/// The values of one macro, each stored as `NAME=VALUE`; never empty. Parsed from text such as `TILE=16,32`.
#[derive(Debug, Clone)]
pub struct MacroSweep(Vec<String>);

#[derive(Debug, thiserror::Error)]
#[error("expected a macro and its values, as in TILE=16,32")]
pub struct ParseSweepError;

impl FromStr for MacroSweep {
    type Err = ParseSweepError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(name, values)| !name.is_empty() && !values.is_empty());
        let (name, values) = parts.ok_or(ParseSweepError)?;
        Ok(Self(values.split(',').map(|value| format!("{name}={}", value.trim())).collect()))
    }
}
