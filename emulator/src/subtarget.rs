//! The properties of a kernel's target and descriptor that determine how its instructions are decoded and executed.

use regscope_codeobject::target::AgprFile;
use regscope_codeobject::{Descriptor, Family, Target};
use regscope_isa::{Decoder, Register, RegisterFile};

use crate::error::Error;
use crate::mode::Mode;
use crate::operand::Row;

#[derive(Clone, Copy)]
pub struct Subtarget {
    pub family: Family,
    pub decoder: Decoder,
    pub wave_size: u32,
    /// Number of VGPRs and AGPRs that the kernel allocates per lane.
    pub vector_register_count: u16,
    first_agpr: u16,
    pub max_lds_bytes: u32,
    /// The mode that each wave starts in.
    pub initial_mode: Mode,
}

/// Whether the emulator supports the architecture `arch`, such as `gfx942`.
pub fn is_supported_arch(arch: &str) -> bool {
    Target::find_by_arch(arch)
        .is_some_and(|target| !matches!(target.family, Family::Gcn3 | Family::Gfx125 | Family::Nvidia))
}

impl Subtarget {
    pub fn new(arch: &str, descriptor: &Descriptor) -> Result<Self, Error> {
        let make_error = || Error::UnsupportedTarget(arch.into());
        let target = Target::find_by_arch(arch).filter(|_| is_supported_arch(arch)).ok_or_else(make_error)?;
        let wave_size = if target.family.is_rdna() && descriptor.is_wave32() { 32 } else { 64 };
        let allocated = descriptor.get_allocated_vgprs(target) as u16;
        let (first_agpr, vector_register_count) = match target.limits.agpr_file {
            AgprFile::Shared => (descriptor.get_accum_offset() as u16, allocated),
            _ if target.family == Family::Cdna1 => (allocated, 2 * allocated),
            _ => (allocated, allocated),
        };
        let decoder = Decoder::new(target.name, wave_size).map_err(|_| make_error())?;
        let max_lds_bytes = target.limits.max_lds_per_workgroup;
        // The gfx12 descriptor has neither bit: the hardware behaves as with DX10_CLAMP set and IEEE clear.
        let is_gfx12 = target.family == Family::Rdna4;
        let dx10_clamp = if is_gfx12 || descriptor.has_dx10_clamp() { Mode::DX10_CLAMP } else { 0 };
        let ieee = if !is_gfx12 && descriptor.is_ieee_mode() { Mode::IEEE } else { 0 };
        let initial_mode = Mode { register: descriptor.get_float_mode() | dx10_clamp | ieee, indexing: 0 };
        Ok(Self {
            initial_mode,
            family: target.family,
            decoder,
            wave_size,
            vector_register_count,
            first_agpr,
            max_lds_bytes,
        })
    }

    /// The first row of `register`, or `None` if it is scalar or extends past the kernel's allocation.
    pub fn get_row(&self, register: Register) -> Option<Row> {
        let index = match register.file {
            RegisterFile::Vector => register.index,
            RegisterFile::Accumulator => self.first_agpr + register.index,
            RegisterFile::Scalar => return None,
        };
        (index + u16::from(register.count) <= self.vector_register_count).then(|| Row::V0.with_offset(index.into()))
    }

    /// The 8-bit floats of gfx942 have no infinity and no negative zero (FNUZ); later targets use the OCP formats.
    pub fn has_fnuz_floats(&self) -> bool {
        self.family == Family::Cdna3
    }
}
