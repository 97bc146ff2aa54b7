//! The JSON layout of reports: one row per line, so that a committed report has small diffs.

use std::cell::Cell;
use std::io::{self, Write};

use rayon::prelude::*;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::ser::{Error, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};

use crate::{Problem, ProblemKind, decode_text};

/// The version of the report format.
pub const SCHEMA_VERSION: u32 = 1;

/// Why a saved report cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("the report is truncated or corrupt ({0})")]
    Malformed(serde_json::Error),
    #[error("this report has schema {0}, and this regscope reads up to {SCHEMA_VERSION}; update regscope")]
    NewerSchema(u32),
    #[error("this JSON file is not a report of kernels; save one with `regscope inspect --format json`")]
    NotKernelReport,
}

impl ReportError {
    pub fn into_problem(self, file: &str) -> Problem {
        let kind = match self {
            Self::Malformed(_) => ProblemKind::CorruptInput,
            Self::NewerSchema(_) | Self::NotKernelReport => ProblemKind::UnsupportedFormat,
        };
        Problem::new(file, self).with_kind(kind)
    }
}

#[derive(Serialize, JsonSchema)]
struct Versioned<'a, T> {
    /// The version of the format. Later releases may add fields without raising it.
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema: u32,
    #[serde(flatten)]
    report: &'a T,
}

/// The JSON Schema of the output of [`write_report`] for a `T`.
pub fn generate_schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<Versioned<T>>()
}

/// Writes `report` as an object whose first key is `"schema"`.
pub fn write_report(out: &mut dyn Write, report: &impl Serialize) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::with_formatter(&mut *out, RowPerLineFormatter::default());
    with_byte_string_mode(ByteStringMode::EncodedRows, || {
        Versioned { schema: SCHEMA_VERSION, report }.serialize(&mut serializer)
    })?;
    out.write_all(b"\n")
}

/// Parses a saved report. A newer schema version is an error.
pub fn read_report<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ReportError> {
    let text = decode_text(bytes);
    check_schema_version(parse_report::<Version>(&text)?.schema)?;
    parse_report(&text)
}

#[derive(Deserialize)]
struct Version {
    schema: Option<u32>,
}

pub(crate) fn parse_report<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, ReportError> {
    serde_json::from_str(text).or_else(|error| {
        // A newer schema version is the more useful error for an unknown structure.
        check_schema_version(serde_json::from_str(text).ok().and_then(|version: Version| version.schema))?;
        Err(ReportError::Malformed(error))
    })
}

pub(crate) fn check_schema_version(schema: Option<u32>) -> Result<(), ReportError> {
    match schema {
        Some(schema) if schema > SCHEMA_VERSION => Err(ReportError::NewerSchema(schema)),
        _ => Ok(()),
    }
}

/// How this thread's serializer interprets a byte string. serde has no other way to bypass escaping, and serde_json's
/// `RawValue` would parse everything again.
#[derive(Clone, Copy, PartialEq)]
enum ByteStringMode {
    /// The serializer is not one of this module's.
    Ordinary,
    /// [`RowPerLineFormatter`]: rows that are already encoded as JSON.
    EncodedRows,
    /// [`RowFormatter`]: a string that needs no escapes.
    PlainText,
}

thread_local! {
    static BYTE_STRING_MODE: Cell<ByteStringMode> = const { Cell::new(ByteStringMode::Ordinary) };
}

fn with_byte_string_mode<T>(mode: ByteStringMode, serialize: impl FnOnce() -> T) -> T {
    let outer_mode = BYTE_STRING_MODE.replace(mode);
    let result = serialize();
    BYTE_STRING_MODE.set(outer_mode);
    result
}

/// For `#[serde(serialize_with)]` on kernel names, which are long, and which serde_json escapes one byte at a time.
pub(crate) fn serialize_long_text<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    // No early exit, so that this compiles to vector instructions.
    let is_plain = || text.bytes().fold(true, |plain, byte| plain & (byte >= b' ') & (byte != b'"') & (byte != b'\\'));
    if BYTE_STRING_MODE.get() == ByteStringMode::PlainText && is_plain() {
        serializer.serialize_bytes(text.as_bytes())
    } else {
        serializer.serialize_str(text)
    }
}

/// Formats one row of a long list.
struct RowFormatter;

impl serde_json::ser::Formatter for RowFormatter {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, text: &[u8]) -> io::Result<()> {
        [b"\"", text, b"\""].into_iter().try_for_each(|part| out.write_all(part))
    }
}

struct EncodedRows(Vec<u8>);

impl Serialize for EncodedRows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

/// For `#[serde(serialize_with)]` on a list of many rows: encodes them in parallel, one batch ahead of the writer.
pub fn serialize_long_list<T: Serialize + Sync, S: Serializer>(rows: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    const CHUNK_LEN: usize = 128;
    if rows.len() <= CHUNK_LEN || BYTE_STRING_MODE.get() != ByteStringMode::EncodedRows {
        return rows.serialize(serializer);
    }
    let encode_chunk = |chunk: &[T]| {
        let mut json = Vec::with_capacity(2048 * CHUNK_LEN);
        for row in chunk {
            json.extend_from_slice(if json.is_empty() { b"" } else { b",\n" });
            with_byte_string_mode(ByteStringMode::PlainText, || {
                row.serialize(&mut serde_json::Serializer::with_formatter(&mut json, RowFormatter))
            })?;
        }
        Ok(EncodedRows(json))
    };
    let mut list = serializer.serialize_seq(None)?;
    let mut encoded_batch = Vec::new();
    for batch in rows.chunks(8 * CHUNK_LEN * rayon::current_num_threads()).chain([&rows[..0]]) {
        let mut next_batch: serde_json::Result<Vec<EncodedRows>> = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next_batch = batch.par_chunks(CHUNK_LEN).map(encode_chunk).collect());
            encoded_batch.iter().try_for_each(|chunk| list.serialize_element(chunk))
        })?;
        encoded_batch = next_batch.map_err(S::Error::custom)?;
    }
    list.end()
}

/// Breaks lines between the report's fields, and between the items of its lists.
#[derive(Default)]
struct RowPerLineFormatter {
    depth: usize,
    list_has_rows: bool,
}

impl serde_json::ser::Formatter for RowPerLineFormatter {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, encoded: &[u8]) -> io::Result<()> {
        out.write_all(encoded)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(match (first, self.depth) {
            (true, _) => b"",
            (false, 1) => b",\n",
            (false, _) => b",",
        })
    }

    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"[")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.list_has_rows |= self.depth == 2;
        out.write_all(match (first, self.depth) {
            (true, 2) => b"\n",
            (false, 2) => b",\n",
            (true, _) => b"",
            (false, _) => b",",
        })
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(if self.depth == 1 && std::mem::take(&mut self.list_has_rows) { b"\n]" } else { b"]" })
    }
}
