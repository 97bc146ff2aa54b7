//! Seeded random instructions of every encoding, assembled by LLVM and checked against its disassembler.
//!
//! Random bits pass through LLVM's disassembler and then its assembler, which rejects invalid instructions.

use std::io;
use std::path::Path;
use std::process::Command;

use regscope_isa::{Decoder, Generation, Operand, RegisterFile, Role, Value};

use super::listing::{self, Comparison};

/// Bytes per sample: the instruction, then enough `v_nop`s for the disassembler to resynchronize.
const SAMPLE_SIZE: usize = 32;
const V_NOP: u32 = 0x7e00_0000;

pub fn compare_samples(processor: &str, wave_size: u32, round_count: usize) -> io::Result<Comparison> {
    let decoder = Decoder::new(processor, wave_size).map_err(io::Error::other)?;
    let directory = tempfile::tempdir()?;
    let directory = directory.path();
    let disassemble = |code: &[u8]| {
        std::fs::write(directory.join("code"), code)?;
        run_assembler(directory, processor, wave_size, ".incbin \"code\"", &["-filetype=obj", "-o", "code.o"])?;
        listing::disassemble_object(&directory.join("code.o"), processor, wave_size)
    };
    let listing = disassemble(&generate_random_code(&decoder, round_count))?;
    let samples = listing::parse_lines(&listing).filter(|line| line.is_valid && line.address % SAMPLE_SIZE as u64 == 0);
    let assembly: Vec<&str> = samples.map(|line| line.text).collect();

    let encodings = run_assembler(directory, processor, wave_size, &assembly.join("\n"), &["-show-encoding"])?;
    let bytes =
        encodings.lines().filter_map(|line| line.split_once("; encoding: [")).flat_map(|(_, bytes)| bytes.split(','));
    let code: Vec<u8> =
        bytes.map(|byte| u8::from_str_radix(&byte[2..4], 16).map_err(io::Error::other)).collect::<io::Result<_>>()?;
    Ok(listing::compare_listing(&decoder, &disassemble(&code)?, |address| &code[address as usize..]))
}

/// Returns the standard output of `llvm-mc`, which continues after lines that it rejects.
fn run_assembler(
    directory: &Path,
    processor: &str,
    wave_size: u32,
    source: &str,
    options: &[&str],
) -> io::Result<String> {
    std::fs::write(directory.join("code.s"), source)?;
    let target = [format!("-mcpu={processor}"), listing::format_features_flag(wave_size)];
    let mut command = Command::new("llvm-mc-22");
    command.current_dir(directory).args(["-triple=amdgcn-amd-amdhsa", "code.s"]).args(target).args(options);
    Ok(String::from_utf8_lossy(&command.output()?.stdout).into_owned())
}

/// Generates `round_count` samples of every encoding with random operands, and as many with random opcode bits, which
/// find encodings that the table lacks.
fn generate_random_code(decoder: &Decoder, round_count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(5);
    let mut code = Vec::new();
    for (mask, pattern) in (0..round_count).flat_map(|_| decoder.iter_forms()) {
        // Biasing the bits toward zero makes more of the instructions valid.
        let operands = (0..random.u8(0..4)).fold(random.u128(..), |bits, _| bits & random.u128(..));
        let flipped = u128::from(random.u32(..) & random.u32(..) & !0xff);
        for bits in [pattern | operands & !mask, pattern ^ flipped & mask].map(u128::to_le_bytes) {
            let mut sample = V_NOP.to_le_bytes().repeat(SAMPLE_SIZE / 4);
            let size = decoder.decode_instruction(&bits).map_or(8, |instruction| instruction.get_size());
            sample[..size].copy_from_slice(&bits[..size]);
            if (0..size).step_by(4).all(|start| is_safe_for_llvm(decoder, &sample[start..])) {
                code.extend(sample);
            }
        }
    }
    code
}

/// LLVM 22's disassembler crashes on reserved SDWA values, on a scalar register as a matrix operand, and on a literal
/// in an encoding that has none. `s_set_vgpr_msb` is excluded because it affects later samples.
fn is_safe_for_llvm(decoder: &Decoder, code: &[u8]) -> bool {
    let is_gfx9_or_older = decoder.get_generation() <= Generation::Gfx9;
    let Some(instruction) = decoder.decode_instruction(code) else {
        let (is_sdwa, is_matrix) = (code[0] == 0xf9, code[3] == 0xd3 || code[3] == 0xcc);
        let may_have_vop3_literal = is_gfx9_or_older && code[3] >= 0xd0 && code[4..8] != [0; 4];
        return !is_sdwa && !is_matrix && !may_have_vop3_literal;
    };
    let text = instruction.to_string();
    let takes_literal = !text.contains("barrier") && (!is_gfx9_or_older || instruction.get_size() <= 8);
    let is_safe = |operand: Operand| match operand.value {
        Value::Literal(_) => takes_literal,
        Value::Inline(_) if operand.role == Role::Src2 => true,
        Value::Register(register) if register.file != RegisterFile::Scalar => true,
        _ => operand.dwords <= 2 || operand.role.get_source_index().is_none(),
    };
    instruction.iter_operands().all(is_safe)
        && !["_sel:7", "unused:3", "s_set_vgpr_msb"].iter().any(|part| text.contains(part))
}
