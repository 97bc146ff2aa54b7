//! The differences between two sets of kernels.

mod build_change;
mod field;
mod launch;
mod metric_change;
mod pairing;
mod paths;
mod similarity;
mod tie;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Problem;
use crate::kernel::Kernel;
use crate::target::TargetId;
use build_change::find_build_changes;
pub use build_change::{BuildChange, BuildSetting};
pub use field::Field;
use launch::KernelRef::{self, Borrowed};
pub use metric_change::{Effect, MetricChange};

/// In the order in which a diff lists them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// More spills, more scratch or lower occupancy, regardless of other improvements.
    Regressed,
    Added,
    Improved,
    /// Neither a regression nor an improvement.
    Changed,
    Removed,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub kind: ChangeKind,
    #[serde(rename = "findings")]
    pub metric_changes: Vec<MetricChange>,
    pub old: Option<Kernel>,
    pub new: Option<Kernel>,
}

impl Change {
    /// The new kernel, or the old one if it was removed. `None` only in a saved diff that was edited.
    pub fn get_kernel(&self) -> Option<&Kernel> {
        self.new.as_ref().or(self.old.as_ref())
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// Worst first.
    #[serde(serialize_with = "crate::json::serialize_long_list")]
    pub changes: Vec<Change>,
    #[serde(rename = "unchanged")]
    pub unchanged_count: usize,
    /// For each metric, the number of paired kernels for which it is unknown, or absent from an older report.
    #[serde(default)]
    pub not_compared: BTreeMap<String, usize>,
    pub build_changes: Vec<BuildChange>,
    /// Targets, with their features, of which no kernel is paired with one on the other side.
    #[serde(with = "target_names")]
    #[schemars(with = "Vec<String>")]
    pub added_architectures: Vec<TargetId>,
    #[serde(with = "target_names")]
    #[schemars(with = "Vec<String>")]
    pub removed_architectures: Vec<TargetId>,
    pub problems: Vec<Problem>,
}

impl Diff {
    pub fn between(old: &[Kernel], new: &[Kernel]) -> Self {
        let pairing = pairing::pair_kernels(old, new);
        // A single pass, since the kernels of two libraries do not fit in the CPU cache.
        let compare_chunk = |pairs: &[pairing::Pair]| {
            let (mut changes_of_chunk, mut build_changes) = (Vec::new(), BTreeSet::new());
            let mut uncompared_counts = [0; metric_change::COST_METRICS.len()];
            for pair in pairs {
                let [old, new] = launch::align_launch(&old[pair.old], &new[pair.new]);
                for (count, (_, is_uncompared)) in uncompared_counts.iter_mut().zip(metric_change::COST_METRICS) {
                    *count += usize::from(is_uncompared(&old, &new));
                }
                build_changes.extend(find_build_changes(&old, &new));
                changes_of_chunk.extend(compare_pair(old, new, pair.is_ambiguous));
            }
            (changes_of_chunk, build_changes, uncompared_counts)
        };
        let (mut changes, mut build_changes, mut not_compared) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
        for (changes_of_chunk, build_changes_of_chunk, counts) in
            pairing.pairs.par_chunks(1024).map(compare_chunk).collect::<Vec<_>>()
        {
            changes.extend(changes_of_chunk);
            build_changes.extend(build_changes_of_chunk);
            for (count, (metric, _)) in
                counts.into_iter().zip(metric_change::COST_METRICS).filter(|(count, _)| *count > 0)
            {
                *not_compared.entry(metric.to_owned()).or_default() += count;
            }
        }
        let unchanged_count = pairing.pairs.len() - changes.len();
        let make_unpaired_change = |kind, old, new| BorrowedChange { kind, metric_changes: Vec::new(), old, new };
        changes.extend(
            pairing
                .added
                .iter()
                .map(|&index| make_unpaired_change(ChangeKind::Added, None, Some(Borrowed(&new[index])))),
        );
        changes.extend(
            pairing
                .removed
                .iter()
                .map(|&index| make_unpaired_change(ChangeKind::Removed, Some(Borrowed(&old[index])), None)),
        );
        changes.sort_by_cached_key(|change| (change.kind, Reverse(compute_sort_key(change))));
        let changes =
            changes.into_par_iter().with_min_len(1024).map(|BorrowedChange { kind, metric_changes, old, new }| {
                Change {
                    kind,
                    metric_changes,
                    old: old.map(KernelRef::into_owned),
                    new: new.map(KernelRef::into_owned),
                }
            });
        Self {
            changes: changes.collect(),
            unchanged_count,
            not_compared,
            build_changes: build_changes.into_iter().collect(),
            added_architectures: find_unpaired_targets(
                new,
                &pairing.added,
                pairing.pairs.iter().map(|pair| pair.new),
                old,
            ),
            removed_architectures: find_unpaired_targets(
                old,
                &pairing.removed,
                pairing.pairs.iter().map(|pair| pair.old),
                new,
            ),
            problems: Vec::new(),
        }
    }

