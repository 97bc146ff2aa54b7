//! Benchmarks `diff` and `check` of a whole library against one `inspect` of it.

use std::fs::File;

use anyhow::Result;

use super::measure::{Threshold, create_regscope_command, measure_median, print_metric, print_timing};
use crate::libraries::ROCSPARSE;
use crate::workspace;

pub fn run_benchmark() -> Result<()> {
    let library = ROCSPARSE.get_path()?;
    let directory = tempfile::tempdir_in(workspace::get_cache_directory("")?)?;
    let (copy, saved_report) = (directory.path().join("copy.so"), directory.path().join("saved.json"));
    std::fs::copy(&library, &copy)?;
    workspace::run_command(
        create_regscope_command()?.arg(&library).args(["--format", "json"]).stdout(File::create(&saved_report)?),
    )?;

    let inspect =
        measure_median(9, create_regscope_command()?.arg("inspect").arg(&library).args(["--format", "json"]))?;
    print_timing("librocsparse: inspect --format json", inspect);
    for (baseline_name, baseline) in [("a copy", &copy), ("its saved report", &saved_report)] {
        let diff = measure_median(9, create_regscope_command()?.arg("diff").arg(baseline).arg(&library))?;
        let check =
            measure_median(9, create_regscope_command()?.arg("check").arg(&library).arg("--baseline").arg(baseline))?;
        for (command, timing) in [("diff", diff), ("check", check)] {
            let label = format!("{command} against {baseline_name}");
            print_timing(&label, timing);
            print_metric(
                &format!("{label}: time over inspect's"),
                timing.seconds / inspect.seconds,
                "x",
                Threshold::AtMost(3.0),
            );
            print_metric(&format!("{label}: memory"), timing.megabytes, "MB", Threshold::AtMost(1000.0));
        }
    }
    Ok(())
}
