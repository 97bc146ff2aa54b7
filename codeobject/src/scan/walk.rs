//! The recursive traversal from a file, through its containers, to the GPU binaries.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::binary::Binary;
use super::container_path::ContainerPath;
use super::error::ScanError;
use super::file_name::FileNameKind;
use super::{Scan, directory};
use crate::amdgpu::CodeObject;
use crate::container::{
    BASE_DECOMPRESSION_LIMIT, Compressed, Container, Content, Format, HEAD_BYTES, IntermediateFormat,
    MAX_COMPRESSION_RATIO, MAX_UNCOMPRESSED_BYTES, Member, fatbin, identify_format, kpack,
};
use crate::error::ReadError;
use crate::file_bytes::FileBytes;
use crate::interner::Interner;
use crate::problem::Problem;

/// A wheel in a zip file, holding an archive of objects with compressed bundles, has depth 7.
pub(super) const MAX_DEPTH: u32 = 16;

type Visitor<'v, T> = dyn Fn(&Binary) -> Result<Vec<T>, ReadError> + Sync + 'v;

pub(super) struct Walk<'v, T> {
    visit: &'v Visitor<'v, T>,
    interner: Interner,
    /// The directory that is being scanned. A reference to a file inside it is not followed, since the scan visits that
    /// file.
    root: Option<PathBuf>,
    decompression_budget: AtomicU64,
    has_kpack_archive: AtomicBool,
    /// Problems of archived host binaries whose device code is in kpack archives, which may be among the other members.
    archived_hosts: Mutex<Vec<Problem>>,
}

impl<'v, T: Send> Walk<'v, T> {
    pub fn new(visit: &'v Visitor<'v, T>) -> Self {
        let (decompression_budget, has_kpack_archive) = (BASE_DECOMPRESSION_LIMIT.into(), false.into());
        Self {
            visit,
            interner: Interner::default(),
            root: None,
            decompression_budget,
            has_kpack_archive,
            archived_hosts: Mutex::default(),
        }
    }

    pub fn scan_input(mut self, path: &Path) -> Scan<T> {
        let file: Arc<str> = path.to_string_lossy().into();
        if !path.is_dir() {
            let scan = File::open(path).map_err(ScanError::Io).and_then(|opened| {
                scan_file(&opened, |bytes| {
                    self.scan_specified_file(
                        &ContainerPath { file_bytes: Some(bytes), ..ContainerPath::new(file.clone(), Some(path)) },
                        bytes,
                    )
                })
            });
            return scan.unwrap_or_else(|error| Scan::from_problem(error.into_problem(file)));
        }
        let root = self.root.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let scan = scan_in_parallel(directory::list_files(path, root), |entry| match entry {
            Ok(path) => self.scan_discovered_file(&ContainerPath::new(path.to_string_lossy().into(), Some(&path))),
            Err(problem) => Scan::from_problem(problem),
        });
        self.finish_scan(scan, file, ScanError::DirectoryWithoutGpuCode)
    }

    /// Scans a file that the user specified. An unknown format is an error here, and is never skipped.
    pub fn scan_specified_file(&self, container_path: &ContainerPath, bytes: &[u8]) -> Scan<T> {
        if bytes.is_empty() {
            return Scan::from_problem(container_path.make_problem(ScanError::EmptyFile));
        }
        let scan = match identify_format(bytes) {
            Some(_) => self.scan_file_contents(container_path, bytes),
            None if memchr::memmem::find(&bytes[..bytes.len().min(4096)], b".target sm_").is_some() => {
                report_intermediate_code(container_path, IntermediateFormat::Ptx)
            }
            None => {
                let cause = FileNameKind::from_path(&container_path.file)
                    .diagnose_unknown_content(&bytes[..bytes.len().min(HEAD_BYTES)]);
                return Scan::from_problem(container_path.make_problem(cause.unwrap_or(ScanError::UnknownFormat)));
            }
        };
        self.finish_scan(scan, container_path.file.clone(), ScanError::FileWithoutGpuCode)
    }

