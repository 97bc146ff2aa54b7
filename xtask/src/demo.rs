//! An end-to-end demonstration: compile, inspect, launch, verify and chart.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::workspace::{self, get_release_binary, get_target_directory};

const ARCHITECTURES: &str = "gfx90a,gfx942,gfx1100";

pub fn run_demo() -> Result<()> {
    let binary = get_release_binary()?;
    let create_command = |args: &[&str]| {
        let mut command = Command::new(binary);
        command.args(args);
        command
    };
    let echo_and_run = |args: &[&str]| {
        println!("\n$ regscope {}", args.join(" "));
        workspace::run_command(&mut create_command(args))
    };
    if !create_command(&["doctor"]).stdout(Stdio::null()).stderr(Stdio::null()).status()?.success() {
        echo_and_run(&["setup"])?;
    }
    let sources = ["kernels/saturation.hip", "kernels/matmul.hip", "--arch", ARCHITECTURES, "--with", "rtc,offline"];
    echo_and_run(&[&["inspect"], &sources[..]].concat())?;
    echo_and_run(&["verify"])?;

    let directory = get_target_directory().join("demo");
    fs::create_dir_all(&directory)?;
    let directory = directory.canonicalize()?;
    let [runs, chart, page] =
        ["runs.json", "vgprs.png", "report.html"].map(|name| directory.join(name).display().to_string());
    workspace::run_command(create_command(&["verify", "--format", "json"]).stdout(File::create(&runs)?))?;
    echo_and_run(&[&["report"], &sources[..], &["-o", &chart]].concat())?;
    echo_and_run(&[
        "report",
        &runs,
        "kernels/saturation.hip",
        "kernels/fft.hip",
        "--arch",
        ARCHITECTURES,
        "-o",
        &page,
    ])?;
    println!("\nThe chart is {chart}\nThe page is  {page}");
    Ok(())
}
