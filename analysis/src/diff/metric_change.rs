//! The metrics and settings that differ between two builds of one kernel.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::field::Field;
use crate::kernel::Kernel;
use crate::names::{get_parameters, strip_literal_types, strip_parameters};
use crate::text::format_optional;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Spills, scratch or occupancy got worse.
    Worse,
    Better,
    /// Neither a regression nor an improvement by itself.
    Neutral,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MetricChange {
    pub field: Field,
    pub effect: Effect,
    /// For example "VGPR spills 0 -> 12".
    pub text: String,
}

/// The values that [`compare_metrics`] compares, as a key for finding equal kernels.
pub(super) fn get_metric_key(kernel: &Kernel) -> impl std::hash::Hash + Eq + use<> {
    let Kernel { vgprs, agprs, sgprs, vgpr_spills, sgpr_spills, scratch_bytes, wave_size, max_block, .. } = *kernel;
    let counts = [
        vgprs,
        agprs,
        sgprs,
        vgpr_spills,
        sgpr_spills,
        scratch_bytes,
        wave_size,
        max_block,
        kernel.get_total_lds_bytes(),
    ];
    let occupancy = kernel.occupancy.as_ref().map(|occupancy| (occupancy.block, occupancy.workgroups));
    let other_spills = [kernel.callee_vgpr_spills, kernel.spill_store_bytes, kernel.spill_load_bytes];
    (
        counts,
        other_spills,
        occupancy,
        [kernel.dynamic_stack, kernel.uses_dynamic_lds],
        kernel.mode,
        kernel.required_block,
    )
}

type PairPredicate = fn(&Kernel, &Kernel) -> bool;

/// The cost metrics, each with a predicate that holds if it cannot be compared for a pair because the old kernel, or
/// both, lack it.
pub(super) const COST_METRICS: [(&str, PairPredicate); 4] = [
    ("spills", |old, _| old.count_own_spills().is_none()),
    ("callee_vgpr_spills", |old, new| {
        [old, new].iter().any(|kernel| kernel.callee_vgpr_spills.is_none() || kernel.has_unresolved_calls)
    }),
    ("scratch_bytes", |old, _| old.scratch_bytes.is_none()),
    ("waves_per_simd", |old, new| {
        old.get_waves_per_simd().is_none_or(|waves| waves == 0.0) || new.has_unknown_dynamic_lds()
    }),
];

/// Lists the changes: cost metrics first, then the settings that may have caused them, then resource counts.
pub(super) fn compare_metrics(old: &Kernel, new: &Kernel) -> Vec<MetricChange> {
    if get_metric_key(old) == get_metric_key(new) && old.name == new.name && old.features == new.features {
        return Vec::new();
    }
    let mut collector = ChangeCollector { old, new, changes: Vec::new() };
    collector.compare_costs();
    collector.compare_settings();
    collector.compare_resources();
    collector.changes
}

struct ChangeCollector<'k> {
    old: &'k Kernel,
    new: &'k Kernel,
    changes: Vec<MetricChange>,
}

impl<'k> ChangeCollector<'k> {
    fn compare_costs(&mut self) {
        self.compare_cost(Field::VgprSpills, |kernel| kernel.vgpr_spills);
        self.compare_cost(Field::SgprSpills, |kernel| kernel.sgpr_spills);
        // A report saved by a release without these metrics lacks them, which is not a change.
        if self.is_known_for_both(|kernel| kernel.callee_vgpr_spills) {
            self.compare_cost(Field::CalleeVgprSpills, |kernel| kernel.callee_vgpr_spills);
        }
        if self.old.spill_store_bytes.is_some() {
            self.compare_cost(Field::SpillStoreBytes, |kernel| kernel.spill_store_bytes);
        }
        if self.is_known_for_both(|kernel| kernel.spill_load_bytes) {
            self.compare_cost(Field::SpillLoadBytes, |kernel| kernel.spill_load_bytes);
        }
        self.compare_cost(Field::ScratchBytes, |kernel| kernel.scratch_bytes);
        // Old code objects omit this field, and have no dynamic stack.
        self.compare_cost(Field::DynamicStack, |kernel| Some(kernel.dynamic_stack == Some(true)));
        self.compare_waves();
    }

