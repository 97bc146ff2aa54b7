//! Generates benchmark inputs of any size.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::bench::measure::create_regscope_command;
use crate::workspace::run_command;

/// Writes the input files of the benchmark's commands into `directory`. Each scales linearly with `size`.
pub fn write_inputs(directory: &Path, size: usize) -> Result<()> {
    write_libraries(directory, size)?;
    let report_file = fs::File::create(directory.join("old.json"))?;
    run_command(
        create_regscope_command()?.args(["old.hsaco", "--format", "json"]).current_dir(directory).stdout(report_file),
    )?;

    let format_kernel = |number| {
        format!(
            "__global__ void k{number}(float* y, float* x) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = x[i] * 2; }}\n"
        )
    };
    fs::write(directory.join("kernels.hip"), (0..4 * size).map(format_kernel).collect::<String>())?;
    let format_buffer = |name, rest| format!("[[arg]]\nname = '{name}'\ntype = 'f32'\nlen = {}\n{rest}\n", size << 20);
    let launch = format!("source = 'kernels.hip'\nkernel = 'k0'\ngrid = [{}]\nblock = [256]\n", size << 12);
    let spec = [launch, format_buffer("y", "expect = { expr = 'x * 2' }"), format_buffer("x", "fill = 'random'")];
    Ok(fs::write(directory.join("spec.toml"), spec.concat())?)
}

/// Writes two builds of a library, and a budget for the first.
pub fn write_libraries(directory: &Path, size: usize) -> Result<()> {
    build_library(&directory.join("old.hsaco"), 2000 * size, 1)?;
    build_library(&directory.join("new.hsaco"), 2000 * size, 2)?;
    run_command(
        create_regscope_command()?.args(["check", "old.hsaco", "--write-budget", "budget.toml"]).current_dir(directory),
    )
}

/// Assembles a code object of `kernel_count` template instances. One in ten has spills, selected by `seed`.
fn build_library(path: &Path, kernel_count: usize, seed: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut code, mut metadata) = (String::new(), String::new());
    for number in 0..kernel_count {
        let name = format!("_ZN3lib6detail11gemm_kernelINS0_4TileILj{number}ELj64EEEfEEvPKT0_PS4_i");
        let (vgprs, spills) = (random.u32(8..128), if random.u8(..10) == 0 { random.u32(1..50) } else { 0 });
        writeln!(code, ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:")?;
        (1..vgprs).try_for_each(|register| writeln!(code, "v_add_f32 v{register}, v0, v{}", random.u32(..register)))?;
        writeln!(code, "s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr {vgprs}")?;
        writeln!(code, ".amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel")?;
        writeln!(
            metadata,
            "  - {{.name: {name}, .symbol: {name}.kd, .vgpr_count: {vgprs}, .sgpr_count: 14, .vgpr_spill_count: {spills}, \
             .sgpr_spill_count: 0, .private_segment_fixed_size: {}, .group_segment_fixed_size: 0, .wavefront_size: 64, \
             .max_flat_workgroup_size: 256, .kernarg_segment_size: 0, .kernarg_segment_align: 8}}",
            4 * spills
        )?;
    }
    let source = path.with_extension("s");
    let metadata_header = ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:";
    fs::write(&source, format!("{code}{metadata_header}\n{metadata}...\n.end_amdgpu_metadata\n"))?;
    run_command(
        Command::new("clang-22").args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx906"]).arg(source).arg("-o").arg(path),
    )
}
