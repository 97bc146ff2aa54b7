//! The explanation of a kernel's pressure at source level: pressure per line, the live values at the peak, and advice.

mod advice;
mod values;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::advice::{Advice, AdviceKind};
pub use self::values::ValueGroup;
use super::indices::{IndexVec, StepIndex, TypedIndex};
use super::location::Locator;
use super::summary::{KernelAnalysis, make_vgpr_counter};
use super::{InstructionLocation, MoveKind, RegisterCounts, SourceLine, loops, spills};
use crate::Kernel;

/// Instruction indices start at the kernel's first instruction. The instructions of each called function follow the
/// kernel's, once per call site. VGPR counts include AGPRs, as [`Kernel::vgprs`] does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PressureExplanation {
    pub peak_live_vgprs: u32,
    pub peak_instruction: usize,
    pub peak: InstructionLocation,
    /// Sorted by file and line. Empty without line tables.
    pub lines: Vec<LinePressure>,
    /// Sorted by descending live range length.
    pub live_at_peak: Vec<ValueGroup>,
    /// Spills and reloads of VGPRs and SGPRs, and copies to and from AGPRs.
    pub spills: Vec<Transfer>,
    /// Accesses to the private variables that are kept in scratch.
    pub private_arrays: Vec<Transfer>,
    /// `None` unless the next occupancy step requires fewer VGPRs.
    pub next_step: Option<OccupancyStep>,
    pub advice: Vec<Advice>,
    /// The live VGPR count immediately before each instruction.
    pub live_vgprs: Vec<u32>,
    pub loops: Vec<Loop>,
    /// Empty unless it was requested.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disassembly: Vec<ListedInstruction>,
}

/// The maximum live register counts over the instructions of a source line, including calls inlined at that line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinePressure {
    #[serde(flatten)]
    pub source_line: SourceLine,
    pub live_vgprs: u32,
    pub live_sgprs: u32,
    pub instructions: u32,
    /// The peak is at this line, or in a call inlined at it.
    pub is_peak: bool,
    /// The number of VGPRs above the limit of the next occupancy step.
    pub above_next_step: u32,
}

/// A spill, a reload, an AGPR copy or a private array access.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Transfer {
    pub kind: MoveKind,
    pub instruction: usize,
    #[serde(flatten)]
    pub location: InstructionLocation,
    pub loop_depth: u32,
    /// The address is computed at run time.
    pub is_indexed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OccupancyStep {
    /// The maximum VGPR count that allows this occupancy.
    pub vgprs: u32,
    pub waves_per_simd: f64,
    /// LDS or SGPR usage must also be reduced.
    pub needs_more: bool,
}

/// A range of consecutive instructions whose loop depth is at least `depth`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Loop {
    pub first: usize,
    pub last: usize,
    pub depth: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedInstruction {
    #[serde(flatten)]
    pub location: InstructionLocation,
    pub text: String,
    /// The live register counts immediately before the instruction.
    pub live: RegisterCounts,
}

