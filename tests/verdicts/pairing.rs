//! The gate checks every kernel and every architecture.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common::{get_repo_path, run_regscope};
use crate::{build_kernel, check_against_baseline, create_directory, format_report};

/// A kernel of a random project.
#[derive(Clone)]
struct KernelModel {
    directory: String,
    file: String,
    function: String,
    template_arguments: Vec<String>,
    parameters: &'static str,
    /// VGPRs, VGPR spills, scratch bytes and LDS bytes.
    metrics: [u32; 4],
}

impl KernelModel {
    fn to_kernel(&self, root: &str) -> Value {
        let arguments = if self.template_arguments.is_empty() {
            String::new()
        } else {
            format!("<{}>", self.template_arguments.join(", "))
        };
        let [vgprs, spills, scratch, lds] = self.metrics;
        let file = format!("{root}/{}/{}", self.directory, self.file);
        let overrides =
            json!({"file": file, "vgprs": vgprs, "vgpr_spills": spills, "scratch_bytes": scratch, "lds_bytes": lds});
        build_kernel(&format!("{}{arguments}({})", self.function, self.parameters), overrides)
    }
}

/// Generates kernels with duplicate names across directories, and duplicate metrics across kernels.
fn generate_project(random: &mut Rng) -> Vec<KernelModel> {
    let mut models = Vec::new();
    for directory in &["gemm", "conv", "norm"][..random.usize(1..=3)] {
        for (function, parameters) in [("kernel", "float*"), ("tile", "float*, int")] {
            let instance_count = if function == "tile" { random.u32(1..4) } else { 1 };
            models.extend((0..instance_count).map(|instance| KernelModel {
                directory: (*directory).into(),
                file: "kernel.hsaco".into(),
                function: function.into(),
                template_arguments: if function == "tile" {
                    vec![(4 << instance).to_string(), "float".into()]
                } else {
                    Vec::new()
                },
                parameters,
                metrics: [
                    [32, 128][random.usize(..2)],
                    5 * random.u32(..2),
                    64 * random.u32(..2),
                    1024 * random.u32(..2),
                ],
            }));
        }
    }
    models
}

fn refactor_project(models: &mut [KernelModel], random: &mut Rng) {
    let [renames_files, moves_files, renames_kernel] = [(); 3].map(|()| random.bool());
    let template_change = random.usize(..5);
    let (new_directories, file_number) = ([(); 3].map(|()| random.u32(..)), random.u32(..));
    for model in models.iter_mut() {
        if renames_files {
            model.file = format!("unit{file_number}.hsaco");
        }
        if moves_files {
            let index = ["gemm", "conv", "norm"].iter().position(|name| *name == model.directory).unwrap();
            model.directory = format!("src/{}", new_directories[index]);
        }
        match (&mut model.template_arguments, template_change) {
            (arguments, _) if arguments.is_empty() && renames_kernel => model.function = "renamed".into(),
            (arguments, _) if arguments.is_empty() => {}
            (arguments, 1) => arguments.insert(random.usize(..=2), "true".into()),
            (arguments, 2) => arguments.truncate(1),
            (arguments, 3) => arguments[0] += "0",
            _ => {}
        }
    }
    random.shuffle(models);
}

fn check_projects(old: &[KernelModel], new: &[KernelModel]) -> crate::common::CommandOutput {
    let [old, new] = [(old, "build-old"), (new, "/ci/build")]
        .map(|(models, root)| models.iter().map(|model| model.to_kernel(root)).collect::<Vec<_>>());
    check_against_baseline(&old, &new, "")
}

#[test]
fn random_regression_never_passes_under_random_refactoring() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let old = generate_project(&mut random);
        let mut new = old.clone();
        let regressed_index = random.usize(..new.len());
        // 256 VGPRs or 32 KiB of LDS reduce the occupancy from 4 or 8 waves per SIMD to 2.
        let metric_index = random.usize(..4);
        new[regressed_index].metrics[metric_index] =
            [256, old[regressed_index].metrics[1] + 5, old[regressed_index].metrics[2] + 64, 32768][metric_index];
        refactor_project(&mut new, &mut random);
        let output = check_projects(&old, &new);
        assert_eq!(output.exit_code, Some(1), "seed {seed}: {output:?}");
    }
}

#[test]
fn random_refactoring_alone_passes_with_every_kernel_compared() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let old = generate_project(&mut random);
        let mut new = old.clone();
        refactor_project(&mut new, &mut random);
        let output = check_projects(&old, &new);
        let summary = format!("{} compared with the baseline, 0 new", old.len());
        assert!(output.exit_code == Some(0) && output.stdout.contains(&summary), "seed {seed}: {output:?}");
    }
}

#[test]
fn improvement_does_not_mask_a_regression_of_a_same_named_kernel() {
    let build_side = |root: &str, scratch: [u32; 2]| {
        [0, 1].map(|index| {
            build_kernel(
                "k()",
                json!({"file": format!("{root}/{}/k.o", ["gemm", "conv"][index]), "scratch_bytes": scratch[index]}),
            )
        })
    };
    check_against_baseline(&build_side("old", [0, 64]), &build_side("new", [64, 0]), "")
        .assert_exit_code(1)
        .assert_stdout_contains("gemm/k.o");
    let build_instances = |suffix: &str, scratch: [u32; 2]| {
        [0, 1].map(|index| build_kernel(&format!("k<{index}{suffix}>()"), json!({"scratch_bytes": scratch[index]})))
    };
    check_against_baseline(&build_instances("", [0, 64]), &build_instances(", true", [64, 0]), "")
        .assert_exit_code(1)
        .assert_stdout_contains("was k<0>");
}

