//! The flat address space, in which LDS and scratch are two apertures and all other addresses are global.

/// Old compilers read only the top 16 bits of an aperture. No host address has these bits.
pub const LDS_APERTURE: u64 = 1 << 48;
pub const SCRATCH_APERTURE: u64 = 2 << 48;
/// An address within this distance of an aperture's base belongs to it, so an overflowing offset is still reported as
/// a fault of that segment.
const APERTURE_RADIUS: u64 = 1 << 33;

/// Bit of a buffer descriptor's last dword that interleaves the lanes. Only scratch descriptors set it.
pub const ADD_THREAD_ID: u32 = 1 << 23;

/// The memory that an access resolves to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Global,
    Lds,
    Scratch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SegmentSet(u8);

impl SegmentSet {
    pub const LDS: Self = Self(1 << Segment::Lds as u8);
    pub const ALL: Self = Self(1 << Segment::Global as u8 | 1 << Segment::Lds as u8 | 1 << Segment::Scratch as u8);

    #[inline(always)]
    pub fn contains(self, segment: Segment) -> bool {
        self.0 >> segment as u8 & 1 == 1
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// A flat address, resolved to a global address or to an offset in LDS or scratch.
#[derive(Clone, Copy)]
pub enum SegmentAddress {
    Global(u64),
    Lds(u32),
    Scratch(u32),
}

impl SegmentAddress {
    #[inline(always)]
    pub fn from_flat(address: u64) -> Self {
        match address.wrapping_add(APERTURE_RADIUS) & !(2 * APERTURE_RADIUS - 1) {
            LDS_APERTURE => Self::Lds(address as u32),
            SCRATCH_APERTURE => Self::Scratch(address as u32),
            _ => Self::Global(address),
        }
    }

    /// The segment, and the address within it.
    #[inline(always)]
    pub fn into_parts(self) -> (Segment, u64) {
        match self {
            Self::Global(address) => (Segment::Global, address),
            Self::Lds(offset) => (Segment::Lds, offset.into()),
            Self::Scratch(offset) => (Segment::Scratch, offset.into()),
        }
    }
}
