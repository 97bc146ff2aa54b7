//! Target IDs: an architecture and its features, such as `gfx90a:sramecc+:xnack-`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::Vendor;
use crate::text::find_closest_match;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TargetId {
    pub arch: Arc<str>,
    /// In alphabetical order, joined by `:`; empty if the code runs under any setting.
    #[serde(default)]
    pub features: Arc<str>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UnknownTarget {
    #[error("unknown architecture `{input}`; {}`regscope targets` lists them",
        suggestion.map(|name| format!("did you mean {name}? ")).unwrap_or_default())]
    Architecture { input: String, suggestion: Option<&'static str> },
    #[error("`{0}` is not a target feature; write them as in gfx90a:sramecc+:xnack-")]
    Feature(String),
}

impl UnknownTarget {
    fn from_architecture(input: &str) -> Self {
        Self::Architecture {
            input: input.to_owned(),
            suggestion: find_closest_match(input, Target::list_all().iter().flat_map(Target::list_names)),
        }
    }
}

/// Whether `name` has either vendor's architecture prefix. It need not be in the table.
pub fn has_architecture_prefix(name: &str) -> bool {
    strip_vendor_prefix(name).is_some()
}

fn strip_vendor_prefix(name: &str) -> Option<&str> {
    name.strip_prefix(Vendor::from_arch(name).get_info().arch_prefix)
}

impl TargetId {
    pub fn new<'a>(arch: &str, features: impl IntoIterator<Item = &'a str>) -> Self {
        let mut features: Vec<&str> = features.into_iter().collect();
        features.sort_unstable();
        features.dedup();
        Self { arch: arch.into(), features: features.join(":").into() }
    }

    /// Splits an ID in the form that binaries and reports have, without validation. Use [`FromStr`] for a user's input.
    pub fn from_canonical(id: &str) -> Self {
        let mut parts = id.split(':');
        Self::new(parts.next().unwrap_or_default(), parts)
    }

    /// `None` for an architecture that is newer than the table.
    pub fn get_target(&self) -> Option<&'static Target> {
        Target::find_by_arch(&self.arch)
    }

    /// The target's row; an error for an architecture that is not in the table.
    pub fn require_target(&self) -> Result<&'static Target, UnknownTarget> {
        self.get_target().ok_or_else(|| UnknownTarget::from_architecture(&self.arch))
    }

    #[inline]
    pub fn get_vendor(&self) -> Vendor {
        Vendor::from_arch(&self.arch)
    }

    /// The settings, such as `xnack-`.
    pub fn list_feature_settings(&self) -> impl Iterator<Item = &str> {
        self.features.split(':').filter(|setting| !setting.is_empty())
    }

    /// A setting of a feature that the architecture does not have, as in `gfx1030:xnack+`.
    pub fn find_unsupported_feature(&self) -> Option<&str> {
        let target = self.get_target()?;
        self.list_feature_settings().find(|setting| !target.features.contains(&setting.trim_end_matches(['+', '-'])))
    }

    /// Whether code compiled for `built` satisfies a request for `self`.
    pub fn matches_build(&self, built: &TargetId) -> bool {
        let is_same_arch =
            self.arch == built.arch || built.get_target().is_some_and(|target| *target.name == *self.arch);
        let has_conflict = |requested: &str| {
            let feature = requested.trim_end_matches(['+', '-']);
            built.list_feature_settings().any(|setting| setting != requested && setting.starts_with(feature))
        };
        is_same_arch && !self.list_feature_settings().any(has_conflict)
    }

    /// The IDs in `built` that `self` matches. If there are none, the generic targets that include the chip.
    pub fn select_builds<'a>(&self, built: impl IntoIterator<Item = &'a TargetId> + Copy) -> Vec<&'a TargetId> {
        let exact: Vec<_> = built.into_iter().filter(|id| self.matches_build(id)).collect();
        let is_generic_match =
            |id: &&TargetId| id.get_target().is_some_and(|target| target.members.contains(&&*self.arch));
        if exact.is_empty() { built.into_iter().filter(is_generic_match).collect() } else { exact }
    }

    /// Orders architectures as the table does: by generation, with unknown ones last.
    pub fn get_sort_key(&self) -> (usize, &str, &str) {
        (self.get_target().map_or(usize::MAX, Target::get_table_index), &self.arch, &self.features)
    }
}

impl From<&Target> for TargetId {
    fn from(target: &Target) -> Self {
        Self::new(target.name, [])
    }
}

/// Accepts product names and any letter case. A name of the form `gfx1300` or `sm_130` is accepted even if the table
/// lacks it, since binaries and compilers may be newer than the table.
impl FromStr for TargetId {
    type Err = UnknownTarget;

    fn from_str(input: &str) -> Result<Self, UnknownTarget> {
        let lowercase = input.trim().to_lowercase();
        let mut parts = lowercase.split(':');
        let name = parts.next().unwrap_or_default();
        let is_well_formed = strip_vendor_prefix(name).is_some_and(|number| {
            number.starts_with(|c: char| c.is_ascii_digit())
                && number.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        });
        let arch = match Target::find(name) {
            // The lookup ignores a suffix such as that of `sm_90a`, which the ID keeps.
            Some(target) if !is_well_formed || target.get_vendor().get_info().arch_suffixes.is_empty() => target.name,
            _ if is_well_formed => name,
            _ => return Err(UnknownTarget::from_architecture(name)),
        };
        let is_setting = |setting: &&str| {
            setting.strip_suffix(['+', '-']).is_some_and(|feature| ["sramecc", "xnack"].contains(&feature))
        };
        match parts.clone().find(|setting| !is_setting(setting)) {
            Some(setting) => Err(UnknownTarget::Feature(setting.to_owned())),
            None => Ok(Self::new(arch, parts)),
        }
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.features.is_empty() { f.pad(&self.arch) } else { f.pad(&format!("{}:{}", self.arch, self.features)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_id(input: &str) -> TargetId {
        input.parse().unwrap()
    }

    #[test]
    fn parsed_ids_are_canonical() {
        assert_eq!(parse_id(" MI250X:XNACK-:sramecc+").to_string(), "gfx90a:sramecc+:xnack-");
        assert_eq!(parse_id("SM_90a").to_string(), "sm_90a");
        assert_eq!(parse_id("h100").to_string(), "sm_90");
        assert_eq!(parse_id("gfx1399").get_target(), None);
        assert_eq!(parse_id("gfx1030:xnack+").find_unsupported_feature(), Some("xnack+"));
        assert!("gfx90a:xnack".parse::<TargetId>().is_err());
        assert!("gxf942".parse::<TargetId>().unwrap_err().to_string().contains("did you mean gfx942?"));
    }

    #[test]
    fn request_matches_builds_without_conflicting_features() {
        assert!(parse_id("gfx90a").matches_build(&parse_id("gfx90a:xnack-")));
        assert!(parse_id("gfx90a:xnack+").matches_build(&parse_id("gfx90a")));
        assert!(parse_id("sm_90").matches_build(&parse_id("sm_90a")));
        assert!(!parse_id("gfx90a:xnack+").matches_build(&parse_id("gfx90a:xnack-")));
        assert!(!parse_id("gfx90c").matches_build(&parse_id("gfx90a")));
    }
}
