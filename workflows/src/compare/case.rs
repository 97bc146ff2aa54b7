//! Compares the kernels of one source on one architecture, and runs the experiments that identify the causes.

use std::collections::HashMap;

use regscope_analysis::{Kernel, LaunchShape, Problem};
use regscope_launch::Program;
use regscope_rtc::{CompiledObject, Compiler};

use super::build::{Build, KernelSnapshot};
use super::listing::Listing;
use super::search::{CandidateSet, SearchResult};
use super::{
    BuildDistance, CandidateSetting, CompareReport, Comparison, Effect, Experiment, Side, candidates, properties,
    search,
};
use crate::error::Result;
use crate::input::InputOptions;
use crate::launching::{LaunchInput, find_counterpart, to_program};
use crate::sources::{Compilation, CompileRequest};

pub struct ComparisonCase<'a> {
    /// The run-time request, followed by the offline request unless the offline side is a prebuilt binary.
    requests: Vec<&'a CompileRequest>,
    compiler_outputs: Vec<&'a CompiledObject>,
    pairs: Vec<[KernelSnapshot; 2]>,
    unpaired: Vec<Problem>,
    candidates: Vec<CandidateSetting>,
    shape: LaunchShape,
    /// The build of each experiment, shared by all kernels; `None` if it did not compile.
    recompiled: HashMap<(Compiler, CandidateSet), Option<CompiledObject>>,
}

impl<'a> ComparisonCase<'a> {
    /// `offline_flags` are the flags that the user states `prebuilt` was compiled with.
    pub fn new(
        launch_input: &LaunchInput,
        compilations: &'a [Compilation],
        prebuilt: Option<&[Build]>,
        offline_flags: &[String],
        input: &InputOptions,
    ) -> Result<Self> {
        let requests: Vec<_> = compilations.iter().map(|compilation| &compilation.request).collect();
        let compiler_outputs: Vec<_> = compilations.iter().flat_map(|compilation| &compilation.result).collect();
        let shape = launch_input.resolve_shape(input.launch);
        let rtc = to_program(compiler_outputs[0]);

        let kernels = launch_input.select_kernels(compiler_outputs[0], &input.kernels)?;

        let read_build = |compiled: &&CompiledObject| {
            launch_input.read_kernels(compiled).map(|kernels| Build { code: compiled.code.clone(), kernels })
        };
        let compiled = compiler_outputs.get(1).map(read_build).transpose()?;
        let is_for_target = |build: &&Build| build.get_target().as_ref() == Some(&requests[0].target);
        let offline: Vec<_> = compiled.iter().chain(prebuilt.into_iter().flatten().filter(is_for_target)).collect();
        let symbols = &compiler_outputs[compiler_outputs.len() - 1].symbols;

        let (mut pairs, mut unpaired) = (Vec::new(), Vec::new());
        let mut report_missing = |side, kernel: &Kernel| {
            let message = format!("the {side} build has no kernel {}, so there is nothing to compare", kernel.name);
            unpaired.push(Problem::new(compilations[0].format_label(), message));
        };
        for kernel in &kernels {
            // A binary may contain several builds of the kernel. Each distinct build is compared.
            let mut distinct: Vec<(Program, &Kernel, Listing)> = Vec::new();
            for (code, offline_kernel) in
                offline.iter().filter_map(|build| Some((&build.code, find_counterpart(&build.kernels, kernel)?)))
            {
                let listing = Listing::from_kernel(code, offline_kernel)?;
                let is_duplicate = |(_, other, other_listing): &(_, &Kernel, Listing)| {
                    *other_listing == listing
                        && properties::pair_properties(other, offline_kernel)
                            .iter()
                            .all(|property| !property.is_different())
                };
                if !distinct.iter().any(is_duplicate) {
                    distinct.push((Program { code, symbols }, offline_kernel, listing));
                }
            }
            if distinct.is_empty() {
                report_missing(Compiler::Offline, kernel);
            }
            for (offline_program, offline_kernel, _) in distinct {
                let create_snapshot = |program, kernel| KernelSnapshot::new(launch_input, program, kernel, shape, true);
                pairs.push([create_snapshot(rtc, kernel)?, create_snapshot(offline_program, offline_kernel)?]);
            }
        }
        // Unpaired offline kernels are reported only if neither a prebuilt binary, a filter nor a spec restricts the
        // comparison.
        if let Some(compiled) =
            compiled.as_ref().filter(|_| input.kernels.patterns.is_empty() && launch_input.get_spec().is_none())
        {
            let is_paired = |kernel: &&Kernel| {
                pairs.iter().any(|[_, offline_kernel]| offline_kernel.kernel.symbol == kernel.symbol)
            };
            compiled
                .kernels
                .iter()
                .filter(|kernel| !is_paired(kernel))
                .for_each(|kernel| report_missing(Compiler::Rtc, kernel));
        }

        let source = requests[0].source.read_text()?;
        let kernels: Vec<_> = pairs.iter().map(|pair| pair.each_ref().map(|side| &side.kernel)).collect();
        let candidates = match compiler_outputs[..] {
            [rtc, offline] => candidates::list_known_candidates(
                [requests[0], requests[1]],
                [&rtc.record, &offline.record],
                &source,
                &kernels,
            ),
            _ => {
                candidates::list_guessed_candidates(&compiler_outputs[0].record.flags, offline_flags, &source, &kernels)
            }
        };
        Ok(Self { requests, compiler_outputs, pairs, unpaired, candidates, shape, recompiled: HashMap::new() })
    }

