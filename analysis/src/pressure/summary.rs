//! The summary of a kernel's register pressure.

use regscope_isa::Generation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::control_flow::ControlFlow;
use super::indices::StepIndex;
use super::liveness::Liveness;
use super::location::{InstructionLocation, Locator};
use super::program::Program;
use super::registers::{BANK_SIZE, RegisterCounts, VectorRegisterEnds, get_addressable_vgprs};
use super::{LineTableOrigin, MoveKind, loops, spills};
use crate::Kernel;
use crate::target::AgprFile;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pressure {
    /// The kernel's instruction count, excluding the functions that it calls.
    pub instructions: u32,
    /// The number of 4-byte words in the kernel that do not decode.
    pub undecoded: u32,
    /// Includes AGPRs, counted as in [`Kernel::vgprs`].
    pub peak_live_vgprs: u32,
    /// The AGPRs among `peak_live_vgprs`.
    pub peak_live_agprs: u32,
    pub peak_live_sgprs: u32,
    /// The first instruction before which the most VGPRs are live.
    pub peak: InstructionLocation,
    /// Spills and reloads of VGPRs and SGPRs.
    pub spills_in_loops: u32,
    pub agpr_copies_in_loops: u32,
    /// One more than the highest register index that the code writes, counted as in [`Kernel::vgprs`].
    pub written_vgprs: u32,
    /// The code writes registers that the kernel does not declare.
    pub exceeds_declared: bool,
    pub line_tables: LineTableOrigin,
    #[serde(rename = "doubts", default, skip_serializing_if = "Vec::is_empty")]
    pub imprecisions: Vec<Imprecision>,
}

/// A reason why a kernel's figures may be inaccurate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Imprecision {
    Undecoded,
    UnknownCall,
    UnknownJump,
}

impl Imprecision {
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Undecoded => {
                "some words do not decode to an instruction, and the registers that they use are not counted"
            }
            Self::UnknownCall => "a function is called through a pointer, and only its possible arguments are counted",
            Self::UnknownJump => "a jump's target is not known, so every written register is counted as live there",
        }
    }
}

/// A kernel's liveness and its peak pressure.
pub struct KernelAnalysis<'a> {
    pub kernel: &'a Kernel,
    pub liveness: Liveness<'a>,
    pub peak_step: StepIndex,
    /// At `peak_step`.
    pub peak: RegisterCounts,
    peak_sgprs: u32,
}

impl<'a> KernelAnalysis<'a> {
    pub fn new(program: Program<'a>, kernel: &'a Kernel) -> Self {
        let declared = get_declared_registers(kernel, program.effects.decoder.get_generation());
        let liveness = Liveness::new(program, declared);
        let (layout, count_vgprs) = (liveness.layout, make_vgpr_counter(kernel));
        let mut set = vec![0; layout.word_count];
        let reachable = liveness.iter_reachable_blocks();
        let bounds: Vec<_> = reachable.map(|block| (block, liveness.compute_peak_bounds(block, &mut set))).collect();
        // The live-in counts are a lower bound of the peak, which excludes most blocks without visiting their steps.
        let peak_lower_bound = bounds.iter().map(|(_, [lower, _])| count_vgprs(*lower)).max().unwrap_or(0);
        let mut peak_sgprs = bounds.iter().map(|(_, [lower, _])| lower.sgprs).max().unwrap_or(0);
        let (mut peak_step, mut peak, mut peak_vgprs) = (StepIndex::FIRST, RegisterCounts::default(), 0);
        for (block, [_, upper]) in bounds {
            if count_vgprs(upper) < peak_lower_bound.max(peak_vgprs + 1) && upper.sgprs <= peak_sgprs {
                continue;
            }
            liveness.visit_block_steps(block, |step, live| {
                let counts = layout.count_registers(live);
                let vgprs = count_vgprs(counts);
                if vgprs > peak_vgprs || (vgprs == peak_vgprs && step < peak_step) {
                    (peak_step, peak, peak_vgprs) = (step, counts, vgprs);
                }
                peak_sgprs = peak_sgprs.max(counts.sgprs);
            });
        }
        Self { kernel, liveness, peak_step, peak, peak_sgprs }
    }

    pub fn build_summary(&self, locator: &Locator, line_tables: LineTableOrigin) -> Pressure {
        let (program, count_vgprs) = (&self.liveness.program, make_vgpr_counter(self.kernel));
        let undecoded = match program.imprecisions.contains(&Imprecision::Undecoded) {
            true => program
                .iter_effects(program.get_kernel_steps())
                .filter(|effect| effect.flow == ControlFlow::Undecoded)
                .count(),
            false => 0,
        };
        let mut moves = spills::find_moves(program, self.kernel);
        moves.retain(|transfer| !transfer.kind.is_array());
        if !moves.is_empty() {
            let depths = loops::compute_loop_depths(&program.cfg);
            moves.retain(|transfer| depths[program.cfg.find_block(transfer.step)] > 0);
        }
        let count_in_loops =
            |is_counted: fn(MoveKind) -> bool| moves.iter().filter(|transfer| is_counted(transfer.kind)).count() as u32;
        let VectorRegisterEnds { vgprs, agprs } = program.written_ends;
        let declared_vgprs = self.kernel.vgprs.or(self.kernel.allocated_vgprs);
        let written_vgprs = count_vgprs(RegisterCounts { vgprs: vgprs.into(), agprs: agprs.into(), sgprs: 0 });
        Pressure {
            instructions: (program.get_kernel_steps().len() - undecoded) as u32,
            undecoded: undecoded as u32,
            peak_live_vgprs: count_vgprs(self.peak),
            peak_live_agprs: self.peak.agprs,
            peak_live_sgprs: self.peak_sgprs,
            peak: locator.locate_step(program, self.peak_step),
            spills_in_loops: count_in_loops(MoveKind::is_spill),
            agpr_copies_in_loops: count_in_loops(MoveKind::is_agpr_copy),
            written_vgprs,
            exceeds_declared: declared_vgprs.is_some_and(|declared| written_vgprs > declared),
            line_tables,
            imprecisions: program.imprecisions.iter().copied().collect(),
        }
    }
}

/// Returns a function that combines VGPR and AGPR counts by the rule of the kernel's target.
pub fn make_vgpr_counter(kernel: &Kernel) -> impl Fn(RegisterCounts) -> u32 + Copy + use<> {
    let target = kernel.get_target();
    move |counts| {
        target.map_or(counts.vgprs + counts.agprs, |target| target.combine_vgpr_counts(counts.vgprs, counts.agprs))
    }
}

/// The VGPR and AGPR counts from the kernel's metadata.
fn get_declared_registers(kernel: &Kernel, generation: Generation) -> VectorRegisterEnds {
    let agpr_file = kernel.get_target().map_or(AgprFile::None, |target| target.limits.agpr_file);
    let agprs = kernel.agprs.filter(|_| agpr_file != AgprFile::None).unwrap_or(0).min(BANK_SIZE.into());
    let total = kernel.vgprs.or(kernel.allocated_vgprs).unwrap_or(0);
    let vgprs = if agpr_file == AgprFile::Shared { total.saturating_sub(agprs) } else { total };
    VectorRegisterEnds { vgprs: vgprs.min(get_addressable_vgprs(generation).into()) as u16, agprs: agprs as u16 }
}
