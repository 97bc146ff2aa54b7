//! Lowers the instructions and modifiers that move values between lanes.

use regscope_codeobject::Family;
use regscope_isa::{Dpp, DppControl, Op, Role};

use super::builder::Builder;
use crate::ir::{LaneOperation, LaneTable, PermuteDirection, VectorOperands};
use crate::lanes::MAX_LANES;
use crate::operand::Row;

/// The lane that `lane` reads under `control`, if there is one. A DPP row is 16 lanes.
fn get_dpp_source_lane(control: DppControl, lane: usize) -> Option<usize> {
    let (row_start, column) = (lane & !15, lane & 15);
    Some(match control {
        DppControl::QuadPerm(pattern) => lane & !3 | usize::from(pattern) >> (lane % 4 * 2) & 3,
        DppControl::Lanes8(pattern) => lane & !7 | pattern as usize >> (lane % 8 * 3) & 7,
        DppControl::RowShiftLeft(count) => {
            row_start + Some(column + usize::from(count)).filter(|&source| source < 16)?
        }
        DppControl::RowShiftRight(count) => row_start + column.checked_sub(count.into())?,
        DppControl::RowRotateRight(count) => row_start + (column + 16 - usize::from(count)) % 16,
        DppControl::WaveShiftLeft => Some(lane + 1).filter(|&source| source < MAX_LANES)?,
        DppControl::WaveRotateLeft => (lane + 1) % MAX_LANES,
        DppControl::WaveShiftRight => lane.checked_sub(1)?,
        DppControl::WaveRotateRight => (lane + MAX_LANES - 1) % MAX_LANES,
        DppControl::RowMirror => lane ^ 15,
        DppControl::RowHalfMirror => lane ^ 7,
        DppControl::RowBroadcast15 => row_start.checked_sub(1)?,
        DppControl::RowBroadcast31 => (lane > 31).then_some(31)?,
        DppControl::RowShare(source) => row_start + usize::from(source),
        DppControl::RowXorMask(mask) => lane ^ usize::from(mask),
        DppControl::Reserved(_) => return None,
    })
}

/// The lane that `lane` reads under `ds_swizzle` with the offset `pattern`.
fn get_swizzle_source_lane(pattern: usize, lane: usize) -> usize {
    const FFT_MODE: usize = 0xe000;
    const ROTATE_MODE: usize = 0xc000;
    const QUAD_MODE: usize = 0x8000;
    const ROTATE_RIGHT: usize = 1 << 10;
    // The second field is the rotation count, or in bit-mask mode the OR mask.
    let (mask, second_field) = (pattern & 31, pattern >> 5 & 31);
    let lane_in_half = match pattern {
        FFT_MODE.. => ((lane as u32).reverse_bits() >> 27 >> mask.count_ones()) as usize | lane & mask,
        ROTATE_MODE.. => {
            let rotation = if pattern & ROTATE_RIGHT == 0 { second_field } else { 32 - second_field };
            lane & mask | (lane + rotation) & !mask
        }
        QUAD_MODE.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ => (lane & mask | second_field) ^ pattern >> 10,
    };
    lane & 32 | lane_in_half & 31
}

fn build_lane_table(get_source_lane: impl Fn(usize) -> usize) -> LaneTable {
    std::array::from_fn(|lane| get_source_lane(lane) as u8)
}

