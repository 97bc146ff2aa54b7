//! Every container format yields all its kernels, and corruption is reported.

mod common;

use std::fs;
use std::process::Command;

use common::{CommandOutput, TempDirectory, get_repo_path, run_regscope};
use regscope_analysis::CodeObject;
use serde_json::Value;

fn read_fixture(name: &str) -> Vec<u8> {
    fs::read(get_repo_path("fixtures").join(name)).unwrap()
}

fn inspect_path(directory: &TempDirectory, input: &str) -> CommandOutput {
    directory.run_regscope([input, "--format", "json"])
}

fn inspect_bytes(bytes: impl AsRef<[u8]>) -> CommandOutput {
    let directory = TempDirectory::new();
    directory.write_file("input.bin", bytes);
    inspect_path(&directory, "input.bin")
}

fn run_program(directory: &TempDirectory, command: &str) {
    let arguments: Vec<&str> = command.split(' ').collect();
    CommandOutput::from_command(Command::new(arguments[0]).args(&arguments[1..]).current_dir(directory.get_path("")))
        .assert_exit_code(0);
}

fn patch_bytes(mut bytes: Vec<u8>, offset: usize, patch: &[u8]) -> Vec<u8> {
    bytes[offset..offset + patch.len()].copy_from_slice(patch);
    bytes
}

#[test]
fn fixture_metrics_match_the_vendor_tools() {
    let expected: Value = serde_json::from_slice(&read_fixture("expected.json")).unwrap();
    for (name, rows) in expected.as_object().unwrap() {
        let rows = rows.as_array().unwrap();
        let kernels =
            run_regscope([&format!("fixtures/{name}"), "--format", "json"]).assert_exit_code(0).get_rows("kernels");
        assert_eq!(kernels.len(), rows.len(), "{name}");
        for row in rows {
            let is_match = |kernel: &&Value| kernel["symbol"] == row["symbol"] && kernel["arch"] == row["arch"];
            let kernel = kernels.iter().find(is_match).unwrap_or_else(|| panic!("{name} lacks {row}"));
            // Before code object v4, llvm-readelf omits disabled features.
            let is_reported = |field: &str| field != "features" || !["v2.hsaco", "v3.hsaco"].contains(&name.as_str());
            for (field, value) in row.as_object().unwrap().iter().filter(|(field, _)| is_reported(field)) {
                assert_eq!(&kernel[field], value, "{field} of {} in {name}", row["symbol"]);
            }
        }
    }
}

#[test]
fn missing_metadata_in_handwritten_assembly_is_null() {
    for name in ["fixtures/handwritten.co", "fixtures/unlinked.o"] {
        let [with_metadata, without_metadata] =
            &run_regscope([name, "--format", "json"]).assert_exit_code(0).get_rows("kernels")[..]
        else {
            panic!("{name}")
        };
        assert_eq!((&with_metadata["arch"], &with_metadata["vgpr_spills"]), (&"gfx942".into(), &Value::Null));
        assert_eq!(with_metadata["code_bytes"], 256);
        assert_eq!(with_metadata["occupancy"]["block"], 512);
        assert_eq!((&without_metadata["vgprs"], &without_metadata["allocated_vgprs"]), (&Value::Null, &256.into()));
        assert_eq!(without_metadata["occupancy"]["waves_per_simd"], 2.0);
    }
}

#[test]
fn unknown_target_has_metadata_but_no_occupancy() {
    const E_FLAGS: usize = 48;
    let mut bytes = patch_bytes(read_fixture("gfx1250.hsaco"), E_FLAGS, &[0xee]);
    let offset = bytes.windows(8).position(|window| window == b"-gfx1250").unwrap();
    bytes = patch_bytes(bytes, offset, b"-gfx1399");
    let kernel = &inspect_bytes(bytes).assert_exit_code(0).get_rows("kernels")[0];
    assert_eq!((&kernel["arch"], &kernel["occupancy"]), (&"gfx1399".into(), &Value::Null));
    assert!(kernel["vgprs"].as_u64() > Some(0));
}