    fn compare_waves(&mut self) {
        let terms = self.new.get_terms();
        let [old, new] = [self.old, self.new].map(|kernel| Some(terms.convert_waves(kernel.get_waves_per_simd()?)));
        let is_upper_bound = self.new.has_unknown_dynamic_lds();
        let effect = match old.zip(new) {
            _ if old == new => return,
            Some((old, new)) if new < old => Effect::Worse,
            // A higher upper bound is not an improvement.
            Some(_) if !is_upper_bound => Effect::Better,
            _ => Effect::Neutral,
        };
        let relation = if is_upper_bound { "<=" } else { "" };
        self.add_change(
            Field::WavesPerSimd,
            effect,
            format_optional(old),
            format!("{relation}{}", format_optional(new)),
        );
    }

    fn compare_settings(&mut self) {
        if self.is_known_for_both(|kernel| kernel.uses_dynamic_lds) {
            self.compare_value(Field::UsesDynamicLds, |kernel| kernel.uses_dynamic_lds);
        }
        let old_name = strip_parameters(&self.old.name);
        if old_name != strip_parameters(&self.new.name) {
            let text = format!("was {}", strip_literal_types(old_name));
            self.changes.push(MetricChange { field: Field::Name, effect: Effect::Neutral, text });
        }
        self.compare_value(Field::Mode, |kernel| kernel.mode.map(|mode| format!("{} mode", mode.get_name())));
        self.compare_value(Field::WaveSize, |kernel| kernel.wave_size);
        self.compare_value(Field::MaxBlock, |kernel| kernel.max_block);
        self.compare_value(Field::RequiredBlock, |kernel| {
            Some(kernel.required_block.map_or_else(|| "none".to_owned(), |[x, y, z]| format!("{x}x{y}x{z}")))
        });
        if self.is_known_for_both(|kernel| kernel.occupancy.as_ref()) {
            self.compare_value(Field::Block, |kernel| Some(kernel.occupancy.as_ref()?.block));
        }
        self.compare_value(Field::Features, |kernel| {
            Some(if kernel.features.is_empty() { "any" } else { &kernel.features })
        });
        self.compare_value(Field::Signature, |kernel| Some(get_parameters(&kernel.name)));
    }

    fn compare_resources(&mut self) {
        self.compare_value(Field::Vgprs, |kernel| kernel.vgprs);
        self.compare_value(Field::Agprs, |kernel| Some(kernel.agprs.unwrap_or(0)));
        self.compare_value(Field::Sgprs, |kernel| kernel.sgprs);
        self.compare_value(Field::LdsBytes, Kernel::get_total_lds_bytes);
    }

    fn is_known_for_both<T>(&self, get_value: impl Fn(&'k Kernel) -> Option<T>) -> bool {
        get_value(self.old).is_some() && get_value(self.new).is_some()
    }

    /// Compares a value whose growth is a regression.
    fn compare_cost<T: Ord + Display>(&mut self, field: Field, get_value: impl Fn(&'k Kernel) -> Option<T>) {
        let (old, new) = (get_value(self.old), get_value(self.new));
        let effect = match (&old, &new) {
            _ if old == new => return,
            (Some(old), Some(new)) if new > old => Effect::Worse,
            (Some(_), Some(_)) => Effect::Better,
            _ => Effect::Neutral,
        };
        self.add_change(field, effect, format_optional(old), format_optional(new));
    }

    /// Compares a value whose change is neutral.
    fn compare_value<T: PartialEq + Display>(&mut self, field: Field, get_value: impl Fn(&'k Kernel) -> Option<T>) {
        let (old, new) = (get_value(self.old), get_value(self.new));
        if old != new {
            self.add_change(field, Effect::Neutral, format_optional(old), format_optional(new));
        }
    }

    fn add_change(&mut self, field: Field, effect: Effect, old_text: String, new_text: String) {
        let text = match field.format_label(self.new.get_terms()) {
            Some(label) => format!("{label} {old_text} -> {new_text}"),
            None => format!("{old_text} -> {new_text}"),
        };
        self.changes.push(MetricChange { field, effect, text });
    }
}