#[test]
fn removed_configuration_does_not_mask_a_regression_of_another() {
    let build_config =
        |config: &str, spills: u32| build_kernel("mm", json!({"triton_config": config, "vgpr_spills": spills}));
    let old = [build_config("num_stages=1", 0), build_config("num_stages=2", 800)];
    check_against_baseline(&old, &[build_config("num_stages=1", 300)], "")
        .assert_exit_code(1)
        .assert_stdout_contains("spills 0 -> 300");
    check_against_baseline(&old, &[build_config("num_stages=2", 300)], "").assert_exit_code(0);
    let indistinguishable = [build_config("", 0), build_config("", 800)];
    check_against_baseline(&indistinguishable, &[build_config("", 300)], "")
        .assert_exit_code(1)
        .assert_stdout_contains("least favourable");
    check_against_baseline(&indistinguishable, &[build_config("", 800)], "").assert_exit_code(0);
}

#[test]
fn triton_cache_provides_each_kernel_configuration() {
    let directory = create_directory(&[
        ("cache/A/k.json", r#"{"shared": 0, "num_warps": 2, "num_stages": 3, "waves_per_eu": 1}"#),
        ("cache/A/k.ttir", "%0 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32>"),
    ]);
    directory.write_file("cache/A/k.hsaco", crate::read_fixture("v5.hsaco"));
    let kernels = directory.run_command("cache --format json").assert_exit_code(0).get_rows("kernels");
    assert_eq!(kernels[0]["triton_config"], "num_warps=2 num_stages=3 waves_per_eu=1 range=64");
}

#[test]
fn missing_or_unchecked_architecture_makes_the_check_incomplete() {
    let build_for_target =
        |arch: &str, features: &str| build_kernel("k()", json!({"arch": arch, "features": features}));
    let both = [build_for_target("gfx942", ""), build_for_target("gfx90a", "")];
    check_against_baseline(&both, &both[..1], "").assert_exit_code(2).assert_stderr_contains("kernels for gfx90a");
    check_against_baseline(&both, &both[..1], "--arch gfx942").assert_exit_code(0);
    check_against_baseline(&both[..1], &both, "")
        .assert_exit_code(0)
        .assert_stdout_contains("1 compared with the baseline, 1 new");
    let settings = [build_for_target("gfx90a", "xnack-"), build_for_target("gfx90a", "xnack+")];
    check_against_baseline(&settings, &settings[..1], "").assert_exit_code(2).assert_stderr_contains("gfx90a:xnack+");
    check_against_baseline(&settings, &both[1..], "").assert_exit_code(0);

    let directory =
        create_directory(&[("k.json", &format_report(&both)), ("b.toml", "[[rule]]\narch = 'gfx942'\nmax_spills = 0")]);
    directory
        .run_command("check k.json --budget b.toml")
        .assert_exit_code(2)
        .assert_stderr_contains("no rule covers the 1 kernel on gfx90a");
    directory
        .run_command("check k.json --budget b.toml --format junit")
        .assert_exit_code(2)
        .assert_stdout_contains("<skipped");
    directory.run_command("check k.json --budget b.toml --baseline k.json").assert_exit_code(0);
}

#[test]
fn generated_waiver_matches_only_its_kernel() {
    let build_with_scratch = |name, bytes: u32| build_kernel(name, json!({"scratch_bytes": bytes}));
    for (waived, other) in [("k<float*>()", "k<float>()"), ("k(float*)", "k(int*)")] {
        let directory = create_directory(&[
            ("old.json", &format_report(&[build_with_scratch(waived, 64), build_with_scratch(other, 0)])),
            ("new.json", &format_report(&[build_with_scratch(waived, 64), build_with_scratch(other, 8)])),
            ("alone.json", &format_report(&[build_with_scratch(other, 8)])),
            (
                "unescaped.toml",
                &format!(
                    "[[rule]]\nmax_scratch_bytes = 0\n[[waiver]]\nkernel = '{waived}'\nmax_scratch_bytes = 64\nreason = 'old'"
                ),
            ),
        ]);
        directory.run_command("check old.json --write-budget b.toml").assert_exit_code(0);
        directory.run_command("check old.json --budget b.toml").assert_exit_code(0);
        for arguments in ["new.json --budget b.toml", "alone.json --budget b.toml", "new.json --budget unescaped.toml"]
        {
            directory.run_command(&format!("check {arguments}")).assert_exit_code(1);
        }
    }
}

#[test]
fn each_fixture_passes_against_itself_with_no_message() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(get_repo_path("fixtures/expected.json")).unwrap()).unwrap();
    for name in expected.as_object().unwrap().keys() {
        let path = format!("fixtures/{name}");
        assert_eq!(run_regscope(["check", &path, "--baseline", &path]).assert_exit_code(0).stderr, "", "{name}");
    }
}
