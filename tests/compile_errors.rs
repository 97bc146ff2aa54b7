//! The typed errors and diagnostics of `regscope_rtc`, called from an executable that is not the worker.

mod common;

use std::num::NonZero;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use common::{CommandOutput, TempDirectory};
use regscope_analysis::{Severity, TargetId, Vendor};
use regscope_rtc::{
    Cache, CompiledObject, Compiler, Component, Diagnostic, Error, InvocationError, Job, Pool, PoolOptions, RtcHint,
    Source, Toolchain, WorkerCommand,
};
use serde_json::json;

const EMPTY_KERNEL: &str = "__global__ void k() {}";

fn create_pool(directory: &TempDirectory, worker_program: impl Into<PathBuf>) -> Pool {
    Pool::new(PoolOptions {
        worker_command: WorkerCommand::new(worker_program, ["compile-worker"]),
        worker_count: NonZero::<usize>::MIN,
        timeout: Duration::from_secs(300),
        cache: Some(Cache::new(directory.get_path("cache"), 1 << 30)),
    })
}

fn create_job(directory: &TempDirectory, arch: &str, compiler: Compiler, text: &str) -> Job {
    let target: TargetId = arch.parse().unwrap();
    Job {
        source: Source::Text { name: "k.hip".to_owned(), text: text.to_owned() },
        toolchain: Toolchain::find(target.get_vendor(), None).unwrap().into(),
        target,
        compiler,
        flags: Vec::new(),
        instances: Vec::new(),
        directory: directory.get_path(""),
    }
}

fn compile_job(directory: &TempDirectory, job: Job) -> Result<CompiledObject, Error> {
    create_pool(directory, env!("CARGO_BIN_EXE_regscope")).compile_jobs(&[job], || ()).remove(0)
}

/// The severity, file and line of each of `diagnostics`.
fn list_locations(diagnostics: &[Diagnostic]) -> Vec<(Severity, &str, u32)> {
    let locations = diagnostics.iter().map(|diagnostic| (diagnostic.severity, diagnostic.location.as_ref().unwrap()));
    locations.map(|(severity, location)| (severity, &*location.file, location.line)).collect()
}

#[test]
fn each_compiler_reports_errors_and_warnings_as_diagnostics() {
    let directory = TempDirectory::new();
    for (arch, compiler) in
        ["gfx942", "sm_90"].into_iter().flat_map(|arch| Compiler::ALL.map(|compiler| (arch, compiler)))
    {
        let compile_text = |text| compile_job(&directory, create_job(&directory, arch, compiler, text));
        let error = compile_text("\n__global__ void k(int* x) { *x = undeclared; }").unwrap_err();
        assert_eq!(list_locations(error.get_diagnostics()), [(Severity::Error, "k.hip", 2)], "{error}");
        assert!(error.get_diagnostics()[0].details.message.contains("undeclared"), "{error}");

        for is_cached in [false, true] {
            let object = compile_text("\n\n__global__ void k(int* x) { *x = *x / 0; }").unwrap();
            assert_eq!(object.is_cached, is_cached);
            assert_eq!(list_locations(&object.diagnostics), [(Severity::Warning, "k.hip", 3)], "{}", object.log);
        }
    }
}

#[test]
fn diagnostic_serializes_as_one_flat_object() {
    let directory = TempDirectory::new();
    let job = create_job(&directory, "gfx942", Compiler::Rtc, "__global__ void k(int* x) { *x = *x / 0; }");
    let expected = json!([{
        "kind": "compile_warning",
        "severity": "warning",
        "location": {"file": "k.hip", "line": 1, "column": 37},
        "message": "division by zero is undefined",
        "code": "-Wdivision-by-zero",
    }]);
    assert_eq!(json!(compile_job(&directory, job).unwrap().diagnostics), expected);
}

#[test]
fn host_header_under_hiprtc_has_a_typed_hint() {
    let directory = TempDirectory::new();
    let error =
        compile_job(&directory, create_job(&directory, "gfx942", Compiler::Rtc, "#include <absent>")).unwrap_err();
    assert!(matches!(error, Error::CompileFailed { hint: Some(RtcHint::HostHeader), .. }), "{error}");
}

#[test]
fn offline_compiler_killed_by_a_signal_is_a_crash() {
    let directory = TempDirectory::new();
    // A subprocess writes the script: a descriptor that a concurrent test's fork inherits would cause ETXTBSY.
    let script = directory.write_file("script.sh", "#!/bin/sh\necho out of memory; kill -KILL $$\n");
    CommandOutput::from_command(Command::new("install").arg(script).arg(directory.get_path("clang")))
        .assert_exit_code(0);
    let toolchain =
        Toolchain::find(Vendor::Amd, None).unwrap().with_offline_compiler(&directory.get_path("clang")).unwrap();
    let job = Job { toolchain: toolchain.into(), ..create_job(&directory, "gfx942", Compiler::Offline, EMPTY_KERNEL) };
    let error = compile_job(&directory, job).unwrap_err();
    let Error::Crashed { status, output, .. } = error else { panic!("expected a crash: {error}") };
    assert_eq!((status.signal(), output.as_str()), (Some(9), "out of memory"));
}

#[test]
fn corrupt_library_and_missing_compiler_are_distinct_errors() {
    let directory = TempDirectory::new();
    let library = directory.write_file("rocm/lib/libhiprtc.so.6.3.0", "not an ELF file").canonicalize().unwrap();
    let [rtc_error, offline_error] = Compiler::ALL.map(|compiler| {
        let toolchain = Toolchain::from_root(Vendor::Amd, &directory.get_path("rocm")).unwrap().into();
        compile_job(&directory, Job { toolchain, ..create_job(&directory, "gfx942", compiler, EMPTY_KERNEL) })
            .unwrap_err()
    });
    let Error::Invocation(InvocationError::LoadLibrary { library: actual, loader_message }) = rtc_error else {
        panic!("expected a load failure: {rtc_error}")
    };
    assert!(actual == library && loader_message.contains("file too short"), "{actual:?}: {loader_message}");
    let expected = Component::Compiler(Vendor::Amd, Compiler::Offline);
    assert!(matches!(offline_error, Error::MissingComponent { component, .. } if component == expected));
}

#[test]
fn nul_byte_in_a_flag_is_an_error() {
    let directory = TempDirectory::new();
    for compiler in Compiler::ALL {
        let job = Job { flags: vec!["-DA=\0".to_owned()], ..create_job(&directory, "gfx942", compiler, EMPTY_KERNEL) };
        let error = compile_job(&directory, job).unwrap_err();
        assert!(matches!(error, Error::Invocation(InvocationError::NulByte)), "{error}");
    }
}

#[test]
fn worker_executable_is_needed_only_on_a_cache_miss() {
    let directory = TempDirectory::new();
    let (jobs, program) =
        ([create_job(&directory, "gfx942", Compiler::Rtc, EMPTY_KERNEL)], directory.get_path("worker"));
    let compile_with = |program: &Path| create_pool(&directory, program).compile_jobs(&jobs, || ()).remove(0);
    let error = compile_with(&program).unwrap_err();
    assert!(matches!(error, Error::Worker(_)) && error.to_string().contains(program.to_str().unwrap()), "{error}");

    assert!(!compile_with(Path::new(env!("CARGO_BIN_EXE_regscope"))).unwrap().is_cached);
    assert!(compile_with(&program).unwrap().is_cached);
}
