//! A spec's requirements on the architecture, the device and the compiled kernel.

use regscope_analysis::target::has_architecture_prefix;
use regscope_analysis::{Kernel, KernelPattern, Target, TargetId, find_closest_match};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::device::{DeviceInfo, DeviceKind, Feature};
use crate::spec::Spec;
use crate::status::Status;

/// The largest VGPR limit to which `vgprs_within` applies: no built-in kernel can use more registers.
const MAX_CHECKED_VGPR_LIMIT: u32 = 1024;

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Requirement {
    Feature(Feature),
    WaveSize(u32),
    /// An architecture name or glob. If a spec lists several, one must match.
    Arch(KernelPattern),
}

/// A value of `requires` that is not a feature, a wave size or an architecture.
#[derive(Debug, thiserror::Error)]
#[error("{0}, `wave32`, `wave64`, `gfx*`, `sm_*`")]
pub struct UnknownRequirement(Error);

/// A requirement or a resource check of a spec that is not satisfied.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RequirementError {
    #[error("requires {feature}, which {device} lacks")]
    MissingFeature { feature: Feature, device: String },
    #[error("requires wave{wave_size}, which {arch} lacks")]
    UnsupportedWaveSize { wave_size: u32, arch: String },
    #[error("requires wave{required}, and was built for wave{actual}")]
    WaveSizeMismatch { required: u32, actual: u32 },
    #[error("requires {}", patterns.join(" or "))]
    ArchitectureMismatch { patterns: Vec<String> },
    #[error("`requires` has `{pattern}`, which matches no known architecture; {}", format_hint(*suggestion))]
    UnknownArchitecture { pattern: String, suggestion: Option<&'static str> },
    #[error("the kernel's spills are unknown, so `expect_spills` cannot be checked")]
    UnknownSpills,
    #[error("the kernel was expected to spill, and does not")]
    MissingSpills,
    /// In this and the next variants, `unit` is the vendor's term for VGPRs.
    #[error("the limit of {unit} on {arch} is unknown")]
    UnknownVgprLimit { unit: &'static str, arch: String },
    #[error("the limit of {limit} {unit} exceeds {MAX_CHECKED_VGPR_LIMIT}")]
    VgprLimitTooHigh { unit: &'static str, limit: u32 },
    #[error("the kernel uses {vgpr_count} {unit}, not {minimum} to {maximum}")]
    VgprCountOutOfRange { unit: &'static str, vgpr_count: u32, minimum: u32, maximum: u32 },
}

impl RequirementError {
    pub fn get_status(&self) -> Status {
        match self {
            Self::MissingSpills | Self::VgprCountOutOfRange { .. } => Status::Failed,
            Self::UnknownArchitecture { .. } | Self::UnknownSpills => Status::Blocked,
            Self::MissingFeature { .. }
            | Self::UnsupportedWaveSize { .. }
            | Self::WaveSizeMismatch { .. }
            | Self::ArchitectureMismatch { .. }
            | Self::UnknownVgprLimit { .. }
            | Self::VgprLimitTooHigh { .. } => Status::Unmet,
        }
    }
}

fn format_hint(suggestion: Option<&str>) -> String {
    suggestion.map_or_else(|| "`regscope targets` lists them".into(), |name| format!("did you mean `{name}`?"))
}

impl TryFrom<String> for Requirement {
    type Error = UnknownRequirement;

    fn try_from(text: String) -> Result<Self, UnknownRequirement> {
        let name = text.to_lowercase().replace([' ', '-'], "_");
        match name.as_str() {
            "wave32" => Ok(Self::WaveSize(32)),
            "wave64" => Ok(Self::WaveSize(64)),
            _ if has_architecture_prefix(&name) => Ok(Self::Arch(KernelPattern::new(&text.to_lowercase()))),
            _ => match Target::find(&text) {
                Some(target) => Ok(Self::Arch(KernelPattern::new(target.name))),
                None => Feature::deserialize(StrDeserializer::<Error>::new(&name))
                    .map(Self::Feature)
                    .map_err(UnknownRequirement),
            },
        }
    }
}

impl Spec {
    /// Checks the requirements that do not depend on the compiled kernel, which may not compile for another
    /// architecture.
    pub fn check_requirements(&self, target: &TargetId, device: &DeviceInfo) -> Result<(), RequirementError> {
        let mut architectures = Vec::new();
        for requirement in &self.requires {
            match requirement {
                Requirement::Arch(pattern) => architectures.push(pattern),
                // The emulator runs code for both XNACK settings.
                Requirement::Feature(Feature::Xnack)
                    if device.kind == DeviceKind::Emulator && target.features.contains("xnack+") => {}
                Requirement::Feature(feature) if !device.features.contains(feature) => {
                    return Err(RequirementError::MissingFeature { feature: *feature, device: device.to_string() });
                }
                &Requirement::WaveSize(size)
                    if target.get_target().is_some_and(|hardware| hardware.get_limits(size, false).is_none()) =>
                {
                    return Err(RequirementError::UnsupportedWaveSize {
                        wave_size: size,
                        arch: target.arch.to_string(),
                    });
                }
                _ => {}
            }
        }
        if !architectures.is_empty() && !architectures.iter().any(|pattern| matches_target(pattern, target)) {
            // The pattern may match hardware that is newer than the target table, so it is an error only if it causes a
            // skip.
            if let Some(unknown) = architectures.iter().find(|pattern| !matches_any_target(pattern)) {
                let pattern = unknown.to_string();
                let suggestion = find_closest_match(&pattern, Target::list_all().iter().map(|target| target.name));
                return Err(RequirementError::UnknownArchitecture { pattern, suggestion });
            }
            let patterns = architectures.iter().map(ToString::to_string).collect();
            return Err(RequirementError::ArchitectureMismatch { patterns });
        }
        Ok(())
    }

    /// Checks the requirements that depend on the compiled kernel. If the spec has `vgprs_within`, returns a note with
    /// the VGPR count and limit.
    pub(crate) fn check_kernel_resources(&self, kernel: &Kernel) -> Result<Option<String>, RequirementError> {
        for requirement in &self.requires {
            if let (&Requirement::WaveSize(required), Some(actual)) = (requirement, kernel.wave_size)
                && required != actual
            {
                return Err(RequirementError::WaveSizeMismatch { required, actual });
            }
        }
        if self.expect_spills && !kernel.is_spilling() {
            return Err(match kernel.has_unknown_spills() && kernel.scratch_bytes != Some(0) {
                true => RequirementError::UnknownSpills,
                false => RequirementError::MissingSpills,
            });
        }
        self.vgprs_within.map(|margin| check_vgpr_usage(kernel, margin)).transpose()
    }
}

fn matches_target(pattern: &KernelPattern, target: &TargetId) -> bool {
    let selects = |required: TargetId| required.matches_build(target);
    pattern.matches_whole(&target.arch, &target.to_string()) || pattern.to_string().parse().is_ok_and(selects)
}

fn matches_any_target(pattern: &KernelPattern) -> bool {
    pattern.to_string().parse::<TargetId>().is_ok_and(|id| id.get_target().is_some())
        || Target::list_all().iter().any(|target| {
            std::iter::once(&"")
                .chain(target.get_vendor().get_info().arch_suffixes)
                .any(|suffix| pattern.matches_whole(&format!("{}{suffix}", target.name), ""))
        })
}

fn check_vgpr_usage(kernel: &Kernel, margin: u32) -> Result<String, RequirementError> {
    let unit = kernel.get_terms().vgprs;
    let (Some(vgpr_count), Some(limit)) = (kernel.vgprs, kernel.get_limits().map(|limits| limits.max_vgprs)) else {
        return Err(RequirementError::UnknownVgprLimit { unit, arch: kernel.arch.to_string() });
    };
    if limit > MAX_CHECKED_VGPR_LIMIT {
        return Err(RequirementError::VgprLimitTooHigh { unit, limit });
    }
    let minimum = limit.saturating_sub(margin);
    match (minimum..=limit).contains(&vgpr_count) {
        true => Ok(format!("{vgpr_count} of {limit} {unit}")),
        false => Err(RequirementError::VgprCountOutOfRange { unit, vgpr_count, minimum, maximum: limit }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Device, Emulator};

    fn load_spec(keys: &str) -> Spec {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("source = 'k.hip'\nkernel = 'k'\ngrid = [1]\nblock = [1]\n{keys}")).unwrap();
        Spec::from_path(file.path()).unwrap()
    }

    fn get_status<T>(result: Result<T, RequirementError>) -> Status {
        result.map_or_else(|error| error.get_status(), |_| Status::Passed)
    }

    #[test]
    fn unmet_requirement_is_an_error_only_if_it_matches_no_known_architecture() {
        for (requirement, target, expected) in [
            ("xnack", "gfx942:xnack+", Status::Passed),
            ("xnack", "gfx942", Status::Unmet),
            ("sm_90a", "gfx942", Status::Unmet),
            ("gfx21*", "gfx942", Status::Blocked),
        ] {
            let spec = load_spec(&format!("requires = ['{requirement}']"));
            let result = spec.check_requirements(&target.parse().unwrap(), Emulator::default().get_info());
            assert_eq!(get_status(result), expected, "{requirement} on {target}");
        }
    }

    #[test]
    fn expect_spills_neither_passes_nor_fails_if_spills_are_unknown() {
        let spec = load_spec("expect_spills = true");
        let statuses = [Some(1), Some(0), None].map(|vgpr_spills| {
            get_status(spec.check_kernel_resources(&Kernel { vgpr_spills, sgpr_spills: Some(0), ..Kernel::default() }))
        });
        assert_eq!(statuses, [Status::Passed, Status::Failed, Status::Blocked]);
    }

    #[test]
    fn vgprs_within_is_an_inclusive_range_below_the_limit() {
        use Status::{Failed, Passed, Unmet};
        let spec = load_spec("vgprs_within = 12");
        let statuses = [Some(499), Some(500), Some(512), Some(513), None].map(|vgprs| {
            let kernel = Kernel { arch: "gfx942".into(), wave_size: Some(64), vgprs, ..Kernel::default() };
            get_status(spec.check_kernel_resources(&kernel))
        });
        assert_eq!(statuses, [Failed, Passed, Passed, Failed, Unmet]);
    }
}
