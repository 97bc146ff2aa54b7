//! The launch parameters that Triton stores beside a compiled kernel, and that the kernel's metadata lacks.

use std::sync::{Arc, LazyLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::text;

/// Triton's files are far smaller; a larger file of the same name is unrelated.
pub(super) const MAX_SIDECAR_BYTES: u64 = 1 << 20;

/// The launch that a Triton cache records for a kernel.
#[derive(Debug, Clone)]
pub struct TritonLaunch {
    /// Dynamic LDS per workgroup.
    pub shared_bytes: u32,
    pub warp_count: u32,
    /// The compile options, then the length of each `tl.arange`.
    pub config: Arc<str>,
}

#[derive(Deserialize)]
struct Metadata {
    shared: u32,
    num_warps: u32,
    num_stages: Option<i64>,
    num_ctas: Option<i64>,
    waves_per_eu: Option<i64>,
    matrix_instr_nonkdim: Option<i64>,
    kpack: Option<i64>,
    maxnreg: Option<i64>,
}

impl TritonLaunch {
    /// `Ok(None)` for valid JSON that is not Triton's. Invalid JSON is an error, since it may be a corrupt Triton file.
    pub(super) fn parse(
        json: &[u8],
        read_ttir: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Result<Option<Self>, serde_json::Error> {
        let metadata: Metadata = match serde_json::from_str(&text::decode_text(json)) {
            Ok(metadata) => metadata,
            Err(error) if error.is_data() => return Ok(None),
            Err(error) => return Err(error),
        };
        let options = [
            ("num_warps", Some(metadata.num_warps.into())),
            ("num_stages", metadata.num_stages),
            ("num_ctas", metadata.num_ctas),
            ("waves_per_eu", metadata.waves_per_eu),
            ("matrix_instr_nonkdim", metadata.matrix_instr_nonkdim),
            ("kpack", metadata.kpack),
            ("maxnreg", metadata.maxnreg),
        ];
        let mut items: Vec<String> =
            options.iter().filter_map(|(key, value)| Some(format!("{key}={}", (*value)?))).collect();
        items.extend(find_range_lengths(&read_ttir().unwrap_or_default()).map(|length| format!("range={length}")));
        Ok(Some(Self { shared_bytes: metadata.shared, warp_count: metadata.num_warps, config: items.join(" ").into() }))
    }
}

/// The end of each `tl.arange`. The cache does not record `constexpr` values, but block sizes appear here.
fn find_range_lengths(ttir: &[u8]) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| {
        RegexBuilder::new(r"tt\.make_range \{end = ([0-9]+)").unicode(false).build().expect("the pattern is valid")
    });
    RANGE.captures_iter(ttir).map(|captures| String::from_utf8_lossy(captures.extract::<1>().1[0]))
}
