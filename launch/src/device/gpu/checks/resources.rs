//! Compares the register count, LDS size, maximum block size and occupancy that the driver reports with regscope's.

use regscope_analysis::occupancy::Demand;
use regscope_analysis::{Kernel, Occupancy, Target, parse_kernels, strip_parameters};
use regscope_worker::Bytes;
use serde::{Deserialize, Serialize};

use super::CheckCase;
use super::hip_occupancy::{HIP_DEVIATIONS, compute_hip_workgroup_count};
use crate::device::gpu::api::{self, call_with_output};
use crate::device::gpu::handles::Module;
use crate::device::gpu::{GpuError, abi};
use crate::device::{DeviceError, DeviceInfo, DeviceKind};
use crate::status::Status;

const BLOCK_SIZES: [u32; 16] = [1, 32, 33, 64, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 992, 1024];
/// Dynamic LDS sizes just below and above allocation granules and integer fractions of common LDS capacities.
const DYNAMIC_LDS_SIZES: [u32; 14] =
    [0, 1, 1024, 3000, 6144, 6272, 10_000, 16_384, 21_845, 32_768, 49_152, 65_536, 115_713, 200_000];

/// The launch parameters that determine occupancy.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Shape {
    block_size: u32,
    dynamic_lds_bytes: u32,
}

#[derive(Serialize, Deserialize)]
pub struct ResourceQuery {
    code: Bytes,
    /// Each kernel's symbol, and the shapes at which to query its occupancy.
    kernels: Vec<(String, Vec<Shape>)>,
}

#[derive(Serialize, Deserialize)]
pub struct DriverResources {
    register_count: u32,
    lds_bytes: u32,
    max_block_size: u32,
    /// One count per shape of the query.
    workgroup_counts: Vec<u32>,
}

impl ResourceQuery {
    /// Runs in the worker.
    pub fn execute_query(&self) -> Result<Vec<DriverResources>, GpuError> {
        let module = Module::load_code(&self.code.0)?;
        let resources = self.kernels.iter().map(|(symbol, shapes)| {
            let function = module.get_function(symbol)?;
            function.set_max_dynamic_lds(shapes.iter().map(|shape| shape.dynamic_lds_bytes).max().unwrap_or(0))?;
            let workgroup_counts = shapes.iter().map(|shape| {
                let (block_size, lds_bytes) = (shape.block_size as i32, shape.dynamic_lds_bytes as usize);
                call_with_output(|count| api::get_max_active_blocks(count, function, block_size, lds_bytes))
                    .map(i32::cast_unsigned)
            });
            Ok(DriverResources {
                register_count: function.get_attribute(abi::FUNCTION_REGISTERS)?,
                lds_bytes: function.get_attribute(abi::FUNCTION_SHARED_BYTES)?,
                max_block_size: function.get_attribute(abi::FUNCTION_MAX_THREADS)?,
                workgroup_counts: workgroup_counts.collect::<Result<_, _>>()?,
            })
        });
        resources.collect()
    }
}

pub fn compare_resources(
    code: &[u8],
    device: &DeviceInfo,
    query_driver: impl FnOnce(ResourceQuery) -> Result<Vec<DriverResources>, DeviceError>,
) -> Vec<CheckCase> {
    let kernels = match parse_kernels("the code object", code) {
        Ok(kernels) => kernels,
        Err(error) => return vec![CheckCase::from_error("all", Status::Blocked, error)],
    };
    let shapes = kernels.iter().map(|kernel| (kernel.symbol.to_string(), list_shapes(kernel))).collect();
    match query_driver(ResourceQuery { code: Bytes(code.to_vec()), kernels: shapes }) {
        Ok(resources) => {
            kernels.iter().zip(&resources).flat_map(|(kernel, driver)| compare_kernel(kernel, device, driver)).collect()
        }
        Err(error) => vec![CheckCase::from_error("all", error.get_status(), error)],
    }
}

fn compare_kernel(kernel: &Kernel, device: &DeviceInfo, driver: &DriverResources) -> Vec<CheckCase> {
    let terms = kernel.get_terms();
    let format_name = |metric: &str| format!("{}: {metric}", strip_parameters(&kernel.name));
    let metrics = [
        (terms.vgprs, Some(driver.register_count), kernel.vgprs),
        (terms.lds_bytes, Some(driver.lds_bytes), kernel.lds_bytes),
        ("largest block", Some(driver.max_block_size), compute_max_block_size(kernel)),
        ("limit per thread", device.limits.vgprs_per_thread, kernel.get_limits().map(|limits| limits.max_vgprs)),
    ];
    let cases = metrics
        .into_iter()
        .filter_map(|(metric, actual, expected)| Some(CheckCase::check_equal(format_name(metric), actual?, expected?)));
    cases.chain(compare_occupancy(format_name("occupancy"), kernel, device, &driver.workgroup_counts)).collect()
}

/// The shapes that `kernel` can be launched with and whose occupancy is known.
fn list_shapes(kernel: &Kernel) -> Vec<Shape> {
    let shapes = BLOCK_SIZES
        .into_iter()
        .filter(|&block_size| kernel.max_block.is_none_or(|bound| block_size <= bound))
        .flat_map(|block_size| DYNAMIC_LDS_SIZES.map(|dynamic_lds_bytes| Shape { block_size, dynamic_lds_bytes }));
    let free_lds_bytes = (kernel.get_limits().zip(kernel.lds_bytes))
        .and_then(|(limits, static_bytes)| limits.max_lds_per_workgroup.checked_sub(static_bytes));
    shapes
        .filter(|&shape| {
            Some(shape.dynamic_lds_bytes) <= free_lds_bytes && compute_workgroup_count(kernel, shape).is_some()
        })
        .collect()
}

