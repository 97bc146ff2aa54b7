//! The entry point of the analysis: a code object, with the line tables that describe it.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use regscope_isa::{Decoder, Op, Register, UnknownProcessor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cache_pool::CacheLease;
use super::location::Locator;
use super::program::Program;
use super::summary::KernelAnalysis;
use super::{Pressure, PressureExplanation, builder, explanation, registers};
use crate::lines::LineTable;
use crate::{CodeObject, Kernel, KernelHandle, LaunchShape, parse_kernels};

/// The approximate amount of machine code per parallel task: enough for the effect cache to get hits.
const BYTES_PER_TASK: u64 = 32 << 10;
/// The literal of an addition is a PC-relative offset if `s_getpc` precedes it by at most this many instructions.
const MAX_GETPC_DISTANCE: usize = 7;

/// The origin of a kernel's source lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineTableOrigin {
    /// There are no line tables.
    None,
    /// The code object has line tables, but they were not requested.
    NotRead,
    /// From the code object itself.
    Own,
    /// From a second build, which has the same machine code.
    Added,
    /// A second build has line tables, but different machine code. The summary describes the original build, and the
    /// explanation (`story`) describes the second.
    ChangedCode,
}

#[derive(Debug, thiserror::Error)]
pub enum PressureError {
    #[error(transparent)]
    UnknownProcessor(#[from] UnknownProcessor),
    #[error("the code object has no machine code for {0}")]
    NoCode(Arc<str>),
}

/// The level of detail of a kernel's analysis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DetailLevel {
    Summary,
    Explanation,
    /// An explanation that includes the disassembly.
    Disassembly,
}

pub type PressureResult = Result<(Pressure, Option<Box<PressureExplanation>>), PressureError>;

pub struct PressureAnalyzer<'a> {
    object: &'a CodeObject<'a>,
    should_read_lines: bool,
    /// The same source built with line tables, and its kernels by symbol.
    debug_build: Option<(&'a CodeObject<'a>, HashMap<Arc<str>, Kernel>)>,
}

impl<'a> PressureAnalyzer<'a> {
    pub fn new(object: &'a CodeObject<'a>) -> Self {
        Self { object, should_read_lines: true, debug_build: None }
    }

    /// Skips the debug info, which for a whole library takes longer to read than the code takes to analyse.
    pub fn without_lines(self) -> Self {
        Self { should_read_lines: false, ..self }
    }

    /// Takes source lines from `debug_build`, the same source built with line tables.
    pub fn with_lines_from(self, debug_build: &'a CodeObject<'a>) -> Self {
        let kernels = parse_kernels("", debug_build.as_bytes()).unwrap_or_default();
        Self {
            debug_build: Some((
                debug_build,
                kernels.into_iter().map(|kernel| (kernel.symbol.clone(), kernel)).collect(),
            )),
            ..self
        }
    }

    /// Computes the pressure of each of `kernels` in parallel. They must belong to the code object.
    pub fn measure_kernels(
        &self,
        kernels: &[Kernel],
        detail: impl Fn(&Kernel) -> DetailLevel + Sync,
    ) -> Vec<PressureResult> {
        let bytes: u64 = kernels.iter().filter_map(|kernel| kernel.code_bytes).fold(0, u64::saturating_add);
        let kernels_per_task = kernels.len().div_ceil((bytes / BYTES_PER_TASK).max(1) as usize).max(1);
        let measure_next = |(cache, table): &mut (CacheLease, Option<LineTable<'a>>), kernel: &Kernel| {
            self.measure_kernel(kernel, detail(kernel), cache, table.as_ref())
        };
        kernels
            .par_iter()
            .with_min_len(kernels_per_task)
            .map_init(|| (CacheLease::default(), self.read_line_table()), measure_next)
            .collect()
    }

    fn measure_kernel(
        &self,
        kernel: &Kernel,
        detail: DetailLevel,
        cache: &mut CacheLease,
        table: Option<&LineTable<'a>>,
    ) -> PressureResult {
        let (origin, locator) = self.create_locator(kernel, table);
        let analysis = analyze_kernel(cache, self.object, kernel)?;
        let pressure = analysis.build_summary(&locator, origin);
        let with_disassembly = detail == DetailLevel::Disassembly;
        let explanation = match self.find_debug_kernel(kernel).filter(|_| origin == LineTableOrigin::ChangedCode) {
            _ if detail == DetailLevel::Summary => return Ok((pressure, None)),
            None => explanation::explain_pressure(&analysis, &locator, with_disassembly),
            Some((debug_build, debug_kernel)) => {
                let block = kernel.occupancy.as_ref().map(|occupancy| occupancy.block);
                let mut configured_kernel = debug_kernel.clone();
                configured_kernel.update_occupancy(LaunchShape { block, dynamic_lds_bytes: kernel.dynamic_lds_bytes });
                explanation::explain_pressure(
                    &analyze_kernel(cache, debug_build, &configured_kernel)?,
                    &Locator { table, address_offset: 0 },
                    with_disassembly,
                )
            }
        };
        Ok((pressure, Some(Box::new(explanation))))
    }

