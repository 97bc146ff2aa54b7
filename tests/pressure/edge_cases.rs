//! Edge cases of liveness analysis, each a kernel whose peak can be computed by hand.

use crate::assembly::{measure_pressure, repeat_template};

const DEFINE: &str = "v_mov_b32 v#, 1";
const USE: &str = "ds_write_b32 v0, v#";

#[track_caller]
fn assert_peak(arch: &str, parts: &[&str], expected: u64) {
    let row = measure_pressure(arch, 128, &(parts.join("\n") + "\ns_endpgm"));
    assert_eq!((&row["peak_live_vgprs"], &row["undecoded"]), (&expected.into(), &0.into()), "{row}");
}

/// Defines and uses 20 values, defines and uses 10 temporaries, runs `rewrite`, and uses the 20 registers again.
fn build_rewrite_test(rewrite: &str) -> String {
    [
        repeat_template(10..30, DEFINE),
        repeat_template(10..30, USE),
        repeat_template(40..50, DEFINE),
        repeat_template(40..50, USE),
        rewrite.into(),
        repeat_template(10..30, USE),
    ]
    .concat()
}
/// The expected peaks, including the address in v0: `rewrite` either kills the 20 values, or leaves them live across
/// the temporaries.
const PEAK_IF_KILLED: u64 = 21;
const PEAK_IF_LIVE: u64 = 31;

#[test]
fn disjoint_live_ranges_do_not_accumulate() {
    let body = repeat_template(2..200, "v_add_u32 v#, v0, v1\nv_xor_b32 v1, v1, v#") + "ds_write_b32 v0, v1\n";
    for (before, after) in
        [("", ""), ("s_and_saveexec_b64 s[0:1], vcc\nagain:\n", "s_cbranch_scc1 again\ns_or_b64 exec, exec, s[0:1]\n")]
    {
        let row = measure_pressure("gfx942", 200, &format!("{before}{body}{after}s_endpgm"));
        assert_eq!((&row["peak_live_vgprs"], &row["vgprs"]), (&3.into(), &200.into()));
    }
}

#[test]
fn write_kills_a_value_only_if_it_covers_every_lane() {
    let definitions = repeat_template(10..30, DEFINE);
    let mask_lanes = "s_and_saveexec_b64 s[0:1], vcc\n";
    let restore = "s_or_b64 exec, exec, s[0:1]\n";
    let spill = "v_writelane_b32 v0, s0, 0\nv_writelane_b32 v0, s1, 1\ns_mov_b64 s[0:1], 0\nv_readlane_b32 s0, v0, 0\nv_readlane_b32 s1, v0, 1\n";
    let invert_mask = "s_or_saveexec_b64 s[0:1], s[0:1]\ns_xor_b64 exec, exec, s[0:1]\n";
    for (rewrite, expected) in [
        (definitions.clone(), PEAK_IF_KILLED),
        (format!("{mask_lanes}{definitions}{restore}"), PEAK_IF_LIVE),
        (format!("{mask_lanes}{restore}{definitions}"), PEAK_IF_KILLED),
        (format!("{mask_lanes}{spill}{restore}{definitions}"), PEAK_IF_KILLED),
        (
            format!("{mask_lanes}s_xor_b64 s[0:1], exec, s[0:1]\n{definitions}{invert_mask}{definitions}{restore}"),
            PEAK_IF_KILLED,
        ),
        (format!("v_cmpx_lt_u32 vcc, 3, v0\n{definitions}s_mov_b64 exec, -1\n"), PEAK_IF_LIVE),
        (format!("s_mov_b32 exec_hi, 0\n{definitions}s_mov_b32 exec_lo, -1\ns_mov_b32 exec_hi, -1\n"), PEAK_IF_LIVE),
        (
            format!("{mask_lanes}s_load_dwordx2 s[0:1], s[4:5], 0\n{restore}{definitions}s_mov_b64 exec, -1\n"),
            PEAK_IF_LIVE,
        ),
    ] {
        assert_peak("gfx942", &[&build_rewrite_test(&rewrite)], expected);
    }
}

#[test]
fn partial_register_write_preserves_the_other_bits() {
    for (arch, rewrite, expected) in [
        ("gfx900", "v_mov_b32_sdwa v#, v0 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE", PEAK_IF_LIVE),
        ("gfx900", "v_mov_b32_sdwa v#, v0 dst_sel:WORD_0 dst_unused:UNUSED_PAD", PEAK_IF_KILLED),
        ("gfx900", "v_mov_b32_dpp v#, v0 row_shr:1", PEAK_IF_LIVE),
        ("gfx900", "v_mov_b32_dpp v#, v0 row_shr:1 bound_ctrl:1", PEAK_IF_KILLED),
        ("gfx900", "v_mov_b32_dpp v#, v0 row_shr:1 row_mask:0xa bound_ctrl:1", PEAK_IF_LIVE),
        ("gfx900", "ds_read_u16_d16_hi v#, v0", PEAK_IF_LIVE),
        ("gfx900", "ds_read_u16_d16_hi v#, v0\nds_read_u16_d16 v#, v0", PEAK_IF_KILLED),
        ("gfx900", "v_writelane_b32 v#, s0, 3", PEAK_IF_LIVE),
        ("gfx900", "v_mac_f32 v#, v0, v0", PEAK_IF_LIVE),
        ("gfx900", "v_add_f16 v#, v0, v0", PEAK_IF_KILLED),
        ("gfx1030", "v_add_f16 v#, v0, v0", PEAK_IF_LIVE),
        ("gfx1100", "v_mov_b16 v#.h, 1", PEAK_IF_LIVE),
        ("gfx1100", "v_mov_b16 v#.h, 1\nv_mov_b16 v#.l, 1", PEAK_IF_KILLED),
    ] {
        assert_peak(arch, &[&build_rewrite_test(&repeat_template(10..30, rewrite))], expected);
    }
}

