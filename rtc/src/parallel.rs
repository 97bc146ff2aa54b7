//! Threading utilities.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// Maps `items` through `function` on up to `thread_count` threads, preserving order. The threads mostly block on
/// worker processes, so rayon's pool is not used.
pub(crate) fn map_in_parallel<'a, T: Sync, R: Send>(
    items: &'a [T],
    thread_count: NonZero<usize>,
    function: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let (next_index, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    let process_items = || {
        let indices = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
        for index in indices.take_while(|&index| index < items.len()) {
            let result = function(&items[index]);
            lock_mutex(&results).insert(index, result);
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread_count.get().min(items.len()) {
            scope.spawn(process_items);
        }
        process_items();
    });
    std::mem::take(&mut *lock_mutex(&results)).into_values().collect()
}

/// Ignores poisoning: no mutex in this crate guards an invariant that a panic could break.
pub(crate) fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
