//! The three memory segments as a workgroup sees them, each with its bounds check.

mod global;
mod lds;
mod scratch;
mod segment;

pub use global::GlobalMemory;
pub use lds::Lds;
pub use scratch::Scratch;
pub use segment::{ADD_THREAD_ID, LDS_APERTURE, SCRATCH_APERTURE, Segment, SegmentAddress, SegmentSet};
