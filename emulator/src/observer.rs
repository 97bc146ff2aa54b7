//! Callbacks that observe a dispatch, for tests and tools.

use regscope_isa::{Register, RegisterFile, scalar};

use crate::event::AccessEvent;
use crate::subtarget::Subtarget;
use crate::wave::Wave;

/// Called before each instruction of each wave, on any thread, with the instruction's address in the code object.
pub type Observer<'a> = dyn Fn(u64, &mut Registers) + Sync + 'a;

/// Called before each memory access of each wave, on any thread.
pub type AccessObserver<'a> = dyn Fn(&AccessEvent) + Sync + 'a;

/// The registers of the observed wave.
pub struct Registers<'a> {
    pub(crate) wave: &'a mut Wave,
    pub(crate) subtarget: &'a Subtarget,
}

impl Registers<'_> {
    pub fn get_exec(&self) -> u64 {
        self.wave.get_exec()
    }

    /// The register `index` of `file`: one dword if it is scalar, one per lane if it is a vector register, and none if
    /// it is not allocated.
    pub fn get_mut(&mut self, file: RegisterFile, index: u16) -> &mut [u32] {
        match self.subtarget.get_row(Register::new(file, index, 1)) {
            Some(row) => &mut self.wave.get_row_mut(row)[..self.subtarget.wave_size as usize],
            None if file == RegisterFile::Scalar && usize::from(index) < scalar::COUNT => {
                std::slice::from_mut(&mut self.wave.scalars[usize::from(index)])
            }
            None => &mut [],
        }
    }
}
