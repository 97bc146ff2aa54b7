//! Runs a spec against one code object on one device, and computes the verdict.

mod error;
mod finding;
mod options;
mod outputs;
mod plan;
mod result;

use std::borrow::Cow;

use regscope_analysis::{Kernel, LaunchShape};

use self::error::{Failure, RunError};
pub use self::finding::{RunFinding, RunFindingDetails, RunFindingKind};
pub use self::options::RunOptions;
use self::outputs::Expectation;
use self::plan::{Attempt, Execution, LaunchPlan};
pub use self::result::{OutputBuffer, RunResult};
use crate::data::Array;
use crate::device::Device;
use crate::program::Program;
use crate::spec::{Expected, ReferenceKernel, Spec, SpecData};
use crate::status::Status;

impl Spec {
    /// Launches the spec's kernel from `program`, and checks its outputs. `data` must be the result of
    /// [`Spec::evaluate_entries`] for this spec.
    pub fn run_kernel(
        &self,
        data: &SpecData,
        program: Program,
        device: &dyn Device,
        options: &RunOptions,
    ) -> RunResult {
        let mut kernel = match program.find_kernel(&self.kernel) {
            Ok(kernel) => kernel,
            Err(error) => return RunResult::from_error(Status::Blocked, error),
        };
        let block_size = options.block.unwrap_or(self.block).into_iter().fold(1, u32::saturating_mul);
        kernel.update_occupancy(LaunchShape {
            block: Some(block_size),
            dynamic_lds_bytes: (self.dynamic_lds > 0 || kernel.uses_dynamic_lds == Some(true))
                .then_some(self.dynamic_lds),
        });
        let result = Runner { spec: self, data, program, device, options }.launch_and_check(&kernel);
        let result = result.unwrap_or_else(|error| RunResult::from_failures(&error.into(), &[]));
        RunResult { kernel: Some(kernel), ..result }
    }
}

struct Runner<'a> {
    spec: &'a Spec,
    data: &'a SpecData,
    program: Program<'a>,
    device: &'a dyn Device,
    options: &'a RunOptions<'a>,
}

/// Each reference kernel, with the contents of every buffer after its launch.
type ReferenceOutputs<'a> = Vec<(&'a ReferenceKernel, Vec<Array>)>;

impl Runner<'_> {
    fn launch_and_check(&self, kernel: &Kernel) -> Result<RunResult, RunError> {
        let Self { spec, data, device, options, .. } = *self;
        spec.check_requirements(&kernel.get_target_id(), device.get_info())?;
        let vgpr_note = if options.checks_registers { spec.check_kernel_resources(kernel)? } else { None };
        let reference_outputs = self.run_reference_kernels()?;
        let expectations: Vec<Vec<Expectation>> =
            (0..data.buffers.len()).map(|index| self.list_expectations(index, &reference_outputs)).collect();
        let inputs: Vec<Cow<Array>> = (data.buffers.iter().zip(&expectations))
            .map(|(buffer, expectations)| outputs::create_input(buffer, expectations))
            .collect();

        let plan = LaunchPlan::new(self, kernel, &inputs)?;
        let Execution { attempts, printed, seconds } = plan.run_mode(device, options.mode)?;
        let has_finished = attempts.iter().all(|attempt| attempt.outputs.is_ok());
        let is_timed = options.timed && has_finished && device.get_info().has_runtime();
        let timing = is_timed.then(|| plan.measure_time(device)).transpose()?;

        let (outputs, failures) = self.check_attempts(attempts, &inputs, &expectations);
        let checked_outputs = outputs.iter().zip(&expectations).filter(|(_, expectations)| !expectations.is_empty());
        let checked_count = checked_outputs.map(|(values, _)| values.len()).sum();
        let verdict = match failures.split_first() {
            Some((first, others)) => RunResult::from_failures(first, others),
            None => self.report_success(checked_count, vgpr_note),
        };
        let outputs = data.buffers.iter().zip(outputs);
        Ok(RunResult {
            checked_count,
            outputs: outputs.map(|(buffer, values)| OutputBuffer { name: buffer.name.clone(), values }).collect(),
            printed,
            launch_seconds: (!matches!(verdict.status, Status::Unmet | Status::Blocked)).then_some(seconds),
            timing,
            ..verdict
        })
    }

    fn run_reference_kernels(&self) -> Result<ReferenceOutputs<'_>, RunError> {
        let mut results = ReferenceOutputs::new();
        for reference in self.data.iter_reference_kernels() {
            if results.iter().all(|(finished, _)| *finished != reference) {
                let outputs = self.run_reference_kernel(reference).map_err(|cause| RunError::ReferenceKernel {
                    name: reference.name.clone(),
                    cause: Box::new(cause),
                })?;
                results.push((reference, outputs));
            }
        }
        Ok(results)
    }

    fn run_reference_kernel(&self, reference: &ReferenceKernel) -> Result<Vec<Array>, RunError> {
        let ReferenceKernel { ref name, grid, block } = *reference;
        let options = RunOptions { grid, block, timeout: self.options.timeout, ..RunOptions::default() };
        let runner = Runner { program: self.options.reference.unwrap_or(self.program), options: &options, ..*self };
        let inputs: Vec<_> = self.data.buffers.iter().map(outputs::create_reference_input).collect();
        let plan = LaunchPlan::new(&runner, &runner.program.find_kernel(name)?, &inputs)?;
        plan.run_mode(self.device, options.mode)?.attempts.swap_remove(0).outputs
    }

    fn list_expectations<'a>(&'a self, buffer_index: usize, references: &'a ReferenceOutputs) -> Vec<Expectation<'a>> {
        let expectations = self.data.buffers[buffer_index].checks.iter().map(|check| match &check.expected {
            Expected::Values(values) => Expectation { check, values },
            Expected::Kernel(kernel) => {
                let (_, outputs) = references
                    .iter()
                    .find(|(reference, _)| *reference == kernel)
                    .expect("every reference kernel has run");
                Expectation { check, values: &outputs[buffer_index] }
            }
        });
        expectations.collect()
    }

    /// Returns the outputs of the last attempt that finished, and the failures of all attempts.
    fn check_attempts(
        &self,
        attempts: Vec<Attempt>,
        inputs: &[Cow<Array>],
        expectations: &[Vec<Expectation>],
    ) -> (Vec<Array>, Vec<Failure>) {
        let (mut last_outputs, mut failures) = (Vec::new(), Vec::new());
        for Attempt { variant, outputs } in attempts {
            let errors = match outputs {
                Ok(outputs) => {
                    last_outputs = outputs;
                    outputs::check_outputs(&self.data.buffers, inputs, &last_outputs, expectations)
                }
                Err(error) => vec![error],
            };
            failures.extend(errors.into_iter().map(|error| Failure { variant: variant.clone(), error }));
        }
        (last_outputs, failures)
    }

    /// The verdict of a run without failures, which passes only if something was checked.
    fn report_success(&self, checked_count: usize, vgpr_note: Option<String>) -> RunResult {
        let has_register_check =
            self.options.checks_registers && (self.spec.expect_spills || self.spec.vgprs_within.is_some());
        let status = if checked_count > 0 || has_register_check { Status::Passed } else { Status::Unchecked };
        let unchecked_note = (checked_count == 0).then(|| "nothing was checked: add an `expect` to a buffer".into());
        let notes = vgpr_note.into_iter().chain(unchecked_note);
        RunResult::new(status, notes.reduce(|first, second| format!("{first}\n{second}")))
    }
}
