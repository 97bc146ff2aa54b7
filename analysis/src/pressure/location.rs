//! Maps instructions to source locations in the user's code.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::indices::{IndexVec, StepIndex, StepRange};
use super::program::{Program, Step};
use crate::lines::LineTable;

/// Path fragments of compiler and HIP headers. Lines in these headers are attributed to their callers.
const SYSTEM_PATHS: &[&str] = &[
    "/include/hip/",
    "/amd_detail/",
    "hiprtc_runtime.h",
    "/lib/clang/",
    "/include/c++/",
    "/device-libs/",
    "/triton/language/",
];

/// The maximum number of preceding instructions that are searched for a source line.
const MAX_LOOK_BACK: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

/// The address of an instruction, and its source line.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InstructionLocation {
    pub address: u64,
    /// `None` without line tables.
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// The call sites through which the instruction was inlined, from the innermost to the kernel's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<SourceLine>,
}

impl InstructionLocation {
    pub fn to_source_line(&self) -> Option<SourceLine> {
        Some(SourceLine { file: self.file.clone()?, line: self.line? })
    }

    /// The location's line, followed by each call site's.
    pub fn iter_lines(&self) -> impl Iterator<Item = SourceLine> {
        self.to_source_line().into_iter().chain(self.inlined_at.iter().cloned())
    }
}

/// `gemm.hip:12`, without the directory.
impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or(&self.file), self.line)
    }
}

/// The source line, or the address if there is none. The alternate form appends the kernel's call site of an inlined
/// line.
impl fmt::Display for InstructionLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.to_source_line() {
            Some(line) => match self.inlined_at.last().filter(|_| f.alternate()) {
                Some(call) => write!(f, "{line} (from {call})"),
                None => line.fmt(f),
            },
            None => write!(f, "{:#x}", self.address),
        }
    }
}

pub struct Locator<'t, 'a> {
    pub table: Option<&'t LineTable<'a>>,
    /// Added to an address before the lookup, since `table` may belong to another build.
    pub address_offset: u64,
}

impl Locator<'_, '_> {
    fn locate_address(&self, address: u64) -> InstructionLocation {
        let mut frames =
            self.table.map_or(Vec::new(), |table| table.find_frames(address.wrapping_add(self.address_offset)));
        let outermost = frames.last().map(|frame| frame.file.clone());
        let is_system = |file: &Arc<str>| {
            SYSTEM_PATHS.iter().any(|fragment| file.contains(fragment)) && Some(file) != outermost.as_ref()
        };
        frames.retain(|frame| frame.line != 0 && !is_system(&frame.file));
        let mut lines = frames.into_iter().map(|frame| SourceLine { file: frame.file, line: frame.line });
        let (file, line) = lines.next().map(|innermost| (innermost.file, innermost.line)).unzip();
        InstructionLocation { address, file, line, inlined_at: lines.collect() }
    }

    /// The location of `step`. Compiler-generated code, such as a spill, is attributed to the preceding line.
    pub fn locate_step(&self, program: &Program, step: StepIndex) -> InstructionLocation {
        let address = program.steps[step].address;
        let earlier =
            StepRange::new(StepIndex::FIRST, step + 1).rev().take(if self.table.is_some() { MAX_LOOK_BACK } else { 0 });
        let found = earlier
            .map(|step| self.locate_address(program.steps[step].address))
            .find(|location| location.line.is_some());
        InstructionLocation { address, ..found.unwrap_or_default() }
    }

    /// The location of every step, attributed as in [`Self::locate_step`].
    pub fn locate_all_steps(&self, program: &Program) -> IndexVec<StepIndex, InstructionLocation> {
        let mut last = InstructionLocation::default();
        let locate_next_step = |step: &Step| {
            last = Some(self.locate_address(step.address))
                .filter(|location| location.line.is_some())
                .unwrap_or(std::mem::take(&mut last));
            InstructionLocation { address: step.address, ..last.clone() }
        };
        program.steps.iter().map(locate_next_step).collect()
    }
}
