//! Every per-architecture number. A new GPU is a new row.
//!
//! Sources:
//! - AMD names, `EF_AMDGPU_MACH`, features and generic members: LLVM's "User Guide for AMDGPU Backend".
//! - AMD register files, granules, wave slots and barriers: LLVM's `AMDGPUBaseInfo.cpp`.
//!   `cargo xtask oracle occupancy` tests them against clang.
//! - AMD LDS granules: the "LDS allocation" sections of AMD's ISA manuals.
//! - NVIDIA: `cuda_occupancy.h` and CCCL's `arch_traits.h` of CUDA 13.

use super::Family::{self, *};
use super::{AgprFile, Limits, Target};

const KIB: u32 = 1024;

const GCN: Limits = Limits {
    wave_size: 64,
    simds: 4,
    max_waves_per_simd: 10,
    vgpr_file: 256,
    vgpr_granule: 4,
    max_vgprs: 256,
    agpr_file: AgprFile::None,
    sgpr_file: Some(800),
    lds_bytes: 64 * KIB,
    max_lds_per_workgroup: 64 * KIB,
    lds_granule: 512,
    lds_reserve: 0,
    max_workgroups: 16,
};
const CDNA1: Limits = Limits { agpr_file: AgprFile::Separate, ..GCN };
const CDNA2: Limits = Limits {
    max_waves_per_simd: 8,
    vgpr_file: 512,
    vgpr_granule: 8,
    max_vgprs: 512,
    agpr_file: AgprFile::Shared,
    ..GCN
};
const CDNA4: Limits = Limits { lds_bytes: 160 * KIB, max_lds_per_workgroup: 160 * KIB, lds_granule: 1280, ..CDNA2 };
const RDNA1: Limits = Limits {
    wave_size: 32,
    max_waves_per_simd: 20,
    vgpr_file: 1024,
    vgpr_granule: 8,
    sgpr_file: None,
    lds_bytes: 128 * KIB,
    max_workgroups: 32,
    ..GCN
};
const RDNA2: Limits = Limits { max_waves_per_simd: 16, vgpr_granule: 16, lds_granule: 1024, ..RDNA1 };
const RDNA_LARGE: Limits = Limits { vgpr_file: 1536, vgpr_granule: 24, ..RDNA2 };
const GFX125: Limits = Limits {
    max_vgprs: 1024,
    lds_bytes: 320 * KIB,
    max_lds_per_workgroup: 320 * KIB,
    lds_granule: 2048,
    max_workgroups: 16,
    ..RDNA2
};

type Names = &'static [&'static str];

const NO_FEATURES: Names = &[];
const XNACK: Names = &["xnack"];
const SRAMECC_XNACK: Names = &["sramecc", "xnack"];

const fn define_amd(
    name: &'static str,
    mach: u8,
    family: Family,
    limits: Limits,
    features: Names,
    products: Names,
) -> Target {
    Target { name, family, products, features, members: &[], limits, mach: Some(mach) }
}

const fn define_generic(
    name: &'static str,
    mach: u8,
    family: Family,
    limits: Limits,
    features: Names,
    members: Names,
) -> Target {
    Target { members, ..define_amd(name, mach, family, limits, features, &[]) }
}

/// An SM has four partitions, which are modelled as SIMDs, each with 512 registers per lane.
const fn define_nvidia(name: &'static str, warps: u32, blocks: u32, shared_kib: u32, products: Names) -> Target {
    let is_before_sm_80 = matches!(name.as_bytes(), [.., b'_', b'7', _]);
    let (lds_granule, lds_reserve) = if is_before_sm_80 { (256, 0) } else { (128, KIB) };
    let limits = Limits {
        wave_size: 32,
        simds: 4,
        max_waves_per_simd: warps / 4,
        vgpr_file: 512,
        vgpr_granule: 8,
        max_vgprs: 255,
        agpr_file: AgprFile::None,
        sgpr_file: None,
        lds_bytes: shared_kib * KIB,
        max_lds_per_workgroup: shared_kib * KIB - lds_reserve,
        lds_granule,
        lds_reserve,
        max_workgroups: blocks,
    };
    Target { name, family: Nvidia, products, features: NO_FEATURES, members: &[], limits, mach: None }
}

