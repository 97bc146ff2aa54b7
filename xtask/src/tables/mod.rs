//! Generates `isa/src/table/generated/` from the instruction definitions in LLVM's AMDGPU target description.
//!
//! LLVM has one record per encoding of each instruction. Each record is converted to a [`row::Row`], each processor
//! selects the rows that it decodes, and the definitions that rows share are deduplicated. `op_info` derives the
//! properties of each operation from the records of its rows.

mod encoding;
mod layout;
mod memory_info;
mod modifiers;
mod op_info;
mod operands;
mod processors;
mod records;
mod row;
mod source;
mod write;

use anyhow::Result;

use crate::workspace;

pub fn generate_tables() -> Result<()> {
    let json = std::fs::read_to_string(source::dump_records()?)?;
    let directory = workspace::get_workspace_root().join("isa/src/table/generated");
    let records = records::Records::parse_json(&json)?;
    let rows = row::build_rows(&records)?;
    let processors = processors::select_rows(&records, &rows)?;
    for (name, text) in write::generate_files(&records, &rows, &processors)? {
        std::fs::write(directory.join(name), text)?;
    }
    Ok(())
}
