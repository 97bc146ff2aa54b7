//! Checks `OpInfo` against two sources that its generator does not read: the instructions that LLVM selects for IR of
//! known meaning, and the register widths of every encoding.

use std::process::Command;

use regscope_isa::{
    AccessShape, AddressSpace, DataType, Decoder, Half, Instruction, MemoryInfo, MemoryKind, OpClass, Role, WaitCounter,
};

const PROCESSORS: [(&str, u32); 4] = [("gfx900", 64), ("gfx942", 64), ("gfx1100", 32), ("gfx1201", 32)];

/// LLVM's address space numbers.
const ADDRESS_SPACES: [(u8, AddressSpace); 4] =
    [(0, AddressSpace::Flat), (1, AddressSpace::Global), (3, AddressSpace::Lds), (5, AddressSpace::Scratch)];

/// An IR function, with its result type and parameters.
struct Function {
    result: String,
    parameters: String,
    body: String,
}

/// A function that returns `%result`, unless `result` is `void`.
fn define_function(result: &str, parameters: &str, body: &str) -> Function {
    let value = if result == "void" { "" } else { "%result" };
    Function { result: result.into(), parameters: parameters.into(), body: format!("{body}\nret {result} {value}") }
}

/// Compiles each of `functions` with `llc`, and decodes its instructions.
fn compile_functions<'a>(
    (processor, wave_size): (&str, u32),
    functions: impl Iterator<Item = &'a Function>,
) -> Vec<Vec<Instruction>> {
    let source: String = (functions.enumerate())
        .map(|(index, Function { result, parameters, body })| {
            format!("define {result} @f{index}({parameters}) {{\n{body}\n}}\n")
        })
        .collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    let options = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "--show-mc-encoding", "-o", "-"];
    let output = Command::new("llc-22").args(options).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let decoder = Decoder::new(processor, wave_size).unwrap();
    let decode_line = |line: &str| {
        let bytes = line.split_once("; encoding: [")?.1.trim_end_matches(']').split(',');
        // `llc` prints the bytes of a relocation as letters.
        let code: Vec<u8> =
            bytes.map(|byte| byte.strip_prefix("0x").map_or(0, |hex| u8::from_str_radix(hex, 16).unwrap())).collect();
        Some(decoder.decode_instruction(&code).unwrap())
    };
    let assembly = String::from_utf8(output.stdout).unwrap();
    assembly
        .split("-- Begin function")
        .skip(1)
        .map(|function| function.lines().filter_map(decode_line).collect())
        .collect()
}

/// Calls `check` with the instructions of each case on `processor`, and the case's expected value.
fn check_cases<T>(processor: (&str, u32), cases: &[(Function, T)], check: impl Fn(&[Instruction], &T, &str)) {
    let compiled = compile_functions(processor, cases.iter().map(|(function, _)| function));
    assert_eq!(compiled.len(), cases.len());
    for (instructions, (function, expected)) in compiled.iter().zip(cases) {
        check(instructions, expected, &format!("on {}:\n{}\n{instructions:#?}", processor.0, function.body));
    }
}

fn get_class(instruction: &Instruction) -> OpClass {
    instruction.get_op().get_info().class
}

fn create_shape(bytes: u8) -> AccessShape {
    AccessShape { bytes, is_signed: false, half: None, pair_stride: None, is_compare_swap: false }
}

struct ExpectedAccess {
    memory: MemoryInfo,
    has_result: bool,
}

