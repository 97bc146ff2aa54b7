//! Lists the files of a directory tree without duplicates.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::map::{Entry, IndexMap};
use walkdir::WalkDir;

use super::error::ScanError;
use super::file_name::FileNameKind;
use crate::problem::{Problem, ProblemKind};

/// Name prefix of a file that regscope is writing, or whose writer was killed. A directory scan skips such files.
pub const TEMPORARY_FILE_PREFIX: &str = ".regscope-";

/// Lists the files under `root` in order of name, following symbolic links. Paths that resolve to one file, such as
/// `libfoo.so`, `libfoo.so.1` and `libfoo.so.1.2`, give one entry.
pub(super) fn list_files(root: &Path, canonical_root: &Path) -> Vec<Result<PathBuf, Problem>> {
    // By canonical path: the preferred path so far, and whether that is a link.
    let mut files: IndexMap<OsString, (PathBuf, bool), foldhash::fast::RandomState> = IndexMap::default();
    let (mut problems, mut visited_directories) = (Vec::new(), HashSet::new());
    // The canonical path of the directory that is open at each depth.
    let mut ancestors: Vec<PathBuf> = Vec::new();
    let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                problems.extend(describe_error(&error, root));
                continue;
            }
        };
        ancestors.truncate(entry.depth());
        let is_link = entry.depth() > 0 && entry.path_is_symlink();
        let canonical_path = match ancestors.last() {
            None => canonical_root.to_owned(),
            Some(_) if is_link => entry.path().canonicalize().unwrap_or_else(|_| entry.path().to_owned()),
            Some(parent) => parent.join(entry.file_name()),
        };
        if entry.file_type().is_dir() {
            // A directory inside the root is listed under its own name.
            if is_link && canonical_path.starts_with(canonical_root)
                || !visited_directories.insert(canonical_path.clone())
            {
                entries.skip_current_dir();
            }
            ancestors.push(canonical_path);
        } else if entry.file_type().is_file()
            && !entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_FILE_PREFIX.as_bytes())
        {
            let candidate = (entry.into_path(), is_link);
            let rank = |(path, is_link): &(PathBuf, bool)| {
                (FileNameKind::from_path(&path.to_string_lossy()).is_gpu_code(), !is_link)
            };
            match files.entry(canonical_path.into_os_string()) {
                Entry::Vacant(vacant) => _ = vacant.insert(candidate),
                Entry::Occupied(mut best) if rank(&candidate) > rank(best.get()) => _ = best.insert(candidate),
                Entry::Occupied(_) => {}
            }
        }
    }
    problems.into_iter().map(Err).chain(files.into_values().map(|(path, _)| Ok(path))).collect()
}

/// `None` for an error that cannot affect GPU code: a directory cycle, or a dangling link without a GPU file extension.
fn describe_error(error: &walkdir::Error, root: &Path) -> Option<Problem> {
    let (cause, path) = (error.io_error()?, error.path().unwrap_or(root));
    let file = path.to_string_lossy();
    if cause.kind() != io::ErrorKind::NotFound && !path.is_symlink() || cause.kind() == io::ErrorKind::PermissionDenied
    {
        return Some(Problem::new(file, cause).with_kind(ProblemKind::Io));
    }
    let target = path.read_link().ok().filter(|_| FileNameKind::from_path(&file).is_gpu_code())?;
    Some(ScanError::DanglingLink(target).into_problem(file))
}
