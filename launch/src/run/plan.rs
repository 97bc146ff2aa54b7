//! Executes a spec's launch with the operations of a [`Context`], in each variant of a launch mode.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use bytes::Bytes;
use regscope_analysis::Kernel;

use super::Runner;
use super::error::RunError;
use crate::arguments::{PlacedArgument, match_arguments};
use crate::data::Array;
use crate::device::{
    CaptureMode, Context, Device, DeviceAddress, HostMemory, Job, JobBuffer, JobResult, Launch, LaunchMode, ModuleId,
    SubmitMethod, Timing, Variable,
};
use crate::spec::Grid;

/// The number of concurrent jobs in [`LaunchMode::Threads`].
const THREAD_COUNT: usize = 4;

/// A validated launch that is not yet bound to a context.
pub struct LaunchPlan<'a> {
    code: &'a [u8],
    symbol: String,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_lds_bytes: u32,
    timeout: Duration,
    arguments: Vec<PlacedArgument<'a>>,
    inputs: Vec<Input<'a>>,
}

struct Input<'a> {
    name: &'a str,
    /// The ELF symbol of a variable; `None` for a buffer.
    variable_symbol: Option<String>,
    values: &'a Array,
}

#[derive(Default)]
pub struct Execution {
    /// At least one.
    pub attempts: Vec<Attempt>,
    pub printed: String,
    /// Excludes module loading and allocation.
    pub seconds: f64,
}

/// One launch of the kernel.
pub struct Attempt {
    /// Identifies the attempt in a mode that has several, such as "pinned memory".
    pub variant: Option<String>,
    /// The contents of each buffer after the launch.
    pub outputs: Result<Vec<Array>, RunError>,
}

/// The jobs of a launch mode that run together, in one context.
struct Variant {
    name: Option<&'static str>,
    /// `None` for separate, synchronous copies and launch.
    method: Option<SubmitMethod>,
    job_count: usize,
}

fn list_variants(mode: LaunchMode) -> Vec<Variant> {
    let create_variant = |name, method| Variant { name, method: Some(method), job_count: 1 };
    match mode {
        LaunchMode::Direct => vec![Variant { name: None, method: None, job_count: 1 }],
        LaunchMode::Stream => {
            HostMemory::ALL.map(|memory| create_variant(Some(memory.as_str()), SubmitMethod::Stream(memory))).into()
        }
        LaunchMode::Graph => vec![create_variant(None, SubmitMethod::Graph)],
        LaunchMode::Capture => {
            CaptureMode::ALL.map(|mode| create_variant(Some(mode.as_str()), SubmitMethod::Capture(mode))).into()
        }
        LaunchMode::Threads => {
            vec![Variant { job_count: THREAD_COUNT, ..create_variant(None, SubmitMethod::Stream(HostMemory::Pinned)) }]
        }
    }
}

impl<'a> LaunchPlan<'a> {
    /// `inputs` has the initial contents of each buffer of the runner's spec.
    pub(super) fn new(runner: &Runner<'a>, kernel: &Kernel, inputs: &'a [Cow<Array>]) -> Result<Self, RunError> {
        let Runner { spec, data, program, device, options } = *runner;
        let block = options.block.unwrap_or(spec.block);
        let grid = options.grid.unwrap_or(match spec.grid {
            Grid::Workgroups(grid) => grid,
            Grid::PerCu(workgroups) => [workgroups.saturating_mul(device.get_info().compute_units), 1, 1],
        });
        let arguments = match_arguments(&data.arguments, kernel)?;
        validate_block(kernel, block, spec.dynamic_lds)?;
        let inputs = data.buffers.iter().zip(inputs).map(|(buffer, values)| {
            let variable_symbol = buffer.is_global.then(|| program.find_variable(&buffer.name)).transpose()?;
            Ok(Input { name: &buffer.name, variable_symbol, values })
        });
        Ok(Self {
            code: program.code,
            symbol: kernel.symbol.to_string(),
            grid,
            block,
            dynamic_lds_bytes: spec.dynamic_lds,
            timeout: options.timeout,
            arguments,
            inputs: inputs.collect::<Result<_, RunError>>()?,
        })
    }

    /// Runs each variant of `mode`, and stops after the first one in which a launch does not finish.
    pub fn run_mode(&self, device: &dyn Device, mode: LaunchMode) -> Result<Execution, RunError> {
        if mode != LaunchMode::Direct && !device.get_info().has_runtime() {
            return Err(RunError::UnsupportedMode(mode));
        }
        let mut execution = Execution::default();
        for variant in list_variants(mode) {
            // In a new context, the module's variables have their initial values.
            let mut context = device.create_context()?;
            if let Err(error) = self.run_variant(&mut *context, &variant, &mut execution) {
                execution.attempts.push(Attempt { variant: variant.name.map(String::from), outputs: Err(error) });
            }
            execution.printed += &context.take_output();
            if execution.attempts.iter().any(|attempt| attempt.outputs.is_err()) {
                break;
            }
        }
        Ok(execution)
    }

