//! The separate operations of a device context, on the emulator and on a mock of the HIP runtime.

mod common;
mod launch;

use std::ptr::NonNull;

use launch::compile_kernels;
use launch::mock::MockRocm;
use regscope::launch::device::{Context, DeviceAddress, Launch, ModuleId};
use regscope::launch::{Device, Emulator, Status};

/// Adds `bias + i` to element `i` of `y`, for `i < count`.
fn create_launch(module: ModuleId, y: DeviceAddress, count: i32) -> Launch {
    let launch = Launch::new(module, "accumulate", [1; 3], [8, 1, 1]);
    launch.with_argument(0, &y.to_le_bytes()).with_argument(8, &count.to_le_bytes())
}

fn read_values(context: &mut dyn Context, address: DeviceAddress) -> [i32; 4] {
    let mut bytes = [[0; 4]; 4];
    context.copy_to_host(address, bytes.as_flattened_mut()).unwrap();
    bytes.map(i32::from_le_bytes)
}

fn run_on_each_device(test: impl Fn(&mut dyn Context, ModuleId)) {
    let (rocm, code) = (MockRocm::new(&[]), compile_kernels("grid.hip"));
    for device in [&Emulator::default() as &dyn Device, &rocm.open_gpu()] {
        let mut context = device.create_context().unwrap();
        let module = context.load_module(&code).unwrap();
        test(&mut *context, module);
    }
}

#[test]
fn memory_and_variables_persist_across_launches() {
    run_on_each_device(|context, module| {
        let y = context.allocate_memory("y", 16).unwrap();
        context.copy_to_device(y, &[0; 16]).unwrap();
        let bias = context.find_variable(module, "bias").unwrap();
        context.copy_to_device(bias.address, &100_i32.to_le_bytes()).unwrap();
        context.launch_kernel(&create_launch(module, y, 4)).unwrap();
        assert_eq!(read_values(context, y), [100, 101, 102, 103]);
        context.launch_kernel(&create_launch(module, y, 3)).unwrap();
        assert_eq!(read_values(context, y), [200, 202, 204, 103]);
    });
}

#[test]
fn overrun_is_a_fault_of_only_the_launch_that_caused_it() {
    run_on_each_device(|context, module| {
        let y = context.allocate_memory("y", 16).unwrap();
        let error = context.launch_kernel(&create_launch(module, y, 5)).unwrap_err();
        assert!(error.get_status() == Status::Fault && error.to_string().contains("offset 16 of y"), "{error}");
        context.launch_kernel(&create_launch(module, y, 4)).unwrap();
    });
}

#[test]
fn copy_outside_an_allocation_is_rejected() {
    run_on_each_device(|context, _| {
        let y = context.allocate_memory("y", 16).unwrap();
        context.copy_to_device(DeviceAddress(y.0 + 12), &[0; 4]).unwrap();
        let past_the_end = context.copy_to_device(DeviceAddress(y.0 + 13), &[0; 4]);
        context.free_memory(y).unwrap();
        for result in [past_the_end, context.copy_to_host(y, &mut [0]), context.free_memory(y)] {
            assert_eq!(result.unwrap_err().get_status(), Status::Blocked);
        }
    });
}

#[test]
fn emulator_modifies_registered_host_memory_in_place() {
    let mut context = Emulator::default().create_context().unwrap();
    let module = context.load_module(&compile_kernels("grid.hip")).unwrap();
    let mut y = [10_i32; 4];
    let memory = NonNull::slice_from_raw_parts(NonNull::from_mut(&mut y).cast(), size_of::<[i32; 4]>());
    // SAFETY: `y` is not accessed until it has been unregistered.
    let address = unsafe { context.register_host_memory("y", memory) }.unwrap().unwrap();
    context.launch_kernel(&create_launch(module, address, 4)).unwrap();
    context.free_memory(address).unwrap();
    assert_eq!(y, [10, 11, 12, 13]);
}
