//! Lowers loads, stores and atomics.

use regscope_codeobject::Family;
use regscope_isa::{AccessShape, AddressSpace, Half, MemoryInfo, MemoryKind, Op, RegisterFile, Role, Value, scalar};

use super::builder::Builder;
use super::results::UnusedBits;
use crate::ir::{
    Addressing, Atomic, BitField, LaneOperation, MemoryOperation, Operation, RangeCheck, ScalarFunction, ScalarLoad,
    Transfer, VectorOperands,
};
use crate::memory::{LDS_APERTURE, SCRATCH_APERTURE, SegmentSet};
use crate::operand::{Row, ScalarSource};

/// The `STRIDE` field in the second dword of a buffer descriptor.
const DESCRIPTOR_STRIDE: BitField = BitField { shift: 16, bits: 14 };

fn make_lds_addressing(lanes: Row, scalar: ScalarSource, offset: u32) -> Addressing {
    Addressing::Aperture { aperture: LDS_APERTURE, lanes, scalar, offset }
}

/// The half of the data register that a `D16` access uses.
fn get_half_field(shape: AccessShape) -> Option<BitField> {
    shape.half.map(|half| BitField::from_half(half == Half::High))
}

impl Builder<'_> {
    pub fn lower_scalar_load(&mut self, memory: MemoryInfo) -> Option<()> {
        let MemoryInfo { space: AddressSpace::Global, kind: MemoryKind::Load, shape: Some(shape) } = memory else {
            return None;
        };
        let first_sgpr = match self.get_operand(Role::Dst)?.value {
            Value::Register(register) if register.file == RegisterFile::Scalar => register.index as u8,
            _ => return None,
        };
        let load = ScalarLoad {
            base: self.lower_scalar_source(Role::SBase)?,
            register_offset: self.lower_scalar_or_zero(Role::SOffset)?,
            offset: self.modifiers.offset.into(),
            first_sgpr,
            bytes: shape.bytes.into(),
            is_signed: shape.is_signed,
            pc: self.pc,
            traced_segments: SegmentSet::default(),
        };
        self.emit(Operation::Memory(MemoryOperation::ScalarLoad(load)));
        Some(())
    }

    pub fn lower_vector_memory(&mut self, MemoryInfo { space, kind, shape }: MemoryInfo) -> Option<()> {
        let addressing = self.lower_addressing(space)?;
        if self.op == Op::DS_READ_B64_TR_B16 {
            return self.lower_transposing_load(addressing);
        }
        let shape = shape?;
        if let Some(stride) = shape.pair_stride {
            return self.lower_lds_pair(kind, shape, stride.into());
        }
        match kind {
            MemoryKind::Load if !self.modifiers.lds => {
                self.emit_load(addressing, shape, self.get_register_row(Role::Dst)?)
            }
            MemoryKind::Load | MemoryKind::LoadToLds => self.emit_load_to_lds(addressing, shape),
            MemoryKind::Store => self.emit_store(addressing, shape, self.get_register_row(Role::Data0)?),
            MemoryKind::Atomic => self.lower_atomic(addressing, space, shape)?,
            MemoryKind::StoreFromLds => return None,
        }
        Some(())
    }

    fn lower_addressing(&mut self, space: AddressSpace) -> Option<Addressing> {
        let lanes =
            if self.get_operand(Role::VAddr).is_some() { self.get_register_row(Role::VAddr)? } else { Row::ZERO };
        let offset = self.modifiers.offset;
        let has_scalar_base = self.instruction.get_register(Role::SBase).is_some();
        Some(match space {
            AddressSpace::Lds if !self.modifiers.gds => {
                make_lds_addressing(lanes, ScalarSource::from_constant(0), offset as u32)
            }
            AddressSpace::Lds | AddressSpace::Image => return None,
            AddressSpace::Buffer => self.lower_buffer_addressing(lanes)?,
            AddressSpace::Scratch => {
                let scalar = self.lower_scalar_or_zero(Role::SBase)?;
                Addressing::Aperture { aperture: SCRATCH_APERTURE, lanes, scalar, offset: offset as u32 }
            }
            AddressSpace::Global | AddressSpace::Flat if has_scalar_base => {
                Addressing::ScalarBase { base: self.lower_scalar_source(Role::SBase)?, lanes, offset: offset.into() }
            }
            AddressSpace::Global | AddressSpace::Flat => {
                Addressing::VectorAddress { low: lanes, high: lanes.with_offset(1), offset: offset.into() }
            }
        })
    }

    fn lower_buffer_addressing(&mut self, address: Row) -> Option<Addressing> {
        let (descriptor, scalar) =
            (self.lower_scalar_source(Role::SBase)?.low, self.lower_scalar_or_zero(Role::SOffset)?);
        let offset = self.modifiers.offset as u32;
        if !self.modifiers.idxen {
            let check = if self.subtarget.family.is_rdna() { RangeCheck::Selected } else { RangeCheck::Bytes };
            return Some(Addressing::Buffer { descriptor, lanes: address, scalar, offset, check });
        }
        // `address` is a record index, which is followed by an offset in the record if `offen` is set.
        let (stride_dword, record_count) = (self.emit_broadcast(descriptor + 1), self.emit_broadcast(descriptor + 2));
        let stride = self.emit_extract(stride_dword, DESCRIPTOR_STRIDE, false);
        let record_start = self.compute_row(Op::V_MUL_LO_U32, &[address, stride]);
        let field_offset = if self.modifiers.offen { address.with_offset(1) } else { Row::ZERO };
        let (offset, out_of_range) = (self.intern_constant(offset), self.intern_constant(u32::MAX));
        let lanes = self.compute_row(Op::V_ADD3_U32, &[record_start, field_offset, offset]);
        let (mask_out, mask_in) = self.allocate_scalar();
        self.emit_vector(
            Op::V_CMP_LT_U32,
            VectorOperands { mask_out, ..VectorOperands::new(lanes, &[address, record_count]) },
        );
        self.emit_vector(
            Op::V_CNDMASK_B32,
            VectorOperands { mask_in, ..VectorOperands::new(lanes, &[out_of_range, lanes]) },
        );
        Some(Addressing::Buffer { descriptor, lanes, scalar, offset: 0, check: RangeCheck::Indexed })
    }

    /// A two-address LDS access, whose offsets are in units of `stride` elements.
    fn lower_lds_pair(&mut self, kind: MemoryKind, shape: AccessShape, stride: u32) -> Option<()> {
        let lanes = self.get_register_row(Role::VAddr)?;
        let [first, second] = [self.modifiers.offset0, self.modifiers.offset1].map(|offset| {
            make_lds_addressing(
                lanes,
                ScalarSource::from_constant(0),
                u32::from(offset) * stride * u32::from(shape.bytes),
            )
        });
        match kind {
            MemoryKind::Load => {
                let first_dest = self.get_register_row(Role::Dst)?;
                let second_dest = first_dest.with_offset(usize::from(shape.bytes / 4));
                let mut loads = [(first, first_dest), (second, second_dest)];
                // The load that overwrites the address register must be the last.
                if (first_dest..second_dest).contains(&lanes) {
                    loads.reverse();
                }
                loads.into_iter().for_each(|(addressing, dest)| self.emit_load(addressing, shape, dest));
            }
            MemoryKind::Store => {
                self.emit_store(first, shape, self.get_register_row(Role::Data0)?);
                self.emit_store(second, shape, self.get_register_row(Role::Data1)?);
            }
            _ => return None,
        }
        Some(())
    }

    fn lower_transposing_load(&mut self, addressing: Addressing) -> Option<()> {
        let (source, dest) = (self.allocate_rows(2), self.get_register_row(Role::Dst)?);
        self.emit_transfer(MemoryOperation::Load, addressing, 8, source);
        self.emit_lane(LaneOperation::TransposeHalves { dest, source });
        Some(())
    }

    fn lower_atomic(&mut self, addressing: Addressing, space: AddressSpace, shape: AccessShape) -> Option<()> {
        let data = self.get_register_row(Role::Data0)?;
        let second_data = match space {
            AddressSpace::Lds => self.get_register_row(Role::Data1).unwrap_or(data),
            _ if shape.is_compare_swap => data.with_offset(usize::from(shape.bytes / 4)),
            _ => data,
        };
        let result = if self.get_operand(Role::Dst).is_some() { Some(self.get_register_row(Role::Dst)?) } else { None };
        let op = self.op;
        let make_atomic = |transfer| MemoryOperation::Atomic(Atomic { op, transfer, second_data, result });
        self.emit_transfer(make_atomic, addressing, shape.bytes.into(), data);
        Some(())
    }

    fn emit_load(&mut self, addressing: Addressing, shape: AccessShape, dest: Row) {
        let (bytes, half) = (u32::from(shape.bytes), get_half_field(shape));
        if !shape.is_signed && half.is_none() {
            return self.emit_transfer(MemoryOperation::Load, addressing, bytes, dest);
        }
        let loaded = self.allocate_rows(1);
        self.emit_transfer(MemoryOperation::Load, addressing, bytes, loaded);
        let value = self.emit_extract(loaded, BitField { shift: 0, bits: 8 * bytes }, shape.is_signed);
        self.emit_insert(dest, value, half.unwrap_or(BitField::DWORD), UnusedBits::Preserve);
    }

    fn emit_store(&mut self, addressing: Addressing, shape: AccessShape, data: Row) {
        let data = get_half_field(shape).map_or(data, |half| self.emit_extract(data, half, false));
        self.emit_transfer(MemoryOperation::Store, addressing, shape.bytes.into(), data);
    }

    /// Each lane's data is stored in LDS at M0 plus the instruction's offset plus the lane's index times the stride.
    fn emit_load_to_lds(&mut self, addressing: Addressing, shape: AccessShape) {
        let loaded = self.allocate_rows(4);
        self.emit_load(addressing, shape, loaded);
        let stored_bytes = u32::from(shape.bytes).max(4);
        let lanes = self.emit_lane_values(|lane| lane * stored_bytes.next_power_of_two());
        let m0_mask =
            ScalarSource::from_constant(if self.subtarget.family == Family::Cdna4 { 0x3ffff } else { 0xffff });
        let base = self.compute_scalar(ScalarFunction::And, ScalarSource::from_slots(scalar::M0 as u8, 1), m0_mask);
        let lds_addressing = make_lds_addressing(lanes, base, self.modifiers.offset as u32);
        self.emit_transfer(MemoryOperation::Store, lds_addressing, stored_bytes, loaded);
    }

    fn emit_transfer(
        &mut self,
        make_operation: impl FnOnce(Transfer) -> MemoryOperation,
        addressing: Addressing,
        bytes: u32,
        data: Row,
    ) {
        let transfer = Transfer { addressing, data, bytes, pc: self.pc, traced_segments: SegmentSet::default() };
        self.emit(Operation::Memory(make_operation(transfer)));
    }
}
