//! Selecting kernels by name or symbol.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;
use wildmatch::WildMatch;

use crate::kernel::Kernel;
use crate::names::{ELLIPSIS, strip_literal_types, strip_parameters};

/// Selects kernels by name or symbol. Spaces and the types of integer literals are ignored, so `add<int,4>` matches
/// `add<int, (unsigned int)4>`. `\*` is the `*` of a pointer type, not a wildcard.
#[derive(Debug, Clone)]
pub struct KernelPattern {
    source: String,
    compact: String,
    /// Has [`LITERAL_STAR`] for each `\*`.
    glob: WildMatch,
    has_escapes: bool,
}

const ESCAPED_STAR: &str = r"\*";
/// Replaces `*` in a pattern and in the names that it is matched against, since `WildMatch` has no escapes.
const LITERAL_STAR: &str = "\0";

/// A pattern that matches only `name`.
pub(crate) fn escape_wildcards(name: &str) -> String {
    name.replace('*', ESCAPED_STAR)
}

/// A kernel's name without spaces: with and without the types of its integer literals.
struct Spellings([String; 2]);

impl Spellings {
    fn new(name: &str) -> Self {
        Self([name.replace(' ', ""), strip_literal_types(name).replace(' ', "")])
    }

    /// The strings that a whole-name pattern may match: each spelling with and without parameters, and `symbol`.
    fn list_whole_names<'a>(&'a self, symbol: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(|name| [strip_parameters(name), name]).chain([symbol])
    }
}

impl KernelPattern {
    pub fn new(pattern: &str) -> Self {
        let plain = strip_literal_types(pattern);
        // A cast distinguishes `k<(long)4>` from `k<4>`, which can be two kernels.
        let has_cast = plain.matches('(').count() < pattern.matches('(').count();
        let compact = if has_cast { pattern } else { &plain }.replace(' ', "").replace(ELLIPSIS, "*");
        let (glob, has_escapes) =
            (WildMatch::new(&compact.replace(ESCAPED_STAR, LITERAL_STAR)), compact.contains(ESCAPED_STAR));
        Self { source: pattern.to_owned(), glob, has_escapes, compact: compact.replace(ESCAPED_STAR, "*") }
    }

    /// Whether the pattern, as a glob, matches the whole symbol, or the whole name with or without its parameters.
    pub fn matches_whole(&self, name: &str, symbol: &str) -> bool {
        self.matches_glob(&Spellings::new(name), symbol)
    }

    /// Whether the pattern is a substring of the name or symbol, or matches the whole as a glob.
    pub fn matches(&self, name: &str, symbol: &str) -> bool {
        self.matches_spellings(&Spellings::new(name), symbol)
    }

    /// Whether the pattern, as a literal, equals the symbol, or the name with or without its parameters.
    pub(crate) fn matches_exactly(&self, name: &str, symbol: &str) -> bool {
        Spellings::new(name).list_whole_names(symbol).any(|whole| whole == self.compact)
    }

    /// The indices of the kernels that equal the pattern, or if there are none, of those that match it. Otherwise `add`
    /// could not be selected without `add_bias`.
    pub fn select_kernels<'a>(&self, kernels: impl Iterator<Item = &'a Kernel>) -> Vec<usize> {
        let mut by_symbol = HashMap::default();
        let match_kernel = |kernel: &Kernel| {
            let name = Spellings::new(&kernel.name);
            let is_exact = name.list_whole_names(&kernel.symbol).any(|whole| whole == self.compact);
            (is_exact || self.matches_spellings(&name, &kernel.symbol)).then_some(is_exact)
        };
        let match_results: Vec<Option<bool>> =
            kernels.map(|kernel| *by_symbol.entry(&kernel.symbol).or_insert_with(|| match_kernel(kernel))).collect();
        let best = match_results.iter().flatten().max().copied();
        (0..match_results.len()).filter(|&index| best.is_some() && match_results[index] == best).collect()
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.compact.contains(['*', '?'])
    }

    fn matches_glob(&self, name: &Spellings, symbol: &str) -> bool {
        name.list_whole_names(symbol).any(|whole| match self.has_escapes {
            true => self.glob.matches(&whole.replace('*', LITERAL_STAR)),
            false => self.glob.matches(whole),
        })
    }

    fn matches_spellings(&self, name: &Spellings, symbol: &str) -> bool {
        name.0.iter().any(|name| name.contains(&self.compact))
            || (self.compact.starts_with("_Z") && symbol.contains(&self.compact))
            || (self.is_glob() && self.matches_glob(name, symbol))
    }
}

