//! The memory that a runtime prepares for a dispatch: the kernarg segment, the dispatch packet and the queue.
//!
//! See "Code Object V5 Metadata" in LLVM's "User Guide for AMDGPU Backend", and `hsa_kernel_dispatch_packet_t`.

use super::hostcall;
use super::parameters::Dispatch;
use super::state::DispatchState;
use crate::error::Error;
use crate::machine::ScopedAllocation;
use crate::memory::{LDS_APERTURE, SCRATCH_APERTURE};

const MAX_ARGUMENT_BYTES: usize = 1 << 20;
/// Padding after the arguments: the compiler widens scalar loads to as many as 16 dwords.
const KERNARG_PADDING_BYTES: usize = 64;
/// Offset of the `amd_queue_t`, which follows the dispatch packet.
const QUEUE_OFFSET: usize = 64;
/// Offset in `amd_queue_t` of the high dwords of the LDS and scratch apertures.
const QUEUE_APERTURES_OFFSET: usize = 0x40;
const QUEUE_BYTES: usize = 256;

/// Read-only for the kernel, and freed when the dispatch ends.
pub struct DispatchMemory {
    pub kernarg: ScopedAllocation,
    /// A copy of the contents of `kernarg`.
    pub kernarg_bytes: Vec<u8>,
    pub packet: ScopedAllocation,
    pub queue_address: u64,
}

impl DispatchMemory {
    pub fn new(state: &DispatchState) -> Result<Self, Error> {
        let machine = state.parameters.module.get_machine();
        let allocate_read_only = |name, size: usize| ScopedAllocation::new(machine, name, size as u64, u64::MAX);
        let packet = allocate_read_only("the dispatch packet", QUEUE_OFFSET + QUEUE_BYTES)?;
        let queue_address = packet.address + QUEUE_OFFSET as u64;
        let kernarg_bytes = build_kernarg_segment(state, queue_address)?;
        let kernarg = allocate_read_only("the kernel arguments", kernarg_bytes.len())?;
        machine.write_bytes(kernarg.address, &kernarg_bytes)?;
        machine.write_bytes(packet.address, &build_dispatch_packet(state, kernarg.address))?;
        Ok(Self { kernarg, kernarg_bytes, packet, queue_address })
    }
}

fn count_dimensions(Dispatch { grid, block, .. }: &Dispatch) -> u64 {
    (1..3).rfind(|&axis| grid[axis] > 1 || block[axis] > 1).map_or(1, |axis| axis as u64 + 1)
}

/// Writes the low `size` bytes of `value` at `offset`, unless the field is outside `bytes`.
fn write_field(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    if let Some(field) = bytes.get_mut(offset..offset + size.min(8)) {
        field.copy_from_slice(&value.to_le_bytes()[..size.min(8)]);
    }
}

fn build_kernarg_segment(state: &DispatchState, queue_address: u64) -> Result<Vec<u8>, Error> {
    let DispatchState { parameters, kernel, .. } = state;
    let declared_size = kernel.descriptor.kernarg_size.max(kernel.metadata.kernarg_bytes.unwrap_or(0));
    let size = parameters.arguments.len().max(declared_size as usize);
    if size > MAX_ARGUMENT_BYTES {
        return Err(Error::ArgumentsTooLarge(size));
    }
    let mut bytes = parameters.arguments.to_vec();
    bytes.resize(size + KERNARG_PADDING_BYTES, 0);
    for argument in kernel.metadata.args.iter() {
        let Some(kind) = argument.kind.as_deref().and_then(|kind| kind.strip_prefix("hidden_")) else { continue };
        let axis = ["_x", "_y", "_z"].iter().position(|suffix| kind.ends_with(suffix)).unwrap_or(0);
        let value = match kind {
            _ if kind.starts_with("block_count_") => parameters.grid[axis].into(),
            _ if kind.starts_with("group_size_") => parameters.block[axis].into(),
            "grid_dims" => count_dimensions(parameters),
            "dynamic_lds_size" => parameters.dynamic_lds_bytes.into(),
            "hostcall_buffer" => hostcall::BUFFER_ADDRESS,
            "heap_v1" => state.heap.as_ref().map_or(0, |heap| heap.allocation.address),
            "queue_ptr" => queue_address,
            "shared_base" => LDS_APERTURE >> 32,
            "private_base" => SCRATCH_APERTURE >> 32,
            "printf_buffer" => return Err(Error::UnsupportedBufferedPrintf),
            _ => 0,
        };
        write_field(&mut bytes, argument.offset as usize, argument.size as usize, value);
    }
    Ok(bytes)
}

/// An `hsa_kernel_dispatch_packet_t`, followed by the queue.
fn build_dispatch_packet(state: &DispatchState, kernarg_address: u64) -> Vec<u8> {
    const PACKET_TYPE_KERNEL_DISPATCH: u64 = 2;
    let Dispatch { module, grid, block, .. } = state.parameters;
    let mut bytes = vec![0; QUEUE_OFFSET + QUEUE_BYTES];
    let mut set_field = |offset, size, value| write_field(&mut bytes, offset, size, value);
    set_field(0, 2, PACKET_TYPE_KERNEL_DISPATCH);
    set_field(2, 2, count_dimensions(state.parameters));
    for axis in 0..3 {
        set_field(4 + 2 * axis, 2, block[axis].into());
        set_field(12 + 4 * axis, 4, (grid[axis] * block[axis]).into());
    }
    set_field(24, 4, state.stack_bytes.into());
    set_field(28, 4, state.lds_bytes.into());
    set_field(32, 8, module.get_image_address().wrapping_add(state.kernel.descriptor.address));
    set_field(40, 8, kernarg_address);
    set_field(QUEUE_OFFSET + QUEUE_APERTURES_OFFSET, 8, LDS_APERTURE >> 32 | SCRATCH_APERTURE);
    bytes
}
