//! A library repeats each kernel for every architecture, so names and argument lists are decoded once and shared.

use std::sync::Arc;

use dashmap::DashMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::argument::{Argument, Arguments};
use crate::demangle::demangle;

const MIN_PARALLEL_SYMBOLS: usize = 512;
const SAMPLE_SIZE: usize = 8;

#[derive(Default)]
pub(crate) struct Interner {
    names: DashMap<Arc<str>, Arc<str>, RandomState>,
    arguments: DashMap<Box<[u8]>, Arguments, RandomState>,
}

impl Interner {
    /// Returns the shared symbol and its demangled name.
    pub fn intern_symbol(&self, symbol: &str) -> (Arc<str>, Arc<str>) {
        if let Some(cached) = self.names.get(symbol) {
            return (cached.key().clone(), cached.value().clone());
        }
        let (symbol, name): (Arc<str>, Arc<str>) = (symbol.into(), demangle(symbol).into());
        self.names.insert(symbol.clone(), name.clone());
        (symbol, name)
    }

    /// Demangles `symbols` in parallel. Demangling is most of the work on a large code object, whose metadata can only
    /// be parsed sequentially.
    pub fn demangle_all<'a>(&self, symbols: impl ExactSizeIterator<Item = &'a str> + Clone) {
        // If a sample is cached, another architecture's build of the same source has been read.
        let is_cached = || symbols.clone().take(SAMPLE_SIZE).all(|symbol| self.names.contains_key(symbol));
        if symbols.len() >= MIN_PARALLEL_SYMBOLS && !is_cached() {
            symbols.collect::<Vec<_>>().into_par_iter().for_each(|symbol| drop(self.intern_symbol(symbol)));
        }
    }

    /// Returns the shared list for `encoded`, calling `decode` on a cache miss.
    pub fn intern_arguments<E>(
        &self,
        encoded: &[u8],
        decode: impl FnOnce() -> Result<Vec<Argument>, E>,
    ) -> Result<Arguments, E> {
        if let Some(cached) = self.arguments.get(encoded) {
            return Ok(cached.clone());
        }
        let arguments = Arguments::from(decode()?);
        self.arguments.insert(encoded.into(), arguments.clone());
        Ok(arguments)
    }
}
