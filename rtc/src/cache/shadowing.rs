//! Detects headers that could shadow those that a compilation read.
//!
//! The name in an include directive is not always in the user's text: it may come from a macro, or from a system
//! header. It is, however, a suffix of the header's path. Every file that a search directory contains under such a
//! suffix is therefore recorded, and a change in that set is a cache miss.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Shadowing {
    directories: BTreeSet<PathBuf>,
    candidates: BTreeSet<PathBuf>,
}

impl Shadowing {
    pub fn new(directories: BTreeSet<PathBuf>, headers: &[&Path]) -> Self {
        Self { candidates: find_candidates(&directories, headers), directories }
    }

    pub fn get_candidates(&self) -> impl Iterator<Item = &Path> {
        self.candidates.iter().map(PathBuf::as_path)
    }

    pub fn is_unchanged(&self, headers: &[&Path]) -> bool {
        find_candidates(&self.directories, headers) == self.candidates
    }
}

/// Each directory is listed once, so that most suffixes cost no system call.
fn find_candidates(directories: &BTreeSet<PathBuf>, headers: &[&Path]) -> BTreeSet<PathBuf> {
    let mut candidates = BTreeSet::new();
    for directory in directories {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let names: HashSet<OsString> = entries.map(|entry| entry.file_name()).chain(["..".into()]).collect();
        for header in headers {
            let mut components = header.iter();
            while let (suffix, Some(first)) = (components.as_path(), components.next()) {
                let candidate = names.contains(first).then(|| directory.join(suffix));
                candidates.extend(candidate.filter(|candidate| candidate != header && candidate.is_file()));
            }
        }
    }
    candidates
}
