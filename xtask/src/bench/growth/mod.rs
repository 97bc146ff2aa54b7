//! Measures how every command and the main library calls scale to an input ten times as large.

mod inputs;

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use regscope_analysis::diff::Diff;
use regscope_analysis::gate::{self, Budget};
use regscope_analysis::pressure::{DetailLevel, PressureAnalyzer};
use regscope_analysis::{CodeObject, read_kernels};

use super::measure::{
    Threshold, Timing, create_regscope_command, measure_median, measure_median_with, print_metric, print_timing,
};
use crate::tools;

const RUN_COUNT: usize = 5;
/// A factor of ten, plus a margin for sorting, CPU cache misses and noise.
const MAX_GROWTH_FACTOR: f64 = 14.0;

const SCALING_COMMANDS: [&str; 20] = [
    "inspect old.hsaco",
    "inspect old.hsaco --all",
    "inspect old.hsaco --format json",
    "inspect old.hsaco --format csv",
    "inspect old.hsaco --format markdown",
    "inspect old.json --kernel Tile<7,",
    "pressure old.hsaco",
    "pressure old.hsaco --kernel Tile<7,",
    "diff old.json new.hsaco",
    "diff old.json new.hsaco --format json",
    "check old.hsaco --budget budget.toml",
    "check old.hsaco --budget budget.toml --format junit",
    "report old.hsaco -o page.html",
    "report old.hsaco -o chart.png",
    "draft old.hsaco --kernel Tile<7,",
    "compile kernels.hip --arch gfx942 -o out --no-cache",
    "compile kernels.hip --arch gfx942 -o out",
    "compare kernels.hip --arch gfx942",
    "tune kernels.hip --arch gfx942",
    "run spec.toml --arch gfx942",
];
const CONSTANT_TIME_COMMANDS: [&str; 6] =
    ["targets", "occupancy --arch gfx942 --vgprs 100", "schema report", "man", "doctor", "verify --arch gfx942"];

pub fn run_benchmark() -> Result<()> {
    tools::install_tools(tools::LLVM)?;
    let [small, large] = [tempfile::tempdir()?, tempfile::tempdir()?];
    inputs::write_inputs(small.path(), 1)?;
    inputs::write_inputs(large.path(), 10)?;
    let measure_command = |command_line: &str, directory: &Path| {
        measure_median(
            RUN_COUNT,
            create_regscope_command()?
                .args(command_line.split(' '))
                .current_dir(directory)
                .env("REGSCOPE_CACHE_DIR", directory.join("cache")),
        )
    };
    for command_line in CONSTANT_TIME_COMMANDS {
        print_timing(command_line, measure_command(command_line, small.path())?);
    }
    for command_line in SCALING_COMMANDS {
        let (before, after) =
            (measure_command(command_line, small.path())?, measure_command(command_line, large.path())?);
        print_growth(command_line, before.seconds, after.seconds);
        let memory = format!("    {:.0} MB, then {:.0} MB", before.megabytes, after.megabytes);
        print_metric(&memory, after.megabytes / before.megabytes, "x", Threshold::AtMost(10.0));
    }
    // Library calls have no start-up cost, and the small input fits in the CPU cache. A third size separates the cost
    // of cache misses from algorithmic growth.
    let huge = tempfile::tempdir()?;
    inputs::write_libraries(huge.path(), 100)?;
    let sizes = [
        measure_library_calls(small.path())?,
        measure_library_calls(large.path())?,
        measure_library_calls(huge.path())?,
    ];
    for (index, (call, _)) in sizes[0].iter().enumerate() {
        let [small, large, huge] = sizes.map(|calls| calls[index].1);
        print_growth(call, small, large);
        print_growth(&format!("{call}, at ten times that again"), large, huge);
    }
    Ok(())
}

fn print_growth(name: &str, before: f64, after: f64) {
    println!("{name}");
    let label = format!("    {:.1} ms, then {:.1} ms", before * 1e3, after * 1e3);
    print_metric(&label, after / before, "x", Threshold::AtMost(MAX_GROWTH_FACTOR));
}

fn measure_library_calls(directory: &Path) -> Result<[(&'static str, f64); 4]> {
    let [old, new] = ["old.hsaco", "new.hsaco"].map(|name| read_kernels(&directory.join(name)).items);
    let (bytes, budget) =
        (std::fs::read(directory.join("old.hsaco"))?, Budget::from_file(&directory.join("budget.toml"))?);
    let object = CodeObject::parse(&bytes)?;
    Ok([
        ("read_kernels", measure_seconds(|| read_kernels(&directory.join("old.hsaco")))?),
        (
            "PressureAnalyzer::measure_kernels",
            measure_seconds(|| PressureAnalyzer::new(&object).measure_kernels(&old, |_| DetailLevel::Summary))?,
        ),
        ("Diff::between", measure_seconds(|| Diff::between(&old, &new))?),
        ("gate::judge", measure_seconds(|| gate::judge(&new, &budget, None))?),
    ])
}

fn measure_seconds<T>(call: impl Fn() -> T) -> Result<f64> {
    let measure_call = || {
        let start = Instant::now();
        black_box(call());
        Ok(Timing { seconds: start.elapsed().as_secs_f64(), megabytes: 0.0 })
    };
    Ok(measure_median_with(RUN_COUNT, measure_call)?.seconds)
}
