//! The abstraction of an instruction to a bitwise operation on mask slots.

use regscope_isa::{BitwiseInfo, ExecUpdate, Instruction, OpClass, Operand, RegisterFile, Role, Value};

use super::slots::{EXEC, Slot, is_same_half, locate_slot};

/// A function of two bits, encoded as in [`BitwiseInfo::truth_table`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TruthTable(u8);

impl TruthTable {
    const FIRST_SOURCE: Self = Self(0b1010);
    const AND: Self = Self(0b1000);

    #[inline]
    pub fn evaluate_bits(self, a: bool, b: bool) -> bool {
        self.0 >> (u8::from(a) + 2 * u8::from(b)) & 1 == 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Constant(bool),
    Slot(Slot),
    Unknown,
}

/// The destination of an operation, other than the implicit write of EXEC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    None,
    Result(Slot),
    /// The slot receives the second source, which is EXEC.
    OldExec(Slot),
}

#[derive(Debug, Clone, Copy)]
pub struct MaskOp {
    pub(super) truth_table: TruthTable,
    pub(super) sources: [Source; 2],
    pub(super) output: Output,
    pub(super) sets_exec: bool,
    /// The operands are register pairs.
    pub(super) is_pair: bool,
}

impl MaskOp {
    /// `None` if `instruction` neither computes a mask nor `writes_exec`.
    pub fn from_instruction(instruction: &Instruction, writes_exec: bool) -> Option<Self> {
        let (info, is_wave64) = (instruction.get_op().get_info(), instruction.get_decoder().is_wave64());
        let modelled = match info.class {
            OpClass::Bitwise(bitwise) => Self::from_bitwise(instruction, bitwise, is_wave64),
            // A vector comparison writes 0 for inactive lanes.
            OpClass::Compare { .. } if !info.is_scalar => Some(Self {
                truth_table: TruthTable::AND,
                sources: [Source::Unknown, Source::Slot(EXEC)],
                output: get_scalar_destination(instruction).map_or(Output::None, Output::Result),
                sets_exec: writes_exec,
                is_pair: is_wave64,
            }),
            _ => None,
        };
        let unknown_exec =
            Self { sets_exec: true, output: Output::None, is_pair: is_wave64, ..Self::new_copy(None, EXEC) };
        modelled.or(writes_exec.then_some(unknown_exec))
    }

    fn from_bitwise(instruction: &Instruction, bitwise: BitwiseInfo, is_wave64: bool) -> Option<Self> {
        let (truth_table, exec_update) = (TruthTable(bitwise.truth_table), bitwise.exec_update);
        let first = instruction.get_operand(Role::Src0)?;
        let is_pair = first.dwords == 2;
        if is_pair && !is_wave64 {
            return None;
        }
        let destination = get_scalar_destination(instruction);
        let to_source = |operand: Operand| match operand.value {
            Value::Inline(0) | Value::Null => Source::Constant(false),
            Value::Inline(u64::MAX) => Source::Constant(true),
            Value::Register(register)
                if !is_wave64 || is_same_half(register.index as Slot, destination.unwrap_or(0)) =>
            {
                Source::Slot(register.index as Slot)
            }
            _ => Source::Unknown,
        };
        let (second, output) = match exec_update {
            None => (
                instruction.get_operand(Role::Src1).map_or(Source::Constant(false), to_source),
                Output::Result(destination?),
            ),
            Some(ExecUpdate::SaveExec) => (Source::Slot(EXEC), destination.map_or(Output::None, Output::OldExec)),
            Some(ExecUpdate::WriteExec) => (Source::Slot(EXEC), destination.map_or(Output::None, Output::Result)),
        };
        let sources = [to_source(first), second];
        // Most 32-bit operations are integer arithmetic. In wave64 they matter only if they copy a mask or write EXEC.
        let is_arithmetic = match truth_table {
            TruthTable::FIRST_SOURCE => sources[0] == Source::Unknown,
            _ => is_wave64 && !is_pair,
        };
        let sets_exec = exec_update.is_some();
        let writes_exec = sets_exec || destination >= Some(EXEC);
        (writes_exec || !is_arithmetic).then_some(Self { truth_table, sources, output, sets_exec, is_pair })
    }

    /// Copies the slot `from`, or an unknown value if it is `None`, to the slot `to`.
    pub(super) fn new_copy(from: Option<Slot>, to: Slot) -> Self {
        Self {
            truth_table: TruthTable::FIRST_SOURCE,
            sources: [from.map_or(Source::Unknown, Source::Slot), Source::Constant(false)],
            output: Output::Result(to),
            sets_exec: false,
            is_pair: false,
        }
    }

    /// A bit set of the scalar registers, other than EXEC, to which the operation writes a mask.
    pub(super) fn get_written_sgprs(&self) -> u128 {
        match self.output {
            Output::Result(slot) | Output::OldExec(slot) if slot < EXEC => {
                let (_, bits) = locate_slot(0, self.is_pair);
                u128::from(bits) << slot
            }
            _ => 0,
        }
    }
}

fn get_scalar_destination(instruction: &Instruction) -> Option<Slot> {
    let register = instruction.get_register(Role::Dst).filter(|register| register.file == RegisterFile::Scalar)?;
    Some(register.index as Slot)
}
