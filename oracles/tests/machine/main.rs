//! The emulator's `Machine`, `Module` and `Dispatch`: shared memory, persistent translations and typed faults.

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use regscope_emulator::{
    Access, AccessEvent, AccessKind, Dispatch, DispatchResult, Error, FaultKind, Machine, MemoryError, Module,
    Permission, Segment, format_fault,
};
use regscope_oracles::differential::{Build, compile_device_code};
use serde_json::json;

const GRID: [u32; 3] = [2, 1, 1];
const BLOCK: [u32; 3] = [128, 1, 1];
const ELEMENT_COUNT: usize = 256;
const BUFFER_BYTES: u64 = 4 * ELEMENT_COUNT as u64;

static CODE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machine/kernels.hip");
    compile_device_code(&source, Build("gfx942", &["-gline-tables-only"])).unwrap()
});

fn load_module() -> (Arc<Machine>, Arc<Module>) {
    let machine = Arc::new(Machine::default());
    let module = Module::load(&machine, &CODE).unwrap();
    (machine, module)
}

fn encode_arguments(arguments: &[u64]) -> Vec<u8> {
    arguments.iter().flat_map(|argument| argument.to_le_bytes()).collect()
}

fn dispatch_kernel(module: &Module, symbol: &str, arguments: &[u64]) -> DispatchResult {
    Dispatch::new(module, symbol, GRID, BLOCK, &encode_arguments(arguments)).run().unwrap()
}

#[track_caller]
fn assert_runs(module: &Module, symbol: &str, arguments: &[u64]) {
    assert_eq!(dispatch_kernel(module, symbol, arguments).fault, None);
}

/// Allocates a buffer whose elements equal their index.
fn allocate_indices(machine: &Machine, name: &str) -> u64 {
    let address = machine.allocate(name, BUFFER_BYTES).unwrap();
    let bytes: Vec<u8> = (0..ELEMENT_COUNT as i32).flat_map(i32::to_le_bytes).collect();
    machine.write_bytes(address, &bytes).unwrap();
    address
}

fn read_elements(machine: &Machine, address: u64) -> [i32; ELEMENT_COUNT] {
    let mut bytes = [[0; 4]; ELEMENT_COUNT];
    machine.read_bytes(address, bytes.as_flattened_mut()).unwrap();
    bytes.map(i32::from_le_bytes)
}

fn register_elements(machine: &Machine, name: &str, elements: *mut i32, permission: Permission) -> u64 {
    // SAFETY: each caller passes `ELEMENT_COUNT` elements that outlive its dispatches, and holds no reference to them.
    unsafe { machine.register(name, elements.cast(), BUFFER_BYTES, permission) }.unwrap()
}

#[test]
fn second_kernel_reads_the_output_of_the_first_in_place() {
    let (machine, module) = load_module();
    let (input, output) = (allocate_indices(&machine, "input"), machine.allocate("output", BUFFER_BYTES).unwrap());
    assert_runs(&module, "square", &[input, output]);
    assert_runs(&module, "add_in_place", &[output, 7]);
    // SAFETY: a device address is a host address, `output` is allocated, and no dispatch is running.
    let elements = unsafe { *(output as *const [i32; ELEMENT_COUNT]) };
    assert_eq!(elements, std::array::from_fn(|index| (index * index + 7) as i32));
}

#[test]
fn repeated_dispatches_on_any_thread_translate_no_block_again() {
    let (machine, module) = load_module();
    assert_eq!(module.count_translated_blocks(), 0);
    assert_runs(&module, "add_in_place", &[allocate_indices(&machine, "first"), 1]);
    let block_count = module.count_translated_blocks();
    assert!(block_count > 0);
    std::thread::scope(|scope| {
        for addend in 0..4 {
            let (machine, module) = (&machine, &module);
            scope.spawn(move || {
                let values = allocate_indices(machine, "values");
                (0..3).for_each(|_| assert_runs(module, "add_in_place", &[values, addend]));
                assert_eq!(
                    read_elements(machine, values),
                    std::array::from_fn(|index| index as i32 + 3 * addend as i32)
                );
            });
        }
    });
    assert_eq!(module.count_translated_blocks(), block_count);
}

