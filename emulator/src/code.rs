//! Instructions and source locations by address.

use std::sync::Arc;

use regscope_codeobject::CodeObject;
use regscope_codeobject::lines::{Frame, LineTable};
use regscope_isa::Instruction;

use crate::fault::CodeLocation;
use crate::subtarget::Subtarget;

self_cell::self_cell!(
    /// A parsed code object together with its bytes.
    pub struct OwnedCodeObject {
        owner: Box<[u8]>,
        #[covariant]
        dependent: CodeObject,
    }
);

/// The code that one kernel can reach. An instruction address is an address in the code object.
pub struct MachineCode {
    object: Arc<OwnedCodeObject>,
    pub subtarget: Subtarget,
    /// The device address of the code object's address 0.
    pub image_address: u64,
}

impl MachineCode {
    pub fn new(object: Arc<OwnedCodeObject>, subtarget: Subtarget, image_address: u64) -> Self {
        Self { object, subtarget, image_address }
    }

    /// The bytes from `pc` to the end of its executable section.
    pub fn get_bytes(&self, pc: u64) -> Option<&[u8]> {
        self.object.borrow_dependent().get_code_at(pc)
    }

    pub fn decode_instruction(&self, pc: u64) -> Option<Instruction> {
        self.subtarget.decoder.decode_instruction(self.get_bytes(pc)?)
    }

    /// Disassembles the instruction at `pc`, and looks it up in the line tables.
    pub fn find_location(&self, pc: u64) -> CodeLocation {
        let instruction = self
            .decode_instruction(pc)
            .map_or_else(|| "<invalid encoding>".into(), |instruction| instruction.to_string());
        let frames = LineTable::new(self.object.borrow_dependent()).map(|table| table.find_frames(pc));
        let inline_stack = frames.iter().flatten().filter_map(Frame::to_location).collect();
        CodeLocation { pc, instruction, inline_stack }
    }

    /// The instructions from `start_pc` with their addresses, up to the first invalid encoding.
    pub fn decode_from(&self, start_pc: u64) -> impl Iterator<Item = (u64, Instruction)> {
        let instructions = self.subtarget.decoder.decode_instructions(self.get_bytes(start_pc).unwrap_or_default());
        instructions.map_while(move |(offset, instruction)| Some((start_pc + offset as u64, instruction?)))
    }
}
