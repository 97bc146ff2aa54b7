//! MFMA and WMMA: `D = A * B + C` on matrices distributed over a wave's lanes.

use crate::lanes::MAX_LANES;
use crate::number::narrow::MiniFloat;
use crate::operand::Row;

#[derive(Debug, PartialEq)]
pub struct MatrixProduct {
    pub shape: Shape,
    /// A, B, C and D. The blocks of each are stacked vertically.
    pub matrices: [Matrix; 4],
    /// Whether an integer result saturates.
    pub clamp: bool,
}

/// `blocks` independent products of an M by K and a K by M matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub m: usize,
    pub k: usize,
    pub blocks: usize,
}

/// A matrix in the rows from `first_row`.
#[derive(Debug, PartialEq)]
pub struct Matrix {
    pub first_row: Row,
    pub element: Element,
    /// `lane + 64 * bit_offset` for each element, in row-major order.
    pub positions: Vec<u32>,
    pub negate: bool,
}

impl Matrix {
    /// `locate(row, column)` returns the lane, and the element's index within that lane's registers.
    pub fn new(
        first_row: Row,
        element: Element,
        [row_count, column_count]: [usize; 2],
        locate: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let cells = (0..row_count).flat_map(|row| (0..column_count).map(move |column| (row, column)));
        let positions = cells
            .map(|(row, column)| locate(row, column))
            .map(|(lane, index)| (lane + MAX_LANES * index * element.get_bit_width()) as u32);
        Self { first_row, element, positions: positions.collect(), negate: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F64,
    F32,
    F16,
    BF16,
    Mini(MiniFloat),
    Integer { bits: u32, signed: bool },
}

impl Element {
    pub fn get_bit_width(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 => 32,
            Self::F16 | Self::BF16 => 16,
            Self::Mini(MiniFloat { bits, .. }) | Self::Integer { bits, .. } => bits as usize,
        }
    }
}
