//! The location of bytes within nested containers, for error messages and for finding sibling files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::ScanError;
use super::triton::{MAX_SIDECAR_BYTES, TritonLaunch};
use crate::container::{Content, Member, SidecarKind, Sidecars};
use crate::error::ReadError;
use crate::file_bytes::FileBytes;
use crate::problem::Problem;

#[derive(Clone, Default)]
pub(super) struct ContainerPath<'p> {
    pub file: Arc<str>,
    /// The file on disk, unless the bytes are a member of an archive.
    pub path: Option<&'p Path>,
    /// The contents of the outermost file that contains the bytes.
    pub file_bytes: Option<&'p FileBytes>,
    pub offset: u64,
    /// Offsets in decompressed bytes are not file offsets, so `offset` then stays at the start of the compressed data.
    pub is_decompressed: bool,
    pub depth: u32,
    pub is_device_code: bool,
    pub arch: Option<&'p str>,
    pub sidecars: Sidecars<'p>,
    /// In a kpack archive that a host binary refers to, the name of that host binary.
    pub member_filter: Option<&'p str>,
}

impl<'p> ContainerPath<'p> {
    pub fn new(file: Arc<str>, path: Option<&'p Path>) -> Self {
        Self { file, path, ..Self::default() }
    }

    pub fn join_member(&self, member: &'p Member) -> Self {
        let is_inside = member.name.is_some() && !matches!(member.content, Content::File(_));
        Self {
            file: member.name.as_ref().map_or_else(|| self.file.clone(), |name| format!("{}!{name}", self.file).into()),
            path: self.path.filter(|_| !is_inside),
            offset: if self.is_decompressed { self.offset } else { self.offset.saturating_add(member.offset) },
            file_bytes: self.file_bytes,
            is_decompressed: self.is_decompressed,
            depth: self.depth + 1,
            is_device_code: member.is_device_code,
            arch: member.arch.as_deref(),
            sidecars: member.sidecars,
            member_filter: None,
        }
    }

    pub fn make_problem(&self, error: ScanError) -> Problem {
        Problem { offset: Some(self.offset), ..error.into_problem(self.file.clone()) }
    }

    pub fn locate_error(&self, error: ReadError) -> Problem {
        if self.is_decompressed {
            self.make_problem(ScanError::ReadDecompressed(error))
        } else {
            Problem {
                offset: Some(self.offset.saturating_add(error.offset)),
                ..self.make_problem(ScanError::Read(error.kind))
            }
        }
    }

    pub fn get_directory(&self) -> Option<PathBuf> {
        Some(self.path?.canonicalize().ok()?.parent()?.to_owned())
    }

    pub fn read_triton_launch(&self) -> Result<Option<TritonLaunch>, serde_json::Error> {
        let json = self.read_sidecar(SidecarKind::LaunchMetadata).filter(|json| !json.is_empty());
        json.map_or(Ok(None), |json| TritonLaunch::parse(&json, || self.read_sidecar(SidecarKind::Ttir)))
    }

    fn read_sidecar(&self, kind: SidecarKind) -> Option<Vec<u8>> {
        match (self.sidecars.get(kind), self.path) {
            (Some(compressed), _) if compressed.uncompressed_len <= MAX_SIDECAR_BYTES => compressed.decompress().ok(),
            (None, Some(path)) if self.depth == 0 => {
                let path = path.with_extension(kind.get_extension());
                let is_small = |file: fs::Metadata| file.is_file() && file.len() <= MAX_SIDECAR_BYTES;
                fs::metadata(&path).is_ok_and(is_small).then(|| fs::read(&path).ok()).flatten()
            }
            _ => None,
        }
    }
}
