//! Advice on reducing register pressure. Each item is given only if there is evidence for it, and states that evidence.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PressureExplanation, Transfer, ValueGroup};
use crate::occupancy::Demand;
use crate::pressure::{InstructionLocation, MoveKind};
use crate::{Kernel, Occupancy, Target};

/// The minimum register saving that justifies advice.
const MIN_REGISTER_SAVING: u32 = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    pub kind: AdviceKind,
    pub text: String,
    /// The source location that the advice refers to, if any.
    pub location: Option<InstructionLocation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AdviceKind {
    LaunchBound,
    SpillsInLoop,
    IndexedArray,
    EarlyLoad,
    LargeValue,
    AllocationAbovePeak,
}

/// If `is_imprecise`, the peak may be too low, so no advice is derived from a low peak.
pub(super) fn generate_advice(kernel: &Kernel, explanation: &PressureExplanation, is_imprecise: bool) -> Vec<Advice> {
    let is_register_limited = explanation.next_step.is_some_and(|step| explanation.peak_live_vgprs > step.vgprs)
        || kernel.vgpr_spills > Some(0);
    let mut advice =
        vec![check_launch_bound(kernel), check_spills_in_loop(explanation), check_indexed_array(kernel, explanation)];
    if is_register_limited {
        advice.extend([check_early_load(explanation), check_large_value(explanation)]);
    }
    if !is_imprecise {
        advice.push(check_allocation_above_peak(kernel, explanation));
    }
    advice.into_iter().flatten().collect()
}

fn check_launch_bound(kernel: &Kernel) -> Option<Advice> {
    let spills = kernel.vgpr_spills.filter(|&spills| spills > 0 && kernel.max_block == Some(Target::MAX_BLOCK))?;
    let (target, block) = (kernel.get_target()?, kernel.occupancy.as_ref()?.block);
    let get_max_vgprs = |block: u32| {
        let demand = Demand { sgprs: 0, lds_bytes: 0, ..kernel.get_demand(block)? };
        let can_launch = |&vgprs: &u32| {
            Occupancy::of(target, Demand { vgprs, ..demand }).is_some_and(|occupancy| occupancy.workgroups > 0)
        };
        (1..=kernel.get_limits()?.max_vgprs).rfind(can_launch)
    };
    let (current_limit, raised_limit) = (get_max_vgprs(Target::MAX_BLOCK)?, get_max_vgprs(block)?);
    let text = format!(
        "The kernel spills {spills} VGPRs under the default launch bound of 1024 threads, which allows \
         {current_limit} VGPRs. If its blocks have at most {block} threads, \
         __launch_bounds__({block}) allows {raised_limit}."
    );
    // A kernel that uses far fewer VGPRs than the limit spills for another reason.
    (raised_limit > current_limit && kernel.vgprs? + MIN_REGISTER_SAVING > current_limit).then_some(Advice {
        kind: AdviceKind::LaunchBound,
        text,
        location: None,
    })
}

fn check_spills_in_loop(explanation: &PressureExplanation) -> Option<Advice> {
    let is_in_loop =
        |spill: &&Transfer| matches!(spill.kind, MoveKind::VgprSpill | MoveKind::VgprReload) && spill.loop_depth > 0;
    let spills: Vec<&Transfer> = explanation.spills.iter().filter(is_in_loop).collect();
    let deepest = spills.iter().min_by_key(|spill| std::cmp::Reverse(spill.loop_depth))?;
    let text = format!(
        "Spills and reloads inside loops access memory on every iteration: there are {}, from {:#} at depth {}. \
         Unroll that loop less, or keep fewer values live across it.",
        spills.len(),
        deepest.location,
        deepest.loop_depth
    );
    Some(Advice { kind: AdviceKind::SpillsInLoop, text, location: Some(deepest.location.clone()) })
}