    pub fn compare_kernels(mut self, launch_input: &mut LaunchInput, report: &mut CompareReport) -> Result<()> {
        report.problems.append(&mut self.unpaired);
        for pair in std::mem::take(&mut self.pairs) {
            report.comparisons.push(self.compare_kernel(launch_input, pair)?);
        }
        Ok(())
    }

    fn compare_kernel(&mut self, launch_input: &mut LaunchInput, pair: [KernelSnapshot; 2]) -> Result<Comparison> {
        let distance = pair[0].compute_distance(&pair[1]);
        let (mut causes, mut remaining, mut experiments) = (Vec::new(), distance, Vec::new());
        // hiprtc recompiles faster and is tried first, but not every setting can be added to it or removed from it.
        for &side in &Compiler::ALL[..self.requests.len()] {
            if remaining.is_zero() {
                break;
            }
            let result = self.search_causes(launch_input, side, &pair[1 - side as usize], distance)?;
            experiments.extend(self.candidates.iter().zip(result.individual_distances).map(
                |(candidate, new_distance)| Experiment {
                    candidate: candidate.clone(),
                    recompiled: side,
                    effect: Effect::from_distances(distance, new_distance),
                },
            ));
            if result.distance < remaining {
                causes = result.causes.iter().map(|&index| self.candidates[index].clone()).collect();
                remaining = result.distance;
            }
        }

        let [rtc, offline] = pair;
        let result_differences = rtc.list_result_differences(&offline);
        let build_side = |snapshot: KernelSnapshot, index: usize| Side {
            compiler: self.compiler_outputs.get(index).map(|compiled| compiled.record.clone()),
            instructions: snapshot.listing.instruction_count,
            kernel: snapshot.kernel,
            run: snapshot.launched,
        };
        Ok(Comparison {
            kernel: rtc.kernel.name.to_string(),
            arch: self.requests[0].target.to_string(),
            variant: self.requests[0].variant.clone(),
            equal: distance.is_zero(),
            same_code: distance.code == 0,
            only_data_differs: distance.code > 0 && rtc.listing.has_same_instructions(&offline.listing),
            same_results: result_differences.as_ref().map(Vec::is_empty),
            properties: properties::pair_properties(&rtc.kernel, &offline.kernel),
            result_differences: result_differences.unwrap_or_default(),
            diff: rtc.listing.format_unified_diff(&offline.listing),
            rtc: build_side(rtc, 0),
            offline: build_side(offline, 1),
            causes,
            remaining,
            experiments,
        })
    }

    /// Recompiles `side` with candidate settings until its kernel matches `goal`.
    fn search_causes(
        &mut self,
        launch_input: &mut LaunchInput,
        side: Compiler,
        goal: &KernelSnapshot,
        initial_distance: BuildDistance,
    ) -> Result<SearchResult> {
        let is_known: Vec<_> = self.candidates.iter().map(|candidate| !candidate.guessed).collect();
        let mut distances = HashMap::from([(CandidateSet::new(), Some(initial_distance))]);
        search::find_causes(initial_distance, &is_known, |sets| {
            let unmeasured: Vec<_> = sets.iter().filter(|&set| !distances.contains_key(set)).cloned().collect();
            self.recompile_side(launch_input, side, &unmeasured)?;
            for set in unmeasured {
                let snapshot = self.recompiled[&(side, set.clone())].as_ref().and_then(|compiled| {
                    let kernels = launch_input.read_kernels(compiled).ok()?;
                    let kernel = find_counterpart(&kernels, &goal.kernel)?;
                    // Launching is slow, so it is skipped if the initial results were equal.
                    Some(KernelSnapshot::new(
                        launch_input,
                        to_program(compiled),
                        kernel,
                        self.shape,
                        initial_distance.results,
                    ))
                });
                distances.insert(set, snapshot.transpose()?.map(|snapshot| snapshot.compute_distance(goal)));
            }
            Ok(sets.iter().map(|set| distances[set]).collect())
        })
    }

    fn recompile_side(&mut self, launch_input: &mut LaunchInput, side: Compiler, sets: &[CandidateSet]) -> Result<()> {
        let keys = sets.iter().map(|set| (side, set.clone())).filter(|key| !self.recompiled.contains_key(key));
        let keys: Vec<_> = keys.collect();
        let requests = keys.iter().map(|(_, set)| {
            let mut request = self.requests[side as usize].clone();
            set.iter().try_for_each(|&index| self.candidates[index].apply_to_request(side, &mut request))?;
            Ok(request)
        });
        let compilations = launch_input.session.compile_quietly(requests.collect::<Result<_>>()?)?;
        self.recompiled
            .extend(keys.into_iter().zip(compilations.into_iter().map(|compilation| compilation.result.ok())));
        Ok(())
    }
}
