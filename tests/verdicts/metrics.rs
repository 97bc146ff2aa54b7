//! A metric is either exact, or is displayed and checked as a bound.

use serde_json::json;

use crate::{SPILLING_BODY, build_kernel, check_against_baseline, create_directory, run_program, save_report};

const NO_SPILLS: &str = "[[rule]]\nmax_spills = 0";

#[test]
fn callee_spills_match_llvm_spill_comments() {
    let source = format!(
        "__attribute__((device, noinline)) void work(volatile float* data) {SPILLING_BODY}
         extern \"C\" __attribute__((global)) void k(float* data) {{ work(data); work(data + 400); }}"
    );
    let directory = create_directory(&[("k.hip", &source), ("b.toml", NO_SPILLS)]);
    for arch in ["gfx1030", "gfx1100"] {
        let compile = format!(
            "clang-22 -x hip -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output --offload-arch={arch} -O3 k.hip"
        );
        let assembly = run_program(&directory, &format!("{compile} -S -o -")).stdout;
        // Each spill has a comment such as `; 8-byte Folded Spill`.
        let sizes = assembly
            .lines()
            .filter_map(|line| line.strip_suffix("-byte Folded Spill")?.rsplit(' ').next()?.parse::<u32>().ok());
        let expected = sizes.sum::<u32>() / 4;
        assert!(expected > 100, "{arch}");
        run_program(&directory, &format!("{compile} -o k.hsaco"));
        run_program(&directory, "llvm-strip-22 k.hsaco -o stripped.hsaco");
        for input in ["k.hsaco", "stripped.hsaco"] {
            let kernel =
                &directory.run_command(&format!("{input} --format json")).assert_exit_code(0).get_rows("kernels")[0];
            assert_eq!([&kernel["vgpr_spills"], &kernel["callee_vgpr_spills"]], [0, expected], "{input} for {arch}");
        }
        directory
            .run_command("k.hsaco --spills")
            .assert_exit_code(0)
            .assert_stdout_contains(&format!("0+{expected}/0"));
        directory.run_command("check k.hsaco --budget b.toml").assert_exit_code(1);
    }
}

#[test]
fn indirect_call_makes_spills_unknown() {
    let source = "__device__ void (*work)(float*); __global__ void k(float* data) { work(data); }";
    let directory = create_directory(&[("k.hip", source), ("b.toml", NO_SPILLS)]);
    directory.run_command("k.hip --arch gfx942").assert_exit_code(0).assert_stdout_contains("0+?/0");
    directory
        .run_command("check k.hip --arch gfx942 --budget b.toml")
        .assert_exit_code(2)
        .assert_stderr_contains("spills are unknown");
    directory
        .run_command("check k.hip --arch gfx942 --baseline k.hip")
        .assert_exit_code(0)
        .assert_stdout_contains("callee_vgpr_spills of 1 kernel");
}

#[test]
fn nvidia_spill_bytes_match_ptxas() {
    let source = format!(
        "extern \"C\" __global__ void __launch_bounds__(1024) spilling(volatile float* data) {SPILLING_BODY}
         extern \"C\" __global__ void indexed(int* data) {{ volatile int table[64]; table[data[0]] = 1; data[1] = table[data[2]]; }}"
    );
    let directory = create_directory(&[("k.cu", &source), ("b.toml", NO_SPILLS)]);
    let output = directory
        .run_command("k.cu --arch sm_75,sm_90,sm_120 --with offline --format json -- -Xptxas -v")
        .assert_exit_code(0);
    for kernel in output.get_rows("kernels") {
        let [stack, stores, loads] =
            ["scratch_bytes", "spill_store_bytes", "spill_load_bytes"].map(|field| &kernel[field]);
        assert_eq!(stores.as_u64() > Some(0), kernel["name"] == "spilling");
        let line = format!(" {stack} bytes stack frame, {stores} bytes spill stores, {loads} bytes spill loads");
        assert!(output.stderr.contains(&line), "{line}: {}", output.stderr);
    }
    directory.run_command("compile k.cu --arch sm_90 -o out").assert_exit_code(0);
    directory.run_command("check out --budget b.toml --kernel indexed").assert_exit_code(0);
    directory.run_command("check out --budget b.toml --kernel spilling").assert_exit_code(1);
}

#[test]
fn metric_missing_from_an_older_baseline_is_not_compared() {
    let nvidia =
        json!({"arch": "sm_90", "wave_size": 32, "vgpr_spills": null, "sgpr_spills": null, "scratch_bytes": 64});
    let old = [build_kernel("k()", json!({"scratch_bytes": 64})), build_kernel("k()", nvidia)];
    let mut new = old.clone();
    new[0]["callee_vgpr_spills"] = 9.into();
    new[0]["uses_dynamic_lds"] = true.into();
    new[1]["spill_store_bytes"] = 64.into();
    let output = check_against_baseline(&old, &new, "--format json").assert_exit_code(0);
    assert_eq!(
        output.parse_json()["baseline"]["not_compared"],
        json!({"callee_vgpr_spills": 2, "spills": 1, "waves_per_simd": 1})
    );
    assert_eq!(output.stderr, "");

    let mut regressed = new.clone();
    regressed[0]["callee_vgpr_spills"] = 10.into();
    regressed[1]["spill_store_bytes"] = 68.into();
    check_against_baseline(&new, &regressed, "")
        .assert_exit_code(1)
        .assert_stdout_contains("spills 9 -> 10")
        .assert_stdout_contains("spill store bytes 64 -> 68");
    check_against_baseline(&new, &regressed, "--allow-spills 1").assert_exit_code(0);
    create_directory(&[("k.json", &crate::format_report(&old[1..])), ("b.toml", NO_SPILLS)])
        .run_command("check k.json --budget b.toml")
        .assert_exit_code(2);
}

