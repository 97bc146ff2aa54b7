//! Builds `program.rs` with the default toolchain's hiprtc, and compares regscope's output with that program's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regscope_analysis::CodeObject;
use regscope_analysis::Vendor;
use regscope_rtc::Toolchain;

pub fn build_program(directory: &Path) -> PathBuf {
    let library = Toolchain::find(Vendor::Amd, None).unwrap().rtc.expect("the toolchain has hiprtc").path;
    let library_directory = library.parent().unwrap().display();
    let (source, program) = (directory.join("plain_hiprtc.rs"), directory.join("plain_hiprtc"));
    fs::write(&source, include_str!("program.rs")).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args([
        "--edition=2024",
        &format!("-L{library_directory}"),
        &format!("-Clink-arg=-Wl,-rpath,{library_directory}"),
    ]);
    assert!(rustc.arg(source).arg("-o").arg(&program).status().unwrap().success());
    program
}

/// Asserts that each code object in `expected_directory` has the same `.text` as the file of the same name in
/// `actual_directory`. Returns the number of files.
pub fn assert_same_code(expected_directory: &Path, actual_directory: &Path) -> usize {
    let read_text_section =
        |path: PathBuf| CodeObject::parse(&fs::read(path).unwrap()).unwrap().find_section(".text").unwrap().to_vec();
    let names: Vec<_> = fs::read_dir(expected_directory).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    for name in &names {
        assert!(
            read_text_section(expected_directory.join(name)) == read_text_section(actual_directory.join(name)),
            "{} differs",
            actual_directory.join(name).display()
        );
    }
    names.len()
}
