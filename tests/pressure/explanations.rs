//! Pressure explanations refer to the marked source lines of `planted.hip`.

use serde_json::Value;

use crate::common::{get_repo_path, run_regscope};

const SOURCE: &str = "tests/pressure/planted.hip";

fn find_marked_line(name: &str) -> Value {
    let text = std::fs::read_to_string(get_repo_path(SOURCE)).unwrap();
    (text.lines().position(|line| line.ends_with(&format!("// planted: {name}"))).unwrap() + 1).into()
}

/// Measures `kernel` on one target with buffer-based scratch and AGPRs, and on one with neither.
fn measure_kernel(kernel: &str) -> Vec<Value> {
    let rows = run_regscope(["pressure", SOURCE, "--arch", "gfx90a,gfx1100", "--kernel", kernel, "--format", "json"])
        .assert_exit_code(0)
        .get_rows("kernels");
    assert_eq!(rows.iter().map(|row| &row["line_tables"]).collect::<Vec<_>>(), ["added"; 2]);
    rows
}

fn get_explanation_items<'a>(row: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    row["story"][key].as_array().unwrap().iter()
}

#[track_caller]
fn find_advice<'a>(row: &'a Value, kind: &str) -> &'a Value {
    get_explanation_items(row, "advice")
        .find(|advice| advice["kind"] == kind)
        .unwrap_or_else(|| panic!("{}", row["story"]["advice"]))
}

fn find_largest_group(row: &Value) -> &Value {
    get_explanation_items(row, "live_at_peak").max_by_key(|group| group["count"].as_u64()).unwrap()
}

#[test]
fn large_accumulator_is_traced_through_an_inlined_call() {
    for row in measure_kernel("accumulator") {
        let group = find_largest_group(&row);
        assert!(group["count"].as_u64() >= Some(90), "{group}");
        assert_eq!(group["made_at"]["line"], find_marked_line("accumulator"));
        assert_eq!(group["made_at"]["inlined_at"][0]["line"], find_marked_line("call"));
        assert_eq!(find_advice(&row, "large_value")["location"]["line"], find_marked_line("accumulator"));
        let call = get_explanation_items(&row, "lines").find(|line| line["line"] == find_marked_line("call")).unwrap();
        assert!(call["live_vgprs"].as_u64() > Some(96) && call["above_next_step"].as_u64() > Some(0), "{call}");
    }
}

#[test]
fn hoisted_load_is_reported_with_its_next_use() {
    for row in measure_kernel("hoisted") {
        let group = find_largest_group(&row);
        assert_eq!(group["count"], 100);
        assert_eq!(
            (&group["made_at"]["line"], &group["next_used_at"]["line"]),
            (&find_marked_line("load"), &find_marked_line("late use"))
        );
        assert_eq!(find_advice(&row, "early_load")["location"]["line"], find_marked_line("load"));
    }
}

#[test]
fn dynamically_indexed_array_is_reported_and_is_not_a_spill() {
    for row in measure_kernel("indexed") {
        assert_eq!(find_advice(&row, "indexed_array")["location"]["line"], find_marked_line("index"));
        assert_eq!(get_explanation_items(&row, "spills").filter(|spill| spill["kind"] == "vgpr_spill").count(), 0);
    }
}

#[test]
fn spills_are_distinguished_from_private_array_accesses() {
    for row in measure_kernel("unbounded") {
        let arrays: Vec<&Value> = get_explanation_items(&row, "private_arrays").map(|access| &access["line"]).collect();
        assert!(
            arrays.contains(&&find_marked_line("lookup")) && !arrays.contains(&&find_marked_line("spills")),
            "{arrays:?}"
        );
        let spills: Vec<&Value> =
            get_explanation_items(&row, "spills").filter(|spill| spill["kind"] == "vgpr_spill").collect();
        assert!(spills.iter().any(|spill| spill["line"] == find_marked_line("spills") && spill["loop_depth"] == 1));
        assert!(find_advice(&row, "launch_bound")["text"].as_str().unwrap().contains("__launch_bounds__(256)"));
        if row["arch"] == "gfx90a" {
            // On gfx90a each spill instruction stores one register, so the compiler's spill count equals the
            // instruction count.
            assert_eq!(row["vgpr_spills"], spills.len());
        }
    }
}

#[test]
fn low_pressure_kernel_gets_no_advice() {
    for row in measure_kernel("lean") {
        assert_eq!(get_explanation_items(&row, "advice").count(), 0);
    }
}

#[test]
fn text_output_shows_the_source_with_the_peak_marked() {
    let output = run_regscope(["pressure", SOURCE, "--arch", "gfx90a", "--kernel", "hoisted", "--disassembly"])
        .assert_exit_code(0);
    assert!(output.stdout.lines().any(|line| line.starts_with("peak") && line.contains('█')), "{}", output.stdout);
    output
        .assert_stdout_contains("// planted: late use")
        .assert_stdout_contains("global_load_dwordx4")
        .assert_stdout_contains("Load them later");
}
