//! `verify`: runs the built-in suite and, on a GPU, the runtime checks.

mod suite;

use itertools::Itertools;
use regscope_analysis::TargetId;
use regscope_launch::Device;
use regscope_launch::device::gpu::CheckGroup;
use regscope_rtc::Compiler;

use crate::context::Context;
use crate::error::Result;
use crate::run::builds::Build;
use crate::run::runner::{Evaluation, SpecRunner};
use crate::run::{LaunchOptions, RunReport, RuntimeCheck};
use crate::sources;
use crate::sources::CompileSession;

const DEFAULT_ARCHITECTURES: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];
/// Kernels that cover the range of registers and shared memory.
const OCCUPANCY_SWEEP_SOURCE: &str = "occupancy_sweep.hip";

pub fn verify_suite(context: &Context, options: &LaunchOptions) -> Result<RunReport> {
    let mut options = options.clone();
    if options.compile.compilers.is_empty() {
        options.compile.compilers = Compiler::ALL.into();
    }
    let mut runner = SpecRunner::new(context, &options)?;
    if runner.targets.is_empty() {
        runner.targets = DEFAULT_ARCHITECTURES.map(|arch| TargetId::new(arch, [])).into();
    }
    let specs = runner.select_specs(suite::load_specs()?)?;
    let builds = runner.create_builder(suite::load_source).build_specs(&specs)?;
    let mut report = RunReport::default();
    runner.launch_builds(&builds, None, Evaluation::Eager, &mut report)?;
    for target in &runner.targets {
        check_runtime(&runner, target, &builds, &mut report)?;
    }
    Ok(report)
}

/// Appends the runtime checks of the GPU for `target` to `report`. Does nothing if `target` is emulated.
fn check_runtime(runner: &SpecRunner, target: &TargetId, builds: &[Build], report: &mut RunReport) -> Result<()> {
    let Some(gpu) = runner.devices.find_gpu(target) else { return Ok(()) };
    let mut add_checks = |group: &str, cases: Vec<_>| {
        report.runtime_checks.extend(cases.into_iter().map(|case| RuntimeCheck::new(gpu.get_info(), group, case)));
    };
    let target_builds = builds.iter().filter(|build| build.target == *target);
    let code_objects =
        target_builds.filter_map(|build| Some((build.compiler?, build.code.as_ref().ok()?.as_program().code)));
    for (compiler, code) in code_objects.unique() {
        add_checks(&format!("driver's figures, {compiler}"), gpu.compare_resources(code));
    }
    let compile = &runner.options.compile;
    let request = compile.create_request(suite::load_source(OCCUPANCY_SWEEP_SOURCE.as_ref()), target.clone(), None);
    for compilation in CompileSession::new(runner.context, compile).compile(vec![request])? {
        match &compilation.result {
            Ok(compiled) => add_checks("occupancy sweep", gpu.compare_resources(&compiled.code)),
            Err(error) => report.problems.push(sources::describe_failure(&compilation, error.to_string())),
        }
    }
    for group in CheckGroup::ALL {
        add_checks(group.as_str(), gpu.run_check_group(group));
    }
    Ok(())
}
