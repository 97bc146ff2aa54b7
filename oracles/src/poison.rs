//! Runs a spec on the emulator while overwriting all lanes of each register that the liveness analysis reports as dead.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regscope_analysis::pressure::PressureAnalyzer;
use regscope_analysis::{CodeObject, Kernel, TargetId};
use regscope_emulator::Registers;
use regscope_isa::{AccessDirection, Decoder, Op, RegisterFile, scalar};
use regscope_launch::{CodeInput, Device, Emulator, Program, RunOptions, Spec, Status};

const POISON: u32 = 0x7fde_ad57;

type RegisterSet = BTreeSet<(RegisterFile, u16)>;

/// Returns the number of registers that were overwritten in a passing run, or `None` if the spec does not apply to
/// `arch`. If `preserves_live` is false, live registers are overwritten too, and the run must fail.
pub fn run_with_poisoned_registers(
    mut regscope: Command,
    spec: &Path,
    arch: &str,
    preserves_live: bool,
) -> Result<Option<u64>> {
    let spec = Spec::from_path(spec)?;
    let CodeInput::Source(source) = &spec.code else { return Ok(None) };
    if spec.check_requirements(&arch.parse::<TargetId>()?, Emulator::default().get_info()).is_err() {
        return Ok(None);
    }
    let directory = tempfile::tempdir()?;
    regscope.arg("compile").arg(source).args(["--arch", arch, "-o"]).arg(directory.path());
    regscope
        .args(spec.list_instances().iter().flat_map(|instance| ["--instance", instance]))
        .arg("--")
        .args(&spec.flags);
    let compiled = regscope.output()?;
    ensure!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    let mut files = directory.path().read_dir()?.flatten().map(|file| file.path());
    let code = std::fs::read(
        files.find(|file| file.extension().is_some_and(|extension| extension == "hsaco")).context("no code object")?,
    )?;

    let dead_registers = find_dead_registers(&CodeObject::parse(&code)?, preserves_live)?;
    let overwrite_count = Arc::new(AtomicU64::new(0));
    let count = overwrite_count.clone();
    let emulator = Emulator::with_observer(Box::new(move |address: u64, registers: &mut Registers| {
        let dead_registers = dead_registers.get(address as usize / 4).map_or(&[][..], Vec::as_slice);
        dead_registers.iter().for_each(|&(file, index)| registers.get_mut(file, index).fill(POISON));
        count.fetch_add(dead_registers.len() as u64, Ordering::Relaxed);
    }));
    let options = RunOptions { timeout: Duration::from_secs(300), ..RunOptions::default() };
    let run = spec.run_kernel(&spec.evaluate_entries(options.timeout)?, Program::from_code(&code), &emulator, &options);
    ensure!(run.status == Status::Passed, "{} on {arch}: {}", spec.path.display(), run.reason.unwrap_or_default());
    Ok(Some(overwrite_count.load(Ordering::Relaxed)))
}

/// Returns, for each dword of code, the dead registers to overwrite before the instruction at that address. If an
/// instruction is reachable only by fallthrough, registers that are already poisoned are omitted.
fn find_dead_registers(object: &CodeObject, preserves_live: bool) -> Result<Vec<Vec<(RegisterFile, u16)>>> {
    let kernels = Kernel::from_code_object(object)?;
    let mut live: BTreeMap<u64, RegisterSet> = BTreeMap::new();
    for kernel in &kernels {
        for (address, registers) in PressureAnalyzer::new(object).compute_live_registers(kernel)? {
            let preserved = registers.iter().filter(|_| preserves_live);
            live.entry(address).or_default().extend(preserved.map(|register| (register.file, register.index)));
        }
    }
    let decoder = Decoder::new(&kernels[0].arch, kernels[0].wave_size.context("no wave size")?)?;
    let decode = |address: u64| decoder.decode_instruction(object.get_code_at(address)?);
    let branch_targets: BTreeSet<u64> =
        live.keys().filter_map(|&address| address.checked_add_signed(decode(address)?.get_branch_offset()?)).collect();
    let list_registers = |file, end: u16| (0..end).map(move |index| (file, index));
    let all_registers: RegisterSet = list_registers(RegisterFile::Scalar, scalar::TTMP0)
        .chain(list_registers(RegisterFile::Vector, 1024))
        .chain(list_registers(RegisterFile::Accumulator, 256))
        .collect();

    let mut dead_registers = vec![Vec::new(); live.keys().last().map_or(0, |last| *last as usize / 4 + 1)];
    let mut previous: Option<(u64, RegisterSet)> = None;
    for (&address, live) in &live {
        let unpoisoned = previous.take().filter(|(next, _)| *next == address && !branch_targets.contains(&address));
        dead_registers[address as usize / 4] = unpoisoned
            .as_ref()
            .map_or(&all_registers, |(_, unpoisoned)| unpoisoned)
            .difference(live)
            .copied()
            .collect();
        let instruction = decode(address).context("an undecoded instruction")?;
        let mut unpoisoned = live.clone();
        instruction.visit_accesses(|direction, register| {
            let written = register.get_indices().map(|index| (register.file, index));
            unpoisoned.extend(
                written.filter(|register| direction == AccessDirection::Write && all_registers.contains(register)),
            );
        });
        let is_terminator =
            matches!(instruction.get_op(), Op::S_SETPC_B64 | Op::S_SWAPPC_B64 | Op::S_BRANCH | Op::S_ENDPGM);
        previous = (!is_terminator).then_some((address + instruction.get_size() as u64, unpoisoned));
    }
    Ok(dead_registers)
}
