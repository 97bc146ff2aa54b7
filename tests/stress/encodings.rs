//! Sources, specs, budgets and arrays give the same results with other encodings, line endings and file names.

use std::fs;

use crate::common::{TempDirectory, get_repo_path};

const DIRECTORY: &str = "Zoë's kernels (副本)";

fn encode_utf8_bom_crlf(read_text: &str) -> Vec<u8> {
    format!("\u{feff}{}", read_text.replace('\n', "\r\n")).into()
}

fn encode_utf16_bom_crlf(read_text: &str) -> Vec<u8> {
    String::from_utf8(encode_utf8_bom_crlf(read_text)).unwrap().encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn append_latin_1_comment(read_text: &str) -> Vec<u8> {
    [read_text.as_bytes(), b"\n# caf\xe9"].concat()
}

/// NumPy wrote the input arrays, in Fortran order and big-endian, and the expected output.
#[test]
fn inputs_are_accepted_in_common_encodings() {
    let directory = TempDirectory::new();
    let read_original = |name: &str| fs::read(get_repo_path("tests/launch").join(name)).unwrap();
    let read_text = |name: &str| String::from_utf8(read_original(name)).unwrap();
    for name in ["image.npy", "weights.npy", "answer.npy"] {
        directory.write_file(&format!("{DIRECTORY}/{name}"), read_original(name));
    }
    let source = format!("{DIRECTORY}/Weighted Scan.HIP");
    directory.write_file(&source, encode_utf8_bom_crlf(&read_text("weighted_scan.hip")));
    let spec = read_text("weighted_scan.toml").replace("weighted_scan.hip", "Weighted Scan.HIP");

    for encode in [encode_utf8_bom_crlf, encode_utf16_bom_crlf, append_latin_1_comment] {
        directory.write_file(&format!("{DIRECTORY}/Scan.TOML"), encode(&spec));
        let line = format!("run \"{DIRECTORY}/Scan.TOML\" --arch GFX942 --with RTC,Offline --format JSON");
        let runs = directory.run_command(&line).assert_exit_code(0).get_rows("runs");
        assert!(runs.len() == 2 && runs.iter().all(|run| run["values_checked"] == 70), "{runs:?}");

        directory.write_file("my budget.toml", encode("# Ours\n[[rule]]\narch = 'MI300X'\nmax_vgprs = 1\n"));
        let line = format!("check \"{source}\" --arch gfx942 --budget 'my budget.toml'");
        directory
            .run_command(&line)
            .assert_exit_code(1)
            .assert_stdout_contains("max_vgprs = 1 (my budget.toml line 2)");
    }

    directory.write_file(&source, encode_utf16_bom_crlf(&read_text("weighted_scan.hip")));
    directory
        .run_command(&format!("inspect \"{source}\" --arch gfx942"))
        .assert_exit_code(2)
        .assert_stderr_contains("UTF-16");
}
