//! `regscope report`: charts and the HTML page, tested in a real browser.

mod charts;
#[path = "../common/mod.rs"]
mod common;
mod page;
mod saved_reports;
mod sharing;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};

use regscope_oracles::browser::Browser;
use serde_json::{Value, json};

use common::TempDirectory;

/// A kernel of a saved report, with `overrides` for some fields.
fn build_kernel(name: &str, arch: &str, vgprs: u32, overrides: Value) -> Value {
    let wave_size = if arch.starts_with("gfx9") { 64 } else { 32 };
    let mut kernel = json!({
        "file": "libfoo.so", "arch": arch, "name": name, "symbol": name, "vgprs": vgprs, "sgprs": 20, "vgpr_spills": 0,
        "sgpr_spills": 0, "scratch_bytes": 0, "lds_bytes": 0, "wave_size": wave_size, "max_block": 256,
    });
    kernel.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    kernel
}

fn save_kernels(kernels: impl IntoIterator<Item = Value>) -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file("saved.json", json!({"schema": 1, "kernels": Vec::from_iter(kernels)}).to_string());
    directory
}

/// Runs `regscope report`, asserts that it succeeds, and returns the path of `output`.
#[track_caller]
fn generate_report(directory: &TempDirectory, output: &str, args: &[&str]) -> PathBuf {
    directory.run_regscope([&["report", "-o", output], args].concat()).assert_exit_code(0);
    directory.get_path(output)
}

/// Exclusive access to the browser, which all tests share because it is slow to start.
struct Tab(MutexGuard<'static, Browser>);

impl Tab {
    fn open_file(file: &Path, fragment: &str) -> Self {
        static BROWSER: LazyLock<Mutex<Browser>> = LazyLock::new(|| Mutex::new(Browser::spawn_process().unwrap()));
        let mut browser = BROWSER.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        browser.events.clear();
        browser.open_file(file, fragment).unwrap();
        Self(browser)
    }

    #[track_caller]
    fn evaluate_expression(&mut self, expression: &str) -> Value {
        self.0.evaluate_script(expression).unwrap()
    }

    /// The text of each visible element that matches `selector`.
    #[track_caller]
    fn get_texts(&mut self, selector: &str) -> Vec<String> {
        let elements = format!("[...document.querySelectorAll({selector:?})]");
        let texts = self.evaluate_expression(&format!(
            "{elements}.filter((e) => e.checkVisibility()).map((e) => e.textContent.trim())"
        ));
        serde_json::from_value(texts).unwrap()
    }

    #[track_caller]
    fn assert_shows_text(&mut self, selector: &str, text: &str) {
        let texts = self.get_texts(selector);
        assert!(texts.iter().any(|actual| actual.contains(text)), "no {text:?} in {selector}: {texts:#?}");
    }

    #[track_caller]
    fn click_element(&mut self, selector: &str) {
        self.evaluate_expression(&format!("document.querySelector({selector:?}).click()"));
    }

    fn press_keys(&mut self, keys: &[&str]) {
        keys.iter().for_each(|key| self.0.press_key(key).unwrap());
    }

    /// Asserts that there was no console message, no exception, and no request except for the file itself.
    #[track_caller]
    fn assert_no_errors_or_requests(mut self) {
        self.evaluate_expression("null");
        let is_unexpected = |event: &&Value| match event["method"].as_str().unwrap() {
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => true,
            "Network.requestWillBeSent" => event["params"]["type"] != "Document",
            _ => false,
        };
        assert_eq!(self.0.events.iter().filter(is_unexpected).collect::<Vec<_>>(), [] as [&Value; 0]);
        assert_eq!(self.0.events.iter().filter(|event| event["method"] == "Network.requestWillBeSent").count(), 1);
    }

    /// Asserts that, in the browser's layout, no label overlaps another or extends outside its chart.
    #[track_caller]
    fn assert_labels_do_not_overlap(&mut self) {
        let misplaced_labels = self.evaluate_expression(
            "[...document.querySelectorAll('svg')].filter((svg) => svg.checkVisibility()).flatMap((svg) => {
                const edge = svg.getBoundingClientRect();
                const labels = [...svg.querySelectorAll('text')].map((text) => [text.textContent, text.getBoundingClientRect()]);
                const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
                const isOut = (a) => a.left < edge.left || a.right > edge.right || a.top < edge.top || a.bottom > edge.bottom;
                const isFault = ([, a], index) => isOut(a) || labels.slice(0, index).some(([, b]) => meet(a, b));
                return labels.filter(isFault).map(([text]) => text);
            })",
        );
        assert_eq!(misplaced_labels, json!([]));
        assert!(self.get_texts("svg text").len() > 10);
    }
}
