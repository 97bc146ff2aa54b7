//! The result of `hipModuleOccupancyMaxActiveBlocksPerMultiprocessor`, which differs from the hardware's occupancy.
//!
//! The formula is that of `ihipOccupancyMaxActiveBlocksPerMultiprocessor` in ROCm/clr's `hip_platform.cpp`, which is
//! the same in HIP 5.6, 5.7, 6.0 to 6.2 and the development branch of HIP 7.

use regscope_analysis::Target;
use regscope_analysis::occupancy::Demand;
use regscope_analysis::target::Family;

/// How the formula deviates from the hardware.
pub const HIP_DEVIATIONS: &str = "each difference equals the result of HIP's formula, which omits the LDS granule, the \
    trap handler's SGPRs and the barrier limit, assumes 8 or 16 waves per SIMD, and gives a WGP the LDS of one CU";

const SGPR_GRANULE: u32 = 16;
/// Before this version, `rocdevice.cpp` has the VGPR file and granule of gfx900 for gfx941 and gfx942.
const HIP_WITH_GFX942_VGPR_FILE: (u32, u32) = (6, 1);

/// The workgroups per CU or WGP that HIP `version` reports on a `target` device. The register counts in `demand` must
/// be those of the kernel's metadata. Returns `None` where HIP returns an error.
pub fn compute_hip_workgroup_count(target: &Target, version: (u32, u32), demand: Demand) -> Option<u32> {
    let limits = target.get_limits(demand.wave_size, demand.cu_mode)?;
    let (vgpr_file, vgpr_granule) = match target.name {
        "gfx941" | "gfx942" if version < HIP_WITH_GFX942_VGPR_FILE => (256, 4),
        _ => (limits.vgpr_file, limits.vgpr_granule),
    };
    let max_waves = if target.family < Family::Rdna1 { 8 } else { 16 };
    let vgpr_waves = vgpr_file.checked_div(demand.vgprs.next_multiple_of(vgpr_granule));
    if vgpr_waves == Some(0) {
        return None;
    }
    let sgpr_waves = limits.sgpr_file.and_then(|file| file.checked_div(demand.sgprs.next_multiple_of(SGPR_GRANULE)));
    let waves_per_simd = [vgpr_waves, sgpr_waves].into_iter().flatten().fold(max_waves, u32::min);
    let register_limit = (limits.simds * waves_per_simd).checked_div(demand.block.div_ceil(demand.wave_size))?;
    let lds_limit = limits.max_lds_per_workgroup.checked_div(demand.lds_bytes);
    Some(register_limit.min(lds_limit.unwrap_or(u32::MAX)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are derived from HIP's source.
    #[test]
    fn workgroup_count_matches_the_formula_in_hip() {
        let wave64 = Demand { vgprs: 24, sgprs: 16, lds_bytes: 0, block: 64, wave_size: 64, cu_mode: false };
        let wave32 = Demand { wave_size: 32, ..wave64 };
        for (arch, version, demand, expected) in [
            // 4 SIMDs of 8 waves, although the hardware has 10.
            ("gfx906", (6, 2), wave64, Some(32)),
            // 65536 / 21845, although the granule rounds the size up to 22016.
            ("gfx90a", (6, 2), Demand { lds_bytes: 21_845, ..wave64 }, Some(3)),
            // 4 * (800 / 112), without the trap handler's SGPRs.
            ("gfx90a", (6, 2), Demand { sgprs: 100, ..wave64 }, Some(28)),
            // 4 * (512 / 136) waves, and 2 waves per workgroup.
            ("gfx942", (6, 1), Demand { vgprs: 130, block: 65, ..wave64 }, Some(6)),
            // 4 * (256 / 132) waves.
            ("gfx942", (6, 0), Demand { vgprs: 130, block: 65, ..wave64 }, Some(2)),
            ("gfx942", (6, 0), Demand { vgprs: 300, ..wave64 }, None),
            // 4 SIMDs of 16 waves, although the hardware has 20.
            ("gfx1010", (5, 7), wave32, Some(32)),
            // 65536 / 32768, although a WGP has 128 KiB.
            ("gfx1100", (7, 1), Demand { lds_bytes: 32_768, ..wave32 }, Some(2)),
            // 2 * (768 / 108) waves.
            ("gfx1100", (7, 1), Demand { vgprs: 100, cu_mode: true, ..wave64 }, Some(14)),
        ] {
            let actual = compute_hip_workgroup_count(Target::find(arch).unwrap(), version, demand);
            assert_eq!(actual, expected, "{arch}, HIP {version:?}, {demand:?}");
        }
    }
}