fn list_memory_cases(processor: &str) -> Vec<(Function, ExpectedAccess)> {
    let mut cases = Vec::new();
    for (number, space) in ADDRESS_SPACES {
        let pointer = format!("ptr addrspace({number}) %pointer");
        // gfx900 accesses scratch through a buffer descriptor.
        let is_buffer = space == AddressSpace::Scratch && processor == "gfx900";
        let mut add_case = |result: &str, value: &str, body: String, kind, shape| {
            let memory =
                MemoryInfo { space: if is_buffer { AddressSpace::Buffer } else { space }, kind, shape: Some(shape) };
            let function = define_function(result, &format!("{pointer}, {value} %value, {value} %other"), &body);
            cases.push((function, ExpectedAccess { memory, has_result: result != "void" }));
        };
        for (ty, bytes) in [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("<3 x i32>", 12), ("<4 x i32>", 16)] {
            if is_buffer && bytes > 4 {
                continue;
            }
            let (shape, load) = (create_shape(bytes), format!("load {ty}, {pointer}, align 16"));
            add_case("void", ty, format!("store {ty} %value, {pointer}, align 16"), MemoryKind::Store, shape);
            if bytes >= 4 {
                add_case(ty, ty, format!("%result = {load}"), MemoryKind::Load, shape);
                continue;
            }
            for (extension, is_signed) in [("zext", false), ("sext", true)] {
                let body = format!("%loaded = {load}\n%result = {extension} {ty} %loaded to i32");
                add_case("i32", ty, body, MemoryKind::Load, AccessShape { is_signed, ..shape });
            }
        }
        // With SRAM ECC, gfx942 does not preserve the other half.
        if processor != "gfx942" {
            for (index, half) in [Half::Low, Half::High].into_iter().enumerate() {
                let body = format!(
                    "%loaded = load i16, {pointer}\n%result = insertelement <2 x i16> %value, i16 %loaded, i32 {index}"
                );
                add_case(
                    "<2 x i16>",
                    "<2 x i16>",
                    body,
                    MemoryKind::Load,
                    AccessShape { half: Some(half), ..create_shape(2) },
                );
            }
        }
        if space == AddressSpace::Lds {
            for (distance, pair_stride) in [(3, 1), (1024, 64)] {
                let body = format!(
                    "%second = getelementptr i32, {pointer}, i32 {distance}\nstore i32 %value, {pointer}\n\
                     store i32 %other, ptr addrspace(3) %second"
                );
                add_case(
                    "void",
                    "i32",
                    body,
                    MemoryKind::Store,
                    AccessShape { pair_stride: Some(pair_stride), ..create_shape(4) },
                );
            }
        }
        for (ty, bytes) in [("i32", 4), ("i64", 8)] {
            // Scratch has no atomics, and a 64-bit flat atomic is expanded to a test for scratch.
            if space == AddressSpace::Scratch || (space == AddressSpace::Flat && bytes == 8) {
                continue;
            }
            let add = format!("%result = atomicrmw add {pointer}, {ty} %value syncscope(\"agent\") monotonic");
            add_case("void", ty, add.clone(), MemoryKind::Atomic, create_shape(bytes));
            add_case(ty, ty, add, MemoryKind::Atomic, create_shape(bytes));
            let body = format!(
                "%pair = cmpxchg {pointer}, {ty} %value, {ty} %other syncscope(\"agent\") monotonic monotonic\n\
                 %result = extractvalue {{{ty}, i1}} %pair, 0"
            );
            add_case(ty, ty, body, MemoryKind::Atomic, AccessShape { is_compare_swap: true, ..create_shape(bytes) });
        }
    }
    for (ty, bytes) in [("i32", 4), ("i64", 8), ("<8 x i32>", 32), ("<16 x i32>", 64)] {
        let body = format!("%result = load {ty}, ptr addrspace(4) %pointer");
        let memory =
            MemoryInfo { space: AddressSpace::Global, kind: MemoryKind::Load, shape: Some(create_shape(bytes)) };
        cases.push((
            define_function(ty, "ptr addrspace(4) inreg %pointer", &body),
            ExpectedAccess { memory, has_result: true },
        ));
    }
    cases
}

/// The counters that LLVM waits for in `instructions`, by their gfx9 names.
fn find_awaited_counter(instructions: &[Instruction]) -> Option<WaitCounter> {
    let text: String =
        instructions.iter().filter(|wait| get_class(wait) == OpClass::Wait).map(Instruction::to_string).collect();
    let has_counter = |names: &[&str]| names.iter().any(|name| text.contains(name));
    match (has_counter(&["vmcnt", "loadcnt"]), has_counter(&["lgkmcnt", "dscnt", "kmcnt"])) {
        (true, true) => Some(WaitCounter::VmAndLgkm),
        (true, false) => Some(WaitCounter::Vm),
        (false, true) => Some(WaitCounter::Lgkm),
        (false, false) => None,
    }
}

#[test]
fn memory_info_matches_the_ir_that_selects_the_instruction() {
    for processor in PROCESSORS {
        check_cases(processor, &list_memory_cases(processor.0), |instructions, expected, context| {
            let is_access = |instruction: &&Instruction| matches!(get_class(instruction), OpClass::Memory(_));
            assert_eq!(instructions.iter().filter(is_access).count(), 1, "{context}");
            let index = instructions.iter().position(|instruction| is_access(&instruction)).unwrap();
            let (access, info) = (&instructions[index], instructions[index].get_op().get_info());
            assert_eq!(info.as_memory(), Some(expected.memory), "{context}");
            assert_eq!(access.get_operand(Role::Dst).is_some(), expected.has_result, "{context}");
            assert_eq!(info.is_scalar, context.contains("addrspace(4)"), "{context}");
            if expected.has_result {
                assert_eq!(info.counter, find_awaited_counter(&instructions[index..]), "{context}");
            }
        });
    }
}

