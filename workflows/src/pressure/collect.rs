//! Scans the inputs and measures the register pressure of each selected kernel.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use regscope_analysis::lines::SourceChecksums;
use regscope_analysis::pressure::{DetailLevel, PressureAnalyzer, PressureResult};
use regscope_analysis::{Binary, CodeObject, Kernel, Problem, ReadError, Scan};

use super::{PressureRow, excerpt};
use crate::context::Context;
use crate::error::Result;
use crate::input::InputOptions;
use crate::sources;
use crate::sources::{Compilation, CompileRequest, CompileSession};

const SAVED_REPORT_REASON: &str =
    "a saved report has no machine code; pass the binary or source that it was generated from";
const NVIDIA_REASON: &str = "pressure reads only AMD's machine code; `regscope inspect` gives NVIDIA's register counts";

type KernelNames = HashSet<Arc<str>>;

/// The result of the scan for one kernel. Selection requires all kernels, so the second build of a source (with line
/// tables) runs after it.
pub enum ScanItem {
    Measured(PressureRow),
    Compiled(Kernel, Arc<Compilation>),
    /// Rejected by the filter, and retained because selection errors may list its name.
    Unselected(Kernel),
    Unavailable(Kernel, Arc<str>),
}

impl ScanItem {
    pub fn get_kernel(&self) -> &Kernel {
        match self {
            Self::Measured(PressureRow { kernel, .. })
            | Self::Compiled(kernel, _)
            | Self::Unselected(kernel)
            | Self::Unavailable(kernel, _) => kernel,
        }
    }

    fn mark_unavailable(kernels: Vec<Kernel>, reason: &str) -> Vec<Self> {
        let reason: Arc<str> = reason.into();
        kernels.into_iter().map(|kernel| Self::Unavailable(kernel, reason.clone())).collect()
    }
}

pub struct PressureCollector<'a> {
    pub context: &'a Context,
    pub options: &'a InputOptions,
    pub is_selected: &'a (dyn Fn(&Kernel) -> bool + Sync),
    /// Returns the names of the kernels that get an explanation. A kernel that it selects among all kernels must also
    /// be selected among those of its code object.
    pub select_names_to_explain: &'a (dyn Fn(&[&Kernel]) -> KernelNames + Sync),
    pub reads_lines: bool,
    pub explanation_detail: DetailLevel,
}

