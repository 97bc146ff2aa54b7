//! Ranks the candidates of a sweep and selects those to recommend.

use std::cmp::Ordering;

use itertools::Itertools;
use regscope_launch::device::Timing;

use super::Candidate;

/// Approximate relative variation of a GPU's speed between the launches of consecutive candidates.
const CLOCK_DRIFT: f64 = 0.01;

/// Negated occupancy, spill count and scratch bytes; lower is better. An unknown count is equal for all candidates.
type Costs = [f64; 3];

fn compute_costs(candidate: &Candidate) -> Option<Costs> {
    let kernel = &candidate.kernel;
    let occupancy = kernel
        .occupancy
        .as_ref()
        .map_or(Some(0.0), |occupancy| occupancy.cannot_launch.is_none().then_some(occupancy.percent))?;
    let passes = candidate.run.as_ref().is_none_or(|run| run.has_passed());
    passes.then(|| [-occupancy, kernel.count_spills().unwrap_or(0).into(), kernel.scratch_bytes.unwrap_or(0).into()])
}

fn is_dominating(cost: &Costs, other_cost: &Costs) -> bool {
    cost != other_cost && cost.iter().zip(other_cost).all(|(cost, other_cost)| cost <= other_cost)
}

/// Returns the indices of the non-dominated entries of `costs`. Of equal entries, only the first is returned.
fn find_pareto_frontier(costs: &[Option<Costs>]) -> Vec<usize> {
    let is_non_dominated = |&index: &usize| {
        costs[index].is_some_and(|cost| {
            !costs[..index].contains(&Some(cost))
                && !costs.iter().flatten().any(|other_cost| is_dominating(other_cost, &cost))
        })
    };
    (0..costs.len()).filter(is_non_dominated).collect()
}

/// Sorts `candidates`, best first, and marks the recommended ones. Returns whether the order is by measured time.
///
/// `candidates[0]` is the unmodified kernel. Of equal candidates, the one with the fewest changes is recommended. A
/// candidate whose block size is not in `blocks` is never recommended.
pub fn rank_candidates(candidates: &mut [Candidate], blocks: &[u32]) -> bool {
    let original_block = candidates[0].block;
    candidates.sort_by_key(|candidate| {
        (candidate.block != original_block, candidate.config.count_changes(), candidate.block.abs_diff(original_block))
    });
    let get_eligible_costs =
        |candidate: &Candidate| compute_costs(candidate).filter(|_| blocks.contains(&candidate.block));
    let all_costs: Vec<_> = candidates.iter().map(get_eligible_costs).collect();
    let get_timing = |candidate: &Candidate| get_eligible_costs(candidate).and(candidate.run.as_ref())?.kernel_time;
    let min_median = candidates.iter().filter_map(get_timing).map(|timing| timing.median_seconds).reduce(f64::min);
    // When times are equal or absent, fewer spills take priority over higher occupancy.
    let get_sort_key = |candidate: &Candidate| {
        let [occupancy, spills, scratch] = get_eligible_costs(candidate).unwrap_or([f64::MAX; 3]);
        (
            get_timing(candidate)
                .zip(min_median)
                .map_or(f64::MAX, |(timing, min_median)| get_effective_seconds(timing, min_median)),
            spills,
            scratch,
            occupancy,
        )
    };
    let compare_candidates =
        |a: &Candidate, b: &Candidate| get_sort_key(a).partial_cmp(&get_sort_key(b)).unwrap_or(Ordering::Equal);
    let fastest = min_median.and(candidates.iter().position_min_by(|a, b| compare_candidates(a, b)));
    for index in find_pareto_frontier(&all_costs).into_iter().chain(fastest) {
        candidates[index].is_recommended = true;
    }
    candidates.sort_by(|a, b| b.is_recommended.cmp(&a.is_recommended).then_with(|| compare_candidates(a, b)));
    min_median.is_some()
}

/// `min_median` includes measurement noise, so a candidate that reached it in any launch counts as equally fast.
fn get_effective_seconds(timing: Timing, min_median: f64) -> f64 {
    if timing.min_seconds <= min_median * (1.0 + CLOCK_DRIFT) { min_median } else { timing.median_seconds }
}

#[cfg(test)]
mod tests {
    #[test]
    fn timings_within_measurement_noise_rank_equally() {
        let compute_seconds = |min_seconds, median_seconds, max_seconds| {
            super::get_effective_seconds(super::Timing { median_seconds, min_seconds, max_seconds, samples: 25 }, 6.0)
        };
        assert_eq!(compute_seconds(5.8, 6.6, 8.9), 6.0);
        assert_eq!(compute_seconds(6.03, 6.04, 6.05), 6.0);
        assert_eq!(compute_seconds(6.4, 6.6, 6.7), 6.6);
    }

    #[test]
    fn pareto_frontier_contains_each_non_dominated_cost_once() {
        let costs = [
            Some([-50.0, 9.0, 36.0]),
            Some([-25.0, 0.0, 0.0]),
            None,
            Some([-25.0, 0.0, 0.0]),
            Some([-25.0, 2.0, 8.0]),
            Some([-50.0, 9.0, 40.0]),
        ];
        assert_eq!(super::find_pareto_frontier(&costs), [0, 1]);
    }
}
