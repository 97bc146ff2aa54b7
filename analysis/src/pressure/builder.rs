//! Builds a [`Program`] from a kernel's instructions and those of the functions that it calls.
//!
//! Each call site gets its own copy of the callee, as if it were inlined, so that registers that are live across one
//! call are not live across another. Recursive calls, and calls beyond a size budget, share one copy that returns to
//! all their call sites. A function's extent is derived from its branches, so stripped and hand-written code needs no
//! symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use regscope_isa::Role;

use super::cache::EffectCache;
use super::cfg::{ControlFlowGraph, ControlTransfers, Jump};
use super::control_flow::ControlFlow;
use super::effect::{AddressingMode, Effect, ExecWrite};
use super::indices::{IndexVec, StepIndex, StepRange, TypedIndex, define_index};
use super::program::{Program, Step};
use super::{Imprecision, jumps};
use crate::{CodeObject, KernelHandle};

/// Functions are copied per call site until the copies total this many instructions.
const COPY_BUDGET: usize = 50_000;

define_index!(FrameIndex);

impl FrameIndex {
    const KERNEL: Self = Self(0);
}

/// The kernel, or one call of a function.
#[derive(Default)]
struct Frame {
    entry: u64,
    caller: Option<FrameIndex>,
    /// The SGPR pair that holds the return address.
    return_pair: Option<u8>,
    /// The frame's code ranges, by start address. Tail calls and long branches add ranges.
    code_ranges: BTreeMap<u64, StepRange>,
    return_steps: Vec<StepIndex>,
    return_targets: Vec<StepIndex>,
}

struct ProgramBuilder<'a> {
    program: Program<'a>,
    frames: IndexVec<FrameIndex, Frame>,
    /// The most recent frame of each function, by entry address.
    latest_frames: HashMap<u64, FrameIndex>,
    pending: Vec<PendingRange>,
    transfers: ControlTransfers,
}

/// A code range whose jumps are not yet resolved.
struct PendingRange {
    frame: FrameIndex,
    steps: StepRange,
    /// Its part of [`ControlTransfers::control_steps`].
    control_steps: Range<usize>,
}

/// `None` if the kernel has no code.
pub fn build_program<'a>(
    object: &'a CodeObject<'a>,
    kernel: &'a KernelHandle,
    effects: &'a mut EffectCache,
) -> Option<Program<'a>> {
    effects.reserve_for_kernel(object.get_kernel_code(kernel).map_or(0, <[u8]>::len));
    let mut builder = ProgramBuilder {
        program: Program::new(object, kernel, effects),
        frames: vec![Frame { entry: kernel.entry, ..Frame::default() }].into(),
        latest_frames: HashMap::default(),
        pending: Vec::new(),
        transfers: ControlTransfers::default(),
    };
    builder.add_code_range(
        FrameIndex::KERNEL,
        kernel.entry,
        object.get_kernel_code(kernel).filter(|code| !code.is_empty()),
    )?;
    builder.program.kernel_end = builder.program.steps.get_end();
    while let Some(range) = builder.pending.pop() {
        builder.resolve_jumps(range);
    }

    let ProgramBuilder { mut program, frames, mut transfers, .. } = builder;
    for frame in frames.into_vec() {
        for from in frame.return_steps {
            transfers.jumps.extend(frame.return_targets.iter().map(|&to| Jump { from, to: Some(to) }));
        }
        program.frames.push(frame.code_ranges.into_values().collect());
    }
    program.cfg = ControlFlowGraph::new(&program, transfers);
    Some(program)
}

