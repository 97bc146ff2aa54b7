//! An on-disk key-value store with a size limit.
//!
//! A file is renamed atomically once it is complete, and begins with its checksum, so no lock is needed and a corrupt
//! file is a cache miss. Keys are distributed over 16 shard directories, each with an equal share of the limit, so that
//! eviction never lists the whole cache. The least recently used files are evicted first.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::Key;
use crate::parallel::lock_mutex;
use crate::toolchain::get_path_variable;

const SHARD_COUNT: u8 = 16;
const DEFAULT_LIMIT_MIB: u64 = 1024;

#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
    limit: u64,
    modified_shards: Mutex<BTreeSet<u8>>,
}

impl Cache {
    pub fn new(directory: PathBuf, limit_bytes: u64) -> Self {
        Self { root: directory, limit: limit_bytes, modified_shards: Mutex::default() }
    }

    /// The cache in `REGSCOPE_CACHE_DIR` or the user's cache directory, limited to `REGSCOPE_CACHE_MIB`.
    pub fn from_environment() -> Option<Self> {
        let directory =
            get_path_variable("REGSCOPE_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("regscope")))?;
        let limit = std::env::var("REGSCOPE_CACHE_MIB").ok().and_then(|limit| limit.parse().ok());
        Some(Self::new(directory, limit.unwrap_or(DEFAULT_LIMIT_MIB).saturating_mul(1 << 20)))
    }

    pub fn get_directory(&self) -> &Path {
        &self.root
    }

    pub fn get_limit_bytes(&self) -> u64 {
        self.limit
    }

    pub fn compute_size_bytes(&self) -> u64 {
        (0..SHARD_COUNT).flat_map(|shard| self.list_files(shard)).map(|(_, size, _)| size).sum()
    }

    /// Removes the shard directories. Other files in the cache directory are preserved.
    pub fn clear(&self) -> io::Result<()> {
        (0..SHARD_COUNT)
            .map(|shard| self.get_shard_directory(shard))
            .filter(|directory| directory.exists())
            .try_for_each(fs::remove_dir_all)
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.get_entry_path(key)).ok()?;
        let (mut checksum, mut bytes) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        let _ = file.set_modified(SystemTime::now());
        (blake3::hash(&bytes) == checksum).then_some(bytes)
    }

    /// A failed write only causes a later cache miss, so it is not reported.
    pub(crate) fn insert(&self, key: &Key, bytes: &[u8]) {
        let write_entry = || -> io::Result<File> {
            let directory = self.get_shard_directory(get_shard_index(key));
            fs::create_dir_all(&directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.write_all(blake3::hash(bytes).as_bytes())?;
            file.write_all(bytes)?;
            Ok(file.persist(self.get_entry_path(key))?)
        };
        if write_entry().is_ok() {
            lock_mutex(&self.modified_shards).insert(get_shard_index(key));
        }
    }

    /// Evicts files from each modified shard until it is within its share of the limit.
    pub(crate) fn evict_to_limit(&self) {
        for shard in std::mem::take(&mut *lock_mutex(&self.modified_shards)) {
            let mut files = self.list_files(shard);
            files.sort();
            let mut total_bytes = 0;
            for (_, size, path) in files.into_iter().rev() {
                total_bytes += size;
                if total_bytes > self.limit / u64::from(SHARD_COUNT) {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }

    /// The last access time, size in bytes and path of each file in `shard`.
    fn list_files(&self, shard: u8) -> Vec<(SystemTime, u64, PathBuf)> {
        let read_metadata = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        fs::read_dir(self.get_shard_directory(shard))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(read_metadata)
            .collect()
    }

    fn get_shard_directory(&self, shard: u8) -> PathBuf {
        self.root.join(format!("compiled-{shard:x}"))
    }

    fn get_entry_path(&self, key: &Key) -> PathBuf {
        self.get_shard_directory(get_shard_index(key)).join(key.to_string())
    }
}

fn get_shard_index(key: &Key) -> u8 {
    key.as_bytes()[0] % SHARD_COUNT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncated_file_is_a_cache_miss() {
        let directory = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::new(directory.path().into(), 1 << 20), blake3::hash(b"key"));
        cache.insert(&key, b"machine code");
        assert_eq!(cache.get(&key).unwrap(), b"machine code");
        File::options().write(true).open(cache.get_entry_path(&key)).unwrap().set_len(40).unwrap();
        assert_eq!(cache.get(&key), None);
    }

    #[test]
    fn eviction_enforces_the_limit_and_clear_preserves_other_files() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::new(directory.path().into(), 64_000);
        (0..500_u32).for_each(|number| cache.insert(&blake3::hash(&number.to_le_bytes()), &[0; 968]));
        cache.evict_to_limit();
        assert_eq!(cache.compute_size_bytes(), 64_000);

        fs::write(directory.path().join("notes.txt"), "mine").unwrap();
        cache.clear().unwrap();
        assert_eq!(cache.compute_size_bytes(), 0);
        assert!(directory.path().join("notes.txt").exists());
    }
}
