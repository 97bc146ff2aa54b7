//! The state of one instruction's lowering: operand resolution, temporaries and the emitted operations.

use regscope_isa::{Instruction, Modifiers, Op, Operand, RegisterFile, Role, SpecialSource, Value, scalar};

use super::constants::ConstantPool;
use crate::ir::{
    BitField, LaneOperation, Operation, ScalarFunction, ScalarOperands, StateOperation, Terminator, UnaryFunction,
    VectorFunction, VectorOperands,
};
use crate::lanes::Lanes;
use crate::memory::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::mode::Mode;
use crate::operand::{Row, ScalarDest, ScalarSource, slot};
use crate::subtarget::Subtarget;

pub const SOURCE_ROLES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];

pub struct Builder<'a> {
    pub subtarget: &'a Subtarget,
    pub mode: Mode,
    pub pc: u64,
    pub instruction: Instruction,
    pub op: Op,
    pub modifiers: Modifiers,
    /// Per source, the low and high row that replace its registers.
    pub substitutes: [Option<[Row; 2]>; 3],
    /// Set by an instruction that ends its block.
    pub terminator: Option<Terminator>,
    constants: &'a mut ConstantPool,
    operations: Vec<Operation>,
    temporary_row_count: u16,
    temporary_slot_count: u8,
}

impl<'a> Builder<'a> {
    pub fn new(
        subtarget: &'a Subtarget,
        constants: &'a mut ConstantPool,
        mode: Mode,
        pc: u64,
        instruction: Instruction,
    ) -> Self {
        Self {
            subtarget,
            mode,
            pc,
            instruction,
            op: instruction.get_op(),
            modifiers: instruction.get_modifiers(),
            substitutes: [None; 3],
            terminator: None,
            constants,
            operations: Vec::new(),
            temporary_row_count: 0,
            temporary_slot_count: 0,
        }
    }

    /// The operations and the terminator, or `None` if the instruction needs more temporary rows than a wave has.
    pub fn into_operations(self) -> Option<(Vec<Operation>, Option<Terminator>)> {
        (self.temporary_row_count <= Row::ADDRESSES.0).then_some((self.operations, self.terminator))
    }

    /// Continues with the second half of a dual instruction.
    pub fn set_instruction(&mut self, instruction: Instruction) {
        (self.instruction, self.op, self.modifiers) = (instruction, instruction.get_op(), instruction.get_modifiers());
    }

    pub fn get_next_pc(&self) -> u64 {
        self.pc.wrapping_add(self.instruction.get_size() as u64)
    }

    pub fn get_operand(&self, role: Role) -> Option<Operand> {
        self.instruction.get_operand(role)
    }

    /// The first row of the operand `role`, if it is a range of allocated vector registers.
    pub fn get_register_row(&self, role: Role) -> Option<Row> {
        self.subtarget.get_row(self.instruction.get_register(role)?)
    }

    /// The lane mask in the SGPRs from `first_sgpr`: one in wave32, and two in wave64.
    pub fn get_lane_mask(&self, first_sgpr: u16) -> ScalarSource {
        ScalarSource::from_slots(first_sgpr as u8, (self.subtarget.wave_size / 32) as u8)
    }

    /// The operand `role` as a scalar destination. The result for an absent operand is discarded.
    pub fn get_scalar_dest(&self, role: Role) -> Option<ScalarDest> {
        match self.get_operand(role).map(|operand| operand.value) {
            Some(Value::Register(register)) if register.file == RegisterFile::Scalar => {
                Some(ScalarDest::from_slots(register.index as u8, register.count))
            }
            Some(Value::Null) | None => Some(ScalarDest::NONE),
            Some(_) => None,
        }
    }

    pub fn lower_scalar_source(&mut self, role: Role) -> Option<ScalarSource> {
        let Operand { value, dwords, .. } = self.get_operand(role)?;
        let make_constant = |bits: u64| ScalarSource::from_constant(if dwords > 1 { bits } else { bits & 0xffff_ffff });
        let zero = make_constant(0);
        Some(match value {
            Value::Register(register) if register.file == RegisterFile::Scalar => {
                ScalarSource::from_slots(register.index as u8, dwords)
            }
            Value::Inline(bits) | Value::Literal(bits) => make_constant(bits),
            Value::Null => zero,
            Value::Special(special) => match special {
                SpecialSource::Scc => ScalarSource::from_slots(slot::SCC, 1),
                SpecialSource::Vccz => {
                    self.compute_scalar(ScalarFunction::IsZero, self.get_lane_mask(scalar::VCC), zero)
                }
                SpecialSource::Execz => {
                    self.compute_scalar(ScalarFunction::IsZero, self.get_lane_mask(scalar::EXEC), zero)
                }
                SpecialSource::SharedBase => make_constant(LDS_APERTURE),
                SpecialSource::SharedLimit => make_constant(LDS_APERTURE | 0xffff_ffff),
                SpecialSource::PrivateBase => make_constant(SCRATCH_APERTURE),
                SpecialSource::PrivateLimit => make_constant(SCRATCH_APERTURE | 0xffff_ffff),
                _ => return None,
            },
            Value::Register(_) => return None,
        })
    }

