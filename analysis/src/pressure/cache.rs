//! A cache of instruction effects, keyed by instruction bits, so that each distinct instruction is decoded once.
//!
//! Invariant: an entry's key, together with its effect's `addressing_before`, determines the effect.

use regscope_isa::{AccessDirection, Decoder, Register};

use super::cache_key::{Key, is_long_key, make_key, make_short_key, predict_size, read_leading_words};
use super::effect::{AddressingMode, Effect, WordAccess};
use super::indices::{IndexVec, define_index};
use super::registers;

/// The hash table grows with the size of the analysed code.
const MIN_ENTRIES: usize = 1 << 12;
const MAX_ENTRIES: usize = 1 << 16;
/// A cache is cleared between kernels if it has more effects than this.
const MAX_EFFECTS: usize = 1 << 16;
/// 2^64 divided by the golden ratio, for Fibonacci hashing.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

define_index!(pub EffectId);

/// The instruction's size shares a word with the ID, so that four entries fit in a cache line.
#[derive(Clone, Copy)]
struct Entry {
    key: Key,
    /// Zero if the entry is unused, since no instruction has size zero.
    size_and_id: u32,
}

impl Entry {
    const UNUSED: Self = Self { key: [0; _], size_and_id: 0 };
    const SIZE_SHIFT: u32 = 27;
    const ID_MASK: u32 = (1 << Self::SIZE_SHIFT) - 1;

    #[inline]
    fn new(key: Key, size: usize, id: EffectId) -> Self {
        debug_assert!(id.0 <= Self::ID_MASK && (1..1 << (u32::BITS - Self::SIZE_SHIFT)).contains(&size));
        Self { key, size_and_id: (size as u32) << Self::SIZE_SHIFT | id.0 }
    }

    #[inline]
    fn is_used(self) -> bool {
        self.size_and_id != 0
    }

    #[inline]
    fn get_id(self) -> EffectId {
        EffectId(self.size_and_id & Self::ID_MASK)
    }

    #[inline]
    fn get_size(self) -> usize {
        (self.size_and_id >> Self::SIZE_SHIFT) as usize
    }
}

pub struct EffectCache {
    pub decoder: Decoder,
    /// The total code size of the kernels analysed since the cache left the pool.
    pub code_bytes: usize,
    /// A direct-mapped table: a new entry replaces the one at its index. The length is a power of two.
    table: Vec<Entry>,
    /// Whether any key has three words. Most instruction sets have none, and skip the second lookup.
    has_long_keys: bool,
    effects: IndexVec<EffectId, Effect>,
    extra_accesses: Vec<WordAccess>,
}

