//! Matches old kernels to new ones.
//!
//! Each round groups the unpaired kernels by a coarser key: their full identity, their name, their template or function
//! name, and last their file and parameters. Within a group the most similar are paired first, and [`tie`](super::tie)
//! resolves equally similar ones.
//!
//! A group leaves kernels unpaired on one side only. So if no kernel was added or removed, every kernel is paired, and
//! a cost whose total grew shows in some pair even if the pairs are wrong.

use std::hash::Hash;

use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;
use regscope_codeobject::get_file_name;

use super::metric_change::get_metric_key;
use super::paths::Side;
use super::similarity::pair_by_similarity;
use super::tie::resolve_tie;
use crate::kernel::Kernel;
use crate::names::{find_overloaded_names, get_base_name, get_parameters, strip_parameters};

/// Indices into the old and the new list.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub old: usize,
    pub new: usize,
    /// Other pairs were equally likely, and this is the least favourable.
    pub is_ambiguous: bool,
}

/// Kernels that are paired, and the indices of those that are not.
#[derive(Default)]
pub(super) struct Pairing {
    pub pairs: Vec<Pair>,
    pub removed: Vec<usize>,
    pub added: Vec<usize>,
}

pub(super) fn pair_kernels<'k>(old: &'k [Kernel], new: &'k [Kernel]) -> Pairing {
    let sides = Side::from_pair(old, new);
    // Two builds of a library mostly list the same kernels in the same order, and those need no grouping.
    let is_unchanged = |index| {
        get_identity(sides[0], index) == get_identity(sides[1], index)
            && get_metric_key(&old[index]) == get_metric_key(&new[index])
    };
    let unchanged: Vec<bool> =
        (0..old.len().min(new.len())).into_par_iter().with_min_len(1024).map(is_unchanged).collect();
    let list_changed = |side: &[Kernel]| (0..side.len()).filter(|&index| unchanged.get(index) != Some(&true)).collect();
    let pairs = (0..unchanged.len()).filter(|&index| unchanged[index]);
    let pairs = pairs.map(|index| Pair { old: index, new: index, is_ambiguous: false }).collect();
    let mut pairing = Pairing { pairs, removed: list_changed(old), added: list_changed(new) };

    let pair_similar = |group: &mut Pairing| pair_by_similarity(group, sides, |_, _| true);
    pairing.pair_by_key(sides, get_identity, |group| resolve_tie(group, old, new));

    pairing.pair_by_key([old, new], |kernels, index| (&kernels[index].arch, &kernels[index].name), pair_similar);
    if pairing.has_candidates() {
        let overloaded: HashSet<&str> =
            [old, new].into_iter().flat_map(|kernels| find_overloaded_names(kernels.iter())).collect();
        let may_pair = |old: &Kernel, new: &Kernel| {
            !overloaded.contains(get_base_name(&old.name))
                || [old, new].iter().any(|kernel| strip_parameters(&kernel.name).ends_with('>'))
                || is_extended_signature(&old.name, &new.name)
        };
        pairing.pair_by_key(
            [old, new],
            |kernels, index| (&kernels[index].arch, get_base_name(&kernels[index].name)),
            |group| pair_by_similarity(group, sides, may_pair),
        );
    }
    if pairing.has_candidates() {
        let moved_paths = find_moved_paths(&pairing, sides);
        let get_key = |side: Side<'k>, index: usize| {
            let (kernel, path) = (&side.kernels[index], side.get_relative_path(index));
            // Kernels of equal name may have been paired across the moved files, so those files count as one.
            let path = (!moved_paths.contains(path)).then_some(path);
            // An `extern "C"` name has no parameter types, so the argument layout is used instead.
            let parameters = get_parameters(&kernel.name);
            let arguments = kernel.args.iter().filter(|argument| parameters.is_empty() && !argument.is_hidden());
            (
                &kernel.arch,
                path,
                parameters,
                arguments.map(|argument| (argument.offset, argument.size)).collect::<Vec<_>>(),
            )
        };
        pairing.pair_by_key(sides, get_key, pair_similar);
    }
    pairing.pairs.sort_unstable_by_key(|pair| pair.new);
    pairing
}

fn get_identity(side: Side<'_>, index: usize) -> impl Hash + Eq {
    let kernel = &side.kernels[index];
    let build = kernel.build.as_deref().map(|build| (&build.compiler, &build.variant));
    (&kernel.arch, &kernel.features, &kernel.name, build, &kernel.triton_config, side.get_relative_path(index))
}

impl Pairing {
    pub fn has_candidates(&self) -> bool {
        !self.removed.is_empty() && !self.added.is_empty()
    }

    /// Calls `pair_group` for each group of unpaired kernels that has some from both sides. `get_key` takes the old
    /// or the new side, and a kernel index.
    pub fn pair_by_key<S: Copy, K: Hash + Eq>(
        &mut self,
        [old, new]: [S; 2],
        get_key: impl Fn(S, usize) -> K,
        mut pair_group: impl FnMut(&mut Pairing),
    ) {
        if !self.has_candidates() {
            return;
        }
        // Visiting groups in kernel order keeps a large library's kernels in the CPU cache.
        let mut groups: IndexMap<K, Pairing, foldhash::fast::RandomState> = IndexMap::default();
        groups.reserve(self.removed.len());
        self.removed.drain(..).for_each(|index| groups.entry(get_key(old, index)).or_default().removed.push(index));
        self.added.drain(..).for_each(|index| groups.entry(get_key(new, index)).or_default().added.push(index));
        for mut group in groups.into_values() {
            if group.has_candidates() {
                pair_group(&mut group);
            }
            self.pairs.append(&mut group.pairs);
            self.removed.append(&mut group.removed);
            self.added.append(&mut group.added);
        }
        self.removed.sort_unstable();
        self.added.sort_unstable();
    }
}

/// The paths that only one side has, and whose file corresponds to one on the other side, by a paired kernel or by file
/// name.
fn find_moved_paths<'k>(pairing: &Pairing, sides: [Side<'k>; 2]) -> HashSet<&'k str> {
    let paths =
        sides.map(|side| (0..side.kernels.len()).map(|index| side.get_relative_path(index)).collect::<HashSet<_>>());
    let mut moved = HashSet::default();
    for (side, other) in [(0, 1), (1, 0)] {
        let paired: HashSet<_> =
            pairing.pairs.iter().map(|pair| sides[side].get_relative_path([pair.old, pair.new][side])).collect();
        let other_names: HashSet<_> = paths[other].difference(&paths[side]).map(|path| get_file_name(path)).collect();
        moved.extend(
            paths[side]
                .difference(&paths[other])
                .copied()
                .filter(|path| paired.contains(path) || other_names.contains(get_file_name(path))),
        );
    }
    moved
}

/// Whether one signature is the other with more parameters. Among overloads, a changed type means another overload.
fn is_extended_signature(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| {
        get_parameters(name).split([',', '(', ')']).map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>()
    });
    let (shorter, longer) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let mut remaining = longer.iter();
    shorter.iter().all(|parameter| remaining.any(|other| other == parameter))
}
