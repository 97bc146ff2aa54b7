//! Counts the spills in the functions that a kernel calls, which its metadata omits.

use std::collections::BTreeMap;

use rayon::prelude::*;
use regscope_isa::{AddressSpace, Decoder, Instruction, Role};

use super::analyzer::load_program;
use super::cache_pool::CacheLease;
use super::{Imprecision, scratch};
use crate::{CodeObject, Kernel, SymbolKind};

/// Sets `callee_vgpr_spills` and `has_unresolved_calls` of `kernels`, which must be those of `object`.
pub fn count_callee_spills<'a>(object: &'a CodeObject<'a>, kernels: Vec<&mut Kernel>) {
    let has_fixed_stack = |kernel: &&mut Kernel| kernel.dynamic_stack == Some(false);
    if kernels.is_empty()
        || kernels.iter().all(has_fixed_stack) && may_functions_spill(object, kernels[0]) == Some(false)
    {
        return;
    }
    kernels.into_par_iter().for_each_init(CacheLease::default, |cache, kernel| {
        let Ok(program) = load_program(cache, object, kernel) else {
            (kernel.callee_vgpr_spills, kernel.has_unresolved_calls) = (None, true);
            return;
        };
        // A tail call adds a code range to its caller's frame, and a function has one frame per call site.
        let code_ranges = program.frames.iter().skip(1).flatten();
        let functions: BTreeMap<u64, _> =
            code_ranges.map(|range| (program.steps[range.start].address, range)).collect();
        let count_spills = |range| scratch::count_function_spills(&program, std::slice::from_ref(range));
        let spill_count: u32 = functions.into_values().map(count_spills).sum();
        kernel.has_unresolved_calls = program.imprecisions.contains(&Imprecision::UnknownCall);
        kernel.callee_vgpr_spills = (spill_count > 0 || !kernel.has_unresolved_calls).then_some(spill_count);
    });
}

/// Whether any function other than the kernels may store to scratch. This avoids decoding the kernels, which are
/// usually much larger. `None` if the symbol table does not list the functions.
fn may_functions_spill(object: &CodeObject, kernel: &Kernel) -> Option<bool> {
    let symbols =
        object.read_symbols().ok().filter(|_| object.is_linked() && object.find_section(".symtab").is_some())?;
    let kernel_names: foldhash::HashSet<&str> =
        symbols.iter().filter_map(|symbol| symbol.name.strip_suffix(".kd")).collect();
    let decoder = Decoder::new(&kernel.arch, kernel.wave_size?).ok()?;
    let may_spill = |instruction: Instruction| {
        let space = instruction.get_op().get_info().as_vector_memory().map(|memory| memory.space);
        matches!(space, Some(AddressSpace::Buffer | AddressSpace::Scratch))
            && instruction.get_operand(Role::Data0).is_some()
    };
    let functions =
        symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function && !kernel_names.contains(symbol.name));
    let results = functions.map(|function| {
        let code = object.get_code_at(function.address).and_then(|code| code.get(..function.size as usize));
        code.filter(|code| !code.is_empty()).is_none_or(|code| {
            decoder.decode_instructions(code).any(|(_, instruction)| instruction.is_none_or(may_spill))
        })
    });
    results.reduce(|first, second| first || second)
}
