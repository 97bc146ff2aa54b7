//! Benchmarks the emulator's speed against scalar host code, and its instruction coverage of real kernels.

mod coverage;
mod speed;

pub fn run_benchmark() -> anyhow::Result<()> {
    speed::run_benchmark()?;
    coverage::run_benchmark()
}
