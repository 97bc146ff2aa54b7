//! The formats for CI follow their schemas and GitHub's limits.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use crate::common::{CommandOutput, TempDirectory, get_repo_path};
use crate::{build_kernel, create_directory, format_report, read_fixture, run_program};

const HOSTILE_NAME: &str = "k<\u{fffe}\u{ffff}\u{1}&\"{0}[a](b)>\n::error::x##[error]()";

/// Runs `check` on a report with `kernel_count` spilling kernels and one kernel that no rule matches, and on a missing
/// input.
fn check_spilling(kernel_count: usize, format: &str) -> CommandOutput {
    let names = (1..kernel_count).map(|index| format!("k{index}()")).chain([HOSTILE_NAME.into()]);
    let kernels =
        names.map(|name| build_kernel(&name, json!({"vgpr_spills": 1}))).chain([build_kernel("other()", json!({}))]);
    create_directory(&[
        ("k.json", &format_report(&kernels.collect::<Vec<_>>())),
        ("b.toml", "[[rule]]\nkernel = 'k*'\nmax_spills = 0"),
    ])
    .run_command(&format!("check k.json absent.so --budget b.toml --format {format}"))
    .assert_exit_code(2)
}

fn get_schema_path(name: &str) -> String {
    let path = get_repo_path("target/schemas").join(name);
    assert!(path.exists(), "{} is missing; run `cargo xtask test`", path.display());
    path.display().to_string()
}

#[test]
fn sarif_is_valid_and_has_the_fields_required_by_code_scanning() {
    let sarif = check_spilling(3, "sarif").parse_json();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    let schema = compiler.compile(&get_schema_path("sarif.json"), &mut schemas).unwrap();
    schemas.validate(&sarif, schema).unwrap_or_else(|error| panic!("{error:#}"));

    let run = &sarif["runs"][0];
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(
            ["shortDescription", "fullDescription", "help"].iter().all(|key| rule[key]["text"].is_string()),
            "{rule}"
        );
    }
    let results = run["results"].as_array().unwrap();
    assert!(results.iter().all(|result| result["locations"][0]["physicalLocation"]["region"]["startLine"] == 1));
    let fingerprints =
        results.iter().filter_map(|result| result["partialFingerprints"]["primaryLocationLineHash"].as_str());
    assert_eq!(fingerprints.collect::<HashSet<_>>().len(), 3);
}

#[test]
fn junit_is_valid() {
    let directory =
        create_directory(&[("junit.xml", &check_spilling(3, "junit").assert_stdout_contains("skipped=\"1\"").stdout)]);
    run_program(&directory, &format!("xmllint --noout --schema '{}' junit.xml", get_schema_path("junit.xsd")));
}

#[test]
fn output_is_truncated_to_github_limits_and_reports_the_omitted_count() {
    let sarif = check_spilling(25_003, "sarif").assert_stdout_contains("3 more violations").parse_json();
    assert_eq!(sarif["runs"][0]["results"].as_array().map(Vec::len), Some(25_000));
    let log = check_spilling(12, "github").assert_stdout_contains("4 more errors").stdout;
    let annotations: Vec<_> = log.lines().filter(|line| line.starts_with("::")).collect();
    assert!(annotations.len() == 10 && annotations[0].contains("absent.so"), "{log}");
}

#[test]
fn paths_are_relative_to_the_repository_root() {
    let source = "__global__ void k(int* y) { volatile int table[64]; table[y[0]] = 1; y[1] = table[y[2]]; }";
    let directory = create_directory(&[
        (".git/HEAD", ""),
        ("gpu/src/k.hip", source),
        ("gpu/build/b.toml", "[[rule]]\nmax_scratch_bytes = 0"),
    ]);
    let run_check = |format: &str| {
        let mut command =
            directory.create_command(&format!("check ../src/k.hip --arch gfx942 --budget b.toml --format {format}"));
        CommandOutput::from_command(command.current_dir(directory.get_path("gpu/build"))).assert_exit_code(1)
    };
    run_check("github").assert_stdout_contains("::error file=gpu/src/k.hip,line=1,");
    let location: &Value = &run_check("sarif").parse_json()["runs"][0]["results"][0]["locations"][0];
    assert_eq!(location["physicalLocation"]["artifactLocation"]["uri"], "gpu/src/k.hip");
}

#[test]
fn user_text_cannot_inject_workflow_commands() {
    let source = "extern \"C\" __global__ void k() { printf(\"::error::a\\n  ::stop-commands::b\\n##[error]c\\n\"); }";
    let directory: TempDirectory =
        create_directory(&[("k.hip", source), ("k.toml", "source = 'k.hip'\nkernel = 'k'\ngrid = [1]\nblock = [1]")]);
    fs::write(directory.get_path("::error::x.hsaco"), read_fixture("v5.hsaco")).unwrap();
    directory.write_file("k.json", format_report(&[build_kernel("::error::k", json!({}))]));
    for format in ["table", "csv", "markdown"] {
        for command in ["run k.toml --arch gfx942", "inspect ::error::x.hsaco", "inspect k.json"] {
            let output = directory.run_command(&format!("{command} --format {format}")).assert_exit_code(0).stdout;
            assert!(
                output.lines().all(|line| !line.trim_start().starts_with("::") && !line.contains("##[")),
                "{output}"
            );
        }
    }
}
