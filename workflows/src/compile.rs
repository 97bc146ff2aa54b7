//! `compile`: writes one code object per entry of the build matrix.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regscope_analysis::{Problem, TargetId, parse_kernels, write_atomically};
use regscope_rtc::{CompiledObject, CompilerRecord, Diagnostic};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::filter::TargetFilter;
use crate::sharing::SharedSources;
use crate::sources::{Compilation, CompileOptions, CompileRequest, CompileSession};
use crate::status::CommandReport;
use crate::{input, sources};

/// Reserves space for a numeric suffix and an extension within the 255-byte limit on file names.
const MAX_STEM_BYTES: usize = 200;

#[derive(Debug, Clone, Default)]
pub struct CompileFilesOptions {
    /// Source files, or a `compile_commands.json`.
    pub sources: Vec<PathBuf>,
    pub output_directory: PathBuf,
    pub targets: TargetFilter,
    pub compile: CompileOptions,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct CompileReport {
    pub objects: Vec<ObjectFile>,
    /// The compilers' distinct errors, warnings and notes whose location is in a source. Those of headers are omitted, as they may quote text that is not shared.
    pub diagnostics: Vec<Diagnostic>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize, JsonSchema)]
pub struct ObjectFile {
    pub file: String,
    pub source: String,
    #[serde(flatten)]
    pub target: TargetId,
    pub variant: Vec<String>,
    pub kernels: usize,
    pub compiler: CompilerRecord,
    pub cached: bool,
}

impl CommandReport for CompileReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }
}

pub fn compile_files(context: &Context, options: &CompileFilesOptions) -> Result<CompileReport> {
    input::require_inputs(&options.sources)?;
    if let Some(other) = options.sources.iter().find(|path| !sources::is_source(path)) {
        return Err(Error::NotSource(other.clone()));
    }
    let requests = options.compile.expand_matrix(context, &options.sources, &options.targets.requested)?;
    let directory = &options.output_directory;
    fs::create_dir_all(directory).map_err(Error::from_io("create the directory", directory))?;
    let requests = requests.into_iter().flat_map(split_by_instance).collect();
    let compilations = CompileSession::new(context, &options.compile).compile(requests)?;

    let mut report = CompileReport {
        objects: Vec::new(),
        diagnostics: collect_diagnostics(&compilations),
        problems: sources::collect_failures(&compilations),
    };
    for (compilation, name) in compilations.iter().zip(generate_file_names(&compilations)) {
        let Ok(compiled) = &compilation.result else { continue };
        let result = write_object(compilation, compiled, &directory.join(name)).and_then(|object| {
            let has_kernels = object.kernels > 0;
            report.objects.push(object);
            if has_kernels { Ok(()) } else { Err(Error::NoKernels) }
        });
        report.problems.extend(result.err().map(|error| Problem::new(compilation.format_label(), error)));
    }
    Ok(report)
}

fn collect_diagnostics(compilations: &[Compilation]) -> Vec<Diagnostic> {
    let shared_diagnostics = compilations.iter().flat_map(|Compilation { request, result, .. }| {
        let shared = SharedSources::from_source(request.source.get_name());
        let diagnostics =
            result.as_ref().map_or_else(|error| error.get_diagnostics(), |compiled| &compiled.diagnostics);
        diagnostics.iter().filter(move |diagnostic| {
            diagnostic.location.as_ref().is_some_and(|location| shared.contains_file(Path::new(&*location.file)))
        })
    });
    shared_diagnostics.unique_by(|diagnostic| (&diagnostic.location, &diagnostic.details.message)).cloned().collect()
}

fn write_object(compilation: &Compilation, compiled: &CompiledObject, path: &Path) -> Result<ObjectFile> {
    write_atomically(path, &compiled.code).map_err(Error::from_io("write", path))?;
    let CompileRequest { source, target, variant, .. } = compilation.request.clone();
    Ok(ObjectFile {
        file: path.display().to_string(),
        source: source.get_name().display().to_string(),
        target,
        variant,
        kernels: parse_kernels(&compilation.format_label(), &compiled.code)?.len(),
        compiler: compiled.record.clone(),
        cached: compiled.is_cached,
    })
}

fn split_by_instance(request: CompileRequest) -> Vec<CompileRequest> {
    let build_request = |instance: &String| CompileRequest {
        instances: vec![instance.clone()],
        variant: [std::slice::from_ref(instance), &request.variant].concat(),
        ..request.clone()
    };
    if request.instances.is_empty() { vec![request] } else { request.instances.iter().map(build_request).collect() }
}

/// Generates a name such as `gemm.gfx942.rtc.gemm_float.TILE=16.hsaco` for each of `compilations`. The names are unique, even
/// on a case-insensitive file system.
fn generate_file_names(compilations: &[Compilation]) -> Vec<String> {
    let sources: BTreeSet<&Path> =
        compilations.iter().map(|compilation| compilation.request.source.get_name()).collect();
    let mut used_stems = HashSet::new();
    let generate_name = |Compilation { request, compiler, .. }: &Compilation| {
        let source = get_unique_name(request.source.get_name(), &sources);
        let parts = [&[source, request.target.to_string(), compiler.to_string()], &request.variant[..]].concat();
        let mut stem = parts.iter().map(|part| sanitize_name(part)).collect::<Vec<_>>().join(".");
        stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
        let mut stems = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}.{number}")));
        let stem = stems.find(|stem| used_stems.insert(stem.to_lowercase())).unwrap_or_default();
        format!("{stem}.{}", request.target.get_vendor().get_info().binary_format.get_extension())
    };
    compilations.iter().map(generate_name).collect()
}

/// Returns the file stem of `path` or, if another of `sources` has the same stem, the shortest unique suffix of `path`.
fn get_unique_name(path: &Path, sources: &BTreeSet<&Path>) -> String {
    let conflicting_paths: Vec<_> =
        sources.iter().filter(|other| **other != path && other.file_stem() == path.file_stem()).collect();
    if conflicting_paths.is_empty() {
        return path.file_stem().unwrap_or_default().display().to_string();
    }
    let mut suffixes = path.ancestors().filter_map(|directory| path.strip_prefix(directory).ok());
    suffixes
        .find(|suffix| !conflicting_paths.iter().any(|other| other.ends_with(suffix)))
        .unwrap_or(path)
        .display()
        .to_string()
}

/// Replaces the characters of `text` that would require shell quoting with `_`.
fn sanitize_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-+=".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
