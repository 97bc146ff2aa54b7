//! The occupancy calculator and the target table.

mod common;

use common::run_regscope;
use serde_json::{Value, json};

fn compute_occupancy(flags: &str) -> Value {
    run_regscope(["occupancy", "--format", "json"].into_iter().chain(flags.split(' '))).assert_exit_code(0).parse_json()
        ["occupancy"]
        .take()
}

fn run_occupancy(flags: &str) -> common::CommandOutput {
    run_regscope(["occupancy"].into_iter().chain(flags.split(' ')))
}

#[test]
fn occupancy_matches_public_bug_reports() {
    #[rustfmt::skip]
    let cases = [
        // arch, VGPRs, AGPRs, SGPRs, LDS, block -> workgroups, waves, limiter
        ("gfx942",  8,  0,   92, 0,     64,   28, 7.0,  "sgprs", "the trap handler's SGPRs: ROCm/rocm-systems#10618"),
        ("gfx942",  5,  128, 16, 0,     256,  3,  3.0,  "vgprs", "AGPRs start at a multiple of 4: openxla/xla#47468"),
        ("gfx908",  5,  128, 16, 0,     256,  2,  2.0,  "vgprs", "the larger count decides: ROCm/FlyDSL#1015"),
        ("gfx90a",  65, 0,   16, 0,     1024, 1,  4.0,  "vgprs", "only whole workgroups are resident"),
        ("gfx90a",  8,  0,   16, 0,     128,  16, 8.0,  "",      "every wave slot is filled: ROCm/clr#121"),
        ("gfx950",  8,  0,   16, 32768, 256,  4,  4.0,  "lds",   "LDS granule of 1280: llvm/llvm-project#205637"),
        ("gfx1100", 8,  0,   16, 32768, 256,  4,  8.0,  "lds",   "a WGP has 128 KiB: ROCm/rocm-systems#9571"),
        ("gfx1100", 8,  0,   16, 12800, 64,   9,  4.5,  "lds",   "LDS granule of 1024: ROCm/rocm-libraries#10078"),
        ("gfx1100", 8,  0,   66, 0,     128,  16, 16.0, "",      "SGPRs never limit RDNA: ROCm/rocm-libraries#11756"),
        ("gfx1100", 96, 0,   16, 0,     128,  16, 16.0, "",      "the larger register file: ROCm/TheRock#6768"),
        ("gfx1103", 96, 0,   16, 0,     128,  10, 10.0, "vgprs", "the smaller register file: ROCm/TheRock#6768"),
    ];
    for (arch, vgprs, agprs, sgprs, lds, block, workgroups, waves, limiter, description) in cases {
        let actual = compute_occupancy(&format!(
            "--arch {arch} --vgprs {vgprs} --agprs {agprs} --sgprs {sgprs} --lds {lds} --block {block}"
        ));
        let limiters = Vec::from_iter(limiter.split_whitespace());
        assert_eq!(
            json!([actual["workgroups"], actual["waves_per_simd"], actual["limiters"]]),
            json!([workgroups, waves, limiters]),
            "{description}"
        );
    }
}

#[test]
fn occupancy_accounts_for_barriers_modes_and_wave_sizes() {
    for (flags, workgroups, limiters) in [
        ("--arch gfx906 --vgprs 8 --block 128", 16, json!(["barriers"])),
        ("--arch gfx906 --vgprs 8 --block 64", 40, json!([])),
        ("--arch gfx90a --vgprs 8 --block 768", 2, json!(["block"])),
        ("--arch gfx90a --vgprs 128 --lds 16384", 4, json!(["vgprs", "lds"])),
        ("--arch gfx1100 --vgprs 8 --lds 32768 --cu-mode", 2, json!(["lds"])),
        ("--arch gfx1100 --vgprs 96 --wave 64", 8, json!(["vgprs"])),
        // With 1,024 reserved bytes per block, four blocks exceed the SM's 228 KiB.
        ("--arch h100 --vgprs 32 --lds 57345", 3, json!(["lds"])),
        ("--arch h100 --vgprs 32 --block 32", 32, json!(["block_slots"])),
    ] {
        let actual = compute_occupancy(flags);
        assert_eq!((&actual["workgroups"], &actual["limiters"]), (&workgroups.into(), &limiters), "{flags}");
    }
}

