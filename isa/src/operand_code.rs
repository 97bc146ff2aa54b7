//! Operand codes: the encodings of registers and constants in operand fields.

use crate::{Generation, Half, Register, RegisterFile, SpecialSource, Type, Value, scalar};

pub const LITERAL64: u16 = 254;
pub const LITERAL: u16 = 255;
pub const VGPR: u16 = 0x100;
pub const AGPR: u16 = 0x200;
pub const HIGH_HALF: u16 = 0x400;

const FIRST_INTEGER: u16 = 128;
const FIRST_NEGATIVE: u16 = 193;
const LAST_NEGATIVE: u16 = 208;
const FIRST_FLOAT: u16 = 240;
const LAST_FLOAT: u16 = 248;

/// The inline floats in the order of their codes: the text, then the bits as f16, bf16, f32 and f64.
pub const INLINE_FLOATS: [(&str, [u64; 4]); 9] = [
    ("0.5", [0x3800, 0x3f00, 0x3f00_0000, 0x3fe0 << 48]),
    ("-0.5", [0xb800, 0xbf00, 0xbf00_0000, 0xbfe0 << 48]),
    ("1.0", [0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0 << 48]),
    ("-1.0", [0xbc00, 0xbf80, 0xbf80_0000, 0xbff0 << 48]),
    ("2.0", [0x4000, 0x4000, 0x4000_0000, 0x4000 << 48]),
    ("-2.0", [0xc000, 0xc000, 0xc000_0000, 0xc000 << 48]),
    ("4.0", [0x4400, 0x4080, 0x4080_0000, 0x4010 << 48]),
    ("-4.0", [0xc400, 0xc080, 0xc080_0000, 0xc010 << 48]),
    ("0.15915494", [0x3118, 0x3e22, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882]),
];

/// The column of [`INLINE_FLOATS`] for an operand of type `ty`. 16-bit integers use the f32 bit pattern.
pub fn get_float_column(ty: Type) -> usize {
    match ty {
        Type::F16 | Type::PackedF16 => 0,
        Type::BF16 | Type::PackedBF16 => 1,
        Type::I64 | Type::F64 => 3,
        _ => 2,
    }
}

/// Whether `code` is a common operand code that is valid on every processor. This is branchless, since the sequence of
/// registers and constants defeats branch prediction.
#[inline]
pub fn is_always_valid(code: u16, count: u8) -> bool {
    let end = if code & VGPR == 0 { scalar::TTMP0 } else { 256 };
    ((code & 0xff) + u16::from(count) <= end) | (FIRST_INTEGER..=LAST_NEGATIVE).contains(&code)
}

/// Decodes a `code` that has the [`VGPR`] bit set.
#[inline]
pub fn decode_vector_register(code: u16, count: u8, is_half: bool) -> Register {
    let file = if code & AGPR == 0 { RegisterFile::Vector } else { RegisterFile::Accumulator };
    let half = is_half.then_some(if code & HIGH_HALF == 0 { Half::Low } else { Half::High });
    Register { file, index: code & 0xff, count, half }
}

/// Decodes a `code` below [`VGPR`], other than a literal; `None` if it is reserved.
#[inline]
pub fn decode_scalar_source(code: u16, ty: Type, count: u8, generation: Generation) -> Option<Value> {
    Some(match code {
        ..FIRST_INTEGER => return decode_scalar_register(code, count, generation),
        FIRST_INTEGER..FIRST_NEGATIVE => Value::Inline((code - FIRST_INTEGER).into()),
        FIRST_NEGATIVE..=LAST_NEGATIVE => Value::Inline(!u64::from(code - FIRST_NEGATIVE)),
        FIRST_FLOAT..=LAST_FLOAT => {
            Value::Inline(INLINE_FLOATS[usize::from(code - FIRST_FLOAT)].1[get_float_column(ty)])
        }
        _ => Value::Special(match code {
            230 => SpecialSource::FlatScratchBaseLow,
            231 => SpecialSource::FlatScratchBaseHigh,
            235 => SpecialSource::SharedBase,
            236 => SpecialSource::SharedLimit,
            237 => SpecialSource::PrivateBase,
            238 => SpecialSource::PrivateLimit,
            239 => SpecialSource::PopsExitingWaveId,
            251 => SpecialSource::Vccz,
            252 => SpecialSource::Execz,
            253 => SpecialSource::Scc,
            254 => SpecialSource::LdsDirect,
            _ => return None,
        }),
    })
}

#[inline]
fn decode_scalar_register(code: u16, count: u8, generation: Generation) -> Option<Value> {
    let index = match code {
        // gfx11 swapped the codes of m0 and null.
        124 | 125 if (code == 124) == (generation >= Generation::Gfx11) => return Some(Value::Null),
        124 | 125 if count == 1 => scalar::M0,
        124 | 125 => return None,
        // gfx8 has the trap address registers first, followed by only twelve trap temporaries.
        108..112 if generation == Generation::Gfx8 => code + 12,
        112..124 if generation == Generation::Gfx8 => code - 4,
        // The hardware ignores the low bits of the index of a register pair or larger tuple.
        _ => code & !(u16::from(count).next_power_of_two().min(4) - 1),
    };
    let fits = usize::from(index) + usize::from(count) <= scalar::COUNT;
    fits.then_some(Value::Register(Register::new(RegisterFile::Scalar, index, count)))
}
