//! Decodes AMDGPU machine code into instructions, with the registers that each one reads and writes.
//!
//! ```
//! use regscope_isa::{Decoder, Op, Role};
//!
//! let decoder = Decoder::new("gfx1100", 32)?;
//! let add = decoder.decode_instruction(&[0x02, 0x06, 0x02, 0x4a]).ok_or("not an instruction")?;
//! assert_eq!(add.to_string(), "v_add_nc_u32_e32 v1, s2, v3");
//! assert_eq!(add.get_op(), Op::V_ADD_U32);
//! let source = add.get_operand(Role::Src1).and_then(|operand| operand.as_register());
//! assert_eq!(source.map(|register| register.index), Some(3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod decoder;
mod form_index;
mod image;
mod instruction;
mod modifiers;
mod op_info;
mod operand;
mod operand_code;
pub mod prefilter;
mod print;
mod register;
mod table;

pub use access::AccessDirection;
pub use decoder::{Decoder, Generation, UnknownProcessor, VgprBanks};
pub use instruction::Instruction;
pub use modifiers::{Dpp, DppControl, Modifiers, Sdwa, SdwaSelect, SdwaUnused};
pub use op_info::{
    AccessShape, AddressSpace, BitwiseInfo, DataType, ExecUpdate, MatrixInfo, MemoryInfo, MemoryKind, OpClass, OpInfo,
    WaitCounter,
};
pub use operand::{Operand, Role, SpecialSource, Type, Value};
pub use register::{Half, Register, RegisterFile, scalar};
pub use table::{Encoding, Op};
