//! Lookup table from instruction bits to the matching forms of one instruction set.
//!
//! The nine most significant bits of the first word determine the encoding, and select a bucket. Within a bucket, the
//! longest run of bits that all its forms fix is their opcode, and selects a short candidate list. Forms that share an
//! opcode differ in bits that one of them sets (`offen`, `saddr` = off, `src0` = DPP), so each list is sorted by
//! descending population count of the pattern.

use std::cmp::Reverse;

use crate::Op;
use crate::table::{Entry, Form};

const BUCKET_SHIFT: u32 = 23;
const BUCKET_COUNT: usize = 1 << (32 - BUCKET_SHIFT);
const MAX_KEY_BITS: u32 = 10;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub mask: u128,
    pub pattern: u128,
    pub row: Row,
}

/// An operation in one of its forms. It holds copies of the fields that decoding reads, which saves two dependent
/// loads.
#[derive(Clone, Copy)]
pub struct Row {
    pub op: Op,
    pub form: Form,
    /// Index into [`crate::table::INSTRUCTIONS`].
    pub entry_index: u16,
}

impl Candidate {
    pub fn new(entry_index: u16, entry: &Entry, form: Form) -> Self {
        let (mask, pattern) = form.get_layout().get_fixed_bits(entry.opcode + form.opcode_offset);
        Self { mask, pattern, row: Row { op: entry.op, form, entry_index } }
    }

    /// Indices of the buckets that contain this candidate: more than one if an operand field overlaps the bucket bits.
    fn iter_bucket_indices(&self) -> impl Iterator<Item = usize> + use<> {
        let get_bucket_bits = |bits: u128| (bits as u32 >> BUCKET_SHIFT) as usize;
        let (free, fixed) = (get_bucket_bits(!self.mask), get_bucket_bits(self.pattern));
        std::iter::successors(Some(free), move |&subset| Some(subset.checked_sub(1)? & free))
            .map(move |bits| fixed | bits)
    }
}

#[derive(Clone, Copy, Default)]
struct Bucket {
    first_list_index: u32,
    shift: u32,
    key_mask: u32,
}

impl Bucket {
    fn get_list_index(&self, word: u32) -> usize {
        (self.first_list_index + (word >> self.shift & self.key_mask)) as usize
    }
}

pub struct FormIndex {
    buckets: Box<[Bucket; BUCKET_COUNT]>,
    /// The start index of each list in `candidates`, followed by the end index of the last list.
    list_starts: Vec<u32>,
    candidates: Vec<Candidate>,
}

impl FormIndex {
    pub fn new(all_candidates: &[Candidate]) -> Self {
        let mut common_masks = [None; BUCKET_COUNT];
        for candidate in all_candidates {
            for bucket in candidate.iter_bucket_indices() {
                *common_masks[bucket].get_or_insert((1 << BUCKET_SHIFT) - 1) &= candidate.mask as u32;
            }
        }
        let mut list_count = 0;
        let buckets = common_masks.map(|common_masks| {
            let (shift, width) = find_longest_run(common_masks.unwrap_or(0));
            let bucket = Bucket { first_list_index: list_count, shift, key_mask: (1 << width) - 1 };
            list_count += 1 << width;
            bucket
        });

        // Counting sort: `starts[list]` is first the end of the list, and is decremented to its start as the list is
        // filled.
        let iter_list_indices = |candidate: &Candidate| {
            let (word, buckets) = (candidate.pattern as u32, &buckets);
            candidate.iter_bucket_indices().map(move |bucket| buckets[bucket].get_list_index(word))
        };
        let mut starts = vec![0; list_count as usize + 1];
        all_candidates.iter().flat_map(iter_list_indices).for_each(|list| starts[list] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut candidates = all_candidates.first().map_or(Vec::new(), |&filler| vec![filler; total as usize]);
        for candidate in all_candidates.iter().rev() {
            for list in iter_list_indices(candidate) {
                starts[list] -= 1;
                candidates[starts[list] as usize] = *candidate;
            }
        }
        for list in starts.windows(2) {
            candidates[list[0] as usize..list[1] as usize]
                .sort_by_key(|candidate| Reverse(candidate.pattern.count_ones()));
        }
        Self { buckets: Box::new(buckets), list_starts: starts, candidates }
    }

    pub fn get_candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// The candidates whose fixed bits match `bits`, the most specific first.
    #[inline]
    pub fn find_matches(&self, bits: u128) -> impl Iterator<Item = &Candidate> {
        let word = bits as u32;
        let list = self.buckets[(word >> BUCKET_SHIFT) as usize].get_list_index(word);
        let candidates = &self.candidates[self.list_starts[list] as usize..self.list_starts[list + 1] as usize];
        candidates.iter().filter(move |candidate| bits & candidate.mask == candidate.pattern)
    }
}

/// The start bit and width of the longest run of ones in `bits`. The width is at most [`MAX_KEY_BITS`].
fn find_longest_run(bits: u32) -> (u32, u32) {
    let runs = (0..BUCKET_SHIFT).map(|start| (start, (bits >> start).trailing_ones().min(MAX_KEY_BITS)));
    runs.max_by_key(|&(_, width)| width).unwrap_or_default()
}