impl EffectCache {
    pub fn new(decoder: Decoder) -> Self {
        Self {
            decoder,
            code_bytes: 0,
            table: vec![Entry::UNUSED; MIN_ENTRIES],
            has_long_keys: false,
            effects: IndexVec::default(),
            extra_accesses: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.table.fill(Entry::UNUSED);
        self.has_long_keys = false;
        self.effects.clear();
        self.extra_accesses.clear();
    }

    /// Grows the table for a kernel of `code_bytes` bytes. May invalidate existing [`EffectId`]s.
    pub fn reserve_for_kernel(&mut self, code_bytes: usize) {
        if self.effects.len() > MAX_EFFECTS {
            self.clear();
        }
        self.code_bytes += code_bytes;
        let entry_count = (2 * self.effects.len() + code_bytes / 8).next_power_of_two().min(MAX_ENTRIES);
        if entry_count > self.table.len() {
            let old_table = std::mem::replace(&mut self.table, vec![Entry::UNUSED; entry_count]);
            for entry in old_table.into_iter().filter(|entry| entry.is_used()) {
                let index = self.get_table_index(entry.key, self.get(entry.get_id()).addressing_before);
                self.table[index] = entry;
            }
        }
    }

    #[inline]
    pub fn get(&self, id: EffectId) -> &Effect {
        &self.effects[id]
    }

    #[inline]
    pub fn for_each_access(&self, effect: &Effect, visit: impl FnMut(WordAccess)) {
        effect.for_each_access(&self.extra_accesses, visit);
    }

    /// Whether `effect` accesses any part of the single `register` in `direction`.
    #[inline]
    pub fn has_access(&self, effect: &Effect, direction: AccessDirection, register: Register) -> bool {
        let ((word, bits), mut accessed_bits) = (registers::locate_register(register), 0);
        self.for_each_access(effect, |access| {
            if access.word == word {
                accessed_bits = if direction == AccessDirection::Read { access.reads } else { access.writes };
            }
        });
        accessed_bits & bits != 0
    }

    /// The effect and the size of the instruction at the start of `code`.
    #[inline]
    pub fn intern_instruction(&mut self, code: &[u8], addressing: AddressingMode) -> (EffectId, usize) {
        let predicted_size = predict_size(code);
        let (id, size) = self.look_up_effect(code, addressing);
        // Using the predicted size lets the next lookup start before this one's load completes.
        (id, if std::hint::black_box(size) == predicted_size { predicted_size } else { handle_misprediction(size) })
    }

    /// Adds a variant of the effect `id`, such as [`Effect::to_opaque_call`].
    pub fn add_variant(
        &mut self,
        id: EffectId,
        create_variant: fn(&Effect, &mut Vec<WordAccess>) -> Effect,
    ) -> EffectId {
        let effect = create_variant(&self.effects[id], &mut self.extra_accesses);
        self.effects.push(effect)
    }

    #[inline]
    fn look_up_effect(&mut self, code: &[u8], addressing: AddressingMode) -> (EffectId, usize) {
        let words = read_leading_words(code);
        if let Some(words) = words {
            for key in [make_short_key(words), words] {
                let entry = self.table[self.get_table_index(key, addressing)];
                if entry.key == key && entry.is_used() && self.get(entry.get_id()).addressing_before == addressing {
                    return (entry.get_id(), entry.get_size());
                }
                if !self.has_long_keys {
                    break;
                }
            }
        }
        self.decode_and_insert(code, words, addressing)
    }

    #[inline(never)]
    fn decode_and_insert(&mut self, code: &[u8], words: Option<Key>, addressing: AddressingMode) -> (EffectId, usize) {
        self.prefetch_next_entry(code, addressing);
        let instruction = self.decoder.decode_instruction(code);
        // The effect is filled in place: copying a record that was just written causes a store-forwarding stall.
        let id = self.effects.push(Effect::new_undecoded(addressing, &self.extra_accesses));
        let Some(instruction) = &instruction else { return (id, size_of::<u32>()) };
        self.effects[id].fill_from_instruction(instruction, &mut self.extra_accesses);
        let size = instruction.get_size();
        if let Some(key) = words.and_then(|words| make_key(instruction, words)) {
            let index = self.get_table_index(key, addressing);
            self.has_long_keys |= is_long_key(key);
            self.table[index] = Entry::new(key, size, id);
        }
        (id, size)
    }

    /// Prefetches the next instruction's entry while the current instruction is decoded.
    #[inline]
    fn prefetch_next_entry(&self, code: &[u8], addressing: AddressingMode) {
        if let Some(words) = code.get(predict_size(code)..).and_then(read_leading_words) {
            std::hint::black_box(self.table[self.get_table_index(make_short_key(words), addressing)].size_and_id);
        }
    }

    #[inline]
    fn get_table_index(&self, [first, second, third]: Key, addressing: AddressingMode) -> usize {
        debug_assert!(self.table.len().is_power_of_two());
        let bits = u64::from(first) << 32 | u64::from(second ^ third.rotate_left(13) ^ u32::from(addressing.banks.0));
        let hash = (bits ^ bits >> 29).wrapping_mul(HASH_MULTIPLIER) >> (u64::BITS - MAX_ENTRIES.ilog2());
        hash as usize & (self.table.len() - 1)
    }
}

/// Opaque to the optimizer, which would otherwise replace the branch on the predicted size with `size` itself.
#[cold]
#[inline(never)]
fn handle_misprediction(size: usize) -> usize {
    std::hint::black_box(size)
}
