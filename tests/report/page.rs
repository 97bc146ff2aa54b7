use serde_json::json;

use crate::common::TempDirectory;
use crate::{Tab, build_kernel, generate_report, save_kernels};

fn save_library_report() -> TempDirectory {
    let filler_kernels = (0..150).map(|index| build_kernel(&format!("fill<{index}>(int*)"), "gfx1100", 10, json!({})));
    let others = [
        build_kernel("gemm<float>(float*, int)", "gfx90a", 128, json!({})),
        build_kernel("gemm<float>(float*, int)", "gfx942", 136, json!({})),
        build_kernel("gemm<double>(double*, int)", "gfx942", 9, json!({"lds_bytes": 32768})),
        build_kernel("sort(int*)", "gfx942", 64, json!({"vgpr_spills": 7, "scratch_bytes": 32})),
    ];
    save_kernels(filler_kernels.chain(others))
}

#[test]
fn page_opens_on_the_warning_overview() {
    let directory = save_library_report();
    let mut tab = Tab::open_file(&generate_report(&directory, "k.html", &["saved.json", "--title", "Nightly"]), "");
    assert_eq!(tab.get_texts("h1, h2"), ["Nightly", "What needs attention"]);
    assert_eq!(tab.get_texts(".card li a"), ["sort", "gemm<double>", "gemm<float>"]);
    tab.assert_labels_do_not_overlap();
    tab.click_element("[data-concern=spills] h3 a");
    assert_eq!(tab.get_texts("td.name"), ["sort"]);
    tab.assert_no_errors_or_requests();
}

#[test]
fn keyboard_can_search_sort_and_open_a_kernel() {
    let directory = save_library_report();
    let page = generate_report(&directory, "k.html", &["saved.json"]);
    let mut tab = Tab::open_file(&page, "");
    tab.press_keys(&["/"]);
    assert_eq!(tab.get_texts("td.name").len(), 50);
    tab.click_element("#more");
    assert_eq!(tab.get_texts("td.name").len(), 100);

    tab.press_keys(&["G", "e", "m"]);
    assert_eq!(tab.get_texts("td.vgprs"), ["9", "136", "128"]);
    tab.press_keys(&["Tab", "Tab", "Tab", "Tab", "Tab", "Enter"]);
    assert_eq!(tab.get_texts("th[aria-sort=descending]"), ["VGPRs"]);
    assert_eq!(tab.get_texts("td.vgprs"), ["136", "128", "9"]);
    tab.press_keys(&["Enter"]);
    assert_eq!(tab.get_texts("td.vgprs"), ["9", "128", "136"]);
    tab.press_keys(&["/", " ", "9", "4", "2"]);
    assert_eq!(tab.get_texts("td.vgprs"), ["9", "136"]);

    tab.press_keys(&["ArrowDown", "ArrowDown", "Enter"]);
    tab.assert_shows_text("#verdict p", "8 VGPRs fewer gives 4 waves per SIMD");
    assert_eq!(tab.get_texts("figcaption"), ["136 VGPRs", "0 bytes of LDS", "Block of 256; launch bound 256"]);
    assert_eq!(tab.get_texts("#builds td.waves"), ["4", "3"]);
    tab.assert_labels_do_not_overlap();
    let dots_are_on_curves = "[...document.querySelectorAll('#curves svg')].map((svg) => {
        const { cx, cy } = svg.querySelector('.dot');
        return svg.querySelector('.curve').isPointInStroke(new DOMPoint(cx.baseVal.value, cy.baseVal.value + 0.5));
    })";
    assert_eq!(tab.evaluate_expression(dots_are_on_curves), json!([true, true, true]));
    let link = tab.evaluate_expression("location.hash");
    tab.assert_no_errors_or_requests();

    let mut tab = Tab::open_file(&page, link.as_str().unwrap());
    assert_eq!([tab.get_texts("h2"), tab.get_texts("#origin")], [["gemm<float>"], ["gfx942 · libfoo.so"]]);
    tab.evaluate_expression("location.hash = 'kernel=gone'");
    tab.assert_shows_text("#origin", "no such kernel");
    tab.assert_no_errors_or_requests();
}

#[test]
fn every_view_fits_a_narrow_viewport_in_dark_mode() {
    let directory = save_library_report();
    let mut tab = Tab::open_file(&generate_report(&directory, "k.html", &["saved.json"]), "");
    let size = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false});
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    tab.0.call_method("Emulation.setDeviceMetricsOverride", size).unwrap();
    tab.0.call_method("Emulation.setEmulatedMedia", dark).unwrap();
    let format_red_channel_query = |element: &str, property: &str| {
        format!("parseInt(getComputedStyle(document.querySelector('{element}')).{property}.slice(4))")
    };
    let is_dark = format!(
        "[{} < 50, {} < 50, {} > 200]",
        format_red_channel_query("body", "backgroundColor"),
        format_red_channel_query("rect", "fill"),
        format_red_channel_query("text", "fill")
    );
    let mut checks = vec![tab.evaluate_expression(&is_dark)];
    for view in ["view=overview", "view=kernels", "kernel=gemm<float>"] {
        tab.evaluate_expression(&format!("location.hash = '{view}'"));
        checks.push(tab.evaluate_expression("document.documentElement.scrollWidth <= 360"));
    }
    tab.0.call_method("Emulation.clearDeviceMetricsOverride", json!({})).unwrap();
    assert_eq!(json!(checks), json!([[true, true, true], true, true, true]));
}
