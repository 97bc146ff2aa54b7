//! The effect of an instruction on registers, EXEC and control flow.

use std::ops::Range;

use regscope_isa::{
    AccessDirection, Encoding, Half, Instruction, Op, OpClass, Register, RegisterFile, Role, VgprBanks, scalar,
};

use super::control_flow::ControlFlow;
use super::mask::MaskOp;
use super::registers::{COMMON_WORDS, MAX_VGPRS, SGPR_END, VectorRegisterEnds, for_each_word, get_addressable_vgprs};

/// The argument and result registers of LLVM's calling convention, including the stack and frame pointers.
const ARGUMENT_VGPRS: Range<u16> = 0..32;
const ARGUMENT_SGPRS: Range<u16> = 0..35;

/// Fields of [`AddressingMode::gpr_index_mode`].
const INDEX_SOURCES: u8 = 0b0111;
const INDEX_DESTINATION: u8 = 0b1000;

/// The bits that are read and written in one word of a register set.
#[derive(Debug, Clone, Copy)]
pub struct WordAccess {
    pub word: usize,
    pub reads: u64,
    pub writes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExecWrite {
    None,
    Whole,
    /// One half of a wave64 EXEC mask.
    Half,
}

/// `v_writelane` or `v_readlane` between an SGPR and a fixed lane.
#[derive(Debug, Clone, Copy)]
pub struct LaneMove {
    pub vgpr: u16,
    pub lane: u8,
    pub sgpr: u8,
    pub is_write: bool,
}

/// The state, set by earlier instructions, that changes how VGPR indices are interpreted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AddressingMode {
    pub banks: VgprBanks,
    /// The operands to which `s_set_gpr_idx_on` adds M0.
    gpr_index_mode: u8,
}

#[derive(Debug, Clone)]
pub struct Effect {
    /// The accesses to the first `COMMON_WORDS` words. Accesses to other words are in a list that all effects share.
    reads: [u64; COMMON_WORDS],
    writes: [u64; COMMON_WORDS],
    extra_accesses: Range<u32>,
    /// A bit set of the scalar registers that may be written, excluding EXEC.
    pub scalar_writes: u128,
    /// Of the destination operands, ignoring M0 indexing.
    pub written_ends: VectorRegisterEnds,
    pub op: Option<Op>,
    /// The instruction has a flat, global, scratch or buffer encoding.
    pub is_vector_memory: bool,
    pub flow: ControlFlow,
    pub exec_write: ExecWrite,
    pub mask_op: Option<MaskOp>,
    pub lane_move: Option<LaneMove>,
    /// The write set contains every register that may be written, so it kills no value.
    pub is_indirect: bool,
    /// The instruction can read inactive lanes.
    pub reads_inactive_lanes: bool,
    pub addressing_before: AddressingMode,
    pub addressing_after: AddressingMode,
}

impl Effect {
    /// The effect of four bytes that do not decode.
    #[inline]
    pub fn new_undecoded(addressing: AddressingMode, extra_accesses: &[WordAccess]) -> Self {
        Self {
            reads: [0; _],
            writes: [0; _],
            extra_accesses: extra_accesses.len() as u32..extra_accesses.len() as u32,
            scalar_writes: 0,
            written_ends: VectorRegisterEnds::default(),
            op: None,
            is_vector_memory: false,
            flow: ControlFlow::Undecoded,
            exec_write: ExecWrite::None,
            mask_op: None,
            lane_move: None,
            is_indirect: false,
            reads_inactive_lanes: false,
            addressing_before: addressing,
            addressing_after: addressing,
        }
    }