#[test]
fn classes_match_the_ir_that_selects_the_instruction() {
    let cases = [
        ("void", "fence seq_cst", OpClass::CacheControl),
        ("void", "call void @llvm.amdgcn.s.barrier()", OpClass::Barrier),
        ("void", "call void @llvm.amdgcn.s.nop(i16 3)", OpClass::Hint),
        ("void", "call void @llvm.amdgcn.s.sleep(i32 3)", OpClass::System),
        ("void", "call void @f0(i32 0, float 0.0, <2 x half> poison)", OpClass::Call),
        ("i32", "%result = call i32 @llvm.amdgcn.ds.bpermute(i32 %integer, i32 %integer)", OpClass::LdsPermute),
        ("<2 x half>", "%result = fmul <2 x half> %halves, %halves", OpClass::Packed),
        ("i1", "%result = fcmp olt float %float, 3.0", OpClass::Compare { writes_exec: false, is_class_test: false }),
        (
            "i1",
            "%result = call i1 @llvm.amdgcn.class.f32(float %float, i32 %integer)",
            OpClass::Compare { writes_exec: false, is_class_test: true },
        ),
    ];
    let parameters = "i32 %integer, float %float, <2 x half> %halves";
    let cases = cases.map(|(result, body, class)| (define_function(result, parameters, body), class));
    for processor in PROCESSORS {
        check_cases(processor, &cases, |instructions, expected, context| {
            let classes: Vec<OpClass> = instructions.iter().map(get_class).collect();
            assert!(classes.contains(expected), "{expected:?} {context}");
            // A function begins with a wait, and ends with a jump to its return address.
            assert_eq!([classes[0], classes[classes.len() - 1]], [OpClass::Wait, OpClass::Branch], "{context}");
        });
    }
}

#[test]
fn data_types_match_the_ir_conversion_that_selects_the_instruction() {
    use DataType::*;
    let cases = [
        ("fptrunc", ("double", F64), ("float", F32)),
        ("fpext", ("half", F16), ("float", F32)),
        ("fptosi", ("float", F32), ("i32", I32)),
        ("fptoui", ("double", F64), ("i32", U32)),
        ("sitofp", ("i16", I16), ("half", F16)),
        ("uitofp", ("i32", U32), ("double", F64)),
    ];
    let cases = cases.map(|(conversion, (source, source_type), (result, result_type))| {
        let body = format!("%result = {conversion} {source} %source to {result}");
        (define_function(result, &format!("{source} %source"), &body), (Some(source_type), Some(result_type)))
    });
    for processor in PROCESSORS {
        check_cases(processor, &cases, |instructions, expected, context| {
            let infos = instructions.iter().map(|instruction| instruction.get_op().get_info());
            let types: Vec<_> = infos
                .filter(|info| info.class == OpClass::Alu)
                .map(|info| (info.source_type, info.result_type))
                .collect();
            assert_eq!(types, [*expected], "{context}");
        });
    }
}

#[test]
fn truth_tables_match_the_ir_that_selects_the_instruction() {
    type BitFunction = fn(bool, bool) -> bool;
    let functions: [(&str, BitFunction); 3] = [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];
    let mut cases = Vec::new();
    for (name, function) in functions {
        for (negates_b, negates_result) in [(false, false), (true, false), (false, true)] {
            let [b_mask, result_mask] = [negates_b, negates_result].map(|negates| -i32::from(negates));
            let body = format!(
                "%operand = xor i32 %b, {b_mask}\n%value = {name} i32 %a, %operand\n%mask = xor i32 %value, {result_mask}\n\
                 call void asm sideeffect \"\", \"s\"(i32 %mask)"
            );
            let evaluate_row =
                |row: u8| u8::from(function(row & 1 != 0, (row & 2 != 0) ^ negates_b) ^ negates_result) << row;
            cases.push((
                define_function("void", "i32 inreg %a, i32 inreg %b", &body),
                (0..4).map(evaluate_row).sum::<u8>(),
            ));
        }
    }
    for processor in PROCESSORS {
        check_cases(processor, &cases, |instructions, expected, context| {
            let get_truth_table = |instruction| match get_class(instruction) {
                OpClass::Bitwise(bitwise) => Some(bitwise.truth_table),
                _ => None,
            };
            assert_eq!(instructions.iter().filter_map(get_truth_table).collect::<Vec<_>>(), [*expected], "{context}");
        });
    }
}

/// One instruction of each form on `processor`, with zero in all operand fields.
fn decode_all_forms(processor: &str, wave_size: u32) -> Vec<Instruction> {
    let decoder = Decoder::new(processor, wave_size).unwrap();
    decoder.iter_forms().filter_map(|(_, pattern)| decoder.decode_instruction(&pattern.to_le_bytes())).collect()
}

fn count_dwords(instruction: &Instruction, role: Role) -> u32 {
    instruction.get_operand(role).map_or(0, |operand| operand.dwords.into())
}

