//! Scans the user's files for every path that their include directives could resolve to.
//!
//! The compiler's dependency file is not sufficient: it omits the paths at which a header lookup failed, so a new
//! header earlier in the search path, or one that `__has_include` tests for, would not invalidate a cache entry. NVRTC
//! writes no dependency file at all.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::diagnostics::compile_regex;
use crate::{Job, Source, flags};

/// A directive or `__has_include` with a literal file name, which is group 1.
static LITERAL_INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(r#"(?:#[ \t]*(?:include|include_next|embed)|__has_include(?:_next)?\s*\()\s*["<]([^">\n]+)[">]"#)
});
/// A directive whose file name comes from a macro.
static COMPUTED_INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"#[ \t]*(?:include|include_next|embed)[ \t]+\w"));
/// Date and time macros, and `__has_include` with a macro as its argument.
static UNTRACKABLE: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"__(DATE|TIME|TIMESTAMP)__|__has_include(?:_next)?\s*\(\s*\w"));

pub(super) struct IncludeScan {
    /// The source, the files named in flags, and every path that their includes could resolve to, existing or not.
    pub paths: BTreeSet<PathBuf>,
    /// The directories that are searched for headers whose names do not appear in the text.
    pub search_directories: BTreeSet<PathBuf>,
}

/// `dependencies` holds the paths in the compiler's dependency file, if it wrote one. Returns `None` if the inputs of
/// `job` cannot be tracked.
pub(super) fn scan_includes(job: &Job, dependencies: Option<&[PathBuf]>) -> Option<IncludeScan> {
    let flags = job.get_effective_flags().ok()?;
    let include_directories: Vec<_> =
        flags::list_include_directories(&flags).iter().map(|directory| job.directory.join(directory)).collect();
    let mut scanner = Scanner {
        include_directories: &include_directories,
        has_dependency_file: dependencies.is_some(),
        search_directories: include_directories.iter().cloned().collect(),
        pending_paths: Vec::new(),
    };

    // A flag can name a file, force-include one, or define a macro that expands to an untrackable one.
    let flag_values = flags.iter().filter_map(|flag| flag.rsplit(['=', '@']).next());
    scanner.pending_paths.extend(flag_values.map(|value| job.directory.join(value)).filter(|path| path.is_file()));
    let forced_includes = flags::list_forced_includes(&flags).into_iter().map(|name| format!("#include \"{name}\""));
    let flag_text = forced_includes.chain(flags.iter().cloned()).collect::<Vec<_>>().join("\n");
    scanner.scan_text(flag_text.as_bytes(), &job.directory)?;

    // Headers included through macros have includes of their own. System headers are not scanned.
    let source_path = std::path::absolute(job.source.get_name()).ok()?;
    let source_directory = source_path.with_file_name("");
    let is_user_header = |path: &&PathBuf| {
        !path.starts_with(&job.toolchain.root)
            && include_directories.iter().chain([&source_directory]).any(|directory| path.starts_with(directory))
    };
    scanner.pending_paths.extend(dependencies.into_iter().flatten().filter(is_user_header).cloned());

    match &job.source {
        Source::File(_) => scanner.pending_paths.push(source_path),
        Source::Text { text, .. } => scanner.scan_text(text.as_bytes(), &job.directory)?,
    }
    scanner.scan_pending_paths()
}

struct Scanner<'a> {
    include_directories: &'a [PathBuf],
    has_dependency_file: bool,
    search_directories: BTreeSet<PathBuf>,
    pending_paths: Vec<PathBuf>,
}

impl Scanner<'_> {
    /// Queues each path that an include in `text` could resolve to. Returns `None` if `text` is untrackable.
    fn scan_text(&mut self, text: &[u8], including_directory: &Path) -> Option<()> {
        let has_computed_include = COMPUTED_INCLUDE.is_match(text);
        if UNTRACKABLE.is_match(text) || (has_computed_include && !self.has_dependency_file) {
            return None;
        }
        if has_computed_include {
            self.search_directories.insert(including_directory.to_owned());
        }
        for captures in LITERAL_INCLUDE.captures_iter(text) {
            let name = String::from_utf8_lossy(&captures[1]);
            self.pending_paths.push(including_directory.join(&*name));
            self.pending_paths.extend(self.include_directories.iter().map(|directory| directory.join(&*name)));
        }
        Some(())
    }

    fn scan_pending_paths(mut self) -> Option<IncludeScan> {
        let (mut paths, mut scanned_files) = (BTreeSet::new(), BTreeSet::new());
        while let Some(path) = self.pending_paths.pop() {
            // Headers that include each other through `..` have unboundedly many paths, but one canonical path each.
            if paths.insert(path.clone()) && path.is_file() && scanned_files.insert(path.canonicalize().ok()?) {
                self.scan_text(&fs::read(&path).ok()?, path.parent()?)?;
            }
        }
        Some(IncludeScan { paths, search_directories: self.search_directories })
    }
}
