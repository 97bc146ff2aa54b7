//! The emulator as a [`Device`]. A context is one [`Machine`].

use std::ptr::NonNull;
use std::sync::Arc;

use bytes::Bytes;
use regscope_emulator::{Dispatch, Machine, Module, Permission, Registers};

use super::{
    Context, Device, DeviceAddress, DeviceError, DeviceInfo, DeviceKind, DeviceLimits, Launch, ModuleId, Variable,
};

/// The CU count for `grid_per_cu`. It is independent of the host's core count, so that a spec has the same grid on
/// every machine.
const COMPUTE_UNITS: u32 = 4;

type SharedObserver = Arc<dyn Fn(u64, &mut Registers) + Send + Sync>;

/// Runs workgroups on the current rayon pool.
pub struct Emulator {
    info: DeviceInfo,
    observer: Option<SharedObserver>,
}

impl Emulator {
    /// Calls `observer` before each instruction of each wave.
    pub fn with_observer(observer: impl Fn(u64, &mut Registers) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::default() }
    }
}

impl Default for Emulator {
    fn default() -> Self {
        let info = DeviceInfo {
            kind: DeviceKind::Emulator,
            ordinal: 0,
            name: "emulator".into(),
            arch: None,
            runtime_version: None,
            compute_units: COMPUTE_UNITS,
            features: Vec::new(),
            limits: DeviceLimits::default(),
        };
        Self { info, observer: None }
    }
}

impl Device for Emulator {
    fn get_info(&self) -> &DeviceInfo {
        &self.info
    }

    fn create_context(&self) -> Result<Box<dyn Context>, DeviceError> {
        Ok(Box::new(EmulatorContext { observer: self.observer.clone(), ..EmulatorContext::default() }))
    }
}

#[derive(Default)]
struct EmulatorContext {
    machine: Arc<Machine>,
    modules: Vec<Arc<Module>>,
    observer: Option<SharedObserver>,
    output: String,
}

impl EmulatorContext {
    fn get_module(&self, ModuleId(index): ModuleId) -> Result<&Arc<Module>, DeviceError> {
        self.modules.get(index).ok_or(DeviceError::UnknownModule)
    }
}

impl Context for EmulatorContext {
    fn load_module(&mut self, code: &[u8]) -> Result<ModuleId, DeviceError> {
        self.modules.push(Module::load(&self.machine, code)?);
        Ok(ModuleId(self.modules.len() - 1))
    }

    fn find_variable(&mut self, module: ModuleId, symbol: &str) -> Result<Variable, DeviceError> {
        let variable = self.get_module(module)?.find_variable(symbol);
        let variable = variable.ok_or_else(|| DeviceError::UnknownVariable { symbol: symbol.into() })?;
        Ok(Variable { address: DeviceAddress(variable.address), size: variable.size as usize })
    }

    fn allocate_memory(&mut self, name: &str, size: usize) -> Result<DeviceAddress, DeviceError> {
        Ok(DeviceAddress(self.machine.allocate(name, size as u64)?))
    }

    unsafe fn register_host_memory(
        &mut self,
        name: &str,
        memory: NonNull<[u8]>,
    ) -> Result<Option<DeviceAddress>, DeviceError> {
        let pointer = memory.cast::<u8>().as_ptr();
        // SAFETY: the caller guarantees that `memory` stays valid and unaliased while it is registered, and the machine
        // is dropped with this context.
        unsafe { self.machine.register(name, pointer, memory.len() as u64, Permission::ReadWrite) }?;
        Ok(Some(DeviceAddress(pointer as u64)))
    }

    fn free_memory(&mut self, address: DeviceAddress) -> Result<(), DeviceError> {
        Ok(self.machine.free(address.0)?)
    }

    fn copy_to_device(&mut self, destination: DeviceAddress, bytes: &[u8]) -> Result<(), DeviceError> {
        Ok(self.machine.write_bytes(destination.0, bytes)?)
    }

    fn copy_to_host(&mut self, source: DeviceAddress, bytes: &mut [u8]) -> Result<(), DeviceError> {
        Ok(self.machine.read_bytes(source.0, bytes)?)
    }

    fn take_memory(&mut self, address: DeviceAddress, size: usize) -> Result<Bytes, DeviceError> {
        match self.machine.take_allocation(address.0).map(Bytes::from_owner) {
            Some(bytes) if size <= bytes.len() => Ok(bytes.slice(..size)),
            _ => super::copy_to_new_buffer(self, address, size),
        }
    }

    fn launch_kernel(&mut self, launch: &Launch) -> Result<(), DeviceError> {
        let Launch { module, ref symbol, grid, block, dynamic_lds_bytes, timeout, ref arguments, .. } = *launch;
        let dispatch = Dispatch::new(self.get_module(module)?, symbol, grid, block, arguments);
        let observer = self.observer.as_deref().map(|observer| observer as _);
        let result = Dispatch { dynamic_lds_bytes, timeout, observer, ..dispatch }.run()?;
        self.output += &result.output;
        result.fault.map_or(Ok(()), |fault| Err(DeviceError::Fault(Box::new(fault))))
    }

    fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output)
    }
}
