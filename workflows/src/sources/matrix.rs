//! The build matrix: the product of sources, sweep values, architectures and compilers.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use regscope_analysis::{BuildInfo, TargetId};
use regscope_rtc::flags::WAVE_SIZE_MACROS;
use regscope_rtc::{CompiledObject, Compiler, Source, database};

use super::{CompileOptions, ToolchainOptions, is_database};
use crate::context::Context;
use crate::devices::{DeviceOptions, Devices};
use crate::error::{Error, Result};

/// Far above any real sweep, so that a typo in `--sweep` fails at once.
const MAX_COMPILATIONS: usize = 100_000;

/// One entry of the build matrix.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CompileRequest {
    pub source: Source,
    pub target: TargetId,
    /// `None` selects the run-time compiler, with a fallback to the offline compiler if it rejects the source.
    pub compiler: Option<Compiler>,
    pub toolchain: ToolchainOptions,
    pub flags: Vec<String>,
    pub instances: Vec<String>,
    /// Base directory of relative paths in `flags`; `None` is the current directory.
    pub directory: Option<PathBuf>,
    /// Settings that distinguish this request from others with the same source, architecture and compiler, such as
    /// `TILE=16`.
    pub variant: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Compilation {
    pub request: CompileRequest,
    /// The compiler that produced `result`.
    pub compiler: Compiler,
    pub result: Result<CompiledObject, regscope_rtc::Error>,
}

impl Compilation {
    /// Such as `gemm.hip [gfx942, rtc, TILE=16]`.
    pub fn format_label(&self) -> String {
        let CompileRequest { source, target, variant, .. } = &self.request;
        let parts = [&[target.to_string(), self.compiler.to_string()], &variant[..]].concat();
        format!("{} [{}]", source.get_name().display(), parts.join(", "))
    }

    /// How the kernels of this compilation were built; `None` if it failed.
    pub fn get_build_info(&self) -> Option<BuildInfo> {
        let record = &self.result.as_ref().ok()?.record;
        Some(BuildInfo {
            compiler: self.compiler.to_string(),
            version: record.to_string(),
            // The macros that regscope adds affect code generation, so they are recorded with the user's flags.
            flags: record
                .added_flags
                .iter()
                .filter(|flag| flag.contains(WAVE_SIZE_MACROS[0]))
                .chain(&record.flags)
                .cloned()
                .collect(),
            environment_flags: record.environment_flags.clone(),
            variant: self.request.variant.join(" "),
        })
    }
}

impl CompileOptions {
    /// A request with these options' flags, instances and toolchain.
    pub(crate) fn create_request(
        &self,
        source: Source,
        target: TargetId,
        compiler: Option<Compiler>,
    ) -> CompileRequest {
        CompileRequest {
            source,
            target,
            compiler,
            toolchain: self.toolchain.clone(),
            flags: self.to_compiler_flags(),
            instances: self.instances.clone(),
            directory: None,
            variant: Vec::new(),
        }
    }

    /// The values of [`CompileRequest::compiler`]: the compilers of `--with`, or the default.
    pub(crate) fn list_compilers(&self) -> Vec<Option<Compiler>> {
        match &self.compilers[..] {
            [] => vec![self.toolchain.offline_compiler.as_ref().map(|_| Compiler::Offline)],
            named => Compiler::ALL.into_iter().filter(|compiler| named.contains(compiler)).map(Some).collect(),
        }
    }

    /// Every request for `paths`. If `targets` is empty, a source is built for the installed GPUs, and a database entry
    /// for its own targets.
    pub(crate) fn expand_matrix(
        &self,
        context: &Context,
        paths: &[PathBuf],
        targets: &[TargetId],
    ) -> Result<Vec<CompileRequest>> {
        let (mut bases, mut effective_targets) = (Vec::new(), targets.to_vec());
        for path in paths {
            if is_database(path) {
                bases.extend(self.read_database_requests(path, targets)?);
            } else {
                if effective_targets.is_empty() {
                    effective_targets =
                        Devices::open(context, &DeviceOptions::default(), &self.toolchain)?.list_architectures();
                }
                if effective_targets.is_empty() {
                    return Err(Error::MissingTarget(path.clone()));
                }
                let source = Source::File(path.clone());
                bases.extend(
                    effective_targets.iter().map(|target| self.create_request(source.clone(), target.clone(), None)),
                );
            }
        }
        self.distribute_instances(&mut bases);
        let compilation_count = self.count_sweep_points().saturating_mul(bases.len());
        if compilation_count > MAX_COMPILATIONS {
            return Err(Error::TooManyCompilations { count: compilation_count, limit: MAX_COMPILATIONS });
        }

        let mut requests = Vec::new();
        for variant in self.list_sweep_points() {
            for base in &bases {
                let defines = variant.iter().map(|definition| format!("-D{definition}"));
                let flags: Vec<_> = base.flags.iter().cloned().chain(defines).collect();
                requests.extend(self.list_compilers().into_iter().map(|compiler| CompileRequest {
                    compiler: compiler.or(base.compiler),
                    flags: flags.clone(),
                    variant: variant.clone(),
                    ..base.clone()
                }));
            }
        }
        Ok(requests.into_iter().unique().collect())
    }

    /// The flags in a compilation database are for the offline compiler, so that is the default.
    fn read_database_requests(&self, path: &Path, targets: &[TargetId]) -> Result<Vec<CompileRequest>> {
        let commands = database::read_commands(path)?;
        if commands.is_empty() {
            return Err(Error::EmptyDatabase(path.to_owned()));
        }
        let mut requests = Vec::new();
        for command in commands {
            let targets = match targets {
                [] => command.targets.iter().map(|name| name.parse()).collect::<Result<_, _>>()?,
                named => named.to_vec(),
            };
            if targets.is_empty() {
                return Err(Error::MissingTarget(command.file));
            }
            requests.extend(targets.into_iter().map(|target| CompileRequest {
                flags: [command.flags.clone(), self.to_compiler_flags()].concat(),
                directory: Some(command.directory.clone()),
                ..self.create_request(Source::File(command.file.clone()), target, Some(Compiler::Offline))
            }));
        }
        Ok(requests)
    }

    /// Assigns each instance to the sources that mention its template, or to all if none does.
    fn distribute_instances(&self, requests: &mut [CompileRequest]) {
        for instance in &self.instances {
            let qualified = instance.split('<').next().unwrap_or_default();
            let template = qualified.rsplit([':', '&']).next().unwrap_or_default().trim();
            let mentions_template = |request: &CompileRequest| {
                let text = request.source.read_text().unwrap_or_default();
                text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == template)
            };
            if requests.iter().any(mentions_template) {
                for request in requests.iter_mut().filter(|request| !mentions_template(request)) {
                    request.instances.retain(|other| other != instance);
                }
            }
        }
    }
}
