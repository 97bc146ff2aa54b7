//! A partial decoder of NVIDIA's machine code, from sm_70 on. It is tested against `nvdisasm`.

pub const INSTRUCTION_BYTES: usize = 16;

const OPCODE_MASK: u128 = 0xfff;
/// The opcode's upper bits select the form of the operands.
const OPERATION_MASK: u128 = 0x1ff;
const STL: u128 = 0x187;
const LDL: u128 = 0x183;
const STS: u128 = 0x188;
const LDS: u128 = 0x184;
const BAR: u128 = 0x11d;
const LDSM_OPCODE: u128 = 0x83b;
const ACCESS_SIZE_SHIFT: u32 = 73;
/// Indexed by the 3-bit size field: U8, S8, U16, S16, 32, 64, 128.
const ACCESS_BYTES: [u32; 7] = [1, 1, 2, 2, 4, 8, 16];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    LocalStore { bytes: u32 },
    LocalLoad { bytes: u32 },
    SharedAccess,
    Barrier,
}

/// `None` for any other operation, and past the end of `code`.
pub fn decode_at(code: &[u8], offset: usize) -> Option<Operation> {
    let bits = u128::from_le_bytes(*code.get(offset..)?.first_chunk()?);
    let get_bytes = || ACCESS_BYTES.get((bits >> ACCESS_SIZE_SHIFT) as usize & 7).copied();
    match bits & OPERATION_MASK {
        STL => Some(Operation::LocalStore { bytes: get_bytes()? }),
        LDL => Some(Operation::LocalLoad { bytes: get_bytes()? }),
        STS | LDS => Some(Operation::SharedAccess),
        BAR => Some(Operation::Barrier),
        _ => (bits & OPCODE_MASK == LDSM_OPCODE).then_some(Operation::SharedAccess),
    }
}

pub fn contains_operation(code: &[u8], operation: Operation) -> bool {
    (0..code.len()).step_by(INSTRUCTION_BYTES).any(|offset| decode_at(code, offset) == Some(operation))
}
