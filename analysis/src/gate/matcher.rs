//! Finds the rules and waivers of a budget that apply to a kernel.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::budget::{Budget, Clause};
use crate::kernel::Kernel;
use crate::pattern::PatternSet;

pub(super) struct ClauseMatcher<'a> {
    clauses: &'a [Clause],
    patterns: PatternSet<'a>,
    /// For each clause: whether it is a waiver whose `*` belongs to a pointer type, and is not a wildcard.
    is_literal: Vec<bool>,
    /// Indices of the clauses whose pattern matches, by kernel symbol.
    indices_by_symbol: HashMap<Arc<str>, Vec<usize>>,
}

impl<'a> ClauseMatcher<'a> {
    /// A waiver whose pattern equals the name of one of `kernels` is treated as a literal.
    pub fn new(budget: &'a Budget, kernels: &[Kernel]) -> Self {
        let clauses = &budget.clauses;
        let patterns = PatternSet::new(clauses.iter().map(|clause| &clause.kernel));
        let may_be_literal = |clause: &Clause| clause.is_waiver && clause.kernel.is_glob();
        let mut is_literal = vec![false; clauses.len()];
        if clauses.iter().any(may_be_literal) {
            let mut symbols = HashSet::default();
            for kernel in kernels.iter().filter(|kernel| kernel.name.contains('*') && symbols.insert(&kernel.symbol)) {
                for index in patterns.find_whole_matches(&kernel.name, &kernel.symbol) {
                    let clause = &clauses[index];
                    is_literal[index] |=
                        may_be_literal(clause) && clause.kernel.matches_exactly(&kernel.name, &kernel.symbol);
                }
            }
        }
        Self { clauses, patterns, is_literal, indices_by_symbol: HashMap::default() }
    }

    /// The clauses that match the name and the target of `kernel`, each with its index in the budget.
    pub fn find_clauses(&mut self, kernel: &Kernel) -> impl Iterator<Item = (usize, &'a Clause)> {
        let clauses = self.clauses;
        let indices = self.indices_by_symbol.entry(kernel.symbol.clone()).or_insert_with(|| {
            let mut indices = self.patterns.find_whole_matches(&kernel.name, &kernel.symbol);
            indices.retain(|&index| {
                !self.is_literal[index] || clauses[index].kernel.matches_exactly(&kernel.name, &kernel.symbol)
            });
            indices
        });
        let target = kernel.get_target_id();
        indices
            .iter()
            .map(move |&index| (index, &clauses[index]))
            .filter(move |(_, clause)| clause.matches_target(&target))
    }
}
