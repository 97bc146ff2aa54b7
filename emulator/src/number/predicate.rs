//! Comparison predicates.

use std::cmp::Ordering;

/// The bit set of orderings for which a comparison is true.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Predicate(pub u8);

impl Predicate {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    pub fn parse_mnemonic(name: &str) -> Option<Self> {
        const NAMES: [&str; 16] =
            ["F", "LT", "EQ", "LE", "GT", "LG", "GE", "O", "U", "NGE", "NLG", "NGT", "NLE", "NEQ", "NLT", "TRU"];
        let name = match name {
            "NE" => "NEQ",
            "T" => "TRU",
            _ => name,
        };
        NAMES.iter().position(|known| *known == name).map(|set| Self(set as u8))
    }

    pub fn is_satisfied_by(self, ordering: Ordering) -> bool {
        self.0 >> (ordering as i8 + 1) & 1 == 1
    }
}
