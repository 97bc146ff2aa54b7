//! The precompiled header (PCH) files of a pool. Each is built or loaded once, and shared by all workers.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use crate::cache::Key;
use crate::drivers::Driver;
use crate::drivers::precompiled::PchConfig;
use crate::parallel::lock_mutex;
use crate::{Cache, Error};

/// The path of a PCH, or `None` if building it failed. Jobs block on it while one of them builds the PCH.
type Slot = Arc<OnceLock<Option<PathBuf>>>;

#[derive(Default)]
pub(super) struct PrecompiledHeaders(Mutex<HashMap<Key, Slot>>);

impl PrecompiledHeaders {
    /// Returns the path of the PCH for `config`: one that is already written, one from `cache`, or, if `can_build`, one
    /// that `driver` builds.
    pub fn get_path(
        &self,
        config: &PchConfig,
        cache: Option<&Cache>,
        driver: &mut Driver,
        can_build: bool,
    ) -> Result<Option<PathBuf>, Error> {
        let slot = lock_mutex(&self.0).entry(config.key).or_default().clone();
        if let Some(path) = slot.get() {
            return Ok(path.clone());
        }
        let cached_bytes = cache.and_then(|cache| cache.get(&config.key));
        if cached_bytes.is_none() && !can_build {
            return Ok(None);
        }
        // Only the job whose worker failed receives the error; the others compile without a PCH.
        let mut build_result = Ok(());
        let path = slot.get_or_init(|| {
            let bytes = cached_bytes.or_else(|| {
                let bytes = driver.precompile_header(config).map_err(|error| build_result = Err(error)).ok()??;
                cache.inspect(|cache| cache.insert(&config.key, &bytes));
                Some(bytes)
            })?;
            let path = driver.temp_directory.join(format!("{}.pch", config.key));
            fs::write(&path, bytes).ok().map(|()| path)
        });
        build_result.map(|()| path.clone())
    }
}
