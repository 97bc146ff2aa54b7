//! The slots that can hold a mask: the scalar registers, followed by the VGPR lanes to which masks are spilled.

use regscope_isa::scalar;

pub type Slot = u8;

pub const SLOT_COUNT: usize = 256;
pub const FIRST_SPILL_SLOT: usize = scalar::COUNT;
pub const EXEC: Slot = scalar::EXEC as Slot;
const SLOTS_PER_WORD: usize = u64::BITS as usize;

/// A bit set of slots.
pub type SlotSet = [u64; SLOT_COUNT / SLOTS_PER_WORD];

/// Concatenates the bit sets of the scalar registers and of the spill slots.
#[inline]
pub fn make_slot_set(scalars: u128, spill_slots: u128) -> SlotSet {
    [scalars as u64, (scalars >> 64) as u64, spill_slots as u64, (spill_slots >> 64) as u64]
}

/// The slot of bit `bit_index` in word `word` of a [`SlotSet`].
#[inline]
pub fn get_slot(word: usize, bit_index: u32) -> usize {
    SLOTS_PER_WORD * word + bit_index as usize
}

/// The word of a [`SlotSet`] that contains `slot`, and the bits of `slot` in it.
/// With `is_pair`, the bits include the next slot.
#[inline]
pub fn locate_slot(slot: Slot, is_pair: bool) -> (usize, u64) {
    debug_assert!(
        !is_pair || usize::from(slot) % SLOTS_PER_WORD < SLOTS_PER_WORD - 1,
        "the pair at slot {slot} spans two words"
    );
    let bits = if is_pair { 0b11 } else { 0b1 };
    (usize::from(slot) / SLOTS_PER_WORD, bits << (usize::from(slot) % SLOTS_PER_WORD))
}

/// Whether two slots hold the same half of a wave64 mask. One half contains no information about the other's lanes.
#[inline]
pub fn is_same_half(first: Slot, second: Slot) -> bool {
    first % 2 == second % 2
}

/// The slots in which the lane's bit is known. No slot is known to be both 0 and 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KnownBits {
    /// Indexed by the bit's value.
    slots_by_value: [SlotSet; 2],
}

impl KnownBits {
    /// The state at kernel entry: the lane is active, and nothing else is known.
    pub fn new_active() -> Self {
        let (mut known, (word, bits)) = (Self::default(), locate_slot(EXEC, true));
        known.insert_bits(word, bits, true);
        known
    }

    /// Intersects this state with `other`, and returns whether it changed.
    #[inline]
    pub fn meet_with(&mut self, other: &KnownBits) -> bool {
        let mut removed = 0;
        for (word, other_word) in
            self.slots_by_value.as_flattened_mut().iter_mut().zip(other.slots_by_value.as_flattened())
        {
            removed |= *word & !other_word;
            *word &= other_word;
        }
        removed != 0
    }

    /// The value of the slots `bits` of `word`, if all of them are known to have the same one.
    #[inline]
    pub(super) fn get_value(&self, word: usize, bits: u64) -> Option<bool> {
        [false, true].into_iter().find(|&value| self.slots_by_value[usize::from(value)][word] & bits == bits)
    }

    #[inline]
    pub(super) fn insert_bits(&mut self, word: usize, bits: u64, value: bool) {
        debug_assert_eq!(self.slots_by_value[usize::from(!value)][word] & bits, 0, "a slot has both values");
        self.slots_by_value[usize::from(value)][word] |= bits;
    }

    #[inline]
    pub(super) fn remove_bits(&mut self, word: usize, bits: u64) {
        for slots in &mut self.slots_by_value {
            slots[word] &= !bits;
        }
    }
}
