//! Compares an output buffer with its expected values.

use std::fmt;

use itertools::Itertools;
use rayon::prelude::*;

use crate::data::{Array, ElementType, Number};

const MAX_LISTED_MISMATCHES: usize = 10;

/// The default is exact comparison, as in `numpy.testing`: 0 equals -0, and a NaN matches only an expected NaN.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    pub rtol: f64,
    pub atol: f64,
    pub ulps: u64,
}

impl Tolerance {
    pub(crate) fn accepts_value(&self, element: ElementType, value: Number, expected: Number) -> bool {
        if value == expected {
            return true;
        }
        let (float, expected_float) = (value.to_float(), expected.to_float());
        if !float.is_finite() || !expected_float.is_finite() {
            return float.is_nan() && expected_float.is_nan();
        }
        let ulp_distance = to_ulp_index(element, value).abs_diff(to_ulp_index(element, expected));
        let distance = if element.is_float() { (float - expected_float).abs() } else { ulp_distance as f64 };
        ulp_distance <= self.ulps.into() || distance <= self.atol + self.rtol * expected_float.abs()
    }
}

/// Maps `value` to an integer such that adjacent values of type `element` differ by one.
fn to_ulp_index(element: ElementType, value: Number) -> i128 {
    match value {
        Number::Int(value) => value,
        Number::Float(value) => {
            let magnitude = i128::from(element.to_bits(Number::Float(value.abs())));
            if value < 0.0 { -magnitude } else { magnitude }
        }
    }
}

/// The elements in which two arrays differ.
#[derive(Clone, Debug)]
pub struct Mismatches {
    pub count: usize,
    /// Number of mismatched elements that still contain the poison value.
    pub unwritten_count: usize,
    pub element_count: usize,
    /// The first `MAX_LISTED_MISMATCHES` mismatches; at least one.
    pub first: Vec<Mismatch>,
}

/// An element that differs from its expected value.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The flat index.
    pub index: usize,
    /// The index along each axis.
    pub coordinates: Vec<usize>,
    pub element_type: ElementType,
    /// `None` if the element still contains the poison value.
    pub actual: Option<Number>,
    pub expected: Number,
}

impl Mismatches {
    /// Compares two arrays of equal type and length. `poison` is the initial content of `values` if it had no fill.
    pub fn from_arrays(values: &Array, expected: &Array, tolerance: Tolerance, poison: Option<&Array>) -> Option<Self> {
        let element = values.element_type;
        let is_mismatch = |&index: &usize| !tolerance.accepts_value(element, values.get(index), expected.get(index));
        let is_unwritten = |index| {
            poison.is_some_and(|poison_array| poison_array.get_element_bytes(index) == values.get_element_bytes(index))
        };
        if values.bytes == expected.bytes {
            return None;
        }
        let (count, unwritten_count) = (0..values.len())
            .into_par_iter()
            .filter(is_mismatch)
            .map(|index| (1, usize::from(is_unwritten(index))))
            .reduce_with(|a, b| (a.0 + b.0, a.1 + b.1))?;
        let first = (0..values.len()).filter(is_mismatch).take(MAX_LISTED_MISMATCHES).map(|index| Mismatch {
            index,
            coordinates: expected.compute_coordinates(index),
            element_type: element,
            actual: (!is_unwritten(index)).then(|| values.get(index)),
            expected: expected.get(index),
        });
        Some(Self { count, unwritten_count, element_count: values.len(), first: first.collect() })
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "[{}]", self.index)?;
        if self.coordinates.len() > 1 {
            write!(f, " ({})", self.coordinates.iter().format(", "))?;
        }
        let actual = self.actual.map_or_else(|| "never written".into(), |value| self.element_type.format_value(value));
        write!(f, " is {actual}, expected {}", self.element_type.format_value(self.expected))
    }
}

impl fmt::Display for Mismatches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} values differ", self.count, self.element_count)?;
        if self.unwritten_count > 0 {
            write!(f, " ({} never written)", self.unwritten_count)?;
        }
        self.first.iter().try_for_each(|mismatch| write!(f, "\n  {mismatch}"))
    }
}

/// Two poison values for memory that the kernel must overwrite. For float types the first is a NaN, which propagates to
/// dependent results. The second is used for elements whose check would accept the first.
pub(crate) fn get_poison_values(element: ElementType) -> [[u8; 8]; 2] {
    let first: u64 = match element {
        ElementType::F16 => 0x7ead,
        ElementType::Bf16 => 0x7fed,
        ElementType::F32 => 0x7fed_dead,
        ElementType::F64 => 0x7ffd_dead_7fed_dead,
        _ => 0xa5a5_a5a5_a5a5_a5a5,
    };
    [first.to_le_bytes(), [0x5a; 8]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::ElementType::{F16, F32, I64};

    #[test]
    fn exact_comparison_matches_numpy() {
        let accepts = |a, b| Tolerance::default().accepts_value(F32, Number::Float(a), Number::Float(b));
        assert!(accepts(0.0, -0.0) && accepts(f64::NAN, f64::NAN) && accepts(f64::INFINITY, f64::INFINITY));
        assert!(!accepts(f64::NAN, 1.0) && !accepts(1.0, f64::NAN) && !accepts(1.0, 1f32.next_up().into()));
        assert!(!Tolerance::default().accepts_value(I64, Number::Int(1 << 60), Number::Int((1 << 60) + 1)));
    }

    #[test]
    fn tolerance_does_not_apply_to_infinity_or_nan() {
        let loose = Tolerance { rtol: 1.0, atol: 1e300, ulps: 1000 };
        assert!(!loose.accepts_value(F32, Number::Float(f32::MAX.into()), Number::Float(f64::INFINITY)));
        assert!(!loose.accepts_value(F32, Number::Float(f64::NAN), Number::Float(0.0)));
    }

    #[test]
    fn ulp_distance_uses_the_element_type_and_crosses_zero() {
        let is_within = |ulps, a, b| {
            Tolerance { ulps, ..Tolerance::default() }.accepts_value(F16, Number::Float(a), Number::Float(b))
        };
        assert!(is_within(1, 1025.0, 1024.0) && !is_within(1, 1026.0, 1024.0));
        let smallest = 2f64.powi(-24);
        assert!(is_within(2, smallest, -smallest) && !is_within(1, smallest, -smallest));
    }
}