pub(super) fn explain_pressure(
    analysis: &KernelAnalysis,
    locator: &Locator,
    with_disassembly: bool,
) -> PressureExplanation {
    let (kernel, liveness, program) = (analysis.kernel, &analysis.liveness, &analysis.liveness.program);
    let (sets, locations, depths) =
        (liveness.compute_step_sets(), locator.locate_all_steps(program), loops::compute_loop_depths(&program.cfg));
    let counts: IndexVec<StepIndex, RegisterCounts> =
        program.steps.iter_indices().map(|step| liveness.layout.count_registers(&sets[step])).collect();
    let live_vgprs: IndexVec<StepIndex, u32> = counts.iter().copied().map(make_vgpr_counter(kernel)).collect();
    let step_depths = program
        .cfg
        .iter_blocks()
        .flat_map(|block| std::iter::repeat_n(depths[block], program.cfg.get_steps(block).len()));
    let step_depths: IndexVec<StepIndex, u32> = step_depths.collect();

    let transfers = spills::find_moves(program, kernel).into_iter().map(|found_move| Transfer {
        kind: found_move.kind,
        instruction: found_move.step.to_usize(),
        location: locations[found_move.step].clone(),
        loop_depth: step_depths[found_move.step],
        is_indexed: found_move.is_indexed,
    });
    let (private_arrays, spills) = transfers.partition(|transfer| transfer.kind.is_array());
    let list_instruction = |step: StepIndex| ListedInstruction {
        location: locations[step].clone(),
        text: program.decode_step(step).map_or("(undecodable word)".into(), |instruction| instruction.to_string()),
        live: counts[step],
    };
    let (peak, next_step) = (locations[analysis.peak_step].clone(), find_next_step(kernel));
    let mut explanation = PressureExplanation {
        peak_live_vgprs: live_vgprs[analysis.peak_step],
        peak_instruction: analysis.peak_step.to_usize(),
        lines: compute_line_pressure(&locations, &live_vgprs, &counts, &peak, next_step),
        peak,
        live_at_peak: values::find_live_values(analysis, &sets, &locations, &step_depths),
        spills,
        private_arrays,
        next_step,
        advice: Vec::new(),
        live_vgprs: live_vgprs.into_vec(),
        loops: find_loop_ranges(&step_depths),
        disassembly: if with_disassembly {
            program.steps.iter_indices().map(list_instruction).collect()
        } else {
            Vec::new()
        },
    };
    explanation.advice = advice::generate_advice(kernel, &explanation, !program.imprecisions.is_empty());
    explanation
}

fn find_next_step(kernel: &Kernel) -> Option<OccupancyStep> {
    let occupancy = kernel.occupancy.as_ref()?;
    let next = occupancy.next?;
    Some(OccupancyStep {
        vgprs: kernel.get_demand(occupancy.block)?.vgprs - next.fewer.vgprs?,
        waves_per_simd: next.waves_per_simd,
        needs_more: next.fewer.sgprs.or(next.fewer.lds_bytes).is_some(),
    })
}

fn compute_line_pressure(
    locations: &[InstructionLocation],
    vgprs: &[u32],
    counts: &[RegisterCounts],
    peak: &InstructionLocation,
    step: Option<OccupancyStep>,
) -> Vec<LinePressure> {
    let mut maximums: BTreeMap<SourceLine, [u32; 3]> = BTreeMap::new();
    for ((location, &vgprs), counts) in locations.iter().zip(vgprs).zip(counts) {
        for line in location.iter_lines() {
            let [max_vgprs, max_sgprs, instructions] = maximums.entry(line).or_default();
            (*max_vgprs, *max_sgprs) = (vgprs.max(*max_vgprs), counts.sgprs.max(*max_sgprs));
            *instructions += 1;
        }
    }
    let to_line_pressure =
        |(source_line, [live_vgprs, live_sgprs, instructions]): (SourceLine, [u32; 3])| LinePressure {
            is_peak: peak.iter_lines().any(|line| line == source_line),
            above_next_step: step.map_or(0, |step| live_vgprs.saturating_sub(step.vgprs)),
            source_line,
            live_vgprs,
            live_sgprs,
            instructions,
        };
    maximums.into_iter().map(to_line_pressure).collect()
}

fn find_loop_ranges(depths: &[u32]) -> Vec<Loop> {
    let (mut ranges, mut open_loop_starts) = (Vec::new(), Vec::new());
    for (step, &depth) in depths.iter().chain([&0]).enumerate() {
        while open_loop_starts.len() > depth as usize {
            ranges.extend(open_loop_starts.pop().map(|first| Loop {
                first,
                last: step - 1,
                depth: open_loop_starts.len() as u32 + 1,
            }));
        }
        open_loop_starts.resize(depth as usize, step);
    }
    ranges.sort_by_key(|range| (range.first, range.depth));
    ranges
}
