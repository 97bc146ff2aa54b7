//! The values that are live at the peak, each with its definition and its next use.
//!
//! For each register, one breadth-first search runs backwards from the peak to its writes, and another forwards to its
//! reads. Both visit only the instructions at which the register is live, so they stay within one live range. The
//! deepest loop is preferred: an accumulator is attributed to the line that adds to it, not to the line that zeroes it.

use std::collections::{BTreeMap, VecDeque};

use rayon::prelude::*;
use regscope_isa::{AccessDirection, MemoryKind, Op, Register, RegisterFile, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pressure::cfg::ControlFlowGraph;
use crate::pressure::indices::{BlockIndex, IndexVec, StepIndex, StepRange};
use crate::pressure::program::Program;
use crate::pressure::registers::{self, RegisterSets};
use crate::pressure::summary::KernelAnalysis;
use crate::pressure::{InstructionLocation, SourceLine};

/// The maximum number of register copies through which a value is traced.
const MAX_COPIES: usize = 4;

/// Registers whose values have the same defining line and the same line of next use. Without line tables, they are
/// grouped by basic block.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ValueGroup {
    /// VGPRs and AGPRs.
    pub count: u32,
    /// Register ranges such as `v[4:7]`.
    pub registers: Vec<String>,
    /// The definition. `None` for a value that is live at kernel entry.
    #[serde(rename = "made_at")]
    pub defined_at: Option<InstructionLocation>,
    #[serde(rename = "made_by")]
    pub defined_by: Option<String>,
    /// `None` if no read was found, as when only inactive lanes hold the value.
    pub next_used_at: Option<InstructionLocation>,
    /// The length of the longest live range in the group, in instructions.
    #[serde(rename = "live_for")]
    pub live_range_length: usize,
    /// The values were loaded from memory, and are used neither in the loop of the peak nor soon after it.
    pub is_idle_load: bool,
}

struct LiveValue {
    register: Register,
    definition: Option<StepIndex>,
    next_use: Option<StepIndex>,
    live_range_length: usize,
}

pub(super) fn find_live_values(
    analysis: &KernelAnalysis,
    sets: &RegisterSets<StepIndex>,
    locations: &IndexVec<StepIndex, InstructionLocation>,
    depths: &IndexVec<StepIndex, u32>,
) -> Vec<ValueGroup> {
    let (program, peak) = (&analysis.liveness.program, analysis.peak_step);
    let max_depth = depths.iter().copied().max().unwrap_or(0);
    let new_search =
        || DefUseSearch { program, sets, depths, max_depth, visits: vec![0; program.steps.len()].into(), round: 0 };
    let live =
        analysis.liveness.layout.iter_registers(&sets[peak]).filter(|register| register.file != RegisterFile::Scalar);
    let live: Vec<Register> = live.collect();
    let before = count_live_steps(&live, sets, StepRange::new(StepIndex::FIRST, peak).rev());
    let after = count_live_steps(&live, sets, StepRange::new(peak, program.steps.get_end()));
    let trace_value = |search: &mut DefUseSearch, (index, &register): (usize, &Register)| {
        let [definition, next_use] = [AccessDirection::Write, AccessDirection::Read]
            .map(|direction| search.find_through_copies(peak, register, direction));
        LiveValue { register, definition, next_use, live_range_length: before[index] + after[index] }
    };
    let values: Vec<LiveValue> = live.par_iter().enumerate().map_init(new_search, trace_value).collect();

    let get_group_key = |step: Option<StepIndex>| {
        step.map(|step| {
            (
                locations[step].iter_lines().collect(),
                locations[step].line.is_none().then(|| program.cfg.find_block(step)),
            )
        })
    };
    type GroupKey = Option<(Vec<SourceLine>, Option<BlockIndex>)>;
    let mut groups: BTreeMap<(GroupKey, GroupKey), Vec<LiveValue>> = BTreeMap::new();
    for value in values {
        groups.entry((get_group_key(value.definition), get_group_key(value.next_use))).or_default().push(value);
    }

    let create_group = |values: Vec<LiveValue>| {
        let longest = values.iter().max_by_key(|value| value.live_range_length)?;
        let defining_instruction = longest.definition.and_then(|step| program.decode_step(step));
        let memory = defining_instruction.and_then(|instruction| instruction.get_op().get_info().as_memory());
        let is_load = memory.is_some_and(|memory| memory.kind == MemoryKind::Load);
        Some(ValueGroup {
            count: values.len() as u32,
            registers: format_register_ranges(values.iter().map(|value| value.register)),
            defined_at: longest.definition.map(|step| locations[step].clone()),
            defined_by: defining_instruction.map(|instruction| instruction.format_mnemonic()),
            next_used_at: longest.next_use.map(|step| locations[step].clone()),
            live_range_length: longest.live_range_length,
            is_idle_load: is_load && values.iter().all(|value| is_idle(value, peak, depths)),
        })
    };
    let mut groups: Vec<ValueGroup> = groups.into_values().filter_map(create_group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse((group.live_range_length, group.count)));
    groups
}

/// For each register in `live`, the number of leading `steps` at which it is live.
fn count_live_steps(
    live: &[Register],
    sets: &RegisterSets<StepIndex>,
    steps: impl ExactSizeIterator<Item = StepIndex>,
) -> Vec<usize> {
    let mut lengths = vec![steps.len(); live.len()];
    let mut remaining: Vec<_> = live.iter().copied().map(registers::locate_register).enumerate().collect();
    for (length, set) in steps.map(|step| &sets[step]).enumerate() {
        for (index, _) in remaining.extract_if(.., |(_, position)| !registers::has_any_bit(set, *position)) {
            lengths[index] = length;
        }
    }
    lengths
}

