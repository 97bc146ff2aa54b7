//! Lowers MFMA and WMMA: computes from the shape which bits of which lane hold each element.
//!
//! See "Input layout", "Output layout" and "Matrix Element Storage in VGPRs" in the ISA manuals.

use regscope_codeobject::Family;
use regscope_isa::{DataType, MatrixInfo, Modifiers, Role};

use super::builder::Builder;
use crate::ir::{Element, Matrix, MatrixProduct, Operation, Shape};
use crate::lanes::MAX_LANES;
use crate::number::narrow::MiniFloat;
use crate::operand::Row;

impl Builder<'_> {
    pub fn lower_matrix_product(&mut self, info: MatrixInfo) -> Option<()> {
        if info.is_sparse || info.is_scaled || info.m != info.n {
            return None;
        }
        let inputs = [self.get_element(info.a_type, 0)?, self.get_element(info.b_type, 1)?];
        let output = self.get_element(info.d_type, 2)?;
        let rows = [
            self.get_register_row(Role::Src0)?,
            self.get_register_row(Role::Src1)?,
            self.lower_addend()?,
            self.get_register_row(Role::Dst)?,
        ];
        let mut shape = Shape { m: info.m.into(), k: info.k.into(), blocks: 1 };
        let mut matrices = if self.subtarget.family.is_rdna() {
            self.compute_wmma_layout(shape, rows, inputs, output)?
        } else {
            let result_bits = usize::from(self.get_operand(Role::Dst)?.dwords) * 32 * MAX_LANES;
            shape.blocks = result_bits / output.get_bit_width() / (shape.m * shape.m);
            compute_mfma_layout(shape, rows, inputs, output, &self.modifiers)
        };
        if self.get_register_row(Role::Src2).is_none() {
            // C is a constant, so every element is the first one of its lane.
            matrices[2].positions.iter_mut().for_each(|position| *position %= MAX_LANES as u32);
        }
        self.emit(Operation::Matrix(Box::new(MatrixProduct { shape, matrices, clamp: self.modifiers.clamp })));
        Some(())
    }

    /// The element format of the source with index `source`, whose type in the mnemonic is `ty`.
    fn get_element(&self, ty: DataType, source: usize) -> Option<Element> {
        let (fnuz, signed) = (self.subtarget.has_fnuz_floats(), self.modifiers.neg >> source & 1 == 1);
        Some(match ty {
            DataType::F64 => Element::F64,
            DataType::F32 => Element::F32,
            DataType::F16 => Element::F16,
            DataType::BF16 => Element::BF16,
            DataType::FP8 => Element::Mini(MiniFloat::new_fp8(fnuz)),
            DataType::BF8 => Element::Mini(MiniFloat::new_bf8(fnuz)),
            DataType::F8F6F4 => {
                let formats = [
                    MiniFloat::new_fp8(false),
                    MiniFloat::new_bf8(false),
                    MiniFloat::FP6,
                    MiniFloat::BF6,
                    MiniFloat::FP4,
                ];
                Element::Mini(*formats.get(usize::from([self.modifiers.cbsz, self.modifiers.blgp][source]))?)
            }
            DataType::I32 => Element::Integer { bits: 32, signed: true },
            DataType::I8 => Element::Integer { bits: 8, signed: true },
            DataType::IU8 => Element::Integer { bits: 8, signed },
            DataType::IU4 => Element::Integer { bits: 4, signed },
            _ => return None,
        })
    }

    /// The first row of C. A constant is placed in two consecutive temporaries.
    fn lower_addend(&mut self) -> Option<Row> {
        if let Some(first_row) = self.get_register_row(Role::Src2) {
            return Some(first_row);
        }
        let bits = self.get_operand(Role::Src2)?.as_constant()?;
        let [low, high] = [0, 32].map(|shift| self.emit_lane_values(|_| (bits >> shift) as u32));
        debug_assert_eq!(high, low.with_offset(1));
        Some(low)
    }

    fn compute_wmma_layout(
        &self,
        shape: Shape,
        rows: [Row; 4],
        inputs: [Element; 2],
        output: Element,
    ) -> Option<[Matrix; 4]> {
        let is_integer = matches!(output, Element::Integer { .. });
        if !is_integer && (self.modifiers.neg | self.modifiers.abs) != 0 {
            return None;
        }
        let (groups, is_gfx11) = (self.subtarget.wave_size as usize / 16, self.subtarget.family == Family::Rdna3);
        // gfx11 replicates A and B in every 16 lanes. gfx12 distributes K over the lanes, in the same order for A and
        // B.
        let per_lane = if is_gfx11 { shape.k } else { (shape.k / groups).max(32 / inputs[0].get_bit_width()) };
        let locate_input = |index: usize, k: usize| (index + 16 * (k / per_lane), k % per_lane);
        let half = usize::from(self.modifiers.op_sel >> 2 & 1);
        let locate_result = |row: usize, column: usize| match (is_gfx11, groups) {
            (true, _) if output.get_bit_width() == 16 => (column + 16 * (row % groups), row / groups * 2 + half),
            (true, _) => (column + 16 * (row % groups), row / groups),
            (false, 2) => (column + 16 * (row / 8), row % 8),
            (false, _) => (column + 16 * (row / 8) + 32 * (row / 4 % 2), row % 4),
        };
        let matrices = [
            Matrix::new(rows[0], inputs[0], [16, shape.k], locate_input),
            Matrix::new(rows[1], inputs[1], [shape.k, 16], |k, column| locate_input(column, k)),
            Matrix::new(rows[2], output, [16, 16], locate_result),
            Matrix::new(rows[3], output, [16, 16], locate_result),
        ];
        Some(matrices)
    }
}

