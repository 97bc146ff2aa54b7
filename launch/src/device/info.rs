//! A device's identity, features and limits.

use std::fmt;

use regscope_analysis::{TargetId, Vendor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Emulator,
    Hip,
    Cuda,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeviceInfo {
    pub kind: DeviceKind,
    /// The device's index in its runtime.
    pub ordinal: i32,
    pub name: String,
    /// The target ID, such as `gfx90a:sramecc+:xnack-`. The emulator has none.
    pub arch: Option<TargetId>,
    /// The HIP version, or the CUDA version that the driver supports.
    pub runtime_version: Option<(u32, u32)>,
    /// The number of CUs, WGPs or SMs that the runtime reports.
    pub compute_units: u32,
    pub features: Vec<Feature>,
    pub limits: DeviceLimits,
}

/// A limit that the runtime does not report is `None`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DeviceLimits {
    pub wave_size: Option<u32>,
    pub threads_per_block: Option<u32>,
    pub threads_per_cu: Option<u32>,
    pub lds_bytes_per_block: Option<u32>,
    pub lds_bytes_per_cu: Option<u32>,
    pub registers_per_block: Option<u32>,
    pub vgprs_per_thread: Option<u32>,
}

impl From<Vendor> for DeviceKind {
    fn from(vendor: Vendor) -> Self {
        match vendor {
            Vendor::Amd => Self::Hip,
            Vendor::Nvidia => Self::Cuda,
        }
    }
}

impl DeviceInfo {
    /// Whether the device has streams, graphs and events.
    pub fn has_runtime(&self) -> bool {
        self.kind != DeviceKind::Emulator
    }

    /// Whether this GPU can run code that was compiled for `code_target`.
    pub fn can_run_target(&self, code_target: &TargetId) -> bool {
        let Some(device_target) = &self.arch else { return false };
        // A cubin also runs on later chips of the same major version, unless its target has a suffix such as `a`.
        let parse_capability = |id: &TargetId| id.arch.strip_prefix("sm_")?.parse::<u32>().ok();
        let is_later = parse_capability(device_target).zip(parse_capability(code_target)).is_some_and(
            |(device_target, code_target)| device_target / 10 == code_target / 10 && device_target > code_target,
        );
        let is_member = code_target.get_target().is_some_and(|generic| generic.members.contains(&&*device_target.arch));
        device_target.matches_build(code_target) || is_later || is_member
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Images,
    Xnack,
    HostAtomics,
    PeerAccess,
    ConcurrentKernels,
    WarpMatch,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            DeviceKind::Emulator => f.write_str("the emulator"),
            kind => write!(f, "{kind}:{} ({})", self.ordinal, self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Device, Emulator};

    #[test]
    fn gpu_runs_generic_code_and_earlier_cubins_of_its_major_version() {
        for (device_target, code_target, expected) in [
            ("gfx942:sramecc+:xnack-", "gfx942", true),
            ("gfx942:sramecc+:xnack-", "gfx942:xnack+", false),
            ("gfx1101", "gfx11-generic", true),
            ("gfx1101", "gfx1100", false),
            ("sm_86", "sm_80", true),
            ("sm_80", "sm_86", false),
            ("sm_90", "sm_80", false),
            ("sm_103", "sm_100a", false),
        ] {
            let info = DeviceInfo { arch: device_target.parse().ok(), ..Emulator::default().get_info().clone() };
            assert_eq!(
                info.can_run_target(&code_target.parse().unwrap()),
                expected,
                "{code_target} on {device_target}"
            );
        }
    }
}
