//! Finds the cause of a difference between two builds by a greedy search over candidate settings.
//!
//! Each candidate is applied individually. If one reduces the distance to zero, it is the cause. Otherwise the one with
//! the smallest distance is kept and the others are applied on top of it, for up to `MAX_ROUNDS` rounds. The known
//! differences are also applied all at once, for causes that only have an effect in combination. Finally each selected
//! candidate is removed in turn, and is restored only if the distance grows significantly.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Maximum number of candidates that the greedy search adds.
const MAX_ROUNDS: usize = 3;

/// The distance between two builds of a kernel. The fields are in descending order of significance.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct BuildDistance {
    pub results: bool,
    /// The number of kernel descriptor settings that differ.
    pub settings: usize,
    /// The number of listing lines that occur in only one build, plus one if the listings differ at all.
    pub code: usize,
    /// The number of resource counts that differ.
    pub resources: usize,
}

impl BuildDistance {
    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    /// Any setting perturbs the code slightly, so a smaller `code` distance is significant only if it is at most half.
    fn is_significantly_less(self, other: Self) -> bool {
        let get_major_fields = |distance: Self| (distance.results, distance.settings);
        self < other && (get_major_fields(self) < get_major_fields(other) || self.code * 2 <= other.code)
    }
}

/// Indices of candidate settings, in ascending order.
pub type CandidateSet = Vec<usize>;

pub struct SearchResult {
    pub causes: CandidateSet,
    /// The distance that remains with `causes` applied.
    pub distance: BuildDistance,
    /// The distance with each candidate applied individually; `None` if that build did not compile.
    pub individual_distances: Vec<Option<BuildDistance>>,
}

/// `is_known` has one entry per candidate. `measure` returns the distance with each candidate set applied.
pub fn find_causes(
    initial_distance: BuildDistance,
    is_known: &[bool],
    mut measure: impl FnMut(&[CandidateSet]) -> Result<Vec<Option<BuildDistance>>>,
) -> Result<SearchResult> {
    let candidates = 0..is_known.len();
    let individual_distances = measure(&candidates.clone().map(|candidate| vec![candidate]).collect::<Vec<_>>())?;
    let mut find_best_set = |sets: Vec<CandidateSet>| -> Result<Option<(BuildDistance, CandidateSet)>> {
        let measured = measure(&sets)?.into_iter().zip(sets).filter_map(|(distance, set)| Some((distance?, set)));
        Ok(measured.min_by_key(|(distance, _)| *distance))
    };

    let (mut distance, mut causes) = (initial_distance, CandidateSet::new());
    for _ in 0..MAX_ROUNDS {
        let add_candidate =
            |candidate| candidates.clone().filter(|other| *other == candidate || causes.contains(other)).collect();
        match find_best_set(
            candidates.clone().filter(|candidate| !causes.contains(candidate)).map(add_candidate).collect(),
        )? {
            Some(better) if better.0 < distance => (distance, causes) = better,
            _ => break,
        }
        if distance.is_zero() {
            break;
        }
    }
    if !distance.is_zero() {
        let known = candidates.filter(|&candidate| is_known[candidate]).collect();
        (distance, causes) =
            find_best_set(vec![known])?.filter(|combined| combined.0 < distance).unwrap_or((distance, causes));
    }
    for candidate in causes.clone() {
        let reduced = find_best_set(vec![causes.iter().copied().filter(|&other| other != candidate).collect()])?;
        (distance, causes) =
            reduced.filter(|reduced| !distance.is_significantly_less(reduced.0)).unwrap_or((distance, causes));
    }
    Ok(SearchResult { causes, distance, individual_distances })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches five known candidates. `get_code_distance` returns the code distance with a candidate set applied.
    fn run_search(get_code_distance: impl Fn(&CandidateSet) -> usize) -> (CandidateSet, bool) {
        let get_distance =
            |changes: &CandidateSet| BuildDistance { code: get_code_distance(changes), ..BuildDistance::default() };
        let result = find_causes(get_distance(&vec![]), &[true; 5], |sets| {
            Ok(sets.iter().map(|set| Some(get_distance(set))).collect())
        })
        .unwrap();
        (result.causes, result.distance.is_zero())
    }

    #[test]
    fn finds_causes_that_only_have_effect_in_combination() {
        assert_eq!(
            run_search(|changes| if changes.contains(&1) && changes.contains(&3) { 0 } else { 40 }),
            (vec![1, 3], true)
        );
    }

    #[test]
    fn setting_with_insignificant_code_change_is_not_a_cause() {
        assert_eq!(run_search(|changes| if changes.contains(&2) { 38 } else { 40 }), (vec![], false));
        let get_code_distance = |changes: &CandidateSet| match (changes.contains(&4), changes.contains(&0)) {
            (true, is_perturbed) => 10 - usize::from(is_perturbed),
            (false, _) => 40,
        };
        assert_eq!(run_search(get_code_distance), (vec![4], false));
    }
}
