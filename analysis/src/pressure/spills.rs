//! Finds the instructions that move values out of their register file and back: to scratch, to VGPR lanes or to AGPRs.

use std::collections::BTreeSet;

use regscope_isa::{Op, OpClass, RegisterFile, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::indices::{StepIndex, StepRange};
use super::program::Program;
use super::registers::BANK_SIZE;
use super::scratch::find_scratch_moves;
use crate::Kernel;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MoveKind {
    VgprSpill,
    VgprReload,
    /// Into a lane of a VGPR.
    SgprSpill,
    SgprReload,
    /// Into an AGPR that no matrix instruction uses.
    AgprCopy,
    #[serde(rename = "agpr_copy_back")]
    AgprReload,
    /// A private array, or another variable whose address is taken.
    ArrayStore,
    ArrayLoad,
}

impl MoveKind {
    pub fn is_spill(self) -> bool {
        matches!(self, Self::VgprSpill | Self::VgprReload | Self::SgprSpill | Self::SgprReload)
    }

    pub fn is_agpr_copy(self) -> bool {
        matches!(self, Self::AgprCopy | Self::AgprReload)
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::ArrayStore | Self::ArrayLoad)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Move {
    pub step: StepIndex,
    pub kind: MoveKind,
    /// An array access whose address is computed at run time.
    pub is_indexed: bool,
}

pub fn find_moves(program: &Program, kernel: &Kernel) -> Vec<Move> {
    let mut moves = Vec::new();
    if kernel.scratch_bytes != Some(0) || kernel.dynamic_stack == Some(true) {
        for (frame, code_ranges) in program.frames.iter().enumerate() {
            find_scratch_moves(program, (frame == 0).then_some(kernel), code_ranges, &mut moves);
        }
    }
    if program.has_lane_moves {
        find_lane_moves(program, kernel, &mut moves);
    }
    if program.written_ends.agprs > 0 {
        find_agpr_copies(program, &mut moves);
    }
    moves.sort_unstable_by_key(|transfer| transfer.step);
    moves
}

/// Finds the fixed VGPR lanes that are both written from an SGPR and read into one.
fn find_lane_moves(program: &Program, kernel: &Kernel, moves: &mut Vec<Move>) {
    let first = if kernel.sgpr_spills == Some(0) { program.kernel_end } else { StepIndex::FIRST };
    let lane_moves = StepRange::new(first, program.steps.get_end())
        .filter_map(|step| Some((step, program.get_effect(step).lane_move?)));
    let seen: BTreeSet<_> =
        lane_moves.clone().map(|(_, lane_move)| (lane_move.vgpr, lane_move.lane, lane_move.is_write)).collect();
    let paired =
        lane_moves.filter(|(_, lane_move)| seen.contains(&(lane_move.vgpr, lane_move.lane, !lane_move.is_write)));
    moves.extend(paired.map(|(step, lane_move)| Move {
        step,
        kind: if lane_move.is_write { MoveKind::SgprSpill } else { MoveKind::SgprReload },
        is_indexed: false,
    }));
}

/// Finds the copies between VGPRs and the AGPRs that no matrix instruction uses.
fn find_agpr_copies(program: &Program, moves: &mut Vec<Move>) {
    let (mut is_matrix_operand, mut copies, mut seen) =
        ([false; BANK_SIZE as usize], Vec::new(), foldhash::HashSet::default());
    for step in program.steps.iter_indices() {
        match program.get_effect(step).op {
            Some(Op::V_ACCVGPR_WRITE_B32) => copies.push((step, MoveKind::AgprCopy, Role::Dst)),
            Some(Op::V_ACCVGPR_READ_B32) => copies.push((step, MoveKind::AgprReload, Role::Src0)),
            Some(op)
                if matches!(op.get_info().class, OpClass::Matrix(_)) && seen.insert(program.steps[step].effect) =>
            {
                let operands =
                    program.decode_step(step).into_iter().flat_map(|matrix| matrix.iter_operands().collect::<Vec<_>>());
                let agprs = operands
                    .filter_map(|operand| operand.as_register())
                    .filter(|register| register.file == RegisterFile::Accumulator);
                agprs
                    .flat_map(|agprs| agprs.get_indices())
                    .for_each(|agpr| is_matrix_operand[usize::from(agpr)] = true);
            }
            _ => {}
        }
    }
    for (step, kind, role) in copies {
        let agpr = program.decode_step(step).and_then(|copy| copy.get_register(role));
        if agpr.is_some_and(|agpr| is_matrix_operand.get(usize::from(agpr.index)) == Some(&false)) {
            moves.push(Move { step, kind, is_indexed: false });
        }
    }
}
