//! Tests with real processes. This executable is the test harness, the worker, and a parent that the tests kill.

use std::borrow::Cow;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use libtest_mimic::{Arguments, Trial};
use regscope_worker::{Bytes, Error, Responder, Worker, WorkerCommand, create_temp_directory, serve_requests};
use serde::{Deserialize, Serialize};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
enum Request<'a> {
    /// Adds to a sum that persists across requests, and returns the sum.
    Accumulate(u64, Responder<u64>),
    Reverse(#[serde(with = "regscope_worker::bytes")] Cow<'a, [u8]>, Responder<Bytes>),
    GetVariable(String, Responder<Option<String>>),
    Print(Responder<()>),
    /// Spawns a subprocess that ignores SIGTERM, and returns the process IDs of the worker and the subprocess.
    SpawnSubprocess(Responder<[i32; 2]>),
    Abort(Responder<()>),
    Panic(Responder<()>),
    /// Creates the file `hung` in the worker's directory, and never responds.
    Hang(Responder<()>),
}

fn run_worker() -> Result<(), Error> {
    let (mut sum, mut subprocesses) = (0, Vec::new());
    serve_requests(|request| match request {
        Request::Accumulate(value, responder) => {
            sum += value;
            responder.respond(sum)
        }
        Request::Reverse(bytes, responder) => responder.respond(Bytes(bytes.iter().rev().copied().collect())),
        Request::GetVariable(name, responder) => responder.respond(env::var(name).ok()),
        Request::Print(responder) => {
            eprint!("stderr ");
            print!("stdout ");
            // SAFETY: the format is a C string without conversions.
            unsafe { libc::printf(c"printf".as_ptr()) };
            responder.respond(())
        }
        Request::SpawnSubprocess(responder) => {
            let script = "trap '' TERM; echo ready; exec sleep 600";
            let mut subprocess = Command::new("sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
            BufReader::new(subprocess.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
            let process_ids = [std::process::id(), subprocess.id()].map(u32::cast_signed);
            subprocesses.push(subprocess);
            responder.respond(process_ids)
        }
        Request::Abort(_) => {
            eprintln!("fatal error 17");
            std::process::abort()
        }
        Request::Panic(_) => panic!("panic in the handler"),
        Request::Hang(_) => {
            eprint!("before the hang");
            fs::write(env::temp_dir().join("hung"), "").unwrap();
            loop {
                thread::park();
            }
        }
    })
}

/// Prints the process IDs and the directory of a worker, then waits for a response that never arrives.
fn run_parent() -> Result<(), Error> {
    let mut worker = spawn_worker();
    let [worker_id, subprocess_id] = worker.send_request(TIMEOUT, Request::SpawnSubprocess)?;
    println!("{worker_id}\n{subprocess_id}\n{}", worker.get_directory().display());
    worker.send_request(TIMEOUT, Request::Hang)
}

fn get_worker_command() -> WorkerCommand {
    WorkerCommand::new(env::current_exe().unwrap(), ["--run-worker"])
}

fn spawn_worker() -> Worker {
    Worker::spawn(&get_worker_command()).unwrap()
}

fn accumulate_value(worker: &mut Worker, value: u64) -> Result<u64, Error> {
    worker.send_request(TIMEOUT, |responder| Request::Accumulate(value, responder))
}

fn send_signal(process_id: i32, signal: i32) {
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::kill(process_id, signal) }, 0);
}