    pub fn count_changes(&self, kind: ChangeKind) -> usize {
        self.changes.iter().filter(|change| change.kind == kind).count()
    }

    /// The number of kernels that both sides have.
    pub fn shared(&self) -> usize {
        self.unchanged_count + self.changes.iter().filter(|change| change.old.is_some() && change.new.is_some()).count()
    }
}

/// A change that borrows its kernels, which are too large to move while changes are collected and sorted.
struct BorrowedChange<'a> {
    kind: ChangeKind,
    metric_changes: Vec<MetricChange>,
    old: Option<KernelRef<'a>>,
    new: Option<KernelRef<'a>>,
}

fn compare_pair<'a>(old: KernelRef<'a>, new: KernelRef<'a>, is_ambiguous: bool) -> Option<BorrowedChange<'a>> {
    let mut metric_changes = metric_change::compare_metrics(&old, &new);
    if is_ambiguous && !metric_changes.is_empty() {
        let text = "the least favourable of several possible pairings".to_owned();
        metric_changes.push(MetricChange { field: Field::Pairing, effect: Effect::Neutral, text });
    }
    let has_effect = |effect| metric_changes.iter().any(|change| change.effect == effect);
    let kind = match () {
        () if metric_changes.is_empty() => return None,
        () if has_effect(Effect::Worse) => ChangeKind::Regressed,
        () if has_effect(Effect::Better) => ChangeKind::Improved,
        () => ChangeKind::Changed,
    };
    Some(BorrowedChange { kind, metric_changes, old: Some(old), new: Some(new) })
}

/// Sort key of a change: added spills first, then added scratch, then lost occupancy.
fn compute_sort_key(change: &BorrowedChange) -> impl Ord + use<> {
    let compute_growth = |value: fn(&Kernel) -> Option<u32>| {
        let [old, new] = [&change.old, &change.new].map(|kernel| kernel.as_deref().and_then(value).unwrap_or(0));
        new.saturating_sub(old)
    };
    let get_waves = |kernel: Option<&Kernel>| kernel.and_then(Kernel::get_waves_per_simd);
    let waves_lost = get_waves(change.old.as_deref())
        .zip(get_waves(change.new.as_deref()))
        .map_or(0, |(old, new)| (1000.0 * (1.0 - new / old)) as u32);
    let [vgpr_spills, sgpr_spills] =
        [compute_growth(|kernel| Some(kernel.count_memory_spills())), compute_growth(|kernel| kernel.sgpr_spills)];
    (
        vgpr_spills,
        sgpr_spills,
        compute_growth(|kernel| kernel.scratch_bytes),
        waves_lost,
        compute_growth(|kernel| kernel.vgprs),
    )
}

/// The targets of the `unpaired` kernels of `side` that neither its `paired` kernels nor the `other` side have.
fn find_unpaired_targets(
    side: &[Kernel],
    unpaired: &[usize],
    paired: impl Iterator<Item = usize>,
    other: &[Kernel],
) -> Vec<TargetId> {
    let mut targets: BTreeSet<TargetId> = unpaired.iter().map(|&index| side[index].get_target_id()).collect();
    for kernel in paired.map(|index| &side[index]).chain(other) {
        targets.retain(|id| id.arch != kernel.arch || id.features != kernel.features);
    }
    targets.into_iter().collect()
}

/// Serializes target IDs as strings such as `gfx90a:xnack-`.
mod target_names {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::target::TargetId;

    pub fn serialize<S: Serializer>(targets: &[TargetId], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(targets.iter().map(TargetId::to_string))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<TargetId>, D::Error> {
        Ok(Vec::<String>::deserialize(deserializer)?.iter().map(|name| TargetId::from_canonical(name)).collect())
    }
}
