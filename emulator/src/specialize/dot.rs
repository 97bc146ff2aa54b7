//! Dot products of the elements packed into two registers, added to a third.

use crate::ir::{AluFunction, VectorOperands};
use crate::number::narrow::{MiniFloat, from_bf16, from_f16};
use crate::step::Step;

pub fn bind_operation(function: AluFunction, operands: VectorOperands) -> Option<Step> {
    let AluFunction { op, is_saturating, signed_sources, .. } = function;
    let words: Vec<&str> = op.get_name().split('_').skip(2).collect();
    Some(match words[..] {
        ["F32", "F16"] => operands.map_lanes(
            #[inline(always)]
            |(a, b, sum): (u32, u32, f32)| {
                from_f16(a >> 16).mul_add(from_f16(b >> 16), from_f16(a).mul_add(from_f16(b), sum))
            },
        ),
        ["F32", "BF16"] => operands.map_lanes(|(a, b, sum): (u32, u32, f32)| {
            from_bf16(a >> 16).mul_add(from_bf16(b >> 16), from_bf16(a).mul_add(from_bf16(b), sum))
        }),
        ["F32", first, second] => {
            let [first, second] = [first, second]
                .map(|name| if name == "FP8" { MiniFloat::new_fp8(false) } else { MiniFloat::new_bf8(false) });
            operands.map_lanes_boxed(Box::new(move |(a, b, sum): (u32, u32, f32)| {
                (0..32)
                    .step_by(8)
                    .fold(sum, |sum, shift| first.decode_bits(a >> shift).mul_add(second.decode_bits(b >> shift), sum))
            }))
        }
        [result_type, element] => {
            let bits: u32 = element.trim_start_matches(['I', 'U']).parse().ok()?;
            let signed = [0, 1].map(|source| {
                if element.starts_with("IU") { signed_sources >> source & 1 == 1 } else { element.starts_with('I') }
            });
            let mask = signed.map(|signed| if signed { -1 } else { (1 << bits) - 1 });
            if bits == 8 && !is_saturating {
                return Some(operands.map_lanes(
                    #[inline(always)]
                    move |(a, b, sum): (i32, i32, i32)| {
                        let multiply_bytes = |shift: u32| (a << shift >> 24 & mask[0]) * (b << shift >> 24 & mask[1]);
                        sum.wrapping_add(
                            multiply_bytes(0) + multiply_bytes(8) + multiply_bytes(16) + multiply_bytes(24),
                        )
                    },
                ));
            }
            let minimum = if result_type == "I32" { i32::MIN.into() } else { 0 };
            operands.map_lanes_boxed(Box::new(move |(a, b, sum): (i32, i32, i32)| {
                let extract_element =
                    |value: i32, shift: u32, mask: i32| i64::from(value << shift >> (32 - bits) & mask);
                let products = (0..32)
                    .step_by(bits as usize)
                    .map(|shift| extract_element(a, shift, mask[0]) * extract_element(b, shift, mask[1]));
                let exact = products.sum::<i64>() + if minimum < 0 { i64::from(sum) } else { (sum as u32).into() };
                (if is_saturating { exact.clamp(minimum, minimum + i64::from(u32::MAX)) } else { exact }) as i32
            }))
        }
        _ => return None,
    })
}
