//! Differential testing: runs one source on the emulator and on the host, and compares the results.
//!
//! A source is the body of a function that every thread runs; `kernels/prelude.h` declares what it can use. Each
//! `CHECK` stores a value indexed by its line number, so a mismatch identifies the source line.

pub mod random;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use regscope_emulator::{Dispatch, Machine, Module, Observer, format_fault};

const PRELUDE: &str = include_str!("kernels/prelude.h");
const BLOCK_SIZE: usize = 128;
const THREAD_COUNT: usize = 24 * BLOCK_SIZE;
const WORKSPACE_BYTES_PER_THREAD: usize = 64;
/// The byte that fills the results of a line without a `CHECK`.
const UNWRITTEN: u8 = 0xa5;

/// An architecture, and the compiler's flags for it.
#[derive(Clone, Copy, Debug)]
pub struct Build(pub &'static str, pub &'static [&'static str]);

pub const WAVE64: &[&str] = &["-mwavefrontsize64"];

/// One build per instruction set.
pub const BUILDS: [Build; 12] = [
    Build("gfx900", &[]),
    Build("gfx906", &[]),
    Build("gfx908", &[]),
    Build("gfx90a", &[]),
    Build("gfx942", &[]),
    Build("gfx950", &[]),
    Build("gfx1010", WAVE64),
    Build("gfx1030", &[]),
    Build("gfx1100", &[]),
    Build("gfx1151", WAVE64),
    Build("gfx1200", WAVE64),
    Build("gfx1201", &[]),
];

const FLUSH_DENORMALS: &[&str] = &["-fgpu-flush-denormals-to-zero"];

/// A source in `kernels/`, and the builds that it is checked on.
pub struct Topic {
    pub name: &'static str,
    pub body: &'static str,
    pub builds: &'static [Build],
}

macro_rules! topic {
    ($name:literal, $builds:expr) => {
        Topic { name: $name, body: include_str!(concat!("kernels/", $name, ".inc")), builds: &$builds }
    };
}

pub const TOPICS: [Topic; 8] = [
    topic!("integers", BUILDS),
    topic!("floats", BUILDS),
    topic!("halves", BUILDS),
    topic!("instructions", BUILDS),
    topic!("lanes", BUILDS),
    topic!("memory", BUILDS),
    topic!("matrices", BUILDS),
    topic!(
        "denormals",
        [Build("gfx906", FLUSH_DENORMALS), Build("gfx942", FLUSH_DENORMALS), Build("gfx1100", FLUSH_DENORMALS)]
    ),
];

impl Build {
    /// The compiler flags. The macro `GFX` is the digits of the architecture name, as a hexadecimal number.
    pub fn get_flags(self) -> Vec<String> {
        let wave_size = if self.0.len() == "gfx900".len() || self.1.contains(&WAVE64[0]) { 64 } else { 32 };
        let defines = [format!("-DGFX=0x{}", &self.0[3..]), format!("-DWAVE={wave_size}")];
        ["-std=c++17", "-ffp-contract=off", "-w"]
            .iter()
            .chain(self.1)
            .map(|flag| flag.to_string())
            .chain(defines)
            .collect()
    }
}

pub struct TestProgram {
    directory: tempfile::TempDir,
    lines: Vec<String>,
    inputs: Vec<u8>,
}

impl TestProgram {
    /// Compiles `body` for the host.
    pub fn new(body: &str) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let program = Self { directory, lines: body.lines().map(str::to_owned).collect(), inputs: generate_inputs() };
        let (source, line_count) = (PRELUDE.replace("BODY", &format!("#line 1\n{body}")), program.lines.len());
        let source = format!(
            "#define BLOCK {BLOCK_SIZE}\n#define THREADS {THREAD_COUNT}\n#define LINES {line_count}\n#define UNWRITTEN {UNWRITTEN}\n{source}"
        );
        std::fs::write(program.get_source_path(), source)
            .and(std::fs::write(program.get_path("inputs"), &program.inputs))?;
        let flags = ["-x", "c++", "-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing", "-w", "-o"];
        run_command(Command::new("g++").args(flags).arg(program.get_path("host")).arg(program.get_source_path()))?;
        Ok(program)
    }

    pub fn get_source_path(&self) -> PathBuf {
        self.get_path("test_program.hip")
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Compiles for the device, without HIP headers or libraries, which is fast.
    pub fn compile_for_device(&self, build: Build) -> Result<Vec<u8>> {
        compile_device_code(&self.get_source_path(), build)
    }

    /// Runs `code` on the emulator. The error lists each line that differs from the host, with the first mismatching
    /// thread.
    pub fn compare_with_host(&self, build: Build, code: &[u8], observer: Option<&Observer>) -> Result<()> {
        let machine = Arc::new(Machine::default());
        let module = Module::load(&machine, code)?;
        let kernel = &module.get_code_object().read_kernels()?[0];
        let wave_size = kernel.metadata.wave_size.unwrap_or_default().to_string();
        let expected = run_command(
            Command::new(self.get_path("host")).args([&build.0[3..], &wave_size]).arg(self.get_path("inputs")),
        )?;

        let mut results = vec![UNWRITTEN; expected.len()];
        let input_address = machine.allocate("inputs", self.inputs.len() as u64)?;
        let result_address = machine.allocate("results", results.len() as u64)?;
        let workspace_address = machine.allocate("workspace", (THREAD_COUNT * WORKSPACE_BYTES_PER_THREAD) as u64)?;
        machine.write_bytes(input_address, &self.inputs)?;
        machine.write_bytes(result_address, &results)?;
        let arguments = [input_address, result_address, workspace_address].map(u64::to_le_bytes).concat();
        let (grid, block) = ([(THREAD_COUNT / BLOCK_SIZE) as u32, 1, 1], [BLOCK_SIZE as u32, 1, 1]);
        let dispatch =
            Dispatch { observer, ..Dispatch::new(&module, &kernel.metadata.symbol, grid, block, &arguments) };
        if let Some(fault) = dispatch.run().with_context(|| format!("{build:?}"))?.fault {
            bail!("{build:?}: {}", format_fault(&fault));
        }
        machine.read_bytes(result_address, &mut results)?;
        self.compare_results(build, &to_u64_values(&results), &to_u64_values(&expected))
    }

    fn compare_results(&self, build: Build, results: &[u64], expected: &[u64]) -> Result<()> {
        let (mut report, inputs) = (String::new(), to_u64_values(&self.inputs));
        for (line, (results, expected)) in results.chunks(THREAD_COUNT).zip(expected.chunks(THREAD_COUNT)).enumerate() {
            let Some(thread) = (0..THREAD_COUNT).find(|&thread| results[thread] != expected[thread]) else { continue };
            let (text, actual, expected_value) = (self.lines[line / 2].trim(), results[thread], expected[thread]);
            let (unit, input_index) = if line % 2 == 1 { ("uniform", thread / BLOCK_SIZE) } else { ("thread", thread) };
            let operands = &inputs[3 * input_index..][..3];
            let _ = writeln!(
                report,
                "{build:?}: line {}: {text}\n  {unit} {input_index}, {operands:x?}: {actual:x}, not {expected_value:x}",
                line / 2 + 1
            );
        }
        ensure!(report.is_empty(), "{report}");
        Ok(())
    }
}

/// Compiles the HIP file `source`, which must need no HIP header or library, to a code object for `build`.
pub fn compile_device_code(source: &Path, build: Build) -> Result<Vec<u8>> {
    let object = tempfile::NamedTempFile::new()?;
    let mut clang = Command::new("clang-22");
    clang.args(["-x", "hip", "-O2", "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib"]);
    clang.arg(format!("--offload-arch={}", build.0)).args(build.get_flags());
    run_command(clang.arg(source).arg("-o").arg(object.path()))?;
    Ok(std::fs::read(object.path())?)
}

fn to_u64_values(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

pub fn run_command(command: &mut Command) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program()).display().to_string();
    let output = command.output().with_context(|| format!("{name} did not start"))?;
    ensure!(output.status.success(), "{name}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// Generates three 64-bit values per thread. As integers or floats of any width, many are edge cases or close to each
/// other.
fn generate_inputs() -> Vec<u8> {
    const HALVES: [u16; 12] = [0, 1, 2, 0xff, 0x3800, 0x3c00, 0x3ff, 0x7bff, 0x7c00, 0x7e00, 0x7fff, 0xffff];
    const FLOATS: [f64; 12] =
        [0.0, 0.5, 1.0, 1.5, 2.5, 255.0, 65520.0, 2147483648.0, 1e-40, 1e-310, f64::INFINITY, f64::NAN];
    let mut random = fastrand::Rng::with_seed(6);
    let generate_float = |random: &mut fastrand::Rng| {
        let magnitude = if random.u8(..4) == 0 {
            FLOATS[random.usize(..FLOATS.len())]
        } else {
            random.f64() * 2f64.powi(random.i32(-8..20))
        };
        if random.bool() { -magnitude } else { magnitude }
    };
    let generate_half = |random: &mut fastrand::Rng| match random.u8(..3) {
        0 => u32::from(HALVES[random.usize(..HALVES.len())]) ^ random.u32(..2) << 15,
        _ => random.u32(..1 << 16),
    };
    let generate_dword = |random: &mut fastrand::Rng| match random.u8(..7) {
        0 => random.i32(-3..70) as u32,
        1 => (1u32 << random.u32(..32)).wrapping_sub(random.u32(..2)),
        2 | 3 => (generate_float(random) as f32).to_bits(),
        4 => generate_half(random) | generate_half(random) << 16,
        _ => random.u32(..),
    };
    let mut previous = 0;
    let values = std::iter::repeat_with(|| {
        previous = match random.u8(..10) {
            0 => previous,
            1 | 2 => generate_float(&mut random).to_bits(),
            3 => generate_dword(&mut random) as i32 as u64,
            _ => u64::from(generate_dword(&mut random)) | u64::from(generate_dword(&mut random)) << 32,
        };
        previous
    });
    values.take(3 * THREAD_COUNT).flat_map(u64::to_le_bytes).collect()
}
