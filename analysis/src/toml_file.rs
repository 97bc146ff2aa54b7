//! Hand-written TOML files: launch specs and budgets.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;

use crate::find_closest_match;
use crate::text;

/// A budget with a waiver for each of 100,000 kernels is half this size.
const MAX_MIB: u64 = 64;

#[derive(Debug, thiserror::Error)]
pub enum TomlError {
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{}: the file is over the limit of {MAX_MIB} MiB", .0.display())]
    TooLarge(PathBuf),
    #[error("{}: line {line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
}

/// A file's text, kept to map the span of a [`toml::Spanned`] value to its line.
#[derive(Debug, Clone)]
pub struct TomlFile {
    pub path: PathBuf,
    pub text: String,
}

impl TomlFile {
    pub fn from_path(path: &Path) -> Result<Self, TomlError> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes));
        match read.map_err(|cause| TomlError::Unreadable { path: path.into(), cause })? as u64 > MAX_MIB << 20 {
            true => Err(TomlError::TooLarge(path.into())),
            false => Ok(Self { path: path.into(), text: text::decode_text(&bytes).into_owned() }),
        }
    }

    /// With `#[serde(deny_unknown_fields)]`, the error for a misspelt key suggests the closest valid one.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, TomlError> {
        toml::from_str(&self.text).map_err(|error| {
            self.make_error_at(error.span().map_or(0, |span| span.start), add_suggestion(error.message()))
        })
    }

    /// The 1-based number of the line that contains the byte at `offset`.
    pub fn find_line(&self, offset: usize) -> usize {
        self.make_line_finder()(offset)
    }

    /// [`Self::find_line`] for many offsets.
    pub(crate) fn make_line_finder(&self) -> impl Fn(usize) -> usize {
        let line_ends: Vec<usize> = self.text.match_indices('\n').map(|(offset, _)| offset).collect();
        move |offset| 1 + line_ends.partition_point(|&end| end < offset)
    }

    pub fn make_error_at(&self, offset: usize, error: impl Display) -> TomlError {
        TomlError::Invalid { path: self.path.clone(), line: self.find_line(offset), message: error.to_string() }
    }
}

/// The JSON Schema of the files that parse as a `T`.
pub fn generate_schema<T: JsonSchema>() -> Schema {
    // Editors' TOML plugins support this draft.
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>()
}

/// Rewords serde's "unknown field `x`, expected one of `a`, `b`".
fn add_suggestion(message: &str) -> String {
    let item_kind = if message.starts_with("unknown field") {
        "key"
    } else if message.starts_with("unknown variant") {
        "value"
    } else {
        return message.to_owned();
    };
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let Some((input, choices)) = quoted.split_first() else { return message.to_owned() };
    match find_closest_match(input, choices.iter().copied()) {
        Some(suggestion) => format!("unknown {item_kind} `{input}`; did you mean `{suggestion}`?"),
        None => format!("unknown {item_kind} `{input}`; the choices are {}", choices.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Rule {
        max_vgprs: Option<u32>,
        max_spills: Option<u32>,
    }

    fn parse(text: &str) -> Result<Rule, TomlError> {
        TomlFile { path: "budget.toml".into(), text: text.into() }.parse()
    }

    #[test]
    fn byte_order_mark_and_crlf_are_accepted() {
        let rule = parse("\u{feff}max_vgprs = 128\r\nmax_spills = 0\r\n").unwrap();
        assert_eq!((rule.max_vgprs, rule.max_spills), (Some(128), Some(0)));
    }

    #[test]
    fn unknown_key_error_has_line_and_suggestion() {
        let error = parse("\u{feff}max_spills = 0\r\n\r\nmax_vpgrs = 1\r\n").unwrap_err();
        assert_eq!(error.to_string(), "budget.toml: line 3: unknown key `max_vpgrs`; did you mean `max_vgprs`?");
    }
}
