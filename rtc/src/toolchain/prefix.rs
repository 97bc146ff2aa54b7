//! File lookup in an installation prefix.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use super::{get_file_name, parse_version_numbers};

/// Library directories of a vendor package, a conda prefix, a wheel or a distribution's `/usr`.
const LIBRARY_DIRECTORIES: &[&str] = &["lib", "lib64", "lib/*-linux-gnu", "targets/*/lib"];

/// A directory with subdirectories such as `bin`, `include` and `lib`.
pub(super) struct Prefix {
    /// A canonical path.
    pub root: PathBuf,
    /// The shared libraries with a version suffix, newest first.
    libraries: Vec<PathBuf>,
}

impl Prefix {
    /// Returns `None` if `root` does not exist.
    pub fn from_root(root: &Path) -> Option<Self> {
        let root = root.canonicalize().ok()?;
        let directories = LIBRARY_DIRECTORIES.iter().flat_map(|pattern| find_matching_paths(&root, pattern));
        let paths = directories.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let libraries = sort_newest_first(paths.filter(|path| get_file_name(path).contains(".so.")).collect());
        Some(Self { root, libraries })
    }

    /// The newest match of the first glob in `patterns` that has one.
    pub fn find_path(&self, patterns: &[&str]) -> Option<PathBuf> {
        patterns.iter().find_map(|pattern| find_matching_paths(&self.root, pattern).into_iter().next())
    }

    /// The canonical path of the newest version of the library `name`, such as `libhiprtc`.
    pub fn find_library(&self, name: &str) -> Option<PathBuf> {
        let prefix = format!("{name}.so.");
        self.libraries.iter().find(|path| get_file_name(path).starts_with(&prefix))?.canonicalize().ok()
    }
}

/// The paths under `root` that match the glob `pattern`, newest version first.
pub(super) fn find_matching_paths(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
    sort_newest_first(glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect())
}

fn sort_newest_first(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by_cached_key(|path| Reverse(parse_version_numbers(&path.to_string_lossy())));
    paths
}

/// The integer that the text `header` defines as the macro `name`.
pub(super) fn parse_macro_value(header: &str, name: &str) -> Option<u32> {
    header.lines().find_map(|line| line.strip_prefix("#define")?.trim_start().strip_prefix(name)?.trim().parse().ok())
}
