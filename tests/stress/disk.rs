//! A shared, read-only or full cache, and processes that are killed during a write.
//!
//! `RLIMIT_FSIZE` simulates both failures: a write beyond the limit kills the process at that exact offset or, if
//! `SIGXFSZ` is ignored, fails as on a full disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::common::{CommandOutput, TempDirectory};
use crate::set_resource_limit;

/// `table` makes the code object larger than any temporary file of the compiler.
const SOURCE: &str = "__device__ int table[1 << 21] = {1};
    __global__ void __launch_bounds__(BOUND) k(int* x) { *x = table[*x]; }";
const TABLE_BYTES: u64 = 4 << 21;

fn create_project() -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file("k.hip", SOURCE);
    directory
}

fn create_private_cache_command(directory: &TempDirectory, line: &str) -> Command {
    let mut command = directory.create_command(line);
    command.env("REGSCOPE_CACHE_DIR", directory.get_path("cache"));
    command
}

fn create_compile_command(directory: &TempDirectory, flags: &str) -> Command {
    create_private_cache_command(directory, &format!("compile k.hip --arch gfx942 {flags}"))
}

fn run_with_kill_at_offset(mut command: Command, bytes: u64) -> CommandOutput {
    CommandOutput::from_command(set_resource_limit(
        set_resource_limit(&mut command, libc::RLIMIT_CORE, 0),
        libc::RLIMIT_FSIZE,
        bytes,
    ))
}

fn run_with_full_disk(mut command: Command, bytes: u64) -> CommandOutput {
    // SAFETY: the closure makes one system call, with no pointers.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            Ok(())
        })
    };
    run_with_kill_at_offset(command, bytes)
}

