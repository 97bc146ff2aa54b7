//! Options that override or extend a spec for one run.

use std::time::Duration;

use crate::device::LaunchMode;
use crate::program::Program;
use crate::spec::{Grid, Spec};

#[derive(Clone, Copy, Debug)]
pub struct RunOptions<'a> {
    pub mode: LaunchMode,
    /// The timeout of each launch.
    pub timeout: Duration,
    /// Overrides the spec's grid, except for reference kernels.
    pub grid: Option<[u32; 3]>,
    /// Overrides the spec's block, except for reference kernels.
    pub block: Option<[u32; 3]>,
    /// Whether to measure the kernel's execution time. Ignored on the emulator.
    pub timed: bool,
    /// Whether the spec's `expect_spills` and `vgprs_within` apply.
    pub checks_registers: bool,
    /// The code that contains the reference kernels. The default is the code under test.
    pub reference: Option<Program<'a>>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self {
            mode: LaunchMode::Direct,
            timeout: regscope_emulator::DEFAULT_TIMEOUT,
            grid: None,
            block: None,
            timed: false,
            checks_registers: true,
            reference: None,
        }
    }
}

impl RunOptions<'_> {
    /// Sets a one-dimensional block of `block` threads, and a grid with at least as many threads as that of `spec`.
    pub fn with_block(self, spec: &Spec, block: u32) -> Self {
        if spec.get_block_size() == block {
            return self;
        }
        let grid = match spec.grid {
            Grid::Workgroups([x, y, z]) => {
                let workgroups = (u64::from(x) * u64::from(spec.block[0])).div_ceil(block.into());
                Some([workgroups.try_into().unwrap_or(u32::MAX), y, z])
            }
            Grid::PerCu(_) => None,
        };
        Self { grid, block: Some([block, 1, 1]), ..self }
    }
}
