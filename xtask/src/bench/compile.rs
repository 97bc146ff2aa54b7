//! Benchmarks the build matrix against sequential plain hiprtc calls and sequential clang runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use regscope_analysis::Vendor;
use regscope_oracles::plain_hiprtc;
use regscope_rtc::Toolchain;

use super::measure::{self, Threshold, Timing, print_metric, print_timing};

const ARCHITECTURES: &str = "gfx90a,gfx942,gfx1100";

/// The bodies of twenty typical kernels, in terms of `y`, `x`, `n` and the thread index `i`.
const SMALL_KERNEL_BODIES: [&str; 20] = [
    "y[i] = x[i];",
    "y[i] += x[i];",
    "y[i] = 2.5f * x[i] + y[i];",
    "y[i] = fmaxf(x[i], 0.0f);",
    "y[i] = 1.0f / (1.0f + expf(-x[i]));",
    "y[i] = tanhf(x[i]);",
    "y[i] = sqrtf(x[i] * x[i] + y[i] * y[i]);",
    "y[i] = logf(x[i]) * y[i];",
    "y[n - 1 - i] = x[i];",
    "y[i % 64 * (n / 64) + i / 64] = x[i];",
    "if (i > 0 && i < n - 1) y[i] = x[i - 1] - 2 * x[i] + x[i + 1];",
    "atomicAdd(&y[int(x[i]) & 255], 1.0f);",
    "float s = 0; for (int k = 0; k < n; k++) s += x[i * n + k] * x[k]; y[i] = s;",
    "float s = x[i]; for (int d = warpSize / 2; d; d /= 2) s += __shfl_down(s, d); y[i] = s;",
    "__shared__ float t[256]; t[threadIdx.x] = x[i]; __syncthreads(); y[i] = t[255 - threadIdx.x];",
    "float4 v = ((const float4*)x)[i]; y[i] = v.x + v.y + v.z + v.w;",
    "y[i] = __half2float(__float2half(x[i]) * __float2half(y[i]));",
    "double p = 1; for (int k = 0; k < 8; k++) p = p * x[i] + k; y[i] = p;",
    "y[i] = __popcll(__ballot(x[i] > 0));",
    "unsigned h = i; for (int k = 0; k < 4; k++) h = (h ^ h >> 15) * 0x2c1b3c6d; y[i] = h * x[i];",
];

