//! The differences in how two kernels were built.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kernel::{BuildInfo, Kernel};

/// A difference in how the two sides were built.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct BuildChange {
    #[serde(rename = "what")]
    pub setting: BuildSetting,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BuildSetting {
    Compiler,
    /// The flags that came from environment variables.
    #[serde(rename = "environment flags")]
    EnvironmentFlags,
    /// All other flags.
    Flags,
}

impl fmt::Display for BuildSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub(super) fn find_build_changes(old: &Kernel, new: &Kernel) -> impl Iterator<Item = BuildChange> + use<> {
    let changes = match (&old.build, &new.build, &old.producer, &new.producer) {
        (Some(old), Some(new), ..) => [
            compare_setting(BuildSetting::Compiler, &old.version, &new.version),
            compare_flags(BuildSetting::Flags, old, new),
            compare_flags(BuildSetting::EnvironmentFlags, old, new),
        ],
        (.., Some(old), Some(new)) => [compare_setting(BuildSetting::Compiler, old, new), None, None],
        _ => [None, None, None],
    };
    changes.into_iter().flatten()
}

fn compare_setting(setting: BuildSetting, old: &str, new: &str) -> Option<BuildChange> {
    (old != new).then(|| BuildChange { setting, old: old.to_owned(), new: new.to_owned() })
}

/// Compares the flags of `setting` that only one build has. Flags of different compilers always differ, and are not
/// compared.
fn compare_flags(setting: BuildSetting, old: &BuildInfo, new: &BuildInfo) -> Option<BuildChange> {
    if old.compiler != new.compiler {
        return None;
    }
    let get_setting = |flag: &String| match old.environment_flags.contains(flag) || new.environment_flags.contains(flag)
    {
        true => BuildSetting::EnvironmentFlags,
        false => BuildSetting::Flags,
    };
    let format_exclusive_flags = |build: &BuildInfo, other: &BuildInfo| {
        let flags = build.flags.iter().filter(|flag| !other.flags.contains(flag) && get_setting(flag) == setting);
        flags.map(String::as_str).collect::<Vec<_>>().join(" ")
    };
    compare_setting(setting, &format_exclusive_flags(old, new), &format_exclusive_flags(new, old))
}
