//! Lifts a function of one lane's values to a step over a whole wave.
//!
//! The closure's argument and result types determine how many rows it reads and writes; a `bool` is the lane's bit of a
//! mask. The loop includes inactive lanes and has a run-time trip count, the form that LLVM vectorizes best.

use crate::ir::VectorOperands;
use crate::lanes::{MAX_LANES, get_lane_extent};
use crate::step::Step;
use crate::wave::Wave;

/// Each lane's bit in the low word of a mask, and in the high word.
const LANE_BITS: [[u32; MAX_LANES]; 2] = {
    let (mut bits, mut lane) = ([[0; MAX_LANES]; 2], 0);
    while lane < MAX_LANES {
        bits[lane / 32][lane] = 1 << (lane % 32);
        lane += 1;
    }
    bits
};

impl VectorOperands {
    /// A step that applies `operation` to all lanes with SIMD instructions.
    pub fn map_lanes<I: Inputs, O: Output>(self, operation: impl Fn(I) -> O + Send + Sync + 'static) -> Step {
        Step::new_vectorized(
            #[inline(always)]
            move |wave, _| {
                self.run_operation(wave, &operation);
                Ok(())
            },
        )
    }

    /// [`Self::map_lanes`] for an operation whose special cases are expensive and rare. `fast_path` returns the result
    /// of the common case, whose mask bit is zero, and whether the lane needs `operation` instead.
    pub fn map_lanes_with_fast_path<I: Inputs, V: LaneValue, O: Output>(
        self,
        fast_path: impl Fn(I) -> (V, bool) + Send + Sync + 'static,
        operation: impl Fn(I) -> O + Send + Sync + 'static,
    ) -> Step {
        Step::new_vectorized(
            #[inline(always)]
            move |wave, _| {
                let special_lanes = self.compute_results(wave, &fast_path);
                let mask = if special_lanes == 0 { 0 } else { self.compute_results(wave, &operation) };
                self.commit_results::<O>(wave, mask);
                Ok(())
            },
        )
    }

    /// [`Self::map_lanes`] through a function pointer, for operations that are rare or do not vectorize. Operations
    /// with the same signature share one instantiation, which reduces build time.
    pub fn map_lanes_indirect<I: Inputs + 'static, O: Output + 'static>(self, operation: fn(I) -> O) -> Step {
        Step::new_register_only(move |wave| self.run_operation(wave, &operation))
    }

    /// [`Self::map_lanes_indirect`] for an operation that captures values.
    pub fn map_lanes_boxed<I: Inputs + 'static, O: Output + 'static>(
        self,
        operation: Box<dyn Fn(I) -> O + Send + Sync>,
    ) -> Step {
        Step::new_register_only(move |wave| self.run_operation(wave, &operation))
    }

    #[inline(always)]
    fn run_operation<I: Inputs, O: Output, F: Fn(I) -> O>(&self, wave: &mut Wave, operation: &F) {
        let mask = self.compute_results(wave, operation);
        self.commit_results::<O>(wave, mask);
    }

    /// Writes the results to `wave.results`, and returns the mask bits of the active lanes.
    #[inline(always)]
    fn compute_results<I: Inputs, O: Output, F: Fn(I) -> O>(&self, wave: &mut Wave, operation: &F) -> u64 {
        let (active, mask_in) = (wave.get_exec(), wave.read_scalar(self.mask_in));
        if active == 0 {
            return 0;
        }
        let (rows, [low, high, ..]) = (&wave.rows, &mut wave.results);
        macro_rules! get_source_row {
            ($source:literal, $word:literal) => {
                if I::WORDS[$source] > $word {
                    &rows[usize::from(self.sources[$source][$word].0)].0
                } else {
                    &[0; MAX_LANES]
                }
            };
        }
        let sources = [
            [get_source_row!(0, 0), get_source_row!(0, 1)],
            [get_source_row!(1, 0), get_source_row!(1, 1)],
            [get_source_row!(2, 0), get_source_row!(2, 1)],
        ];
        // The function pointer prevents MIR inlining. LLVM inlines the call and keeps the `noalias` attributes of the
        // results.
        let lane_loop: fn(_, _, _, _, _, _) -> u64 = run_lane_loop::<I, O, F>;
        lane_loop(&mut low.0, &mut high.0, sources, mask_in, get_lane_extent(active), operation) & active
    }

    #[inline(always)]
    fn commit_results<O: Output>(&self, wave: &mut Wave, mask: u64) {
        let active = wave.get_exec();
        if active != 0 && O::WORDS > 0 {
            wave.commit_result(self.result[0], 0, active);
        }
        if active != 0 && O::WORDS > 1 {
            wave.commit_result(self.result[1], 1, active);
        }
        if O::FLAG {
            wave.write_scalar(self.mask_out, mask);
        }
    }
}

