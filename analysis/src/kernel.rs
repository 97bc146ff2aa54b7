//! The report row of one kernel, built for one architecture.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::occupancy::{Demand, Limiter, Occupancy, Terminology};
use crate::target::{Limits, Target, TargetId};
use crate::{Arguments, DenormalMode, Vendor, WorkgroupMode, json};

/// The block size for the occupancy calculation if neither the kernel nor the launch specifies one.
const DEFAULT_BLOCK_SIZE: u32 = 256;
pub(crate) const REGISTER_BYTES: u32 = 4;
/// The largest block fits on every target with this many VGPRs.
const ALWAYS_LAUNCHABLE_VGPRS: u32 = 64;

/// The compiler and flags with which a kernel was built from source.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct BuildInfo {
    /// `rtc` or `offline`.
    pub compiler: String,
    /// The program and its version.
    pub version: String,
    pub flags: Vec<String>,
    /// The subset of `flags` that came from environment variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub environment_flags: Vec<String>,
    /// Distinguishes this build from others of the same source, such as one value of a swept define.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub variant: String,
}

/// Launch parameters that affect occupancy. `None` keeps the kernel's current value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LaunchShape {
    pub block: Option<u32>,
    pub dynamic_lds_bytes: Option<u32>,
}

/// Resource usage of one kernel on one architecture. A value that the binary does not record is null.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kernel {
    /// The input, with `!` before the name of each archive member.
    #[serde(default)]
    pub file: Arc<str>,
    pub arch: Arc<str>,
    #[serde(default)]
    pub features: Arc<str>,
    #[serde(serialize_with = "json::serialize_long_text")]
    pub name: Arc<str>,
    #[serde(serialize_with = "json::serialize_long_text")]
    pub symbol: Arc<str>,
    /// The metadata's `.vgpr_count`, which includes the AGPRs; NVIDIA's registers per thread.
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    /// The registers that its callees store to scratch, each function counted once. The metadata's counts exclude them.
    pub callee_vgpr_spills: Option<u32>,
    /// Whether it calls code that could not be analysed, so that `callee_vgpr_spills` is a lower bound or unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unresolved_calls: bool,
    /// NVIDIA only, as ptxas counts them: excluding callees.
    pub spill_store_bytes: Option<u32>,
    pub spill_load_bytes: Option<u32>,
    /// Per thread; a lower bound when the stack is dynamic.
    pub scratch_bytes: Option<u32>,
    pub dynamic_stack: Option<bool>,
    /// Static only.
    pub lds_bytes: Option<u32>,
    /// Whether it was found to access LDS that the launch allocates.
    pub uses_dynamic_lds: Option<bool>,
    pub wave_size: Option<u32>,
    /// The launch bound.
    pub max_block: Option<u32>,
    pub required_block: Option<[u32; 3]>,
    pub mode: Option<WorkgroupMode>,
    /// `None` for a cubin, and in a saved report.
    #[serde(skip)]
    pub denormal_mode: Option<DenormalMode>,
    /// The registers that the kernel descriptor allocates, rounded up to its granule.
    pub allocated_vgprs: Option<u32>,
    pub allocated_sgprs: Option<u32>,
    pub code_bytes: Option<u64>,
    /// From the command line, or from the launch that a Triton cache records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dynamic_lds_bytes: Option<u32>,
    /// The block size that a Triton cache records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_block: Option<u32>,
    /// The block size from the command line or a launch spec. If absent, a default block size is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explicit_block: Option<u32>,
    /// Identifies a configuration in a Triton cache: compile options, then the length of each `tl.arange`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triton_config: Option<Arc<str>>,
    pub occupancy: Option<Occupancy>,
    pub kernarg_bytes: Option<u32>,
    /// Includes hidden arguments.
    #[serde(default)]
    #[schemars(with = "Vec<crate::Argument>")]
    pub args: Arguments,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Arc<BuildInfo>>,
    /// The compiler's name and version, from the binary's `.comment` section.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub producer: Option<Arc<str>>,
}

impl Kernel {
    pub fn get_target_id(&self) -> TargetId {
        TargetId { arch: self.arch.clone(), features: self.features.clone() }
    }

