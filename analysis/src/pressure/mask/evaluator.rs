//! Symbolic evaluation of one block's mask operations, for one lane.
//!
//! Within a block, each unknown bit is a symbol. At the end of the block, a case split on the symbol in EXEC also
//! determines every other slot that holds the same symbol: after `s_and_saveexec` and `s_xor`, a lane that is inactive
//! is known to be in the saved mask. Symbols do not outlive their block; only [`KnownBits`] flow along edges.
//!
//! Invariant: a slot is known, or symbolic, or neither. `values` is valid only for the symbolic slots.

use super::bit::{Symbol, SymbolicBit};
use super::op::{MaskOp, Output, Source};
use super::slots::{EXEC, KnownBits, SLOT_COUNT, Slot, SlotSet, get_slot, locate_slot};

pub struct MaskEvaluator {
    known: KnownBits,
    symbolic_slots: SlotSet,
    values: [SymbolicBit; SLOT_COUNT],
    last_symbol: Symbol,
    is_wave64: bool,
}

impl MaskEvaluator {
    pub fn new(is_wave64: bool) -> Self {
        Self {
            known: KnownBits::default(),
            symbolic_slots: [0; _],
            values: [SymbolicBit::from_constant(false); _],
            last_symbol: Symbol::ZERO,
            is_wave64,
        }
    }

    pub fn begin_block(&mut self, known: &KnownBits) {
        (self.known, self.symbolic_slots, self.last_symbol) = (*known, [0; _], Symbol::ZERO);
    }

    /// Calls `visit` with each possible state at the end of the block: whether the lane is active, and the known bits.
    #[inline]
    pub fn visit_exit_states(&mut self, mut visit: impl FnMut(bool, &KnownBits)) {
        let exec = self.read_source(Source::Slot(EXEC), self.is_wave64);
        let split_states;
        // Indexed by the lane's bit of EXEC. A single call of `visit` below keeps its inlined code small.
        let mut states = [None; 2];
        if exec.is_constant() {
            states[usize::from(exec.is_negated())] = Some(&self.known);
        } else {
            split_states = self.split_on_bit(exec);
            states = split_states.each_ref().map(Some);
        }
        for (is_active, known) in [false, true].into_iter().zip(states) {
            if let Some(known) = known {
                visit(is_active, known);
            }
        }
    }

    #[inline]
    pub(super) fn invalidate_slots(&mut self, slots: SlotSet) {
        for (word, bits) in slots.into_iter().enumerate() {
            self.clear_bits(word, bits);
        }
    }

    #[inline]
    pub(super) fn apply_op(&mut self, op: &MaskOp) {
        let (a, b) = (self.read_source(op.sources[0], op.is_pair), self.read_source(op.sources[1], op.is_pair));
        let has_two_symbols = !a.is_constant() && !b.is_constant() && a.get_symbol() != b.get_symbol();
        let result = if has_two_symbols {
            self.create_unknown_bit()
        } else {
            // A function of one symbol is a constant, the symbol or its negation. Its two cases show which.
            let evaluate_with = |value| op.truth_table.evaluate_bits(a.evaluate_with(value), b.evaluate_with(value));
            let (if_zero, if_one) = (evaluate_with(false), evaluate_with(true));
            let symbol = if if_zero == if_one { Symbol::ZERO } else { a.get_symbol().max(b.get_symbol()) };
            SymbolicBit::new(symbol, if_zero)
        };
        match op.output {
            Output::None => {}
            Output::Result(slot) => self.write_slot(slot, op.is_pair, result),
            Output::OldExec(slot) => self.write_slot(slot, op.is_pair, b),
        }
        if op.sets_exec {
            self.write_slot(EXEC, op.is_pair, result);
        }
    }

    /// The known bits if `condition` is 0, and if it is 1.
    fn split_on_bit(&self, condition: SymbolicBit) -> [KnownBits; 2] {
        let [mut if_zero, mut if_one] = [self.known; 2];
        for (word, mut remaining) in self.symbolic_slots.into_iter().enumerate() {
            while remaining != 0 {
                let bit_index = remaining.trailing_zeros();
                let (bit, value) = (1 << bit_index, self.values[get_slot(word, bit_index)]);
                remaining &= !bit;
                if value.get_symbol() == condition.get_symbol() {
                    let is_opposite = value.is_negated() != condition.is_negated();
                    if_zero.insert_bits(word, bit, is_opposite);
                    if_one.insert_bits(word, bit, !is_opposite);
                }
            }
        }
        [if_zero, if_one]
    }

    fn create_unknown_bit(&mut self) -> SymbolicBit {
        self.last_symbol = self.last_symbol.to_next();
        SymbolicBit::new(self.last_symbol, false)
    }

    /// Reading a slot that is neither known nor symbolic assigns it a new symbol, so that later reads are equal.
    #[inline(always)]
    fn read_source(&mut self, source: Source, is_pair: bool) -> SymbolicBit {
        let slot = match source {
            Source::Constant(value) => return SymbolicBit::from_constant(value),
            Source::Unknown => return self.create_unknown_bit(),
            Source::Slot(slot) => slot,
        };
        let (word, bits) = locate_slot(slot, is_pair);
        if let Some(value) = self.known.get_value(word, bits) {
            return SymbolicBit::from_constant(value);
        }
        let (first, last) = (usize::from(slot), usize::from(slot) + usize::from(is_pair));
        if self.symbolic_slots[word] & bits == bits && self.values[first] == self.values[last] {
            return self.values[first];
        }
        let value = self.create_unknown_bit();
        self.write_slot(slot, is_pair, value);
        value
    }

    #[inline]
    fn write_slot(&mut self, slot: Slot, is_pair: bool, value: SymbolicBit) {
        let (word, bits) = locate_slot(slot, is_pair);
        self.clear_bits(word, bits);
        if value.is_constant() {
            self.known.insert_bits(word, bits, value.is_negated());
        } else {
            self.symbolic_slots[word] |= bits;
            self.values[usize::from(slot)] = value;
            self.values[usize::from(slot) + usize::from(is_pair)] = value;
        }
    }

    #[inline]
    fn clear_bits(&mut self, word: usize, bits: u64) {
        self.known.remove_bits(word, bits);
        self.symbolic_slots[word] &= !bits;
    }
}
