//! The values of the constant rows, which all blocks of a program share.

use crate::operand::Row;

/// Append-only. Entry `index` is the value of all lanes of the row `Row::ZERO + index`.
pub struct ConstantPool(Vec<u32>);

impl Default for ConstantPool {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl ConstantPool {
    pub fn as_slice(&self) -> &[u32] {
        &self.0
    }

    /// The value of `row`, if it is a constant row.
    pub fn get_value(&self, row: Row) -> Option<u32> {
        self.0.get(usize::from(row.0.checked_sub(Row::ZERO.0)?)).copied()
    }

    /// The row that holds `value`, or `None` if the value is new and the pool is full.
    pub fn intern_value(&mut self, value: u32) -> Option<Row> {
        let index = self.0.iter().position(|&constant| constant == value).unwrap_or(self.0.len());
        if index == usize::from(Row::CONSTANT_COUNT) {
            return None;
        }
        if index == self.0.len() {
            self.0.push(value);
        }
        Some(Row::ZERO.with_offset(index))
    }
}
