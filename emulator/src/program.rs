//! The translated blocks of one kernel, shared by all dispatches and threads.
//!
//! A block is translated when a wave first reaches it, so a library's other kernels cost nothing, and an unsupported
//! instruction is an error only if it is executed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::code::MachineCode;
use crate::fault::FaultKind;
use crate::instrument::{Instrumentation, instrument_block};
use crate::lower::{ConstantPool, lower_block};
use crate::mode::Mode;
use crate::specialize::{TranslatedBlock, specialize_block};
use crate::step_error::StepResult;

/// The start address of a block, and the mode that it is entered in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlockKey {
    pub pc: u64,
    pub mode: Mode,
}

pub struct Program {
    pub code: MachineCode,
    instrumentation: Instrumentation,
    cache: Mutex<BlockCache>,
}

#[derive(Default)]
struct BlockCache {
    blocks: HashMap<BlockKey, Arc<TranslatedBlock>>,
    constants: ConstantPool,
}

impl Program {
    pub fn new(code: MachineCode, instrumentation: Instrumentation) -> Self {
        Self { code, instrumentation, cache: Mutex::default() }
    }

    /// Returns the block at `key`, which is translated if no thread has requested it before. Extends `constants`, a
    /// prefix of the constant pool, by the values that the block may use.
    pub fn get_block(&self, key: BlockKey, constants: &mut Vec<u32>) -> StepResult<Arc<TranslatedBlock>> {
        let cache = &mut *self.lock_cache();
        if !cache.blocks.contains_key(&key) {
            cache.blocks.insert(key, Arc::new(self.translate_block(key, &mut cache.constants)?));
        }
        debug_assert!(cache.constants.as_slice().starts_with(constants));
        constants.extend_from_slice(&cache.constants.as_slice()[constants.len()..]);
        Ok(cache.blocks[&key].clone())
    }

    pub fn count_blocks(&self) -> usize {
        self.lock_cache().blocks.len()
    }

    /// The translation pipeline. A pass over the IR belongs between lowering and specialization.
    fn translate_block(
        &self,
        BlockKey { pc, mode }: BlockKey,
        constants: &mut ConstantPool,
    ) -> StepResult<TranslatedBlock> {
        let MachineCode { subtarget, image_address, .. } = &self.code;
        let bytes =
            self.code.get_bytes(pc).ok_or(FaultKind::InvalidJump { address: image_address.wrapping_add(pc) })?;
        let mut block = lower_block(subtarget, constants, mode, pc, bytes);
        instrument_block(&mut block, self.instrumentation);
        Ok(specialize_block(block, subtarget))
    }

    fn lock_cache(&self) -> MutexGuard<'_, BlockCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
