//! The instruction table. `cargo xtask tables` writes the files in `generated/`; this module defines their types.
//!
//! An [`Entry`] holds an operation's opcode on a set of processors, and its [`Family`]: the [`Form`]s (short, long,
//! DPP, with a scalar base...) that it has on them. A form combines a [`Layout`], which holds the bit positions of the
//! fields, with the [`Operands`] and [`Syntax`], which describe their contents. A shared definition is named after the
//! first operation that uses it.
//!
//! Tables refer to each other by index, never by pointer, so they need no relocations.

#![allow(non_camel_case_types, clippy::upper_case_acronyms)]

mod field;
mod layout;
mod op_infos;
mod slot;

pub use field::Field;
pub use layout::{Encoding, Layout, Words};
pub use slot::{ImageAddress, Operands, Slot, SlotAccess, SlotClass, implicit};

use self::FamilyId as F;
use self::Field::*;
use self::SlotAccess::*;
use self::SlotId::*;
use self::implicit::*;
use self::layout::layout;
use self::slot::{make_operands, make_slot};
use crate::{Generation, Role, Type};

/// A list of at most `N` items, stored inline.
#[derive(Clone, Copy)]
pub struct InlineList<T, const N: usize> {
    items: [T; N],
    len: u8,
}

impl<T: Copy, const N: usize> InlineList<T, N> {
    const fn new(initial_items: &[T], filler: T) -> Self {
        let mut items = [filler; N];
        items.split_at_mut(initial_items.len()).0.copy_from_slice(initial_items);
        Self { items, len: initial_items.len() as u8 }
    }
}

impl<T, const N: usize> std::ops::Deref for InlineList<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.len.into()]
    }
}

#[derive(Clone, Copy)]
pub struct InlineName(InlineList<u8, 47>);

impl InlineName {
    const fn new(name: &str) -> Self {
        Self(InlineList::new(name.as_bytes(), 0))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

/// Bits of [`Entry::processors`]. Each of the other bits represents the processors that share an instruction set.
pub const WAVE32: u64 = 1;
pub const WAVE64: u64 = 2;

pub struct Entry {
    pub op: Op,
    pub processors: u64,
    pub opcode: u16,
    family: FamilyId,
    /// The mnemonic; empty if it equals the operation's name.
    pub alias: InlineName,
}

impl Entry {
    pub fn get_forms(&self) -> &'static [Form] {
        &FAMILIES[self.family as usize]
    }
}

type Family = InlineList<Form, 16>;

#[derive(Clone, Copy)]
pub struct Form {
    /// Added to the entry's opcode.
    pub opcode_offset: u16,
    layout: LayoutId,
    operands: OperandsId,
    syntax: SyntaxId,
}

impl Form {
    #[inline]
    pub fn get_layout(&self) -> &'static Layout {
        &LAYOUTS[self.layout as usize]
    }

    #[inline]
    pub fn get_operands(&self) -> &'static Operands {
        &OPERANDS[self.operands as usize]
    }

    #[inline]
    pub fn iter_slots(&self) -> impl Iterator<Item = &'static Slot> + Clone + use<> {
        self.get_operands().slots.iter().map(|&id| &SLOTS[id as usize])
    }

    #[inline]
    pub fn get_syntax(&self) -> &'static Syntax {
        &SYNTAXES[self.syntax as usize]
    }
}

/// The suffix that LLVM appends to a mnemonic to identify its encoding.
#[derive(Clone, Copy)]
pub enum Suffix {
    Bare,
    E32,
    E64,
    Dpp,
    E64Dpp,
    Sdwa,
}

pub struct Syntax {
    pub suffix: Suffix,
    /// For each of [`Field::PER_SOURCE`], the bits that this form has.
    pub per_source: [u8; 5],
    /// In print order.
    pub modifiers: InlineList<Field, 15>,
    /// `modifiers` as a bit set, indexed by field.
    present: u128,
}

impl Syntax {
    #[inline]
    pub fn has_field(&self, field: Field) -> bool {
        self.present >> field as u8 & 1 == 1
    }
}

const fn make_syntax(suffix: Suffix, per_source: [u8; 5], modifiers: &[Field]) -> Syntax {
    let (mut present, mut rest) = (0, modifiers);
    while let [field, tail @ ..] = rest {
        present |= 1 << *field as u8;
        rest = tail;
    }
    Syntax { suffix, per_source, modifiers: InlineList::new(modifiers, Absent), present }
}

/// Defines an array, and an enum that names its indices.
macro_rules! table {
    ($id:ident, $array:ident: $item:ty; $($name:ident = $value:expr,)*) => {
        #[derive(Clone, Copy)]
        pub enum $id { $($name),* }

        static $array: [$item; [$($id::$name),*].len()] = [$($value),*];
    };
}

/// Forms, each as: opcode offset, layout, operands, syntax.
macro_rules! family {
    ($($offset:literal $layout:ident $operands:ident $syntax:ident),*) => {
        make_family(&[$(Form {
            opcode_offset: $offset,
            layout: LayoutId::$layout,
            operands: OperandsId::$operands,
            syntax: SyntaxId::$syntax,
        }),*])
    };
}

const fn make_family(forms: &[Form]) -> Family {
    InlineList::new(forms, forms[0])
}

/// Operations with their entries, each as: processors, opcode, family, and the mnemonic if it is not the name.
macro_rules! instructions {
    ($($op:ident: $($processors:ident $opcode:literal $family:ident $($alias:literal)?),*;)*) => {
        /// An operation, whatever its generation, mnemonic or encoding. Names are those of LLVM's
        /// pseudo-instructions, which mostly follow gfx9.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($op),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];
        }

        const NAMES: &str = concat!($(stringify!($op)),*);
        static NAME_STARTS: [u16; Op::ALL.len() + 1] = compute_prefix_sums([0, $(stringify!($op).len() as u16),*]);

        pub static INSTRUCTIONS: &[Entry] = &[$($(Entry {
            op: Op::$op,
            processors: $processors,
            opcode: $opcode,
            family: F::$family,
            alias: InlineName::new(concat!($($alias)?)),
        },)*)*];
    };
}

impl Op {
    /// The name of the variant, such as `V_ADD_F32`.
    #[inline]
    pub fn get_name(self) -> &'static str {
        &NAMES[NAME_STARTS[self as usize].into()..NAME_STARTS[self as usize + 1].into()]
    }
}

const fn compute_prefix_sums<const N: usize>(mut numbers: [u16; N]) -> [u16; N] {
    let mut index = 1;
    while index < N {
        numbers[index] += numbers[index - 1];
        index += 1;
    }
    numbers
}

include!("generated/processors.rs");
include!("generated/layouts.rs");
include!("generated/slots.rs");
include!("generated/operands.rs");
include!("generated/syntaxes.rs");
include!("generated/families.rs");
include!("generated/instructions.rs");
