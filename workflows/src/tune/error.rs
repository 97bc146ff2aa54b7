//! The errors of `tune`.

use std::sync::Arc;

use super::MAX_CONFIGS;

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    #[error("--sweep gives over {MAX_CONFIGS} configurations; sweep fewer values")]
    TooManyDefines,
    #[error("the sweep has over {MAX_CONFIGS} configurations; pass fewer values")]
    TooManyConfigs,
    #[error("{arch} does not support wave size {wave_size}; remove it from --wave")]
    UnsupportedWaveSize { arch: Arc<str>, wave_size: u32 },
    #[error("a required block size, or a block of several dimensions, cannot be swept; omit --block")]
    FixedBlockSize,
    #[error(
        "a barrier of the kernel orders accesses to global memory, so a launch cannot show that a block other than {block_size} is correct; omit --block, or write a spec for each size"
    )]
    BarrierOverGlobalMemory { block_size: u32 },
    #[error("the build does not contain the kernel")]
    MissingKernel,
    #[error(
        "the bound cannot be set on this kernel alone, as it is overloaded, or is declared in a header or by a macro"
    )]
    BoundNotIsolated,
    #[error("the spec checks nothing, so no candidate can be verified; add `expect` to a buffer")]
    UncheckedSpec,
}
