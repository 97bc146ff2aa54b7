//! Toolchain discovery. It only inspects the file system and loads or executes nothing, which keeps cache hits fast.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use regscope_codeobject::Vendor;

use super::prefix::{Prefix, find_matching_paths};
use super::{Platform, Tool, ToolKind, Toolchain, get_file_name, get_path_variable, parse_version_numbers};
use crate::Error;

impl Toolchain {
    /// Returns the toolchain in `root`, else in the directory of the vendor's environment variable, else the first one
    /// in the default locations.
    pub fn find(vendor: Vendor, root: Option<&Path>) -> Result<Self, Error> {
        let platform = Platform::from_vendor(vendor);
        let read_variables = || platform.root_variables.iter().find_map(|&name| Some((get_path_variable(name)?, name)));
        match root.map(|root| (root.to_owned(), platform.toolchain_option)).or_else(read_variables) {
            Some((root, origin)) => {
                Self::from_root(vendor, &root).ok_or(Error::InvalidToolchain { vendor, root, origin })
            }
            None => Self::search_default_locations(vendor).next().ok_or(Error::NoToolchain(vendor)),
        }
    }

    /// Lists toolchains by priority: user installations, then that of `regscope setup`, then the distribution's, which
    /// is often old.
    pub fn search_default_locations(vendor: Vendor) -> impl Iterator<Item = Self> {
        // A clang alone does not indicate ROCm, so it is accepted only in a directory that the user specifies.
        let is_vendor_toolchain = |toolchain: &Self| {
            toolchain.rtc.is_some() || toolchain.offline.as_ref().is_some_and(|tool| tool.kind != ToolKind::Clang)
        };
        let roots = list_default_roots(Platform::from_vendor(vendor));
        roots.into_iter().filter_map(move |root| Self::from_root(vendor, &root)).filter(is_vendor_toolchain)
    }

    /// Returns the toolchain in `root`, or `None` if `root` contains no compiler.
    pub fn from_root(vendor: Vendor, root: &Path) -> Option<Self> {
        let toolchain = (Platform::from_vendor(vendor).find_components)(&Prefix::from_root(root)?);
        (toolchain.rtc.is_some() || toolchain.offline.is_some()).then_some(toolchain)
    }
}

/// The directories that may contain a toolchain of `platform`, by priority.
fn list_default_roots(platform: &Platform) -> Vec<PathBuf> {
    let distribution_root = Path::new("/usr");
    let find_prefix = |program| Some(which::which(program).ok()?.parent()?.parent()?.to_owned());
    let conda_prefix = get_path_variable("CONDA_PREFIX");
    let python_prefixes = [get_path_variable("VIRTUAL_ENV"), conda_prefix.clone(), find_prefix("rocm-sdk")];
    let wheel_pattern = format!("lib/python3*/site-packages/{}", platform.wheel_pattern);

    let mut roots = Vec::new();
    roots.extend(platform.system_root_patterns.iter().flat_map(|pattern| find_matching_paths(Path::new("/"), pattern)));
    roots.extend(find_prefix(platform.driver_program).filter(|prefix| prefix != distribution_root));
    roots.extend(python_prefixes.iter().flatten().flat_map(|prefix| find_matching_paths(prefix, &wheel_pattern)));
    roots.extend(conda_prefix);
    roots.extend(platform.get_install_directory());
    roots.push(distribution_root.to_owned());
    roots
}

impl Tool {
    /// Lists the `clang-NN` programs on `PATH`, newest first. They may support targets that ROCm's clang does not.
    pub fn find_versioned_clangs() -> Vec<Self> {
        let directories: Vec<_> = std::env::split_paths(&get_path_variable("PATH").unwrap_or_default()).collect();
        let mut paths: Vec<_> =
            directories.iter().flat_map(|directory| find_matching_paths(directory, "clang-[0-9][0-9]")).collect();
        paths.sort_by_key(|path| Reverse(parse_version_numbers(get_file_name(path))));
        paths.dedup_by(|path, previous| path.file_name() == previous.file_name());
        paths.into_iter().map(|path| Self::new(ToolKind::Clang, path)).collect()
    }
}
