//! Compares the decoder with LLVM, and liveness with the real libraries' metadata and with the emulator.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regscope_analysis::CodeObject;
use regscope_analysis::pressure::{DetailLevel, PressureAnalyzer};
use regscope_isa::{Decoder, Generation};
use regscope_oracles::llvm::listing::{self, Comparison};
use regscope_oracles::llvm::samples;
use regscope_oracles::poison;

use crate::libraries::{self, AITER};
use crate::{tools, workspace};

const POISONED_ARCHITECTURES: [&str; 5] = ["gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
const MAX_REPORTED_DIFFERENCES: usize = 10;

pub fn run_oracle() -> Result<()> {
    tools::install_tools(tools::LLVM)?;
    check_all_encodings()?;
    for library in libraries::AMD {
        check_library(library.name, &library.extract_code_objects()?)?;
    }
    check_dead_registers()
}

fn check_outcomes(label: &str, outcomes: impl Iterator<Item = Comparison>) -> Result<()> {
    let (mut compared_count, mut invalid_count, mut differences) = (0, 0, Vec::new());
    for outcome in outcomes {
        (compared_count, invalid_count) =
            (compared_count + outcome.compared_count, invalid_count + outcome.invalid_count);
        differences.extend(outcome.differences);
    }
    println!(
        "{label}: {compared_count} instructions compared, {} differ; LLVM rejects {invalid_count} more",
        differences.len()
    );
    differences.truncate(MAX_REPORTED_DIFFERENCES);
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

fn check_all_encodings() -> Result<()> {
    let has_wave_size = |&(processor, wave_size): &(&str, u32)| match Decoder::new(processor, wave_size)
        .map(|decoder| decoder.get_generation())
    {
        Ok(Generation::Gfx8 | Generation::Gfx9) => wave_size == 64,
        Ok(Generation::Gfx1250) => wave_size == 32,
        _ => true,
    };
    let configurations: Vec<_> =
        Decoder::list_processors().flat_map(|name| [(name, 32), (name, 64)]).filter(has_wave_size).collect();
    let outcomes: std::io::Result<Vec<_>> = configurations
        .par_iter()
        .map(|&(processor, wave_size)| samples::compare_samples(processor, wave_size, 1))
        .collect();
    check_outcomes(&format!("llvm-mc's, for {} processors and wave sizes", configurations.len()), outcomes?.into_iter())
}

/// A kernel's declared VGPR count, and its peak live VGPR count.
type Peak = (u32, u32);

fn check_library(name: &str, objects: &[impl AsRef<Path> + Sync]) -> Result<()> {
    let checked: Vec<_> = objects.par_iter().map(|path| check_code_object(path.as_ref())).collect::<Result<_>>()?;
    let (outcomes, peaks): (Vec<Comparison>, Vec<Vec<Peak>>) = checked.into_iter().unzip();
    check_outcomes(name, outcomes.into_iter())?;

    let peaks = peaks.concat();
    let exceeding_count = peaks.iter().filter(|(vgprs, peak)| peak > vgprs).count();
    let mut percentages: Vec<u32> =
        peaks.iter().filter(|(vgprs, _)| *vgprs >= 32).map(|(vgprs, peak)| 100 * peak / vgprs).collect();
    percentages.sort_unstable();
    let median = percentages.get(percentages.len() / 2).copied().unwrap_or(100);
    println!(
        "{name}: {} kernels, {exceeding_count} with a peak above their VGPRs; from 32 VGPRs, the median peak is {median}%",
        peaks.len()
    );
    // Hand-written kernels often declare the whole register file.
    ensure!(name == AITER.name || (exceeding_count == 0 && median >= 75), "the peaks of {name} are out of bounds");
    Ok(())
}

fn check_code_object(path: &Path) -> Result<(Comparison, Vec<Peak>)> {
    let bytes = std::fs::read(path)?;
    let object = CodeObject::parse(&bytes)?;
    let kernels = regscope_analysis::Kernel::from_code_object(&object)?;
    let Some(wave_size) = kernels.first().and_then(|kernel| kernel.wave_size) else { return Ok(Default::default()) };
    let mut peaks = Vec::new();
    for (kernel, measured) in kernels
        .iter()
        .zip(PressureAnalyzer::new(&object).without_lines().measure_kernels(&kernels, |_| DetailLevel::Summary))
    {
        let (pressure, _) = measured?;
        ensure!(pressure.undecoded == 0, "{} in {} has undecoded words", kernel.symbol, path.display());
        peaks.extend(kernel.vgprs.map(|vgprs| (vgprs, pressure.peak_live_vgprs)));
    }
    let arch = &object.target_id.arch;
    let listing = listing::disassemble_object(path, arch, wave_size)?;
    let code_at = |address| object.get_code_at(address).unwrap_or_default();
    Ok((listing::compare_listing(&Decoder::new(arch, wave_size)?, &listing, code_at), peaks))
}

fn check_dead_registers() -> Result<()> {
    let mut specs = libraries::list_files(&workspace::get_workspace_root().join("kernels"))?;
    specs.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    let regscope = workspace::get_release_binary()?;
    for arch in POISONED_ARCHITECTURES {
        let runs =
            specs.iter().map(|spec| poison::run_with_poisoned_registers(Command::new(regscope), spec, arch, true));
        let counts: Vec<u64> = runs.filter_map(Result::transpose).collect::<Result<_>>()?;
        println!("{arch}: {} specs pass with {} dead registers overwritten", counts.len(), counts.iter().sum::<u64>());
    }
    Ok(())
}