#[track_caller]
fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(start_time.elapsed() < Duration::from_secs(20), "timeout while waiting until {description}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie counts as exited: in a container, no process may be reaping orphans.
#[track_caller]
fn assert_processes_exit(process_ids: [i32; 2]) {
    for process_id in process_ids {
        let has_exited =
            || fs::read_to_string(format!("/proc/{process_id}/stat")).ok().is_none_or(|stat| stat.contains(") Z "));
        wait_until(&format!("process {process_id} exits"), has_exited);
    }
}

fn state_persists_across_requests_and_threads() {
    let mut worker = thread::spawn(spawn_worker).join().unwrap();
    assert_eq!([3, 4, 5].map(|value| accumulate_value(&mut worker, value).unwrap()), [3, 7, 12]);
    assert!(worker.is_running());
}

fn binary_payloads_are_transferred_at_any_size() {
    let mut worker = spawn_worker();
    for size in [0, 1, (1 << 20) - 1, 1 << 20, (1 << 20) + 1, 5_000_003] {
        let payload: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        let response = worker.send_request(TIMEOUT, |responder| Request::Reverse(Cow::Borrowed(&payload), responder));
        assert!(response.unwrap().0.iter().eq(payload.iter().rev()), "the payload of {size} bytes differs");
    }
}

fn worker_receives_its_variables_and_temp_directory() {
    let mut worker = Worker::spawn(&get_worker_command().with_variable("EXAMPLE", "a b")).unwrap();
    let directory = worker.get_directory().display().to_string();
    for (name, expected) in [("EXAMPLE", "a b"), ("TMPDIR", &directory)] {
        let value = worker.send_request(TIMEOUT, |responder| Request::GetVariable(name.into(), responder));
        assert_eq!(value.unwrap().as_deref(), Some(expected));
    }
}

fn printed_output_is_captured_and_does_not_corrupt_messages() {
    let mut worker = spawn_worker();
    for _ in 0..2 {
        worker.send_request(TIMEOUT, Request::Print).unwrap();
        assert_eq!(worker.take_output(), "stderr stdout printf");
    }
    assert_eq!(accumulate_value(&mut worker, 9).unwrap(), 9);
    assert_eq!(worker.take_output(), "");
}

fn crash_reports_the_signal_and_output_and_kills_subprocesses() {
    let mut worker = spawn_worker();
    let process_ids = worker.send_request(TIMEOUT, Request::SpawnSubprocess).unwrap();
    let error = worker.send_request(TIMEOUT, Request::Abort).unwrap_err();
    let Error::Crashed { status, output } = error else { panic!("expected a crash: {error}") };
    assert_eq!((status.signal(), output.as_str()), (Some(libc::SIGABRT), "fatal error 17"));
    assert_processes_exit(process_ids);
    assert!(!worker.is_running());
    assert!(matches!(accumulate_value(&mut worker, 1), Err(Error::Crashed { .. })));
}

fn panic_reports_the_exit_code_and_message() {
    let error = spawn_worker().send_request(TIMEOUT, Request::Panic).unwrap_err();
    assert!(matches!(&error, Error::Crashed { status, .. } if status.code() == Some(101)), "{error}");
    assert!(error.to_string().contains("panic in the handler"), "{error}");
}

fn timeout_kills_the_process_group_and_preserves_the_output() {
    let (mut worker, timeout) = (spawn_worker(), Duration::from_millis(500));
    let process_ids = worker.send_request(TIMEOUT, Request::SpawnSubprocess).unwrap();
    let start_time = Instant::now();
    let error = worker.send_request(timeout, Request::Hang).unwrap_err();
    assert!(matches!(error, Error::Timeout(duration) if duration == timeout), "{error}");
    assert!((timeout / 2..TIMEOUT).contains(&start_time.elapsed()));
    assert_processes_exit(process_ids);
    assert_eq!(worker.take_output(), "before the hang");
}

fn timeout_applies_to_a_program_that_reads_no_request() {
    for timeout in [Duration::ZERO, Duration::from_millis(50)] {
        let mut worker = Worker::spawn(&WorkerCommand::new("sleep", ["600"])).unwrap();
        let response = worker.send_request(timeout, |responder| Request::Reverse(vec![0; 8 << 20].into(), responder));
        assert!(matches!(response, Err(Error::Timeout(_))));
    }
}

fn signal_to_an_idle_worker_does_not_affect_other_workers() {
    let directory = create_temp_directory().unwrap();
    let [mut worker, mut other_worker] =
        [(); 2].map(|()| Worker::spawn_in(&get_worker_command(), directory.clone()).unwrap());
    let [worker_id, _] = worker.send_request(TIMEOUT, Request::SpawnSubprocess).unwrap();
    send_signal(worker_id, libc::SIGTERM);
    wait_until("the exit is detected", || !worker.is_running());
    let error = accumulate_value(&mut worker, 1).unwrap_err();
    assert!(matches!(&error, Error::Crashed { status, .. } if status.signal() == Some(libc::SIGTERM)), "{error}");
    drop(worker);
    assert_eq!(accumulate_value(&mut other_worker, 2).unwrap(), 2);
    assert!(other_worker.get_directory().is_dir());
}

fn drop_kills_the_process_group_and_removes_the_directory() {
    let mut worker = spawn_worker();
    let process_ids = worker.send_request(TIMEOUT, Request::SpawnSubprocess).unwrap();
    let directory = worker.get_directory().parent().unwrap().to_owned();
    drop(worker);
    assert!(!directory.exists());
    assert_processes_exit(process_ids);
}

fn hung_worker_cleans_up_when_the_parent_is_killed() {
    for (signal, includes_worker) in [(libc::SIGKILL, false), (libc::SIGTERM, false), (libc::SIGTERM, true)] {
        let temp_directory = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("--run-parent").env("TMPDIR", temp_directory.path()).stdout(Stdio::piped());
        let mut parent = command.spawn().unwrap();
        let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines().map(Result::unwrap);
        let process_ids: [i32; 2] = [(); 2].map(|()| lines.next().unwrap().parse().unwrap());
        let marker_file = Path::new(&lines.next().unwrap()).join("hung");
        wait_until("the worker hangs", || marker_file.exists());

        if includes_worker {
            send_signal(process_ids[0], signal);
        }
        send_signal(parent.id().cast_signed(), signal);
        assert_eq!(parent.wait().unwrap().signal(), Some(signal));
        assert_processes_exit(process_ids);
        assert_eq!(fs::read_dir(temp_directory.path()).unwrap().count(), 0, "signal {signal}");
    }
}

fn missing_program_is_named_in_the_error() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("missing");
    let error = Worker::spawn(&WorkerCommand::new(&program, ["--run-worker"])).unwrap_err();
    assert!(matches!(error, Error::Spawn { .. }) && error.to_string().contains(program.to_str().unwrap()), "{error}");
}