fn check_indexed_array(kernel: &Kernel, explanation: &PressureExplanation) -> Option<Advice> {
    let mut indexed: Vec<&Transfer> = explanation.private_arrays.iter().filter(|access| access.is_indexed).collect();
    // A loop that initializes an array is also indexed, but the loads are what keep the array in scratch.
    indexed.sort_by_key(|access| access.kind != MoveKind::ArrayLoad);
    let mut seen = BTreeSet::new();
    let locations =
        indexed.iter().map(|access| format!("{:#}", access.location)).filter(|location| seen.insert(location.clone()));
    let text = format!(
        "A private array is indexed at run time at {}, which keeps it in scratch ({} bytes per thread in total). \
         Make the index a constant by unrolling, or move the array to shared memory.",
        locations.take(3).collect::<Vec<_>>().join(", "),
        kernel.scratch_bytes?
    );
    Some(Advice { kind: AdviceKind::IndexedArray, text, location: Some(indexed.first()?.location.clone()) })
}

/// The location that defines the most registers in `groups`, that register count, and the location's first group.
fn find_largest_definition<'a>(
    groups: impl Iterator<Item = &'a ValueGroup> + Clone,
) -> Option<(&'a InstructionLocation, u32, &'a ValueGroup)> {
    let definitions = groups.filter_map(|group| Some((group.defined_at.as_ref()?, group)));
    let count_defined_registers = |location: &InstructionLocation| -> u32 {
        let is_same_location = |other: &InstructionLocation| {
            other == location || (location.line.is_some() && other.iter_lines().eq(location.iter_lines()))
        };
        definitions.clone().filter(|(other, _)| is_same_location(other)).map(|(_, group)| group.count).sum()
    };
    definitions
        .clone()
        .map(|(location, group)| (location, count_defined_registers(location), group))
        .min_by_key(|&(_, count, _)| std::cmp::Reverse(count))
}

fn check_early_load(explanation: &PressureExplanation) -> Option<Advice> {
    let (definition, count, group) =
        find_largest_definition(explanation.live_at_peak.iter().filter(|group| group.is_idle_load))?;
    let text = format!(
        "{count} VGPRs are loaded at {definition:#} and are live at the peak, but not used until {:#}. \
         Load them later.",
        group.next_used_at.as_ref()?
    );
    (count >= MIN_REGISTER_SAVING).then(|| Advice {
        kind: AdviceKind::EarlyLoad,
        text,
        location: Some(definition.clone()),
    })
}

fn check_large_value(explanation: &PressureExplanation) -> Option<Advice> {
    let (definition, count, _) =
        find_largest_definition(explanation.live_at_peak.iter().filter(|group| !group.is_idle_load))?;
    let peak = explanation.peak_live_vgprs;
    let text = format!(
        "{count} of the {peak} VGPRs at the peak hold results of {definition:#}. \
         Keep fewer of them live at once, as with a smaller tile."
    );
    (count >= 2 * MIN_REGISTER_SAVING && count * 3 >= peak).then(|| Advice {
        kind: AdviceKind::LargeValue,
        text,
        location: Some(definition.clone()),
    })
}

fn check_allocation_above_peak(kernel: &Kernel, explanation: &PressureExplanation) -> Option<Advice> {
    let (step, peak) = (explanation.next_step?, explanation.peak_live_vgprs);
    let allocated = kernel.get_overriding_vgprs().or(kernel.vgprs)?;
    let remedy = match kernel.vgprs {
        Some(used) if used <= step.vgprs => "The kernel descriptor allocates more than the code uses, \
             which is the effect of a maximum in amdgpu_waves_per_eu."
            .into(),
        _ => format!(
            "The rest is overhead of alignment and register allocation: request {} waves per SIMD, \
             as the second argument of __launch_bounds__.",
            step.waves_per_simd.ceil()
        ),
    };
    let text = format!(
        "The kernel has {allocated} VGPRs, but at most {peak} are live, and {} would give {} waves per SIMD. {remedy}",
        step.vgprs, step.waves_per_simd
    );
    let has_large_gap = peak <= step.vgprs && allocated >= peak + MIN_REGISTER_SAVING && !step.needs_more;
    has_large_gap.then_some(Advice { kind: AdviceKind::AllocationAbovePeak, text, location: None })
}
