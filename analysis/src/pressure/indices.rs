//! Typed indices, and the vectors and ranges that accept only one index type.

use std::marker::PhantomData;
use std::ops::{Add, Deref, DerefMut, Index, IndexMut, Range, Sub};

pub trait TypedIndex: Copy {
    fn from_usize(index: usize) -> Self;
    fn to_usize(self) -> usize;
}

/// Defines a 32-bit index type. `u32::MAX` is never a valid index, so the type may use it as a sentinel.
macro_rules! define_index {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $crate::pressure::indices::TypedIndex for $name {
            #[inline]
            fn from_usize(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize, "{} {index} is out of range", stringify!($name));
                Self(index as u32)
            }

            #[inline]
            fn to_usize(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(super) use define_index;

define_index! {
    /// An instruction of a program. A function with several call sites has separate steps for each.
    pub StepIndex
}

define_index! {
    /// A basic block of a program. Blocks are numbered in the order of their steps.
    pub BlockIndex
}

impl StepIndex {
    pub const FIRST: Self = Self(0);

    pub fn saturating_sub(self, count: u32) -> Self {
        Self(self.0.saturating_sub(count))
    }
}

impl Add<u32> for StepIndex {
    type Output = Self;

    #[inline]
    fn add(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

impl Sub<u32> for StepIndex {
    type Output = Self;

    #[inline]
    fn sub(self, count: u32) -> Self {
        Self(self.0 - count)
    }
}

impl BlockIndex {
    pub const ENTRY: Self = Self(0);

    /// The block that this block falls through to.
    #[inline]
    pub fn to_next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The half-open range `start..end`. `Range` itself cannot iterate over a type outside the standard library.
#[derive(Debug, Clone)]
pub struct IndexRange<I> {
    pub start: I,
    pub end: I,
}

pub type StepRange = IndexRange<StepIndex>;

impl<I: TypedIndex> IndexRange<I> {
    #[inline]
    pub fn new(start: I, end: I) -> Self {
        debug_assert!(start.to_usize() <= end.to_usize());
        Self { start, end }
    }

    #[inline]
    fn to_usize_range(&self) -> Range<usize> {
        self.start.to_usize()..self.end.to_usize()
    }
}

impl<I: TypedIndex> Iterator for IndexRange<I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        let index = self.to_usize_range().next()?;
        Some(std::mem::replace(&mut self.start, I::from_usize(index + 1)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.to_usize_range().size_hint()
    }
}

impl<I: TypedIndex> DoubleEndedIterator for IndexRange<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I> {
        self.end = I::from_usize(self.to_usize_range().next_back()?);
        Some(self.end)
    }
}

impl<I: TypedIndex> ExactSizeIterator for IndexRange<I> {}

/// A vector that is indexed by `I`. It dereferences to a slice for the methods that take no index.
#[derive(Clone)]
pub struct IndexVec<I, T> {
    items: Vec<T>,
    index_type: PhantomData<fn(I)>,
}

impl<I: TypedIndex, T> IndexVec<I, T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    pub fn reserve(&mut self, additional: usize) {
        self.items.reserve(additional);
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> I {
        let index = self.get_end();
        self.items.push(item);
        index
    }

    /// The index after the last item.
    #[inline]
    pub fn get_end(&self) -> I {
        I::from_usize(self.items.len())
    }

    #[inline]
    pub fn iter_indices(&self) -> IndexRange<I> {
        IndexRange::new(I::from_usize(0), self.get_end())
    }

    #[inline]
    pub fn get_range(&self, range: IndexRange<I>) -> &[T] {
        &self.items[range.to_usize_range()]
    }

    pub fn into_vec(self) -> Vec<T> {
        self.items
    }
}

impl<I, T> Default for IndexVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IndexVec<I, T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, index_type: PhantomData }
    }
}

impl<I, T> FromIterator<T> for IndexVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I, T> Deref for IndexVec<I, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<I, T> DerefMut for IndexVec<I, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<I: TypedIndex, T> Index<I> for IndexVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        &self.items[index.to_usize()]
    }
}

impl<I: TypedIndex, T> IndexMut<I> for IndexVec<I, T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        &mut self.items[index.to_usize()]
    }
}
