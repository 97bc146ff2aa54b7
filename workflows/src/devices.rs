//! Selects the device on which kernels run.

use std::str::FromStr;
use std::time::Duration;

use regscope_analysis::{BinaryFormat, TargetId, Vendor};
use regscope_launch::device::gpu::{self, Gpu};
use regscope_launch::device::{DeviceInfo, DeviceKind};
use regscope_launch::{Device, Emulator, RunOptions};
use regscope_worker::WorkerCommand;

use crate::context::Context;
use crate::error::Result;
use crate::launching::SkipReason;
use crate::sources::ToolchainOptions;
use crate::workers;

#[derive(Debug, Clone, Default)]
pub struct DeviceOptions {
    /// `None` selects a GPU of the kernel's architecture if there is one, and otherwise the emulator.
    pub device: Option<DeviceSelector>,
    /// The limit for one launch; `None` is 60 seconds.
    pub timeout: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{0} finds no GPU; try --device emulator")]
    NoGpu(DeviceKind),
    #[error("there is no GPU of that number; there are {}", available.join(", "))]
    UnknownOrdinal { available: Vec<String> },
    #[error(transparent)]
    Runtime(regscope_launch::DeviceError),
}

impl DeviceOptions {
    pub(crate) fn to_run_options(&self) -> RunOptions<'static> {
        let defaults = RunOptions::default();
        RunOptions { timeout: self.timeout.unwrap_or(defaults.timeout), ..defaults }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum DeviceSelector {
    Emulator,
    /// The GPUs of a vendor, or the one with the given ordinal.
    Gpu(Vendor, Option<i32>),
}

#[derive(Debug, thiserror::Error)]
#[error("expected emulator, hip, cuda, hip:N or cuda:N")]
pub struct ParseDeviceError;

impl FromStr for DeviceSelector {
    type Err = ParseDeviceError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, ordinal) = match text.split_once(':') {
            Some((kind, ordinal)) => (kind, Some(ordinal.parse().map_err(|_| ParseDeviceError)?)),
            None => (text, None),
        };
        match (kind.to_lowercase().as_str(), ordinal) {
            ("emulator", None) => Ok(Self::Emulator),
            ("hip", _) => Ok(Self::Gpu(Vendor::Amd, ordinal)),
            ("cuda", _) => Ok(Self::Gpu(Vendor::Nvidia, ordinal)),
            _ => Err(ParseDeviceError),
        }
    }
}

/// The devices that the options allow.
pub struct Devices {
    gpus: Vec<Gpu>,
    emulator: Option<Emulator>,
}

impl Devices {
    /// Fails if `options` request a GPU that is not present.
    pub fn open(context: &Context, options: &DeviceOptions, toolchain: &ToolchainOptions) -> Result<Self> {
        let emulator = Some(Emulator::default());
        match options.device {
            Some(DeviceSelector::Emulator) => Ok(Self { gpus: Vec::new(), emulator }),
            Some(DeviceSelector::Gpu(vendor, ordinal)) => {
                let mut gpus = open_gpus(context, vendor, toolchain)?;
                if gpus.is_empty() {
                    return Err(OpenError::NoGpu(vendor.into()).into());
                }
                let available = gpus.iter().map(|gpu| gpu.get_info().to_string()).collect();
                gpus.retain(|gpu| ordinal.is_none_or(|ordinal| gpu.get_info().ordinal == ordinal));
                if gpus.is_empty() {
                    return Err(OpenError::UnknownOrdinal { available }.into());
                }
                Ok(Self { gpus, emulator: None })
            }
            None => {
                let vendors = Vendor::ALL.into_iter().filter(|&vendor| gpu::has_driver(vendor));
                let gpus = vendors
                    .flat_map(|vendor| {
                        open_gpus(context, vendor, toolchain)
                            .map_err(|error| context.events.emit_note(&error.to_string()))
                    })
                    .flatten();
                Ok(Self { gpus: gpus.collect(), emulator })
            }
        }
    }

    /// The distinct architectures of the GPUs, without features, so that the code runs under any feature setting.
    pub fn list_architectures(&self) -> Vec<TargetId> {
        let found = self.gpus.iter().filter_map(|gpu| gpu.get_info().arch.as_ref());
        let mut architectures: Vec<TargetId> = found.map(|id| TargetId::new(&id.arch, [])).collect();
        architectures.sort();
        architectures.dedup();
        architectures
    }

    pub fn find_gpu(&self, target: &TargetId) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.get_info().can_run_target(target))
    }

    pub fn select_device(&self, target: &TargetId) -> Result<&dyn Device, SkipReason> {
        match (self.find_gpu(target), &self.emulator) {
            (Some(gpu), _) => Ok(gpu),
            (None, Some(emulator)) if is_emulated(target) => Ok(emulator),
            (None, Some(_)) => Err(SkipReason::NotEmulated(target.clone())),
            (None, None) => {
                Err(SkipReason::WrongDevice { target: target.clone(), available: self.list_architectures() })
            }
        }
    }

    pub fn list_gpus(&self) -> Vec<DeviceInfo> {
        self.gpus.iter().map(|gpu| gpu.get_info().clone()).collect()
    }
}

/// Whether the emulator reads the binary format of `target`.
pub fn is_emulated(target: &TargetId) -> bool {
    target.get_vendor().get_info().binary_format == BinaryFormat::CodeObject
}

fn open_gpus(context: &Context, vendor: Vendor, toolchain: &ToolchainOptions) -> Result<Vec<Gpu>> {
    // The directory of `--rocm` may contain a runtime and no compiler.
    let find_root = || Some(toolchain.find_toolchain(Vendor::Amd).ok()?.root);
    let rocm = (vendor == Vendor::Amd).then(|| toolchain.rocm.clone().or_else(find_root)).flatten();
    let worker = WorkerCommand::new(&context.worker_executable, [workers::LAUNCH]);
    Ok(Gpu::enumerate_devices(vendor, rocm.as_deref(), worker).map_err(OpenError::Runtime)?)
}
