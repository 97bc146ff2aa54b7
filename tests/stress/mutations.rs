//! Runs every reader, the decoder and the emulator on truncated and mutated fixtures. None may panic, hang, or omit a
//! kernel without reporting an error.
//!
//! `REGSCOPE_MUTATIONS` sets the number of mutations per fixture, for a longer run.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use regscope::analysis::gate::{self, Budget, Thresholds};
use regscope::analysis::lines::LineTable;
use regscope::analysis::pressure::{DetailLevel, PressureAnalyzer};
use regscope::analysis::{CodeObject, Kernel, KernelHandle, Scan, diff::Diff, read_kernels, report, scan_bytes};
use regscope::emulator::{Dispatch, InstructionSupport, Machine, Module};
use regscope::launch::{Spec, npy};
use regscope::rtc::database;

use crate::common::{TempDirectory, get_repo_path};

fn get_round_count() -> usize {
    std::env::var("REGSCOPE_MUTATIONS").map_or(300, |count| count.parse().unwrap())
}

/// Copies of `original`, each with a few byte ranges overwritten by extreme values or by other bytes of the file.
fn generate_mutations(original: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    // Most of a bundle is padding, and mutating padding has no effect.
    let is_meaningful = |&offset: &usize| original[offset.saturating_sub(7)..=offset].iter().any(|&byte| byte != 0);
    let (meaningful, mut random) = ((0..original.len()).filter(is_meaningful).collect::<Vec<_>>(), Rng::with_seed(1));
    (0..get_round_count()).map(move |_| {
        let mut bytes = original.to_vec();
        for _ in 0..random.usize(1..4) {
            let [offset, other] = [(); 2].map(|()| meaningful[random.usize(..meaningful.len())]);
            let end = bytes.len().min(offset + [1, 1, 4, 8][random.usize(..4)]);
            bytes[offset..end].fill([0, 0xff, 0x7f, random.u8(..), original[other]][random.usize(..5)]);
        }
        bytes
    })
}

/// Copies of `original`, each with a suffix, a prefix or a block zeroed, as after an interrupted copy.
fn generate_zeroed_ranges(original: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut random = Rng::with_seed(4);
    (0..get_round_count() / 4).map(move |round| {
        let (len, offset) = (original.len(), random.usize(..original.len()));
        let range = [offset..len, 0..offset, offset..len.min(offset + 512)][round % 3].clone();
        let mut bytes = original.to_vec();
        bytes[range].fill(0);
        bytes
    })
}

/// Copies of `original`, each with a number or a token replaced, so that many still parse.
fn generate_text_mutations(original: &str) -> impl Iterator<Item = String> {
    const NUMBERS: [&str; 9] = ["0", "1", "-1", "0.5", "255", "1e308", "nan", "4294967295", "18446744073709551615"];
    let (tokens, mut random): (Vec<&str>, _) =
        (original.split_inclusive(|c: char| !c.is_alphanumeric()).collect(), Rng::with_seed(2));
    (0..get_round_count()).map(move |_| {
        let mut changed: Vec<String> = tokens.iter().map(|&token| token.to_owned()).collect();
        for _ in 0..random.usize(1..3) {
            let token = &mut changed[random.usize(..tokens.len())];
            *token = match token.trim_start_matches(|c: char| c.is_ascii_digit()) {
                rest if rest.len() < token.len() => format!("{}{rest}", NUMBERS[random.usize(..NUMBERS.len())]),
                _ => tokens[random.usize(..tokens.len())].to_owned(),
            };
        }
        changed.concat()
    })
}