/// A register-tiled matrix product, whose compile time is dominated by optimisation, not by header parsing.
fn generate_large_kernel_body(tile: usize) -> String {
    format!(
        "float c[{tile}][{tile}] = {{}};
        for (int k = 0; k < n; k++)
            _Pragma(\"unroll\") for (int r = 0; r < {tile}; r++)
                _Pragma(\"unroll\") for (int s = 0; s < {tile}; s++) c[r][s] += x[(i + r) * n + k] * x[k * n + s];
        _Pragma(\"unroll\") for (int r = 0; r < {tile} * {tile}; r++) y[r * n + i] = expf(c[r / {tile}][r % {tile}]);"
    )
}

struct BuildDirectory {
    directory: tempfile::TempDir,
    plain_program: PathBuf,
}

pub fn run_benchmark() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let build_directory = BuildDirectory { plain_program: plain_hiprtc::build_program(directory.path()), directory };
    let sources = build_directory.write_sources("small", &SMALL_KERNEL_BODIES.map(str::to_owned))?;

    let [plain, cold, cached] =
        build_directory.measure_hiprtc("20 small kernels on 3 architectures", &sources, ARCHITECTURES, 3)?;
    print_metric(
        "from an empty cache, against plain hiprtc",
        plain.seconds / cold.seconds,
        "x",
        Threshold::AtLeast(4.0),
    );
    print_metric("cached, against plain hiprtc", plain.seconds / cached.seconds, "x", Threshold::AtLeast(100.0));
    let [plain, cold, _] =
        build_directory.measure_hiprtc("1 small kernel on 1 architecture", &sources[..1], "gfx942", 15)?;
    print_metric(
        "time of one cold compile, over plain hiprtc's",
        cold.seconds / plain.seconds,
        "x",
        Threshold::AtMost(1.1),
    );
    build_directory.measure_hiprtc(
        "4 large kernels on 3 architectures",
        &build_directory.write_sources("large", &[10, 12, 14, 16].map(generate_large_kernel_body))?,
        ARCHITECTURES,
        1,
    )?;

    let label = "4 small kernels on 3 architectures, offline";
    print_timing(&format!("{label}: a loop of clang runs"), build_directory.measure_clang_loop(&sources[..4])?);
    build_directory.measure_cold_and_cached(label, &sources[..4], ARCHITECTURES, "offline", 1).map(drop)
}

impl BuildDirectory {
    fn write_sources(&self, name: &str, bodies: &[String]) -> Result<Vec<PathBuf>> {
        let write_source = |(index, body)| {
            let path = self.directory.path().join(format!("{name}{index}.hip"));
            let prologue = "(float* y, const float* x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x;";
            fs::write(&path, format!("__global__ void {name}{index}{prologue} {body} }}\n"))?;
            Ok(path)
        };
        bodies.iter().enumerate().map(write_source).collect()
    }

    fn create_empty_directory(&self, name: &str) -> Result<PathBuf> {
        let path = self.directory.path().join(name);
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        fs::create_dir(&path)?;
        Ok(path)
    }

    /// Returns the timings of plain hiprtc, of regscope with an empty cache, and of regscope with a warm cache.
    fn measure_hiprtc(
        &self,
        label: &str,
        sources: &[PathBuf],
        architectures: &str,
        run_count: usize,
    ) -> Result<[Timing; 3]> {
        let expected = self.create_empty_directory("plain")?;
        let mut command = Command::new(&self.plain_program);
        command.arg(&expected).arg(architectures).args(sources).arg("--");
        let plain = measure::measure_median_with(run_count, || measure::measure_once(&mut command))?;
        print_timing(&format!("{label}: plain hiprtc"), plain);
        let [cold, cached] = self.measure_cold_and_cached(label, sources, architectures, "rtc", run_count)?;
        let object_count = plain_hiprtc::assert_same_code(&expected, &self.directory.path().join("actual"));
        println!("{label}: .text equals plain hiprtc's in {object_count} of {object_count} code objects");
        Ok([plain, cold, cached])
    }

    fn measure_cold_and_cached(
        &self,
        label: &str,
        sources: &[PathBuf],
        architectures: &str,
        compiler: &str,
        run_count: usize,
    ) -> Result<[Timing; 2]> {
        let mut command = measure::create_regscope_command()?;
        command
            .arg("compile")
            .args(sources)
            .args(["--arch", architectures, "--with", compiler, "-o"])
            .arg(self.create_empty_directory("actual")?);
        let cold = measure::measure_median_with(run_count, || {
            measure::measure_once(command.env("REGSCOPE_CACHE_DIR", self.create_empty_directory("cache")?))
        })?;
        print_timing(&format!("{label}: empty cache"), cold);
        let cached = measure::measure_median(9, &mut command)?;
        print_timing(&format!("{label}: cached"), cached);
        Ok([cold, cached])
    }

    fn measure_clang_loop(&self, sources: &[PathBuf]) -> Result<Timing> {
        let toolchain = Toolchain::find(Vendor::Amd, None)?;
        let format_path_flag = |flag: &str, path: &Path| format!("{flag}={}", path.display());
        let mut total = Timing { seconds: 0.0, megabytes: 0.0 };
        for (source, arch) in sources.iter().flat_map(|source| ARCHITECTURES.split(',').map(move |arch| (source, arch)))
        {
            let mut clang =
                Command::new(&toolchain.offline.as_ref().context("the toolchain has no offline compiler")?.path);
            clang.args([
                "-O3",
                "--cuda-device-only",
                "--no-gpu-bundle-output",
                "--hip-version=6.2",
                "-include",
                "hip/hip_runtime.h",
            ]);
            clang.args([format!("--offload-arch={arch}"), format_path_flag("--hip-path", &toolchain.root)]);
            clang.args(
                toolchain
                    .device_libraries
                    .iter()
                    .map(|directory| format_path_flag("--rocm-device-lib-path", directory)),
            );
            let timing =
                measure::measure_once(clang.arg(source).arg("-o").arg(self.directory.path().join("clang.out")))?;
            total =
                Timing { seconds: total.seconds + timing.seconds, megabytes: total.megabytes.max(timing.megabytes) };
        }
        Ok(total)
    }
}
