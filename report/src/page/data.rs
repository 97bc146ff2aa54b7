//! The precomputed kernel data that `page.js` reads: all metrics, strings and curves.
//!
//! Libraries have many repeated values, so the data is dictionary-encoded. A column holds its distinct values and one
//! value index per row. Kernels with equal resource usage share a *profile*, a row in a second set of columns.

use std::collections::BTreeMap;
use std::hash::Hash;

use plotters::coord::CoordTranslate;
use rayon::prelude::*;
use regscope_analysis::target::AgprFile;
use regscope_analysis::{Kernel, WorkgroupMode, shorten_names};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::chart::{Frame, capitalize_first_letter, format_caption, get_compiler_name};
use crate::curve::{Curve, Resource};
use crate::warning::WarningKind;

const MAX_SHORT_NAME_LENGTH: usize = 80;

type Interner<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageData {
    kernels: Columns,
    profiles: Columns,
    /// The values of the `name` column.
    names: TokenizedStrings,
    short_names: TokenizedStrings,
    /// The summary strings and curve vertices that profiles refer to by index.
    texts: TokenizedStrings,
    /// The SVG of each panel without its curve.
    #[serde(skip)]
    pub frames: Vec<String>,
}

/// One curve, in the pixel coordinates of its frame.
#[derive(Serialize, PartialEq, Eq, Hash)]
struct Panel {
    frame: usize,
    line: usize,
    dot: (i32, i32),
    caption: String,
}

impl PageData {
    pub fn from_kernels(kernels: &[&Kernel]) -> Self {
        let mut distinct = indexmap::IndexMap::<_, _, foldhash::fast::RandomState>::default();
        let profile_indices: Vec<usize> =
            kernels.iter().map(|&kernel| distinct.insert_full(get_profile_key(kernel), kernel).0).collect();
        let profiles: Vec<&Kernel> = distinct.into_values().collect();
        let ((kernels, names, short_names), (profiles, texts, frames)) =
            rayon::join(|| build_kernel_columns(kernels, profile_indices), || build_profile_columns(&profiles));
        Self { kernels, profiles, names, short_names, texts: TokenizedStrings::new(&texts), frames }
    }

    /// Escapes every `<`, so that the JSON cannot close its enclosing `<script>` element.
    pub fn to_json(&self) -> String {
        to_raw_json(self).get().replace('<', "\\u003c")
    }
}

/// Every field of `kernel` that the profile columns depend on.
fn get_profile_key(kernel: &Kernel) -> impl Hash + Eq {
    let registers = [
        kernel.vgprs,
        kernel.agprs,
        kernel.sgprs,
        kernel.vgpr_spills,
        kernel.sgpr_spills,
        kernel.allocated_vgprs,
        kernel.allocated_sgprs,
    ];
    let memory = ([kernel.scratch_bytes, kernel.lds_bytes, kernel.dynamic_lds_bytes], kernel.dynamic_stack);
    let launch = (
        kernel.wave_size,
        kernel.mode,
        kernel.max_block,
        kernel.required_block,
        kernel.occupancy.as_ref().map(|occupancy| occupancy.block),
    );
    let spills =
        ([kernel.callee_vgpr_spills, kernel.spill_store_bytes, kernel.spill_load_bytes], kernel.has_unresolved_calls);
    (&kernel.arch, registers, spills, memory, kernel.uses_dynamic_lds, launch)
}

