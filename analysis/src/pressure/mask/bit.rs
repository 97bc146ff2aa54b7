//! The symbolic value of one lane's bit in a mask.

/// Names an unknown bit. Equal symbols have equal values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol(u32);

impl Symbol {
    /// The symbol whose value is known to be 0. It is less than every other symbol.
    pub const ZERO: Self = Self(0);

    #[inline]
    pub fn to_next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A symbol or its negation. The constants are [`Symbol::ZERO`] and its negation.
///
/// Both fields are packed into one word, which halves the evaluator's table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SymbolicBit(u32);

impl SymbolicBit {
    const NEGATED_FLAG: u32 = 1;
    const SYMBOL_SHIFT: u32 = 1;

    #[inline]
    pub const fn new(symbol: Symbol, is_negated: bool) -> Self {
        Self(symbol.0 << Self::SYMBOL_SHIFT | if is_negated { Self::NEGATED_FLAG } else { 0 })
    }

    #[inline]
    pub const fn from_constant(value: bool) -> Self {
        Self::new(Symbol::ZERO, value)
    }

    #[inline]
    pub fn get_symbol(self) -> Symbol {
        Symbol(self.0 >> Self::SYMBOL_SHIFT)
    }

    #[inline]
    pub fn is_negated(self) -> bool {
        self.0 & Self::NEGATED_FLAG != 0
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.get_symbol() == Symbol::ZERO
    }

    /// This bit's value if its symbol is `symbol_value`. A constant ignores `symbol_value`.
    #[inline]
    pub fn evaluate_with(self, symbol_value: bool) -> bool {
        self.is_negated() ^ (symbol_value & !self.is_constant())
    }
}
