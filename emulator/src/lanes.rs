//! One value per lane, and lane masks.

pub const MAX_LANES: usize = 64;
/// The initial value of registers, LDS and scratch: a NaN in every float format of 16 bits or more.
pub const POISON: u32 = 0x7ffa_7fad;

/// Number of lanes per byte of a mask.
pub const GROUP_LANES: usize = 8;

/// For each byte value, its bits expanded to words of all ones or zeros. Blending through a table prevents the compiler
/// from emitting masked stores, which are slow on AMD CPUs.
static SELECTORS: [[u32; GROUP_LANES]; 256] = {
    let (mut table, mut bit) = ([[0; GROUP_LANES]; 256], 0);
    while bit < 256 * GROUP_LANES {
        table[bit / GROUP_LANES][bit % GROUP_LANES] =
            ((bit / GROUP_LANES) as u32 >> (bit % GROUP_LANES) & 1).wrapping_neg();
        bit += 1;
    }
    table
};

/// One 32-bit value per lane.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; MAX_LANES]);

impl Lanes {
    #[inline(always)]
    pub fn as_groups(&self) -> &[[u32; GROUP_LANES]] {
        self.0.as_chunks().0
    }

    #[inline(always)]
    pub fn as_groups_mut(&mut self) -> &mut [[u32; GROUP_LANES]] {
        self.0.as_chunks_mut().0
    }

    /// Copies the lanes of `new` whose bit is set in `active`.
    #[inline(always)]
    pub fn merge_lanes(&mut self, new: &Self, active: u64) {
        for group in 0..get_lane_extent(active) / GROUP_LANES {
            let (old, new) = (self.as_groups()[group], new.as_groups()[group]);
            let (selector, mut merged) =
                (&SELECTORS[usize::from((active >> (group * GROUP_LANES)) as u8)], [0; GROUP_LANES]);
            for lane in 0..GROUP_LANES {
                merged[lane] = old[lane] ^ (old[lane] ^ new[lane]) & selector[lane];
            }
            self.as_groups_mut()[group] = merged;
        }
    }
}

/// The trip count, 32 or 64, of a lane loop that includes all lanes in `active`.
#[inline(always)]
pub fn get_lane_extent(active: u64) -> usize {
    if active >> 32 == 0 { MAX_LANES / 2 } else { MAX_LANES }
}

/// The indices of the set bits of `mask`, in ascending order.
pub fn iterate_lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % MAX_LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