    /// Adds the problems that depend on the whole input. `empty_error` is reported if it contains no GPU binary.
    fn finish_scan(&self, mut scan: Scan<T>, file: Arc<str>, empty_error: ScanError) -> Scan<T> {
        if !self.has_kpack_archive.load(Ordering::Relaxed) {
            let mut hosts = self.lock_archived_hosts();
            hosts.sort_by(|a, b| a.file.cmp(&b.file));
            scan.problems.append(&mut hosts);
        }
        if scan.binary_count == 0 && scan.problems.is_empty() {
            let first_note = scan.notes.drain(..).next();
            scan.problems.push(first_note.unwrap_or_else(|| empty_error.into_problem(file)));
        }
        scan
    }

    fn lock_archived_hosts(&self) -> MutexGuard<'_, Vec<Problem>> {
        self.archived_hosts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Scans a file that was found in a directory or through a reference.
    fn scan_discovered_file(&self, container_path: &ContainerPath) -> Scan<T> {
        let scan_path = |path| {
            let file = File::open(path)?;
            // Most files in a directory are unrelated, and reading their start is far cheaper than mapping them.
            let mut head = Vec::with_capacity(HEAD_BYTES);
            (&file).take(HEAD_BYTES as u64).read_to_end(&mut head)?;
            if identify_format(&head).is_none() {
                return Ok(report_unknown_format(container_path, &head));
            }
            scan_file(&file, |bytes| {
                self.scan_file_contents(&ContainerPath { file_bytes: Some(bytes), ..container_path.clone() }, bytes)
            })
        };
        let scan = container_path.path.map_or_else(|| Ok(Scan::default()), scan_path);
        scan.unwrap_or_else(|error| Scan::from_problem(error.into_problem(container_path.file.clone())))
    }

    fn scan_file_contents(&self, container_path: &ContainerPath, bytes: &[u8]) -> Scan<T> {
        self.decompression_budget
            .fetch_add((bytes.len() as u64).saturating_mul(MAX_COMPRESSION_RATIO), Ordering::Relaxed);
        self.scan_bytes(container_path, bytes)
    }

    fn scan_bytes(&self, container_path: &ContainerPath, bytes: &[u8]) -> Scan<T> {
        match identify_format(bytes) {
            Some(Format::CodeObject) => match CodeObject::parse(bytes) {
                Ok(object) => self.visit_binary(container_path, bytes, Some(object)),
                Err(error) => Scan::from_problem(container_path.locate_error(error)),
            },
            Some(Format::Cubin) => self.visit_binary(container_path, bytes, None),
            Some(Format::Intermediate(format)) => report_intermediate_code(container_path, format),
            Some(Format::Container(container)) => self.scan_container(container_path, container, bytes),
            None => report_unknown_format(container_path, &bytes[..bytes.len().min(HEAD_BYTES)]),
        }
    }

    fn visit_binary(&self, container_path: &ContainerPath, bytes: &[u8], object: Option<CodeObject>) -> Scan<T> {
        let (file, arch, mut problems) = (container_path.file.clone(), container_path.arch, Vec::new());
        let triton_launch = container_path.read_triton_launch().unwrap_or_else(|error| {
            problems.push(ScanError::CorruptSidecar(error).into_problem(file.clone()));
            None
        });
        let visited = (self.visit)(&Binary { file, bytes, object, arch, triton_launch, interner: &self.interner });
        let items = visited.map_err(|error| problems.push(container_path.locate_error(error))).unwrap_or_default();
        if let Some(file_bytes) = container_path.file_bytes {
            file_bytes.release_pages(bytes);
        }
        Scan { items, problems, notes: Vec::new(), binary_count: 1 }
    }

