//! The kernel descriptor: the register allocation, segment sizes and initial state with which a kernel is dispatched.
//!
//! Field names follow "Code Object V3 Kernel Descriptor" in LLVM's "User Guide for AMDGPU Backend".

use crate::error::ReadError;
use crate::kernel::DenormalMode;
use crate::reader::Reader;
use crate::target::{AgprFile, Family, Target};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Descriptor {
    /// Address of the descriptor itself.
    pub address: u64,
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub kernarg_size: u32,
    pub kernel_code_entry_byte_offset: i64,
    pub compute_pgm_rsrc1: u32,
    pub compute_pgm_rsrc2: u32,
    pub compute_pgm_rsrc3: u32,
    pub kernel_code_properties: u16,
    pub kernarg_preload: u16,
}

#[derive(Clone, Copy)]
struct BitField {
    low_bit: u32,
    bit_count: u32,
}

impl BitField {
    const fn new(low_bit: u32, bit_count: u32) -> Self {
        Self { low_bit, bit_count }
    }

    fn extract_value(self, word: impl Into<u32>) -> u32 {
        (word.into() >> self.low_bit) & ((1 << self.bit_count) - 1)
    }

    /// Each bit of the field, from the lowest.
    fn extract_flags<const N: usize>(self, word: impl Into<u32>) -> [bool; N] {
        debug_assert_eq!(N, self.bit_count as usize);
        let value = self.extract_value(word);
        std::array::from_fn(|bit| value >> bit & 1 == 1)
    }

    fn is_set(self, word: impl Into<u32>) -> bool {
        self.extract_flags(word) == [true]
    }
}

// Fields of `compute_pgm_rsrc1`.
const GRANULATED_WORKITEM_VGPR_COUNT: BitField = BitField::new(0, 6);
const GRANULATED_WAVEFRONT_SGPR_COUNT: BitField = BitField::new(6, 4);
const FLOAT_MODE: BitField = BitField::new(12, 8);
const FLOAT_DENORM_MODE_32: BitField = BitField::new(16, 2);
const FLOAT_DENORM_MODE_16_64: BitField = BitField::new(18, 2);
const ENABLE_DX10_CLAMP: BitField = BitField::new(21, 1);
const ENABLE_IEEE_MODE: BitField = BitField::new(23, 1);
const WGP_MODE: BitField = BitField::new(29, 1);

// Fields of `compute_pgm_rsrc2`.
const ENABLE_PRIVATE_SEGMENT: BitField = BitField::new(0, 1);
const USER_SGPR_COUNT: BitField = BitField::new(1, 5);
const ENABLE_SYSTEM_SGPRS: BitField = BitField::new(7, 4);
const ENABLE_VGPR_WORKITEM_ID: BitField = BitField::new(11, 2);

// Fields of `compute_pgm_rsrc3`.
const ACCUM_OFFSET: BitField = BitField::new(0, 6);

// Fields of `kernel_code_properties`.
const ENABLE_USER_SGPRS: BitField = BitField::new(0, 7);
const ENABLE_WAVEFRONT_SIZE32: BitField = BitField::new(10, 1);

// Fields of `kernarg_preload`.
const KERNARG_PRELOAD_SPEC_LENGTH: BitField = BitField::new(0, 7);
const KERNARG_PRELOAD_SPEC_OFFSET: BitField = BitField::new(7, 9);

impl Descriptor {
    pub(super) const SIZE: u64 = 64;

    pub(super) fn parse(reader: Reader, address: u64) -> Result<Self, ReadError> {
        let seek_field = |offset: u64| reader.with_position(reader.get_position().saturating_add(offset));
        Ok(Self {
            address,
            group_segment_fixed_size: seek_field(0).read_u32()?,
            private_segment_fixed_size: seek_field(4).read_u32()?,
            kernarg_size: seek_field(8).read_u32()?,
            kernel_code_entry_byte_offset: seek_field(16).read_u64()?.cast_signed(),
            compute_pgm_rsrc3: seek_field(44).read_u32()?,
            compute_pgm_rsrc1: seek_field(48).read_u32()?,
            compute_pgm_rsrc2: seek_field(52).read_u32()?,
            kernel_code_properties: seek_field(56).read_u16()?,
            kernarg_preload: seek_field(58).read_u16()?,
        })
    }

    /// Parses the `amd_kernel_code_t` of code object v2, in which the entry offset, the resource registers and the
    /// properties have the same offsets.
    pub(super) fn parse_v2(reader: Reader, address: u64) -> Result<Self, ReadError> {
        let seek_field = |offset: u64| reader.with_position(reader.get_position().saturating_add(offset));
        Ok(Self {
            private_segment_fixed_size: seek_field(60).read_u32()?,
            group_segment_fixed_size: seek_field(64).read_u32()?,
            kernarg_size: seek_field(72).read_u32()?,
            compute_pgm_rsrc3: 0,
            kernarg_preload: 0,
            ..Self::parse(reader, address)?
        })
    }