#[test]
fn variables_persist_in_a_module_and_are_separate_between_modules() {
    let (machine, first) = load_module();
    let second = Module::load(&machine, &CODE).unwrap();
    (0..2).for_each(|_| assert_runs(&first, "count_dispatch", &[]));
    let variables = [&first, &second].map(|module| module.find_variable("dispatch_count").unwrap());
    let values = variables.map(|variable| {
        let mut bytes = [0; 4];
        machine.read_bytes(variable.address, &mut bytes).unwrap();
        (variable.size, i32::from_le_bytes(bytes))
    });
    assert_eq!(values, [(4, 42), (4, 40)]);
    assert_eq!(first.find_variable("square"), None);
    drop(first);
    assert!(machine.read_bytes(variables[0].address, &mut [0; 4]).is_err());
}

#[test]
fn near_and_far_overruns_name_their_buffer_and_offset() {
    let (machine, module) = load_module();
    let [first, second, third] = ["first", "second", "third"].map(|name| allocate_indices(&machine, name));
    // Up to the range of a 32-bit index of 8-byte elements, in both directions.
    let powers = (8..=32).flat_map(|exponent| [1i64 << exponent, -(1 << exponent)]);
    for index in powers.chain([-1, 257, 1280]) {
        let fault = dispatch_kernel(&module, "store_one", &[first, second, third, index as u64]).fault.unwrap();
        let (access, buffer) = (Access::Write, "second".into());
        assert_eq!(
            fault.kind,
            FaultKind::OutOfBounds { access, bytes: 4, buffer, offset: 4 * index, size: BUFFER_BYTES }
        );
    }
}

#[test]
fn fault_fields_appear_in_json_and_in_the_message() {
    let (machine, module) = load_module();
    let buffer = allocate_indices(&machine, "values");
    let fault = dispatch_kernel(&module, "store_one", &[buffer, buffer, buffer, 256]).fault.unwrap();
    let line = include_str!("kernels.hip").lines().position(|line| line.ends_with("// faulting store")).unwrap() + 1;
    let json = serde_json::to_value(&fault).unwrap();
    let expected = json!({
        "kind": "out_of_bounds", "severity": "error", "access": "write", "bytes": 4, "buffer": "values", "offset": 1024,
        "size": 1024, "workgroup": [1, 0, 0], "wave": 0, "lane": 5, "thread": [5, 0, 0],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&json[key], value, "{key}");
    }
    assert_eq!(json["location"]["line"], line);
    let message = format_fault(&fault);
    assert!(
        message.starts_with("out-of-bounds write of 4 bytes at offset 1024 of values, which holds 1024 bytes; at ")
    );
    assert!(message.contains(&format!("kernels.hip:{line}, `global_store_dword ")), "{message}");
    assert!(message.ends_with("workgroup (1, 0, 0), wave 0, lane 5, thread (5, 0, 0)"), "{message}");
    assert_eq!(serde_json::from_value(json).ok(), Some(fault));
}

#[test]
fn registered_memory_is_updated_in_place_and_its_neighbors_are_not() {
    let (machine, module) = load_module();
    let mut host_memory = vec![5; 3 * ELEMENT_COUNT];
    let elements = host_memory.as_mut_ptr().wrapping_add(ELEMENT_COUNT);
    let array = register_elements(&machine, "array", elements, Permission::ReadWrite);
    assert_eq!(array, elements as u64);
    assert_runs(&module, "add_in_place", &[array, 2]);
    for index in [-1, 256] {
        let fault = dispatch_kernel(&module, "store_one", &[array, array, array, index as u64]).fault.unwrap();
        let FaultKind::OutOfBounds { buffer, offset, .. } = fault.kind else { panic!("{fault:?}") };
        assert_eq!((buffer.as_str(), offset), ("array", 4 * index));
    }
    machine.free(array).unwrap();
    let fault = dispatch_kernel(&module, "add_in_place", &[array, 2]).fault.unwrap();
    assert!(matches!(fault.kind, FaultKind::InvalidAddress { address, .. } if address == array), "{fault:?}");
    assert_eq!(host_memory, [[5; ELEMENT_COUNT], [7; ELEMENT_COUNT], [5; ELEMENT_COUNT]].concat());
}