    /// Fills a new [`Effect::new_undecoded`] with the effect of `instruction`. May append to `extra_accesses`.
    pub fn fill_from_instruction(&mut self, instruction: &Instruction, extra_accesses: &mut Vec<WordAccess>) {
        let instruction = &self.addressing_after.apply_instruction(*instruction);
        let decoder = instruction.get_decoder();

        let indexing = get_m0_indexing(instruction, self.addressing_before.gpr_index_mode);
        let vector_end = get_addressable_vgprs(decoder.get_generation());
        instruction.visit_accesses(
            #[inline(always)]
            |direction, register| {
                let (is_write, is_scalar) =
                    (direction == AccessDirection::Write, register.file == RegisterFile::Scalar);
                let mut indices = register.get_indices();
                let is_indexed = if is_write { indexing.applies_to_writes } else { indexing.applies_to_reads };
                if is_indexed && is_scalar == (indexing.file == RegisterFile::Scalar) {
                    indices.end = indices.end.max(if is_scalar { scalar::VCC } else { vector_end });
                }
                if is_write {
                    self.record_write(register, indices.clone(), decoder.is_wave64());
                }
                self.add_access(direction, register.file, indices, register.half, extra_accesses);
            },
        );
        self.op = Some(instruction.get_op());
        self.is_vector_memory = matches!(instruction.get_encoding(), Encoding::Flat | Encoding::Buffer);
        self.flow = ControlFlow::from_instruction(instruction);
        self.mask_op = MaskOp::from_instruction(instruction, self.exec_write != ExecWrite::None);
        self.lane_move = get_lane_move(instruction);
        self.is_indirect = indexing.applies_to_writes;
        self.reads_inactive_lanes = can_read_inactive_lanes(instruction);
    }

    /// This call's effect if only the calling convention of the callee is known.
    pub fn to_opaque_call(&self, extra_accesses: &mut Vec<WordAccess>) -> Self {
        let scalar_writes = self.scalar_writes | ((1 << ARGUMENT_SGPRS.end) - 1);
        let mut effect = Self { scalar_writes, ..self.to_indirect(extra_accesses) };
        for direction in [AccessDirection::Read, AccessDirection::Write] {
            effect.add_access(direction, RegisterFile::Vector, ARGUMENT_VGPRS, None, extra_accesses);
            effect.add_access(direction, RegisterFile::Scalar, ARGUMENT_SGPRS, None, extra_accesses);
        }
        effect
    }

    /// This jump's effect if its target is unknown, so that any register may be read.
    pub fn to_opaque_jump(&self, extra_accesses: &mut Vec<WordAccess>) -> Self {
        let mut effect = Self { reads_inactive_lanes: true, ..self.to_indirect(extra_accesses) };
        effect.add_access(AccessDirection::Read, RegisterFile::Scalar, 0..SGPR_END, None, extra_accesses);
        effect.add_access(AccessDirection::Read, RegisterFile::Vector, 0..MAX_VGPRS, None, extra_accesses);
        effect
    }

    /// Copies a jump or a call, which has only scalar accesses, so that vector accesses can be added.
    fn to_indirect(&self, extra_accesses: &[WordAccess]) -> Self {
        debug_assert!(self.flow != ControlFlow::Next);
        Self {
            extra_accesses: extra_accesses.len() as u32..extra_accesses.len() as u32,
            is_indirect: true,
            ..self.clone()
        }
    }

    #[inline]
    pub fn for_each_access(&self, extra_accesses: &[WordAccess], mut visit: impl FnMut(WordAccess)) {
        for word in 0..COMMON_WORDS {
            visit(WordAccess { word, reads: self.reads[word], writes: self.writes[word] });
        }
        if !self.extra_accesses.is_empty() {
            extra_accesses[self.extra_accesses.start as usize..self.extra_accesses.end as usize]
                .iter()
                .copied()
                .for_each(visit);
        }
    }

    /// This effect's accesses must be the last in `extra_accesses`.
    #[inline(always)]
    fn add_access(
        &mut self,
        direction: AccessDirection,
        file: RegisterFile,
        indices: Range<u16>,
        half: Option<Half>,
        extra_accesses: &mut Vec<WordAccess>,
    ) {
        debug_assert_eq!(self.extra_accesses.end as usize, extra_accesses.len());
        for_each_word(file, indices, half, |word, bits| {
            let (reads, writes) = if direction == AccessDirection::Read { (bits, 0) } else { (0, bits) };
            if word < COMMON_WORDS {
                self.reads[word] |= reads;
                self.writes[word] |= writes;
            } else if let Some(access) =
                extra_accesses[self.extra_accesses.start as usize..].iter_mut().find(|access| access.word == word)
            {
                access.reads |= reads;
                access.writes |= writes;
            } else {
                extra_accesses.push(WordAccess { word, reads, writes });
                self.extra_accesses.end += 1;
            }
        });
    }

