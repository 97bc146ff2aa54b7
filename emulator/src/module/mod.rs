//! A code object loaded into a machine, with the state that outlives a dispatch: variables, heap and translated blocks.

mod heap;
mod image;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regscope_codeobject::{CodeObject, KernelHandle, SymbolKind};

pub(crate) use heap::DeviceHeap;
use image::{Image, load_image};

use crate::code::{MachineCode, OwnedCodeObject};
use crate::error::Error;
use crate::instrument::Instrumentation;
use crate::machine::Machine;
use crate::program::Program;
use crate::subtarget::Subtarget;

/// A loaded code object. Its variables keep their values between dispatches, and each block of its code is translated
/// once, for all later dispatches and threads. Dropping it frees its memory in the machine.
pub struct Module {
    machine: Arc<Machine>,
    object: Arc<OwnedCodeObject>,
    kernels: Vec<KernelHandle>,
    image: Image,
    /// Created by the first dispatch that needs it.
    heap: Mutex<Option<Arc<DeviceHeap>>>,
    programs: Mutex<HashMap<ProgramKey, Arc<Program>>>,
}

/// The kernel symbol and the instrumentation of a translation.
type ProgramKey = (Arc<str>, Instrumentation);

/// The device memory of a `__device__` or `__constant__` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub address: u64,
    pub size: u64,
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Module {
    /// Loads the linked AMDGPU code object in `bytes` into `machine`.
    pub fn load(machine: &Arc<Machine>, bytes: &[u8]) -> Result<Arc<Self>, Error> {
        let object = Arc::new(OwnedCodeObject::try_new(bytes.into(), |bytes| CodeObject::parse(bytes))?);
        let image = load_image(machine, object.borrow_dependent())?;
        Ok(Arc::new(Self {
            machine: machine.clone(),
            kernels: object.borrow_dependent().read_kernels()?.to_vec(),
            object,
            image,
            heap: Mutex::default(),
            programs: Mutex::default(),
        }))
    }

    pub fn get_machine(&self) -> &Arc<Machine> {
        &self.machine
    }

    pub fn get_code_object(&self) -> &CodeObject<'_> {
        self.object.borrow_dependent()
    }

    /// The variable with the ELF symbol `symbol`, if the code object defines it within its segments.
    pub fn find_variable(&self, symbol: &str) -> Option<Variable> {
        let symbols = self.get_code_object().read_symbols().ok()?;
        let entry = symbols.iter().find(|entry| entry.kind == SymbolKind::Data && entry.name == symbol)?;
        (entry.address.checked_add(entry.size)? <= self.image.size)
            .then(|| Variable { address: self.get_image_address() + entry.address, size: entry.size })
    }

    /// The number of block translations since the module was loaded.
    pub fn count_translated_blocks(&self) -> usize {
        lock_mutex(&self.programs).values().map(|program| program.count_blocks()).sum()
    }

    /// The device address of the code object's address 0.
    pub(crate) fn get_image_address(&self) -> u64 {
        self.image.allocation.address
    }

    pub(crate) fn find_kernel(&self, symbol: &str) -> Result<&KernelHandle, Error> {
        self.kernels
            .iter()
            .find(|kernel| *kernel.metadata.symbol == *symbol)
            .ok_or_else(|| Error::KernelNotFound(symbol.into()))
    }

    /// The translated blocks of `kernel`, which is compiled for `subtarget`, with `instrumentation`.
    pub(crate) fn get_program(
        &self,
        kernel: &KernelHandle,
        subtarget: Subtarget,
        instrumentation: Instrumentation,
    ) -> Arc<Program> {
        let mut programs = lock_mutex(&self.programs);
        let program = programs.entry((kernel.metadata.symbol.clone(), instrumentation)).or_insert_with(|| {
            let code = MachineCode::new(self.object.clone(), subtarget, self.get_image_address());
            Arc::new(Program::new(code, instrumentation))
        });
        program.clone()
    }

    pub(crate) fn get_heap(&self) -> Result<Arc<DeviceHeap>, Error> {
        let mut heap = lock_mutex(&self.heap);
        Ok(match &*heap {
            Some(heap) => heap.clone(),
            None => heap.insert(Arc::new(DeviceHeap::new(&self.machine)?)).clone(),
        })
    }
}
