//! The sweep over one source on one architecture.
//!
//! It has two rounds. The first compiles the Cartesian product of flag sets and first launch bounds. The second adds to
//! each of those a second launch bound for each of the next `OCCUPANCY_STEP_COUNT` occupancy steps that fewer registers
//! would reach, since no other value changes the code. A launch bound is set on all kernels of the source at once, so
//! the kernels share compilations. If device functions are not inlined, the bounds of all their callers determine their
//! register usage, so the bound is set on one kernel only.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use regscope_analysis::occupancy::Demand;
use regscope_analysis::{
    CodeObject, Kernel, LaunchShape, Occupancy, OccupancyBoundUnit, get_base_name, strip_parameters,
};
use regscope_launch::RunOptions;
use regscope_rtc::CompiledObject;

use super::blocks::{BlockSizes, choose_block_sizes};
use super::{Candidate, MAX_CONFIGS, Ranking, Sweep, SweepAxes, TuneError, TuningConfig, rank};
use crate::context::Stage;
use crate::error::{Error, Result};
use crate::filter::KernelFilter;
use crate::launching::{LaunchInput, Verdict, find_counterpart, to_program};
use crate::sharing::SharedSources;
use crate::sources::{Compilation, CompileRequest};

const OCCUPANCY_STEP_COUNT: usize = 3;

pub fn format_define_flags(definitions: &[String]) -> impl Iterator<Item = String> {
    definitions.iter().map(|definition| format!("-D{definition}"))
}

/// Sweeps each kernel that `filter` selects. `cell` is the build of the unmodified source, and `defines` holds one list
/// of macro definitions per combination of `--sweep` values.
pub fn sweep_kernels(
    launch_input: &mut LaunchInput,
    compilation: &Compilation,
    filter: &KernelFilter,
    axes: &SweepAxes,
    defines: &[Vec<String>],
) -> Result<Vec<Sweep>> {
    let original_build = compilation.result.as_ref().map_err(Clone::clone)?;
    let kernels = launch_input.select_kernels(original_build, filter)?;
    let base_request = CompileRequest { compiler: Some(compilation.compiler), ..compilation.request.clone() };
    let builds = HashMap::from([(base_request.clone(), Ok(original_build.clone()))]);
    let mut sweeper = Sweeper { launch_input, base_request, original_build, axes, defines, builds };
    kernels.iter().map(|kernel| sweeper.sweep_kernel(kernel)).collect()
}

struct Sweeper<'a> {
    launch_input: &'a mut LaunchInput,
    base_request: CompileRequest,
    original_build: &'a CompiledObject,
    axes: &'a SweepAxes,
    defines: &'a [Vec<String>],
    builds: HashMap<CompileRequest, Result<CompiledObject, regscope_rtc::Error>>,
}

/// A configuration, and the block size at which it is evaluated.
type SweepPoint = (TuningConfig, u32);

