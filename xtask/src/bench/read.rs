//! Benchmarks `inspect` against LLVM's tools and `cuobjdump`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::measure::{
    Threshold, Timing, create_regscope_command, measure_median, measure_median_with, measure_once, print_metric,
    print_timing,
};
use crate::libraries::{self, AITER, CUOBJDUMP, CUSPARSE, JAX, ROCRAND, ROCSPARSE};
use crate::{tools, workspace};

pub fn run_benchmark() -> Result<()> {
    tools::install_tools(tools::LLVM)?;
    let rocsparse = ROCSPARSE.get_path()?;
    let timing = measure_inspect("librocsparse", &rocsparse, "json")?;
    let llvm = measure_median_with(3, || extract_and_read_notes(&rocsparse))?;
    print_timing("librocsparse: llvm-objdump --offloading, llvm-readelf --notes", llvm);
    print_metric(
        "librocsparse: faster than LLVM's tools by",
        llvm.seconds / timing.seconds,
        "x",
        Threshold::AtLeast(25.0),
    );
    print_metric("librocsparse: memory", timing.megabytes, "MB", Threshold::AtMost(400.0));

    let cusparse = CUSPARSE.get_path()?;
    let timing = measure_inspect("cuSPARSE", &cusparse, "json")?;
    let cuobjdump = measure_median(5, Command::new(CUOBJDUMP.get_path()?).arg("-res-usage").arg(&cusparse))?;
    print_timing("cuSPARSE: cuobjdump -res-usage", cuobjdump);
    print_metric(
        "cuSPARSE: faster than cuobjdump by",
        cuobjdump.seconds / timing.seconds,
        "x",
        Threshold::AtLeast(3.0),
    );
    print_metric("cuSPARSE: memory", timing.megabytes, "MB", Threshold::AtMost(1000.0));

    let targets = measure_median(51, create_regscope_command()?.arg("targets"))?;
    let version = measure_median(51, Command::new("llvm-readelf-22").arg("--version"))?;
    print_metric(
        "start-up: targets against llvm-readelf --version",
        targets.seconds / version.seconds,
        "x",
        Threshold::AtMost(1.0),
    );

    AITER.extract_code_objects()?;
    for (label, path) in [
        ("librocsparse", rocsparse),
        ("librocrand", ROCRAND.get_path()?),
        ("jax, compressed bundles", JAX.get_path()?),
        ("aiter, a directory of 2,613 objects", workspace::get_cache_directory("aiter-objects")?),
        ("aiter, the wheel", AITER.download_package()?),
        ("one small object", "fixtures/gfx942.hsaco".into()),
    ] {
        for format in ["table", "json", "csv", "markdown"] {
            measure_inspect(label, &path, format)?;
        }
    }
    Ok(())
}

fn measure_inspect(label: &str, path: &Path, format: &str) -> Result<Timing> {
    let timing = measure_median(9, create_regscope_command()?.arg("inspect").arg(path).args(["--format", format]))?;
    print_timing(&format!("{label}: inspect --format {format}"), timing);
    Ok(timing)
}

/// The equivalent procedure with LLVM's tools. `llvm-objdump` writes the code objects into its input's directory, so
/// the input is a symbolic link.
fn extract_and_read_notes(library: &Path) -> Result<Timing> {
    let directory = tempfile::tempdir_in(workspace::get_cache_directory("")?)?;
    let link = directory.path().join("library.so");
    std::os::unix::fs::symlink(library, &link)?;
    let extract = measure_once(Command::new("llvm-objdump-22").arg("--offloading").arg(&link))?;
    let mut objects = libraries::list_files(directory.path())?;
    objects.retain(|object| object.to_string_lossy().contains("amdgcn"));
    let notes = measure_once(Command::new("llvm-readelf-22").arg("--notes").args(&objects))?;
    Ok(Timing { seconds: extract.seconds + notes.seconds, megabytes: extract.megabytes.max(notes.megabytes) })
}
