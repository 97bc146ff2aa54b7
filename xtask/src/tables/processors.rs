//! Selects the rows that each processor decodes, following the rules of LLVM's disassembler.

use std::collections::{BTreeSet, HashMap};

use super::records::{self, Feature, Node, Predicate, Records};
use super::row::Row;

/// LLVM's decoder tables in lookup order, each with the features that enable it.
const NAMESPACES: &[(&str, &[&str])] = &[
    ("GFX10_B", &["FeatureGFX10_BEncoding"]),
    ("GFX80_UNPACKED", &["FeatureUnpackedD16VMem"]),
    ("GFX950", &["FeatureGFX950Insts"]),
    ("GFX9_DL", &["FeatureFmaMixInsts"]),
    ("GFX940", &["FeatureGFX940Insts"]),
    ("GFX90A", &["FeatureGFX90AInsts"]),
    ("GFX8", &["FeatureVolcanicIslands", "FeatureGFX9"]),
    ("AMDGPU", &["FeatureGFX10Insts"]),
    ("GFX9", &["FeatureGFX9"]),
    ("GFX10", &["FeatureGFX10"]),
    ("GFX1250", &["FeatureGFX1250Insts"]),
    ("GFX1250_FAKE16", &["FeatureGFX1250Insts"]),
    ("GFX12", &["FeatureGFX12"]),
    ("GFX12_FAKE16", &["FeatureGFX12"]),
    ("GFX11", &["FeatureGFX11"]),
    ("GFX11_FAKE16", &["FeatureGFX11"]),
    ("GFX11W64", &["FeatureGFX11"]),
    ("GFX12W64", &["FeatureGFX12"]),
];

/// The feature that identifies each generation, newest first.
const GENERATIONS: &[(&str, &str)] = &[
    ("FeatureGFX1250Insts", "Gfx1250"),
    ("FeatureGFX12", "Gfx12"),
    ("FeatureGFX11", "Gfx11"),
    ("FeatureGFX10", "Gfx10"),
    ("FeatureGFX9", "Gfx9"),
    ("FeatureVolcanicIslands", "Gfx8"),
];

pub struct Processor {
    pub name: String,
    pub generation: &'static str,
    /// Row indices for wave32 and for wave64.
    pub rows: [BTreeSet<usize>; 2],
}

/// The major version of the processors that use the decoder table `namespace`; `None` for gfx6 and gfx7.
pub fn get_major_version(namespace: &str) -> Option<u8> {
    NAMESPACES.iter().find(|(name, _)| *name == namespace)?;
    let versions = [("GFX8", 8), ("GFX10", 10), ("GFX11", 11), ("GFX12", 12)];
    Some(versions.iter().find(|(prefix, _)| namespace.starts_with(prefix)).map_or(9, |&(_, version)| version))
}

pub fn select_rows(records: &Records, rows: &[Row]) -> anyhow::Result<Vec<Processor>> {
    let predicates: Vec<Predicate> = records.get_instances("Predicate")?;
    let mut processors = Vec::new();
    for processor in records.get_instances::<records::Processor>("ProcessorModel")? {
        let mut features = BTreeSet::new();
        add_implied_features(records, &processor.features, &mut features)?;
        let generation = GENERATIONS.iter().find(|(feature, _)| features.contains(*feature));
        let Some(&(_, generation)) = generation.filter(|_| processor.name.starts_with("gfx")) else { continue };
        // The hardware has 16-bit registers whether or not the compiler uses them by default.
        features.insert("FeatureRealTrue16Insts".into());

        let rows = ["FeatureWavefrontSize32", "FeatureWavefrontSize64"].map(|wave_size| {
            let has_feature = |feature: &str| match feature.starts_with("FeatureWavefrontSize") {
                true => feature == wave_size,
                false => features.contains(feature),
            };
            let failed_predicates: BTreeSet<&str> = predicates
                .iter()
                .filter(|predicate| {
                    predicate.condition.as_ref().is_some_and(|condition| !evaluate_condition(condition, &has_feature))
                })
                .map(|predicate| predicate.name.as_str())
                .collect();
            select_decodable_rows(rows, &has_feature, &failed_predicates)
        });
        processors.push(Processor { name: processor.name, generation, rows });
    }
    Ok(processors)
}

/// Among rows with the same opcode and pattern, selects the row of the first decoder table, unless a later row with the
/// same mnemonic fixes a strict subset of its bits.
fn select_decodable_rows(
    rows: &[Row],
    has_feature: &impl Fn(&str) -> bool,
    failed_predicates: &BTreeSet<&str>,
) -> BTreeSet<usize> {
    let mut selected_rows = HashMap::new();
    for (namespace, _) in NAMESPACES.iter().filter(|(_, features)| features.iter().any(|feature| has_feature(feature)))
    {
        let mut table: Vec<_> = (rows.iter().enumerate())
            .filter(|(_, row)| row.namespace == *namespace)
            .filter(|(_, row)| !row.predicates.iter().any(|predicate| failed_predicates.contains(predicate.as_str())))
            .collect();
        table.sort_by_key(|(_, row)| row.layout.mask.count_ones());
        for (index, row) in table {
            let selected = selected_rows.entry((row.layout.encoding, row.layout.pattern, row.opcode)).or_insert(index);
            let (mask, selected_mask) = (row.layout.mask, rows[*selected].layout.mask);
            if row.mnemonic == rows[*selected].mnemonic
                && mask != selected_mask
                && mask & !selected_mask == 0
                && !namespace.ends_with("FAKE16")
            {
                *selected = index;
            }
        }
    }
    selected_rows.into_values().collect()
}

fn add_implied_features(
    records: &Records,
    features: &[Node],
    enabled_features: &mut BTreeSet<String>,
) -> anyhow::Result<()> {
    for feature in features {
        if enabled_features.insert(feature.def.clone()) {
            add_implied_features(records, &records.get::<Feature>(&feature.def)?.implies, enabled_features)?;
        }
    }
    Ok(())
}

fn evaluate_condition(condition: &Node, has_feature: &impl Fn(&str) -> bool) -> bool {
    let mut terms = condition.args.iter().map(|(term, _)| evaluate_condition(term, has_feature));
    match condition.operator.as_ref().map(|operator| operator.def.as_str()) {
        None => has_feature(&condition.def),
        Some("any_of") => terms.any(|term| term),
        Some("not") => !terms.any(|term| term),
        Some(_) => terms.all(|term| term),
    }
}
