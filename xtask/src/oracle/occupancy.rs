//! Compares occupancy over sweeps of registers and LDS with clang 23's `Occupancy` comment and CUDA's occupancy
//! calculator.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use regscope_analysis::occupancy::Demand;
use regscope_analysis::target::AgprFile;
use regscope_analysis::{Family, Occupancy, Target, Vendor};

use crate::libraries::CUDA_HEADERS;
use crate::tools;
use crate::workspace::{self, capture_stdout};

pub fn run_oracle() -> Result<()> {
    let clang = tools::create_conda_environment("clang23", &["clang-23"])?.join("bin/clang-23");
    let supported_cpus = capture_stdout(
        Command::new("sh").args(["-c", r#""$0" --target=amdgcn-amd-amdhsa --print-supported-cpus 2>&1"#]).arg(&clang),
    )?;
    let mut sweeps = Vec::new();
    for target in
        Target::list_all().iter().filter(|target| supported_cpus.split_whitespace().any(|cpu| cpu == target.name))
    {
        let modes: &[_] = if target.family.is_rdna() {
            &[(32, false), (64, false), (32, true)]
        } else {
            &[(target.limits.wave_size, false)]
        };
        sweeps.extend(modes.iter().map(|&(wave_size, cu_mode)| (target, wave_size, cu_mode)));
    }
    let counts =
        sweeps.par_iter().map(|&(target, wave_size, cu_mode)| run_clang_sweep(&clang, target, wave_size, cu_mode));
    let (mut equal_count, mut tolerated_count) = (0, 0);
    for (sweep_equal_count, differing_count) in counts.collect::<Result<Vec<_>>>()? {
        (equal_count, tolerated_count) = (equal_count + sweep_equal_count, tolerated_count + differing_count);
    }
    println!(
        "clang 23: {} targets and modes, {equal_count} cases equal, {tolerated_count} differ for a documented reason",
        sweeps.len()
    );
    compare_with_cuda()
}

/// Returns the number of equal cases, and the number whose difference [`is_tolerated_difference`] accepts.
fn run_clang_sweep(clang: &Path, target: &'static Target, wave_size: u32, cu_mode: bool) -> Result<(usize, usize)> {
    let limits = target.get_limits(wave_size, cu_mode).context("no such wave size")?;
    // One wave per SIMD, so that workgroup granularity, which clang ignores, has no effect.
    let block = limits.simds * wave_size;
    let format_clobber = |registers: String| format!("__asm__ volatile(\"\" ::: {registers});");
    let mut bodies: Vec<String> = (0..256).map(|last| format_clobber(format!("\"v{last}\""))).collect();
    if limits.agpr_file != AgprFile::None {
        bodies.extend((0..256).step_by(3).map(|last| format_clobber(format!("\"v{}\", \"a{last}\"", last * 7 % 256))));
    }
    // A hardware bug limits these two targets to 96 SGPRs.
    let sgprs = if ["gfx802", "gfx805"].contains(&target.name) { 90 } else { 102 };
    bodies.extend((0..sgprs).map(|last| format_clobber(format!("\"s{last}\", \"vcc\""))));
    let lds_sizes = (1..=limits.max_lds_per_workgroup).step_by(509).chain([limits.max_lds_per_workgroup]);
    bodies.extend(lds_sizes.map(|bytes| format!("__local volatile char lds[{bytes}]; lds[0] = 0;")));
    let mut source = String::new();
    for (index, body) in bodies.iter().enumerate() {
        writeln!(source, "__attribute__((reqd_work_group_size({block}, 1, 1))) __kernel void k{index}() {{ {body} }}")?;
    }
    let file = tempfile::Builder::new().suffix(".cl").tempfile()?;
    fs::write(&file, source)?;
    let mut compile = Command::new(clang);
    compile
        .args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-cl-no-stdinc", "-O1", "-S", "-w", "-o-"])
        .arg(format!("-mcpu={}", target.name));
    if target.family.is_rdna() {
        compile.args((wave_size == 64).then_some("-mwavefrontsize64")).args(cu_mode.then_some("-mcumode"));
    }
    let assembly = capture_stdout(compile.arg(file.path()))?;

    let (mut equal_count, mut differing_count) = (0, 0);
    for info in assembly.split("; Kernel info:").skip(1) {
        let parse_field = |name: &str| {
            info.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u32>().ok())
        };
        // The padded register count that is written to the kernel descriptor.
        let get_padded_count = |class: &str| parse_field(&format!("; Num{class}GPRsForWavesPerEU:")).unwrap_or(0);
        let demand = Demand {
            vgprs: target
                .combine_vgpr_counts(
                    parse_field("; NumVgprs:").context("no VGPRs")?,
                    parse_field("; NumAgprs:").unwrap_or(0),
                )
                .max(get_padded_count("V")),
            sgprs: get_padded_count("S"),
            lds_bytes: parse_field("; LDSByteSize:").context("no LDS")?,
            block,
            wave_size,
            cu_mode,
        };
        let actual = Occupancy::of(target, demand).context("no occupancy")?.waves_per_simd;
        let expected = f64::from(parse_field("; Occupancy:").context("no occupancy")?);
        if actual == expected {
            equal_count += 1;
        } else {
            ensure!(
                is_tolerated_difference(target, demand, expected),
                "{}, {demand:?}: regscope computes {actual} waves, clang {expected}",
                target.name
            );
            differing_count += 1;
        }
    }
    ensure!(
        equal_count + differing_count == bodies.len(),
        "{}: clang's output lacks the kernel info of some kernels",
        target.name
    );
    Ok((equal_count, differing_count))
}

/// From RDNA 2 on, the hardware allocates LDS in granules of 1,024 bytes, whereas clang 23 rounds to 512.
fn is_tolerated_difference(target: &Target, demand: Demand, expected: f64) -> bool {
    let lds_bytes = target.get_limits(demand.wave_size, demand.cu_mode).map_or(0, |limits| limits.lds_bytes);
    let waves_with_512_byte_granule =
        lds_bytes.checked_div(demand.lds_bytes.next_multiple_of(512)).map(|waves| waves.min(16));
    (Family::Rdna2..=Family::Rdna4).contains(&target.family)
        && waves_with_512_byte_granule.map(f64::from) == Some(expected)
}

/// `cuda_occupancy.h` supplies the granules and block limits; the SM's capacities are inputs from the target table.
fn compare_with_cuda() -> Result<()> {
    const CALCULATOR: &str = r#"
        #include <cstdio>
        #include <cuda_occupancy.h>
        int main() {
            int sm, threads, shared, reserve, registers, bytes, block;
            while (scanf("%d %d %d %d %d %d %d", &sm, &threads, &shared, &reserve, &registers, &bytes, &block) == 7) {
                cudaOccDeviceProp device;
                device.computeMajor = sm / 10, device.computeMinor = sm % 10, device.numSms = 1, device.warpSize = 32;
                device.maxThreadsPerBlock = 1024, device.maxThreadsPerMultiprocessor = threads;
                device.regsPerBlock = device.regsPerMultiprocessor = 65536;
                device.sharedMemPerBlock = 49152, device.sharedMemPerMultiprocessor = shared;
                device.sharedMemPerBlockOptin = shared - reserve, device.reservedSharedMemPerBlock = reserve;
                cudaOccFuncAttributes kernel;
                kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers, kernel.numBlockBarriers = 1;
                kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN, kernel.maxDynamicSharedSizeBytes = shared - reserve;
                cudaOccDeviceState state;
                cudaOccResult result;
                if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block, bytes)) return 1;
                printf("%d\n", result.activeBlocksPerMultiprocessor);
            }
        }"#;
    let directory = tempfile::tempdir()?;
    let [source, program, input] = ["main.cpp", "calculator", "cases"].map(|name| directory.path().join(name));
    fs::write(&source, CALCULATOR)?;
    workspace::run_command(
        Command::new("g++").arg("-I").arg(CUDA_HEADERS.get_path()?).arg(&source).arg("-o").arg(&program),
    )?;

    let (mut cases, mut lines) = (Vec::new(), String::new());
    for target in Target::list_all().iter().filter(|target| target.get_vendor() == Vendor::Nvidia) {
        let limits = target.limits;
        let registers = (1..=255).map(|vgprs| (vgprs, 0));
        for (vgprs, lds_bytes) in registers.chain((0..limits.lds_bytes + 2000).step_by(251).map(|bytes| (24, bytes))) {
            for block in [1, 32, 48, 96, 128, 256, 416, 768, 1024] {
                let (sm, threads) = (&target.name["sm_".len()..], limits.max_waves_per_simd * limits.simds * 32);
                writeln!(
                    lines,
                    "{sm} {threads} {} {} {vgprs} {lds_bytes} {block}",
                    limits.lds_bytes, limits.lds_reserve
                )?;
                cases.push((target, Demand { vgprs, sgprs: 0, lds_bytes, block, wave_size: 32, cu_mode: false }));
            }
        }
    }
    fs::write(&input, lines)?;
    let expected_output = capture_stdout(Command::new(&program).stdin(fs::File::open(&input)?))?;
    ensure!(expected_output.lines().count() == cases.len(), "the calculator skipped cases");
    for ((target, demand), expected) in cases.iter().zip(expected_output.lines()) {
        let actual = Occupancy::of(target, *demand).context("no occupancy")?.workgroups;
        ensure!(
            actual == expected.parse::<u32>()?,
            "{}, {demand:?}: regscope computes {actual} blocks, CUDA {expected}",
            target.name
        );
    }
    println!("cuda_occupancy.h: {} cases, all equal", cases.len());
    Ok(())
}
