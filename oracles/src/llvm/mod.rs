//! Checks the decoder against LLVM's assembler and disassembler.

pub mod listing;
pub mod samples;
