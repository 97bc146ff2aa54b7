//! Kernel names: their parts and their normal form.

use std::borrow::Cow;

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::{Regex, RegexBuilder};

use crate::kernel::Kernel;

/// Marks omitted text in a shortened name.
pub(crate) const ELLIPSIS: char = '…';

/// Converts `gemm<float>(float*)` to `gemm<float>`.
pub fn strip_parameters(name: &str) -> &str {
    if !name.ends_with(')') {
        return name;
    }
    let mut depth = 0_usize;
    for (index, byte) in name.bytes().enumerate().rev() {
        match byte {
            b')' => depth += 1,
            b'(' if depth == 1 => return &name[..index],
            b'(' => depth -= 1,
            _ => {}
        }
    }
    name
}

/// `(float*)` of `gemm<float>(float*)`; empty for an `extern "C"` name.
pub(crate) fn get_parameters(name: &str) -> &str {
    &name[strip_parameters(name).len()..]
}

/// The names, without parameters, that `kernels` have with more than one signature.
pub(crate) fn find_overloaded_names<'k>(kernels: impl Iterator<Item = &'k Kernel>) -> HashSet<&'k str> {
    let mut first_signatures: HashMap<&str, &str> = HashMap::default();
    let names = kernels.map(|kernel| (strip_parameters(&kernel.name), &*kernel.name));
    names
        .filter(|&(bare_name, name)| *first_signatures.entry(bare_name).or_insert(name) != name)
        .map(|(bare_name, _)| bare_name)
        .collect()
}

/// `ns::gemm` of `ns::gemm<float>(float*)`.
pub fn get_base_name(name: &str) -> &str {
    strip_parameters(name).split('<').next().unwrap_or(name)
}

/// Converts `tile<(unsigned int)16>`, and LLVM's `tile<16u>`, to the source's spelling `tile<16>`.
pub fn strip_literal_types(name: &str) -> Cow<'_, str> {
    static TYPED_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
        let cast = r"\((?:(?:unsigned|signed|char|short|int|long) ?)+\)(-?[0-9])";
        RegexBuilder::new(&format!(r"{cast}|\b([0-9]+)[uUlL]+\b")).unicode(false).build().expect("the pattern is valid")
    });
    TYPED_LITERAL.replace_all(name, "$1$2")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strip_parameters_matches_nested_parentheses() {
        assert_eq!(
            strip_parameters("(anonymous namespace)::k<(Op)1>(void (*)(int))"),
            "(anonymous namespace)::k<(Op)1>"
        );
        assert_eq!(strip_parameters("plain"), "plain");
    }

    #[test]
    fn strip_literal_types_handles_casts_and_suffixes() {
        for name in ["k<(unsigned int)16, (long)-2, (Op)1, T2u>(int)", "k<16u, -2l, (Op)1, T2u>(int)"] {
            assert_eq!(strip_literal_types(name), "k<16, -2, (Op)1, T2u>(int)");
        }
        assert_eq!(strip_literal_types("k<void (int)>(unsigned int)"), "k<void (int)>(unsigned int)");
    }
}