#[test]
fn dynamic_lds_of_unknown_size_makes_occupancy_an_upper_bound() {
    let source = "
        extern __shared__ float dynamic[];
        extern \"C\" __global__ void only_dynamic(float* x) { dynamic[threadIdx.x] = x[0]; __syncthreads(); x[1] = dynamic[3]; }
        extern \"C\" __global__ void only_static(float* x) {
            __shared__ float fixed[256]; fixed[threadIdx.x] = x[0]; __syncthreads(); x[1] = fixed[255 - threadIdx.x];
        }
        extern \"C\" __global__ void neither(float* x) { x[threadIdx.x] *= 2; }
        #ifndef __HIP_PLATFORM_NVIDIA__
        extern \"C\" __global__ void shuffles(float* x) { x[threadIdx.x] = __shfl_xor(x[threadIdx.x], 1); }
        extern \"C\" __global__ void mixed_dynamic(float* x) {
            __shared__ float fixed[33]; fixed[threadIdx.x] = x[0]; dynamic[threadIdx.x] = x[1]; __syncthreads(); x[2] = dynamic[3] + fixed[4];
        }
        #endif";
    let directory = create_directory(&[("k.hip", source), ("b.toml", "[[rule]]\nmin_waves_per_simd = 1")]);
    for kernel in directory
        .run_command("k.hip --arch gfx906,gfx942,gfx1100,gfx1201,sm_90 --format json")
        .assert_exit_code(0)
        .get_rows("kernels")
    {
        let is_dynamic = kernel["name"].as_str().unwrap().ends_with("dynamic");
        assert_eq!(kernel["uses_dynamic_lds"], is_dynamic, "{} on {}", kernel["name"], kernel["arch"]);
        assert_eq!(kernel["occupancy"]["is_upper_bound"] == true, is_dynamic);
    }
    directory
        .run_command("k.hip --arch gfx942")
        .assert_exit_code(0)
        .assert_stdout_contains("0+?")
        .assert_stdout_contains("<=8");
    directory
        .run_command("check k.hip --arch gfx942 --budget b.toml")
        .assert_exit_code(2)
        .assert_stderr_contains("--dynamic-lds");
    directory.run_command("check k.hip --arch gfx942 --budget b.toml --dynamic-lds 1024").assert_exit_code(0);
    directory.run_command("check k.hip --arch gfx942 --write-budget drafted.toml").assert_exit_code(0);
    directory.run_command("check k.hip --arch gfx942 --budget drafted.toml").assert_exit_code(0);
}

#[test]
fn baseline_and_new_kernel_use_the_same_launch_configuration() {
    let format_report_with_lds = |bytes: u32| crate::format_report(&[build_kernel("k()", json!({"lds_bytes": bytes}))]);
    let directory = create_directory(&[
        ("small.json", &format_report_with_lds(4096)),
        ("large.json", &format_report_with_lds(8192)),
    ]);
    directory.run_command("check large.json --baseline small.json").assert_exit_code(0);
    // 64 KiB of LDS fit 16 single-wave workgroups of 4 KiB or 8 of 8 KiB, and 2 workgroups of 32 KiB or 1 of 36 KiB.
    for (launch, change) in [("--block 64", "4 -> 2"), ("--dynamic-lds 28672", "2 -> 1")] {
        save_report(&directory, "baseline.json", &format!("small.json {launch}"));
        directory
            .run_command("check large.json --baseline baseline.json")
            .assert_exit_code(1)
            .assert_stdout_contains(change);
        directory
            .run_command("check small.json --baseline baseline.json")
            .assert_exit_code(0)
            .assert_stdout_contains("No change");
    }

    let build_with_bound = |bound: u32| {
        [build_kernel("k()", json!({"arch": "gfx1100", "wave_size": 32, "vgprs": 164, "max_block": bound}))]
    };
    check_against_baseline(&build_with_bound(64), &build_with_bound(1024), "")
        .assert_exit_code(0)
        .assert_stdout_contains("1 changed");
    check_against_baseline(&build_with_bound(1024), &build_with_bound(64), "")
        .assert_exit_code(0)
        .assert_stdout_contains("1 changed");
    let mut launched = build_with_bound(1024);
    launched[0]["explicit_block"] = 256.into();
    check_against_baseline(&launched, &build_with_bound(64), "").assert_exit_code(1).assert_stdout_contains("-> 0");
}

#[test]
fn unlaunchable_launch_bound_is_flagged_in_the_table() {
    // 1,024 threads on gfx942 are 4 waves per SIMD, which have 128 VGPRs each.
    let kernels =
        [128, 129].map(|vgprs| build_kernel(&format!("k{vgprs}"), json!({"vgprs": vgprs, "max_block": 1024})));
    let table = create_directory(&[("k.json", &crate::format_report(&kernels))])
        .run_command("k.json")
        .assert_exit_code(0)
        .stdout;
    let flagged: Vec<_> = table.lines().filter(|line| line.contains("cannot launch at its bound of 1024")).collect();
    assert!(flagged.len() == 1 && flagged[0].ends_with("k129"), "{table}");
}