fn read_files(directory: PathBuf) -> BTreeMap<OsString, Vec<u8>> {
    let entry_count = fs::read_dir(directory).unwrap().map(Result::unwrap);
    entry_count.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

fn list_cache_files(directory: &TempDirectory) -> Vec<PathBuf> {
    let shards = fs::read_dir(directory.get_path("cache")).unwrap().map(|shard| shard.unwrap().path());
    shards.flat_map(|shard| fs::read_dir(shard).unwrap()).map(|entry| entry.unwrap().path()).collect()
}

/// The launch bound of each kernel in `input`.
fn get_launch_bounds(directory: &TempDirectory, input: &str) -> Vec<u64> {
    let kernels =
        directory.run_command(&format!("inspect {input} --format json")).assert_exit_code(0).get_rows("kernels");
    kernels.iter().map(|kernel| kernel["max_block"].as_u64().unwrap()).collect()
}

#[test]
fn concurrent_runs_share_a_cache_while_one_is_killed_during_a_write() {
    let (directory, sweep) = (create_project(), "--sweep BOUND=128,256");
    CommandOutput::from_command(&mut create_compile_command(&directory, &format!("{sweep} --no-cache -o alone")))
        .assert_exit_code(0);
    let expected_files = read_files(directory.get_path("alone"));
    // A cache entry is slightly larger than its code object.
    let code_bytes = expected_files.values().map(Vec::len).max().unwrap() as u64;

    std::thread::scope(|scope| {
        for run in 0..8 {
            let mut command = create_compile_command(&directory, &format!("{sweep} -o {run}"));
            scope.spawn(move || CommandOutput::from_command(&mut command).assert_exit_code(0));
        }
        assert_eq!(
            run_with_kill_at_offset(create_compile_command(&directory, "-DBOUND=512 -o killed"), code_bytes).exit_code,
            None
        );
    });
    assert!(
        list_cache_files(&directory).iter().any(|file| file.metadata().unwrap().len() == code_bytes),
        "no cache file was truncated"
    );
    assert!((0..8).all(|run| read_files(directory.get_path(&run.to_string())) == expected_files));
    CommandOutput::from_command(&mut create_compile_command(&directory, &format!("{sweep} -o later")))
        .assert_exit_code(0)
        .assert_stdout_contains("2 from the cache");
    assert!(read_files(directory.get_path("later")) == expected_files);
    CommandOutput::from_command(&mut create_compile_command(&directory, "-DBOUND=512 -o killed"))
        .assert_exit_code(0)
        .assert_stdout_contains("0 from the cache");
    assert_eq!(get_launch_bounds(&directory, "killed"), [512]);
}

#[test]
fn kill_or_full_disk_preserves_the_previous_code_object() {
    let directory = create_project();
    CommandOutput::from_command(&mut create_compile_command(&directory, "-DBOUND=256 -o elsewhere"))
        .assert_exit_code(0);
    CommandOutput::from_command(&mut create_compile_command(&directory, "-DBOUND=128 -o out")).assert_exit_code(0);
    let previous_files = read_files(directory.get_path("out"));

    run_with_full_disk(create_compile_command(&directory, "-DBOUND=256 -o out"), TABLE_BYTES / 2)
        .assert_exit_code(2)
        .assert_stderr_contains("cannot write");
    assert!(read_files(directory.get_path("out")) == previous_files);
    run_with_full_disk(create_compile_command(&directory, "-DBOUND=512 -o out"), TABLE_BYTES / 2).assert_exit_code(2);
    assert!(read_files(directory.get_path("out")) == previous_files);
    assert_eq!(
        run_with_kill_at_offset(create_compile_command(&directory, "-DBOUND=256 -o out"), TABLE_BYTES / 2).exit_code,
        None
    );
    assert_eq!(get_launch_bounds(&directory, "out"), [128]);

    CommandOutput::from_command(&mut create_compile_command(&directory, "-DBOUND=512 -o out")).assert_exit_code(0);
    assert_eq!(get_launch_bounds(&directory, "out"), [512]);
}

#[test]
fn kill_or_full_disk_preserves_previous_pages_charts_and_arrays() {
    let directory = TempDirectory::new().with_files_of("fixtures").with_files_of("tests/stored/1");
    let spec = fs::read_to_string(directory.get_path("spec.toml")).unwrap();
    directory.write_file("spec.toml", spec.replace("name = \"x\"", "name = \"x\"\nsave = \"x.npy\""));
    for (line, file) in [
        ("report libhost.so -o page.html", "page.html"),
        ("report libhost.so -o chart.png", "chart.png"),
        ("run spec.toml --arch gfx942", "x.npy"),
    ] {
        CommandOutput::from_command(&mut create_private_cache_command(&directory, line)).assert_exit_code(0);
        directory.write_file(file, "earlier");
        run_with_full_disk(create_private_cache_command(&directory, line), 100)
            .assert_exit_code(2)
            .assert_stderr_contains(file);
        assert_eq!(run_with_kill_at_offset(create_private_cache_command(&directory, line), 100).exit_code, None);
        assert_eq!(fs::read_to_string(directory.get_path(file)).unwrap(), "earlier");
    }
    let full = File::options().write(true).open("/dev/full").unwrap();
    CommandOutput::from_command(directory.create_command("libhost.so --format json").stdout(full))
        .assert_exit_code(2)
        .assert_stderr_contains("No space left");
}

#[test]
fn read_only_cache_serves_hits_and_misses_are_compiled() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let directory = create_project();
    let chmod = |mode| {
        CommandOutput::from_command(Command::new("chmod").args(["-R", mode]).arg(directory.get_path("cache")))
            .assert_exit_code(0)
    };
    CommandOutput::from_command(&mut create_compile_command(&directory, "--sweep BOUND=128 -o out"))
        .assert_exit_code(0);
    let entry_count = list_cache_files(&directory).len();

    chmod("a-w");
    let mut sweep_command = create_compile_command(&directory, "--sweep BOUND=128,256 -o out");
    // SAFETY: the closure makes one system call, with no pointers. Only root has this capability to drop.
    unsafe {
        sweep_command.pre_exec(|| {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
            Ok(())
        })
    };
    let output = CommandOutput::from_command(&mut sweep_command);
    chmod("u+w");
    output.assert_exit_code(0).assert_stdout_contains("1 from the cache");
    assert_eq!(
        (get_launch_bounds(&directory, "out"), list_cache_files(&directory).len()),
        (vec![128, 256], entry_count)
    );
}

#[test]
fn corrupt_cache_entry_is_recompiled() {
    let directory = create_project();
    CommandOutput::from_command(&mut create_compile_command(&directory, "-DBOUND=128 -o first")).assert_exit_code(0);
    for file in list_cache_files(&directory) {
        let mut bytes = fs::read(&file).unwrap();
        bytes[TABLE_BYTES as usize / 2] ^= 1;
        fs::write(file, bytes).unwrap();
    }
    CommandOutput::from_command(&mut create_compile_command(&directory, "-DBOUND=128 -o second"))
        .assert_exit_code(0)
        .assert_stdout_contains("0 from the cache");
    assert!(read_files(directory.get_path("first")) == read_files(directory.get_path("second")));
}
