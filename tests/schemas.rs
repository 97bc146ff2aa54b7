//! Checks the output of `regscope schema` against the commands' inputs and outputs, with an independent validator.

mod common;

use std::fs;

use serde_json::{Value, json};

use common::{TempDirectory, get_repo_path, run_regscope};

fn create_validator(kind: &str) -> impl Fn(&Value) -> Result<(), String> + use<> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:schema", run_regscope(["schema", kind]).assert_exit_code(0).parse_json()).unwrap();
    let schema = compiler.compile("urn:schema", &mut schemas).unwrap();
    move |value| schemas.validate(value, schema).map_err(|error| format!("{error:#}"))
}

fn parse_toml(text: &str) -> Value {
    toml::from_str(text).unwrap()
}

/// The first TOML block of `page`, a file of the manual.
fn extract_toml_example(page: &str) -> String {
    fs::read_to_string(get_repo_path(page))
        .unwrap()
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn command_json_matches_its_schema_and_corrupted_json_does_not() {
    let directory = TempDirectory::new().with_files_of("fixtures").with_files_of("tests/stored/1");
    let validate_any_report = create_validator("report");
    for line in [
        "inspect . scale.hip --arch gfx942,gfx1100,sm_90",
        "occupancy --arch gfx11-generic --vgprs 100",
        "compile scale.hip --arch gfx942 -o out",
        "compare spec.toml --arch gfx942 --offline-flags -O1",
        "run spec.toml --arch gfx942,gfx1100",
        "verify --arch gfx942 --kernel gelu",
        "pressure gfx942.hsaco scale.hip --arch gfx942 --kernel spilling --kernel scale --disassembly",
        "diff host.o libhost.so",
        "check gfx942.hsaco --baseline libhost.so --budget budget.toml",
        "tune spec.toml --arch gfx942 --block 64",
        "targets",
        "doctor",
    ] {
        let (validate_command_report, mut report) = (
            create_validator(line.split(' ').next().unwrap()),
            directory.run_command(&format!("{line} --format json")).parse_json(),
        );
        validate_command_report(&report)
            .and(validate_any_report(&report))
            .unwrap_or_else(|error| panic!("{line}: {error}"));
        assert!(validate_command_report(&json!({"schema": 1})).is_err(), "{line}");
        report["schema"] = json!(2);
        assert!(validate_command_report(&report).is_err() && validate_any_report(&report).is_err(), "{line}");
    }

    let mut report = directory.run_command("gfx942.hsaco --format json").parse_json();
    report["kernels"][0]["vgprs"] = json!("8");
    assert!(create_validator("inspect")(&report).is_err());
}

#[test]
fn spec_schema_accepts_valid_specs_and_rejects_invalid_ones() {
    let validate = create_validator("spec");
    let files = fs::read_dir(get_repo_path("kernels")).unwrap().map(|entry| entry.unwrap().path());
    let suite = files.filter(|path| path.extension().unwrap() == "toml").map(|path| fs::read_to_string(path).unwrap());
    let example = extract_toml_example("docs/launch-specs.md");
    for text in suite.chain([example.clone()]) {
        validate(&parse_toml(&text)).unwrap_or_else(|error| panic!("{text}\n{error}"));
    }
    for (valid, invalid) in [("rtol", "rtoll"), ("\"f32\"", "\"f31\""), ("[256]", "[]"), ("\"random\"", "\"rand\"")] {
        assert!(validate(&parse_toml(&example.replace(valid, invalid))).is_err(), "{invalid}");
    }
}

#[test]
fn budget_schema_accepts_valid_budgets_and_rejects_invalid_ones() {
    let (validate, example) = (create_validator("budget"), extract_toml_example("docs/gate.md"));
    validate(&parse_toml(&example)).unwrap();
    for (valid, invalid) in [("max_vgprs", "max_vgpr"), ("= 128", "= -1"), ("[[waiver]]", "[[waivers]]")] {
        assert!(validate(&parse_toml(&example.replace(valid, invalid))).is_err(), "{invalid}");
    }
}
