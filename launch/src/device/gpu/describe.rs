//! Queries the properties of the loaded runtime's devices.

use std::ffi::CStr;

use regscope_analysis::Vendor;

use super::abi::{self, Attribute, Properties};
use super::api::{self, Result, call_with_output};
use crate::device::{DeviceInfo, DeviceLimits, Feature};

/// A device of the loaded runtime.
#[derive(Clone, Copy)]
pub struct DeviceHandle(i32);

pub fn describe_devices() -> Result<Vec<DeviceInfo>> {
    let device_count = call_with_output(api::get_device_count)?;
    (0..device_count).map(|ordinal| DeviceHandle::new(ordinal)?.query_info(ordinal, device_count)).collect()
}

pub fn get_runtime_version() -> Result<(u32, u32)> {
    let version = call_with_output(api::get_version)? as u32;
    Ok(match api::get_vendor() {
        Vendor::Amd => (version / 10_000_000, version / 100_000 % 100),
        Vendor::Nvidia => (version / 1000, version / 10 % 100),
    })
}

impl DeviceHandle {
    pub fn new(ordinal: i32) -> Result<Self> {
        call_with_output(|device| api::get_device(device, ordinal)).map(Self)
    }

    /// Makes this the current device of the calling thread. A CUDA context is retained until the worker exits.
    pub fn make_current(self) -> Result<()> {
        match api::get_vendor() {
            Vendor::Amd => api::hip_set_device(self.0),
            Vendor::Nvidia => {
                api::cuda_set_context(call_with_output(|context| api::cuda_retain_primary_context(context, self.0))?)
            }
        }
    }

    /// Returns `None` if the runtime or the device does not support `attribute`.
    pub fn get_attribute(self, attribute: Attribute) -> Option<u32> {
        let (attribute_id, _) = if api::get_vendor() == Vendor::Amd { attribute.hip } else { attribute.cuda }?;
        call_with_output(|value| api::get_device_attribute(value, attribute_id, self.0)).ok().map(|value| value as u32)
    }

    pub fn has_attribute(self, attribute: Attribute) -> bool {
        self.get_attribute(attribute).is_some_and(|value| value != 0)
    }

    fn query_info(self, ordinal: i32, device_count: i32) -> Result<DeviceInfo> {
        let version = get_runtime_version()?;
        let arch = self.query_arch(version)?;
        let mut name = [0; 256];
        // SAFETY: the length argument is the length of `name`.
        unsafe { api::get_device_name(name.as_mut_ptr(), name.len() as i32, self.0) }?;
        let mut has_peer = false;
        for peer in (0..device_count).filter(|&peer| peer != ordinal) {
            has_peer |=
                call_with_output(|can_access| api::can_access_peer(can_access, self.0, Self::new(peer)?.0))? != 0;
        }
        let features = [
            (Feature::Images, self.has_attribute(abi::IMAGES)),
            (Feature::Xnack, arch.contains(":xnack+")),
            (Feature::HostAtomics, self.has_attribute(abi::HOST_ATOMICS)),
            (Feature::PeerAccess, has_peer),
            (Feature::ConcurrentKernels, self.has_attribute(abi::CONCURRENT_KERNELS)),
            (Feature::WarpMatch, self.get_attribute(abi::CAPABILITY_MAJOR) >= Some(7)),
        ];
        Ok(DeviceInfo {
            kind: api::get_vendor().into(),
            ordinal,
            name: decode_c_string(&name),
            arch: arch.parse().ok(),
            runtime_version: Some(version),
            compute_units: self.get_attribute(abi::COMPUTE_UNITS).unwrap_or(1),
            features: features
                .into_iter()
                .filter_map(|(feature, is_supported)| is_supported.then_some(feature))
                .collect(),
            limits: DeviceLimits {
                wave_size: self.get_attribute(abi::WAVE_SIZE),
                threads_per_block: self.get_attribute(abi::THREADS_PER_BLOCK),
                threads_per_cu: self.get_attribute(abi::THREADS_PER_CU),
                lds_bytes_per_block: self.get_attribute(abi::LDS_PER_BLOCK),
                lds_bytes_per_cu: self.get_attribute(abi::LDS_PER_CU),
                registers_per_block: self.get_attribute(abi::REGISTERS_PER_BLOCK),
                vgprs_per_thread: (version >= abi::HIP_WITH_VGPRS_PER_THREAD)
                    .then(|| self.get_attribute(abi::VGPRS_PER_THREAD))
                    .flatten(),
            },
        })
    }

    fn query_arch(self, (major, _): (u32, u32)) -> Result<String> {
        if let (Some(major), Some(minor)) =
            (self.get_attribute(abi::CAPABILITY_MAJOR), self.get_attribute(abi::CAPABILITY_MINOR))
        {
            return Ok(format!("sm_{major}{minor}"));
        }
        let mut properties = Properties([0; _]);
        let layout = match major {
            ..6 => api::get_hip5_properties(&mut properties, self.0).map(|()| abi::HIP5_PROPERTIES),
            _ => api::get_hip6_properties(&mut properties, self.0).map(|()| abi::HIP6_PROPERTIES),
        }?;
        Ok(decode_c_string(&properties.0[layout.arch_name_offset..layout.size]))
    }
}

fn decode_c_string(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