impl Sweeper<'_> {
    fn sweep_kernel(&mut self, kernel: &Kernel) -> Result<Sweep> {
        let original_block =
            self.launch_input.resolve_shape(LaunchShape::default()).block.unwrap_or_else(|| kernel.get_default_block());
        let BlockSizes { sizes: blocks, note } = choose_block_sizes(
            &self.axes.blocks,
            original_block,
            kernel,
            &self.original_build.code,
            self.launch_input.get_spec(),
        )?;
        let mut points = vec![(TuningConfig::default(), original_block)];
        for flags in self.list_flag_sets(kernel)? {
            for &block in &blocks {
                let bounds = if self.axes.bounds.is_empty() { &[block] } else { &self.axes.bounds[..] };
                let original_bound = kernel.max_block.is_none_or(|bound| block <= bound).then_some(None);
                for bound in
                    original_bound.into_iter().chain(bounds.iter().filter(|&&bound| block <= bound).copied().map(Some))
                {
                    let point = (TuningConfig { bound, min_occupancy: None, flags: flags.clone() }, block);
                    points.extend(Some(point).filter(|point| *point != (TuningConfig::default(), original_block)));
                }
            }
        }
        if points.len() > MAX_CONFIGS {
            return Err(TuneError::TooManyConfigs.into());
        }

        let mut sweep = Sweep {
            kernel: kernel.name.to_string(),
            arch: self.base_request.target.to_string(),
            compiler: self.original_build.record.clone(),
            ranking: Ranking::Static,
            candidates: Vec::new(),
            not_compiled: Vec::new(),
            note,
        };
        self.evaluate_points(kernel, points, &mut sweep)?;
        let bounded = sweep.candidates.iter().filter(|candidate| candidate.config.bound.is_some());
        let second_round = bounded.flat_map(|candidate| {
            let min_occupancies = if self.axes.waves.is_empty() {
                list_next_occupancy_bounds(&candidate.kernel, candidate.block)
            } else {
                self.axes.waves.clone()
            };
            min_occupancies.into_iter().map(|min_occupancy| {
                (TuningConfig { min_occupancy: Some(min_occupancy), ..candidate.config.clone() }, candidate.block)
            })
        });
        self.evaluate_points(kernel, second_round.collect(), &mut sweep)?;

        sweep.candidates[0].is_original = true;
        if rank::rank_candidates(&mut sweep.candidates, &blocks) {
            sweep.ranking = Ranking::Measured;
        }
        Ok(sweep)
    }

    /// Returns the Cartesian product of the `--sweep` values, the `--try-flags` values (or none) and the wave sizes.
    fn list_flag_sets(&self, kernel: &Kernel) -> Result<Vec<Vec<String>>> {
        let is_supported =
            |&size: &u32| kernel.get_target().is_some_and(|target| target.get_limits(size, false).is_some());
        if let Some(&wave_size) = self.axes.wave_sizes.iter().find(|size| !is_supported(size)) {
            return Err(TuneError::UnsupportedWaveSize { arch: kernel.arch.clone(), wave_size }.into());
        }
        let mut sizes: Vec<_> = kernel
            .wave_size
            .into_iter()
            .chain([32, 64].into_iter().filter(|&size| Some(size) != kernel.wave_size && is_supported(&size)))
            .collect();
        sizes.retain(|size| self.axes.wave_sizes.is_empty() || self.axes.wave_sizes.contains(size));
        let get_wave_size_flag = |size| match size {
            _ if Some(size) == kernel.wave_size => None,
            64 => Some("-mwavefrontsize64".to_owned()),
            _ => Some("-mno-wavefrontsize64".to_owned()),
        };

        let mut flag_sets = Vec::new();
        for definitions in self.defines {
            for extra_flags in [&[][..]].into_iter().chain(self.axes.flag_sets.iter().map(Vec::as_slice)) {
                let build_flag_set = |size| {
                    format_define_flags(definitions)
                        .chain(extra_flags.iter().cloned())
                        .chain(get_wave_size_flag(size))
                        .collect()
                };
                flag_sets.extend(sizes.iter().copied().map(build_flag_set));
            }
        }
        Ok(flag_sets)
    }

    fn compile_missing(&mut self, requests: &[CompileRequest]) -> Result<()> {
        let missing: Vec<_> =
            requests.iter().filter(|&request| !self.builds.contains_key(request)).unique().cloned().collect();
        let results = self
            .launch_input
            .session
            .compile_quietly(missing.clone())?
            .into_iter()
            .map(|compilation| compilation.result);
        self.builds.extend(missing.into_iter().zip(results));
        Ok(())
    }

    /// Compiles the `points` that are not yet compiled, launches each if there is a spec, and appends it to `sweep`.
    fn evaluate_points(&mut self, original_kernel: &Kernel, points: Vec<SweepPoint>, sweep: &mut Sweep) -> Result<()> {
        let mut requests =
            points.iter().map(|(config, _)| config.build_request(&self.base_request)).collect::<Result<Vec<_>>>()?;
        self.compile_missing(&requests)?;
        let mut other_kernels = self.launch_input.read_kernels(self.original_build)?;
        other_kernels.retain(|other| !shares_declaration(other, original_kernel));
        let mut isolated_requests = HashSet::new();
        for ((config, _), request) in points.iter().zip(&mut requests) {
            if config.bound.is_some()
                && !other_kernels.is_empty()
                && self.builds[request].as_ref().is_ok_and(has_device_functions)
            {
                *request = config.build_isolated_request(&self.base_request, original_kernel)?;
                isolated_requests.insert(request.clone());
            }
        }
        self.compile_missing(&requests)?;
        let progress =
            self.launch_input.context.events.start_stage(Stage::Checking { candidate_count: requests.len() });
        for ((config, block), request) in points.into_iter().zip(&requests).inspect(|_| progress.advance_step()) {
            let result =
                self.builds[request].as_ref().map_err(|error| Error::from(error.clone())).and_then(|compiled| {
                    let kernels = self.launch_input.read_kernels(compiled)?;
                    let kernel = find_counterpart(&kernels, original_kernel).ok_or(TuneError::MissingKernel)?;
                    let keeps_bound = |other: &Kernel| {
                        find_counterpart(&kernels, other).is_none_or(|rebuilt| rebuilt.max_block == other.max_block)
                    };
                    let is_isolated = || kernel.max_block == config.bound && other_kernels.iter().all(keeps_bound);
                    if isolated_requests.contains(request) && !is_isolated() {
                        return Err(TuneError::BoundNotIsolated.into());
                    }
                    Ok((compiled, kernel.clone()))
                });
            let (compiled, mut kernel) = match result {
                Ok(candidate_build) => candidate_build,
                Err(error) => {
                    let words = config.format_attribute().into_iter().chain(config.flags);
                    let error =
                        SharedSources::from_source(self.base_request.source.get_name()).redact_log(&error.to_string());
                    let cause = error.lines().find(|line| line.contains("error")).unwrap_or(&error);
                    sweep.not_compiled.push(format!("{}: {cause}", words.collect::<Vec<_>>().join(" ")));
                    continue;
                }
            };
            let shape = LaunchShape { block: Some(block), dynamic_lds_bytes: self.axes.dynamic_lds };
            kernel.update_occupancy(self.launch_input.resolve_shape(shape));
            let run = self.launch_input.get_spec().and_then(|spec| {
                // The expected values must not come from a reference kernel that the candidate's flags have changed.
                let reference = Some(to_program(self.original_build));
                let options = RunOptions { reference, checks_registers: false, ..self.launch_input.run_options };
                Some(
                    self.launch_input
                        .launch(to_program(compiled), &self.base_request.target, &options.with_block(spec, block))?
                        .1,
                )
            });
            if run.as_ref().is_some_and(|run| run.outcome.status == Verdict::Unchecked) {
                return Err(TuneError::UncheckedSpec.into());
            }
            let attribute = config.format_attribute();
            sweep.candidates.push(Candidate {
                config,
                attribute,
                block,
                is_original: false,
                is_recommended: false,
                kernel,
                run,
            });
        }
        Ok(())
    }
}

