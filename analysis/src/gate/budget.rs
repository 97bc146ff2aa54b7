//! Budget files: rules, and waivers that override the limits for some kernels.

use std::path::Path;

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use toml::Spanned;
use wildmatch::WildMatch;

use super::metric::Metric;
use crate::pattern::KernelPattern;
use crate::target::{TargetId, UnknownTarget};
use crate::toml_file;
use crate::toml_file::{TomlError, TomlFile};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Document {
    /// Every rule that matches a kernel applies.
    #[serde(default)]
    #[schemars(with = "Vec<Entry>")]
    rule: Vec<Spanned<Entry>>,
    /// A waiver's limits replace those of the rules and of the baseline.
    #[serde(default)]
    #[schemars(with = "Vec<Entry>")]
    waiver: Vec<Spanned<Entry>>,
}

/// A rule or a waiver.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    /// A glob over the demangled name, with or without parameters. The default is every kernel.
    pub kernel: Option<String>,
    /// A glob, an architecture or a product. The default is all.
    pub arch: Option<String>,
    pub max_vgprs: Option<u32>,
    /// VGPR and SGPR spills together.
    pub max_spills: Option<u32>,
    pub max_scratch_bytes: Option<u32>,
    /// Static and dynamic together.
    pub max_lds_bytes: Option<u32>,
    pub min_waves_per_simd: Option<f64>,
    /// Required in a waiver.
    pub reason: Option<String>,
}

#[derive(Debug, Default)]
pub struct Budget {
    pub file: String,
    pub(super) clauses: Vec<Clause>,
}

/// A validated rule or waiver, with its patterns compiled.
#[derive(Debug)]
pub(super) struct Clause {
    pub line: usize,
    pub is_waiver: bool,
    pub kernel: KernelPattern,
    arch: ArchPattern,
    pub entry: Entry,
}

#[derive(Debug)]
enum ArchPattern {
    Glob(WildMatch),
    Id(TargetId),
}

#[derive(Debug, thiserror::Error)]
enum BudgetError {
    #[error("the budget has no [[rule]], so it would check nothing")]
    NoClauses,
    #[error(
        "this {} sets no limit; add one of {}",
        if *is_waiver { "waiver" } else { "rule" },
        Metric::ALL.map(Metric::get_budget_key).join(", ")
    )]
    NoLimit { is_waiver: bool },
    #[error("min_waves_per_simd must be a number of 0 or more")]
    InvalidWaves,
    #[error("a waiver needs a reason, as in reason = \"3% faster with these spills\"")]
    NoReason,
    #[error(transparent)]
    UnknownTarget(#[from] UnknownTarget),
}

impl Budget {
    /// The JSON Schema of a budget file.
    pub fn generate_schema() -> Schema {
        toml_file::generate_schema::<Document>()
    }

    pub fn has_rules(&self) -> bool {
        self.clauses.iter().any(|clause| !clause.is_waiver)
    }

    pub fn from_file(path: &Path) -> Result<Self, TomlError> {
        let file = TomlFile::from_path(path)?;
        let Document { rule, waiver } = file.parse()?;
        if rule.is_empty() && waiver.is_empty() {
            return Err(file.make_error_at(0, BudgetError::NoClauses));
        }
        let find_line = file.make_line_finder();
        let entries = rule.into_iter().map(|entry| (entry, false)).chain(waiver.into_iter().map(|entry| (entry, true)));
        let clauses = entries.map(|(entry, is_waiver)| {
            let start = entry.span().start;

            Clause::new(entry.into_inner(), is_waiver, find_line(start))
                .map_err(|error| file.make_error_at(start, error))
        });
        Ok(Self { file: path.display().to_string(), clauses: clauses.collect::<Result<_, _>>()? })
    }
}

impl Clause {
    fn new(entry: Entry, is_waiver: bool, line: usize) -> Result<Self, BudgetError> {
        if Metric::ALL.iter().all(|&metric| entry.get_limit(metric).is_none()) {
            return Err(BudgetError::NoLimit { is_waiver });
        }
        if entry.min_waves_per_simd.is_some_and(|waves| !waves.is_finite() || waves < 0.0) {
            return Err(BudgetError::InvalidWaves);
        }
        if is_waiver && entry.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            return Err(BudgetError::NoReason);
        }
        let arch = match entry.arch.as_deref().unwrap_or("*") {
            glob if glob.contains(['*', '?']) => ArchPattern::Glob(WildMatch::new(&glob.trim().to_lowercase())),
            name => ArchPattern::Id(name.parse()?),
        };
        Ok(Self { line, is_waiver, kernel: KernelPattern::new(entry.kernel.as_deref().unwrap_or("*")), arch, entry })
    }

    pub fn matches_target(&self, target: &TargetId) -> bool {
        match &self.arch {
            ArchPattern::Glob(glob) => glob.matches(&target.arch) || glob.matches(&target.to_string()),
            ArchPattern::Id(id) => id.matches_build(target),
        }
    }

    /// For example `kernel "flash*" on "gfx9*"`.
    pub fn format_scope(&self) -> String {
        format!("kernel \"{}\" on \"{}\"", self.kernel, self.entry.arch.as_deref().unwrap_or("*"))
    }
}

impl Entry {
    pub fn get_limit(&self, metric: Metric) -> Option<f64> {
        match metric {
            Metric::Spills => self.max_spills.map(f64::from),
            Metric::ScratchBytes => self.max_scratch_bytes.map(f64::from),
            Metric::WavesPerSimd => self.min_waves_per_simd,
            Metric::Vgprs => self.max_vgprs.map(f64::from),
            Metric::LdsBytes => self.max_lds_bytes.map(f64::from),
        }
    }
}
