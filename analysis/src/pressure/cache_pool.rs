//! A process-wide pool of effect caches, so that the code objects of a library share their decoded instructions.

use std::sync::{Mutex, PoisonError};

use regscope_isa::Decoder;

use super::cache::EffectCache;

/// The maximum number of idle caches in the pool. A library cycles through its targets, so a cache is reused only if
/// the pool can hold one per instruction set.
const MAX_POOL_SIZE: usize = 32;
/// Allocating a cache costs more than it saves on a small library, so the pool grows by one cache per this many bytes
/// of code.
const CODE_BYTES_PER_POOLED_CACHE: usize = 2 << 20;

static POOL: Mutex<CachePool> = Mutex::new(CachePool { caches: Vec::new(), code_bytes: 0 });

struct CachePool {
    /// The least recently used cache is first.
    caches: Vec<EffectCache>,
    /// The total code size of all kernels analysed so far.
    code_bytes: usize,
}

/// A thread's effect cache, which returns to the pool when it is dropped.
#[derive(Default)]
pub struct CacheLease(Option<EffectCache>);

impl CacheLease {
    /// The leased cache, which is first exchanged for another if it does not use `decoder`.
    pub fn get_cache(&mut self, decoder: Decoder) -> &mut EffectCache {
        self.0.take_if(|cache| cache.decoder != decoder).into_iter().for_each(release_cache);
        self.0.get_or_insert_with(|| acquire_cache(decoder))
    }
}

impl Drop for CacheLease {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(release_cache);
    }
}

fn acquire_cache(decoder: Decoder) -> EffectCache {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(index) = pool.caches.iter().rposition(|cache| cache.decoder == decoder) {
        return pool.caches.remove(index);
    }
    if pool.caches.len() <= (pool.code_bytes / CODE_BYTES_PER_POOLED_CACHE).min(MAX_POOL_SIZE) {
        return EffectCache::new(decoder);
    }
    let mut evicted = pool.caches.remove(0);
    drop(pool);
    evicted.clear();
    evicted.decoder = decoder;
    evicted
}

fn release_cache(mut cache: EffectCache) {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    pool.code_bytes = pool.code_bytes.saturating_add(std::mem::take(&mut cache.code_bytes));
    pool.caches.push(cache);
}