fn build_kernel_columns(
    kernels: &[&Kernel],
    profile_indices: Vec<usize>,
) -> (Columns, TokenizedStrings, TokenizedStrings) {
    let Column { values: names, rows } = kernels.iter().map(|kernel| &*kernel.name).collect();
    let short_name_map = shorten_names(names.iter().copied(), [], MAX_SHORT_NAME_LENGTH);
    let mut columns = Columns::default();
    columns.0.insert("name", to_raw_json(&Column::<()> { values: Interner::default(), rows }));
    columns.0.insert("profile", to_raw_json(&profile_indices));
    columns
        .add_column("arch", kernels, |kernel| kernel.get_target_id().to_string())
        .add_column("file", kernels, |kernel| &*kernel.file)
        .add_column("build", kernels, |kernel| {
            Some(format!("{} {}", get_compiler_name(kernel)?, kernel.build.as_ref()?.variant).trim().to_owned())
        })
        .add_column("compiler", kernels, |kernel| {
            kernel.build.as_ref().map(|build| format!("{} {}", build.version, build.variant))
        })
        .add_column("codeBytes", kernels, |kernel| kernel.code_bytes);
    (columns, TokenizedStrings::new(&names), TokenizedStrings::new(names.iter().map(|name| &short_name_map[name])))
}

fn build_profile_columns(profiles: &[&Kernel]) -> (Columns, Interner<String>, Vec<String>) {
    let mut texts = Interner::default();
    let mut columns = Columns::default();
    columns
        .add_column("vgprs", profiles, |kernel| kernel.vgprs)
        .add_column("allocatedVgprs", profiles, |kernel| kernel.get_overriding_vgprs())
        .add_column("agprs", profiles, |kernel| kernel.agprs)
        .add_column("sgprs", profiles, |kernel| kernel.sgprs)
        .add_column("vgprSpills", profiles, |kernel| kernel.vgpr_spills)
        .add_column("sgprSpills", profiles, |kernel| kernel.sgpr_spills)
        .add_column("calleeSpills", profiles, |kernel| kernel.callee_vgpr_spills.filter(|&spills| spills > 0))
        .add_column("spillStoreBytes", profiles, |kernel| kernel.spill_store_bytes)
        .add_column("spillLoadBytes", profiles, |kernel| kernel.spill_load_bytes)
        .add_column("spills", profiles, |kernel| {
            kernel.count_spills().filter(|&spills| spills > 0 || !kernel.has_unknown_spills())
        })
        .add_column("scratch", profiles, |kernel| kernel.scratch_bytes)
        .add_column("dynamicStack", profiles, |kernel| kernel.dynamic_stack)
        .add_column("lds", profiles, |kernel| kernel.lds_bytes)
        .add_column("dynamicLds", profiles, |kernel| kernel.dynamic_lds_bytes)
        .add_column("waveSize", profiles, |kernel| kernel.wave_size)
        .add_column("mode", profiles, |kernel| kernel.mode.map(|mode| mode.get_name()))
        .add_column("maxBlock", profiles, |kernel| kernel.max_block)
        .add_column("block", profiles, |kernel| kernel.occupancy.as_ref().map(|occupancy| occupancy.block))
        .add_column("waves", profiles, |kernel| {
            kernel.occupancy.as_ref().map(|occupancy| occupancy.format_waves(kernel.get_terms()))
        })
        .add_column("percent", profiles, |kernel| kernel.occupancy.as_ref().map(|occupancy| occupancy.format_percent()))
        .add_column("limiters", profiles, |kernel| {
            kernel.occupancy.as_ref().map(|occupancy| kernel.get_terms().format_limiters(occupancy))
        })
        .add_column("remark", profiles, crate::warning::format_annotation)
        .add_column("concerns", profiles, |kernel| {
            WarningKind::find_all(kernel).map(WarningKind::get_key).collect::<Vec<_>>()
        })
        .add_column("words", profiles, build_labels)
        .add_column("verdict", profiles, |kernel| {
            format_occupancy_summary(kernel).into_iter().map(|line| texts.insert_full(line).0).collect::<Vec<_>>()
        });

    let mut frames = indexmap::IndexMap::new();
    for (name, resource) in ["vgprsPanel", "ldsPanel", "blockPanel"].into_iter().zip(Resource::ALL) {
        let curves: Vec<Option<Curve>> =
            profiles.par_iter().map(|kernel| Curve::from_kernel(kernel, resource)).collect();
        let mut curves = curves.into_iter();
        let mut lines = foldhash::HashMap::<Vec<(i32, i32)>, usize>::default();
        columns.add_column(name, profiles, |kernel| {
            let curve = curves.next()??;
            let entry = frames.entry(Frame::new(kernel, &curve));
            let frame = entry.index();
            let (_, pixels) = entry.or_insert_with_key(|frame| frame.render_svg());
            let line =
                *lines.entry(curve.get_points().map(|point| pixels.translate(&point)).collect()).or_insert_with_key(
                    |points| texts.insert_full(points.iter().map(|(x, y)| format!("{x},{y} ")).collect()).0,
                );
            let dot = pixels.translate(&(curve.kernel_point.0.into(), curve.kernel_point.1));
            Some(Panel { frame, line, dot, caption: format_caption(kernel, &curve) })
        });
    }
    (columns, texts, frames.into_values().map(|(svg, _)| svg).collect())
}

