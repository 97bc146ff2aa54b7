//! Bit fields and bit counts.

/// `width` bits from `offset` on, zero-extended. Neither may exceed 31.
#[inline(always)]
pub fn extract_unsigned_field(value: u32, offset: u32, width: u32) -> u32 {
    (value >> offset) & ((1 << width) - 1)
}

/// `width` bits from `offset` on, sign-extended. Neither may exceed 31.
#[inline(always)]
pub fn extract_signed_field(value: u32, offset: u32, width: u32) -> i32 {
    let unused_bits = (32 - width) & 31;
    if width == 0 { 0 } else { (value as i32 >> offset) << unused_bits >> unused_bits }
}

#[inline(always)]
pub fn make_field_mask(width: u32, offset: u32) -> u32 {
    ((1u32 << (width & 31)) - 1) << (offset & 31)
}

/// The index of the lowest set bit, or -1 if `value` is zero.
#[inline(always)]
pub fn find_first_set(value: u64) -> u32 {
    if value == 0 { u32::MAX } else { value.trailing_zeros() }
}

/// The number of leading zeros of a left-aligned `value`, or -1 if it is zero.
#[inline(always)]
pub fn count_leading_zeros(value: u64) -> u32 {
    if value == 0 { u32::MAX } else { value.leading_zeros() }
}

/// The number of leading bits that equal the sign bit, including it, or -1 if all 32 do.
#[inline(always)]
pub fn count_leading_sign_bits(value: i32) -> u32 {
    count_leading_zeros(((value ^ (value >> 31)) as u64) << 32)
}

#[inline(always)]
pub fn pack_halves(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}