fn invalid_messages_are_errors() {
    let error = spawn_worker().send_request(TIMEOUT, |_: Responder<()>| "unknown request").unwrap_err();
    assert!(matches!(&error, Error::Crashed { output, .. } if output.contains("cannot decode")), "{error}");

    let non_utf8_path = PathBuf::from(std::ffi::OsString::from_vec(vec![0xff]));
    let error = spawn_worker().send_request(TIMEOUT, |_: Responder<()>| non_utf8_path).unwrap_err();
    assert!(matches!(error, Error::Encode(_)), "{error}");
}

fn worker_without_a_socket_exits_with_an_error() {
    let output = Command::new(env::current_exe().unwrap()).arg("--run-worker").stdin(Stdio::null()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("must be spawned by regscope"));
}

macro_rules! create_trials {
    ($($test:ident),* $(,)?) => {
        vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*]
    };
}

fn main() -> ExitCode {
    let result = match env::args().nth(1).as_deref() {
        Some("--run-worker") => run_worker(),
        Some("--run-parent") => run_parent(),
        _ => {
            let trials = create_trials![
                state_persists_across_requests_and_threads,
                binary_payloads_are_transferred_at_any_size,
                worker_receives_its_variables_and_temp_directory,
                printed_output_is_captured_and_does_not_corrupt_messages,
                crash_reports_the_signal_and_output_and_kills_subprocesses,
                panic_reports_the_exit_code_and_message,
                timeout_kills_the_process_group_and_preserves_the_output,
                timeout_applies_to_a_program_that_reads_no_request,
                signal_to_an_idle_worker_does_not_affect_other_workers,
                drop_kills_the_process_group_and_removes_the_directory,
                hung_worker_cleans_up_when_the_parent_is_killed,
                missing_program_is_named_in_the_error,
                invalid_messages_are_errors,
                worker_without_a_socket_exits_with_an_error,
            ];
            return libtest_mimic::run(&Arguments::from_args(), trials).exit_code();
        }
    };
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
