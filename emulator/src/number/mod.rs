//! Arithmetic on single values, shared by the scalar, vector, matrix and atomic instructions.

pub mod bits;
pub mod division;
pub mod elementary;
mod float;
pub mod narrow;
mod predicate;

pub use float::Float;
pub use predicate::Predicate;
