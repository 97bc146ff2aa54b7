//! Selects, sorts and labels the kernels of a chart.

use std::collections::HashSet;

use indexmap::IndexMap;
use regscope_analysis::text::format_count;
use regscope_analysis::{Kernel, Target, shorten_names};

use regscope_workflows::inspect::sort_indices_by_severity;

use crate::paths::strip_directories;

const MAX_NAME_LENGTH: usize = 100;

/// The items with the same kernel name.
pub struct NameGroup<T> {
    pub short_name: String,
    pub items: Vec<T>,
}

pub struct Selection<T> {
    pub groups: Vec<NameGroup<T>>,
    /// "The worst 4 of 11,431 kernel names; ...", if any items are omitted.
    pub truncation_note: Option<String>,
}

/// Groups `items`, which are sorted by decreasing priority, by kernel name. Keeps the leading groups, up to a total of
/// `max_items` items.
pub fn select_groups<'a, T>(items: Vec<T>, max_items: usize, get_kernel: impl Fn(&T) -> &'a Kernel) -> Selection<T> {
    let mut by_name: IndexMap<&str, Vec<T>, foldhash::fast::RandomState> = IndexMap::default();
    for item in items {
        by_name.entry(&get_kernel(&item).name).or_default().push(item);
    }
    let cumulative_sizes =
        by_name.values().scan(0, |sum, items| Some(std::mem::replace(sum, *sum + items.len()) + items.len()));
    let shown_count = cumulative_sizes.take_while(|&sum| sum <= max_items).count().max(1).min(by_name.len());
    let first_size = by_name.first().map_or(0, |(_, items)| items.len());
    let truncation_note = if shown_count < by_name.len() {
        Some(format!(
            "The worst {shown_count} of {}; --kernel and --arch choose others.",
            format_count(by_name.len(), "kernel name")
        ))
    } else {
        (first_size > max_items)
            .then(|| format!("The worst {max_items} of {}; --arch chooses others.", format_count(first_size, "build")))
    };
    let short_name_map =
        shorten_names(by_name.keys().copied().take(shown_count), by_name.keys().copied(), MAX_NAME_LENGTH);
    let build_group = |(name, mut items): (&str, Vec<T>)| {
        items.truncate(max_items);
        items.sort_by_key(|item| get_build_sort_key(get_kernel(item)));
        NameGroup { short_name: short_name_map[name].clone(), items }
    };
    Selection { groups: by_name.into_iter().take(shown_count).map(build_group).collect(), truncation_note }
}

/// Sorts `kernels` by decreasing severity, and removes builds that would be indistinguishable in a chart.
pub fn get_distinct_by_severity(kernels: &[Kernel]) -> Vec<&Kernel> {
    let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
    sort_indices_by_severity(kernels)
        .into_iter()
        .map(|index| &kernels[index])
        .filter(|kernel| {
            seen.insert((
                &kernel.name,
                &kernel.arch,
                &kernel.features,
                &kernel.build,
                &kernel.file,
                kernel.vgprs,
                kernel.count_spills(),
                kernel.lds_bytes,
            ))
        })
        .collect()
}

/// Orders architectures as in the target table, oldest first.
pub fn get_target_sort_key(kernel: &Kernel) -> (usize, &str, &str) {
    (kernel.get_target().map_or(usize::MAX, Target::get_table_index), &kernel.arch, &kernel.features)
}

fn get_build_sort_key(kernel: &Kernel) -> impl Ord {
    (
        get_target_sort_key(kernel),
        &kernel.file,
        kernel.build.as_ref().map(|build| (&build.variant, build.compiler != "rtc")),
    )
}

/// "hiprtc", "NVRTC" or "offline". `None` if the kernel was not compiled from source.
pub fn get_compiler_name(kernel: &Kernel) -> Option<&str> {
    let name = kernel.build.as_ref()?.compiler.as_str();
    Some(if name == "rtc" { kernel.get_vendor().get_info().rtc_name } else { name })
}

/// The target ID, followed by the compiler, variant and file where they distinguish `kernel` within `builds`.
pub fn format_build_label(kernel: &Kernel, builds: &[&Kernel]) -> String {
    let get_if_distinct = |part: fn(&Kernel) -> Option<&str>| {
        part(kernel).filter(|value| {
            !value.is_empty() && builds.iter().any(|other| other.arch == kernel.arch && part(other) != Some(value))
        })
    };
    let parts = [
        get_if_distinct(get_compiler_name),
        get_if_distinct(|other| Some(&other.build.as_ref()?.variant)),
        get_if_distinct(|other| Some(&other.file)),
    ];
    parts
        .into_iter()
        .flatten()
        .fold(kernel.get_target_id().to_string(), |label, part| format!("{label} {}", strip_directories(part)))
}
