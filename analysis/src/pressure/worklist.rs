//! A worklist of blocks that pops them in program order or its reverse, in which most data-flow problems converge in
//! one pass.

use super::indices::{BlockIndex, TypedIndex};

const BLOCKS_PER_WORD: usize = u64::BITS as usize;

pub struct Worklist {
    /// A bit set of blocks.
    words: Vec<u64>,
    /// Every word outside `lowest..end` is zero.
    lowest: usize,
    end: usize,
}

impl Worklist {
    pub fn new(block_count: usize) -> Self {
        Self { words: vec![0; block_count.div_ceil(BLOCKS_PER_WORD)], lowest: usize::MAX, end: 0 }
    }

    #[inline]
    pub fn push(&mut self, block: BlockIndex) {
        let (word, bit) = (block.to_usize() / BLOCKS_PER_WORD, block.to_usize() % BLOCKS_PER_WORD);
        self.words[word] |= 1 << bit;
        self.lowest = self.lowest.min(word);
        self.end = self.end.max(word + 1);
    }

    #[inline]
    pub fn pop_lowest(&mut self) -> Option<BlockIndex> {
        self.lowest = (self.lowest..self.end).find(|&word| self.words[word] != 0)?;
        Some(self.remove_bit(self.lowest, self.words[self.lowest].trailing_zeros()))
    }

    #[inline]
    pub fn pop_highest(&mut self) -> Option<BlockIndex> {
        let word = (self.lowest..self.end).rfind(|&word| self.words[word] != 0)?;
        self.end = word + 1;
        Some(self.remove_bit(word, self.words[word].ilog2()))
    }

    fn remove_bit(&mut self, word: usize, bit: u32) -> BlockIndex {
        self.words[word] &= !(1 << bit);
        BlockIndex::from_usize(BLOCKS_PER_WORD * word + bit as usize)
    }
}
