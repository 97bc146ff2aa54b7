//! Finds every GPU binary in a file or directory, through any nesting of containers, in parallel.
//!
//! Results keep the order of the input, for any number of threads. A corrupt member is reported as a [`Problem`], and
//! the rest is still read.

mod binary;
mod container_path;
mod directory;
mod error;
mod file_name;
mod triton;
mod walk;

use std::path::Path;

pub use binary::Binary;
use container_path::ContainerPath;
pub use directory::TEMPORARY_FILE_PREFIX;
pub use file_name::{PATH_SEPARATORS, get_file_name};
pub use triton::TritonLaunch;
use walk::Walk;

use crate::error::ReadError;
use crate::problem::Problem;

/// The result of a scan.
#[derive(Debug)]
pub struct Scan<T> {
    pub items: Vec<T>,
    pub problems: Vec<Problem>,
    /// Informational messages, such as for files whose device code has no register allocation.
    pub notes: Vec<Problem>,
    /// The number of code objects and cubins that were visited.
    pub binary_count: usize,
}

impl<T> Default for Scan<T> {
    fn default() -> Self {
        Self { items: Vec::new(), problems: Vec::new(), notes: Vec::new(), binary_count: 0 }
    }
}

impl<T> Scan<T> {
    pub fn from_problem(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Scan<U> {
        let Self { items, problems, notes, binary_count } = self;
        Scan { items: items.into_iter().map(convert).collect(), problems, notes, binary_count }
    }
}

impl<T> FromIterator<Scan<T>> for Scan<T> {
    fn from_iter<I: IntoIterator<Item = Scan<T>>>(parts: I) -> Self {
        let mut parts: Vec<Self> = parts.into_iter().collect();
        if parts.len() <= 1 {
            return parts.pop().unwrap_or_default();
        }
        let items = Vec::with_capacity(parts.iter().map(|part| part.items.len()).sum());
        let mut merged = Self { items, ..Self::default() };
        for part in parts {
            merged.items.extend(part.items);
            merged.problems.extend(part.problems);
            merged.notes.extend(part.notes);
            merged.binary_count += part.binary_count;
        }
        merged
    }
}

/// Collects the results of `visit` for each GPU binary at `path`. An input without any yields a problem with the cause.
pub fn scan_path<T: Send>(path: &Path, visit: impl Fn(&Binary) -> Result<Vec<T>, ReadError> + Sync) -> Scan<T> {
    Walk::new(&visit).scan_input(path)
}

/// Like [`scan_path`], for bytes in memory, which are reported under the name `file`.
pub fn scan_bytes<T: Send>(
    file: &str,
    bytes: &[u8],
    visit: impl Fn(&Binary) -> Result<Vec<T>, ReadError> + Sync,
) -> Scan<T> {
    Walk::new(&visit).scan_specified_file(&ContainerPath::new(file.into(), None), bytes)
}
