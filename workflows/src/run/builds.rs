//! Compiles or loads the machine code for each launch spec.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use regscope_analysis::{BuildInfo, Kernel, TargetId, scan_path};
use regscope_launch::{CodeInput, Program, Spec};
use regscope_rtc::{Compiler, Source};

use crate::context::Context;
use crate::devices::{Devices, is_emulated};
use crate::error::{Error, Result};
use crate::filter::TargetFilter;
use crate::launching::{SkipReason, apply_spec};
use crate::sources::{CompileOptions, CompileRequest, CompileSession};

/// Enables the emulator to report the source line of a fault. It does not change the machine code.
const LINE_TABLES_FLAG: &str = "-gline-tables-only";

/// One spec for one architecture and compiler.
pub struct Build<'a> {
    pub spec: &'a Spec,
    pub target: TargetId,
    /// `None` if the spec has a `code_object`.
    pub compiler: Option<Compiler>,
    /// The values of `--sweep`.
    pub variant: Vec<String>,
    pub code: Result<MachineCode, SkipReason>,
}

#[derive(Default)]
pub struct MachineCode {
    bytes: Vec<u8>,
    symbols: BTreeMap<String, String>,
    pub build_info: Option<Arc<BuildInfo>>,
}

impl MachineCode {
    pub fn as_program(&self) -> Program<'_> {
        Program { code: &self.bytes, symbols: &self.symbols }
    }
}

pub struct Builder<'a> {
    pub context: &'a Context,
    pub devices: &'a Devices,
    pub options: &'a CompileOptions,
    /// The targets that sources are compiled for.
    pub targets: &'a [TargetId],
    /// The architecture filter for prebuilt code.
    pub target_filter: &'a TargetFilter,
    /// Resolves the source path of a spec.
    pub resolve_source: fn(&Path) -> Source,
}

impl Builder<'_> {
    /// Returns the builds in the order of `specs`. All requests are deduplicated and submitted to the compile pool in
    /// one batch.
    pub fn build_specs<'a>(&self, specs: &'a [Spec]) -> Result<Vec<Build<'a>>> {
        let mut builds = Vec::new();
        let mut requests = Vec::new();
        for spec in specs {
            match &spec.code {
                CodeInput::Object(path) => builds.extend(self.load_prebuilt(spec, path)?),
                CodeInput::Source(path) => {
                    for request in self.create_requests(spec, path)? {
                        let CompileRequest { target, compiler, variant, .. } = request.clone();
                        let runnable = self.check_runnable(spec, &target);
                        requests.extend(runnable.is_ok().then_some((builds.len(), request)));
                        let code = runnable.map(|()| MachineCode::default());
                        builds.push(Build { spec, target, compiler: compiler.or(Some(Compiler::Rtc)), variant, code });
                    }
                }
            }
        }
        let distinct = requests.iter().map(|(_, request)| request).unique().cloned().collect();
        let compilations = CompileSession::new(self.context, self.options).compile(distinct)?;
        let compilations_by_request: HashMap<&CompileRequest, _> =
            compilations.iter().map(|compilation| (&compilation.request, compilation)).collect();
        for (index, request) in &requests {
            let (compilation, build) = (compilations_by_request[request], &mut builds[*index]);
            build.compiler = Some(compilation.compiler);
            build.code = match &compilation.result {
                Ok(compiled) => Ok(MachineCode {
                    bytes: compiled.code.clone(),
                    symbols: compiled.symbols.clone(),
                    build_info: compilation.get_build_info().map(Arc::new),
                }),
                Err(error) => Err(SkipReason::Compile(error.clone())),
            };
        }
        Ok(builds)
    }

    fn check_runnable(&self, spec: &Spec, target: &TargetId) -> Result<(), SkipReason> {
        spec.check_requirements(target, self.devices.select_device(target)?.get_info()).map_err(SkipReason::Requirement)
    }

    fn create_requests(&self, spec: &Spec, path: &Path) -> Result<Vec<CompileRequest>> {
        if self.targets.is_empty() {
            return Err(Error::MissingTarget(path.to_owned()));
        }
        let requests =
            self.options.expand_matrix(self.context, &[path.into()], self.targets)?.into_iter().map(|mut request| {
                request.source = (self.resolve_source)(path);
                request = apply_spec(spec, request)?;
                if is_emulated(&request.target) && self.devices.find_gpu(&request.target).is_none() {
                    request.flags.insert(0, LINE_TABLES_FLAG.into());
                }
                Ok(request)
            });
        requests.collect()
    }

    /// Returns one build per selected target of the binary or container at `path`.
    fn load_prebuilt<'a>(&self, spec: &'a Spec, path: &Path) -> Result<Vec<Build<'a>>> {
        let scan_result = scan_path(path, |binary| {
            let target = Kernel::from_binary(binary)?
                .first()
                .map(Kernel::get_target_id)
                .filter(|target_id| self.target_filter.may_select(target_id));
            let find_kernel = || Program::from_code(binary.bytes).find_kernel(&spec.kernel);
            let build_kernel_binary =
                |kernel| KernelBinary { kernel, file: binary.file.clone(), bytes: binary.bytes.to_vec() };
            Ok(Vec::from_iter(
                target.map(|target| (target, find_kernel().map(build_kernel_binary).map_err(SkipReason::KernelLookup))),
            ))
        });
        if let Some(problem) = scan_result.problems.first() {
            return Err(Error::UnreadableCodeObject { spec: spec.path.clone(), problem: problem.clone() });
        }
        let mut by_target = scan_result.items.into_iter().into_group_map();
        let present = by_target.keys().cloned().collect();
        let (selected, missing) = self.target_filter.select_targets(&present);
        let available = selected
            .into_iter()
            .map(|target| (target, select_unique_code(by_target.remove(target).unwrap_or_default())));
        let unavailable = missing.into_iter().map(|requested| {
            (requested, Err(SkipReason::MissingCode { path: path.to_owned(), target: requested.clone() }))
        });
        let builds = available.chain(unavailable).map(|(target, bytes)| {
            let code = bytes.map(|bytes| MachineCode { bytes, ..MachineCode::default() });

            Build { spec, target: target.clone(), compiler: None, variant: Vec::new(), code }
        });
        Ok(builds.collect())
    }
}

/// A binary that contains the kernel of a spec.
struct KernelBinary {
    kernel: Kernel,
    file: Arc<str>,
    bytes: Vec<u8>,
}

/// Returns the code of the first of one target's `binaries` that contains the kernel. A library may repeat a kernel,
/// but different kernels of that name in two files, as in a Triton cache, are ambiguous and give an error.
fn select_unique_code(binaries: Vec<Result<KernelBinary, SkipReason>>) -> Result<Vec<u8>, SkipReason> {
    let (mut matches, mut reasons): (Vec<KernelBinary>, Vec<SkipReason>) = binaries.into_iter().partition_result();
    let Some(first) = matches.first() else { return Err(reasons.pop().expect("a selected target has a binary")) };
    let get_resources = |KernelBinary { kernel, .. }: &KernelBinary| (kernel.code_bytes, kernel.vgprs, kernel.sgprs);
    match matches.iter().find(|other| other.file != first.file && get_resources(other) != get_resources(first)) {
        Some(other) => Err(SkipReason::AmbiguousKernel {
            files: [first.file.clone(), other.file.clone()],
            name: first.kernel.name.clone(),
        }),
        None => Ok(matches.swap_remove(0).bytes),
    }
}
