//! Representations of device code before register allocation.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IntermediateFormat {
    LlvmBitcode,
    SpirV,
    Ptx,
    NvidiaLtoIr,
}

impl IntermediateFormat {
    /// When registers are allocated, and how to obtain a binary that has them.
    pub fn get_advice(self) -> &'static str {
        match self {
            Self::LlvmBitcode => "they are allocated when it is linked, so specify the linked binary",
            Self::SpirV | Self::Ptx | Self::NvidiaLtoIr => {
                "the driver allocates them when it loads the code, so build for a real architecture"
            }
        }
    }
}

impl fmt::Display for IntermediateFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LlvmBitcode => "LLVM bitcode",
            Self::SpirV => "SPIR-V",
            Self::Ptx => "PTX",
            Self::NvidiaLtoIr => "NVIDIA's intermediate code",
        })
    }
}
