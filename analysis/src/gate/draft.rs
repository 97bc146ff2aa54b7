//! Generates an initial budget from the current resource usage.

use std::collections::BTreeMap;

use serde::Serialize;

use super::budget::Entry;
use super::metric::{Metric, MetricValue};
use crate::kernel::Kernel;
use crate::names::{find_overloaded_names, strip_parameters};
use crate::pattern::escape_wildcards;

const WAIVER_REASON: &str = "present when this budget was generated";

/// Generates a rule for each architecture that allows no spills and no scratch, and the worst current registers, LDS
/// and occupancy; and a waiver for each kernel that has spills, scratch or dynamic LDS of unknown size. A metric that
/// any kernel lacks gets no limit.
pub fn draft_budget(kernels: &[Kernel]) -> Result<String, toml::ser::Error> {
    #[derive(Default, Serialize)]
    struct Document {
        rule: Vec<Entry>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        waiver: Vec<Entry>,
    }
    let mut by_arch: BTreeMap<&str, Vec<&Kernel>> = BTreeMap::new();
    kernels.iter().for_each(|kernel| by_arch.entry(&kernel.arch).or_default().push(kernel));
    let mut document = Document::default();
    for (arch, kernels) in by_arch {
        let rule = Entry {
            arch: Some(arch.to_owned()),
            max_vgprs: find_worst_value(Metric::Vgprs, &kernels).map(|vgprs| vgprs as u32),
            max_spills: find_worst_value(Metric::Spills, &kernels).map(|_| 0),
            max_scratch_bytes: find_worst_value(Metric::ScratchBytes, &kernels).map(|_| 0),
            max_lds_bytes: find_worst_value(Metric::LdsBytes, &kernels).map(|bytes| bytes as u32),
            min_waves_per_simd: find_worst_value(Metric::WavesPerSimd, &kernels),
            ..Entry::default()
        };
        let mut by_name: BTreeMap<&str, Vec<&Kernel>> = BTreeMap::new();
        let overloaded = find_overloaded_names(kernels.iter().copied());
        for kernel in &kernels {
            // A waiver for one overload must not cover the others.
            let bare_name = strip_parameters(&kernel.name);
            by_name
                .entry(if overloaded.contains(bare_name) { &kernel.name } else { bare_name })
                .or_default()
                .push(kernel);
        }
        for (name, builds) in by_name {
            let find_waiver_limit = |metric: Metric| {
                let needs_waiver = builds.iter().any(|kernel| metric.get_value(kernel) != MetricValue::Exact(0.0));
                let maximum =
                    builds.iter().filter_map(|kernel| metric.get_value(kernel).to_number()).fold(0.0, f64::max);
                (needs_waiver && rule.get_limit(metric).is_some()).then_some(maximum as u32)
            };
            let (max_spills, max_scratch_bytes) =
                (find_waiver_limit(Metric::Spills), find_waiver_limit(Metric::ScratchBytes));
            let find_limit_if_unknown = |metric: Metric| {
                let is_unknown = builds.iter().any(|kernel| kernel.has_unknown_dynamic_lds());
                find_worst_value(metric, &builds).filter(|_| is_unknown && rule.get_limit(metric).is_some())
            };
            let max_lds_bytes = find_limit_if_unknown(Metric::LdsBytes).map(|bytes| bytes as u32);
            let min_waves_per_simd = find_limit_if_unknown(Metric::WavesPerSimd);
            if max_spills.or(max_scratch_bytes).or(max_lds_bytes).is_some() {
                let (kernel, arch, reason) =
                    (Some(escape_wildcards(name)), Some(arch.into()), Some(WAIVER_REASON.into()));
                document.waiver.push(Entry {
                    kernel,
                    arch,
                    max_spills,
                    max_scratch_bytes,
                    max_lds_bytes,
                    min_waves_per_simd,
                    reason,
                    ..Entry::default()
                });
            }
        }
        document.rule.push(rule);
    }
    toml::to_string(&document)
}

/// `None` unless `metric` is known for every kernel.
fn find_worst_value(metric: Metric, kernels: &[&Kernel]) -> Option<f64> {
    let values: Vec<f64> = kernels.iter().map(|kernel| metric.get_value(kernel).to_number()).collect::<Option<_>>()?;
    values.into_iter().reduce(|worst, value| if metric.compute_excess(value, worst) > 0.0 { value } else { worst })
}
