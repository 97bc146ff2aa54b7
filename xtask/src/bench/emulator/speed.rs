//! The ratio of `launch_seconds` of `regscope run` on two threads to the time of equivalent scalar host code on one.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use regscope_oracles::differential::run_command;

use crate::bench::measure::{Threshold, create_regscope_command, print_metric};
use crate::workspace::{self, get_workspace_root};

const RUN_COUNT: usize = 9;

/// The title, kernel name, element type, problem size `n` and architecture.
struct Case(&'static str, &'static str, &'static str, usize, &'static str);

const PRIMARY_CASE: Case = Case("naive matmul", "matmul", "f32", 256, "gfx942");
const OTHER_CASES: [Case; 11] = [
    Case("naive matmul, short", "matmul", "f32", 64, "gfx942"),
    Case("naive matmul, long", "matmul", "f32", 768, "gfx942"),
    Case("naive matmul, wave32", "matmul", "f32", 256, "gfx1100"),
    Case("vector add", "add", "f32", 2048, "gfx942"),
    Case("LDS: tiled matmul", "matmul_tiled", "f32", 256, "gfx942"),
    Case("LDS: bitonic sort", "bitonic", "f32", 512, "gfx942"),
    Case("divergent: Collatz", "collatz", "f32", 256, "gfx942"),
    Case("f64: naive matmul", "matmul_double", "f64", 256, "gfx942"),
    Case("f64: division and square root", "potential", "f64", 256, "gfx942"),
    Case("maths library: exp, sin and log", "maths", "f32", 256, "gfx942"),
    Case("spilling", "spilling", "f32", 256, "gfx942"),
];

pub fn run_benchmark() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (source, host) =
        (get_workspace_root().join("xtask/src/bench/emulator/kernels.hip"), directory.path().join("host"));
    workspace::run_command(
        Command::new("g++")
            .args(["-O2", "-mfma", "-fno-tree-vectorize", "-w", "-x", "c++", "-o"])
            .args([&host, &source]),
    )?;
    let measure_ratio = |case: &Case| {
        let Case(title, _, _, n, arch) = case;
        let [emulated, native] = case.measure_times(&source, &host, directory.path())?;
        anyhow::Ok((
            format!("{title}, n = {n}, {arch}: {:.2} / {:.2} ms", emulated * 1e3, native * 1e3),
            emulated / native,
        ))
    };
    println!("the emulator on two threads / scalar host code on one");
    let (label, primary_ratio) = measure_ratio(&PRIMARY_CASE)?;
    print_metric(&label, primary_ratio, "x", Threshold::AtMost(1.5));
    for case in &OTHER_CASES {
        let (label, ratio) = measure_ratio(case)?;
        println!("{label:<66} {ratio:>9.2} x");
    }
    Ok(())
}

impl Case {
    /// The median emulator and host times in seconds, over alternating runs. Every emulated result is compared with the
    /// host's.
    fn measure_times(&self, source: &Path, host: &Path, directory: &Path) -> Result<[f64; 2]> {
        let &Self(_, kernel, element_type, n, arch) = self;
        let format_buffer =
            |name, rest| format!("[[arg]]\nname = '{name}'\ntype = '{element_type}'\nlen = {}\n{rest}\n", n * n);
        let spec = [
            format!("source = {source:?}\nkernel = '{kernel}'\ngrid = [{0}, {0}]\nblock = [16, 16]\n", n / 16),
            format_buffer("a", "fill = { expr = 'i * 37 % 101 / 128.0' }"),
            format_buffer("b", "fill = { expr = 'i * 29 % 103 / 128.0' }"),
            format_buffer("out", "expect = { file = 'expected.npy', rtol = 1e-4, atol = 1e-4 }"),
            format!("[[arg]]\nname = 'n'\ntype = 'i32'\nvalue = {n}\n"),
        ];
        fs::write(directory.join("spec.toml"), spec.concat())?;
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..RUN_COUNT {
            let output = run_command(Command::new(host).args([kernel, &n.to_string()]))?;
            let (seconds, result) = output
                .split_at(output.iter().position(|&byte| byte == b'\n').context("the host program printed no time")?);
            times[1].push(str::from_utf8(seconds)?.parse()?);
            fs::write(directory.join("expected.npy"), encode_npy(element_type, n * n, &result[1..]))?;

            let options = ["--arch", arch, "--device", "emulator", "--jobs", "2", "--format", "json"];
            let report = workspace::capture_stdout(
                create_regscope_command()?.arg("run").arg(directory.join("spec.toml")).args(options),
            )?;
            let report: serde_json::Value = serde_json::from_str(&report)?;
            times[0].push(report["runs"][0]["launch_seconds"].as_f64().context("no launch_seconds")?);
        }
        Ok(times.map(|mut seconds: Vec<f64>| *seconds.select_nth_unstable_by(RUN_COUNT / 2, f64::total_cmp).1))
    }
}

fn encode_npy(element_type: &str, length: usize, data: &[u8]) -> Vec<u8> {
    let size = if element_type == "f64" { 8 } else { 4 };
    let header =
        format!("{:117}\n", format!("{{'descr': '<f{size}', 'fortran_order': False, 'shape': ({length},), }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}
