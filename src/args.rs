//! The arguments that several commands share, and their conversion to workflow options.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use regscope_analysis::{KernelPattern, LaunchShape, TargetId};
use regscope_report::view::Format;
use regscope_rtc::Compiler;
use regscope_workflows::{
    CompileOptions, DeviceOptions, DeviceSelector, InputOptions, KernelFilter, MacroSweep, TargetFilter,
    ToolchainOptions,
};

use crate::parsers::{build_choice_parser, parse_seconds};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// How to print the result
    #[arg(long, default_value = "table", value_parser = build_format_parser(), ignore_case = true)]
    pub format: Format,
}

fn build_format_parser() -> impl TypedValueParser<Value = Format> {
    build_choice_parser([
        (PossibleValue::new("table"), Format::Table),
        (PossibleValue::new("json"), Format::Json),
        (PossibleValue::new("csv"), Format::Csv),
        (PossibleValue::new("markdown").alias("md"), Format::Markdown),
    ])
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// Architectures or products, such as gfx942,mi250x,sm_90: what sources are built for, and what binaries are filtered by
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    arch: Vec<TargetId>,
}

impl From<TargetArgs> for TargetFilter {
    fn from(args: TargetArgs) -> Self {
        Self { requested: args.arch }
    }
}

#[derive(clap::Args)]
pub struct KernelArgs {
    /// Only kernels whose name contains this text, or matches this glob; a kernel's whole name selects just that kernel
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<KernelPattern>,
}

impl From<KernelArgs> for KernelFilter {
    fn from(args: KernelArgs) -> Self {
        Self { patterns: args.kernel }
    }
}

#[derive(clap::Args)]
struct ShapeArgs {
    /// Threads per block at which to compute occupancy [default: the required size, else a launch bound under 1024, else 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    block: Option<u32>,
    /// Dynamic LDS (shared memory) that the launch adds
    #[arg(long, value_name = "BYTES")]
    dynamic_lds: Option<u32>,
}

const COMPILING_HEADING: &str = "Compiling sources";

#[derive(clap::Args)]
#[command(next_help_heading = COMPILING_HEADING)]
pub struct ToolchainArgs {
    /// The ROCm toolchain [default: $ROCM_PATH, then the standard directories]
    #[arg(long, value_name = "DIR")]
    rocm: Option<PathBuf>,

    /// The CUDA toolchain, for sm_* architectures [default: $CUDA_PATH, then the standard directories]
    #[arg(long, value_name = "DIR")]
    cuda: Option<PathBuf>,

    /// A hipcc, clang or nvcc to use instead of the toolchain's own
    #[arg(long, value_name = "PROGRAM")]
    offline_compiler: Option<PathBuf>,
}

impl From<ToolchainArgs> for ToolchainOptions {
    fn from(ToolchainArgs { rocm, cuda, offline_compiler }: ToolchainArgs) -> Self {
        Self { rocm, cuda, offline_compiler }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = COMPILING_HEADING)]
pub struct CompileArgs {
    /// The compilers to use: rtc (hiprtc, NVRTC), offline (hipcc, clang, nvcc), or both
    #[arg(long, value_name = "rtc,offline", value_delimiter = ',')]
    with: Vec<Compiler>,

    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,

    /// Search a directory for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_directories: Vec<String>,

    /// Instantiate a kernel template, such as 'vector_add<int>'; may be repeated
    #[arg(long = "instance", value_name = "KERNEL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    instances: Vec<String>,

    /// Compile once for each value of a macro, as in TILE=16,32; may be repeated
    #[arg(long = "sweep", value_name = "NAME=A,B")]
    sweeps: Vec<MacroSweep>,

    /// Neither read nor write the compile cache
    #[arg(long)]
    no_cache: bool,

    /// Stop a compile after this many seconds [default: 300]
    #[arg(long, value_name = "S", value_parser = parse_seconds)]
    compile_timeout: Option<Duration>,

    /// Flags for the compiler
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    flags: Vec<String>,

    #[command(flatten)]
    toolchain: ToolchainArgs,
}

impl From<CompileArgs> for CompileOptions {
    fn from(args: CompileArgs) -> Self {
        Self {
            compilers: args.with,
            defines: args.defines,
            include_directories: args.include_directories,
            instances: args.instances,
            inferred_instances: Vec::new(),
            sweeps: args.sweeps,
            no_cache: args.no_cache,
            timeout: args.compile_timeout,
            flags: args.flags,
            toolchain: args.toolchain.into(),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Launching")]
pub struct DeviceArgs {
    /// emulator, hip or cuda; hip:N or cuda:N picks one of several [default: a GPU of the architecture, else the emulator]
    #[arg(long, value_name = "D")]
    device: Option<DeviceSelector>,
    /// Stop a kernel after this many seconds [default: 60]
    #[arg(long, value_name = "S", value_parser = parse_seconds)]
    timeout: Option<Duration>,
}

impl From<DeviceArgs> for DeviceOptions {
    fn from(DeviceArgs { device, timeout }: DeviceArgs) -> Self {
        Self { device, timeout }
    }
}

// Flatten this last, as it ends in a help heading of its own.
#[derive(clap::Args)]
pub struct InputArgs {
    #[command(flatten)]
    targets: TargetArgs,
    #[command(flatten)]
    kernels: KernelArgs,
    #[command(flatten)]
    shape: ShapeArgs,
    #[command(flatten)]
    compile: CompileArgs,
}

impl From<InputArgs> for InputOptions {
    fn from(InputArgs { targets, kernels, shape, compile }: InputArgs) -> Self {
        let launch = LaunchShape { block: shape.block, dynamic_lds_bytes: shape.dynamic_lds };
        Self { targets: targets.into(), kernels: kernels.into(), launch, compile: compile.into() }
    }
}