#[test]
fn access_sizes_match_the_register_widths_of_every_form() {
    for processor in Decoder::list_processors() {
        let mut checked_count = 0;
        for instruction in decode_all_forms(processor, 64) {
            let Some(MemoryInfo { kind, shape: Some(shape), .. }) = instruction.get_op().get_info().as_memory() else {
                continue;
            };
            let [loaded, first, second] =
                [Role::Dst, Role::Data0, Role::Data1].map(|role| count_dwords(&instruction, role));
            let value_count = if shape.pair_stride.is_some() || shape.is_compare_swap { 2 } else { 1 };
            let expected = u32::from(shape.bytes.div_ceil(4)) * value_count;
            let widths = match kind {
                MemoryKind::Load if instruction.get_modifiers().lds => [0, 0],
                // `tfe` adds a status word.
                MemoryKind::Load => [expected + u32::from(instruction.to_string().ends_with("tfe")), 0],
                MemoryKind::Store => [0, expected + u32::from(instruction.to_string().ends_with("tfe"))],
                // `ds_mskor` and `ds_wrap` have a second data operand that is not a comparand.
                MemoryKind::Atomic if value_count == 1 && second > 0 => [loaded, 2 * expected],
                MemoryKind::Atomic => [loaded, expected],
                MemoryKind::LoadToLds | MemoryKind::StoreFromLds => [0, 0],
            };
            assert_eq!([loaded, first + second], widths, "{instruction} on {processor}");
            checked_count += 1;
        }
        assert!(checked_count > 300, "{checked_count} forms on {processor}");
    }
}

fn count_element_bits(ty: DataType) -> u32 {
    use DataType::*;
    match ty {
        F64 => 64,
        F32 | XF32 | I32 => 32,
        F16 | BF16 | BF16F32 => 16,
        FP8 | BF8 | I8 | IU8 | F8F6F4 => 8,
        F4 | IU4 => 4,
        _ => panic!("{ty:?} is not a matrix element type"),
    }
}

/// gfx11 is excluded, because it replicates its inputs.
#[test]
fn matrix_shapes_match_the_register_widths_of_every_form() {
    for (processor, wave_size) in
        [("gfx908", 64), ("gfx90a", 64), ("gfx942", 64), ("gfx950", 64), ("gfx1201", 32), ("gfx1250", 32)]
    {
        let mut checked_count = 0;
        for instruction in decode_all_forms(processor, wave_size) {
            let OpClass::Matrix(mut matrix) = get_class(&instruction) else { continue };
            // A sparse instruction accumulates in its destination, which therefore has the width of C.
            if matrix.is_sparse && matrix.d_type == DataType::BF16F32 {
                matrix.d_type = DataType::F32;
            }
            let count_elements = |role, ty| count_dwords(&instruction, role) * 32 * wave_size / count_element_bits(ty);
            let [m, n, k] = [matrix.m, matrix.n, matrix.k].map(u32::from);
            // An MFMA instruction can multiply several independent blocks.
            let block_count = if wave_size == 64 { count_elements(Role::Dst, matrix.d_type) / (m * n) } else { 1 };
            let actual = [(Role::Src0, matrix.a_type), (Role::Src1, matrix.b_type), (Role::Dst, matrix.d_type)]
                .map(|(role, ty)| count_elements(role, ty));
            let expected =
                [m * k / if matrix.is_sparse { 2 } else { 1 }, k * n, m * n].map(|count| count * block_count);
            assert_eq!(actual, expected, "{instruction} on {processor}");
            assert_eq!(
                matrix.is_scaled,
                instruction.get_operand(Role::Scale0).is_some(),
                "{instruction} on {processor}"
            );
            checked_count += 1;
        }
        assert!(checked_count >= 20, "{checked_count} forms on {processor}");
    }
}

/// AMD's Vega manual gives the name `_legacy` to the 16-bit instructions of gfx8, whose replacements have `op_sel`.
#[test]
fn legacy_16_bit_forms_lack_op_sel_and_their_replacements_have_it() {
    let forms = decode_all_forms("gfx942", 64);
    let is_legacy =
        |form: &&Instruction| form.format_mnemonic().contains("_legacy_") && form.format_mnemonic().ends_with("16");
    assert_eq!(forms.iter().filter(is_legacy).count(), 5);
    for legacy in forms.iter().filter(is_legacy) {
        let mnemonic = legacy.format_mnemonic().replace("_legacy", "");
        let replacement = forms.iter().find(|form| form.format_mnemonic() == mnemonic).unwrap();
        assert_eq!([legacy.has_op_sel(), replacement.has_op_sel()], [false, true], "{mnemonic}");
    }
}
