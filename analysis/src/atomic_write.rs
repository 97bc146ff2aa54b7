//! Atomic replacement of files.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use regscope_codeobject::TEMPORARY_FILE_PREFIX;

const RANDOM_NAME_LEN: usize = 6;
/// A writer locks its temporary file well within this time of creating it.
const LOCK_DELAY: Duration = Duration::from_secs(10);

/// Replaces the file at `path` atomically: a concurrent reader sees the old contents or the new, also if the writer is
/// killed.
///
/// A symbolic link keeps pointing at the file, and the file keeps its permissions.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A pipe or a device must be written to, not replaced.
        return fs::write(path, contents);
    }
    let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let directory = path.parent().unwrap_or(&path);
    remove_abandoned_files(directory);
    // `File::create_new` honours the umask, where a temporary file would be private.
    let mut file = tempfile::Builder::new()
        .prefix(TEMPORARY_FILE_PREFIX)
        .rand_bytes(RANDOM_NAME_LEN)
        .make_in(directory, |path| fs::File::create_new(path))?;
    // The lock marks the file as in use. On a file system without locks, no file is treated as abandoned.
    let _ = file.as_file().try_lock();
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(contents)?;
    file.persist(&path)?;
    Ok(())
}

/// Removes the temporary files of writers that were killed. Each directory is listed once per process.
fn remove_abandoned_files(directory: &Path) {
    static CLEANED_DIRECTORIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !CLEANED_DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner).insert(directory.to_owned()) {
        return;
    }
    let remove_if_abandoned = |entry: fs::DirEntry| {
        let suffix = entry.file_name().to_str()?.strip_prefix(TEMPORARY_FILE_PREFIX)?.to_owned();
        let metadata = entry.metadata().ok()?;
        let is_temporary = suffix.len() == RANDOM_NAME_LEN && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let was_locked = metadata.len() > 0 || metadata.modified().ok()?.elapsed().is_ok_and(|age| age > LOCK_DELAY);
        (metadata.is_file() && is_temporary && was_locked).then_some(())?;
        fs::File::open(entry.path()).ok()?.try_lock().ok()?;
        fs::remove_file(entry.path()).ok()
    };
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        remove_if_abandoned(entry);
    }
}
