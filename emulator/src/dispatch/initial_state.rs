//! The initial registers of each wave: see "Initial Kernel Execution State" in LLVM's "User Guide for AMDGPU Backend".

use regscope_codeobject::{Descriptor, Family};
use regscope_isa::scalar;

use super::kernarg::DispatchMemory;
use super::state::DispatchState;
use crate::lanes::MAX_LANES;
use crate::memory::ADD_THREAD_ID;
use crate::mode::Mode;
use crate::operand::Row;
use crate::wave::Wave;

/// Size of the compatibility prologue of a kernel that preloads arguments. Firmware that supports preloading skips it.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;
/// Width of each axis of a packed work-item ID.
const PACKED_ID_BITS: usize = 10;

/// The initial state of a workgroup's waves, computed once per dispatch.
pub struct InitialState {
    user_sgprs: Vec<u32>,
    descriptor: Descriptor,
    family: Family,
    entry: u64,
    mode: Mode,
    waves: Vec<InitialWaveState>,
}

struct InitialWaveState {
    exec: u64,
    /// The values of v0 and the following VGPRs.
    workitem_ids: Vec<[u32; MAX_LANES]>,
}

/// The `threadIdx` of the thread with the flat index `index` in a block of size `block`.
pub fn compute_thread_id(block: [u32; 3], index: u32) -> [u32; 3] {
    [index % block[0], index / block[0] % block[1], index / block[0] / block[1]]
}

impl InitialState {
    pub fn new(state: &DispatchState, memory: &DispatchMemory) -> Self {
        let (descriptor, block, subtarget) =
            (state.kernel.descriptor, state.parameters.block, &state.program.code.subtarget);
        let (family, wave_size, thread_count) = (subtarget.family, subtarget.wave_size, block.iter().product::<u32>());
        let has_packed_ids =
            matches!(family, Family::Cdna2 | Family::Cdna3 | Family::Cdna4 | Family::Rdna3 | Family::Rdna4);
        let axis_count = descriptor.count_workitem_id_dimensions().min(3) as usize;
        let build_wave_state = |first_thread: u32| {
            let get_id = |lane: usize, axis: usize| compute_thread_id(block, first_thread + lane as u32)[axis];
            let pack_ids = |lane| (0..axis_count).map(|axis| get_id(lane, axis) << (PACKED_ID_BITS * axis)).sum();
            let workitem_ids = match has_packed_ids {
                true => vec![std::array::from_fn(pack_ids)],
                false => (0..axis_count).map(|axis| std::array::from_fn(|lane| get_id(lane, axis))).collect(),
            };
            InitialWaveState { exec: u64::MAX >> (64 - wave_size.min(thread_count - first_thread)), workitem_ids }
        };
        let prologue_bytes =
            if descriptor.get_preloaded_kernarg_dwords().is_empty() { 0 } else { PRELOAD_PROLOGUE_BYTES };
        Self {
            user_sgprs: build_user_sgprs(state, memory),
            descriptor,
            family,
            entry: state.kernel.entry.wrapping_add(prologue_bytes),
            mode: subtarget.initial_mode,
            waves: (0..thread_count).step_by(wave_size as usize).map(build_wave_state).collect(),
        }
    }

    pub fn initialize_wave(&self, wave: &mut Wave, workgroup_id: [u32; 3]) {
        let InitialWaveState { exec, workitem_ids } = &self.waves[wave.index as usize];
        wave.fill_poison();
        (wave.pc, wave.mode) = (self.entry, self.mode);
        wave.set_exec(*exec);
        for (register, ids) in workitem_ids.iter().enumerate() {
            *wave.get_row_mut(Row::V0.with_offset(register)) = *ids;
        }
        wave.scalars[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);

        let [x, y, z] = workgroup_id;
        // The first-wave flag, the wave ID, the ordered-append term and the wave count.
        let workgroup_info =
            u32::from(wave.index == 0) << 31 | wave.index << 20 | wave.index << 6 | self.waves.len() as u32;
        let enabled_values = [x, y, z, workgroup_info]
            .into_iter()
            .zip(self.descriptor.get_enabled_system_sgprs())
            .filter_map(|(value, is_enabled)| is_enabled.then_some(value));
        let has_architected_scratch =
            matches!(self.family, Family::Cdna3 | Family::Cdna4 | Family::Rdna3 | Family::Rdna4);
        let scratch_offset = (self.descriptor.has_private_segment() && !has_architected_scratch).then_some(0);
        let system_sgprs = &mut wave.scalars[self.descriptor.get_user_sgpr_count() as usize..];
        for (sgpr, value) in system_sgprs.iter_mut().zip(enabled_values.chain(scratch_offset)) {
            *sgpr = value;
        }
        if self.family == Family::Rdna4 {
            // gfx12 passes the workgroup ID in TTMP7 and TTMP9, and the wave ID in TTMP8.
            wave.scalars[usize::from(scalar::TTMP0) + 7..][..3].copy_from_slice(&[z << 16 | y, wave.index << 25, x]);
        }
    }
}

fn build_user_sgprs(state: &DispatchState, memory: &DispatchMemory) -> Vec<u32> {
    let descriptor = &state.kernel.descriptor;
    let split_address = |address: u64| vec![address as u32, (address >> 32) as u32];
    let (scratch_descriptor, dispatch_id, flat_scratch_init) = (vec![0, 0, u32::MAX, ADD_THREAD_ID], 0, 0);
    let available_sgprs = [
        scratch_descriptor,
        split_address(memory.packet.address),
        split_address(memory.queue_address),
        split_address(memory.kernarg.address),
        split_address(dispatch_id),
        split_address(flat_scratch_init),
        vec![state.stack_bytes],
    ];
    let enabled_sgprs = available_sgprs
        .into_iter()
        .zip(descriptor.get_enabled_user_sgprs())
        .filter_map(|(dwords, is_enabled)| is_enabled.then_some(dwords));
    let kernarg_dwords = memory.kernarg_bytes.as_chunks().0;
    let preloaded_arguments = descriptor
        .get_preloaded_kernarg_dwords()
        .map_while(|index| kernarg_dwords.get(index as usize).copied().map(u32::from_le_bytes));
    enabled_sgprs.flatten().chain(preloaded_arguments).take(descriptor.get_user_sgpr_count() as usize).collect()
}