#[test]
fn indexed_read_may_access_any_register_above_its_base() {
    let array = repeat_template(10..30, DEFINE);
    assert_peak("gfx1030", &[&array, "v_movrels_b32 v0, v10"], 20);
    assert_peak(
        "gfx942",
        &[&array, "s_set_gpr_idx_on s0, gpr_idx(SRC0)", "v_mov_b32 v0, v10", "s_set_gpr_idx_off"],
        20,
    );
    assert_peak("gfx942", &[&array, "s_set_gpr_idx_on s0, gpr_idx(SRC0)", "s_set_gpr_idx_off", "v_mov_b32 v0, v10"], 1);
    assert_peak("gfx1030", &[&build_rewrite_test(&repeat_template(10..30, "v_movreld_b32 v#, 1"))], PEAK_IF_LIVE);
}

#[test]
fn vgpr_banks_are_distinct_registers() {
    let (to_bank_one, from_bank_one) = ("s_set_vgpr_msb 0x40\n", "s_set_vgpr_msb 0x04\n");
    let (definitions, uses) = (repeat_template(10..30, DEFINE), repeat_template(10..30, "ds_store_b32 v0, v#"));
    let body = format!("{definitions}{to_bank_one}{definitions}{from_bank_one}{uses}s_set_vgpr_msb 0\n{uses}s_endpgm");
    let row = measure_pressure("gfx1250", 300, &body);
    assert_eq!((&row["peak_live_vgprs"], &row["written_vgprs"]), (&41.into(), &286.into()));
}

const ADDRESS_OF_F: &str = "s_getpc_b64 s[4:5]\nhere:\ns_add_u32 s4, s4, f - here\ns_addc_u32 s5, s5, 0";

#[test]
fn call_adds_callee_registers_to_those_live_across_it() {
    let function = format!(
        "s_endpgm\nf:\n{}{}s_setpc_b64 s[30:31]",
        repeat_template(40..50, DEFINE),
        repeat_template(40..50, USE)
    );
    let call = "s_swappc_b64 s[30:31], s[4:5]";
    let (definitions, uses) = (repeat_template(10..30, DEFINE), repeat_template(10..30, USE));
    assert_peak("gfx942", &[ADDRESS_OF_F, &definitions, call, &uses, &function], PEAK_IF_LIVE);
    assert_peak("gfx942", &[&definitions, "s_call_b64 s[30:31], f", &uses, &function], PEAK_IF_LIVE);
    // The values that are live across the first call are dead at the second.
    let (first_definitions, first_uses, second_definitions, second_uses) = (
        repeat_template(10..20, DEFINE),
        repeat_template(10..20, USE),
        repeat_template(20..30, DEFINE),
        repeat_template(20..30, USE),
    );
    assert_peak(
        "gfx942",
        &[ADDRESS_OF_F, &first_definitions, call, &first_uses, &second_definitions, call, &second_uses, &function],
        21,
    );
}

#[test]
fn long_branch_is_resolved_and_an_unknown_target_is_reported() {
    let skipped = format!("s_setpc_b64 s[4:5]\n{}f:", repeat_template(10..30, DEFINE));
    assert_peak("gfx942", &[ADDRESS_OF_F, &build_rewrite_test(&skipped)], PEAK_IF_LIVE);
    let row = measure_pressure("gfx942", 128, &(build_rewrite_test(&skipped) + "s_endpgm"));
    assert_eq!(row["doubts"][0], "unknown_jump");
    assert!(row["peak_live_vgprs"].as_u64() >= Some(PEAK_IF_LIVE));
}

#[test]
fn agprs_are_counted_according_to_the_target_register_file() {
    let body = [
        repeat_template(0..32, "v_accvgpr_write_b32 a#, 0"),
        repeat_template(10..15, DEFINE),
        repeat_template(10..15, USE),
    ]
    .concat()
        + "v_mfma_f32_32x32x1f32 a[0:31], v0, v0, a[0:31]\ns_endpgm";
    assert_eq!(measure_pressure("gfx908", 32, &body)["peak_live_vgprs"], 32);
    assert_eq!(measure_pressure("gfx90a", 48, &body)["peak_live_vgprs"], 8 + 32);
}

#[test]
fn writes_beyond_the_declared_vgprs_are_reported() {
    let row =
        measure_pressure("gfx900", 8, &(repeat_template(10..30, DEFINE) + &repeat_template(10..30, USE) + "s_endpgm"));
    assert_eq!((&row["exceeds_declared"], &row["written_vgprs"]), (&true.into(), &30.into()));
    assert_eq!(row["peak_live_vgprs"], 21);
}

#[test]
fn undecodable_words_are_counted() {
    let row = measure_pressure("gfx900", 8, "v_nop\n.long 0xffffffff, 0xffffffff\ns_endpgm");
    assert_eq!(
        (&row["instructions"], &row["undecoded"], &row["doubts"][0]),
        (&2.into(), &2.into(), &"undecoded".into())
    );
}

#[test]
fn spills_in_loops_excludes_spills_outside_loops() {
    let (spill, reload) = ("v_writelane_b32 v1, s4, 0\n", "v_readlane_b32 s4, v1, 0\n");
    // The backward branch to `tail` is not a loop back edge.
    let body = format!(
        "{spill}s_branch again\ntail:\n{reload}s_endpgm\nagain:\n{reload}{reload}s_cbranch_scc1 again\ns_branch tail"
    );
    assert_eq!(measure_pressure("gfx900", 8, &body)["spills_in_loops"], 2);
}