    pub fn measure_time(&self, device: &dyn Device) -> Result<Timing, RunError> {
        let mut context = device.create_context()?;
        let job = self.create_job(&mut *context)?;
        Ok(context.measure_time(&job)?)
    }

    /// Adds one attempt per job to `execution`. Returns an error that affects all of the jobs.
    fn run_variant(
        &self,
        context: &mut dyn Context,
        variant: &Variant,
        execution: &mut Execution,
    ) -> Result<(), RunError> {
        let jobs: Vec<Job> = (0..variant.job_count).map(|_| self.create_job(context)).collect::<Result<_, _>>()?;
        let start_time = Instant::now();
        let results = match variant.method {
            Some(method) => context.submit_jobs(method, &jobs),
            None => Ok(jobs.iter().map(|job| run_job_synchronously(context, job)).collect()),
        };
        execution.seconds += start_time.elapsed().as_secs_f64();
        execution.attempts.extend(results?.into_iter().enumerate().map(|(index, result)| Attempt {
            variant: if variant.job_count > 1 {
                Some(format!("thread {index}"))
            } else {
                variant.name.map(String::from)
            },
            outputs: result.map(|buffers| self.to_arrays(buffers)).map_err(RunError::from),
        }));
        Ok(())
    }

    /// Loads the module and allocates the buffers in `context`.
    fn create_job(&self, context: &mut dyn Context) -> Result<Job<'a>, RunError> {
        let module = context.load_module(self.code)?;
        let buffers = self.inputs.iter().map(|input| {
            Ok(JobBuffer {
                address: input.resolve_address(context, module)?,
                bytes: Cow::Borrowed(&input.values.bytes),
            })
        });
        let buffers: Vec<JobBuffer> = buffers.collect::<Result<_, RunError>>()?;
        let mut launch = Launch::new(module, &self.symbol, self.grid, self.block);
        (launch.dynamic_lds_bytes, launch.timeout) = (self.dynamic_lds_bytes, self.timeout);
        for PlacedArgument { offset, argument } in &self.arguments {
            launch = launch.with_argument(*offset, &argument.bind_pointers(|index| buffers[index].address));
        }
        Ok(Job { launch, buffers })
    }

    fn to_arrays(&self, buffers: Vec<Bytes>) -> Vec<Array> {
        let arrays = self.inputs.iter().zip(buffers).map(|(Input { values, .. }, bytes)| Array {
            element_type: values.element_type,
            shape: values.shape.clone(),
            bytes,
        });
        arrays.collect()
    }
}

impl Input<'_> {
    /// Finds the variable in `module`, or allocates the buffer.
    fn resolve_address(&self, context: &mut dyn Context, module: ModuleId) -> Result<DeviceAddress, RunError> {
        let input_size = self.values.bytes.len();
        let Some(symbol) = &self.variable_symbol else { return Ok(context.allocate_memory(self.name, input_size)?) };
        match context.find_variable(module, symbol)? {
            Variable { address, size } if input_size <= size => Ok(address),
            Variable { size, .. } => Err(RunError::VariableTooSmall { name: self.name.into(), size, input_size }),
        }
    }
}

fn run_job_synchronously(context: &mut dyn Context, job: &Job) -> JobResult {
    job.buffers.iter().try_for_each(|buffer| context.copy_to_device(buffer.address, &buffer.bytes))?;
    context.launch_kernel(&job.launch)?;
    job.buffers.iter().map(|buffer| context.take_memory(buffer.address, buffer.bytes.len())).collect()
}

fn validate_block(kernel: &Kernel, block: [u32; 3], dynamic_lds_bytes: u32) -> Result<(), RunError> {
    let name = kernel.name.to_string();
    if let Some(required) = kernel.required_block.filter(|&required| required != block) {
        return Err(RunError::RequiredBlock { kernel: name, required, actual: block });
    }
    let kernel = Kernel { dynamic_lds_bytes: Some(dynamic_lds_bytes), ..kernel.clone() };
    let occupancy = kernel.compute_occupancy(block.into_iter().fold(1, u32::saturating_mul));
    match occupancy.and_then(|occupancy| occupancy.cannot_launch) {
        Some(reason) => Err(RunError::ExceedsLimits { kernel: name, reason }),
        None => Ok(()),
    }
}