#[rustfmt::skip]
pub(super) static TARGETS: &[Target] = &[
    define_amd("gfx801",  0x28, Gcn3,   GCN,        XNACK, &[]),
    define_amd("gfx802",  0x29, Gcn3,   GCN,        NO_FEATURES,  &["R9 380"]),
    define_amd("gfx803",  0x2a, Gcn3,   GCN,        NO_FEATURES,  &["RX 580", "RX 480", "R9 Fury", "MI8", "MI6"]),
    define_amd("gfx805",  0x3c, Gcn3,   GCN,        NO_FEATURES,  &[]),
    define_amd("gfx810",  0x2b, Gcn3,   GCN,        XNACK, &[]),
    define_amd("gfx900",  0x2c, Gcn5,   GCN,        XNACK, &["MI25", "RX Vega 64", "RX Vega 56"]),
    define_amd("gfx902",  0x2d, Gcn5,   GCN,        XNACK, &[]),
    define_amd("gfx904",  0x2e, Gcn5,   GCN,        XNACK, &[]),
    define_amd("gfx906",  0x2f, Gcn5,   GCN,        SRAMECC_XNACK,  &["MI50", "MI60", "Radeon VII"]),
    define_amd("gfx908",  0x30, Cdna1,  CDNA1,      SRAMECC_XNACK,  &["MI100"]),
    define_amd("gfx909",  0x31, Gcn5,   GCN,        XNACK, &[]),
    define_amd("gfx90a",  0x3f, Cdna2,  CDNA2,      SRAMECC_XNACK,  &["MI210", "MI250", "MI250X", "MI200"]),
    define_amd("gfx90c",  0x32, Gcn5,   GCN,        XNACK, &[]),
    define_amd("gfx940",  0x40, Cdna3,  CDNA2,      SRAMECC_XNACK,  &[]),
    define_amd("gfx941",  0x4b, Cdna3,  CDNA2,      SRAMECC_XNACK,  &[]),
    define_amd("gfx942",  0x4c, Cdna3,  CDNA2,      SRAMECC_XNACK,  &["MI300X", "MI300A", "MI325X", "MI308X", "MI300"]),
    define_amd("gfx950",  0x4f, Cdna4,  CDNA4,      SRAMECC_XNACK,  &["MI350X", "MI355X", "MI350"]),
    define_amd("gfx1010", 0x33, Rdna1,  RDNA1,      XNACK, &["RX 5700 XT", "RX 5700", "RX 5600 XT"]),
    define_amd("gfx1011", 0x34, Rdna1,  RDNA1,      XNACK, &["V520"]),
    define_amd("gfx1012", 0x35, Rdna1,  RDNA1,      XNACK, &["RX 5500 XT", "RX 5500"]),
    define_amd("gfx1013", 0x42, Rdna1,  RDNA1,      XNACK, &[]),
    define_amd("gfx1030", 0x36, Rdna2,  RDNA2,      NO_FEATURES,  &["RX 6900 XT", "RX 6800 XT", "RX 6800", "RX 6950 XT", "W6800", "V620"]),
    define_amd("gfx1031", 0x37, Rdna2,  RDNA2,      NO_FEATURES,  &["RX 6700 XT", "RX 6750 XT"]),
    define_amd("gfx1032", 0x38, Rdna2,  RDNA2,      NO_FEATURES,  &["RX 6600 XT", "RX 6600"]),
    define_amd("gfx1033", 0x39, Rdna2,  RDNA2,      NO_FEATURES,  &[]),
    define_amd("gfx1034", 0x3e, Rdna2,  RDNA2,      NO_FEATURES,  &["RX 6500 XT"]),
    define_amd("gfx1035", 0x3d, Rdna2,  RDNA2,      NO_FEATURES,  &["680M"]),
    define_amd("gfx1036", 0x45, Rdna2,  RDNA2,      NO_FEATURES,  &[]),
    define_amd("gfx1100", 0x41, Rdna3,  RDNA_LARGE, NO_FEATURES,  &["RX 7900 XTX", "RX 7900 XT", "RX 7900 GRE", "W7900", "W7800"]),
    define_amd("gfx1101", 0x46, Rdna3,  RDNA_LARGE, NO_FEATURES,  &["RX 7800 XT", "RX 7700 XT", "W7700", "V710"]),
    define_amd("gfx1102", 0x47, Rdna3,  RDNA2,      NO_FEATURES,  &["RX 7600", "RX 7600 XT"]),
    define_amd("gfx1103", 0x44, Rdna3,  RDNA2,      NO_FEATURES,  &["780M"]),
    define_amd("gfx1150", 0x43, Rdna3,  RDNA2,      NO_FEATURES,  &["890M"]),
    define_amd("gfx1151", 0x4a, Rdna3,  RDNA_LARGE, NO_FEATURES,  &["8060S", "Strix Halo"]),
    define_amd("gfx1152", 0x55, Rdna3,  RDNA2,      NO_FEATURES,  &["860M"]),
    define_amd("gfx1153", 0x58, Rdna3,  RDNA2,      NO_FEATURES,  &[]),
    define_amd("gfx1200", 0x48, Rdna4,  RDNA_LARGE, NO_FEATURES,  &["RX 9060 XT", "RX 9060"]),
    define_amd("gfx1201", 0x4e, Rdna4,  RDNA_LARGE, NO_FEATURES,  &["RX 9070 XT", "RX 9070", "R9700"]),
    define_amd("gfx1250", 0x49, Gfx125, GFX125,     SRAMECC_XNACK,  &[]),
    define_amd("gfx1251", 0x5a, Gfx125, GFX125,     SRAMECC_XNACK,  &[]),

    define_generic("gfx9-generic",    0x51, Gcn5,  GCN,        XNACK, &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    define_generic("gfx9-4-generic",  0x5f, Cdna3, CDNA2,      SRAMECC_XNACK,  &["gfx942", "gfx950"]),
    define_generic("gfx10-1-generic", 0x52, Rdna1, RDNA1,      XNACK, &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    define_generic("gfx10-3-generic", 0x53, Rdna2, RDNA2,      NO_FEATURES,  &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    define_generic("gfx11-generic",   0x54, Rdna3, RDNA2,      NO_FEATURES,  &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    define_generic("gfx12-generic",   0x59, Rdna4, RDNA_LARGE, NO_FEATURES,  &["gfx1200", "gfx1201"]),

    // Per SM: warps, blocks, KiB of shared memory.
    define_nvidia("sm_70",  64, 32, 96,  &["V100"]),
    define_nvidia("sm_72",  64, 32, 96,  &[]),
    define_nvidia("sm_75",  32, 16, 64,  &["T4"]),
    define_nvidia("sm_80",  64, 32, 164, &["A100", "A30"]),
    define_nvidia("sm_86",  48, 16, 100, &["RTX 3090", "A10", "A40"]),
    define_nvidia("sm_87",  48, 16, 164, &["Orin"]),
    define_nvidia("sm_88",  48, 16, 100, &[]),
    define_nvidia("sm_89",  48, 24, 100, &["RTX 4090", "L4", "L40", "L40S"]),
    define_nvidia("sm_90",  64, 32, 228, &["H100", "H200", "GH200"]),
    define_nvidia("sm_100", 64, 32, 228, &["B200", "GB200"]),
    define_nvidia("sm_101", 48, 24, 228, &[]),
    define_nvidia("sm_103", 64, 32, 228, &["B300", "GB300"]),
    define_nvidia("sm_107", 32, 16, 228, &[]),
    define_nvidia("sm_110", 48, 24, 228, &["Thor"]),
    define_nvidia("sm_120", 48, 24, 100, &["RTX 5090"]),
    define_nvidia("sm_121", 48, 24, 100, &["GB10"]),
];

/// Chips whose code objects are parsed and identified, although their limits are not in the table.
#[rustfmt::skip]
pub(super) static BEFORE_GFX8: &[(u8, &str)] = &[
    (0x20, "gfx600"), (0x21, "gfx601"), (0x3a, "gfx602"), (0x22, "gfx700"), (0x23, "gfx701"), (0x24, "gfx702"),
    (0x25, "gfx703"), (0x26, "gfx704"), (0x3b, "gfx705"),
];
