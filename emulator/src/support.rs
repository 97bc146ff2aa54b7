//! Queries of instruction support, for coverage surveys of code that is not launched.

use regscope_codeobject::KernelHandle;
use regscope_isa::{Decoder, Op, OpClass};

use crate::error::Error;
use crate::lower::{ConstantPool, lower_block};
use crate::specialize::specialize_instruction;
use crate::subtarget::Subtarget;

/// The instructions that the emulator implements for one kernel's target and initial mode.
pub struct InstructionSupport {
    subtarget: Subtarget,
}

impl InstructionSupport {
    pub fn from_kernel(kernel: &KernelHandle) -> Result<Self, Error> {
        Ok(Self { subtarget: Subtarget::new(&kernel.metadata.arch, &kernel.descriptor)? })
    }

    pub fn get_decoder(&self) -> Decoder {
        self.subtarget.decoder
    }

    /// Whether the emulator implements the instruction at the start of `code`.
    pub fn can_run(&self, code: &[u8]) -> bool {
        let (subtarget, mode) = (&self.subtarget, self.subtarget.initial_mode);
        let Some(decoded) = subtarget.decoder.decode_instruction(code) else { return false };
        let block = lower_block(subtarget, &mut ConstantPool::default(), mode, 0, &code[..decoded.get_size()]);
        block.instructions.into_iter().all(|instruction| specialize_instruction(instruction, subtarget, mode).is_some())
    }

    /// Whether `op` is a wait, a hint or a cache control, which change no result on the emulator.
    pub fn is_no_op(op: Op) -> bool {
        matches!(op.get_info().class, OpClass::Wait | OpClass::CacheControl | OpClass::Hint)
    }
}
