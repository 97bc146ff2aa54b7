//! A kernel's arguments.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The aliases are the keys of AMDGPU's metadata.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Argument {
    #[serde(alias = ".name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(alias = ".offset")]
    pub offset: u32,
    #[serde(alias = ".size")]
    pub size: u32,
    /// AMDGPU's `.value_kind`, such as `by_value`, `global_buffer` or `hidden_block_count_x`. Absent for a cubin.
    #[serde(alias = ".value_kind", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(alias = ".type_name", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// Such as `f32` or `i32`. Only old compilers and hand-written assembly emit it.
    #[serde(alias = ".value_type", skip_serializing_if = "Option::is_none")]
    pub value_type: Option<String>,
    #[serde(alias = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
}

impl Argument {
    /// Whether the runtime sets this argument, not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.starts_with("hidden_"))
    }
}

/// An argument list, shared by all kernels that have an equal one, and serialized to JSON once.
#[derive(Debug, Clone, Default)]
pub struct Arguments(Arc<ArgumentList>);

#[derive(Debug, Default)]
struct ArgumentList {
    list: Vec<Argument>,
    has_dynamic_lds: bool,
    json: OnceLock<Option<Box<RawValue>>>,
}

impl From<Vec<Argument>> for Arguments {
    fn from(list: Vec<Argument>) -> Self {
        let is_dynamic_lds = |argument: &Argument| {
            matches!(argument.kind.as_deref(), Some("hidden_dynamic_lds_size" | "dynamic_shared_pointer"))
        };
        Self(Arc::new(ArgumentList { has_dynamic_lds: list.iter().any(is_dynamic_lds), list, json: OnceLock::new() }))
    }
}

impl Deref for Arguments {
    type Target = [Argument];

    fn deref(&self) -> &[Argument] {
        &self.0.list
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Serialize for Arguments {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ArgumentList { list, json, .. } = &*self.0;
        json.get_or_init(|| serde_json::value::to_raw_value(list).ok()).serialize(serializer)
    }
}

thread_local! {
    /// The lists decoded so far, indexed by their JSON text, while [`Arguments::with_decode_cache`] runs.
    static DECODE_CACHE: RefCell<Option<HashMap<Box<str>, Arguments>>> = const { RefCell::new(None) };
}

impl Arguments {
    /// Whether an argument passes the size or the address of dynamic LDS.
    pub(crate) fn has_dynamic_lds(&self) -> bool {
        self.0.has_dynamic_lds
    }
    /// Runs `parse`, which deserializes kernels from borrowed JSON text, with a cache that decodes each distinct list
    /// once. The lists are most of a saved report, and serde cannot pass a cache to a field's deserializer.
    pub fn with_decode_cache<T>(parse: impl FnOnce() -> T) -> T {
        DECODE_CACHE.set(Some(HashMap::default()));
        let parsed = parse();
        DECODE_CACHE.set(None);
        parsed
    }
}

impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DECODE_CACHE.with_borrow_mut(|cache| {
            let Some(cache) = cache else { return Vec::deserialize(deserializer).map(Self::from) };
            let json = <&RawValue>::deserialize(deserializer)?.get();
            if let Some(cached) = cache.get(json) {
                return Ok(cached.clone());
            }
            let list: Vec<Argument> = serde_json::from_str(json).map_err(serde::de::Error::custom)?;
            Ok(cache.entry(json.into()).or_insert(list.into()).clone())
        })
    }
}
