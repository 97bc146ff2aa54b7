//! Classifies the memory accesses that a kernel's workgroup barriers order, which determines whether its block size can
//! change.

use regscope_isa::{AddressSpace, MemoryKind, Op, Role};

use super::analyzer::load_program;
use super::cache_pool::CacheLease;
use super::indices::{BlockIndex, StepIndex};
use super::program::Program;
use super::{Imprecision, PressureError};
use crate::{CodeObject, Kernel};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Synchronization {
    None,
    /// The kernel has a barrier, or calls code that may have one.
    Barrier,
    /// A barrier lies on a path from a write of global memory to another access of it.
    BarrierOverGlobalMemory,
}

pub fn find_synchronization<'a>(object: &'a CodeObject<'a>, kernel: &Kernel) -> Result<Synchronization, PressureError> {
    let mut cache = CacheLease::default();
    let program = load_program(&mut cache, object, kernel)?;
    let mut synchronization = match program.imprecisions.contains(&Imprecision::UnknownCall) {
        true => Synchronization::Barrier,
        false => Synchronization::None,
    };
    // A forward data-flow analysis: the latest phase in which each block can be entered.
    let mut entry_phases = program.cfg.create_block_map(None);
    let mut pending = vec![(BlockIndex::ENTRY, Phase::BeforeWrite)];
    while let Some((block, mut phase)) = pending.pop() {
        if entry_phases[block] >= Some(phase) {
            continue;
        }
        entry_phases[block] = Some(phase);
        for event in program.cfg.get_steps(block).filter_map(|step| classify_step(&program, step)) {
            match (event, phase) {
                (Event::GlobalRead | Event::GlobalWrite, Phase::AfterBarrier) => {
                    return Ok(Synchronization::BarrierOverGlobalMemory);
                }
                (Event::GlobalWrite, _) => phase = Phase::AfterWrite,
                (Event::Barrier, Phase::AfterWrite) => phase = Phase::AfterBarrier,
                _ => {}
            }
            if event == Event::Barrier {
                synchronization = Synchronization::Barrier;
            }
        }
        pending.extend(program.cfg.get_successors(block).iter().map(|edge| (edge.target, phase)));
    }
    Ok(synchronization)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    BeforeWrite,
    AfterWrite,
    AfterBarrier,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Barrier,
    GlobalRead,
    GlobalWrite,
}

fn classify_step(program: &Program, step: StepIndex) -> Option<Event> {
    let effect = program.get_effect(step);
    if matches!(effect.op?, Op::S_BARRIER | Op::S_BARRIER_WAIT) {
        return Some(Event::Barrier);
    }
    let instruction = effect.is_vector_memory.then(|| program.decode_step(step))??;
    let memory = instruction.get_op().get_info().as_memory()?;
    // Compiled HIP code uses buffer instructions with a descriptor in s[0:3] only for scratch.
    let has_scratch_descriptor = || instruction.get_register(Role::SBase).is_some_and(|base| base.index == 0);
    match (memory.space, memory.kind) {
        (AddressSpace::Scratch, _) => None,
        (AddressSpace::Buffer, _) if has_scratch_descriptor() => None,
        (_, MemoryKind::Load | MemoryKind::LoadToLds) => Some(Event::GlobalRead),
        (_, MemoryKind::Store | MemoryKind::Atomic | MemoryKind::StoreFromLds) => Some(Event::GlobalWrite),
    }
}
