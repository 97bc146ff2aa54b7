use std::fs;

use serde_json::json;

use crate::common::TempDirectory;
use crate::{Tab, build_kernel, generate_report, save_kernels};

const SOURCE: &str = r#"#include "private/scale.h"
__global__ void total(float* out, const float* in, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += scale(in[i]); // </script><img src=y>
    out[threadIdx.x] = sum;
}
"#;
const HEADER: &str = "__device__ float scale(float x) {\n    return x * x * 3; // not for sharing\n}\n";

#[test]
fn markup_in_names_is_escaped() {
    let name = "</script><img src=x><!--&amp;\"'\u{1b}\u{ffff}";
    let directory = save_kernels([build_kernel(name, "gfx942", 136, json!({"file": "<img src=x>.so"}))]);
    let page = generate_report(&directory, "k.html", &["saved.json"]);
    let html = fs::read_to_string(&page).unwrap();
    let data = html.split_once(r#"type="application/json">"#).unwrap().1;
    assert!(data[data.find('<').unwrap()..].starts_with("</script><script"));

    let mut tab = Tab::open_file(&page, "");
    tab.assert_shows_text("svg text", "</script><img src=x><!--&amp;");
    tab.click_element(".card li a");
    assert_eq!(tab.evaluate_expression("document.getElementById('name').textContent"), name);
    tab.assert_shows_text("#origin", "<img src=x>.so");
    assert_eq!(tab.evaluate_expression("document.images.length"), 0);
    tab.assert_no_errors_or_requests();

    let mut tab = Tab::open_file(&generate_report(&directory, "k.svg", &["saved.json"]), "");
    tab.assert_shows_text("text", "</script><img src=x><!--&amp;");
    assert_eq!(tab.evaluate_expression("document.querySelectorAll('img, script, parsererror').length"), 0);
}

#[test]
fn source_is_escaped_and_embedded_only_from_allowed_paths() {
    let directory = TempDirectory::new();
    directory.write_file("my work/private/scale.h", HEADER);
    let source = directory.write_file("my work/<img src=x>.hip", SOURCE);
    let source = source.to_str().unwrap();
    let check_embedded_sources = |args: &[&str]| {
        let html = fs::read_to_string(generate_report(&directory, "k.html", args)).unwrap();
        let temp_directory_name = directory.get_path("").file_name().unwrap().to_str().unwrap().to_owned();
        assert!(!html.contains(&temp_directory_name) && !html.contains("my work"), "{args:?} left a path in the page");
        [html.contains("sum += scale"), html.contains("not for sharing")]
    };
    assert_eq!(check_embedded_sources(&[source, "--arch", "gfx942"]), [true, false]);
    let mut tab = Tab::open_file(&directory.get_path("k.html"), "#kernel=total");
    assert_eq!(tab.get_texts("h1"), ["<img src=x>.hip"]);
    tab.assert_shows_text("#story pre", "sum += scale(in[i]); // </script><img src=y>");
    tab.assert_shows_text("#story svg text", "Loop");
    tab.assert_labels_do_not_overlap();
    assert_eq!(tab.evaluate_expression("document.images.length"), 0);
    tab.assert_no_errors_or_requests();

    directory
        .run_regscope(["compile", source, "--arch", "gfx942", "-o", "built", "--", "-gline-tables-only"])
        .assert_exit_code(0);
    assert_eq!(check_embedded_sources(&["built"]), [false, false]);
    assert_eq!(check_embedded_sources(&["built", "--source-dir", "my work/private"]), [false, true]);
    assert_eq!(check_embedded_sources(&["built", "--source-dir", "."]), [true, true]);

    let pressure_output = directory
        .run_regscope(["pressure", "built", "--kernel", "total", "--format", "json", "--source-dir", "."])
        .assert_exit_code(0);
    directory.write_file("story.json", pressure_output.assert_stdout_contains("not for sharing").stdout);
    assert_eq!(check_embedded_sources(&["story.json"]), [false, false]);
    assert_eq!(check_embedded_sources(&["story.json", "--source-dir", "my work"]), [true, true]);
    Tab::open_file(&generate_report(&directory, "k.svg", &["story.json"]), "")
        .assert_shows_text("text", "Live VGPRs along the kernel");
}

#[test]
fn input_error_is_shown_without_its_directory() {
    let directory = save_kernels([build_kernel("k", "gfx942", 8, json!({"file": "/home/ann/secret/libfoo.so"}))]);
    let missing = directory.get_path("secret/missing.so");
    directory.run_regscope(["report", "saved.json", missing.to_str().unwrap(), "-o", "k.html"]).assert_exit_code(2);
    assert!(!fs::read_to_string(directory.get_path("k.html")).unwrap().contains("secret"));
    Tab::open_file(&directory.get_path("k.html"), "").assert_shows_text(".card.bad", "missing.so");
}
