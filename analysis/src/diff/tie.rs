//! Pairs kernels that differ only in their metrics.

use super::metric_change::get_metric_key;
use super::pairing::{Pair, Pairing};
use crate::kernel::Kernel;

/// Each is greater where the kernel is worse.
const COSTS: [fn(&Kernel) -> i64; 5] = [
    |kernel| kernel.count_memory_spills().into(),
    |kernel| kernel.count_spills().unwrap_or(0).into(),
    |kernel| kernel.scratch_bytes.unwrap_or(0).into(),
    |kernel| (kernel.dynamic_stack == Some(true)).into(),
    |kernel| -(kernel.get_waves_per_simd().unwrap_or(0.0) * 4.0) as i64,
];

/// Pairs every kernel of the smaller side of `tie`. Equal kernels are paired first, so that their order has no effect.
pub(super) fn resolve_tie(tie: &mut Pairing, old: &[Kernel], new: &[Kernel]) {
    if tie.removed.len() > 1 || tie.added.len() > 1 {
        let pair_equals = |equals: &mut Pairing| pair_worst_first(equals, old, new);
        tie.pair_by_key(
            [old, new],
            |kernels, index| (get_metric_key(&kernels[index]), kernels[index].code_bytes),
            pair_equals,
        );
        tie.pair_by_key([old, new], |kernels, index| get_metric_key(&kernels[index]), pair_equals);
        if tie.has_candidates() && tie.removed.len() != tie.added.len() {
            pair_least_favourable(tie, old, new);
        }
    }
    pair_worst_first(tie, old, new);
}

/// If kernels were added or removed, a removed one could mask the regression of a remaining one. So if any pair would
/// be a regression, one such pair is made.
fn pair_least_favourable(tie: &mut Pairing, old: &[Kernel], new: &[Kernel]) {
    let find_regression = |get_cost: &fn(&Kernel) -> i64| {
        let best_old = *tie.removed.iter().min_by_key(|&&index| get_cost(&old[index]))?;
        let worst_new = *tie.added.iter().max_by_key(|&&index| get_cost(&new[index]))?;
        let pair = Pair { old: best_old, new: worst_new, is_ambiguous: true };
        (get_cost(&new[worst_new]) > get_cost(&old[best_old])).then_some(pair)
    };
    if let Some(pair) = COSTS.iter().find_map(find_regression) {
        tie.removed.retain(|&index| index != pair.old);
        tie.added.retain(|&index| index != pair.new);
        tie.pairs.push(pair);
    }
}

/// Pairs in descending order of severity, which creates no false regression and leaves the least severe kernels
/// unpaired.
fn pair_worst_first(tie: &mut Pairing, old: &[Kernel], new: &[Kernel]) {
    tie.removed.sort_by_key(|&index| old[index].get_severity_key());
    tie.added.sort_by_key(|&index| new[index].get_severity_key());
    while let (Some(&old), Some(&new)) = (tie.removed.last(), tie.added.last()) {
        tie.pairs.push(Pair { old, new, is_ambiguous: false });
        tie.removed.pop();
        tie.added.pop();
    }
}