    fn scan_container(&self, container_path: &ContainerPath, container: Container, bytes: &[u8]) -> Scan<T> {
        if container_path.depth >= MAX_DEPTH {
            return Scan::from_problem(container_path.make_problem(ScanError::NestingTooDeep));
        }
        self.has_kpack_archive.fetch_or(container == Container::Kpack, Ordering::Relaxed);
        let mut members = container.list_members(bytes);
        if let Some(host_name) = container_path.member_filter {
            members.retain_mut(|member| member.name.take().is_none_or(|name| name == host_name));
        }
        let mut scan = self.scan_members(container_path, members);
        // PTX or SPIR-V beside machine code is the usual fallback for later chips, and needs no note.
        if matches!(container, Container::Host | Container::Sequence) {
            scan.notes.truncate(usize::from(scan.binary_count == 0));
        }
        scan
    }

    fn scan_members(&self, container_path: &ContainerPath, members: Vec<Member>) -> Scan<T> {
        scan_in_parallel(members, |member| self.scan_member(&container_path.join_member(&member), &member))
    }

    /// Scans `bytes` as one file, or as `parts` if there are any.
    fn scan_content(&self, container_path: &ContainerPath, bytes: &[u8], parts: &[fatbin::Part]) -> Scan<T> {
        match parts {
            [] => self.scan_bytes(container_path, bytes),
            _ => self.scan_members(container_path, parts.iter().map(|part| part.extract_member(bytes)).collect()),
        }
    }

    fn scan_member(&self, container_path: &ContainerPath, member: &Member) -> Scan<T> {
        match &member.content {
            Content::Plain(bytes) => self.scan_content(container_path, bytes, &member.parts),
            Content::Compressed(compressed) => self
                .scan_compressed(container_path, compressed, &member.parts)
                .unwrap_or_else(|cause| Scan::from_problem(container_path.make_problem(cause))),
            Content::Intermediate(format) => report_intermediate_code(container_path, *format),
            Content::Unreadable(kind) => Scan::from_problem(container_path.make_problem(ScanError::Read(kind.clone()))),
            Content::Kpack(reference) => self.scan_kpack_reference(container_path, reference),
            Content::File(relative) => match container_path.get_directory() {
                Some(directory) => self.scan_referenced_file(container_path, &directory.join(relative)),
                None => Scan::from_problem(container_path.make_problem(ScanError::NestedThinArchive)),
            },
        }
    }