fn compute_mfma_layout(
    shape: Shape,
    rows: [Row; 4],
    inputs: [Element; 2],
    output: Element,
    modifiers: &Modifiers,
) -> [Matrix; 4] {
    let Shape { m, k, blocks } = shape;
    let is_f64 = matches!(output, Element::F64);
    let per_lane = k * m * blocks / MAX_LANES;
    // The F8F6F4 forms use CBSZ and BLGP as format selectors, and the `f64` forms use BLGP as three negation bits.
    let has_formats = per_lane == 32;
    let (cbsz, abid, blgp) =
        if is_f64 || has_formats { (0, 0, 0) } else { (modifiers.cbsz.min(4), modifiers.abid, modifiers.blgp) };
    let locate_input = |source: usize, block: usize, index: usize, k_index: usize| {
        // Eight registers of 8-bit values are laid out as two halves of K, with four registers each.
        let halves = if has_formats && inputs[source].get_bit_width() == 8 { 2 } else { 1 };
        let (run_length, half, k_index) = (per_lane / halves, k_index / (k / halves), k_index % (k / halves));
        (index + m * (block + blocks * (k_index / run_length)), half * run_length + k_index % run_length)
    };
    let locate_a = |row: usize, k: usize| {
        let ((lane, element_index), run_length) = (locate_input(0, row / m, row % m, k), MAX_LANES >> cbsz);
        ((lane % run_length + run_length * usize::from(abid)) % MAX_LANES, element_index)
    };
    let locate_b = |row: usize, column: usize| {
        let (lane, element_index) = locate_input(1, row / k, column, row % k);
        let lane = match usize::from(blgp) {
            0 => lane,
            half @ (1 | 2) => lane % 32 + 32 * (half - 1),
            3 => (lane + 16) % MAX_LANES,
            quarter => lane % 16 + 16 * (quarter % 4),
        };
        (lane, element_index)
    };
    let height = if is_f64 { 1 } else { 4 };
    let blocks_per_register = MAX_LANES.div_ceil(m * m / height);
    let rows_per_register = MAX_LANES / blocks_per_register / m;
    let locate_result = |row: usize, column: usize| {
        let (block, row) = (row / m, row % m);
        if is_f64 && m == 4 {
            return (column + 4 * block + 16 * row, 0);
        }
        let group =
            row / (height * rows_per_register) + m / (height * rows_per_register) * (block / blocks_per_register);
        (
            column + m * (row / height % rows_per_register + rows_per_register * (block % blocks_per_register)),
            row % height + height * group,
        )
    };
    let mut matrices = [
        Matrix::new(rows[0], inputs[0], [blocks * m, k], locate_a),
        Matrix::new(rows[1], inputs[1], [blocks * k, m], locate_b),
        Matrix::new(rows[2], output, [blocks * m, m], locate_result),
        Matrix::new(rows[3], output, [blocks * m, m], locate_result),
    ];
    for (bit, matrix) in matrices.iter_mut().enumerate().take(3) {
        matrix.negate = is_f64 && modifiers.blgp >> bit & 1 == 1;
    }
    matrices
}
