//! GPU vendors, and the differences between them that hold for all of a vendor's architectures.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Vendor {
    #[default]
    Amd,
    Nvidia,
}

#[derive(Debug)]
pub struct VendorInfo {
    /// Name of the software platform.
    pub platform: &'static str,
    /// Name of the run-time compiler.
    pub rtc_name: &'static str,
    /// Prefix of every architecture name.
    pub arch_prefix: &'static str,
    /// Suffixes of an architecture name that add instructions and change no limit, as in `sm_90a`.
    pub arch_suffixes: &'static [&'static str],
    pub binary_format: BinaryFormat,
    pub has_sgprs: bool,
    pub spill_unit: SpillUnit,
    /// Unit of the second argument of `__launch_bounds__`.
    pub occupancy_bound_unit: OccupancyBoundUnit,
    /// Whether a kernel without a launch bound is compiled for no block size, so that the driver derives the largest
    /// one from its registers. Otherwise the compiler assumes the hardware's maximum.
    pub has_implicit_launch_bound: bool,
    /// Whether every resident workgroup uses a slot. Otherwise only a workgroup of several waves does, for its barrier.
    pub has_workgroup_slots: bool,
}

/// The ELF format of a compiled kernel. Only a code object's machine code is fully decoded, analysed and emulated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryFormat {
    CodeObject,
    Cubin,
}

/// How the compiler reports spills.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpillUnit {
    /// Spilled VGPRs and SGPRs.
    Registers,
    /// Bytes stored and bytes loaded.
    Bytes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OccupancyBoundUnit {
    WavesPerSimd,
    WorkgroupsPerSm,
}

const AMD: VendorInfo = VendorInfo {
    platform: "ROCm",
    rtc_name: "hiprtc",
    arch_prefix: "gfx",
    arch_suffixes: &[],
    binary_format: BinaryFormat::CodeObject,
    has_sgprs: true,
    spill_unit: SpillUnit::Registers,
    occupancy_bound_unit: OccupancyBoundUnit::WavesPerSimd,
    has_implicit_launch_bound: false,
    has_workgroup_slots: false,
};

const NVIDIA: VendorInfo = VendorInfo {
    platform: "CUDA",
    rtc_name: "NVRTC",
    arch_prefix: "sm_",
    arch_suffixes: &["a", "f"],
    binary_format: BinaryFormat::Cubin,
    has_sgprs: false,
    spill_unit: SpillUnit::Bytes,
    occupancy_bound_unit: OccupancyBoundUnit::WorkgroupsPerSm,
    has_implicit_launch_bound: true,
    has_workgroup_slots: true,
};

impl Vendor {
    pub const ALL: [Self; 2] = [Self::Amd, Self::Nvidia];

    /// The vendor of `arch`, which need not be in the table of targets. A name without a known prefix, such as that of
    /// an unknown `EF_AMDGPU_MACH` value, is AMD's.
    #[inline]
    pub fn from_arch(arch: &str) -> Self {
        Self::ALL.into_iter().find(|vendor| arch.starts_with(vendor.get_info().arch_prefix)).unwrap_or_default()
    }

    /// The vendor that all of `vendors` equal. `None` if they differ, or if there are none.
    pub fn find_common(vendors: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut vendors = vendors.into_iter();
        vendors.next().filter(|&first| vendors.all(|vendor| vendor == first))
    }

    #[inline]
    pub const fn get_info(self) -> &'static VendorInfo {
        match self {
            Self::Amd => &AMD,
            Self::Nvidia => &NVIDIA,
        }
    }
}

impl BinaryFormat {
    /// The conventional file extension, without a dot.
    pub fn get_extension(self) -> &'static str {
        match self {
            Self::CodeObject => "hsaco",
            Self::Cubin => "cubin",
        }
    }
}

impl OccupancyBoundUnit {
    pub fn get_name(self) -> &'static str {
        match self {
            Self::WavesPerSimd => "waves per SIMD",
            Self::WorkgroupsPerSm => "blocks per SM",
        }
    }
}
