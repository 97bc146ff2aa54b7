//! Checks array creation: every format, the maximum extents, and invalid descriptors.

use regscope_analysis::Vendor;

use super::CheckCase;
use crate::device::gpu::abi::{self, ARRAY_FORMATS, ArrayDescriptor, INVALID_VALUE, OUT_OF_MEMORY, SUCCESS};
use crate::device::gpu::api::{self, Result, call_with_output};
use crate::device::gpu::describe::DeviceHandle;
use crate::device::gpu::handles::{Array, Owned};

/// Small extents of one, two and three dimensions.
const SMALL_EXTENTS: [[usize; 3]; 3] = [[64, 0, 0], [64, 32, 0], [64, 32, 8]];

fn describe_u8_array(extent: [usize; 3]) -> ArrayDescriptor {
    ArrayDescriptor { extent, format: ARRAY_FORMATS[0].1, channels: 1, flags: 0 }
}

fn create_array(descriptor: ArrayDescriptor) -> Result<Owned<Array>> {
    Owned::new(|array| api::create_array(Some(array), Some(&descriptor)))
}

pub fn check_formats() -> Vec<CheckCase> {
    let mut cases = Vec::new();
    for (dimensions, extent) in (1..).zip(SMALL_EXTENTS) {
        for ((format_name, format), channels) in
            ARRAY_FORMATS.into_iter().flat_map(|format_entry| [(format_entry, 1), (format_entry, 2), (format_entry, 4)])
        {
            let name = format!("{dimensions}D {format_name} x{channels}");
            let descriptor = ArrayDescriptor { extent, format, channels, flags: 0 };
            let array = create_array(descriptor);
            let read_back =
                array.as_ref().ok().map(|array| call_with_output(|read| api::get_array_descriptor(read, array)));
            cases.push(CheckCase::check_status(&name, array, &[SUCCESS]));
            cases.extend(read_back.map(|read| match read {
                Ok(read) => CheckCase::check_equal(format!("{name} read back"), read, descriptor),
                Err(error) => CheckCase::from_error(format!("{name} read back"), error.get_status(), error),
            }));
        }
    }
    cases
}

pub fn check_limits(device: DeviceHandle) -> Vec<CheckCase> {
    let axes = [
        ("1D width", 1, 0, abi::ARRAY_1D_WIDTH),
        ("2D width", 2, 0, abi::ARRAY_2D_WIDTH),
        ("2D height", 2, 1, abi::ARRAY_2D_HEIGHT),
        ("3D width", 3, 0, abi::ARRAY_3D_WIDTH),
        ("3D height", 3, 1, abi::ARRAY_3D_HEIGHT),
        ("3D depth", 3, 2, abi::ARRAY_3D_DEPTH),
    ];
    let mut cases = Vec::new();
    for (name, dimensions, axis, attribute) in axes {
        let Some(max_length) = device.get_attribute(attribute).map(|max_length| max_length as usize) else { continue };
        let check_length = |length: usize, expected: &[i32]| {
            let mut extent = SMALL_EXTENTS[dimensions - 1];
            extent[axis] = length;
            CheckCase::check_status(format!("{name} of {length}"), create_array(describe_u8_array(extent)), expected)
        };
        cases.push(check_length(max_length, &[SUCCESS, OUT_OF_MEMORY]));
        cases.push(match (api::get_vendor(), axis) {
            (Vendor::Nvidia, 2) => check_length(max_length + 1, &[SUCCESS, OUT_OF_MEMORY])
                .with_note("NVIDIA has an alternate, deeper 3D limit; HIP refuses one past the depth"),
            _ => check_length(max_length + 1, &[INVALID_VALUE]),
        });
        cases.push(check_length(usize::MAX, &[INVALID_VALUE]));
    }
    cases
}

pub fn check_argument_validation() -> Vec<CheckCase> {
    let base = describe_u8_array(SMALL_EXTENTS[2]);
    let with_flags = |extent, flags| ArrayDescriptor { flags, ..describe_u8_array(extent) };
    let invalid = [
        ("zero width", describe_u8_array([0, 32, 8])),
        ("zero height with a depth", describe_u8_array([64, 0, 8])),
        ("a bad format", ArrayDescriptor { format: 0x7, ..base }),
        ("0 channels", ArrayDescriptor { channels: 0, ..base }),
        ("3 channels", ArrayDescriptor { channels: 3, ..base }),
        ("5 channels", ArrayDescriptor { channels: 5, ..base }),
        ("bad flags", with_flags(SMALL_EXTENTS[2], u32::MAX)),
        ("a 1D gather array", with_flags(SMALL_EXTENTS[0], abi::ARRAY_GATHER)),
        ("a 3D gather array", with_flags(SMALL_EXTENTS[2], abi::ARRAY_GATHER)),
    ];
    let valid = [
        ("a 2D gather array", with_flags(SMALL_EXTENTS[1], abi::ARRAY_GATHER)),
        ("a layered array", with_flags(SMALL_EXTENTS[2], abi::ARRAY_LAYERED)),
        ("a surface array", with_flags(SMALL_EXTENTS[2], abi::ARRAY_SURFACE)),
    ];
    let cubemap = if api::get_vendor() == Vendor::Nvidia { SUCCESS } else { INVALID_VALUE };
    let mut cases = vec![
        CheckCase::check_status("a null array pointer", api::create_array(None, Some(&base)), &[INVALID_VALUE]),
        CheckCase::check_status(
            "a null descriptor",
            api::create_array(Some(&mut std::ptr::null_mut()), None),
            &[INVALID_VALUE],
        ),
        CheckCase::check_status(
            "the cubemap flag",
            create_array(with_flags([64, 64, 6], abi::ARRAY_CUBEMAP)),
            &[cubemap],
        )
        .with_note("CUDA has cubemap arrays, and HIP refuses the flag"),
    ];
    cases.extend(
        invalid.map(|(name, descriptor)| CheckCase::check_status(name, create_array(descriptor), &[INVALID_VALUE])),
    );
    cases.extend(valid.map(|(name, descriptor)| CheckCase::check_status(name, create_array(descriptor), &[SUCCESS])));
    cases
}