impl ProgramBuilder<'_> {
    /// Appends the instructions from `start`: all of `exact_code` if it is given, otherwise up to the last reachable
    /// instruction. Returns the first step.
    fn add_code_range(&mut self, frame: FrameIndex, start: u64, exact_code: Option<&[u8]>) -> Option<StepIndex> {
        let program = &mut self.program;
        let (first, first_control_step) = (program.steps.get_end(), self.transfers.control_steps.len());
        let code = exact_code.or_else(|| program.object.get_code_at(start)).filter(|code| !code.is_empty())?;
        // This limit allows one copy of each function beyond the budget. Only branches into the middle of other code
        // exceed it.
        if count_callee_steps(program) > COPY_BUDGET + program.object.as_bytes().len() / 2 {
            return None;
        }
        program.steps.reserve(exact_code.map_or(0, |code| code.len() / 4));
        let (mut offset, mut furthest_target, mut addressing) = (0, 0, AddressingMode::default());
        while offset < code.len() {
            let (id, size) = program.effects.intern_instruction(&code[offset..], addressing);
            let effect = program.effects.get(id);
            program.steps.push(Step { address: start.wrapping_add(offset as u64), effect: id });
            if effect.addressing_after != addressing {
                // A branch, unlike a conditional move, lets the next lookup start before this effect has been loaded.
                std::hint::cold_path();
                addressing = effect.addressing_after;
            }
            if exact_code.is_none() {
                if let ControlFlow::Branch(_, distance) = effect.flow {
                    furthest_target = furthest_target.max(offset.saturating_add_signed(distance as isize));
                }
                if !effect.flow.can_fall_through() && furthest_target <= offset {
                    break;
                }
            }
            offset += size;
        }
        // A separate pass, since a branch misprediction here would stall the lookups above.
        let steps = StepRange::new(first, program.steps.get_end());
        for step in steps.clone() {
            let effect = program.effects.get(program.steps[step].effect);
            program.written_ends = program.written_ends.max(effect.written_ends);
            program.has_lane_moves |= effect.lane_move.is_some();
            program.changes_exec |= effect.exec_write != ExecWrite::None;
            if (effect.flow != ControlFlow::Next) | (effect.exec_write != ExecWrite::None) {
                self.transfers.control_steps.push(step);
            }
        }
        self.transfers.dead_ends.insert(steps.end - 1);
        self.frames[frame].code_ranges.insert(start, steps.clone());
        let control_steps = first_control_step..self.transfers.control_steps.len();
        self.pending.push(PendingRange { frame, steps, control_steps });
        Some(first)
    }

    fn resolve_jumps(&mut self, PendingRange { frame, steps, control_steps }: PendingRange) {
        let mut indirect_targets = None;
        for index in control_steps {
            let step = self.transfers.control_steps[index];
            let get_relative_target =
                |offset: i32| Some(self.program.steps[step].address.wrapping_add_signed(offset.into()));
            let mut find_indirect_target = || {
                let resolve_targets = || jumps::resolve_indirect_targets(&self.program, steps.clone());
                indirect_targets.get_or_insert_with(resolve_targets).get(&step).copied()
            };
            match self.program.get_effect(step).flow {
                ControlFlow::Branch(_, offset) => self.add_jump(frame, step, get_relative_target(offset)),
                ControlFlow::Call(offset) => self.add_call(frame, step, get_relative_target(offset), steps.end),
                ControlFlow::IndirectCall(_) => {
                    // In an unlinked object, the offset of a function is an unresolved relocation.
                    let target = find_indirect_target().filter(|_| self.program.object.is_linked());
                    self.add_call(frame, step, target, steps.end);
                }
                ControlFlow::IndirectJump(pair) => match find_indirect_target() {
                    None if frame != FrameIndex::KERNEL => self.add_return(frame, step, pair),
                    target => self.add_jump(frame, step, target),
                },
                ControlFlow::Undecoded => _ = self.program.imprecisions.insert(Imprecision::Undecoded),
                ControlFlow::Next | ControlFlow::End => {}
            }
        }
    }

    fn add_jump(&mut self, frame: FrameIndex, from: StepIndex, target: Option<u64>) {
        let to = target
            .and_then(|address| self.find_step(frame, address).or_else(|| self.add_code_range(frame, address, None)));
        self.transfers.jumps.push(Jump { from, to });
        if to.is_none() {
            self.program.imprecisions.insert(Imprecision::UnknownJump);
            self.program.steps[from].effect =
                self.program.effects.add_variant(self.program.steps[from].effect, Effect::to_opaque_jump);
        }
    }

    fn find_step(&self, frame: FrameIndex, address: u64) -> Option<StepIndex> {
        let (_, range) = self.frames[frame].code_ranges.range(..=address).next_back()?;
        let offset =
            self.program.steps.get_range(range.clone()).binary_search_by_key(&address, |step| step.address).ok()?;
        Some(range.start + offset as u32)
    }

    fn add_call(&mut self, frame: FrameIndex, from: StepIndex, target: Option<u64>, range_end: StepIndex) {
        let Some((callee, to)) = target.and_then(|entry| self.enter_function(frame, from, entry)) else {
            return self.mark_unknown_call(from);
        };
        self.transfers.jumps.push(Jump { from, to: Some(to) });
        self.transfers.dead_ends.insert(from);
        self.frames[callee].return_targets.extend(Some(from + 1).filter(|&next| next < range_end));
    }

    /// The callee's frame and its first step.
    fn enter_function(&mut self, caller: FrameIndex, call: StepIndex, entry: u64) -> Option<(FrameIndex, StepIndex)> {
        let mut callers = std::iter::successors(Some(caller), |&frame| self.frames[frame].caller);
        let recursive = callers.find(|&frame| frame != FrameIndex::KERNEL && self.frames[frame].entry == entry);
        let is_over_budget = count_callee_steps(&self.program) > COPY_BUDGET;
        if let Some(frame) = recursive.or(self.latest_frames.get(&entry).copied().filter(|_| is_over_budget)) {
            return Some((frame, self.find_step(frame, entry)?));
        }
        let return_pair =
            self.program.decode_step(call).and_then(|call| call.get_register(Role::Dst)).map(|pair| pair.index as u8);
        let frame = self.frames.push(Frame { entry, caller: Some(caller), return_pair, ..Frame::default() });
        self.latest_frames.insert(entry, frame);
        Some((frame, self.add_code_range(frame, entry, None)?))
    }

    fn add_return(&mut self, frame: FrameIndex, step: StepIndex, pair: Option<u8>) {
        self.frames[frame].return_steps.push(step);
        // A jump through a pair other than the return address may be a tail call, which returns to the same call site.
        if pair.is_none() || pair != self.frames[frame].return_pair {
            self.mark_unknown_call(step);
        }
    }

    fn mark_unknown_call(&mut self, step: StepIndex) {
        self.program.imprecisions.insert(Imprecision::UnknownCall);
        self.program.steps[step].effect =
            self.program.effects.add_variant(self.program.steps[step].effect, Effect::to_opaque_call);
    }
}

fn count_callee_steps(program: &Program) -> usize {
    program.steps.len() - program.kernel_end.to_usize()
}