/// Whether `value` is unused throughout a loop, or for much longer than a load's latency.
fn is_idle(value: &LiveValue, peak: StepIndex, depths: &IndexVec<StepIndex, u32>) -> bool {
    const MIN_IDLE_DISTANCE: u32 = 200;
    let (Some(definition), Some(next_use)) = (value.definition, value.next_use) else { return false };
    depths[definition].max(depths[next_use]) < depths[peak] || next_use > definition + MIN_IDLE_DISTANCE
}

fn format_register_ranges(registers: impl Iterator<Item = Register>) -> Vec<String> {
    let mut ranges: Vec<Register> = Vec::new();
    for register in registers {
        match ranges.last_mut() {
            Some(range)
                if range.file == register.file
                    && range.get_indices().end == register.index
                    && range.count < u8::MAX =>
            {
                range.count += 1
            }
            _ => ranges.push(register),
        }
    }
    ranges.iter().map(Register::to_string).collect()
}

struct DefUseSearch<'a> {
    program: &'a Program<'a>,
    sets: &'a RegisterSets<StepIndex>,
    /// The loop depth of each step.
    depths: &'a IndexVec<StepIndex, u32>,
    max_depth: u32,
    /// The round in which each step was last visited.
    visits: IndexVec<StepIndex, u32>,
    round: u32,
}

impl DefUseSearch<'_> {
    /// The nearest write or read of the value that is not a register copy, since a copy has no meaning in the source.
    fn find_through_copies(
        &mut self,
        from: StepIndex,
        mut register: Register,
        direction: AccessDirection,
    ) -> Option<StepIndex> {
        let mut step = self.find_nearest_access(from, register, direction)?;
        for _ in 0..MAX_COPIES {
            let Some((dst, source)) = self.get_copy(step, register) else { break };
            let (from, other) = if direction == AccessDirection::Write { (step, source) } else { (step + 1, dst) };
            let Some(next_step) = self.find_nearest_access(from, other, direction) else { break };
            (step, register) = (next_step, other);
        }
        Some(step)
    }

    /// The destination and source, if `step` only copies a vector register to or from `register`.
    fn get_copy(&self, step: StepIndex, register: Register) -> Option<(Register, Register)> {
        let copies = [Op::V_MOV_B32, Op::V_ACCVGPR_READ_B32, Op::V_ACCVGPR_WRITE_B32, Op::V_ACCVGPR_MOV_B32];
        self.program.decode_step(step)?.iter_halves().find_map(|half| {
            let (dst, source) = (half.get_register(Role::Dst)?, half.get_register(Role::Src0)?);
            let is_copy =
                copies.contains(&half.get_op()) && half.get_dpp().is_none() && source.file != RegisterFile::Scalar;
            (is_copy && (dst == register || source == register)).then_some((dst, source))
        })
    }

    /// Among the writes that reach `from`, or the first reads from `from` on, the nearest one with the greatest loop
    /// depth.
    fn find_nearest_access(
        &mut self,
        from: StepIndex,
        register: Register,
        direction: AccessDirection,
    ) -> Option<StepIndex> {
        let (program, is_forward) = (self.program, direction == AccessDirection::Read);
        let is_access = |step| program.effects.has_access(program.get_effect(step), direction, register);
        let position = registers::locate_register(register);
        self.round += 1;
        let (mut queue, mut accesses) = (VecDeque::new(), Vec::new());
        match is_forward {
            true => queue.extend((from < program.steps.get_end()).then(|| (from, program.cfg.find_block(from)))),
            false => queue.extend(iter_adjacent_steps(&program.cfg, from, program.cfg.find_block(from), is_forward)),
        }
        while let Some((step, block)) = queue.pop_front() {
            if std::mem::replace(&mut self.visits[step], self.round) == self.round {
                continue;
            }
            if is_access(step) {
                if self.depths[step] == self.max_depth {
                    return Some(step);
                }
                accesses.push(step);
            } else if registers::has_any_bit(&self.sets[step], position) {
                queue.extend(iter_adjacent_steps(&program.cfg, step, block, is_forward));
            }
        }
        accesses.into_iter().min_by_key(|&step| std::cmp::Reverse(self.depths[step]))
    }
}

/// The successor steps of `step` if `is_forward`, otherwise its predecessor steps; each with its block.
fn iter_adjacent_steps(
    cfg: &ControlFlowGraph,
    step: StepIndex,
    block: BlockIndex,
    is_forward: bool,
) -> impl Iterator<Item = (StepIndex, BlockIndex)> {
    let (same_block_step, successors, predecessors) = match is_forward {
        true if step == cfg.get_last_step(block) => (None, cfg.get_successors(block), &[][..]),
        true => (Some(step + 1), &[][..], &[][..]),
        false if step == cfg.get_steps(block).start => (None, &[][..], cfg.get_predecessors(block)),
        false => (Some(step - 1), &[][..], &[][..]),
    };
    let successors = successors.iter().map(|edge| (cfg.get_steps(edge.target).start, edge.target));
    let predecessors = predecessors.iter().map(|&predecessor| (cfg.get_last_step(predecessor), predecessor));
    same_block_step.map(|step| (step, block)).into_iter().chain(successors).chain(predecessors)
}
