//! The common form of a kernel fault, a gate violation and a compiler diagnostic.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A defect, or a possible defect, of a kernel.
// Each producer defines its own `K` and `D`. `K` is an enum with `#[serde(tag = "kind")]`, whose variants hold the
// values of one kind; `D` holds the values that all kinds share. Their keys must be distinct, since the JSON is flat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{K}Finding")]
pub struct Finding<K, D = NoDetails> {
    #[serde(flatten)]
    pub kind: K,
    pub severity: Severity,
    /// Null if the source line is unknown.
    pub location: Option<SourceLocation>,
    #[serde(flatten)]
    pub details: D,
}

impl<K, D> Finding<K, D> {
    pub fn new(kind: K, severity: Severity, location: Option<SourceLocation>, details: D) -> Self {
        Self { kind, severity, location, details }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Converts the kind and the details, for a list that holds the findings of several producers.
    pub fn map<L, E>(self, convert_kind: impl FnOnce(K) -> L, convert_details: impl FnOnce(D) -> E) -> Finding<L, E> {
        Finding::new(convert_kind(self.kind), self.severity, self.location, convert_details(self.details))
    }
}

/// The details of a finding whose kind holds all of its values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NoDetails {}

/// Only an error affects a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// A position in a source file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceLocation {
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1; null if unknown.
    pub column: Option<u32>,
}

/// Formats as `file:line`.
impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Kind {
        OutOfBounds { offset: i64 },
        Timeout,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Lane {
        lane: u32,
    }

    #[test]
    fn finding_round_trips_through_one_flat_json_object() {
        let location = SourceLocation { file: "a.hip".into(), line: 7, column: None };
        let cases = [
            (
                Finding::new(Kind::OutOfBounds { offset: -4 }, Severity::Error, Some(location), Some(Lane { lane: 3 })),
                json!({
                    "kind": "out_of_bounds", "offset": -4, "severity": "error", "lane": 3,
                    "location": { "file": "a.hip", "line": 7, "column": null },
                }),
            ),
            (
                Finding::new(Kind::Timeout, Severity::Warning, None, None),
                json!({ "kind": "timeout", "severity": "warning", "location": null }),
            ),
        ];
        for (finding, expected) in cases {
            assert_eq!(serde_json::to_value(&finding).unwrap(), expected);
            assert_eq!(serde_json::from_value::<Finding<Kind, Option<Lane>>>(expected).unwrap(), finding);
        }
    }
}
