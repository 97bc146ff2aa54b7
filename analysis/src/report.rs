//! The report of `regscope inspect`, and the parser of a saved one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{self, ReportError};
use crate::kernel::Kernel;
use crate::{Arguments, Problem, Scan, decode_text};

#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "InspectReport")]
pub struct Report {
    #[serde(serialize_with = "json::serialize_long_list")]
    pub kernels: Vec<Kernel>,
    /// The number of code objects and cubins that were read, including those without kernels.
    #[serde(rename = "code_objects")]
    pub code_object_count: usize,
    /// If not empty, the list of kernels is incomplete.
    pub problems: Vec<Problem>,
    /// Informational messages that do not make the list incomplete.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Problem>,
}

impl From<Scan<Kernel>> for Report {
    fn from(scan: Scan<Kernel>) -> Self {
        Self { kernels: scan.items, code_object_count: scan.binary_count, problems: scan.problems, notes: scan.notes }
    }
}

#[derive(Deserialize)]
struct SavedReport {
    schema: Option<u32>,
    kernels: Option<Vec<Kernel>>,
    #[serde(default)]
    code_objects: usize,
    #[serde(default)]
    problems: Vec<Problem>,
    #[serde(default)]
    notes: Vec<Problem>,
}

/// Whether `bytes` begin with a JSON object.
pub fn is_saved_report(bytes: &[u8]) -> bool {
    // The byte order marks are UTF-16's, which PowerShell's `>` writes.
    matches!(bytes, [0xff, 0xfe, b'{', 0, ..] | [0xfe, 0xff, 0, b'{', ..])
        || bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"{")
}

/// The kernels of a report that was saved with `--format json`, with the problems that it recorded.
pub fn read_saved_report(file: &str, bytes: &[u8]) -> Scan<Kernel> {
    parse_saved_report(bytes).unwrap_or_else(|error| Scan::from_problem(error.into_problem(file)))
}

fn parse_saved_report(bytes: &[u8]) -> Result<Scan<Kernel>, ReportError> {
    let text = decode_text(bytes);
    let saved: SavedReport = Arguments::with_decode_cache(|| json::parse_report(&text))?;
    json::check_schema_version(saved.schema)?;
    let Some(items) = saved.kernels.filter(|_| saved.schema.is_some()) else {
        return Err(ReportError::NotKernelReport);
    };
    Ok(Scan { items, problems: saved.problems, notes: saved.notes, binary_count: saved.code_objects })
}
