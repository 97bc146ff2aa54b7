//! The input files of a compilation: those in the compiler's dependency file, and those that the include scan finds.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::digests::{DigestCache, FileStamp};
use super::includes::{IncludeScan, scan_includes};
use super::shadowing::Shadowing;
use crate::Job;

#[derive(Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// Each path with its digest, or with `None` if the file did not exist.
    files: Vec<(PathBuf, Option<String>)>,
    shadowing: Shadowing,
}

impl Inputs {
    /// `dependencies` holds the paths in the compiler's dependency file, if it wrote one. Returns `None` if the result
    /// must not be cached.
    pub fn collect(
        job: &Job,
        dependencies: Option<Vec<PathBuf>>,
        start_time: SystemTime,
        digests: &DigestCache,
    ) -> Option<Self> {
        let IncludeScan { mut paths, search_directories } = scan_includes(job, dependencies.as_deref())?;
        if !dependencies.iter().flatten().all(|path| path.is_file()) {
            return None;
        }
        paths.extend(dependencies.into_iter().flatten());
        let files: Vec<_> = paths.iter().map(|path| (path.clone(), digests.get_digest(path))).collect();
        let shadowing = Shadowing::new(search_directories, &list_existing_paths(&files));
        // A file modified after `start_time` may differ from the one that the compiler read.
        let is_newer = |path: &Path| FileStamp::read(path).is_some_and(|stamp| stamp.change_time >= start_time);
        let was_modified = files.iter().map(|(path, _)| path.as_path()).chain(shadowing.get_candidates()).any(is_newer);
        (!was_modified).then_some(Self { files, shadowing })
    }

    pub fn is_unchanged(&self, digests: &DigestCache) -> bool {
        self.files.iter().all(|(path, digest)| digests.get_digest(path) == *digest)
            && self.shadowing.is_unchanged(&list_existing_paths(&self.files))
    }
}

fn list_existing_paths(files: &[(PathBuf, Option<String>)]) -> Vec<&Path> {
    files.iter().filter(|(_, digest)| digest.is_some()).map(|(path, _)| path.as_path()).collect()
}