fn get_demand(kernel: &Kernel, shape: Shape) -> Option<Demand> {
    Kernel { dynamic_lds_bytes: Some(shape.dynamic_lds_bytes), ..kernel.clone() }.get_demand(shape.block_size)
}

fn compute_workgroup_count(kernel: &Kernel, shape: Shape) -> Option<u32> {
    Some(Occupancy::of(kernel.get_target()?, get_demand(kernel, shape)?)?.workgroups)
}

/// The launch bound, which NVIDIA's driver lowers to the largest block for which the registers suffice.
fn compute_max_block_size(kernel: &Kernel) -> Option<u32> {
    let is_lowered = kernel.get_vendor().get_info().has_implicit_launch_bound;
    (1..=kernel.max_block?.min(Target::MAX_BLOCK)).rfind(|&block_size| {
        !is_lowered || compute_workgroup_count(kernel, Shape { block_size, dynamic_lds_bytes: 0 }) > Some(0)
    })
}

/// The workgroup count that HIP's own formula yields on `device`. `None` for another runtime.
fn predict_hip_count(kernel: &Kernel, device: &DeviceInfo, shape: Shape) -> Option<u32> {
    let target = device.arch.as_ref().filter(|_| device.kind == DeviceKind::Hip)?.get_target()?;
    let demand = Demand { vgprs: kernel.vgprs?, sgprs: kernel.sgprs?, ..get_demand(kernel, shape)? };
    compute_hip_workgroup_count(target, device.runtime_version?, demand)
}

/// A shape at which the driver's workgroup count differs from regscope's.
struct Difference {
    shape: Shape,
    actual: u32,
    expected: u32,
    matches_hip_formula: bool,
}

/// Passes if each of `driver_counts` equals regscope's count, or on HIP the result of HIP's own formula.
fn compare_occupancy(name: String, kernel: &Kernel, device: &DeviceInfo, driver_counts: &[u32]) -> Option<CheckCase> {
    let differences = list_shapes(kernel).into_iter().zip(driver_counts).filter_map(|(shape, &actual)| {
        let expected = compute_workgroup_count(kernel, shape).filter(|&expected| expected != actual)?;
        let matches_hip_formula = predict_hip_count(kernel, device, shape) == Some(actual);
        Some(Difference { shape, actual, expected, matches_hip_formula })
    });
    let differences: Vec<Difference> = differences.collect();
    let unexplained = differences.iter().find(|difference| !difference.matches_hip_formula);
    let example = unexplained.or(differences.first()).map(|Difference { shape, actual, expected, .. }| {
        let Shape { block_size, dynamic_lds_bytes } = shape;
        format!("; {actual} workgroups, not {expected}, of {block_size} with {dynamic_lds_bytes} dynamic bytes")
    });
    let shape_count = driver_counts.len();
    let format_count = |equal_count| format!("equal at {equal_count} of {shape_count} shapes");
    (shape_count > 0).then(|| CheckCase {
        name,
        expected: format_count(shape_count),
        actual: format_count(shape_count - differences.len()) + &example.unwrap_or_default(),
        status: if unexplained.is_none() { Status::Passed } else { Status::Failed },
        note: (unexplained.is_none() && !differences.is_empty()).then(|| HIP_DEVIATIONS.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::{Device, Emulator};

    fn create_kernel() -> Kernel {
        let (vgprs, sgprs, lds_bytes, wave_size) = (Some(64), Some(16), Some(0), Some(64));
        Kernel { arch: "gfx942".into(), vgprs, sgprs, lds_bytes, wave_size, max_block: Some(256), ..Kernel::default() }
    }

    fn create_device(kind: DeviceKind) -> DeviceInfo {
        let (arch, runtime_version) = ("gfx942".parse().ok(), Some((6, 3)));
        DeviceInfo { kind, arch, runtime_version, ..Emulator::default().get_info().clone() }
    }

    /// The status of the occupancy case if the driver reports `driver_count` workgroups of 64 threads with 21,845 bytes
    /// of LDS. The hardware fits 2, and HIP's formula yields 3.
    fn compute_status(kind: DeviceKind, driver_count: u32) -> Status {
        let (kernel, device) = (create_kernel(), create_device(kind));
        let counts = list_shapes(&kernel).into_iter().map(|shape| match shape {
            Shape { block_size: 64, dynamic_lds_bytes: 21_845 } => driver_count,
            _ => compute_workgroup_count(&kernel, shape).unwrap(),
        });
        compare_occupancy(String::new(), &kernel, &device, &counts.collect::<Vec<_>>()).unwrap().status
    }

    #[test]
    fn each_driver_metric_must_equal_the_metadata() {
        for (metrics @ [register_count, lds_bytes, max_block_size], expected) in [
            ([64, 0, 256], [true, true, true]),
            ([65, 0, 256], [false, true, true]),
            ([64, 4, 1024], [true, false, false]),
        ] {
            let driver = DriverResources { register_count, lds_bytes, max_block_size, workgroup_counts: Vec::new() };
            let cases = compare_kernel(&create_kernel(), &create_device(DeviceKind::Hip), &driver);
            assert!(cases.iter().map(|case| case.status == Status::Passed).eq(expected), "{metrics:?}: {cases:?}");
        }
    }

    #[test]
    fn occupancy_difference_passes_only_if_it_equals_the_hip_formula() {
        use Status::{Failed, Passed};
        assert_eq!([1, 2, 3, 4].map(|count| compute_status(DeviceKind::Hip, count)), [Failed, Passed, Passed, Failed]);
        assert_eq!([2, 3].map(|count| compute_status(DeviceKind::Cuda, count)), [Passed, Failed]);
    }
}
