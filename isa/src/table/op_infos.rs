//! The [`OpInfo`] of each operation. Operations with equal properties share one entry.

use crate::AddressSpace::*;
use crate::DataType::*;
use crate::MemoryKind::*;
use crate::Op::*;
use crate::OpClass::*;
use crate::{AccessShape, BitwiseInfo, ExecUpdate, Half, MatrixInfo, MemoryInfo, Op, OpInfo, WaitCounter};

/// Each distinct `OpInfo`, followed by the operations that have it.
macro_rules! op_infos {
    ($($info:expr => $($op:ident)+;)*) => {
        static OP_INFOS: &[OpInfo] = &[$($info),*];
        static INFO_INDICES: [u16; Op::ALL.len()] = invert_groups(&[$(&[$($op),+]),*]);
    };
}

impl Op {
    #[inline]
    pub fn get_info(self) -> &'static OpInfo {
        &OP_INFOS[usize::from(INFO_INDICES[self as usize])]
    }
}

/// For each operation, the index of the group that contains it.
const fn invert_groups(groups: &[&[Op]]) -> [u16; Op::ALL.len()] {
    let (mut indices, mut group_index, mut op_count) = ([0; Op::ALL.len()], 0, 0);
    while group_index < groups.len() {
        let mut ops = groups[group_index];
        op_count += ops.len();
        while let [op, rest @ ..] = ops {
            indices[*op as usize] = group_index as u16;
            ops = rest;
        }
        group_index += 1;
    }
    assert!(op_count == Op::ALL.len(), "every operation must be in exactly one group");
    indices
}

include!("generated/op_infos.rs");