    /// The registers that are live immediately before each reachable instruction of `kernel`, by address.
    pub fn compute_live_registers(&self, kernel: &Kernel) -> Result<HashMap<u64, Vec<Register>>, PressureError> {
        let mut cache = CacheLease::default();
        let liveness = analyze_kernel(&mut cache, self.object, kernel)?.liveness;
        let (program, sets) = (&liveness.program, liveness.compute_step_sets());
        // A function with several call sites has one copy per call site.
        let mut by_address: HashMap<u64, Vec<u64>> = HashMap::new();
        for block in liveness.iter_reachable_blocks() {
            for step in program.cfg.get_steps(block) {
                let set = by_address.entry(program.steps[step].address).or_insert(vec![0; liveness.layout.word_count]);
                registers::union_into(set, &sets[step]);
            }
        }
        Ok(by_address
            .into_iter()
            .map(|(address, set)| (address, liveness.layout.iter_registers(&set).collect()))
            .collect())
    }

    fn read_line_table(&self) -> Option<LineTable<'a>> {
        let object = self.debug_build.as_ref().map_or(self.object, |(debug_build, _)| debug_build);
        self.should_read_lines.then(|| LineTable::new(object))?
    }

    fn find_debug_kernel(&self, kernel: &Kernel) -> Option<(&'a CodeObject<'a>, &Kernel)> {
        let (debug_build, kernels) = self.debug_build.as_ref()?;
        Some((debug_build, kernels.get(&kernel.symbol)?))
    }

    fn create_locator<'t>(
        &self,
        kernel: &Kernel,
        table: Option<&'t LineTable<'a>>,
    ) -> (LineTableOrigin, Locator<'t, 'a>) {
        let without_lines = |origin| (origin, Locator { table: None, address_offset: 0 });
        if table.is_none() {
            let is_skipped = !self.should_read_lines && self.object.find_section(".debug_line").is_some();
            return without_lines(if is_skipped { LineTableOrigin::NotRead } else { LineTableOrigin::None });
        }
        let Some(&(debug_build, _)) = self.debug_build.as_ref() else {
            return (LineTableOrigin::Own, Locator { table, address_offset: 0 });
        };
        match self.object.find_kernel(&kernel.symbol).zip(debug_build.find_kernel(&kernel.symbol)) {
            Some((handle, debug_handle)) if is_same_code((self.object, handle), (debug_build, debug_handle)) => {
                let address_offset = debug_handle.entry.wrapping_sub(handle.entry);
                (LineTableOrigin::Added, Locator { table, address_offset })
            }
            Some(_) => without_lines(LineTableOrigin::ChangedCode),
            None => without_lines(LineTableOrigin::None),
        }
    }
}

pub(super) fn load_program<'a>(
    cache: &'a mut CacheLease,
    object: &'a CodeObject<'a>,
    kernel: &Kernel,
) -> Result<Program<'a>, PressureError> {
    let create_error = || PressureError::NoCode(kernel.name.clone());
    let handle = object.find_kernel(&kernel.symbol).ok_or_else(create_error)?;
    builder::build_program(object, handle, cache.get_cache(create_decoder(handle)?)).ok_or_else(create_error)
}

fn analyze_kernel<'a>(
    cache: &'a mut CacheLease,
    object: &'a CodeObject<'a>,
    kernel: &'a Kernel,
) -> Result<KernelAnalysis<'a>, PressureError> {
    Ok(KernelAnalysis::new(load_program(cache, object, kernel)?, kernel))
}

/// The hardware takes the wave size from the kernel descriptor, not from the metadata. gfx1250 has only wave32.
fn create_decoder(kernel: &KernelHandle) -> Result<Decoder, UnknownProcessor> {
    let arch = &kernel.metadata.arch;
    Decoder::new(arch, if kernel.descriptor.is_wave32() || arch.starts_with("gfx125") { 32 } else { 64 })
}

/// Whether two builds of a kernel differ only in the PC-relative offsets of their data and functions.
fn is_same_code(
    (object, kernel): (&CodeObject, &KernelHandle),
    (other_object, other_kernel): (&CodeObject, &KernelHandle),
) -> bool {
    let get_resources =
        |KernelHandle { metadata, .. }: &KernelHandle| (metadata.vgprs, metadata.scratch_bytes, metadata.code_bytes);
    let (Some(code), Some(other_code), Ok(decoder)) =
        (object.get_kernel_code(kernel), other_object.get_kernel_code(other_kernel), create_decoder(kernel))
    else {
        return false;
    };
    let mut getpc_distance = usize::MAX;
    get_resources(kernel) == get_resources(other_kernel)
        && decoder.decode_instructions(code).all(|(offset, instruction)| {
            let op = instruction.map(|instruction| instruction.get_op());
            getpc_distance = if op == Some(Op::S_GETPC_B64) { 0 } else { getpc_distance.saturating_add(1) };
            let has_relative_offset = getpc_distance <= MAX_GETPC_DISTANCE
                && matches!(op, Some(Op::S_ADD_U32 | Op::S_ADDC_U32 | Op::S_ADD_U64));
            let size = instruction.filter(|_| !has_relative_offset).map_or(4, |instruction| instruction.get_size());
            code.get(offset..offset + size) == other_code.get(offset..offset + size)
        })
}