#[test]
fn read_only_memory_rejects_writes_by_kernels_and_by_the_host() {
    let (machine, module) = load_module();
    let mut elements = vec![3; ELEMENT_COUNT];
    let table = register_elements(&machine, "table", elements.as_mut_ptr(), Permission::ReadOnly);
    let output = allocate_indices(&machine, "output");
    assert_runs(&module, "square", &[table, output]);
    assert_eq!(read_elements(&machine, output), [9; ELEMENT_COUNT]);
    let fault = dispatch_kernel(&module, "add_in_place", &[table, 1]).fault.unwrap();
    assert_eq!(fault.kind, FaultKind::ReadOnly { buffer: "table".into(), offset: 0 });
    assert!(matches!(machine.write_bytes(table, &[0]), Err(MemoryError::InvalidRange { .. })));
    assert_eq!(elements, [3; ELEMENT_COUNT]);
}

#[test]
fn freed_memory_and_memory_of_another_machine_are_invalid() {
    let ((machine, module), other_machine) = (load_module(), Machine::default());
    let freed = allocate_indices(&machine, "freed");
    assert_runs(&module, "add_in_place", &[freed, 1]);
    machine.free(freed).unwrap();
    allocate_indices(&machine, "replacement");
    for address in [freed, allocate_indices(&other_machine, "foreign"), 0] {
        let fault = dispatch_kernel(&module, "add_in_place", &[address, 1]).fault.unwrap();
        assert_eq!(fault.kind, FaultKind::InvalidAddress { access: Access::Read, bytes: 4, address });
    }
}

#[test]
fn access_events_cover_each_accessed_element_once() {
    let (machine, module) = load_module();
    let values = allocate_indices(&machine, "values");
    let accesses = Mutex::new(Vec::new());
    let record_access = |event: &AccessEvent| {
        let lanes = (0..64).filter(|lane| event.active >> lane & 1 == 1);
        accesses
            .lock()
            .unwrap()
            .extend(lanes.map(|lane| (event.segment, event.kind, event.get_address(lane), event.bytes)));
    };
    let arguments = encode_arguments(&[values]);
    let dispatch = Dispatch::new(&module, "reverse_block", GRID, BLOCK, &arguments);
    assert_eq!(Dispatch { access_observer: Some(&record_access), ..dispatch }.run().unwrap().fault, None);
    assert_eq!(read_elements(&machine, values), std::array::from_fn(|index| index as i32 ^ 127));

    let accesses = accesses.into_inner().unwrap();
    let collect_addresses = |segment, kind, bytes| {
        let matching = accesses.iter().filter(|access| (access.0, access.1, access.3) == (segment, kind, bytes));
        let mut addresses: Vec<u64> = matching.map(|access| access.2).collect();
        addresses.sort_unstable();
        addresses
    };
    let element_addresses: Vec<u64> = (values..values + BUFFER_BYTES).step_by(4).collect();
    let tile_offsets: Vec<u64> = (0..512).step_by(4).flat_map(|offset| [offset; 2]).collect();
    for kind in [AccessKind::Read, AccessKind::Write] {
        assert_eq!(collect_addresses(Segment::Global, kind, 4), element_addresses);
        assert_eq!(collect_addresses(Segment::Lds, kind, 4), tile_offsets);
    }
    // Each of the four waves loads the pointer argument with one scalar load.
    assert_eq!(collect_addresses(Segment::Global, AccessKind::Read, 8).len(), 4);
}

