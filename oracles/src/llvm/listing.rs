//! Compares the decoder with a listing from `llvm-objdump`.

use std::path::Path;
use std::process::Command;

use regscope_isa::{Decoder, Instruction, Value, VgprBanks};

/// Operands that LLVM prints symbolically and the decoder prints as numbers.
const SYMBOLIC_OPERANDS: &[&str] = &["hwreg(", "sendmsg(", "swizzle(", "format:[", "depctr_", "s_version"];

/// Substrings with which LLVM marks a decoded instruction as invalid.
const INVALID_MARKERS: &[&str] = &["/*Invalid", "/* ", "invalid_", "Warning:", "th:0x"];

/// An instruction of the listing, or a word that LLVM could not decode.
pub struct Line<'a> {
    pub address: u64,
    pub size: usize,
    pub text: &'a str,
    pub is_valid: bool,
}

pub fn format_features_flag(wave_size: u32) -> String {
    // Without real-true16, LLVM prints the high half of v1 as v129.
    format!("--mattr=+real-true16,+wavefrontsize{wave_size},-wavefrontsize{}", 96 - wave_size)
}

pub fn disassemble_object(object: &Path, processor: &str, wave_size: u32) -> std::io::Result<String> {
    let features = format_features_flag(wave_size);
    let processor = format!("--mcpu={processor}");
    let output = Command::new("llvm-objdump-22").args(["-dz", &processor, &features]).arg(object).output()?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr))),
    }
}

pub fn parse_lines(listing: &str) -> impl Iterator<Item = Line<'_>> {
    listing.lines().filter_map(|line| {
        let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
        let (address, words) = comment.split_once(": ")?;
        let size = 4 * words.split(' ').take_while(|word| word.len() == 8 && !word.starts_with('<')).count();
        let is_valid = !text.starts_with('.') && !INVALID_MARKERS.iter().any(|marker| line.contains(marker));
        Some(Line { address: u64::from_str_radix(address, 16).ok()?, size, text: text.trim(), is_valid })
    })
}

#[derive(Default)]
pub struct Comparison {
    pub compared_count: usize,
    /// Lines that LLVM could not decode, or marked as invalid.
    pub invalid_count: usize,
    pub differences: Vec<String>,
}

/// Decodes the code at the address of each line of `listing`. Equal sizes imply equal instruction boundaries.
pub fn compare_listing<'a>(decoder: &Decoder, listing: &str, code_at: impl Fn(u64) -> &'a [u8]) -> Comparison {
    let (mut comparison, mut banks) = (Comparison::default(), VgprBanks::default());
    for line in parse_lines(listing) {
        if !line.is_valid {
            comparison.invalid_count += 1;
            continue;
        }
        comparison.compared_count += 1;
        let code = code_at(line.address);
        let decoded = decoder.decode_instruction(code).map(|instruction| banks.apply_banks(instruction));
        if !decoded.is_some_and(|decoded| decoded.get_size() == line.size && matches_llvm_text(&decoded, line.text)) {
            let bytes = &code[..line.size.min(code.len())];
            comparison.differences.push(format!("{bytes:02x?}\n  LLVM: {}\n  ours: {decoded:?}", line.text));
        }
    }
    comparison
}

fn matches_llvm_text(decoded: &Instruction, llvm_text: &str) -> bool {
    let text = decoded.to_string();
    if text.split_whitespace().eq(llvm_text.split_whitespace()) {
        return true;
    }
    // LLVM truncates a literal to its operand's width, and marks a literal that is encodable as an inline constant.
    let has_literal =
        |half: Instruction| half.iter_operands().any(|operand| matches!(operand.value, Value::Literal(_)));
    let has_literal = has_literal(*decoded) || decoded.get_second_half().is_some_and(has_literal);
    // In an object with labels, LLVM prints a branch target as a label.
    let numbers_may_differ = has_literal
        || decoded.get_branch_offset().is_some()
        || SYMBOLIC_OPERANDS.iter().any(|name| llvm_text.contains(name));
    numbers_may_differ && extract_mnemonics_and_registers(&text).eq(extract_mnemonics_and_registers(llvm_text))
}

fn extract_mnemonics_and_registers(text: &str) -> impl Iterator<Item = &str> {
    let is_register = |word: &str| {
        let has_numbered_prefix = |prefix| {
            word.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == '['))
        };
        ["v", "a", "s", "ttmp"].into_iter().any(has_numbered_prefix)
            || ["v_", "vcc", "exec", "m0", "null", "src_"].iter().any(|name| word.starts_with(name))
    };
    let words = text.split([' ', ',', '|', '-', '(', ')']).enumerate();
    words.filter(move |&(index, word)| index == 0 || is_register(word)).map(|(_, word)| word)
}
