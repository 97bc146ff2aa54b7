//! `compare`: compares the run-time build with the offline build, and finds the cause of any difference.

mod build;
mod candidates;
mod case;
mod data;
mod listing;
mod properties;
mod report;
mod search;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regscope_analysis::{Kernel, Problem, TargetId};
use regscope_rtc::Compiler;

use crate::context::Context;
use crate::devices::DeviceOptions;
use crate::error::{Error, Result};
use crate::filter::TargetFilter;
use crate::input::InputOptions;
use crate::launching::LaunchInput;
use crate::sharing::Audience;
use crate::sources;
use crate::sources::CompileRequest;
use build::Build;
use case::ComparisonCase;

pub use candidates::CandidateSetting;
pub use properties::Property;
pub use report::{CompareReport, Comparison, Effect, Experiment, Side};
pub use search::BuildDistance;

#[derive(Debug, Clone, Default)]
pub struct CompareOptions {
    /// A source, or a launch spec, with which results are compared too.
    pub path: PathBuf,
    pub input: InputOptions,
    pub device: DeviceOptions,
    /// Flags for the run-time compiler only.
    pub rtc_flags: Vec<String>,
    /// Flags for the offline compiler only; with `binary`, the flags that it is known to have been built with.
    pub offline_flags: Vec<String>,
    /// The ROCm toolchain of the run-time side only.
    pub rtc_rocm: Option<PathBuf>,
    /// The ROCm toolchain of the offline side only.
    pub offline_rocm: Option<PathBuf>,
    /// A prebuilt binary to use as the offline side.
    pub binary: Option<PathBuf>,
    /// Makes a difference between the builds a failed check.
    pub requires_equal: bool,
    /// Determines which flags the report may contain.
    pub audience: Audience,
}

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error("compare needs both compilers; omit --with")]
    SingleCompiler,
    #[error("{} contains no kernels{}; `regscope inspect` lists its contents", path.display(), target.as_ref().map(|target| format!(" for {target}")).unwrap_or_default())]
    NoKernelsInBinary { path: PathBuf, target: Option<TargetId> },
    #[error("cannot read {name}: {cause}")]
    UnreadableKernel { name: Arc<str>, cause: Box<Error> },
    #[error("the kernel has no code")]
    MissingCode,
    #[error("the code of the function at {address:#x} is truncated")]
    TruncatedCode { address: u64 },
}

pub fn compare_builds(context: &Context, options: &CompareOptions) -> Result<CompareReport> {
    let mut compile = options.input.compile.clone();
    if !compile.compilers.is_empty() && compile.list_compilers().len() < Compiler::ALL.len() {
        return Err(CompareError::SingleCompiler.into());
    }
    compile.compilers = vec![Compiler::Rtc];
    compile.infer_instances(&options.input.kernels);
    let mut launch_input = LaunchInput::open(context, &options.path, &compile, &options.device, options.input.launch)?;
    let prebuilt = options.binary.as_deref().map(|path| read_binary(path, &options.input.targets)).transpose()?;
    let targets = match &prebuilt {
        Some(builds) => builds.iter().flat_map(Build::get_target).collect::<BTreeSet<_>>().into_iter().collect(),
        None => options.input.targets.requested.clone(),
    };

    let sides = if prebuilt.is_some() { &Compiler::ALL[..1] } else { &Compiler::ALL };
    let matrix = launch_input.expand_matrix(&compile, &targets)?;
    let requests =
        matrix.iter().flat_map(|request| sides.iter().map(|&side| options.build_side_request(request, side)));
    let compilations = launch_input.session.compile(requests.collect())?;

    let mut report = CompareReport {
        comparisons: Vec::new(),
        problems: sources::collect_failures(&compilations),
        requires_equal: options.requires_equal,
    };
    for sides in compilations.chunks(sides.len()).filter(|sides| sides.iter().all(|side| side.result.is_ok())) {
        let result =
            ComparisonCase::new(&launch_input, sides, prebuilt.as_deref(), &options.offline_flags, &options.input)
                .and_then(|case| case.compare_kernels(&mut launch_input, &mut report));
        report.problems.extend(result.err().map(|error| Problem::new(sides[0].format_label(), error)));
    }
    report.redact_flags(options.audience);
    Ok(report)
}

impl CompareOptions {
    /// Returns `shared` with the flags and toolchain that are specific to `side`.
    fn build_side_request(&self, shared: &CompileRequest, side: Compiler) -> CompileRequest {
        let mut request = CompileRequest { compiler: Some(side), ..shared.clone() };
        let (flags, rocm) = match side {
            Compiler::Rtc => (&self.rtc_flags, &self.rtc_rocm),
            Compiler::Offline => (&self.offline_flags, &self.offline_rocm),
        };
        request.flags.extend_from_slice(flags);
        request.toolchain.rocm = rocm.clone().or(request.toolchain.rocm);
        request.toolchain.offline_compiler.take_if(|_| side == Compiler::Rtc);
        request
    }
}

/// Reads the code objects in `path` for the `requested` architectures, or for all if none is requested.
fn read_binary(path: &Path, requested: &TargetFilter) -> Result<Vec<Build>> {
    let mut scan = regscope_analysis::scan_path(path, |binary| {
        let kernels = Kernel::from_binary(binary)?;
        let is_requested = kernels.first().is_some_and(|kernel| requested.may_select(&kernel.get_target_id()));
        Ok(Vec::from_iter(is_requested.then(|| Build { code: binary.bytes.to_vec(), kernels })))
    });
    scan.problems.pop().map_or(Ok(()), Err)?;
    let present = scan.items.iter().flat_map(Build::get_target).collect();
    let (selected, missing) = requested.select_targets(&present);
    if !missing.is_empty() || selected.is_empty() {
        return Err(CompareError::NoKernelsInBinary {
            path: path.to_owned(),
            target: missing.first().copied().cloned(),
        }
        .into());
    }
    scan.items.retain(|build| build.get_target().is_some_and(|id| selected.contains(&id)));
    Ok(scan.items)
}
