//! The workflows as a second front end calls them: with no command line, and with a worker executable other than the
//! running program.

mod common;

use std::sync::{Arc, Mutex};

use common::{TempDirectory, get_repo_path};
use regscope::analysis::diff::ChangeKind;
use regscope::workflows::check::{CheckOptions, check_kernels};
use regscope::workflows::compile::{CompileFilesOptions, compile_files};
use regscope::workflows::diff::{DiffOptions, diff_builds};
use regscope::workflows::inspect::{InspectOptions, inspect_kernels};
use regscope::workflows::run::{RunOptions, RunReport, run_specs};
use regscope::workflows::{
    CommandReport, CompileOptions, Context, DeviceSelector, Error, EventSink, ExitStatus, Progress, Stage,
    TargetFilter, Verdict,
};

/// Reverses 64 values through `LENGTH` floats of LDS.
const SOURCE: &str = "__global__ void reverse(float* x) {
    __shared__ float tile[LENGTH];
    tile[threadIdx.x * (LENGTH / 64)] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[(63 - threadIdx.x) * (LENGTH / 64)];
}";

#[derive(Default)]
struct StageRecorder(Mutex<Vec<Stage>>);

impl EventSink for StageRecorder {
    fn emit_note(&self, _: &str) {}

    fn start_stage(&self, stage: Stage) -> Box<dyn Progress> {
        self.0.lock().unwrap().push(stage);
        Box::new(())
    }
}

fn create_context() -> Context {
    Context::new(env!("CARGO_BIN_EXE_regscope"))
}

/// Returns the path of the code object of [`SOURCE`].
fn compile_reverse(context: &Context, directory: &TempDirectory, length: u32) -> String {
    let options = CompileFilesOptions {
        sources: vec![directory.write_file("reverse.hip", SOURCE)],
        output_directory: directory.get_path(&length.to_string()),
        targets: TargetFilter::from_iter(["gfx942".parse().unwrap()]),
        compile: CompileOptions { defines: vec![format!("LENGTH={length}")], no_cache: true, ..Default::default() },
    };
    let mut report = compile_files(context, &options).unwrap();
    assert_eq!((report.objects.len(), report.compute_exit_status()), (1, ExitStatus::Success));
    report.objects.remove(0).file
}

/// `buffer_keys` are further keys of the kernel's only buffer.
fn format_spec(code_object: &str, buffer_keys: &str) -> String {
    format!(
        "code_object = {code_object:?}\nkernel = 'reverse'\ngrid = [1]\nblock = [64]\n\
         arg = [{{ name = 'x', type = 'f32', len = 64, fill = 'iota', {buffer_keys} }}]"
    )
}

fn run_on_emulator(context: &Context, directory: &TempDirectory, specs: &[String]) -> RunReport {
    let specs = specs.iter().enumerate().map(|(index, text)| directory.write_file(&format!("{index}.toml"), text));
    let mut options = RunOptions { specs: specs.collect(), ..Default::default() };
    options.launch.device.device = Some(DeviceSelector::Emulator);
    run_specs(context, &options).unwrap()
}