#[test]
fn concatenated_bundles_of_all_formats_are_read() {
    let mut concatenation = Vec::new();
    for (name, padding) in
        [("zlib-v1.ccob", 0), ("zstd-v1.ccob", 0), ("zstd-v3.ccob", 3), ("bundle.hipfb", 0), ("zlib-v2.ccob", 4096)]
    {
        concatenation.extend(read_fixture(name).into_iter().chain(vec![0; padding]));
    }
    assert_eq!(inspect_bytes(concatenation).assert_exit_code(0).get_rows("kernels").len(), 10);
}

#[test]
fn directory_scan_skips_unrelated_files_and_reports_corrupt_ones() {
    let directory = TempDirectory::new();
    directory.write_file("lib/libhost.so.1", read_fixture("libhost.so"));
    std::os::unix::fs::symlink("libhost.so.1", directory.get_path("lib/libhost.so")).unwrap();
    std::os::unix::fs::symlink("nowhere", directory.get_path("lib/dangling")).unwrap();
    std::os::unix::fs::symlink("..", directory.get_path("lib/loop")).unwrap();
    directory.write_file("lib/kernel.hip", "__global__ void never_compiled() {}");
    directory.write_file("lib/notes.txt", format!("MZ is a magic, and so is CCOB.{}", " ".repeat(99)));
    directory.write_file("lib/__init__.py", "");
    assert_eq!(inspect_path(&directory, "lib").assert_exit_code(0).get_rows("kernels").len(), 6);

    directory.write_file("lib/cut short.co", &read_fixture("gfx942.hsaco")[..5000]);
    let output =
        inspect_path(&directory, "lib").assert_exit_code(2).assert_stderr_contains("cut short.co: at offset 0x");
    assert_eq!((output.get_rows("kernels").len(), output.get_rows("problems").len()), (6, 1));
}