    /// VGPRs that the hardware allocates, AGPRs included, as in `.vgpr_count`.
    pub fn get_allocated_vgprs(&self, target: &Target) -> u32 {
        let granule = match target.family {
            Family::Gfx125 => 16,
            family if family.is_rdna() && self.is_wave32() => 8,
            _ if target.limits.agpr_file == AgprFile::Shared => 8,
            _ => 4,
        };
        (GRANULATED_WORKITEM_VGPR_COUNT.extract_value(self.compute_pgm_rsrc1) + 1) * granule
    }

    /// `None` from gfx10 on, where the SGPR allocation is fixed.
    pub fn get_allocated_sgprs(&self, target: &Target) -> Option<u32> {
        target.limits.sgpr_file.map(|_| (GRANULATED_WAVEFRONT_SGPR_COUNT.extract_value(self.compute_pgm_rsrc1) + 1) * 8)
    }

    /// Index of the first AGPR in a unified register file.
    pub fn get_accum_offset(&self) -> u32 {
        (ACCUM_OFFSET.extract_value(self.compute_pgm_rsrc3) + 1) * 4
    }

    /// The low byte of the MODE register: the rounding modes, then the denormal modes, each for f32 and for f16/f64.
    pub fn get_float_mode(&self) -> u32 {
        FLOAT_MODE.extract_value(self.compute_pgm_rsrc1)
    }

    pub(super) fn get_denormal_mode(&self) -> DenormalMode {
        const FLOAT_DENORM_MODE_FLUSH_NONE: u32 = 3;
        let has_denormals =
            |field: BitField| field.extract_value(self.compute_pgm_rsrc1) == FLOAT_DENORM_MODE_FLUSH_NONE;
        DenormalMode {
            has_f32_denormals: has_denormals(FLOAT_DENORM_MODE_32),
            has_f16_f64_denormals: has_denormals(FLOAT_DENORM_MODE_16_64),
        }
    }

    /// Defined up to gfx11.
    pub fn has_dx10_clamp(&self) -> bool {
        ENABLE_DX10_CLAMP.is_set(self.compute_pgm_rsrc1)
    }

    /// Defined up to gfx11.
    pub fn is_ieee_mode(&self) -> bool {
        ENABLE_IEEE_MODE.is_set(self.compute_pgm_rsrc1)
    }

    pub fn is_wgp_mode(&self) -> bool {
        WGP_MODE.is_set(self.compute_pgm_rsrc1)
    }

    pub fn has_private_segment(&self) -> bool {
        ENABLE_PRIVATE_SEGMENT.is_set(self.compute_pgm_rsrc2)
    }

    /// Up to gfx1201; gfx1250 has a sixth bit.
    pub fn get_user_sgpr_count(&self) -> u32 {
        USER_SGPR_COUNT.extract_value(self.compute_pgm_rsrc2)
    }

    /// Whether the workgroup's ID in x, y and z, and its info, are passed in SGPRs.
    pub fn get_enabled_system_sgprs(&self) -> [bool; 4] {
        ENABLE_SYSTEM_SGPRS.extract_flags(self.compute_pgm_rsrc2)
    }

    /// How many dimensions of the work-item's ID are passed in VGPRs.
    pub fn count_workitem_id_dimensions(&self) -> u32 {
        ENABLE_VGPR_WORKITEM_ID.extract_value(self.compute_pgm_rsrc2) + 1
    }

    /// Whether each user SGPR is passed, in their order: private segment buffer, dispatch pointer, queue pointer,
    /// kernarg segment pointer, dispatch ID, flat scratch init, private segment size.
    pub fn get_enabled_user_sgprs(&self) -> [bool; 7] {
        ENABLE_USER_SGPRS.extract_flags(self.kernel_code_properties)
    }

    pub fn is_wave32(&self) -> bool {
        ENABLE_WAVEFRONT_SIZE32.is_set(self.kernel_code_properties)
    }

    /// The range of kernarg dwords that is preloaded into SGPRs.
    pub fn get_preloaded_kernarg_dwords(&self) -> std::ops::Range<u32> {
        let offset = KERNARG_PRELOAD_SPEC_OFFSET.extract_value(self.kernarg_preload);
        let length = KERNARG_PRELOAD_SPEC_LENGTH.extract_value(self.kernarg_preload);
        offset..offset + length
    }
}
