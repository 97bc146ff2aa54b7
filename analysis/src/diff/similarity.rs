//! Pairs the kernels of a group in order of similarity.

use regscope_codeobject::PATH_SEPARATORS;

use super::pairing::Pairing;
use super::paths::Side;
use super::tie::resolve_tie;
use crate::kernel::Kernel;
use crate::names::{get_parameters, strip_parameters};

/// A group with more possible pairs than this is treated as one tie, which takes linear time.
const MAX_CANDIDATE_PAIRS: usize = 1 << 16;
/// Only this many tokens are compared, after the common prefix and suffix are removed.
const MAX_TOKENS: usize = 48;

/// The identifying text of a kernel, split into tokens.
struct TokenizedKernel<'k> {
    index: usize,
    kernel: &'k Kernel,
    /// Tokens of the name, the parameters, the build variant, the Triton configuration and the path.
    tokens: [Vec<&'k str>; 5],
}

impl<'k> TokenizedKernel<'k> {
    fn new(side: Side<'k>, index: usize) -> Self {
        let kernel = &side.kernels[index];
        let tokenize = |text: &'k str, separators: &[char]| -> Vec<_> {
            text.split(separators).filter(|token| !token.is_empty()).collect()
        };
        let tokens = [
            tokenize(strip_parameters(&kernel.name), &['<', '>', ',', ':', '_', ' ']),
            tokenize(get_parameters(&kernel.name), &['(', ')', ',']),
            tokenize(kernel.build.as_deref().map_or("", |build| &build.variant), &[' ']),
            tokenize(kernel.triton_config.as_deref().unwrap_or_default(), &[' ']),
            side.get_relative_path(index).split(PATH_SEPARATORS).flat_map(|part| tokenize(part, &['.'])).collect(),
        ];
        Self { index, kernel, tokens }
    }

    /// Smaller is more similar. The elements are in order of significance.
    fn measure_distance(&self, other: &Self) -> ([bool; 2], [usize; 5]) {
        let [left, right] = [self, other].map(|tokenized| tokenized.kernel);
        let get_compiler = |kernel: &'k Kernel| kernel.build.as_deref().map(|build| &build.compiler);
        (
            [left.features != right.features, get_compiler(left) != get_compiler(right)],
            std::array::from_fn(|field| measure_edit_distance(&self.tokens[field], &other.tokens[field])),
        )
    }
}

fn measure_edit_distance(mut a: &[&str], mut b: &[&str]) -> usize {
    while !a.is_empty() && a.first() == b.first() {
        (a, b) = (&a[1..], &b[1..]);
    }
    while !a.is_empty() && a.last() == b.last() {
        (a, b) = (&a[..a.len() - 1], &b[..b.len() - 1]);
    }
    let [a, b] = [a, b].map(|tokens| tokens[..tokens.len().min(MAX_TOKENS)].to_vec());
    strsim::generic_levenshtein(&a, &b)
}

pub(super) fn pair_by_similarity(group: &mut Pairing, sides: [Side; 2], may_pair: impl Fn(&Kernel, &Kernel) -> bool) {
    let [old_side, new_side] = sides;
    let (old, new) = (old_side.kernels, new_side.kernels);
    match group.removed.len() * group.added.len() {
        1 if !may_pair(&old[group.removed[0]], &new[group.added[0]]) => return,
        2..=MAX_CANDIDATE_PAIRS => {}
        _ => return resolve_tie(group, old, new),
    }
    let tokenize_all = |side, indices: &[usize]| -> Vec<_> {
        indices.iter().map(|&index| TokenizedKernel::new(side, index)).collect()
    };
    let (removed, added) = (tokenize_all(old_side, &group.removed), tokenize_all(new_side, &group.added));
    let mut candidates = Vec::new();
    for old in &removed {
        let eligible = added.iter().filter(|new| may_pair(old.kernel, new.kernel));
        candidates.extend(eligible.map(|new| (old.measure_distance(new), old.index, new.index)));
    }
    candidates.sort_unstable();
    // `removed` and `added` stay sorted.
    let is_unpaired = |group: &Pairing, old, new| {
        group.removed.binary_search(&old).is_ok() && group.added.binary_search(&new).is_ok()
    };
    for equally_similar in candidates.chunk_by(|a, b| a.0 == b.0) {
        for &(_, first_old, first_new) in equally_similar {
            if !is_unpaired(group, first_old, first_new) {
                continue;
            }
            let mut tie = Pairing::default();
            for &(_, old, new) in equally_similar
                .iter()
                .filter(|&&(_, old, new)| (old == first_old || new == first_new) && is_unpaired(group, old, new))
            {
                tie.removed.extend((new == first_new).then_some(old));
                tie.added.extend((old == first_old).then_some(new));
            }
            resolve_tie(&mut tie, old, new);
            group.removed.retain(|&index| tie.pairs.iter().all(|pair| pair.old != index));
            group.added.retain(|&index| tie.pairs.iter().all(|pair| pair.new != index));
            group.pairs.append(&mut tie.pairs);
        }
    }
}