/// Whether `a` and `b` are the same kernel, or instances of the same template.
fn shares_declaration(a: &Kernel, b: &Kernel) -> bool {
    a.symbol == b.symbol || strip_parameters(&a.name).ends_with('>') && get_base_name(&a.name) == get_base_name(&b.name)
}

/// Whether `built` contains non-inlined device functions. False for a cubin: ptxas copies them into each kernel.
fn has_device_functions(compiled: &CompiledObject) -> bool {
    CodeObject::parse(&compiled.code).is_ok_and(|object| object.has_device_functions() == Ok(true))
}

/// Returns the values of the second launch bound that request the next occupancy steps.
fn list_next_occupancy_bounds(kernel: &Kernel, block: u32) -> Vec<u32> {
    let (Some(target), Some(demand)) = (kernel.get_target(), kernel.get_demand(block)) else { return Vec::new() };
    let get_second_bound = |occupancy: Occupancy| match kernel.get_vendor().get_info().occupancy_bound_unit {
        OccupancyBoundUnit::WavesPerSimd => occupancy.waves_per_simd.ceil() as u32,
        OccupancyBoundUnit::WorkgroupsPerSm => occupancy.workgroups,
    };
    let reachable = (1..=demand.vgprs).rev().filter_map(|vgprs| Occupancy::of(target, Demand { vgprs, ..demand }));
    let mut steps: Vec<_> = reachable.map(get_second_bound).collect();
    steps.dedup();
    steps.into_iter().skip(1).take(OCCUPANCY_STEP_COUNT).collect()
}
