//! The input of `compare` and `tune`: a source, or a launch spec that names one, with its compile session and devices.

use std::path::{Path, PathBuf};

use regscope_analysis::{Kernel, LaunchShape, TargetId, parse_kernels, strip_parameters};
use regscope_launch::{CodeInput, Program, RunOptions, RunResult, Spec, SpecData};
use regscope_rtc::CompiledObject;

use super::{LaunchResult, Outcome, apply_launch_flags, apply_spec};
use crate::context::Context;
use crate::devices::{DeviceOptions, Devices};
use crate::error::{Error, Result};
use crate::filter::KernelFilter;
use crate::sources;
use crate::sources::{CompileOptions, CompileRequest, CompileSession};

pub struct LaunchInput {
    pub context: Context,
    source: PathBuf,
    /// The spec, with the devices that it may run on.
    launching: Option<(Spec, SpecData, Devices)>,
    pub run_options: RunOptions<'static>,
    pub session: CompileSession,
}

impl LaunchInput {
    /// `shape` overrides the spec's launch.
    pub fn open(
        context: &Context,
        path: &Path,
        compile: &CompileOptions,
        device: &DeviceOptions,
        shape: LaunchShape,
    ) -> Result<Self> {
        let mut run_options = RunOptions { timed: true, ..device.to_run_options() };
        let (source, launching) = if sources::is_source(path) {
            (path.to_owned(), None)
        } else {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
                return Err(Error::NotSourceOrSpec(path.to_owned()));
            }
            let mut spec = Spec::from_path(path)?;
            apply_launch_flags(&mut spec, shape)?;
            run_options = shape.block.map_or(run_options, |block| run_options.with_block(&spec, block));
            let CodeInput::Source(source) = spec.code.clone() else {
                return Err(Error::SpecWithoutSource(path.to_owned()));
            };
            let data = spec.evaluate_entries(run_options.timeout)?;
            (source, Some((spec, data, Devices::open(context, device, &compile.toolchain)?)))
        };
        Ok(Self {
            context: context.clone(),
            source,
            launching,
            run_options,
            session: CompileSession::new(context, compile),
        })
    }

    pub fn get_spec(&self) -> Option<&Spec> {
        self.launching.as_ref().map(|(spec, ..)| spec)
    }

    /// The matrix of the source, with the spec's flags and instances.
    pub fn expand_matrix(&self, options: &CompileOptions, targets: &[TargetId]) -> Result<Vec<CompileRequest>> {
        let requests = options.expand_matrix(&self.context, std::slice::from_ref(&self.source), targets)?;
        match self.get_spec() {
            Some(spec) => requests.into_iter().map(|request| apply_spec(spec, request)).collect(),
            None => Ok(requests),
        }
    }

    /// Every kernel of a build.
    pub fn read_kernels(&self, compiled: &CompiledObject) -> Result<Vec<Kernel>> {
        Ok(parse_kernels(&self.source.to_string_lossy(), &compiled.code)?)
    }

    /// The spec's kernel, or with no spec those that `filter` selects.
    pub fn select_kernels(&self, compiled: &CompiledObject, filter: &KernelFilter) -> Result<Vec<Kernel>> {
        let mut kernels = self.read_kernels(compiled)?;
        if let Some(spec) = self.get_spec() {
            let named = to_program(compiled).find_kernel(&spec.kernel).map_err(Error::KernelLookup)?;
            kernels.retain(|kernel| kernel.symbol == named.symbol);
        }
        if kernels.is_empty() {
            return Err(Error::NoKernels);
        }
        filter
            .retain_matching(&mut kernels, |kernel| kernel)
            .map_err(|pattern| Error::UnmatchedKernel(pattern.clone()))?;
        Ok(kernels)
    }

    /// `requested`, with each missing value taken from the spec.
    pub fn resolve_shape(&self, requested: LaunchShape) -> LaunchShape {
        LaunchShape {
            block: requested.block.or(self.get_spec().map(Spec::get_block_size)),
            dynamic_lds_bytes: requested.dynamic_lds_bytes.or(self.get_spec().map(|spec| spec.dynamic_lds)),
        }
    }

    /// Launches and checks the spec, if there is one.
    pub fn launch(
        &self,
        program: Program,
        target: &TargetId,
        options: &RunOptions,
    ) -> Option<(RunResult, LaunchResult)> {
        let (spec, data, devices) = self.launching.as_ref()?;
        let device = devices.select_device(target);
        let run = device.clone().map_or_else(RunResult::from, |device| spec.run_kernel(data, program, device, options));
        let launched = LaunchResult {
            outcome: Outcome::new(run.status, run.reason.clone(), run.findings.clone()),
            device: device.ok().map(|device| device.get_info().to_string()),
            values_checked: run.checked_count,
            kernel_time: run.timing,
        };
        Some((run, launched))
    }
}

pub fn to_program(compiled: &CompiledObject) -> Program<'_> {
    Program { code: &compiled.code, symbols: &compiled.symbols }
}

/// The same kernel in another build. Its symbol can differ, since compilers do not agree on what `uint64_t` is.
pub fn find_counterpart<'a>(kernels: &'a [Kernel], kernel: &Kernel) -> Option<&'a Kernel> {
    let mut same_name =
        kernels.iter().filter(|candidate| strip_parameters(&candidate.name) == strip_parameters(&kernel.name));
    let by_name = same_name.next().filter(|_| same_name.next().is_none());
    kernels.iter().find(|candidate| candidate.symbol == kernel.symbol).or(by_name)
}
