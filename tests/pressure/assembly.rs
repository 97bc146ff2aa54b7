//! Hand-written kernels, assembled and linked by LLVM.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::common::{CommandOutput, TempDirectory};

/// Assembles `bodies` as kernels `k0`, `k1`... that each declare `vgprs` registers. RDNA kernels are wave32.
pub fn assemble_kernels(directory: &TempDirectory, arch: &str, vgprs: u32, bodies: &[impl AsRef<str>]) -> PathBuf {
    let (wave_size, directive) = match arch {
        "gfx90a" | "gfx942" => (64, format!(".amdhsa_accum_offset {}", vgprs.next_multiple_of(4).min(256))),
        _ if arch.len() == "gfx900".len() => (64, String::new()),
        _ => (32, ".amdhsa_wavefront_size32 1".into()),
    };
    let (mut code, mut metadata) = (String::new(), String::new());
    for (index, body) in bodies.iter().enumerate() {
        let (name, body) = (format!("k{index}"), body.as_ref());
        code += &format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\n.size {name}, .-{name}\n\
             .rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 64\n\
             {directive}\n.end_amdhsa_kernel\n"
        );
        metadata += &format!(
            "  - {{.name: {name}, .symbol: {name}.kd, .vgpr_count: {vgprs}, .sgpr_count: 70, .wavefront_size: {wave_size}, \
             .kernarg_segment_size: 0, .kernarg_segment_align: 8, .group_segment_fixed_size: 0, \
             .private_segment_fixed_size: 0, .max_flat_workgroup_size: 256}}\n"
        );
    }
    let metadata = format!(
        ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}...\n.end_amdgpu_metadata\n"
    );
    let (source, object, linked) =
        (directory.write_file("k.s", code + &metadata), directory.get_path("k.o"), directory.get_path("k.hsaco"));
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &format!("-mcpu={arch}")]);
    CommandOutput::from_command(assembler.arg(source).arg("-o").arg(&object)).assert_exit_code(0);
    CommandOutput::from_command(Command::new("ld.lld-22").arg("-shared").arg(object).arg("-o").arg(&linked))
        .assert_exit_code(0);
    linked
}

/// The JSON row of `regscope pressure` for a kernel with the instructions `body`.
pub fn measure_pressure(arch: &str, vgprs: u32, body: &str) -> Value {
    let directory = TempDirectory::new();
    assemble_kernels(&directory, arch, vgprs, &[body]);
    directory
        .run_regscope(["pressure", "k.hsaco", "--format", "json"])
        .assert_exit_code(0)
        .get_rows("kernels")
        .remove(0)
}

/// Repeats `template` for each of `numbers`, with `#` replaced by the number.
pub fn repeat_template(numbers: std::ops::Range<u32>, template: &str) -> String {
    numbers.map(|number| template.replace('#', &number.to_string()) + "\n").collect()
}