    fn scan_compressed(
        &self,
        container_path: &ContainerPath,
        compressed: &Compressed,
        parts: &[fatbin::Part],
    ) -> Result<Scan<T>, ScanError> {
        /// Below this size, decompressing the head costs as much as decompressing everything.
        const MIN_PROBED_BYTES: u64 = 64 << 20;

        let len = compressed.uncompressed_len;
        let find_unknown_head = || {
            compressed
                .decompress_head()
                .map(|head| identify_format(&head).is_none().then_some(head))
                .map_err(ScanError::Decompression)
        };
        if !container_path.is_device_code
            && let Some(head) = find_unknown_head()?
        {
            return Ok(report_unknown_format(container_path, &head));
        }
        if len > MAX_UNCOMPRESSED_BYTES {
            return Err(ScanError::MemberTooLarge(len));
        }
        if self
            .decompression_budget
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |remaining| remaining.checked_sub(len))
            .is_err()
        {
            return Err(ScanError::CompressionRatioTooHigh);
        }
        if len > MIN_PROBED_BYTES
            && parts.is_empty()
            && let Some(head) = find_unknown_head()?
        {
            return Ok(report_unknown_format(container_path, &head));
        }
        let bytes = compressed.decompress().map_err(ScanError::Decompression)?;
        let inner_path = ContainerPath { is_decompressed: true, ..container_path.clone() };
        let (mut scan, is_intact) =
            rayon::join(|| self.scan_content(&inner_path, &bytes, parts), || compressed.matches_checksum(&bytes));
        if !is_intact {
            scan.problems.push(container_path.make_problem(ScanError::ChecksumMismatch));
        }
        Ok(scan)
    }

    fn scan_kpack_reference(&self, container_path: &ContainerPath, reference: &kpack::Reference) -> Scan<T> {
        let archives =
            container_path.get_directory().map(|directory| reference.find_archives(&directory)).unwrap_or_default();
        if archives.is_empty() {
            let search_paths = reference.kpack_search_paths.clone();
            let problem = ScanError::MissingKpackArchive { search_paths }.into_problem(container_path.file.clone());
            if container_path.path.is_some() {
                return Scan::from_problem(problem);
            }
            self.lock_archived_hosts().push(problem);
            return Scan::default();
        }
        scan_in_parallel(archives, |archive| {
            let mut scan = self.scan_referenced_file(
                &ContainerPath { member_filter: Some(&reference.kernel_name), ..container_path.clone() },
                &archive,
            );
            // Kernels are attributed to the host binary, and problems to the archive.
            scan.problems.iter_mut().for_each(|problem| problem.file = archive.to_string_lossy().into());
            scan
        })
    }

    fn scan_referenced_file(&self, from: &ContainerPath, path: &Path) -> Scan<T> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.root.as_ref().is_some_and(|root| target.starts_with(root)) && target.is_file() {
            return Scan::default();
        }
        if !target.is_file() || (from.member_filter.is_none() && from.depth > 1) {
            return Scan::from_problem(from.make_problem(ScanError::InvalidReference(path.to_owned())));
        }
        self.scan_discovered_file(&ContainerPath {
            path: Some(path),
            offset: 0,
            is_decompressed: false,
            ..from.clone()
        })
    }
}

fn scan_in_parallel<I: Send, T: Send>(inputs: Vec<I>, scan: impl Fn(I) -> Scan<T> + Send + Sync) -> Scan<T> {
    // One input needs no threads, and members vary too much in size to be batched.
    if inputs.len() <= 1 {
        return inputs.into_iter().map(scan).collect();
    }
    inputs.into_par_iter().with_max_len(1).map(scan).collect::<Vec<_>>().into_iter().collect()
}

/// Maps `file` and calls `scan`. A concurrent modification is an error, since a part of the file may have been missed.
fn scan_file<T>(file: &File, scan: impl FnOnce(&FileBytes) -> Scan<T>) -> Result<Scan<T>, ScanError> {
    /// A smaller file is read in about the time that the check takes.
    const MIN_CHECKED_BYTES: usize = 256 << 10;
    let bytes = FileBytes::from_file(file)?;
    let is_checked = matches!(bytes, FileBytes::Mapped(_)) && bytes.len() >= MIN_CHECKED_BYTES;
    let get_version =
        || is_checked.then(|| file.metadata().map(|metadata| (metadata.len(), metadata.modified().ok()))).transpose();
    let version = get_version()?;
    let scan = scan(&bytes);
    if get_version()? == version { Ok(scan) } else { Err(ScanError::ConcurrentModification) }
}

/// Handles content whose `head` has no known magic number. It is an error if the container or the file name implies GPU
/// code.
fn report_unknown_format<T>(container_path: &ContainerPath, head: &[u8]) -> Scan<T> {
    let cause = match container_path.is_device_code {
        true => Some(ScanError::UnknownDeviceCode),
        false => FileNameKind::from_path(&container_path.file).diagnose_unknown_content(head),
    };
    cause.map_or_else(Scan::default, |cause| Scan::from_problem(container_path.make_problem(cause)))
}

fn report_intermediate_code<T>(container_path: &ContainerPath, format: IntermediateFormat) -> Scan<T> {
    let error = match container_path.is_device_code || format == IntermediateFormat::Ptx {
        true => ScanError::IntermediateDeviceCode(format),
        false => ScanError::IntermediateFile(format),
    };
    Scan { notes: vec![error.into_problem(container_path.file.clone())], ..Scan::default() }
}
