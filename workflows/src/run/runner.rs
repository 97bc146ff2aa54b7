//! Selects, builds and launches a list of specs, for `run` and `verify`.

use std::path::Path;

use rayon::prelude::*;
use regscope_analysis::{Problem, ProblemKind, TargetId};
use regscope_launch::{LaunchMode, RunOptions, Spec, SpecData};
use regscope_rtc::Source;

use super::builds::{Build, Builder};
use super::save_plan::SavePlan;
use super::{LaunchOptions, RunReport, RunRow};
use crate::context::{Context, Stage};
use crate::devices::Devices;
use crate::error::{Error, Result};
use crate::launching::SkipReason;

/// When the buffers of specs are computed.
#[derive(Clone, Copy, PartialEq)]
pub enum Evaluation {
    /// Before each spec's first launch: one spec's buffers are in memory at a time, and its files are read after
    /// the specs before it have saved theirs.
    Lazy,
    /// In parallel, before any launch. For specs that are small and read no files.
    Eager,
}

pub struct SpecRunner<'a> {
    pub context: &'a Context,
    pub options: &'a LaunchOptions,
    pub devices: Devices,
    /// The targets that sources are compiled for.
    pub targets: Vec<TargetId>,
}

impl<'a> SpecRunner<'a> {
    pub fn new(context: &'a Context, options: &'a LaunchOptions) -> Result<Self> {
        let devices = Devices::open(context, &options.device, &options.compile.toolchain)?;
        let targets = match &options.targets.requested[..] {
            [] => devices.list_architectures(),
            requested => requested.to_vec(),
        };
        Ok(Self { context, options, devices, targets })
    }

    pub fn create_builder(&self, resolve_source: fn(&Path) -> Source) -> Builder<'_> {
        Builder {
            context: self.context,
            devices: &self.devices,
            options: &self.options.compile,
            targets: &self.targets,
            target_filter: &self.options.targets,
            resolve_source,
        }
    }

    /// Returns the `specs` whose kernel name or file stem matches `--kernel`.
    pub fn select_specs(&self, mut specs: Vec<Spec>) -> Result<Vec<Spec>> {
        let is_match = |pattern: &regscope_analysis::KernelPattern, spec: &Spec| {
            let stem = spec.path.file_stem().unwrap_or_default().to_string_lossy();
            pattern.matches(&spec.kernel, "") || pattern.matches(&stem, "")
        };
        let patterns = &self.options.kernels.patterns;
        if let Some(pattern) = patterns.iter().find(|pattern| !specs.iter().any(|spec| is_match(pattern, spec))) {
            return Err(Error::UnmatchedSpec(pattern.clone()));
        }
        specs.retain(|spec| patterns.is_empty() || patterns.iter().any(|pattern| is_match(pattern, spec)));
        Ok(specs)
    }

    /// Appends to `report` one row per build and mode, and a problem for each output that could not be saved.
    pub fn launch_builds(
        &self,
        builds: &[Build],
        block: Option<u32>,
        evaluation: Evaluation,
        report: &mut RunReport,
    ) -> Result<()> {
        let devices = &self.devices;
        let list_modes = || LaunchMode::ALL.into_iter().filter(|mode| self.options.modes.contains(mode));
        // The emulator skips the other modes.
        let can_run =
            |build: &Build, mode: LaunchMode| mode == LaunchMode::Direct || devices.find_gpu(&build.target).is_some();
        let mut save_plan = SavePlan::new(builds, |build| list_modes().filter(|&mode| can_run(build, mode)).collect())?;

        let progress = self.context.events.start_stage(Stage::Launching { build_count: builds.len() });
        let builds_by_spec: Vec<&[Build]> = builds.chunk_by(|a, b| std::ptr::eq(a.spec, b.spec)).collect();
        let evaluate_eagerly = |builds: &&[Build]| {
            let build = builds.iter().find(|build| evaluation == Evaluation::Eager && build.code.is_ok())?;
            Some(evaluate_spec(build.spec, &save_plan, &self.options.device.to_run_options()))
        };
        let evaluated: Vec<_> = builds_by_spec.par_iter().map(evaluate_eagerly).collect();
        for (builds_of_spec, mut data) in builds_by_spec.into_iter().zip(evaluated) {
            for (build, mode) in builds_of_spec
                .iter()
                .inspect(|_| progress.advance_step())
                .flat_map(|build| list_modes().map(move |mode| (build, mode)))
            {
                let device = devices.select_device(&build.target);
                let options =
                    RunOptions { mode, timed: mode == LaunchMode::Direct, ..self.options.device.to_run_options() };
                let options = block.map_or(options, |block| options.with_block(build.spec, block));
                let run = match (&build.code, &device) {
                    (Ok(code), Ok(device)) => {
                        match data.get_or_insert_with(|| evaluate_spec(build.spec, &save_plan, &options)) {
                            Ok(data) => build.spec.run_kernel(data, code.as_program(), *device, &options),
                            Err(reason) => reason.clone().into(),
                        }
                    }
                    (Err(reason), _) | (_, Err(reason)) => reason.clone().into(),
                };
                if let Err(error) = save_plan.save_outputs(build, mode, &run) {
                    report
                        .problems
                        .push(Problem::new(build.spec.path.to_string_lossy(), error).with_kind(ProblemKind::Io));
                }
                report.runs.push(RunRow::new(build, device.as_ref().ok().map(|device| device.get_info()), mode, run));
            }
        }
        Ok(())
    }
}

fn evaluate_spec(spec: &Spec, save_plan: &SavePlan, options: &RunOptions) -> Result<SpecData, SkipReason> {
    save_plan.check_inputs(spec)?;
    spec.evaluate_entries(options.timeout).map_err(|error| SkipReason::Evaluation(error.into()))
}
