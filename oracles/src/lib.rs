//! Test oracles: independent implementations that regscope's results are compared with. The tests run a sample, and
//! `cargo xtask oracle` runs the full sweeps.

pub mod browser;
pub mod differential;
pub mod llvm;
pub mod plain_hiprtc;
pub mod poison;
