//! Launches and runtime checks on a GPU, with a mock of the HIP runtime.

mod common;
mod launch;

use launch::assert_has_fields;
use launch::mock::*;
use regscope::launch::Status;
use regscope::launch::device::gpu::CheckGroup;
use serde_json::{Value, json};

#[test]
fn spec_that_passes_on_the_emulator_passes_in_every_launch_mode() {
    let (rocm, specs) = (MockRocm::new(&[]), [format_accumulate_spec(THREAD_COUNT)]);
    assert_eq!(rocm.run_specs(&specs, "--device emulator", 0)[0]["status"], "passed");
    let rows = rocm.run_specs(&specs, "--device hip --mode all", 0);
    assert_eq!(rows.len(), 5);
    for row in &rows {
        assert_has_fields(row, json!({"status": "passed", "device_name": "hip:0 (Mock)", "values_checked": 720}));
    }
    let timing = json!({"min_seconds": 0.000125, "median_seconds": 0.00025, "max_seconds": 0.000375});
    assert_has_fields(&rows[0]["kernel_time"], timing);
}

#[test]
fn every_variant_of_every_launch_mode_is_checked() {
    let rows = MockRocm::new(&[]).run_specs(&[format_accumulate_spec(719)], "--device hip --mode all", 1);
    let expected_variants = [
        json!([null]),
        json!(["pinned memory", "pageable memory"]),
        json!([null]),
        json!(["global mode", "thread-local mode", "relaxed mode"]),
        json!(["thread 0", "thread 1", "thread 2", "thread 3"]),
    ];
    assert_eq!(rows.len(), expected_variants.len());
    for (row, expected) in rows.iter().zip(expected_variants) {
        let findings = row["findings"].as_array().unwrap();
        assert_eq!(row["status"], "failed");
        assert_eq!(findings.iter().map(|finding| finding["launch_variant"].clone()).collect::<Value>(), expected);
        assert_eq!(row["reason"].as_str().unwrap().matches("[719] is").count(), findings.len());
        for finding in findings {
            assert_has_fields(finding, json!({"kind": "output_mismatch", "buffer": "y", "offset": 4 * 719}));
        }
    }
}

#[test]
fn each_fault_is_one_row_with_one_finding_and_does_not_affect_the_next_run() {
    let overrun = format_accumulate_spec(THREAD_COUNT).replace("len = 720", "len = 719");
    let cases = [
        (
            overrun,
            "out-of-bounds write at offset 2876 of y, which holds 2876 bytes",
            json!({"kind": "guard_overwritten",  "buffer": "y", "offset": 2876, "size": 2876}),
        ),
        (format_accumulate_spec(COUNT_UNDERRUN), "offset -4 of y", json!({"kind": "guard_overwritten", "offset": -4})),
        (
            format_accumulate_spec(COUNT_CRASH),
            "Memory access fault by GPU node-1",
            json!({"kind": "runtime_crash", "signal": 6}),
        ),
        (format_accumulate_spec(COUNT_HANG), "timed out after 2s", json!({"kind": "timeout", "seconds": 2.0})),
        (
            format_accumulate_spec(COUNT_ILLEGAL_ADDRESS),
            "hipStreamSynchronize failed with hipErrorIllegalAddress (700): illegal memory access",
            json!({"kind": "runtime_error", "function": "hipStreamSynchronize", "code": 700}),
        ),
    ];
    let passing = format_accumulate_spec(THREAD_COUNT);
    let specs: Vec<_> = cases.iter().map(|(spec, ..)| spec.clone()).chain([passing]).collect();
    let rocm = MockRocm::new(&[]);
    for mode in ["direct", "capture"] {
        let rows = rocm.run_specs(&specs, &format!("--device hip --timeout 2 --mode {mode}"), 1);
        for (row, (_, reason, finding)) in rows.iter().zip(&cases) {
            assert!(row["status"] == "fault" && row["reason"].as_str().unwrap().contains(reason), "{row}");
            assert_eq!(row["findings"].as_array().unwrap().len(), 1, "{row}");
            assert_has_fields(&row["findings"][0], finding.clone());
        }
        assert_eq!(rows[cases.len()]["status"], "passed");
    }
}

#[test]
fn runtime_error_that_is_not_a_fault_skips_the_run() {
    let spec = format_accumulate_spec(THREAD_COUNT).replace("len = 720", "len = 100000");
    let rows = MockRocm::new(&[]).run_specs(&[spec], "--device hip", 2);
    assert_has_fields(&rows[0], json!({"status": "skipped", "incomplete": true, "launch_seconds": null}));
    assert!(rows[0]["reason"].as_str().unwrap().starts_with("hipMalloc failed"), "{}", rows[0]);
}

#[test]
fn empty_buffer_is_valid_in_every_launch_mode() {
    let spec = format_accumulate_spec(0).replace("len = 720", "len = 0");
    let rows = MockRocm::new(&[]).run_specs(&[spec], "--device hip --mode all", 0);
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["unchecked"; 5]);
}

#[test]
fn printf_output_excludes_the_timed_launches_and_earlier_runs() {
    let spec = format_accumulate_spec(COUNT_PRINT).replace("'random'", "5");
    let rows = MockRocm::new(&[]).run_specs(&[spec.clone(), spec], "--device hip", 1);
    assert_eq!([&rows[0]["printed"], &rows[1]["printed"]], ["y[0] is 5\n"; 2]);
}

#[test]
fn wrong_root_nodes_fail_the_graph_mode() {
    let specs = [format_accumulate_spec(THREAD_COUNT)];
    let rows = MockRocm::new(&["-DNONCONFORMING"]).run_specs(&specs, "--device hip --mode graph", 1);
    assert_eq!(rows[0]["status"], "failed");
    assert_has_fields(
        &rows[0]["findings"][0],
        json!({"kind": "root_node_mismatch", "root_count": 1, "expected_count": 2}),
    );
}

#[test]
fn runtime_checks_fail_only_on_a_nonconforming_runtime() {
    let list_statuses = |c_flags, group| {
        let rocm = MockRocm::new(c_flags);
        let cases = rocm.open_gpu().run_check_group(group);
        cases.into_iter().map(|case| (case.name, case.status)).collect::<std::collections::BTreeMap<_, _>>()
    };
    assert!(list_statuses(&[], CheckGroup::RootNodes).into_values().eq([Status::Passed; 9]));
    let statuses = list_statuses(&["-DNONCONFORMING"], CheckGroup::RootNodes);
    assert_eq!(
        ["count from a null list", "null graph", "null count"].map(|name| statuses[name]),
        [Status::Failed, Status::Failed, Status::Passed]
    );
    // The mock has no image support, and does not export `hipStreamAddCallback`.
    for group in [CheckGroup::ArrayFormats, CheckGroup::HostCallback] {
        assert!(list_statuses(&[], group).into_values().eq([Status::Unmet]), "{group:?}");
    }
}