    pub fn lower_scalar_or_zero(&mut self, role: Role) -> Option<ScalarSource> {
        match self.get_operand(role) {
            Some(_) => self.lower_scalar_source(role),
            None => Some(ScalarSource::from_constant(0)),
        }
    }

    /// Allocates a 64-bit scalar temporary, and returns it as a destination and as a source.
    pub fn allocate_scalar(&mut self) -> (ScalarDest, ScalarSource) {
        let first_slot = slot::TEMPORARY + self.temporary_slot_count;
        self.temporary_slot_count += 2;
        (ScalarDest::from_slots(first_slot, 2), ScalarSource::from_slots(first_slot, 2))
    }

    /// Allocates `count` consecutive temporary rows, and returns the first.
    pub fn allocate_rows(&mut self, count: u16) -> Row {
        self.temporary_row_count += count;
        Row(self.temporary_row_count - count)
    }

    pub fn emit(&mut self, operation: Operation) {
        self.operations.push(operation);
    }

    pub fn emit_state(&mut self, operation: StateOperation) {
        self.emit(Operation::State(operation));
    }

    pub fn emit_lane(&mut self, operation: LaneOperation) {
        self.emit(Operation::Lane(operation));
    }

    pub fn emit_vector(&mut self, function: impl Into<VectorFunction>, operands: VectorOperands) {
        self.emit(Operation::Vector(function.into(), operands));
    }

    /// Emits `function` of `a` and `b` into a scalar temporary.
    pub fn compute_scalar(&mut self, function: ScalarFunction, a: ScalarSource, b: ScalarSource) -> ScalarSource {
        let (dest, result) = self.allocate_scalar();
        self.emit(Operation::Scalar(function, ScalarOperands { a, b, dest, result_mask: u64::MAX }));
        result
    }

    /// Copies EXEC to a scalar temporary.
    pub fn save_exec(&mut self) -> ScalarSource {
        let (dest, saved_exec) = self.allocate_scalar();
        self.emit_state(StateOperation::ReadExec(dest));
        saved_exec
    }

    /// Emits `function` of the 32-bit `sources` into a temporary row.
    pub fn compute_row(&mut self, function: impl Into<VectorFunction>, sources: &[Row]) -> Row {
        let result = self.allocate_rows(1);
        self.emit_vector(function, VectorOperands::new(result, sources));
        result
    }

    /// [`Self::compute_row`] for a unary function, which is folded if `source` is a constant.
    pub fn transform_row(&mut self, function: UnaryFunction, source: Row) -> Row {
        match self.constants.get_value(source) {
            Some(value) => self.intern_constant(function.evaluate_dword(value)),
            None => self.compute_row(VectorFunction::Unary(function), &[source]),
        }
    }

    /// A row that holds `field` of `source`, extended to 32 bits. For a whole dword it is `source` itself.
    pub fn emit_extract(&mut self, source: Row, field: BitField, is_signed: bool) -> Row {
        match field {
            BitField::DWORD => source,
            _ => self.transform_row(UnaryFunction::Extract { field, is_signed }, source),
        }
    }

    /// A row that holds `value` in every lane.
    pub fn intern_constant(&mut self, value: u32) -> Row {
        self.constants.intern_value(value).unwrap_or_else(|| self.emit_lane_values(|_| value))
    }

    /// A temporary row that holds `get_value(lane)` in each lane.
    pub fn emit_lane_values(&mut self, get_value: impl Fn(u32) -> u32) -> Row {
        let dest = self.allocate_rows(1);
        let values = Box::new(Lanes(std::array::from_fn(|lane| get_value(lane as u32))));
        self.emit_lane(LaneOperation::Fill { dest, values });
        dest
    }

    /// A temporary row that holds the value of the scalar slot `slot` in every lane.
    pub fn emit_broadcast(&mut self, slot: u8) -> Row {
        let dest = self.allocate_rows(1);
        self.emit_lane(LaneOperation::Broadcast { dest, slot });
        dest
    }
}
