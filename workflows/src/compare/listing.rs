//! A kernel's machine code as text lines that are equal exactly when two builds are equivalent.
//!
//! A byte comparison is insufficient: code references its constants and callees by PC-relative offsets, and two
//! compilers lay out a code object differently. Those offsets are therefore replaced by symbol names, and each function
//! and variable that is reachable from the kernel is appended to the listing.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use object::{Object, ObjectSection};
use regscope_analysis::{BinaryFormat, CodeObject, Kernel, sass};
use regscope_isa::{Decoder, Instruction, Op, Role, Value};
use similar::TextDiff;

use super::CompareError;
use super::data::{ImageItem, MemoryImage, list_cubin_data};
use crate::error::Result;

/// After this timeout the diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
pub struct Listing {
    /// The instructions, then the data.
    lines: Vec<String>,
    pub instruction_count: usize,
}

impl Listing {
    pub fn from_kernel(code: &[u8], kernel: &Kernel) -> Result<Self> {
        let (instructions, data) = match kernel.get_vendor().get_info().binary_format {
            BinaryFormat::CodeObject => list_code_object(code, kernel)?,
            BinaryFormat::Cubin => list_cubin(code, kernel)?,
        };
        Ok(Self { instruction_count: instructions.len(), lines: [instructions, data].concat() })
    }

    pub fn has_same_instructions(&self, other: &Self) -> bool {
        self.lines[..self.instruction_count] == other.lines[..other.instruction_count]
    }

    /// Counts the lines that occur in only one listing, plus one if the listings differ at all. Runs in linear time.
    pub fn compute_distance(&self, other: &Self) -> usize {
        let mut count_differences = HashMap::<&str, isize>::new();
        for (listing, sign) in [(self, 1), (other, -1)] {
            listing.lines.iter().for_each(|line| *count_differences.entry(line).or_default() += sign);
        }
        count_differences.values().map(|count| count.unsigned_abs()).sum::<usize>() + usize::from(self != other)
    }

    /// A unified diff, without its two header lines.
    pub fn format_unified_diff(&self, other: &Self) -> Vec<String> {
        let [old, new] = [self, other].map(|listing| listing.lines.join("\n") + "\n");
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
        diff.unified_diff().context_radius(2).to_string().lines().map(str::to_owned).collect()
    }
}

/// Returns the instruction lines and the data lines of `kernel` in a cubin.
fn list_cubin(code: &[u8], kernel: &Kernel) -> Result<(Vec<String>, Vec<String>)> {
    let cubin = object::File::parse(code)?;
    let kernel_section = cubin.section_by_name(&format!(".text.{}", kernel.symbol)).ok_or(CompareError::MissingCode)?;
    // With -G, each device function has its own section. Only a kernel has a constant bank for parameters.
    let is_function = |section: &object::Section| {
        let symbol = section.name().ok().and_then(|name| name.strip_prefix(".text."));
        symbol.is_some_and(|symbol| cubin.section_by_name(&format!(".nv.constant0.{symbol}")).is_none())
    };
    let mut functions: Vec<_> = cubin.sections().filter(is_function).collect();
    functions.sort_by_key(|section| section.name().ok());
    let mut instructions = Vec::new();
    for section in [kernel_section].into_iter().chain(functions) {
        instructions.extend(section.data()?.chunks(sass::INSTRUCTION_BYTES).map(format_hex));
    }
    Ok((instructions, list_cubin_data(&cubin, &kernel.symbol)?))
}

/// Returns the instruction lines and the data lines of `kernel` in an AMDGPU code object.
fn list_code_object(code: &[u8], kernel: &Kernel) -> Result<(Vec<String>, Vec<String>)> {
    let object = CodeObject::parse(code)?;
    let image = MemoryImage::new(&object)?;
    let decoder = Decoder::new(&kernel.arch, kernel.wave_size.unwrap_or(64))?;
    let (mut instructions, mut data, mut visited) = (Vec::new(), Vec::new(), HashSet::new());
    let address = object.find_kernel(&kernel.symbol).ok_or(CompareError::MissingCode)?.entry;
    let size = kernel.code_bytes.unwrap_or(0);
    let mut pending = VecDeque::from([ImageItem { label: String::new(), address, size, is_function: true }]);
    while let Some(item) = pending.pop_front() {
        if !visited.insert(item.address) {
            continue;
        }
        if !item.is_function {
            let (lines, targets) = image.list_contents(&item);
            data.extend(lines);
            pending.extend(targets);
            continue;
        }
        let code = object
            .get_code_at(item.address)
            .and_then(|code| code.get(..item.size as usize))
            .ok_or(CompareError::TruncatedCode { address: item.address })?;
        // The destination register and the value of an `s_getpc_b64` whose offset has not been added yet.
        let mut pending_pc = None;
        for (offset, instruction) in decoder.decode_instructions(code) {
            let Some(instruction) = instruction else {
                instructions.push(format_hex(&code[offset..code.len().min(offset + 4)]));
                continue;
            };
            let mut line = instruction.to_string();
            let next_pc = item.address + (offset + instruction.get_size()) as u64;
            if let Some(address) = resolve_pc_relative_address(&instruction, next_pc, &mut pending_pc) {
                let (text, target) =
                    address.map_or_else(|| ("<address>".to_owned(), None), |address| image.resolve_address(address));
                line.truncate(line.rfind(' ').map_or(0, |space| space + 1));
                line += &text;
                pending.extend(target);
            }
            instructions.push(line);
        }
    }
    Ok((instructions, data))
}

/// Tracks `s_getpc_b64` and the additions that follow it. Returns `Some` for each addition; the first contains the
/// address.
fn resolve_pc_relative_address(
    instruction: &Instruction,
    next_pc: u64,
    pending_pc: &mut Option<(u16, u64)>,
) -> Option<Option<u64>> {
    let destination = instruction.get_operand(Role::Dst)?.as_register()?.index;
    if instruction.get_op() == Op::S_GETPC_B64 {
        *pending_pc = Some((destination, next_pc));
        return None;
    }
    let (register, base) = (*pending_pc)?;
    let Value::Literal(literal) = instruction.get_operand(Role::Src1)?.value else { return None };
    match instruction.get_op() {
        Op::S_ADD_U32 if destination == register => Some(Some(base.wrapping_add_signed((literal as i32).into()))),
        Op::S_ADDC_U32 if destination == register + 1 => pending_pc.take().map(|_| None),
        Op::S_ADD_U64 if destination == register => pending_pc.take().map(|_| Some(base.wrapping_add(literal))),
        _ => None,
    }
}

fn format_hex(bytes: &[u8]) -> String {
    bytes.iter().rev().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
}
