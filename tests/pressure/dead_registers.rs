//! Overwriting every dead register changes no result. `cargo xtask oracle decoder` does this for the whole suite.

use regscope_oracles::poison;

use crate::common::{create_command, get_repo_path};

fn run_with_poisoned_registers(spec: &str, arch: &str, preserves_live: bool) -> anyhow::Result<Option<u64>> {
    poison::run_with_poisoned_registers(
        create_command(),
        &get_repo_path(&format!("kernels/{spec}.toml")),
        arch,
        preserves_live,
    )
}

#[test]
fn poisoning_dead_registers_preserves_results_with_divergence_calls_shuffles_and_spills() {
    for arch in ["gfx942", "gfx1100"] {
        for spec in ["collatz", "pairwise_sum", "scan_shuffle", "gemm_tiled_spilling"] {
            assert!(run_with_poisoned_registers(spec, arch, true).unwrap() > Some(1000), "{spec} on {arch}");
        }
    }
}

#[test]
fn poisoning_live_registers_is_detected() {
    assert!(
        run_with_poisoned_registers("scan_shuffle", "gfx942", false).unwrap_err().to_string().contains("on gfx942")
    );
}
