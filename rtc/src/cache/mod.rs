//! The compile cache.
//!
//! An entry's key is a hash of what is known before compiling: the job, the compiler's identity and the environment.
//! The entry lists the input files of the compilation, and is valid only while all of them are unchanged.

mod digests;
mod includes;
mod inputs;
mod shadowing;
mod store;

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use crate::{CompiledObject, Error, Job, flags, translation_unit};
pub(crate) use digests::DigestCache;
pub(crate) use inputs::Inputs;
pub use store::Cache;

pub(crate) type Key = blake3::Hash;

/// Increment this whenever a change makes the same job compile differently, or changes the format of an entry.
const FORMAT_VERSION: u32 = 3;

/// Hashes `payload` with the compiler identity, target and environment of `job`.
pub(crate) fn compute_key(job: &Job, payload: impl std::fmt::Debug) -> Result<Key, Error> {
    let identity = job.toolchain.list_identity_files(job.get_tool()?).map(|path| {
        let stamp = fs::metadata(path).ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec(), file.ino()));
        (path, stamp)
    });
    let toolchain = (identity.collect::<Vec<_>>(), &job.toolchain.headers, &job.toolchain.device_libraries);
    let key_fields = (
        FORMAT_VERSION,
        env!("CARGO_PKG_VERSION"),
        toolchain,
        job.target.to_string(),
        flags::list_environment_variables(),
        payload,
    );
    Ok(blake3::hash(format!("{key_fields:?}").as_bytes()))
}

pub(crate) fn compute_job_key(job: &Job) -> Result<Key, Error> {
    compute_key(job, (translation_unit::generate_source(&job.source)?, &job.flags, &job.instances, &job.directory))
}

/// Stored as one line of JSON, followed by the code object.
#[derive(Serialize, Deserialize)]
struct Entry<B> {
    inputs: Inputs,
    object: B,
}

impl Cache {
    pub(crate) fn load_object(&self, key: &Key, digests: &DigestCache) -> Option<CompiledObject> {
        let bytes = self.get(key)?;
        let (header, code) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        let entry: Entry<CompiledObject> = serde_json::from_slice(header).ok()?;
        entry.inputs.is_unchanged(digests).then(|| CompiledObject {
            code: code.to_vec(),
            is_cached: true,
            ..entry.object
        })
    }

    pub(crate) fn store_object(&self, key: &Key, inputs: Inputs, object: &CompiledObject) {
        if let Ok(header) = serde_json::to_vec(&Entry { inputs, object }) {
            self.insert(key, &[&header[..], b"\n", &object.code].concat());
        }
    }
}
