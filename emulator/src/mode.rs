//! The MODE register and the VGPR indexing mode.

/// The state that changes instruction semantics. A block is translated once per mode in which it is entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    /// The hardware's MODE register.
    pub register: u32,
    /// The VGPR indexing mode of gfx9: bits 0 to 2 add M0 to a source's register index, bit 3 to the destination's.
    pub indexing: u32,
}

impl Mode {
    const ROUNDING_MODES: u32 = 0xf;
    const F32_INPUT_DENORMALS: u32 = 1 << 4;
    const F32_RESULT_DENORMALS: u32 = 1 << 5;
    const F16_F64_DENORMALS: u32 = 3 << 6;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;

    pub fn is_round_to_nearest(self) -> bool {
        self.register & Self::ROUNDING_MODES == 0
    }

    pub fn is_flushing_f32_inputs(self) -> bool {
        self.register & Self::F32_INPUT_DENORMALS == 0
    }

    pub fn is_flushing_f32_results(self) -> bool {
        self.register & Self::F32_RESULT_DENORMALS == 0
    }

    pub fn has_f16_and_f64_denormals(self) -> bool {
        self.register & Self::F16_F64_DENORMALS == Self::F16_F64_DENORMALS
    }
}
