//! Vector comparisons. Swapping the sources and negating the result reduce all predicates to five.

use regscope_isa::Op;

use super::lanewise::LaneValue;
use crate::ir::VectorOperands;
use crate::number::narrow::F16_MIN_NORMAL;
use crate::number::{Float, Predicate};
use crate::step::Step;

const LESS: u8 = Predicate::LESS;
const EQUAL: u8 = Predicate::EQUAL;
const GREATER: u8 = Predicate::GREATER;
const ORDERED: u8 = LESS | EQUAL | GREATER;

pub fn bind_operation(op: Op, mut operands: VectorOperands) -> Option<Step> {
    let mut words = op.get_name().rsplit('_');
    let (ty, relation) = (words.next()?, words.next()?);
    if relation == "CLASS" {
        let min_normal = if ty == "F16" { F16_MIN_NORMAL } else { f32::MIN_POSITIVE };
        return Some(match ty {
            "F64" => {
                operands.map_lanes(|(value, classes): (f64, u32)| value.get_class_bit(f64::MIN_POSITIVE) & classes != 0)
            }
            _ => operands.map_lanes(move |(value, classes): (f32, u32)| value.get_class_bit(min_normal) & classes != 0),
        });
    }
    let (set, is_float) = (Predicate::parse_mnemonic(relation)?.0, ty.starts_with('F'));
    let negate = if is_float { set & Predicate::UNORDERED != 0 } else { (set & ORDERED).count_ones() >= 2 };
    let mut set = if negate { !set } else { set } & ORDERED;
    if set & (LESS | GREATER) == GREATER {
        set ^= LESS | GREATER;
        operands.sources.swap(0, 1);
    }
    // Flipping the sign bits turns an unsigned comparison into a signed one.
    let flip = if ty.starts_with('U') { i32::MIN } else { 0 };
    Some(match (ty, set) {
        (_, 0) => operands.map_lanes_boxed(Box::new(move |_: u32| negate)),
        ("F16" | "F32", _) => bind_float_comparison::<f32>(operands, set, negate),
        ("F64", _) => bind_float_comparison::<f64>(operands, set, negate),
        ("I64" | "U64", EQUAL) => {
            operands.map_lanes(move |(a, b): ([u32; 2], [u32; 2])| ((a[0] == b[0]) & (a[1] == b[1])) != negate)
        }
        ("I64" | "U64", _) => operands.map_lanes(move |(a, b): ([u32; 2], [u32; 2])| {
            ((a[1] as i32 ^ flip < b[1] as i32 ^ flip) | (a[1] == b[1]) & (a[0] < b[0])) != negate
        }),
        (_, EQUAL) => operands.map_lanes(move |(a, b): (u32, u32)| (a == b) != negate),
        _ => operands.map_lanes(move |(a, b): (i32, i32)| (a ^ flip < b ^ flip) != negate),
    })
}

fn bind_float_comparison<F: Float + LaneValue + 'static>(operands: VectorOperands, set: u8, negate: bool) -> Step {
    match set {
        LESS => operands.map_lanes(move |(a, b): (F, F)| (a < b) != negate),
        EQUAL => operands.map_lanes(move |(a, b): (F, F)| (a == b) != negate),
        ORDERED => operands.map_lanes(move |(a, b): (F, F)| (a.is_unordered() | b.is_unordered()) == negate),
        _ if set & EQUAL != 0 => operands.map_lanes(move |(a, b): (F, F)| (a <= b) != negate),
        _ => operands.map_lanes(move |(a, b): (F, F)| ((a < b) | (a > b)) != negate),
    }
}
