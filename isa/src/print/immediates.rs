//! Prints the immediates that appear as operands.

use std::fmt::{self, Formatter};

use super::SignedHex;
use crate::table::Field;
use crate::{Generation, Instruction};

const ALU_DEPENDENCIES: [&str; 12] = [
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const ALU_SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// For each kind of export target, in descending order: its first value, its name, and whether it has an index.
const EXPORT_TARGETS: [(u32, &str, bool); 7] = [
    (32, "param", true),
    (21, "dual_src_blend", true),
    (20, "prim", false),
    (12, "pos", true),
    (9, "null", false),
    (8, "mrtz", false),
    (0, "mrt", true),
];

impl Instruction {
    /// Whether LLVM omits a zero offset from a scalar address.
    pub(super) fn has_one_scalar_offset_form(&self) -> bool {
        matches!(self.decoder.generation, Generation::Gfx10 | Generation::Gfx11)
    }

    pub(super) fn print_immediate(&self, f: &mut Formatter, field: Field) -> fmt::Result {
        let value = self.form.get_layout().read_field(field, &self.words);
        match field {
            // On these generations a zero offset and the null register have the same encoding.
            Field::ScalarOffset if value == 0 && self.has_one_scalar_offset_form() => f.write_str("null"),
            Field::ScalarOffset => write!(f, "{}", SignedHex(self.read_offset())),
            Field::WaitCount => f.write_str(&format_wait_counts(value, self.decoder.generation)),
            Field::AluDelay => f.write_str(&format_alu_delay(value).unwrap_or_else(|| value.to_string())),
            Field::HardwareRegister => write!(f, "hwreg({}, {}, {})", value & 63, value >> 6 & 31, (value >> 11) + 1),
            Field::IndexMode if value < 16 => {
                let modes = ["SRC0", "SRC1", "SRC2", "DST"].into_iter().enumerate();
                let modes: Vec<&str> = modes.filter(|(bit, _)| value >> bit & 1 == 1).map(|(_, mode)| mode).collect();
                write!(f, "gpr_idx({})", modes.join(","))
            }
            Field::InterpSlot if value < 3 => f.write_str(["p10", "p20", "p0"][value as usize]),
            Field::Attribute => write!(f, "attr{}.{}", value & 63, ["x", "y", "z", "w"][value as usize >> 6]),
            Field::ExportTarget => match EXPORT_TARGETS.iter().find(|&&(first, ..)| first <= value) {
                Some((first, name, true)) => write!(f, "{name}{}", value - first),
                target => f.write_str(target.map_or("", |target| target.1)),
            },
            Field::Branch | Field::Message => write!(f, "{value}"),
            Field::Number if value <= 64 => write!(f, "{value}"),
            _ => write!(f, "{value:#x}"),
        }
    }
}

/// Formats the counters that an `s_waitcnt` with this `value` waits for; all counters if it waits for none.
fn format_wait_counts(value: u32, generation: Generation) -> String {
    let decode_counters = |bits: u32| match generation {
        Generation::Gfx8 => [bits & 15, bits >> 4 & 7, bits >> 8 & 15],
        Generation::Gfx9 => [bits & 15 | bits >> 10 & 48, bits >> 4 & 7, bits >> 8 & 15],
        Generation::Gfx10 => [bits & 15 | bits >> 10 & 48, bits >> 4 & 7, bits >> 8 & 63],
        _ => [bits >> 10 & 63, bits & 7, bits >> 4 & 63],
    };
    let (counts, maximums) = (decode_counters(value), decode_counters(0xffff));
    let printed = (0..3).filter(|&counter| counts == maximums || counts[counter] != maximums[counter]);
    let printed: Vec<_> =
        printed.map(|counter| format!("{}cnt({})", ["vm", "exp", "lgkm"][counter], counts[counter])).collect();
    printed.join(" ")
}

/// `None` if `value` is zero, or one of its fields is reserved.
fn format_alu_delay(value: u32) -> Option<String> {
    let parts: [(&str, u32, &[&str]); 3] = [
        ("instid0", value & 15, &ALU_DEPENDENCIES),
        ("instskip", value >> 4 & 7, &ALU_SKIPS),
        ("instid1", value >> 7, &ALU_DEPENDENCIES),
    ];
    let nonzero_parts = parts.iter().filter(|(_, value, _)| *value != 0);
    let formatted_parts: Option<Vec<_>> =
        nonzero_parts.map(|(part, value, names)| Some(format!("{part}({})", names.get(*value as usize)?))).collect();
    formatted_parts.filter(|_| value != 0).map(|formatted_parts| formatted_parts.join(" | "))
}
