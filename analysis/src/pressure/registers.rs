//! Register sets, as bit sets of 64-bit words.
//!
//! Two words hold the SGPRs, one bit each. The VGPRs and then the AGPRs follow, with one bit per 16-bit half, since an
//! instruction may write one half and preserve the other. A kernel's sets are only as wide as its register count
//! requires.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use regscope_isa::{Generation, Half, Register, RegisterFile, scalar};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::indices::TypedIndex;

/// The number of VGPRs that an operand field can encode, and of AGPRs.
pub const BANK_SIZE: u16 = 256;
/// gfx1250 has four banks of VGPRs.
pub const MAX_VGPRS: u16 = 4 * BANK_SIZE;

pub const SCALAR_WORDS: usize = 2;
/// The minimum width of a set: the SGPRs and 64 VGPRs, which are enough for most kernels.
pub const COMMON_WORDS: usize = 4;
const VECTORS_PER_WORD: usize = 32;
/// gfx1250 has no AGPRs, and uses these words and the following ones for VGPRs.
const FIRST_AGPR_WORD: usize = SCALAR_WORDS + BANK_SIZE as usize / VECTORS_PER_WORD;
pub const MAX_WORDS: usize = SCALAR_WORDS + MAX_VGPRS as usize / VECTORS_PER_WORD;
const LOW_HALVES: u64 = 0x5555_5555_5555_5555;

/// VCC is the last scalar register that counts as SGPRs.
pub const SGPR_END: u16 = scalar::TTMP0;

/// Calls `visit` with the index of each word that contains some of `indices` of `file`, and their bits in that word.
#[inline(always)]
pub fn for_each_word(file: RegisterFile, indices: Range<u16>, half: Option<Half>, mut visit: impl FnMut(usize, u64)) {
    let (first_word, bits_per_register, end) = match file {
        RegisterFile::Scalar => (0, 1, indices.end.min(SGPR_END)),
        RegisterFile::Vector => (SCALAR_WORDS, 2, indices.end.min(MAX_VGPRS)),
        RegisterFile::Accumulator => (FIRST_AGPR_WORD, 2, indices.end.min(BANK_SIZE)),
    };
    let halves = half.map_or(u64::MAX, |half| LOW_HALVES << (half == Half::High) as u32);
    let (mut bit, end) = (usize::from(indices.start) * bits_per_register, usize::from(end) * bits_per_register);
    while bit < end {
        let count = (end - bit).min(64 - bit % 64);
        visit(first_word + bit / 64, u64::MAX >> (64 - count) << (bit % 64) & halves);
        bit += count;
    }
}

pub fn insert_registers(set: &mut [u64], file: RegisterFile, indices: Range<u16>) {
    for_each_word(file, indices, None, |word, bits| set[word] |= bits);
}

/// The word index and bits of a single `register`.
pub fn locate_register(register: Register) -> (usize, u64) {
    debug_assert_eq!(register.count, 1);
    let mut position = (0, 0);
    for_each_word(register.file, register.get_indices(), register.half, |word, bits| position = (word, bits));
    position
}

/// Whether any part of `register` is in `set`.
pub fn has_register(set: &[u64], register: Register) -> bool {
    has_any_bit(set, locate_register(register))
}

/// Like [`has_register`], for a result of [`locate_register`].
#[inline]
pub fn has_any_bit(set: &[u64], (word, bits): (usize, u64)) -> bool {
    set.get(word).is_some_and(|word| word & bits != 0)
}

/// Adds `other` to `set`, and returns whether `set` changed.
#[inline]
pub fn union_into(set: &mut [u64], other: &[u64]) -> bool {
    let mut added = 0;
    for (word, other) in set.iter_mut().zip(other) {
        added |= other & !*word;
        *word |= other;
    }
    added != 0
}

/// The register count of each register file. A register counts if either of its halves is live.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RegisterCounts {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
}

/// One more than the highest index of each vector register file; zero for a file that is not used.
#[derive(Debug, Clone, Copy, Default)]
pub struct VectorRegisterEnds {
    pub vgprs: u16,
    pub agprs: u16,
}

impl VectorRegisterEnds {
    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self { vgprs: self.vgprs.max(other.vgprs), agprs: self.agprs.max(other.agprs) }
    }
}

#[inline]
pub fn get_addressable_vgprs(generation: Generation) -> u16 {
    if generation == Generation::Gfx1250 { MAX_VGPRS } else { BANK_SIZE }
}

/// The width of a kernel's register sets, and whether they contain AGPRs.
#[derive(Debug, Clone, Copy)]
pub struct SetLayout {
    pub word_count: usize,
    has_agprs: bool,
}

impl SetLayout {
    /// A layout that is wide enough for `vgprs` VGPRs and `agprs` AGPRs.
    pub fn new(vgprs: u32, agprs: u32) -> Self {
        let count_words =
            |count: u32, maximum: u16| (count.clamp(1, maximum.into()) as usize).div_ceil(VECTORS_PER_WORD);
        let word_count = if agprs > 0 {
            FIRST_AGPR_WORD + count_words(agprs, BANK_SIZE)
        } else {
            SCALAR_WORDS + count_words(vgprs, MAX_VGPRS)
        };
        Self { word_count: word_count.max(COMMON_WORDS), has_agprs: agprs > 0 }
    }

    fn get_vgpr_word_end(self) -> usize {
        if self.has_agprs { self.word_count.min(FIRST_AGPR_WORD) } else { self.word_count }
    }

    #[inline]
    pub fn count_registers(self, set: &[u64]) -> RegisterCounts {
        let count_whole_registers =
            |words: &[u64]| words.iter().map(|word| ((word | word >> 1) & LOW_HALVES).count_ones()).sum();
        RegisterCounts {
            sgprs: set[0].count_ones() + set[1].count_ones(),
            vgprs: count_whole_registers(&set[SCALAR_WORDS..self.get_vgpr_word_end()]),
            agprs: count_whole_registers(&set[self.get_vgpr_word_end()..self.word_count]),
        }
    }

    /// The registers of which at least one half is in `set`.
    pub fn iter_registers(self, set: &[u64]) -> impl Iterator<Item = Register> {
        let iter_file = |file, count: usize| (0..count as u16).map(move |index| Register::new(file, index, 1));
        iter_file(RegisterFile::Scalar, SGPR_END.into())
            .chain(iter_file(RegisterFile::Vector, (self.get_vgpr_word_end() - SCALAR_WORDS) * VECTORS_PER_WORD))
            .chain(iter_file(
                RegisterFile::Accumulator,
                (self.word_count - self.get_vgpr_word_end()) * VECTORS_PER_WORD,
            ))
            .filter(|&register| has_register(set, register))
    }
}

/// One register set per block, lane group or step.
pub struct RegisterSets<I> {
    words: Vec<u64>,
    width: usize,
    index_type: PhantomData<fn(I)>,
}

impl<I> RegisterSets<I> {
    pub fn new(count: usize, layout: SetLayout) -> Self {
        Self { words: vec![0; count * layout.word_count], width: layout.word_count, index_type: PhantomData }
    }
}

impl<I: TypedIndex> Index<I> for RegisterSets<I> {
    type Output = [u64];

    #[inline]
    fn index(&self, index: I) -> &[u64] {
        &self.words[index.to_usize() * self.width..][..self.width]
    }
}

impl<I: TypedIndex> IndexMut<I> for RegisterSets<I> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut [u64] {
        &mut self.words[index.to_usize() * self.width..][..self.width]
    }
}