    pub fn get_target(&self) -> Option<&'static Target> {
        Target::find_by_arch(&self.arch)
    }

    /// The target's limits at this kernel's wave size and workgroup mode.
    pub fn get_limits(&self) -> Option<Limits> {
        self.get_target()?.get_limits(self.wave_size?, self.mode == Some(WorkgroupMode::Cu))
    }

    pub fn get_vendor(&self) -> Vendor {
        Vendor::from_arch(&self.arch)
    }

    pub fn get_terms(&self) -> &'static Terminology {
        Terminology::from_vendor(self.get_vendor())
    }

    /// The number of spilled registers: VGPRs and SGPRs together, including callees.
    pub fn count_spills(&self) -> Option<u32> {
        Some(self.count_own_spills()?.saturating_add(self.callee_vgpr_spills.unwrap_or(0)))
    }

    /// [`Self::count_spills`] excluding callees.
    pub fn count_own_spills(&self) -> Option<u32> {
        match self.spill_store_bytes {
            Some(bytes) => Some(bytes.div_ceil(REGISTER_BYTES)),
            None => Some(self.vgpr_spills?.saturating_add(self.sgpr_spills?)),
        }
    }

    /// The number of spills that are known to go to memory, which excludes SGPR spills.
    pub fn count_memory_spills(&self) -> u32 {
        let own_spills = self.spill_store_bytes.map(|bytes| bytes.div_ceil(REGISTER_BYTES)).or(self.vgpr_spills);
        own_spills.unwrap_or(0).saturating_add(self.callee_vgpr_spills.unwrap_or(0))
    }

    /// Whether any count is known to be above zero.
    pub fn is_spilling(&self) -> bool {
        self.count_memory_spills() > 0 || self.sgpr_spills > Some(0)
    }

    /// Whether it may have more spills than are known.
    pub fn has_unknown_spills(&self) -> bool {
        self.has_unresolved_calls || self.count_spills().is_none()
    }

    /// Whether it uses dynamic LDS of unspecified size. Its LDS size is then a lower bound, and its occupancy an upper
    /// bound.
    pub fn has_unknown_dynamic_lds(&self) -> bool {
        self.uses_dynamic_lds == Some(true) && self.dynamic_lds_bytes.is_none()
    }

    /// Static and dynamic LDS together.
    pub fn get_total_lds_bytes(&self) -> Option<u32> {
        Some(self.lds_bytes?.saturating_add(self.dynamic_lds_bytes.unwrap_or(0)))
    }

    /// Identifies this build among those of the same name: `gfx90a:xnack-`, or `gfx942 (offline TILE=16)`.
    pub fn format_label(&self) -> String {
        match &self.build {
            Some(build) => {
                format!("{} ({})", self.get_target_id(), format!("{} {}", build.compiler, build.variant).trim_end())
            }
            None => self.get_target_id().to_string(),
        }
    }

    pub fn get_waves_per_simd(&self) -> Option<f64> {
        self.occupancy.as_ref().map(|occupancy| occupancy.waves_per_simd)
    }

    /// Sort key, greater for a worse kernel: unable to launch, then spills, scratch and low occupancy.
    pub fn get_severity_key(&self) -> impl Ord + use<> {
        let [scratch, sgpr_spills] = [self.scratch_bytes, self.sgpr_spills].map(|count| count.unwrap_or(0));
        let inverse_occupancy = self.occupancy.as_ref().map(|occupancy| !((occupancy.percent * 100.0) as u32));
        let cannot_launch = (self.get_waves_per_simd() == Some(0.0), self.is_unlaunchable_at_bound());
        (cannot_launch, self.count_memory_spills(), scratch, sgpr_spills, inverse_occupancy, self.vgprs)
    }

    /// See [`Occupancy::cannot_launch_at_bound`].
    pub fn is_unlaunchable_at_bound(&self) -> bool {
        self.occupancy.as_ref().is_some_and(|occupancy| occupancy.cannot_launch_at_bound.is_some())
    }

    /// Whether its launch bound and its required size permit a block of `block` threads.
    pub fn is_block_allowed(&self, block: u32) -> bool {
        self.get_required_threads().is_none_or(|required| block == required)
            && self.max_block.is_none_or(|bound| block <= bound)
    }

    /// The descriptor's VGPR count, if it differs from the metadata's rounded up to the granule. The hardware uses the
    /// descriptor's.
    pub fn get_overriding_vgprs(&self) -> Option<u32> {
        find_overriding_count(self.vgprs, self.allocated_vgprs?, self.get_limits()?.vgpr_granule)
    }

    /// Like [`Self::get_overriding_vgprs`], for SGPRs, whose granule is 16.
    pub fn get_overriding_sgprs(&self) -> Option<u32> {
        find_overriding_count(self.sgprs, self.allocated_sgprs?, 16)
    }

    /// The required size, else the recorded launch size, else an explicit launch bound, else [`DEFAULT_BLOCK_SIZE`].
    pub fn get_default_block(&self) -> u32 {
        let bound = self.max_block.filter(|bound| (1..Target::MAX_BLOCK).contains(bound));
        self.get_required_threads().or(self.launch_block).or(bound).unwrap_or(DEFAULT_BLOCK_SIZE)
    }

    pub fn get_required_threads(&self) -> Option<u32> {
        self.required_block.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul))
    }

    /// Registers, LDS bytes and wave size of a launch with `block` threads.
    pub fn get_demand(&self, block: u32) -> Option<Demand> {
        let sgprs = self.get_overriding_sgprs().or(self.sgprs);
        Some(Demand {
            vgprs: self.get_overriding_vgprs().or(self.vgprs)?,
            sgprs: if self.get_target()?.limits.sgpr_file.is_some() { sgprs? } else { 0 },
            lds_bytes: self.get_total_lds_bytes()?,
            block,
            wave_size: self.wave_size?,
            cu_mode: self.mode == Some(WorkgroupMode::Cu),
        })
    }

    /// `None` for a target that is not in the table.
    pub fn compute_occupancy(&self, block: u32) -> Option<Occupancy> {
        let target = self.get_target()?;
        let reason = match (self.get_required_threads(), self.max_block) {
            (Some(required), _) if block != required => format!("it requires a block of {required}, not {block}"),
            (_, Some(bound)) if block > bound => format!("a block of {block} is over its launch bound of {bound}"),
            _ => return self.compute_occupancy_on(target, self.get_demand(block)?),
        };
        Some(Occupancy::from_launch_error(block, Limiter::Block, reason))
    }

    fn compute_occupancy_on(&self, target: &'static Target, demand: Demand) -> Option<Occupancy> {
        let occupancy = Occupancy::of(target, demand)?;
        let get_minimum =
            |declared: Option<u32>, allocated: u32| declared.map_or(allocated, |declared| declared.min(allocated));
        let unpadded = Demand {
            vgprs: get_minimum(self.vgprs, demand.vgprs),
            sgprs: get_minimum(self.sgprs, demand.sgprs),
            ..demand
        };
        if unpadded == demand {
            return Some(occupancy);
        }
        // LLVM pads the descriptor's counts to limit a kernel to the waves that a cap, or its LDS, allows. The next
        // step is computed from the unpadded counts, since the padding disappears with its cause.
        let unpadded = Occupancy::of(target, unpadded)?;
        Some(if unpadded.workgroups == occupancy.workgroups {
            Occupancy { next: unpadded.next, headroom: unpadded.headroom, ..occupancy }
        } else {
            Occupancy { next: None, waves_without_padding: Some(unpadded.waves_per_simd), ..occupancy }
        })
    }

    /// Recomputes `occupancy` for a launch. A field of `shape` that is `None` keeps its current value.
    pub fn update_occupancy(&mut self, shape: LaunchShape) {
        self.dynamic_lds_bytes = shape.dynamic_lds_bytes.or(self.dynamic_lds_bytes);
        let current_block = self.occupancy.as_ref().map(|occupancy| occupancy.block);
        self.explicit_block = shape.block.or(self.explicit_block);
        let occupancy =
            self.compute_occupancy(shape.block.or(current_block).unwrap_or_else(|| self.get_default_block()));
        self.occupancy = occupancy.map(|occupancy| match occupancy.workgroups {
            0 => occupancy,
            _ => Occupancy {
                is_upper_bound: self.has_unknown_dynamic_lds(),
                cannot_launch_at_bound: self.explain_unlaunchable_bound(),
                ..occupancy
            },
        });
    }

    fn explain_unlaunchable_bound(&self) -> Option<Box<str>> {
        // A cubin without an explicit launch bound has the hardware's maximum, which is no guarantee.
        let is_explicit =
            |&bound: &u32| !self.get_vendor().get_info().has_implicit_launch_bound || bound < Target::MAX_BLOCK;
        let may_not_fit =
            self.required_block.is_none() && self.vgprs.max(self.allocated_vgprs) > Some(ALWAYS_LAUNCHABLE_VGPRS);
        let bound = self.max_block.filter(|bound| may_not_fit && is_explicit(bound))?;
        Some(self.compute_occupancy(bound)?.cannot_launch?.into())
    }
}

fn find_overriding_count(declared: Option<u32>, allocated: u32, granule: u32) -> Option<u32> {
    let count_granules = |count: u32| count.max(1).div_ceil(granule);
    (declared.map(count_granules) != Some(count_granules(allocated))).then_some(allocated)
}