impl Builder<'_> {
    /// Substitutes the permuted rows for the first source, and narrows EXEC to the lanes that are written.
    pub fn lower_dpp(&mut self, dpp: Dpp) -> Option<()> {
        if matches!(dpp.control, DppControl::Reserved(_)) {
            return None;
        }
        let (source, word_count) = (self.get_register_row(Role::Src0)?, self.get_operand(Role::Src0)?.dwords.min(2));
        let dest = self.allocate_rows(2);
        self.substitutes[0] = Some([dest, dest.with_offset(1)]);
        let is_enabled = |lane: &usize| dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 == 1;
        self.emit_lane(LaneOperation::Dpp {
            dest,
            source,
            word_count,
            source_lanes: build_lane_table(|lane| get_dpp_source_lane(dpp.control, lane).unwrap_or(MAX_LANES)),
            enabled_lanes: (0..MAX_LANES).filter(is_enabled).map(|lane| 1 << lane).sum(),
            fetch_inactive: dpp.fetch_inactive,
            bound_ctrl: dpp.bound_ctrl,
        });
        Some(())
    }

    pub fn lower_single_lane_move(&mut self) -> Option<()> {
        let lane = self.lower_scalar_or_zero(Role::Src1)?;
        let operation = if self.op == Op::V_WRITELANE_B32 {
            let (dest, value) = (self.get_register_row(Role::Dst)?, self.lower_scalar_source(Role::Src0)?);
            LaneOperation::WriteLane { dest, value, lane }
        } else {
            let (dest, source) = (self.get_scalar_dest(Role::Dst)?, self.lower_source_word(0, 0)?);
            LaneOperation::ReadLane { dest, source, lane: (self.op == Op::V_READLANE_B32).then_some(lane) }
        };
        self.emit_lane(operation);
        Some(())
    }

    pub fn lower_permlane(&mut self) -> Option<()> {
        use Op::*;
        let (dest, source) = (self.get_register_row(Role::Dst)?, self.get_register_row(Role::Src0)?);
        let operation = match self.op {
            V_PERMLANE16_SWAP_B32 => LaneOperation::SwapGroups { first: dest, second: source, group_size: 16 },
            V_PERMLANE32_SWAP_B32 => LaneOperation::SwapGroups { first: dest, second: source, group_size: 32 },
            V_PERMLANE64_B32 if self.subtarget.wave_size == 32 => return Some(()),
            V_PERMLANE64_B32 => LaneOperation::Gather {
                dest,
                source,
                source_lanes: build_lane_table(|lane| lane ^ 32),
                fetch_inactive: true,
            },
            _ => {
                let selectors = self.lower_permlane16_selectors()?;
                let is_crossed = matches!(self.op, V_PERMLANEX16_B32 | V_PERMLANEX16_VAR_B32);
                let [fetch_inactive, bound_ctrl] = [0, 1].map(|bit| self.modifiers.op_sel >> bit & 1 == 1);
                LaneOperation::Permlane16 { dest, source, selectors, is_crossed, fetch_inactive, bound_ctrl }
            }
        };
        self.emit_lane(operation);
        Some(())
    }

    /// A row whose low four bits select each lane's source lane.
    fn lower_permlane16_selectors(&mut self) -> Option<Row> {
        match self.op {
            Op::V_PERMLANE16_VAR_B32 | Op::V_PERMLANEX16_VAR_B32 => self.lower_source_word(1, 0),
            Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32 => {
                // The second and third source form a 64-bit value with four bits per lane.
                let (selectors, shifts) = (self.allocate_rows(2), self.emit_lane_values(|lane| lane % 16 * 4));
                let mut operands = VectorOperands::new(selectors, &[shifts]);
                operands.sources[1] = [self.lower_source_word(1, 0)?, self.lower_source_word(2, 0)?];
                self.emit_vector(Op::V_LSHRREV_B64, operands);
                Some(selectors)
            }
            _ => None,
        }
    }

    /// The LDS instructions that use its crossbar and none of its memory.
    pub fn lower_lds_permute(&mut self) -> Option<()> {
        let (dest, address) = (self.get_register_row(Role::Dst)?, self.get_register_row(Role::VAddr)?);
        let offset = self.modifiers.offset;
        if self.op == Op::DS_SWIZZLE_B32 {
            let source_lanes = build_lane_table(|lane| get_swizzle_source_lane(offset as usize, lane));
            self.emit_lane(LaneOperation::Gather { dest, source: address, source_lanes, fetch_inactive: false });
            return Some(());
        }
        // On gfx10 and gfx11 the halves of a wave64 are permuted separately: see LLVM's `supportsWaveWideBPermute`.
        let group_size = match self.subtarget.family {
            Family::Rdna1 | Family::Rdna2 | Family::Rdna3 => 32,
            _ => self.subtarget.wave_size as usize,
        };
        let direction = match self.op {
            Op::DS_PERMUTE_B32 => PermuteDirection::Forward,
            _ => PermuteDirection::Backward { fetch_inactive: self.op == Op::DS_BPERMUTE_FI_B32 },
        };
        let source = self.get_register_row(Role::Data0)?;
        self.emit_lane(LaneOperation::LdsPermute { dest, source, address, offset, group_size, direction });
        Some(())
    }
}
