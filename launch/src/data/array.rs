//! An n-dimensional array in C order, stored as little-endian bytes, which is the layout in device memory.

use bytes::Bytes;
use rayon::prelude::*;

use super::{ElementType, Number};

/// Maximum size of one array.
const MAX_ARRAY_BYTES: usize = 16 << 30;

/// Elements per rayon task: large enough to amortize the task overhead, small enough to parallelize a small array with
/// an expensive expression.
const CHUNK_LEN: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element_type: ElementType,
    pub shape: Vec<usize>,
    /// Reference-counted, so that the output of a launch on the emulator needs no copy.
    pub bytes: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub enum AllocationError {
    #[error("{shape:?} elements of {element_type} exceed the limit of {} GiB", MAX_ARRAY_BYTES >> 30)]
    TooLarge { element_type: ElementType, shape: Vec<usize> },
    #[error("cannot allocate {size} bytes of host memory")]
    OutOfMemory { size: usize },
}

impl Array {
    pub(crate) fn new_zeroed(element_type: ElementType, shape: Vec<usize>) -> Result<Self, AllocationError> {
        let size = shape.iter().try_fold(element_type.get_size(), |size, &extent| size.checked_mul(extent));
        let Some(size @ ..=MAX_ARRAY_BYTES) = size else {
            return Err(AllocationError::TooLarge { element_type, shape });
        };
        let bytes: Vec<u8> = bytemuck::try_zeroed_vec(size).map_err(|()| AllocationError::OutOfMemory { size })?;
        Ok(Self { element_type, shape, bytes: bytes.into() })
    }

    /// Calls `modify` with the bytes, which are copied first only if they are shared.
    pub(crate) fn modify_bytes<T>(&mut self, modify: impl FnOnce(&mut [u8]) -> T) -> T {
        let mut bytes = Vec::from(std::mem::take(&mut self.bytes));
        let result = modify(&mut bytes);
        self.bytes = bytes.into();
        result
    }

    /// Sets each element to `compute_value(state, index)`, in parallel. `create_state` receives the first index of a
    /// chunk; chunk boundaries do not depend on the thread count. Returns the error with the lowest index.
    pub(crate) fn fill_with_state<S, E: Send>(
        mut self,
        create_state: impl Fn(usize) -> S + Sync,
        compute_value: impl Fn(&mut S, usize) -> Result<Number, E> + Sync,
    ) -> Result<Self, E> {
        let element = self.element_type;
        let fill_chunk = |(chunk, bytes): (usize, &mut [u8])| {
            let mut state = create_state(chunk * CHUNK_LEN);
            let mut slots = (chunk * CHUNK_LEN..).zip(bytes.chunks_exact_mut(element.get_size()));
            slots
                .try_for_each(|(index, slot)| {
                    compute_value(&mut state, index).map(|number| element.encode_value(number, slot))
                })
                .err()
        };
        let error = self.modify_bytes(|bytes| {
            bytes.par_chunks_mut(CHUNK_LEN * element.get_size()).enumerate().find_map_first(fill_chunk)
        });
        error.map_or(Ok(self), Err)
    }

    /// [`Self::fill_with_state`] without state.
    pub(crate) fn fill_by_index<E: Send>(
        self,
        compute_value: impl Fn(usize) -> Result<Number, E> + Sync,
    ) -> Result<Self, E> {
        self.fill_with_state(|_| (), |(), index| compute_value(index))
    }

    pub(crate) fn fill_with_constant(mut self, value: Number) -> Self {
        let chunk_bytes =
            self.element_type.to_bits(value).to_le_bytes()[..self.element_type.get_size()].repeat(CHUNK_LEN);
        self.modify_bytes(|bytes| {
            bytes
                .par_chunks_mut(chunk_bytes.len())
                .for_each(|chunk| chunk.copy_from_slice(&chunk_bytes[..chunk.len()]));
        });
        self
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.element_type.get_size()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Number {
        self.element_type.decode_value(self.get_element_bytes(index))
    }

    #[inline]
    pub(crate) fn get_element_bytes(&self, index: usize) -> &[u8] {
        let size = self.element_type.get_size();
        &self.bytes[index * size..][..size]
    }

    pub(crate) fn compute_coordinates(&self, mut index: usize) -> Vec<usize> {
        let mut coordinates = self.shape.clone();
        for coordinate in coordinates.iter_mut().rev() {
            (*coordinate, index) = (index % *coordinate, index / *coordinate);
        }
        coordinates
    }
}