impl PressureCollector<'_> {
    pub fn collect_rows(
        &self,
        inputs: &[PathBuf],
        select: impl FnOnce(&mut Scan<ScanItem>),
    ) -> Result<Scan<PressureRow>> {
        let convert_saved_report = |saved: Scan<Kernel>| Scan {
            items: ScanItem::mark_unavailable(saved.items, SAVED_REPORT_REASON),
            problems: saved.problems,
            ..Scan::default()
        };
        let mut scan = self.options.scan_inputs(
            self.context,
            inputs,
            |binary, compilation| self.visit_binary(binary, compilation),
            convert_saved_report,
        )?;
        select(&mut scan);
        let Scan { mut items, mut problems, mut notes, binary_count } = scan;
        let names_to_explain =
            (self.select_names_to_explain)(&items.iter().map(ScanItem::get_kernel).collect::<Vec<_>>());

        let mut compiled: Vec<(Arc<Compilation>, Vec<Kernel>)> = Vec::new();
        for item in items.extract_if(.., |item| matches!(item, ScanItem::Compiled(..))) {
            match (item, compiled.last_mut()) {
                (ScanItem::Compiled(kernel, compilation), Some((last, kernels))) if Arc::ptr_eq(last, &compilation) => {
                    kernels.push(kernel)
                }
                (ScanItem::Compiled(kernel, compilation), _) => compiled.push((compilation, vec![kernel])),
                _ => {}
            }
        }
        if !compiled.is_empty() {
            items.splice(..0, self.measure_compiled(compiled, &names_to_explain, &mut notes)?);
        }

        let mut reported = HashSet::new();
        let rows = items.into_iter().filter_map(|item| match item {
            ScanItem::Measured(mut row) => {
                row.explanation.take_if(|_| !names_to_explain.contains(&row.kernel.name));
                row.source = excerpt::read_excerpts(&row, &mut notes);
                Some(row)
            }
            ScanItem::Unavailable(kernel, reason) if reported.insert((kernel.file.clone(), reason.clone())) => {
                problems.push(Problem::new(kernel.file, reason));
                None
            }
            _ => None,
        });
        Ok(Scan { items: rows.collect(), problems, notes, binary_count })
    }

    fn visit_binary(&self, binary: &Binary, compilation: Option<&Compilation>) -> Result<Vec<ScanItem>, ReadError> {
        let mut kernels = self.options.read_binary_kernels(binary, compilation)?;
        let Some(object) = binary.as_code_object() else {
            return Ok(ScanItem::mark_unavailable(kernels, NVIDIA_REASON));
        };
        let is_target_selected = self.options.targets.may_select(&object.target_id);
        let unselected: Vec<Kernel> =
            kernels.extract_if(.., |kernel| !is_target_selected || !(self.is_selected)(kernel)).collect();

        let mut items = match compilation.cloned().map(Arc::new) {
            Some(compilation) => {
                kernels.into_iter().map(|kernel| ScanItem::Compiled(kernel, compilation.clone())).collect()
            }
            None => {
                let names_to_explain = (self.select_names_to_explain)(&kernels.iter().collect::<Vec<_>>());
                let analyzer = if self.reads_lines {
                    PressureAnalyzer::new(object)
                } else {
                    PressureAnalyzer::new(object).without_lines()
                };
                let checksums =
                    (!names_to_explain.is_empty()).then(|| Arc::new(SourceChecksums::from_code_object(object)));
                self.measure_kernels(&analyzer, kernels, &names_to_explain, checksums)
            }
        };
        items.extend(unselected.into_iter().map(ScanItem::Unselected));
        Ok(items)
    }

    fn measure_kernels(
        &self,
        analyzer: &PressureAnalyzer,
        kernels: Vec<Kernel>,
        names_to_explain: &KernelNames,
        checksums: Option<Arc<SourceChecksums>>,
    ) -> Vec<ScanItem> {
        let get_detail = |kernel: &Kernel| {
            if names_to_explain.contains(&kernel.name) { self.explanation_detail } else { DetailLevel::Summary }
        };
        let results = analyzer.measure_kernels(&kernels, get_detail);
        let build_item = |(kernel, result): (Kernel, PressureResult)| match result {
            Ok((pressure, explanation)) => ScanItem::Measured(PressureRow {
                kernel,
                pressure,
                explanation,
                source: Vec::new(),
                checksums: checksums.clone(),
            }),
            Err(error) => ScanItem::Unavailable(kernel, error.to_string().into()),
        };
        kernels.into_iter().zip(results).map(build_item).collect()
    }

    /// Recompiles each source with line tables, and uses those to map the first build's instructions to source lines.
    fn measure_compiled(
        &self,
        compiled: Vec<(Arc<Compilation>, Vec<Kernel>)>,
        names_to_explain: &KernelNames,
        notes: &mut Vec<Problem>,
    ) -> Result<Vec<ScanItem>> {
        let build_debug_request = |(compilation, _): &(Arc<Compilation>, _)| {
            let flags = compilation.request.flags.iter().cloned().chain(["-gline-tables-only".into()]).collect();
            CompileRequest { compiler: Some(compilation.compiler), flags, ..compilation.request.clone() }
        };
        let debug_builds = CompileSession::new(self.context, &self.options.compile)
            .compile_quietly(compiled.iter().map(build_debug_request).collect())?;
        let mut items = Vec::new();
        for ((compilation, kernels), debug_build) in compiled.into_iter().zip(&debug_builds) {
            if let Err(error) = &debug_build.result {
                notes.push(sources::describe_failure(
                    &compilation,
                    format!("no source lines, as the build with line tables failed: {error}"),
                ));
            }
            let (Some(original), debug_build) = (parse_code_object(&compilation), parse_code_object(debug_build))
            else {
                continue;
            };
            items.extend(self.measure_kernels(
                &debug_build.iter().fold(PressureAnalyzer::new(&original), PressureAnalyzer::with_lines_from),
                kernels,
                names_to_explain,
                None,
            ));
        }
        Ok(items)
    }
}

fn parse_code_object(compilation: &Compilation) -> Option<CodeObject<'_>> {
    CodeObject::parse(&compilation.result.as_ref().ok()?.code).ok()
}