#[test]
fn next_step_and_headroom_are_exact() {
    use regscope_analysis::occupancy::Demand;
    use regscope_analysis::{Occupancy, Target};
    type FieldAccessor = fn(&mut Demand) -> &mut u32;
    let resources: [FieldAccessor; 3] =
        [|demand| &mut demand.vgprs, |demand| &mut demand.sgprs, |demand| &mut demand.lds_bytes];
    for target in Target::list_all().iter().filter(|target| target.members.is_empty()) {
        for step in 0..300 {
            let (vgprs, sgprs, lds_bytes) = (1 + step * 37 % 255, 1 + step * 13 % 108, step * step * 7 % 65_000);
            let block = [64, 96, 256, 320, 1024][step as usize % 5];
            let demand =
                Demand { vgprs, sgprs, lds_bytes, block, wave_size: target.limits.wave_size, cu_mode: step % 2 == 0 };
            let add_to_resource = |base: Demand, resource: FieldAccessor, delta: i64| {
                let mut changed = base;
                *resource(&mut changed) = (i64::from(*resource(&mut changed)) + delta) as u32;
                changed
            };
            let count_workgroups = |demand| Occupancy::of(target, demand).unwrap().workgroups;
            let current = Occupancy::of(target, demand).unwrap();
            for (resource, headroom) in
                resources.into_iter().zip([current.headroom.vgprs, current.headroom.sgprs, current.headroom.lds_bytes])
            {
                let Some(headroom) = headroom.map(i64::from) else { continue };
                assert_eq!(
                    count_workgroups(add_to_resource(demand, resource, headroom)),
                    current.workgroups,
                    "{} {demand:?}",
                    target.name
                );
                assert!(
                    count_workgroups(add_to_resource(demand, resource, headroom + 1)) < current.workgroups,
                    "{} {demand:?}",
                    target.name
                );
            }
            let Some(next) = current.next else { continue };
            let reductions = resources.into_iter().zip([next.fewer.vgprs, next.fewer.sgprs, next.fewer.lds_bytes]);
            let reductions: Vec<_> =
                reductions.filter_map(|(resource, reduction)| Some((resource, i64::from(reduction?)))).collect();
            let reduced = reductions
                .iter()
                .fold(demand, |demand, &(resource, reduction)| add_to_resource(demand, resource, -reduction));
            assert!(count_workgroups(reduced) > current.workgroups, "{} {demand:?}", target.name);
            assert!(reductions.iter().all(|&(resource, _)| count_workgroups(add_to_resource(reduced, resource, 1)) == current.workgroups));
        }
    }
}

#[test]
fn text_output_includes_the_next_step_and_headroom() {
    run_occupancy("--arch MI300X --vgprs 136")
        .assert_exit_code(0)
        .assert_stdout_contains("3 waves per SIMD (37.5%): 3 workgroups of 256 threads per CU")
        .assert_stdout_contains("8 VGPRs fewer gives 4 waves")
        .assert_stdout_contains("Headroom at this occupancy: 32 VGPRs");
    run_occupancy("--arch gfx11-generic --vgprs 96 --block 128")
        .assert_exit_code(0)
        .assert_stdout_contains("10-16 waves per SIMD");
    run_occupancy("--arch gfx90a --vgprs 136 --block 1024")
        .assert_stdout_contains("Cannot launch: it needs 136 VGPRs, and a block of 1024 can have 128");
    run_occupancy("--arch gfx1100 --vgprs 8 --lds 65537")
        .assert_stdout_contains("Cannot launch: it needs 65537 bytes of LDS");
}

#[test]
fn impossible_resource_values_are_errors() {
    run_occupancy("--arch gfx1100 --vgprs 300").assert_exit_code(2).assert_stderr_contains("256 VGPRs");
    run_occupancy("--arch gfx1100 --vgprs 8 --agprs 8").assert_exit_code(2).assert_stderr_contains("no AGPRs");
    run_occupancy("--arch gfx942 --vgprs 8 --wave 32").assert_exit_code(2).assert_stderr_contains("wave size 32");
    run_occupancy("--arch gfx492 --vgprs 8").assert_exit_code(2).assert_stderr_contains("did you mean gfx942?");
}

#[test]
fn targets_lists_limits_and_products() {
    let targets = run_regscope(["targets", "--format", "json"]).assert_exit_code(0).get_rows("targets");
    let get_max_vgprs = |arch: &str| targets.iter().find(|target| target["arch"] == arch).unwrap()["max_vgprs"].clone();
    assert_eq!(["gfx803", "gfx908", "gfx942", "gfx1201", "gfx1250"].map(get_max_vgprs), [256, 256, 512, 256, 1024]);
    run_regscope(["targets"])
        .assert_exit_code(0)
        .assert_stdout_contains("MI300X")
        .assert_stdout_contains("gfx11-generic")
        .assert_stdout_contains("1536/768");
}