fn load_fixtures() -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(get_repo_path("fixtures"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let mut fixtures: Vec<_> = files.map(|path| (path.display().to_string(), fs::read(path).unwrap())).collect();
    fixtures.retain(|(_, bytes)| scan_fixture(bytes).problems.is_empty());
    fixtures.sort();
    assert!(fixtures.len() > 25);
    fixtures
}

fn load_code_objects() -> impl Iterator<Item = Vec<u8>> {
    load_fixtures().into_iter().map(|(_, bytes)| bytes).filter(|bytes| CodeObject::parse(bytes).is_ok())
}

fn scan_fixture(bytes: &[u8]) -> Scan<Kernel> {
    scan_bytes("fixture", bytes, |binary| {
        let kernels = Kernel::from_binary(binary)?;
        if let Some(object) = binary.as_code_object() {
            let _ = (
                object.read_segments(),
                object.read_symbols(),
                object.read_relocations(),
                LineTable::new(object).is_some(),
            );
            object.read_kernels()?.iter().for_each(|kernel| _ = object.get_kernel_code(kernel));
        }
        Ok(kernels)
    })
}

#[test]
fn truncated_file_is_an_error_unless_no_kernel_is_lost() {
    // Concatenated bundles have no total size, so truncation at a bundle boundary is undetectable.
    for (name, bytes) in load_fixtures().iter().filter(|(name, _)| !name.ends_with("section.bin")) {
        let kernel_count = scan_fixture(bytes).items.len();
        for len in (0..bytes.len()).step_by(13) {
            let truncated = scan_fixture(&bytes[..len]);
            assert!(
                !truncated.problems.is_empty() || truncated.items.len() == kernel_count,
                "{name} truncated to {len} bytes lost a kernel without an error"
            );
        }
    }
}

#[test]
fn mutated_file_loses_no_kernel_without_an_error() {
    for (name, original) in load_fixtures() {
        let kernel_count = scan_fixture(&original).items.len();
        for (round, bytes) in generate_mutations(&original).chain(generate_zeroed_ranges(&original)).enumerate() {
            // Concatenated bundles have no total size, so a zeroed bundle is undetectable.
            let is_undetectable = name.ends_with("section.bin") && round >= get_round_count();
            let scan = scan_fixture(&bytes);
            let is_complete = scan.items.len() >= kernel_count || is_undetectable;
            assert!(is_complete || !scan.problems.is_empty(), "{name}, round {round}: a kernel was lost");
        }
    }
}

/// A directory scan skips files without GPU code, so a corrupt file must be detected as corrupt to be reported.
#[test]
fn mutated_file_in_a_directory_loses_no_kernel_without_an_error() {
    let directory = TempDirectory::new();
    directory.write_file("intact.hsaco", fs::read(get_repo_path("fixtures/v5.hsaco")).unwrap());
    let read_directory = || read_kernels(&directory.get_path(""));
    // If the magic number is overwritten, only the file name identifies the format.
    for (name, original) in load_fixtures().into_iter().filter(|(name, _)| !name.ends_with(".bin")) {
        let file_name = name.rsplit('/').next().unwrap();
        let path = directory.write_file(file_name, &original);
        let kernel_count = read_directory().items.len();
        for (round, bytes) in generate_mutations(&original).chain(generate_zeroed_ranges(&original)).enumerate() {
            fs::write(&path, bytes).unwrap();
            let scan = read_directory();
            assert!(
                scan.items.len() >= kernel_count || !scan.problems.is_empty(),
                "{name}, round {round}: a kernel was lost"
            );
        }
        fs::remove_file(path).unwrap();
    }
}

/// Launches `kernel` with a small buffer for every pointer argument. Returns whether the launch succeeded.
fn emulate_kernel(object: &CodeObject, kernel: &KernelHandle) -> bool {
    let machine = Arc::new(Machine::default());
    let Ok(module) = Module::load(&machine, object.as_bytes()) else { return false };
    let buffer_address = machine.allocate("buffer", 1 << 16).unwrap().to_le_bytes();
    let mut arguments = [0; 64];
    for argument in kernel.metadata.args.iter().filter(|argument| argument.kind.as_deref() == Some("global_buffer")) {
        // A mutated offset may be out of range.
        if let Some(slot) = arguments.get_mut(argument.offset as usize..).and_then(<[u8]>::first_chunk_mut) {
            *slot = buffer_address;
        }
    }
    let dispatch = Dispatch::new(&module, &kernel.metadata.symbol, [2, 1, 1], [96, 1, 1], &arguments);
    Dispatch { dynamic_lds_bytes: 1024, timeout: Duration::from_millis(20), ..dispatch }.run().is_ok()
}

/// Analyses the register pressure of each kernel and launches it. Returns the number of successful launches.
fn analyze_and_emulate(bytes: &[u8]) -> usize {
    let Ok(object) = CodeObject::parse(bytes) else { return 0 };
    let kernels = Kernel::from_code_object(&object).unwrap_or_default();
    assert_eq!(
        PressureAnalyzer::new(&object).measure_kernels(&kernels, |_| DetailLevel::Disassembly).len(),
        kernels.len()
    );
    object.read_kernels().unwrap_or_default().iter().filter(|kernel| emulate_kernel(&object, kernel)).count()
}

#[test]
fn analysis_and_emulation_of_mutated_code_objects_terminate() {
    let launch_count: usize = load_code_objects()
        .map(|original| {
            generate_mutations(&original).step_by(3).map(|bytes| analyze_and_emulate(&bytes)).sum::<usize>()
        })
        .sum();
    assert!(launch_count > get_round_count(), "only {launch_count} kernels ran");
}

/// Mutations seldom produce an executable instruction, so this test overwrites the start of each kernel with random
/// executable instructions.
#[test]
fn analysis_and_emulation_of_random_instructions_terminate() {
    let (mut random, mut launch_count) = (Rng::with_seed(3), 0);
    for original in load_code_objects() {
        let object = CodeObject::parse(&original).unwrap();
        let kernels = Kernel::from_code_object(&object).unwrap();
        let kernel = kernels.iter().max_by_key(|kernel| kernel.code_bytes).unwrap();
        let handle = object.find_kernel(&kernel.symbol).unwrap();
        let (Ok(support), Some(code)) = (InstructionSupport::from_kernel(handle), object.get_kernel_code(handle))
        else {
            continue;
        };
        let start = original.element_offset(&code[0]).unwrap();
        for _ in 0..get_round_count() {
            // A bias towards zero bits gives low register indices, which are more likely to be allocated.
            let generate_sparse_bits = || (random.u128(..) & (random.u128(..) | 0xffff_0000)).to_le_bytes();
            let runnable = std::iter::repeat_with(generate_sparse_bits).filter(|bits| support.can_run(bits));
            let instructions = runnable
                .map(|bits| bits[..support.get_decoder().decode_instruction(&bits).unwrap().get_size()].to_vec());
            let mut bytes = original.clone();
            bytes[start..][..code.len()]
                .iter_mut()
                .zip(instructions.take(6).flatten())
                .for_each(|(old, new)| *old = new);
            let object = CodeObject::parse(&bytes).unwrap();
            assert!(
                PressureAnalyzer::new(&object)
                    .measure_kernels(std::slice::from_ref(kernel), |_| DetailLevel::Disassembly)[0]
                    .is_ok()
            );
            launch_count += usize::from(emulate_kernel(&object, handle));
        }
    }
    assert!(launch_count > get_round_count(), "only {launch_count} kernels ran");
}

#[test]
fn mutated_report_or_budget_is_evaluated_or_rejected() {
    let directory = TempDirectory::new().with_files_of("tests/stored/1");
    let [saved, rules] =
        ["inspect.json", "budget.toml"].map(|name| fs::read_to_string(directory.get_path(name)).unwrap());
    let original = report::read_saved_report("saved", saved.as_bytes()).items;
    let mut failure_count = 0;
    for (saved, rules) in generate_text_mutations(&saved).zip(generate_text_mutations(&rules)) {
        let mut scan = report::read_saved_report("saved", saved.as_bytes());
        assert!(!scan.items.is_empty() || !scan.problems.is_empty(), "no kernels and no error for {saved}");
        scan.items.iter_mut().for_each(|kernel| kernel.update_occupancy(Default::default()));
        let (budget, diff) =
            (Budget::from_file(&directory.write_file("budget.toml", rules)), Diff::between(&original, &scan.items));
        let verdict = gate::judge(&scan.items, &budget.unwrap_or_default(), Some((&diff, Thresholds::default())));
        failure_count += usize::from(!verdict.violations.is_empty());
    }
    assert!(failure_count > 0);
}

#[test]
fn mutated_report_of_any_command_gives_a_page_or_an_error() {
    let directory = TempDirectory::new().with_files_of("tests/stored/1");
    for name in ["inspect", "pressure", "diff", "run", "compare", "tune"] {
        let original = fs::read_to_string(directory.get_path(&format!("{name}.json"))).unwrap();
        for saved in generate_text_mutations(&original).step_by(15) {
            directory.write_file("saved.json", &saved);
            let output = directory.run_command("report saved.json -o page.html");
            assert!(matches!(output.exit_code, Some(0 | 2)), "{saved}\n{}", output.stderr);
        }
    }
}

#[test]
fn mutated_spec_array_or_database_is_parsed_or_rejected() {
    let directory = TempDirectory::new().with_files_of("tests/launch");
    let assert_some_accepted = |results: &mut dyn Iterator<Item = bool>| {
        let accepted_count = results.filter(|&is_accepted| is_accepted).count();
        assert!(
            0 < accepted_count && accepted_count < get_round_count(),
            "{accepted_count} mutated inputs were accepted"
        );
    };
    for spec in ["tests/stored/1/spec.toml", "tests/launch/weighted_scan.toml"] {
        // A size in the billions is within the limits, but too slow to evaluate.
        let specs = fs::read_to_string(get_repo_path(spec)).unwrap();
        let specs = generate_text_mutations(&specs).map(|text| text.replace("4294967295", "68719476737"));
        assert_some_accepted(&mut specs.map(|text| {
            Spec::from_path(&directory.write_file("spec.toml", text))
                .is_ok_and(|spec| spec.evaluate_entries(Duration::from_secs(5)).is_ok())
        }));
    }
    let array = fs::read(directory.get_path("image.npy")).unwrap();
    assert_some_accepted(
        &mut generate_mutations(&array).map(|bytes| npy::read_array(&directory.write_file("array.npy", bytes)).is_ok()),
    );
    let commands = r#"[{"directory": "/b", "file": "k.hip", "command": "clang++ -D N=4 -I 'a b' --offload-arch=gfx942 -c k.hip"}]"#;
    assert_some_accepted(
        &mut generate_text_mutations(commands)
            .map(|text| database::read_commands(&directory.write_file("commands.json", text)).is_ok()),
    );
}