#[inline(always)]
fn run_lane_loop<I: Inputs, O: Output, F: Fn(I) -> O>(
    low: &mut [u32; MAX_LANES],
    high: &mut [u32; MAX_LANES],
    [a, b, c]: [[&[u32; MAX_LANES]; 2]; 3],
    mask_in: u64,
    lane_count: usize,
    operation: &F,
) -> u64 {
    let mut mask_out = [0u32; 2];
    for lane in 0..lane_count.min(MAX_LANES) {
        let words = [[a[0][lane], a[1][lane]], [b[0][lane], b[1][lane]], [c[0][lane], c[1][lane]]];
        let bits = [LANE_BITS[0][lane], LANE_BITS[1][lane]];
        let flag = mask_in as u32 & bits[0] | (mask_in >> 32) as u32 & bits[1] != 0;
        let (result, flag) = operation(I::from_sources(words, flag)).into_results();
        if O::WORDS > 0 {
            low[lane] = result[0];
        }
        if O::WORDS > 1 {
            high[lane] = result[1];
        }
        let flag = u32::from(flag).wrapping_neg();
        mask_out = [mask_out[0] | bits[0] & flag, mask_out[1] | bits[1] & flag];
    }
    u64::from(mask_out[0]) | u64::from(mask_out[1]) << 32
}

/// One value of one lane.
pub trait LaneValue: Copy {
    const WORDS: usize;
    fn from_words(words: [u32; 2], flag: bool) -> Self;
    fn to_words(self) -> ([u32; 2], bool);
}

macro_rules! impl_lane_value {
    ($($type:ty: $words:literal, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl LaneValue for $type {
            const WORDS: usize = $words;

            #[inline(always)]
            fn from_words([low, high]: [u32; 2], _: bool) -> Self {
                let $bits = u64::from(low) | u64::from(high) << 32;
                $from
            }

            #[inline(always)]
            fn to_words(self) -> ([u32; 2], bool) {
                let $value = self;
                let bits: u64 = $to;
                ([bits as u32, (bits >> 32) as u32], false)
            }
        }
    )*};
}

impl_lane_value! {
    u32: 1, |bits| bits as u32, |value| value.into();
    i32: 1, |bits| bits as i32, |value| value as u64;
    f32: 1, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    u64: 2, |bits| bits, |value| value;
    i64: 2, |bits| bits as i64, |value| value as u64;
    f64: 2, |bits| f64::from_bits(bits), |value| value.to_bits();
}

/// A 64-bit value as two dwords. This speeds up address arithmetic, because the rows need no interleaving.
impl LaneValue for [u32; 2] {
    const WORDS: usize = 2;

    #[inline(always)]
    fn from_words(words: [u32; 2], _: bool) -> Self {
        words
    }

    #[inline(always)]
    fn to_words(self) -> ([u32; 2], bool) {
        (self, false)
    }
}

impl LaneValue for bool {
    const WORDS: usize = 0;

    #[inline(always)]
    fn from_words(_: [u32; 2], flag: bool) -> Self {
        flag
    }

    #[inline(always)]
    fn to_words(self) -> ([u32; 2], bool) {
        ([0; 2], self)
    }
}

/// An operation's arguments: one value, or a tuple of them.
pub trait Inputs {
    const WORDS: [usize; 3];
    fn from_sources(words: [[u32; 2]; 3], flag: bool) -> Self;
}

impl<A: LaneValue> Inputs for A {
    const WORDS: [usize; 3] = [A::WORDS, 0, 0];

    #[inline(always)]
    fn from_sources([a, ..]: [[u32; 2]; 3], flag: bool) -> Self {
        A::from_words(a, flag)
    }
}

impl<A: LaneValue, B: LaneValue> Inputs for (A, B) {
    const WORDS: [usize; 3] = [A::WORDS, B::WORDS, 0];

    #[inline(always)]
    fn from_sources([a, b, _]: [[u32; 2]; 3], flag: bool) -> Self {
        (A::from_words(a, flag), B::from_words(b, flag))
    }
}

impl<A: LaneValue, B: LaneValue, C: LaneValue> Inputs for (A, B, C) {
    const WORDS: [usize; 3] = [A::WORDS, B::WORDS, C::WORDS];

    #[inline(always)]
    fn from_sources([a, b, c]: [[u32; 2]; 3], flag: bool) -> Self {
        (A::from_words(a, flag), B::from_words(b, flag), C::from_words(c, flag))
    }
}

impl<A: LaneValue, B: LaneValue, C: LaneValue> Inputs for (A, B, C, bool) {
    const WORDS: [usize; 3] = <(A, B, C)>::WORDS;

    #[inline(always)]
    fn from_sources(words: [[u32; 2]; 3], flag: bool) -> Self {
        let (a, b, c) = Inputs::from_sources(words, flag);
        (a, b, c, flag)
    }
}

/// An operation's result: a value, a mask bit, or both.
pub trait Output {
    const WORDS: usize;
    const FLAG: bool;
    fn into_results(self) -> ([u32; 2], bool);
}

impl<A: LaneValue> Output for A {
    const WORDS: usize = A::WORDS;
    const FLAG: bool = A::WORDS == 0;

    #[inline(always)]
    fn into_results(self) -> ([u32; 2], bool) {
        self.to_words()
    }
}

impl<A: LaneValue> Output for (A, bool) {
    const WORDS: usize = A::WORDS;
    const FLAG: bool = true;

    #[inline(always)]
    fn into_results(self) -> ([u32; 2], bool) {
        (self.0.to_words().0, self.1)
    }
}
