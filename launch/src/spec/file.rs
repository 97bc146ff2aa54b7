//! The TOML representation of a launch spec.

use std::borrow::Cow;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;
use toml::Spanned;

use crate::data::{ElementType, Number};
use crate::requirement::Requirement;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpecFile {
    /// A source to compile. Paths are relative to the spec.
    pub source: Option<PathBuf>,
    /// Alternative to `source`: a code object, a cubin, or a container of them.
    pub code_object: Option<PathBuf>,
    /// A name, a template instance, a full signature, or a symbol.
    pub kernel: String,
    /// Compiler flags.
    #[serde(default)]
    pub flags: Vec<String>,
    /// The number of workgroups in each dimension.
    pub grid: Option<Extent>,
    /// Alternative to `grid`: the number of workgroups per CU or SM.
    pub grid_per_cu: Option<std::num::NonZeroU32>,
    /// The number of threads per workgroup in each dimension.
    pub block: Extent,
    /// Bytes of `extern __shared__` memory.
    #[serde(default)]
    pub dynamic_lds: u32,
    /// Architectures, a wave size or features that the device must have.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub requires: Vec<Requirement>,
    /// Fail unless the VGPR count is at most this far below the architecture's limit.
    pub vgprs_within: Option<u32>,
    #[serde(default)]
    pub expect_spills: bool,
    #[serde(default)]
    pub expect_mismatch: bool,
    /// The arguments, in the order of the kernel's parameters.
    #[serde(default)]
    #[schemars(with = "Vec<Entry>")]
    pub arg: Vec<Spanned<Entry>>,
    /// `__constant__` and `__device__` variables.
    #[serde(default)]
    #[schemars(with = "Vec<Entry>")]
    pub global: Vec<Spanned<Entry>>,
    /// Host-only arrays: intermediate results for expected values.
    #[serde(default)]
    #[schemars(with = "Vec<Entry>")]
    pub host: Vec<Spanned<Entry>>,
}

/// An argument, a struct field, a variable of the code object, or a host-only array.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub element: Option<ElementType>,
    /// The value of a scalar, or a list of values for a vector.
    pub value: Option<Value>,
    /// The element count of a buffer.
    pub len: Option<usize>,
    pub shape: Option<Vec<usize>>,
    /// A `.npy` file with the initial contents of a buffer.
    pub file: Option<PathBuf>,
    /// The initial contents. A buffer without `fill` is initialized with poison values.
    pub fill: Option<Fill>,
    pub expect: Option<Expect>,
    pub expect_mismatch: Option<NegativeControl>,
    /// A `.npy` file to which the buffer is written after the launch.
    pub save: Option<PathBuf>,
    #[serde(default)]
    pub null: bool,
    /// The fields of a struct that is passed by value.
    #[serde(default)]
    #[schemars(with = "Vec<Entry>")]
    pub field: Vec<Spanned<Entry>>,
    pub align: Option<usize>,
}

impl Entry {
    /// Each `expect` table, and whether it is a negative control, which the buffer must differ from.
    pub fn iter_expectations(&self, all_are_controls: bool) -> impl Iterator<Item = (&Expect, bool)> {
        let (is_control, separate_control) = match &self.expect_mismatch {
            None => (all_are_controls, None),
            Some(NegativeControl::Flag(flag)) => (*flag, None),
            Some(NegativeControl::Table(control)) => (all_are_controls, Some((&**control, true))),
        };
        self.expect.iter().map(move |expect| (expect, is_control)).chain(separate_control)
    }
}

/// One to three positive integers. Omitted dimensions are 1.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<u32>")]
#[schemars(extend("minItems" = 1, "maxItems" = 3))]
pub struct Extent(pub [u32; 3]);

#[derive(Debug, thiserror::Error)]
#[error("expected one to three numbers, each at least 1")]
pub struct InvalidExtent;

impl TryFrom<Vec<u32>> for Extent {
    type Error = InvalidExtent;

    fn try_from(numbers: Vec<u32>) -> Result<Self, Self::Error> {
        if !(1..=3).contains(&numbers.len()) || numbers.contains(&0) {
            return Err(InvalidExtent);
        }
        Ok(Self(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(1))))
    }
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Value {
    Number(Number),
    List(Vec<Number>),
    Expression(String),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Fill {
    Named(NamedFill),
    Number(Number),
    List(Vec<Number>),
    Table(FillTable),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NamedFill {
    Random,
    Iota,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FillTable {
    pub expr: Option<String>,
    /// The minimum and the maximum value.
    pub random: Option<[Number; 2]>,
    pub seed: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    pub expr: Option<String>,
    pub file: Option<PathBuf>,
    pub values: Option<Vec<Number>>,
    pub kernel: Option<String>,
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    #[serde(default)]
    pub rtol: f64,
    #[serde(default)]
    pub atol: f64,
    #[serde(default)]
    pub ulps: u64,
}

/// `expect_mismatch`: `true` makes `expect` a negative control; a table is a separate negative control.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum NegativeControl {
    Flag(bool),
    Table(Box<Expect>),
}

/// Returns a visitor that accepts any number. Callers add further forms.
fn create_number_visitor<'a, 'de, T: 'a>(wrap: fn(Number) -> T) -> UntaggedEnumVisitor<'a, 'de, T> {
    UntaggedEnumVisitor::new()
        .i128(move |value| Ok(wrap(Number::Int(value))))
        .f64(move |value| Ok(wrap(Number::Float(value))))
        .bool(move |value| Ok(wrap(Number::Int(value.into()))))
}

impl JsonSchema for Number {
    fn schema_name() -> Cow<'static, str> {
        "Number".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "boolean"]})
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        create_number_visitor(|number| number).expecting("a number").deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        create_number_visitor(Self::Number)
            .string(|text| Ok(Self::Expression(text.into())))
            .seq(|list| list.deserialize().map(Self::List))
            .expecting("a number, a list of numbers, or an expression in quotes")
            .deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Fill {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        create_number_visitor(Self::Number)
            .string(|name| NamedFill::deserialize(serde::de::value::StrDeserializer::new(name)).map(Self::Named))
            .seq(|list| list.deserialize().map(Self::List))
            .map(|table| table.deserialize().map(Self::Table))
            .expecting(r#""random", "iota", a number, a list, { expr = "..." } or { random = [low, high] }"#)
            .deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for NegativeControl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .bool(|flag| Ok(Self::Flag(flag)))
            .map(|table| table.deserialize().map(Self::Table))
            .expecting("true, or a table like that of `expect`")
            .deserialize(deserializer)
    }
}
