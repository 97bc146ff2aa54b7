//! Errors of toolchain discovery and compilation.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use regscope_codeobject::{TargetId, Vendor};

use crate::{Component, Diagnostic, InvocationError, Platform, RtcHint, ToolKind};

/// Each message includes its cause. A cause that is not `Clone` is held in an `Arc`, since several jobs can share one
/// error.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(
        "no {} toolchain was found; run `{}` to install one, or specify its directory with {}",
        .0.get_info().platform, Platform::from_vendor(*.0).setup_command, Platform::from_vendor(*.0).toolchain_option
    )]
    NoToolchain(Vendor),

    /// `origin` is the command-line option or environment variable that specified `root`.
    #[error(
        "{} (from {origin}) contains no {} compiler; specify another directory, or omit it and run `{}`",
        root.display(), vendor.get_info().platform, Platform::from_vendor(*vendor).setup_command
    )]
    InvalidToolchain { vendor: Vendor, root: PathBuf, origin: &'static str },

    #[error("the toolchain in {} has no {component}; `regscope doctor` shows how to install it", root.display())]
    MissingComponent { root: PathBuf, component: Component },

    #[error("the compiler {} was not found; specify its path, or a program name on PATH", .0.display())]
    CompilerNotFound(PathBuf),

    #[error("the library directory {} contains a colon, which LD_LIBRARY_PATH cannot represent", .0.display())]
    InvalidLibraryDirectory(PathBuf),

    /// `alternative` is a clang on `PATH` that supports `target`.
    #[error("{tool} {version} cannot build for {target}; {}", format_target_advice(alternative.as_deref()))]
    UnsupportedTarget { tool: ToolKind, version: String, target: TargetId, alternative: Option<PathBuf> },

    #[error("{arch} has no target feature {feature}; remove it from the target ID")]
    UnsupportedFeature { arch: String, feature: String },

    /// A compile error in the source. `log` is the compiler's output, and `diagnostics` is parsed from it.
    #[error("{tool} rejected the source:\n{log}{}", hint.map(|hint| format!("\nhint: {hint}")).unwrap_or_default())]
    CompileFailed { tool: ToolKind, log: String, diagnostics: Vec<Diagnostic>, hint: Option<RtcHint> },

    #[error("{tool} crashed ({status}); check the flags and the target{}{output}", if output.is_empty() { "" } else { ":\n" })]
    Crashed { tool: ToolKind, status: ExitStatus, output: String },

    #[error("{tool} timed out after {} s; to allow more time, increase --compile-timeout", timeout.as_secs_f64())]
    TimedOut { tool: ToolKind, timeout: Duration },

    #[error("{0} produced no code object; remove flags that stop before code generation, such as -fgpu-rdc, -S or -E")]
    NoCodeObject(ToolKind),

    #[error("the flag {0} selects an architecture; use --arch instead")]
    TargetInFlags(String),

    #[error("{0} is not an instance of a kernel template")]
    NotAKernel(String),

    #[error("{}: an #include directive cannot represent this path; rename the file", .0.display())]
    InvalidIncludePath(PathBuf),

    #[error("{}: not a compilation database: {cause}", path.display())]
    InvalidDatabase { path: PathBuf, cause: Arc<serde_json::Error> },

    #[error("{}: the entry for {} has no valid command", path.display(), file.display())]
    InvalidDatabaseEntry { path: PathBuf, file: PathBuf },

    #[error("{}: the response file has an unterminated quote", .0.display())]
    InvalidResponseFile(PathBuf),

    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: Arc<io::Error> },

    #[error("the temporary directory {} is full ({cause}); free some space, or set TMPDIR to another directory", directory.display())]
    TempDirectoryFull { directory: PathBuf, cause: Arc<io::Error> },

    #[error("{0}; `regscope doctor` checks the toolchain")]
    Invocation(InvocationError),

    /// A failure of the worker process other than a crash or a timeout.
    #[error(transparent)]
    Worker(Arc<regscope_worker::Error>),
}

impl Error {
    /// The compiler's diagnostics; empty unless the compiler rejected the source.
    pub fn get_diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::CompileFailed { diagnostics, .. } => diagnostics,
            _ => &[],
        }
    }

    /// Returns a closure for `map_err` that attaches `path` to an I/O error.
    pub(crate) fn for_path(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), cause: error.into() }
    }
}

impl From<regscope_worker::Error> for Error {
    fn from(error: regscope_worker::Error) -> Self {
        Self::Worker(error.into())
    }
}

fn format_target_advice(alternative: Option<&Path>) -> String {
    match alternative {
        Some(clang) => format!("add `--with offline --offline-compiler {}`", clang.display()),
        None => "`regscope doctor` lists the targets of each compiler".to_owned(),
    }
}
