//! Runs seeded random kernels on the emulator, and compares the results with the same source compiled for the host by
//! g++.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use regscope_oracles::differential::{BUILDS, Build, TestProgram, random, run_command};

use crate::tools;
use crate::workspace::get_release_binary;

const KERNEL_COUNT: u64 = 600;

pub fn run_oracle() -> Result<()> {
    tools::install_test_tools()?;
    let regscope = get_release_binary()?;
    let compile_with_hiprtc = |kernel: &TestProgram, build: Build| {
        let directory = tempfile::tempdir()?;
        let mut command = Command::new(regscope);
        command.args(["compile", "--no-cache", "--with", "rtc", "--arch", build.0]).arg(kernel.get_source_path());
        run_command(command.arg("-o").arg(directory.path()).arg("--").args(build.get_flags()))?;
        let output_file = fs::read_dir(directory.path())?.next().context("regscope compile wrote no file")??;
        Ok(fs::read(output_file.path())?)
    };
    let check_seed = |seed: u64| {
        // Alternate passes over the targets use hiprtc, except for gfx950, which it does not support.
        let uses_hiprtc = seed / BUILDS.len() as u64 % 2 == 1 && select_build(seed).0 != "gfx950";
        if uses_hiprtc {
            check_kernel(seed, compile_with_hiprtc)
        } else {
            check_kernel(seed, TestProgram::compile_for_device)
        }
    };
    let failure_count = (0..KERNEL_COUNT)
        .into_par_iter()
        .filter_map(|seed| check_seed(seed).err())
        .inspect(|error| eprintln!("{error:#}"))
        .count();
    ensure!(failure_count == 0, "{failure_count} of {KERNEL_COUNT} random kernels differ from the host");
    println!("{KERNEL_COUNT} random kernels on {} targets agree with the host", BUILDS.len());
    Ok(())
}

fn select_build(seed: u64) -> Build {
    BUILDS[seed as usize % BUILDS.len()]
}

fn check_kernel(seed: u64, compile: impl Fn(&TestProgram, Build) -> Result<Vec<u8>>) -> Result<()> {
    let (body, build) = (random::generate_kernel(seed), select_build(seed));
    let result =
        TestProgram::new(&body).and_then(|kernel| kernel.compare_with_host(build, &compile(&kernel, build)?, None));
    result.with_context(|| format!("seed {seed}:\n{body}\n"))
}
