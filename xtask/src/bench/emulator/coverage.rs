//! The percentage of the real libraries' kernels in which every instruction is emulated and tested.
//!
//! An opcode counts as tested if a differential test executes it with an active lane, and the result matches the
//! host's.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use regscope_analysis::{CodeObject, SymbolKind, scan_path};
use regscope_emulator::{InstructionSupport, Registers, is_supported_arch};
use regscope_isa::{Instruction, Op};
use regscope_oracles::differential::{TOPICS, TestProgram};

use crate::bench::measure::{Threshold, print_metric};
use crate::libraries::{AITER, AMD};

/// These opcodes have no result. tests/faults.rs covers their behaviour.
const TESTED_BY_FAULT_TESTS: [Op; 2] = [Op::S_TRAP, Op::S_SLEEP];

#[derive(Default)]
struct Coverage {
    kernel_count: usize,
    supported_count: usize,
    /// The number of kernels per unsupported or untested instruction.
    unsupported_counts: BTreeMap<String, usize>,
}

impl Coverage {
    fn merge_counts(mut self, other: Self) -> Self {
        other
            .unsupported_counts
            .into_iter()
            .for_each(|(name, count)| *self.unsupported_counts.entry(name).or_default() += count);
        Self {
            kernel_count: self.kernel_count + other.kernel_count,
            supported_count: self.supported_count + other.supported_count,
            ..self
        }
    }

    fn compute_percentage(&self) -> f64 {
        100.0 * self.supported_count as f64 / self.kernel_count as f64
    }
}

pub fn run_benchmark() -> Result<()> {
    let tested_opcodes = collect_tested_opcodes()?;
    println!("kernels whose every instruction is emulated and tested ({} opcodes are)", tested_opcodes.len());
    let mut compiled = Coverage::default();
    for library in AMD {
        let scan_result = scan_path(&library.get_path()?, |binary| {
            Ok(binary.as_code_object().map(|object| compute_coverage(object, &tested_opcodes)).into_iter().collect())
        });
        ensure!(scan_result.problems.is_empty(), "{} could not be read completely", library.name);
        let coverage = scan_result
            .items
            .into_iter()
            .try_fold(Coverage::default(), |total, coverage| coverage.map(|coverage| total.merge_counts(coverage)))?;
        println!(
            "{:<66} {:>9.2} %",
            format!("{}: {} of {}", library.name, coverage.supported_count, coverage.kernel_count),
            coverage.compute_percentage()
        );
        let mut unsupported: Vec<_> = coverage.unsupported_counts.iter().collect();
        unsupported.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        unsupported.iter().take(12).for_each(|(name, count)| println!("    {count:>6} {name}"));
        // Most of aiter is hand-written assembly.
        if library.name != AITER.name {
            compiled = compiled.merge_counts(coverage);
        }
    }
    let label = format!("compiled kernels: {} of {}", compiled.supported_count, compiled.kernel_count);
    print_metric(&label, compiled.compute_percentage(), "%", Threshold::AtLeast(99.0));
    Ok(())
}

fn list_opcodes(instruction: Instruction) -> impl Iterator<Item = Op> {
    instruction.iter_halves().map(|half| half.get_op())
}

fn collect_tested_opcodes() -> Result<HashSet<Op>> {
    let tested_opcodes = Mutex::new(HashSet::from(TESTED_BY_FAULT_TESTS));
    TOPICS.par_iter().try_for_each(|topic| {
        let program = TestProgram::new(topic.body)?;
        for &build in topic.builds {
            let (code, executed) = (program.compile_for_device(build)?, Mutex::new(BTreeSet::new()));
            let observer = |address, registers: &mut Registers| {
                executed.lock().unwrap().insert((address, registers.get_exec() != 0));
            };
            program.compare_with_host(build, &code, Some(&observer))?;
            let object = CodeObject::parse(&code)?;
            let support = InstructionSupport::from_kernel(&object.read_kernels()?[0])?;
            for (address, is_active) in executed.into_inner()? {
                let instruction = object
                    .get_code_at(address)
                    .and_then(|code| support.get_decoder().decode_instruction(code))
                    .context("an executed address has no valid instruction")?;
                tested_opcodes
                    .lock()
                    .unwrap()
                    .extend(list_opcodes(instruction).filter(|op| is_active || op.get_info().is_scalar));
            }
        }
        anyhow::Ok(())
    })?;
    Ok(tested_opcodes.into_inner()?)
}

fn compute_coverage(object: &CodeObject, tested_opcodes: &HashSet<Op>) -> Result<Coverage> {
    let kernels = if is_supported_arch(&object.target_id.arch) { object.read_kernels()? } else { &[] };
    let is_callee = |address| kernels.iter().all(|kernel| kernel.entry != address);
    let functions = object
        .read_symbols()?
        .into_iter()
        .filter(|symbol| symbol.kind == SymbolKind::Function && is_callee(symbol.address));
    let callees: Vec<_> =
        functions.filter_map(|function| object.get_code_at(function.address)?.get(..function.size as usize)).collect();

    let (mut coverage, mut supported_encodings) =
        (Coverage { kernel_count: kernels.len(), ..Coverage::default() }, HashSet::new());
    for kernel in kernels {
        let (support, kernel_code) =
            (InstructionSupport::from_kernel(kernel)?, object.get_kernel_code(kernel).context("a kernel has no code")?);
        let has_call = !callees.is_empty()
            && support
                .get_decoder()
                .decode_instructions(kernel_code)
                .any(|(_, decoded)| decoded.is_some_and(|decoded| decoded.get_op() == Op::S_SWAPPC_B64));
        let mut unsupported = BTreeSet::new();
        // A kernel that contains a call is assumed to reach every function of its code object.
        for code in std::iter::once(kernel_code).chain(callees.iter().copied().filter(|_| has_call)) {
            for (offset, instruction) in support.get_decoder().decode_instructions(code) {
                let Some(instruction) = instruction else {
                    unsupported.insert("undecodable bytes".to_owned());
                    continue;
                };
                let encoding = &code[offset..offset + instruction.get_size()];
                if supported_encodings.contains(encoding) {
                    continue;
                }
                let untested_opcode = list_opcodes(instruction)
                    .find(|&op| !tested_opcodes.contains(&op) && !InstructionSupport::is_no_op(op));
                match untested_opcode {
                    _ if !support.can_run(encoding) => {
                        unsupported.insert(format!("{} is not implemented", instruction.format_mnemonic()))
                    }
                    Some(op) => unsupported.insert(format!("{} is not tested", op.get_name().to_lowercase())),
                    None => supported_encodings.insert(encoding),
                };
            }
        }
        coverage.supported_count += usize::from(unsupported.is_empty());
        unsupported.into_iter().for_each(|name| *coverage.unsupported_counts.entry(name).or_default() += 1);
    }
    Ok(coverage)
}
