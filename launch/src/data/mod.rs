//! Element types, arrays in device layout, and NumPy's `.npy` format.

mod array;
mod element;
pub mod npy;

pub use array::{AllocationError, Array};
pub use element::{ElementType, Number, RangeError};
