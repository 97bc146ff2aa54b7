//! The files that a Triton cache stores beside a compiled kernel, under the same stem.

use std::collections::HashMap;

use super::{Compressed, Content, Member};

#[derive(Debug, Clone, Copy)]
pub(crate) enum SidecarKind {
    LaunchMetadata,
    /// Triton's intermediate representation.
    Ttir,
}

impl SidecarKind {
    pub fn get_extension(self) -> &'static str {
        match self {
            Self::LaunchMetadata => "json",
            Self::Ttir => "ttir",
        }
    }
}

/// The sidecars of one archive member.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sidecars<'a> {
    launch_metadata: Option<Compressed<'a>>,
    ttir: Option<Compressed<'a>>,
}

impl<'a> Sidecars<'a> {
    pub fn get(&self, kind: SidecarKind) -> Option<Compressed<'a>> {
        match kind {
            SidecarKind::LaunchMetadata => self.launch_metadata,
            SidecarKind::Ttir => self.ttir,
        }
    }
}

/// Sets the `sidecars` of each of an archive's `members`.
pub(super) fn attach_sidecars(members: &mut [Member]) {
    let launch_metadata = index_by_stem(members, SidecarKind::LaunchMetadata);
    let ttir = index_by_stem(members, SidecarKind::Ttir);
    for member in members {
        let Some((stem, _)) = split_extension(member) else { continue };
        member.sidecars =
            Sidecars { launch_metadata: launch_metadata.get(stem).copied(), ttir: ttir.get(stem).copied() };
    }
}

fn index_by_stem<'a>(members: &[Member<'a>], kind: SidecarKind) -> HashMap<String, Compressed<'a>> {
    let sidecars = members.iter().filter_map(|member| {
        let (stem, extension) = split_extension(member)?;
        let Content::Compressed(compressed) = member.content else { return None };
        (extension == kind.get_extension()).then(|| (stem.to_owned(), compressed))
    });
    sidecars.collect()
}

fn split_extension<'m>(member: &'m Member) -> Option<(&'m str, &'m str)> {
    member.name.as_deref()?.rsplit_once('.')
}
