//! Checks the manual's table of the information that each output format contains.

use std::fs;

use crate::common::{CommandOutput, TempDirectory, get_repo_path};
use crate::{create_directory, save_report};

const SOURCE: &str = "#include \"private/scale.h\"
#ifndef FACTOR
#define FACTOR 2
#endif
extern \"C\" __global__ void k(float* y) {
    y[threadIdx.x] = scale(y[threadIdx.x]) * FACTOR; // NAMED-TEXT
}";
const HEADER: &str = "#ifdef __gfx1100__
#error HEADER-TEXT
#endif
__device__ float scale(float x) { return x * x; } // HEADER-TEXT";
const SPEC: &str = "source = 'k.hip'\nkernel = 'k'\ngrid = [1]\nblock = [1]\narg = [{ type = 'f32', len = 1 }]";
const ENVIRONMENT_FLAG: &str = "-DFACTOR=31337";

/// For each table row: the prefix of its first cell, and a marker string that appears in an output that contains that
/// information.
const ROWS: [(&str, &str); 5] = [
    ("Kernel names", "gfx942"),
    ("Text of a source", "NAMED-TEXT"),
    ("Text of any other file", "HEADER-TEXT"),
    ("Flags from environment", "31337"),
    ("Absolute paths", "/my work/"),
];

fn run_with_environment(directory: &TempDirectory, line: &str) -> CommandOutput {
    CommandOutput::from_command(directory.create_command(line).env("HIPRTC_COMPILE_OPTIONS_APPEND", ENVIRONMENT_FLAG))
}

#[test]
fn each_output_contains_what_the_manual_documents() {
    let directory =
        create_directory(&[("my work/k.hip", SOURCE), ("my work/private/scale.h", HEADER), ("my work/k.toml", SPEC)]);
    save_report(&directory, "old.json", "'my work/k.hip' --arch gfx942");
    let commands = [
        "inspect 'my work/k.hip' --arch gfx942,gfx1100",
        "pressure 'my work/k.hip' --arch gfx942,gfx1100 --kernel k",
        "diff old.json 'my work/k.hip' --arch gfx942,gfx1100",
        "check 'my work/k.hip' --baseline old.json --arch gfx942,gfx1100",
        "compare 'my work/k.hip' --arch gfx942,gfx1100",
        "tune 'my work/k.hip' --arch gfx942,gfx1100 --block 256",
        "run 'my work/k.toml' --arch gfx942,gfx1100",
    ];
    // One string per table column.
    let [mut terminal, mut json, mut shared] = [const { String::new() }; 3];
    for command in commands {
        // Without `--with`, each failed compile would be retried with the offline compiler.
        let compilers = if command.starts_with("compare") { "" } else { "--with rtc" };
        let run_with_format =
            |format: &str| run_with_environment(&directory, &format!("{command} {compilers} --format {format}"));
        let (table, name) = (run_with_format("table"), command.split(' ').next().unwrap());
        terminal += &(table.stdout + &table.stderr);
        json +=
            &fs::read_to_string(directory.write_file(&format!("{name}.json"), run_with_format("json").stdout)).unwrap();
        let ci_formats: &[&str] = if name == "check" { &["sarif", "junit", "github"] } else { &[] };
        ["markdown", "csv"].iter().chain(ci_formats).for_each(|format| shared += &run_with_format(format).stdout);
    }
    let saved = "inspect.json pressure.json diff.json compare.json tune.json run.json";
    run_with_environment(&directory, &format!("report 'my work/k.hip' {saved} --arch gfx942,gfx1100 -o page.html"))
        .assert_exit_code(2);
    let page = fs::read_to_string(directory.get_path("page.html")).unwrap();

    let manual = fs::read_to_string(get_repo_path("docs/report.md")).unwrap();
    let table =
        manual.split_once("## What each output holds").unwrap().1.lines().filter(|line| line.starts_with("| ")).skip(1);
    let table: Vec<Vec<&str>> = table.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect();
    assert_eq!(table.len(), ROWS.len());
    for (cells, (prefix, marker)) in table.iter().zip(ROWS) {
        assert!(cells[0].starts_with(prefix), "{cells:?}");
        let actual =
            [&terminal, &json, &shared, &page].map(|output| if output.contains(marker) { "yes" } else { "no" });
        assert_eq!(cells[1..], actual, "{prefix}");
    }
}

#[test]
fn debug_info_paths_do_not_cause_source_files_to_be_embedded() {
    let directory = create_directory(&[("private/settings.py", "KEY = 'PRIVATE-TEXT'")]);
    let path = directory.get_path("private/settings.py");
    directory.write_file(
        "k.hip",
        format!("extern \"C\" __global__ void k(float* y) {{\n#line 1 {path:?}\ny[threadIdx.x] *= 2; }}"),
    );
    directory.run_command("compile k.hip --arch gfx942 -o out -- -gline-tables-only").assert_exit_code(0);
    for format in ["json", "markdown"] {
        let line = format!("pressure out --kernel k --format {format}");
        assert!(
            !directory
                .run_command(&line)
                .assert_exit_code(0)
                .assert_stderr_contains("--source-dir")
                .stdout
                .contains("PRIVATE-TEXT")
        );
        directory
            .run_command(&format!("{line} --source-dir private"))
            .assert_exit_code(0)
            .assert_stdout_contains("PRIVATE-TEXT");
    }
}
