//! Digests of file contents.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use crate::parallel::lock_mutex;

/// File metadata that changes whenever the file's content does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileStamp {
    inode: u64,
    size: u64,
    pub change_time: SystemTime,
}

impl FileStamp {
    pub fn read(path: &Path) -> Option<Self> {
        let file_metadata = fs::metadata(path).ok().filter(|metadata| metadata.is_file())?;
        let since_epoch =
            Duration::new(file_metadata.ctime().try_into().ok()?, file_metadata.ctime_nsec().try_into().ok()?);
        Some(Self {
            inode: file_metadata.ino(),
            size: file_metadata.len(),
            change_time: SystemTime::UNIX_EPOCH + since_epoch,
        })
    }
}

/// Memoized file digests. The jobs of a build matrix share most of their headers, so each is read once.
#[derive(Default)]
pub(crate) struct DigestCache(Mutex<HashMap<PathBuf, (FileStamp, String)>>);

impl DigestCache {
    /// Returns `None` if `path` is not a readable file.
    pub(super) fn get_digest(&self, path: &Path) -> Option<String> {
        let stamp = FileStamp::read(path)?;
        if let Some((_, digest)) = lock_mutex(&self.0).get(path).filter(|(cached_stamp, _)| *cached_stamp == stamp) {
            return Some(digest.clone());
        }
        let digest = blake3::hash(&fs::read(path).ok()?).to_string();
        lock_mutex(&self.0).insert(path.to_owned(), (stamp, digest.clone()));
        Some(digest)
    }
}
