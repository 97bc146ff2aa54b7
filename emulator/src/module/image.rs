//! The loader: copies a code object's segments to device memory and applies its relocations.

use std::sync::Arc;

use regscope_codeobject::CodeObject;

use crate::error::Error;
use crate::machine::{Machine, ScopedAllocation};

const MAX_IMAGE_BYTES: u64 = 4 << 30;
/// Padding after a read-only segment: the compiler widens a scalar load of the last constant to as many as 16 dwords.
const CONSTANT_PADDING_BYTES: u64 = 64;

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// The segments of a code object in one allocation. An offset in it is an address of the code object.
pub struct Image {
    pub allocation: ScopedAllocation,
    pub size: u64,
}

pub fn load_image(machine: &Arc<Machine>, object: &CodeObject) -> Result<Image, Error> {
    if !object.is_linked() {
        return Err(Error::NotLinked);
    }
    let segments = object.read_segments()?;
    let segment_ends = segments.iter().map(|segment| {
        let padding = if segment.is_writable { 0 } else { CONSTANT_PADDING_BYTES };
        segment.address.saturating_add(segment.size).saturating_add(padding)
    });
    let size = segment_ends.max().unwrap_or(0);
    if size > MAX_IMAGE_BYTES {
        return Err(Error::ImageTooLarge);
    }
    let writable_segments = segments.iter().filter(|segment| segment.is_writable);
    let writable_offset = writable_segments.map(|segment| segment.address).min().unwrap_or(u64::MAX);
    let image = ScopedAllocation::new(machine, "the code object's variables and constants", size, writable_offset)?;
    let write_bytes = |offset: u64, bytes: &[u8]| {
        // An offset from the file could otherwise select another allocation of the machine.
        if offset.saturating_add(bytes.len() as u64) > size {
            return Err(Error::InvalidImageAddress(offset));
        }
        Ok(machine.write_bytes(image.address + offset, bytes)?)
    };

    for segment in &segments {
        write_bytes(segment.address, segment.data)?;
    }
    for relocation in object.read_relocations()? {
        let symbol_offset = match relocation.r_type {
            R_AMDGPU_NONE => continue,
            R_AMDGPU_RELATIVE64 => 0,
            _ => relocation.symbol_address.ok_or_else(|| Error::UndefinedSymbol(relocation.symbol_name.into()))?,
        };
        let value = image.address.wrapping_add(symbol_offset).wrapping_add_signed(relocation.addend).to_le_bytes();
        let field = match relocation.r_type {
            R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => &value[..],
            R_AMDGPU_ABS32_LO => &value[..4],
            R_AMDGPU_ABS32_HI => &value[4..],
            other => return Err(Error::UnsupportedRelocation(other)),
        };
        write_bytes(relocation.address, field)?;
    }
    Ok(Image { allocation: image, size })
}