impl FromStr for KernelPattern {
    type Err = Infallible;

    fn from_str(pattern: &str) -> Result<Self, Infallible> {
        Ok(Self::new(pattern))
    }
}

impl fmt::Display for KernelPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// A set of patterns, indexed by literal prefix. A budget may list every kernel of a library, so a name is tested only
/// against the patterns whose prefix it has.
pub(crate) struct PatternSet<'a> {
    /// The patterns and their indices, by the text before the first wildcard.
    by_prefix: HashMap<&'a str, Vec<(usize, &'a KernelPattern)>>,
    prefix_lengths: Vec<usize>,
}

impl<'a> PatternSet<'a> {
    pub fn new(patterns: impl Iterator<Item = &'a KernelPattern>) -> Self {
        let mut by_prefix: HashMap<&str, Vec<_>> = HashMap::default();
        for (index, pattern) in patterns.enumerate() {
            by_prefix
                .entry(pattern.compact.split(['*', '?']).next().unwrap_or_default())
                .or_default()
                .push((index, pattern));
        }
        let mut prefix_lengths: Vec<usize> = by_prefix.keys().map(|prefix| prefix.len()).collect();
        prefix_lengths.sort_unstable();
        prefix_lengths.dedup();
        Self { by_prefix, prefix_lengths }
    }

    /// The indices of the patterns for which [`KernelPattern::matches_whole`] holds, in ascending order.
    pub fn find_whole_matches(&self, name: &str, symbol: &str) -> Vec<usize> {
        let name = Spellings::new(name);
        let texts = name.0.iter().map(String::as_str).chain([symbol]);
        let prefixes = texts.flat_map(|text| self.prefix_lengths.iter().filter_map(|&length| text.get(..length)));
        let mut candidates: Vec<_> = prefixes.filter_map(|prefix| self.by_prefix.get(prefix)).flatten().collect();
        candidates.sort_unstable_by_key(|(index, _)| index);
        candidates.dedup_by_key(|(index, _)| index);
        candidates
            .into_iter()
            .filter(|(_, pattern)| pattern.matches_glob(&name, symbol))
            .map(|&(index, _)| index)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "ns::add<int, (unsigned int)4>(int*)";
    const SYMBOL: &str = "_ZN2ns3addIiLj4EEEvPT_";

    #[test]
    fn patterns_match_substrings_and_globs() {
        let matches = |pattern| KernelPattern::new(pattern).matches(NAME, SYMBOL);
        for pattern in
            ["add", "add<int,4>", "add<int, 4u>", "(unsigned int)4>", "ns::*", "*add<*>", "(int*)", "_ZN2ns3add"]
        {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["sub", "add*", "Lj4", "add<int, (long)4>", "add<int, 40>"] {
            assert!(!matches(pattern), "{pattern}");
        }
    }

    #[test]
    fn pattern_set_finds_whole_name_matches() {
        let patterns =
            ["*", "ns::add", "ns::add<int, 4>", "ns::a?d*", "add*", NAME, SYMBOL, "*<int,*", "ns::add<int, 4>(float*)"];
        let patterns = patterns.map(KernelPattern::new);
        assert_eq!(PatternSet::new(patterns.iter()).find_whole_matches(NAME, SYMBOL), [0, 2, 3, 5, 6, 7]);
    }
}