    /// `reachable` is larger than `register` if the operand is indexed by M0.
    #[inline(always)]
    fn record_write(&mut self, register: Register, reachable: Range<u16>, is_wave64: bool) {
        match register.file {
            RegisterFile::Scalar if register.index >= scalar::EXEC => {
                let is_half = is_wave64 && register.count == 1 && self.exec_write == ExecWrite::None;
                self.exec_write = if is_half { ExecWrite::Half } else { ExecWrite::Whole };
            }
            RegisterFile::Scalar => self.scalar_writes |= ((1 << reachable.len()) - 1) << reachable.start,
            RegisterFile::Vector => self.written_ends.vgprs = self.written_ends.vgprs.max(register.get_indices().end),
            RegisterFile::Accumulator => {
                self.written_ends.agprs = self.written_ends.agprs.max(register.get_indices().end)
            }
        }
    }
}

impl AddressingMode {
    fn apply_instruction(&mut self, instruction: Instruction) -> Instruction {
        match instruction.get_op() {
            Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_MODE => {
                self.gpr_index_mode = instruction.get_modifiers().gpr_index_mode
            }
            Op::S_SET_GPR_IDX_OFF => self.gpr_index_mode = 0,
            _ => {}
        }
        self.banks.apply_banks(instruction)
    }
}

/// The operands to whose register indices an instruction adds M0.
struct M0Indexing {
    file: RegisterFile,
    applies_to_reads: bool,
    applies_to_writes: bool,
}

/// `gpr_index_mode` is that of the preceding `s_set_gpr_idx_on`, or zero.
fn get_m0_indexing(instruction: &Instruction, gpr_index_mode: u8) -> M0Indexing {
    use Encoding::{Vop1, Vop2, Vop3, Vop3p, Vopc};
    let (file, applies_to_reads, applies_to_writes) = match instruction.get_op() {
        Op::V_MOVRELS_B32 => (RegisterFile::Vector, true, false),
        Op::V_MOVRELD_B32 => (RegisterFile::Vector, false, true),
        Op::V_MOVRELSD_B32 | Op::V_MOVRELSD_2_B32 | Op::V_SWAPREL_B32 => (RegisterFile::Vector, true, true),
        Op::S_MOVRELS_B32 | Op::S_MOVRELS_B64 => (RegisterFile::Scalar, true, false),
        Op::S_MOVRELD_B32 | Op::S_MOVRELD_B64 => (RegisterFile::Scalar, false, true),
        Op::S_MOVRELSD_2_B32 => (RegisterFile::Scalar, true, true),
        _ if matches!(instruction.get_encoding(), Vop1 | Vop2 | Vopc | Vop3 | Vop3p) => {
            (RegisterFile::Vector, gpr_index_mode & INDEX_SOURCES != 0, gpr_index_mode & INDEX_DESTINATION != 0)
        }
        _ => (RegisterFile::Vector, false, false),
    };
    M0Indexing { file, applies_to_reads, applies_to_writes }
}

fn get_lane_move(instruction: &Instruction) -> Option<LaneMove> {
    let (is_write, vector, scalar) = match instruction.get_op() {
        Op::V_WRITELANE_B32 => (true, Role::Dst, Role::Src0),
        Op::V_READLANE_B32 => (false, Role::Src0, Role::Dst),
        _ => return None,
    };
    Some(LaneMove {
        vgpr: instruction.get_register(vector)?.index,
        lane: instruction.get_operand(Role::Src1)?.as_constant()? as u8,
        sgpr: instruction.get_register(scalar).filter(|register| register.file == RegisterFile::Scalar)?.index as u8,
        is_write,
    })
}

/// Excludes matrix instructions: they ignore EXEC, but their result is defined only if every lane is active.
fn can_read_inactive_lanes(instruction: &Instruction) -> bool {
    matches!(instruction.get_op(), Op::V_READLANE_B32 | Op::DS_BPERMUTE_FI_B32)
        || instruction.get_op().get_info().class == OpClass::Permlane
        || instruction.get_dpp().is_some_and(|dpp| dpp.fetch_inactive)
}
