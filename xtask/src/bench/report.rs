//! Benchmarks the HTML report of a large library: its size, its generation time and its input latency.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use regscope_oracles::browser::Browser;

use super::measure::{Threshold, create_regscope_command, measure_median, print_metric, print_timing};
use crate::libraries::{AITER, JAX, ROCRAND, ROCSPARSE};
use crate::tools;

/// The latency up to which a response is perceived as immediate.
const MAX_LATENCY_MS: f64 = 100.0;

pub fn run_benchmark() -> Result<()> {
    tools::install_tools(&[("chromium", "chromium")])?;
    let directory = tempfile::tempdir()?;
    let measure_report = |label: &str, input: &Path, name: &str| {
        let timing = measure_median(
            5,
            create_regscope_command()?.arg("report").arg(input).arg("-o").arg(directory.path().join(name)),
        )?;
        print_timing(&format!("{label}: report -o {name}"), timing);
        anyhow::Ok(timing)
    };
    let rocsparse = ROCSPARSE.get_path()?;
    let inspect =
        measure_median(5, create_regscope_command()?.arg("inspect").arg(&rocsparse).args(["--format", "json"]))?;
    print_timing("librocsparse: inspect --format json", inspect);
    let report = measure_report("librocsparse", &rocsparse, "page.html")?;
    let page = directory.path().join("page.html");
    print_metric(
        "librocsparse: the page's time over inspect's",
        report.seconds / inspect.seconds,
        "x",
        Threshold::AtMost(10.0),
    );
    print_metric("librocsparse: the page's size", page.metadata()?.len() as f64 / 1e6, "MB", Threshold::AtMost(10.0));
    measure_page_latency(&page)?;

    measure_report("librocsparse", &rocsparse, "chart.png")?;
    for (label, input) in
        [("librocrand", ROCRAND.get_path()?), ("jax", JAX.get_path()?), ("aiter", AITER.download_package()?)]
    {
        measure_report(label, &input, "page.html")?;
        measure_report(label, &input, "chart.svg")?;
    }
    Ok(())
}

/// Each latency is measured from the input event until the browser has rendered the result.
fn measure_page_latency(page: &Path) -> Result<()> {
    let mut browser = Browser::spawn_process()?;
    let mut measure_milliseconds = |action: &dyn Fn(&mut Browser) -> Result<()>| {
        let start = Instant::now();
        action(&mut browser)?;
        browser.evaluate_script("null")?;
        anyhow::Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    println!(
        "{:<66} {:>9.0} ms",
        "librocsparse: opening the page",
        measure_milliseconds(&|browser| browser.open_file(page, ""))?
    );
    measure_milliseconds(&|browser| browser.press_key("/"))?;
    let query_keys: Vec<String> = "csrmv double gfx90a".chars().map(String::from).collect();
    let keys = query_keys.iter().map(String::as_str).chain(query_keys.iter().map(|_| "Backspace"));
    let mut times =
        keys.map(|key| measure_milliseconds(&|browser| browser.press_key(key))).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    for (statistic, time) in [("median", times[times.len() / 2]), ("slowest", times[times.len() - 1])] {
        print_metric(
            &format!("librocsparse: the {statistic} key of a search"),
            time,
            "ms",
            Threshold::AtMost(MAX_LATENCY_MS),
        );
    }
    for column in ["vgprs", "name"] {
        let click = format!("document.querySelector('th[data-column={column}]').click()");
        println!(
            "{:<66} {:>9.0} ms",
            format!("librocsparse: sorting by {column}"),
            measure_milliseconds(&|browser| browser.evaluate_script(&click).map(drop))?
        );
    }
    ensure!(
        browser.evaluate_script("location.hash")? == "#view=kernels&sort=name",
        "location.hash does not reflect the sort by name"
    );
    Ok(())
}
