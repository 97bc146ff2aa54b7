//! Compares the decoder with LLVM's disassembler. `cargo xtask oracle decoder` runs the same checks on more samples.

use regscope_oracles::llvm::samples;

/// One processor of each generation, and each processor with its own matrix instructions.
const PROCESSORS: [(&str, u32); 8] = [
    ("gfx803", 64),
    ("gfx908", 64),
    ("gfx950", 64),
    ("gfx1030", 32),
    ("gfx1100", 64),
    ("gfx1150", 32),
    ("gfx1201", 64),
    ("gfx1250", 32),
];

#[test]
fn every_encoding_disassembles_like_llvm() {
    for (processor, wave_size) in PROCESSORS {
        let comparison = samples::compare_samples(processor, wave_size, 1).unwrap();
        assert!(
            comparison.compared_count > 4000 && comparison.invalid_count < 10,
            "{processor}: {} compared",
            comparison.compared_count
        );
        assert!(comparison.differences.is_empty(), "{processor}:\n{}", comparison.differences.join("\n"));
    }
}

/// Encodings that random operands rarely produce. The expected text is the output of `llvm-objdump`.
#[test]
fn rare_encodings_disassemble_like_llvm() {
    let scaled = "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[128:131], v[16:19], a[0:3], v191, v184 \
                  op_sel_hi:[1,1,0] cbsz:4 blgp:4";
    let packed = "image_sample_d_cl v[48:49], v[140:141], s[92:99], s[48:51] dmask:0xd r128 lwe d16";
    for (processor, bits, text) in
        [("gfx950", 0x84022180_d3ad8c00_180371bf_d3ac6000_u128, scaled), ("gfx810", 0x8197308c_f08e8d00, packed)]
    {
        let decoder = regscope_isa::Decoder::new(processor, 64).unwrap();
        assert_eq!(decoder.decode_instruction(&bits.to_le_bytes()).unwrap().to_string(), text);
    }
}
