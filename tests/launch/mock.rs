//! A ROCm directory whose HIP runtime is `mock_hip.c`, and specs for the kernel of `grid.hip`.

use std::process::Command;

use regscope::analysis::Vendor;
use regscope::launch::device::gpu::Gpu;
use regscope_worker::WorkerCommand;
use serde_json::Value;

use super::compile_kernels;
use crate::common::{CommandOutput, TempDirectory, get_repo_path};

/// Values of the argument `count` that select a behaviour of the mock.
pub const COUNT_CRASH: i32 = -1;
pub const COUNT_HANG: i32 = -2;
pub const COUNT_ILLEGAL_ADDRESS: i32 = -3;
pub const COUNT_UNDERRUN: i32 = -4;
pub const COUNT_PRINT: i32 = -5;

/// The thread count of [`format_accumulate_spec`]'s launch.
pub const THREAD_COUNT: i32 = 720;

pub struct MockRocm {
    directory: TempDirectory,
}

impl MockRocm {
    /// Compiles the mock with `c_flags`.
    pub fn new(c_flags: &[&str]) -> Self {
        let directory = TempDirectory::new();
        let library = directory.write_file("rocm/lib/libamdhip64.so", "");
        let mut gcc = Command::new("gcc");
        gcc.args(c_flags).args(["-shared", "-fPIC", "-o"]).args([library, get_repo_path("tests/launch/mock_hip.c")]);
        CommandOutput::from_command(&mut gcc).assert_exit_code(0);
        directory.write_file("grid.hsaco", compile_kernels("grid.hip"));
        Self { directory }
    }

    /// Runs `specs` in one invocation of `regscope run`, and returns the JSON rows.
    #[track_caller]
    pub fn run_specs(&self, specs: &[String], flags: &str, expected_exit_code: i32) -> Vec<Value> {
        let mut line = format!("run --rocm rocm --format json {flags}");
        for (index, spec) in specs.iter().enumerate() {
            self.directory.write_file(&format!("{index}.toml"), spec);
            line += &format!(" {index}.toml");
        }
        self.directory.run_command(&line).assert_exit_code(expected_exit_code).get_rows("runs")
    }

    pub fn open_gpu(&self) -> Gpu {
        let command = WorkerCommand::new(env!("CARGO_BIN_EXE_regscope"), ["launch-worker"]);
        Gpu::enumerate_devices(Vendor::Amd, Some(&self.directory.get_path("rocm")), command).unwrap().remove(0)
    }
}

/// A spec whose result depends on its input, on a variable, and on each dimension of the grid and the block. It passes
/// if `count` is [`THREAD_COUNT`].
pub fn format_accumulate_spec(count: i32) -> String {
    let coordinates = "100000 * (i / 120 % 2) + 10000 * (i / 40 % 3) + 100 * (i / 5 % 4) + i % 5";
    format!(
        "code_object = 'grid.hsaco'\nkernel = 'accumulate'\ngrid = [3, 2, 3]\nblock = [5, 4, 2]\n\
         arg = [{{ name = 'y', type = 'i32', len = {THREAD_COUNT}, fill = 'random', \
                   expect = {{ expr = 'y + bias + {coordinates}' }} }}, {{ type = 'i32', value = {count} }}]\n\
         global = [{{ name = 'bias', type = 'i32', value = 7 }}]\n"
    )
}