#[test]
fn compiles_inspects_diffs_and_launches() {
    let (directory, recorder) = (TempDirectory::new(), Arc::new(StageRecorder::default()));
    let context = Context { events: recorder.clone(), ..create_context() };
    let [small, large] = [64, 8192].map(|length| compile_reverse(&context, &directory, length));

    let options = InspectOptions { inputs: vec![(&small).into(), (&large).into()], ..Default::default() };
    let kernels = inspect_kernels(&context, &options).unwrap().kernels;
    assert_eq!(Vec::from_iter(kernels.iter().map(|kernel| kernel.lds_bytes)), [Some(64 * 4), Some(8192 * 4)]);

    // Two workgroups of 32 KiB fill the LDS of a CU.
    let options = DiffOptions { old: (&small).into(), new: large.into(), ..Default::default() };
    let changes = diff_builds(&context, &options).unwrap().diff.changes;
    assert_eq!(Vec::from_iter(changes.iter().map(|change| change.kind)), [ChangeKind::Regressed]);

    let specs = ["expect.expr = '63 - i'", "expect.expr = 'i'"].map(|keys| format_spec(&small, keys));
    let report = run_on_emulator(&context, &directory, &specs);
    assert_eq!(Vec::from_iter(report.runs.iter().map(|row| row.outcome.status)), [Verdict::Passed, Verdict::Failed]);
    assert_eq!(report.compute_exit_status(), ExitStatus::CheckFailed);

    let stages = recorder.0.lock().unwrap();
    for expected in [Stage::Compiling { job_count: 1 }, Stage::Reading, Stage::Launching { build_count: 2 }] {
        assert!(stages.contains(&expected), "no {expected:?} in {stages:?}");
    }
}

#[test]
fn unreadable_spec_and_unsaved_output_are_problems_of_the_report() {
    let (directory, context) = (TempDirectory::new(), create_context());
    let object = compile_reverse(&context, &directory, 64);
    std::fs::create_dir(directory.get_path("directory.npy")).unwrap();
    let specs = ["kernel = ".to_owned(), format_spec(&object, "expect.expr = '63 - i', save = 'directory.npy'")];
    let report = run_on_emulator(&context, &directory, &specs);

    assert_eq!(Vec::from_iter(report.runs.iter().map(|row| row.outcome.status)), [Verdict::Passed]);
    let [unreadable, unsaved] = &report.problems[..] else { panic!("{:?}", report.problems) };
    assert!(unreadable.file.ends_with("0.toml") && unreadable.message.starts_with("line 1: "), "{unreadable}");
    assert!(unsaved.message.starts_with("cannot save `x`"), "{unsaved}");

    let saved: RunReport = serde_json::from_value(serde_json::to_value(&report).unwrap()).unwrap();
    assert_eq!(saved.compute_exit_status(), ExitStatus::Incomplete);
}

#[test]
fn options_that_would_check_nothing_are_rejected() {
    let (context, inputs) = (create_context(), vec![get_repo_path("fixtures/gfx942.hsaco")]);
    let options = CheckOptions { inputs: inputs.clone(), ..Default::default() };
    assert!(matches!(check_kernels(&context, &options), Err(Error::NothingToCheck)));

    let options = CheckOptions { baseline: Some(inputs[0].clone()), ..Default::default() };
    assert!(matches!(check_kernels(&context, &options), Err(Error::NoInputs)));

    let mut options = InspectOptions { inputs, ..Default::default() };
    options.input.launch.block = Some(0);
    assert!(matches!(inspect_kernels(&context, &options), Err(Error::ZeroBlockSize)));
}

#[test]
fn compile_report_has_each_diagnostic_of_the_source_once_and_none_of_a_header() {
    let directory = TempDirectory::new();
    directory.write_file("private.h", "#warning HEADER-TEXT\n");
    let text = "#include \"private.h\"\n__global__ void k(int* x) {\n  *x = missing;\n}";
    let options = CompileFilesOptions {
        sources: vec![directory.write_file("k.hip", text)],
        output_directory: directory.get_path("out"),
        targets: ["gfx942", "gfx1100"].iter().map(|arch| arch.parse().unwrap()).collect(),
        compile: CompileOptions { no_cache: true, ..Default::default() },
    };
    let report = compile_files(&create_context(), &options).unwrap();

    let [diagnostic] = &report.diagnostics[..] else { panic!("{:?}", report.diagnostics) };
    let location = diagnostic.location.as_ref().unwrap();
    assert_eq!((diagnostic.is_error(), location.line, location.column), (true, 3, Some(8)));
    assert!(!serde_json::to_string(&report).unwrap().contains("HEADER-TEXT"));
}