#[test]
fn per_lane_accesses_emit_one_event_per_segment() {
    let (machine, module) = load_module();
    let counters = machine.allocate("counters", BUFFER_BYTES).unwrap();
    let events = Mutex::new(Vec::new());
    let record_atomic = |event: &AccessEvent| {
        if event.kind == AccessKind::Update {
            let first_address = event.get_address(event.active.trailing_zeros() as usize);
            events.lock().unwrap().push((event.segment, event.active, first_address));
        }
    };
    let arguments = encode_arguments(&[counters]);
    let dispatch = Dispatch::new(&module, "increment_flat", [1, 1, 1], [64, 1, 1], &arguments);
    assert_eq!(Dispatch { access_observer: Some(&record_atomic), ..dispatch }.run().unwrap().fault, None);
    let even_lanes = 0x5555_5555_5555_5555;
    assert_eq!(*events.lock().unwrap(), [(Segment::Global, even_lanes, counters), (Segment::Lds, !even_lanes, 4)]);
}

#[test]
fn invalid_host_operations_are_errors() {
    let machine = Machine::default();
    let address = machine.allocate("buffer", 16).unwrap();
    let invalid_range = MemoryError::InvalidRange { access: Access::Read, address: address + 9, size: 8 };
    assert_eq!(machine.read_bytes(address + 9, &mut [0; 8]), Err(invalid_range));
    assert_eq!(machine.free(address + 4), Err(MemoryError::UnknownAllocation { address: address + 4 }));
    // SAFETY: the byte is allocated for the rest of the test.
    let overlap = unsafe { machine.register("alias", (address + 15) as *mut u8, 1, Permission::ReadWrite) };
    assert!(matches!(overlap, Err(MemoryError::Overlap { other_name, .. }) if other_name == "buffer"));
    for size in [1 << 60, u64::MAX] {
        assert_eq!(machine.allocate("huge", size), Err(MemoryError::OutOfMemory { name: "huge".into(), size }));
    }
    let empty = machine.allocate("empty", 0).unwrap();
    assert_eq!(machine.write_bytes(empty, &[]), Ok(()));
    assert!(machine.write_bytes(empty, &[0]).is_err());
}

#[test]
fn invalid_dispatch_parameters_are_errors() {
    let (machine, module) = load_module();
    let valid = Dispatch::new(&module, "count_dispatch", GRID, BLOCK, &[]);
    let get_error = |dispatch: Dispatch| dispatch.run().unwrap_err();
    assert!(matches!(get_error(Dispatch { symbol: "absent", ..valid }), Error::KernelNotFound(_)));
    assert!(matches!(
        get_error(Dispatch { block: [32, 33, 1], ..valid }),
        Error::InvalidBlock { thread_count: 1056, .. }
    ));
    assert!(matches!(get_error(Dispatch { grid: [1, 0, 1], ..valid }), Error::InvalidGrid(_)));
    assert!(matches!(
        get_error(Dispatch { dynamic_lds_bytes: 65537, ..valid }),
        Error::LdsTooLarge { limit: 65536, .. }
    ));
    assert!(matches!(Module::load(&machine, b"text"), Err(Error::InvalidCodeObject(_))));
}

#[test]
fn taken_allocation_keeps_its_address_and_contents_and_leaves_the_machine() {
    let machine = Machine::default();
    let address = allocate_indices(&machine, "x");
    let memory = machine.take_allocation(address).unwrap();
    assert_eq!((memory.as_ref().as_ptr() as u64, memory.as_ref().len() as u64), (address, BUFFER_BYTES));
    assert_eq!(memory.as_ref()[20..24], 5_i32.to_le_bytes());
    assert!(machine.read_bytes(address, &mut [0]).is_err());

    let mut elements = [0; ELEMENT_COUNT];
    let registered = register_elements(&machine, "y", elements.as_mut_ptr(), Permission::ReadWrite);
    assert!(machine.take_allocation(registered).is_none());
    assert_eq!(machine.free(registered), Ok(()));
}