fn format_occupancy_summary(kernel: &Kernel) -> Vec<String> {
    match (&kernel.occupancy, kernel.get_target()) {
        (Some(occupancy), Some(target)) => occupancy.format_sentences(target, kernel.mode == Some(WorkgroupMode::Cu)),
        _ => vec!["Its occupancy is unknown.".to_owned()],
    }
}

/// The labels that depend on the architecture. A label is `None` if the architecture lacks the resource.
fn build_labels(kernel: &Kernel) -> BTreeMap<&'static str, Option<String>> {
    let terms = kernel.get_terms();
    let format_label = |text: &str| Some(capitalize_first_letter(text));
    BTreeMap::from([
        ("vgprs", format_label(terms.vgprs)),
        (
            "agprs",
            format_label("AGPRs")
                .filter(|_| kernel.get_limits().is_none_or(|limits| limits.agpr_file != AgprFile::None)),
        ),
        ("sgprs", format_label("SGPRs").filter(|_| kernel.get_vendor().get_info().has_sgprs)),
        ("lds", format_label(terms.lds)),
        ("scratch", format_label(terms.scratch)),
        ("waves", format_label(terms.waves_unit)),
    ])
}

#[derive(Default, Serialize)]
struct Columns(BTreeMap<&'static str, Box<RawValue>>);

impl Columns {
    fn add_column<'a, T: Serialize + Hash + Eq>(
        &mut self,
        name: &'static str,
        rows: &[&'a Kernel],
        value: impl FnMut(&'a Kernel) -> T,
    ) -> &mut Self {
        self.0.insert(name, to_raw_json(&rows.iter().copied().map(value).collect::<Column<T>>()));
        self
    }
}

#[derive(Serialize)]
struct Column<T> {
    values: Interner<T>,
    /// The index into `values` for each row. Empty if all rows have the same value.
    rows: Vec<usize>,
}

impl<T: Hash + Eq> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let mut values = Interner::default();
        let rows = cells.into_iter().map(|cell| values.insert_full(cell).0).collect();
        Self { rows: if values.len() > 1 { rows } else { Vec::new() }, values }
    }
}

/// Strings, each stored in `lists` as indices into `pieces`. Template names are long, but repeat a few arguments.
#[derive(Serialize)]
struct TokenizedStrings {
    pieces: Vec<String>,
    lists: Vec<Vec<usize>>,
}

impl TokenizedStrings {
    fn new<'a, T: AsRef<str> + 'a>(texts: impl IntoIterator<Item = &'a T>) -> Self {
        let mut pieces = Interner::default();
        let tokenize =
            |text: &'a T| text.as_ref().split_inclusive([',', '(']).map(|piece| pieces.insert_full(piece).0).collect();
        let lists = texts.into_iter().map(tokenize).collect();
        Self { pieces: pieces.into_iter().map(str::to_owned).collect(), lists }
    }
}

fn to_raw_json(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("all keys are strings")
}
