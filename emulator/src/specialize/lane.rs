//! Operations that move data between lanes, between rows, or between a row and a scalar.

use crate::ir::{LaneOperation, PermuteDirection};
use crate::lanes::{Lanes, MAX_LANES, iterate_lanes};
use crate::number::bits::pack_halves;
use crate::operand::Row;
use crate::step::Step;
use crate::wave::Wave;

pub fn bind_operation(operation: LaneOperation) -> Step {
    match operation {
        LaneOperation::Broadcast { dest, slot } => Step::new_vectorized(
            #[inline(always)]
            move |wave, _| {
                *wave.get_row_mut(dest) = [wave.scalars[usize::from(slot)]; MAX_LANES];
                Ok(())
            },
        ),
        LaneOperation::Fill { dest, values } => Step::new_vectorized(
            #[inline(always)]
            move |wave, _| {
                *wave.get_lanes_mut(dest) = *values;
                Ok(())
            },
        ),
        LaneOperation::ReadLane { dest, source, lane } => Step::new_register_only(move |wave| {
            let lane = lane.map_or(wave.get_exec().trailing_zeros().into(), |lane| wave.read_scalar(lane));
            wave.write_scalar(dest, wave.get_row(source)[lane as usize & (wave.get_size() - 1)].into());
        }),
        LaneOperation::WriteLane { dest, value, lane } => Step::new_register_only(move |wave| {
            let (lane, value) = (wave.read_scalar(lane) as usize & (wave.get_size() - 1), wave.read_scalar(value));
            wave.get_row_mut(dest)[lane] = value as u32;
        }),
        LaneOperation::Gather { dest, source, source_lanes, fetch_inactive } => Step::new_register_only(move |wave| {
            wave.commit_row(dest, &gather_lanes(wave, source, fetch_inactive, |lane| source_lanes[lane].into()).0);
        }),
        LaneOperation::Dpp { dest, source, word_count, source_lanes, enabled_lanes, fetch_inactive, bound_ctrl } => {
            Step::new_register_only(move |wave| {
                let mut valid_lanes = 0;
                for word in 0..word_count.into() {
                    (*wave.get_lanes_mut(dest.with_offset(word)), valid_lanes) =
                        gather_lanes(wave, source.with_offset(word), fetch_inactive, |lane| source_lanes[lane].into());
                }
                wave.set_exec(wave.get_exec() & enabled_lanes & if bound_ctrl { u64::MAX } else { valid_lanes });
            })
        }
        LaneOperation::Permlane16 { dest, source, selectors, is_crossed, fetch_inactive, bound_ctrl } => {
            let group_flip = if is_crossed { 16 } else { 0 };
            Step::new_register_only(move |wave| {
                let get_source_lane =
                    |lane: usize| lane & !15 ^ group_flip | wave.get_row(selectors)[lane] as usize & 15;
                let (values, valid_lanes) = gather_lanes(wave, source, fetch_inactive, get_source_lane);
                let written_lanes = wave.get_exec() & if bound_ctrl { u64::MAX } else { valid_lanes };
                wave.get_lanes_mut(dest).merge_lanes(&values, written_lanes);
            })
        }
        LaneOperation::SwapGroups { first, second, group_size } => Step::new_register_only(move |wave| {
            let (old_first, old_second) = (*wave.get_row(first), *wave.get_row(second));
            for lane in iterate_lanes(wave.get_exec()) {
                let (dest, source) = if lane & group_size == 0 { (second, &old_first) } else { (first, &old_second) };
                wave.get_row_mut(dest)[lane] = source[lane ^ group_size];
            }
        }),
        LaneOperation::LdsPermute { dest, source, address, offset, group_size, direction } => {
            let lane_mask = group_size - 1;
            Step::new_register_only(move |wave| {
                let addresses = wave.get_row(address);
                let get_partner = |lane: usize| {
                    lane & !lane_mask | addresses[lane].wrapping_add_signed(offset) as usize >> 2 & lane_mask
                };
                let values = match direction {
                    PermuteDirection::Forward => scatter_lanes(wave, source, get_partner),
                    PermuteDirection::Backward { fetch_inactive } => {
                        gather_lanes(wave, source, fetch_inactive, get_partner).0
                    }
                };
                wave.commit_row(dest, &values);
            })
        }
        LaneOperation::TransposeHalves { dest, source } => Step::new_register_only(move |wave| {
            for word in 0..2 {
                let get_element = |lane: usize, matrix_row: usize| {
                    let source_lane = (lane & !15) + 4 * matrix_row + lane % 16 / 4;
                    wave.get_row(source.with_offset(lane % 4 / 2))[source_lane] >> (lane % 2 * 16)
                };
                let pairs = std::array::from_fn(|lane| {
                    pack_halves(get_element(lane, 2 * word), get_element(lane, 2 * word + 1))
                });
                wave.commit_row(dest.with_offset(word), &Lanes(pairs));
            }
        }),
        LaneOperation::ReadIndexed { dest, base, index_mask } => Step::new_register_only(move |wave| {
            *wave.get_lanes_mut(dest) = *wave.get_lanes(get_indexed_row(wave, base, index_mask).unwrap_or(Row::V0));
        }),
        LaneOperation::WriteIndexed { base, source, index_mask } => Step::new_register_only(move |wave| {
            if let Some(dest) = get_indexed_row(wave, base, index_mask) {
                let values = *wave.get_lanes(source);
                wave.commit_row(dest, &values);
            }
        }),
    }
}

/// For each lane, the value of `source` in the lane `get_source_lane(lane)`, or zero if that is an invalid source.
/// Also returns the mask of lanes with a valid source.
#[inline]
fn gather_lanes(
    wave: &Wave,
    source: Row,
    fetch_inactive: bool,
    get_source_lane: impl Fn(usize) -> usize,
) -> (Lanes, u64) {
    let (values, readable_lanes) = (wave.get_row(source), if fetch_inactive { u64::MAX } else { wave.get_exec() });
    let (mut gathered, mut valid_lanes) = (Lanes([0; MAX_LANES]), 0);
    for (lane, value) in gathered.0.iter_mut().enumerate() {
        let source_lane = get_source_lane(lane);
        let valid_bit = u64::from(source_lane < MAX_LANES) & readable_lanes >> (source_lane % MAX_LANES);
        *value = values[source_lane % MAX_LANES] & (valid_bit as u32).wrapping_neg();
        valid_lanes |= valid_bit << lane;
    }
    (gathered, valid_lanes)
}

/// Moves each active lane's value of `source` to the lane `get_dest_lane(lane)`. The highest lane takes precedence,
/// and a lane that is no destination receives zero.
fn scatter_lanes(wave: &Wave, source: Row, get_dest_lane: impl Fn(usize) -> usize) -> Lanes {
    let mut scattered = Lanes([0; MAX_LANES]);
    iterate_lanes(wave.get_exec()).for_each(|lane| scattered.0[get_dest_lane(lane)] = wave.get_row(source)[lane]);
    scattered
}

/// The row `base + (M0 & index_mask)`, if it is allocated.
fn get_indexed_row(wave: &Wave, base: Row, index_mask: u32) -> Option<Row> {
    let index = u32::from(base.0).saturating_add(wave.get_m0() & index_mask);
    ((index as usize) < wave.rows.len()).then_some(Row(index as u16))
}