#[test]
fn triton_metadata_provides_dynamic_lds_and_warp_count_in_directory_and_zip() {
    let directory = TempDirectory::new();
    directory.write_file("cache/AB12/reverse.hsaco", read_fixture("v4.hsaco"));
    directory.write_file(
        "cache/AB12/reverse.json",
        r#"{"hash": "ab12", "num_warps": 2, "shared": 28672, "name": "reverse"}"#,
    );
    directory.write_file("cache/AB12/__grp__reverse.json", r#"{"child_paths": {}}"#);
    run_program(&directory, "zip -qr cache.zip cache");
    for input in ["cache", "cache.zip", "cache/AB12/reverse.hsaco"] {
        let [kernel] = &inspect_path(&directory, input).assert_exit_code(0).get_rows("kernels")[..] else {
            panic!("{input}")
        };
        assert_eq!((&kernel["lds_bytes"], &kernel["dynamic_lds_bytes"]), (&4000.into(), &28672.into()));
        // 32,672 bytes round up to half of gfx90a's LDS.
        assert_eq!((&kernel["occupancy"]["block"], &kernel["occupancy"]["workgroups"]), (&128.into(), &2.into()));
    }
    directory.write_file("cache/AB12/reverse.json", r#"{"num_warps": 2, "sha"#);
    inspect_path(&directory, "cache").assert_exit_code(2).assert_stderr_contains("dynamic LDS");
}

#[test]
fn kpack_kernels_are_counted_once_and_a_missing_archive_is_an_error() {
    let directory = TempDirectory::new();
    directory.write_file("lib/host.o", read_fixture("kpack-host.o"));
    inspect_path(&directory, "lib/host.o")
        .assert_exit_code(2)
        .assert_stderr_contains("moved into kpack archives, and none is at lib_@GFXARCH@.kpack");
    directory.write_file("lib/lib_gfx90a.kpack", read_fixture("lib_gfx90a_gfx1100.kpack"));
    run_program(&directory, "zip -qr lib.whl lib");
    for (input, kernels) in [("lib/host.o", 2), ("lib", 6), ("lib.whl", 6)] {
        assert_eq!(inspect_path(&directory, input).assert_exit_code(0).get_rows("kernels").len(), kernels, "{input}");
    }
}

#[test]
fn thin_archive_members_are_resolved() {
    let directory = TempDirectory::new();
    directory.write_file("build/host.o", read_fixture("host.o"));
    run_program(&directory, "llvm-ar-22 rcsT build/libthin.a build/host.o");
    for input in ["build/libthin.a", "build"] {
        assert_eq!(inspect_path(&directory, input).assert_exit_code(0).get_rows("kernels").len(), 2, "{input}");
    }
}

#[test]
fn intermediate_representation_is_rejected_with_its_format() {
    for (name, form) in [
        ("rdc.o", "LLVM bitcode"),
        ("rdc-new-driver.o", "LLVM bitcode"),
        ("spirv.hipfb", "SPIR-V"),
        ("ptx.fatbin", "PTX"),
    ] {
        inspect_bytes(read_fixture(name))
            .assert_exit_code(2)
            .assert_stderr_contains(&format!("only {form}, which has no registers yet"));
    }
    inspect_bytes("// Generated\n.version 9.0\n.target sm_80\n").assert_exit_code(2).assert_stderr_contains("only PTX");
}

#[test]
fn file_without_kernels_is_an_error() {
    inspect_bytes("").assert_exit_code(2).assert_stderr_contains("input.bin: at offset 0x0: the file is empty");
    inspect_bytes("hello").assert_exit_code(2).assert_stderr_contains("not a GPU binary");
    run_regscope(["/bin/sh"]).assert_exit_code(2).assert_stderr_contains("no kernels");
    run_regscope(["missing.so"]).assert_exit_code(2).assert_stderr_contains("missing.so: No such file");
}

#[test]
fn each_problem_has_the_kind_of_its_cause() {
    const VERSION_OFFSET: usize = 4;
    let code_object = read_fixture("gfx942.hsaco");
    for (bytes, expected_kind) in [
        (code_object[..code_object.len() / 2].to_vec(), "corrupt_input"),
        (patch_bytes(read_fixture("zstd-v3.ccob"), VERSION_OFFSET, &[9]), "unsupported_format"),
        (read_fixture("ptx.fatbin"), "intermediate_code"),
        (fs::read("/bin/sh").unwrap(), "no_gpu_code"),
    ] {
        assert_eq!(inspect_bytes(bytes).assert_exit_code(2).get_rows("problems")[0]["kind"], expected_kind);
    }
    assert_eq!(inspect_path(&TempDirectory::new(), "missing.so").get_rows("problems")[0]["kind"], "io");
}

#[test]
fn kernel_handle_has_the_addresses_of_its_elf_symbols() {
    let path = get_repo_path("fixtures/gfx942.hsaco");
    let listing = Command::new("llvm-nm-22").arg(&path).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let find_address = |symbol: &str| {
        let line = listing.lines().find(|line| line.rsplit(' ').next() == Some(symbol)).unwrap();
        u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
    };
    let bytes = fs::read(path).unwrap();
    let object = CodeObject::parse(&bytes).unwrap();
    let symbols: Vec<&str> = listing.lines().filter_map(|line| line.rsplit(' ').next()?.strip_suffix(".kd")).collect();
    assert_eq!(symbols.len(), object.read_kernels().unwrap().len());
    for symbol in symbols {
        let kernel = object.find_kernel(symbol).unwrap();
        assert_eq!(kernel.entry, find_address(symbol), "{symbol}");
        assert_eq!(kernel.descriptor.address, find_address(&format!("{symbol}.kd")), "{symbol}");
    }
    assert_eq!(object.find_kernel("missing"), None);
}

#[test]
fn bit_flip_in_a_compressed_bundle_fails_the_checksum() {
    let bytes = read_fixture("zstd-v3.ccob");
    const HASH: usize = 24;
    inspect_bytes(patch_bytes(bytes.clone(), HASH, &[bytes[HASH] ^ 1]))
        .assert_exit_code(2)
        .assert_stderr_contains("checksum");
}
