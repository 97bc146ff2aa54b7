//! GPU architectures and their limits.

mod id;
mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;

use crate::Vendor;
pub use id::{TargetId, UnknownTarget, has_architecture_prefix};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gcn3,
    Gcn5,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna1,
    Rdna2,
    Rdna3,
    Rdna4,
    Gfx125,
    Nvidia,
}

impl Family {
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Gcn3 => "GCN 3/4",
            Self::Gcn5 => "GCN 5",
            Self::Cdna1 => "CDNA 1",
            Self::Cdna2 => "CDNA 2",
            Self::Cdna3 => "CDNA 3",
            Self::Cdna4 => "CDNA 4",
            Self::Rdna1 => "RDNA 1",
            Self::Rdna2 => "RDNA 2",
            Self::Rdna3 => "RDNA 3",
            Self::Rdna4 => "RDNA 4",
            Self::Gfx125 => "GFX 12.5",
            Self::Nvidia => "NVIDIA",
        }
    }

    /// Only RDNA supports two wave sizes, and both WGP and CU mode.
    pub fn is_rdna(self) -> bool {
        (Self::Rdna1..=Self::Rdna4).contains(&self)
    }
}

impl Serialize for Family {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.get_name())
    }
}

/// The register file that holds a target's accumulation registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgprFile {
    None,
    /// A second file of the same size; the larger of the two counts limits occupancy.
    Separate,
    /// Above the VGPRs in the same file, from a multiple of 4.
    Shared,
}

/// The resources of one CU, WGP or SM, at one wave size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Limits {
    pub wave_size: u32,
    pub simds: u32,
    pub max_waves_per_simd: u32,
    /// Registers per lane of one SIMD.
    pub vgpr_file: u32,
    pub vgpr_granule: u32,
    /// The maximum per thread, including AGPRs.
    pub max_vgprs: u32,
    pub agpr_file: AgprFile,
    /// SGPRs per SIMD; null if each wave has a fixed allocation, so that SGPRs never limit occupancy.
    pub sgpr_file: Option<u32>,
    pub lds_bytes: u32,
    pub max_lds_per_workgroup: u32,
    pub lds_granule: u32,
    /// LDS bytes that the system reserves for each workgroup.
    pub lds_reserve: u32,
    /// AMD's barriers, which a workgroup of one wave does not need, or NVIDIA's block slots.
    pub max_workgroups: u32,
}

/// One row of the table of targets.
#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Target {
    #[serde(rename = "arch")]
    pub name: &'static str,
    #[schemars(with = "String")]
    pub family: Family,
    pub products: &'static [&'static str],
    /// The features that a target ID may set.
    pub features: &'static [&'static str],
    /// The chips that a generic target runs on; empty for a real chip.
    pub members: &'static [&'static str],
    /// At the default wave size, in WGP mode. A generic target has the limits of its smallest member.
    #[serde(flatten)]
    pub limits: Limits,
    /// `EF_AMDGPU_MACH`.
    #[serde(skip)]
    mach: Option<u8>,
}

impl Target {
    pub const MAX_BLOCK: u32 = 1024;

    pub fn list_all() -> &'static [Target] {
        table::TARGETS
    }

    /// Looks up an architecture by the exact name that binaries use.
    pub fn find_by_arch(arch: &str) -> Option<&'static Target> {
        static BY_NAME: LazyLock<HashMap<&str, &Target, foldhash::fast::FixedState>> =
            LazyLock::new(|| Target::list_all().iter().map(|target| (target.name, target)).collect());
        // `sm_90a` and `sm_100f` add instructions, not resources.
        let suffixes = Vendor::from_arch(arch).get_info().arch_suffixes;
        let base = suffixes.iter().find_map(|suffix| arch.strip_suffix(suffix)).unwrap_or(arch);
        BY_NAME.get(base).copied()
    }

    /// Looks up an architecture or product by a user's input: `gfx942`, `MI300X`, `Radeon RX 7900 XTX`.
    pub fn find(input: &str) -> Option<&'static Target> {
        let key = normalize_name(input);
        Self::find_by_arch(&input.to_lowercase()).or_else(|| {
            Self::list_all().iter().find(|target| target.list_names().any(|spelling| normalize_name(spelling) == key))
        })
    }

    /// The architecture name for a value of `EF_AMDGPU_MACH`.
    pub(crate) fn find_name_by_mach(mach: u8) -> Option<&'static str> {
        let current = Self::list_all().iter().find(|target| target.mach == Some(mach)).map(|target| target.name);
        current.or_else(|| table::BEFORE_GFX8.iter().find(|(old, _)| *old == mach).map(|(_, name)| *name))
    }

    fn list_names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.products.iter().copied())
    }

    /// The index in the table, which is ordered by generation.
    pub fn get_table_index(&self) -> usize {
        Self::list_all().element_offset(self).unwrap_or(usize::MAX)
    }

    #[inline]
    pub fn get_vendor(&self) -> Vendor {
        Vendor::from_arch(self.name)
    }

    /// The real chips that code for this target runs on: itself, unless it is generic.
    pub fn list_chips(&'static self) -> impl Iterator<Item = &'static Target> {
        let members = self.members.iter().filter_map(|name| Self::find_by_arch(name));
        self.members.is_empty().then_some(self).into_iter().chain(members)
    }

    /// `None` if the target does not support `wave_size`. `cu_mode` affects only RDNA.
    #[inline]
    pub fn get_limits(&self, wave_size: u32, cu_mode: bool) -> Option<Limits> {
        let mut limits = self.limits;
        if self.family.is_rdna() {
            if wave_size == 64 {
                limits.wave_size = 64;
                limits.vgpr_file /= 2;
                limits.vgpr_granule /= 2;
            }
            if cu_mode {
                limits.simds /= 2;
                limits.lds_bytes /= 2;
                limits.max_workgroups /= 2;
            }
        }
        (limits.wave_size == wave_size).then_some(limits)
    }

    /// Combines VGPR and AGPR counts as the metadata's `.vgpr_count` does.
    pub fn combine_vgpr_counts(&self, vgprs: u32, agprs: u32) -> u32 {
        match self.limits.agpr_file {
            AgprFile::Shared if agprs > 0 => vgprs.div_ceil(4).saturating_mul(4).saturating_add(agprs),
            _ => vgprs.max(agprs),
        }
    }
}

/// Normalizes `name`: lowercase, without punctuation or brand prefixes.
fn normalize_name(name: &str) -> String {
    let mut key: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    for brand in ["amd", "nvidia", "instinct", "radeon", "geforce", "pro", "rx"] {
        if let Some(rest) = key.strip_prefix(brand) {
            key = rest.to_owned();
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_resolves_to_its_target() {
        for target in Target::list_all() {
            for spelling in target.list_names() {
                assert_eq!(Target::find(&spelling.to_uppercase()), Some(target), "{spelling}");
            }
        }
        assert_eq!(Target::find("AMD Radeon rx7900xtx").unwrap().name, "gfx1100");
    }

    #[test]
    fn generic_target_has_limits_of_smallest_member() {
        for target in Target::list_all() {
            assert_eq!(target.list_chips().count(), target.members.len().max(1));
            let smallest =
                target.list_chips().map(|chip| chip.limits).min_by_key(|limits| (limits.vgpr_file, limits.lds_bytes));
            assert_eq!(Some(target.limits), smallest, "{}", target.name);
        }
    }
}
