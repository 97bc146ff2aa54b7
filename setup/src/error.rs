//! Errors of installing a toolchain.

use std::io;
use std::path::{Path, PathBuf};

use rattler::install::InstallerError;
use rattler_conda_types::{ParseChannelError, ParseMatchSpecError};
use rattler_package_streaming::ExtractError;
use rattler_repodata_gateway::GatewayError;
use rattler_solve::SolveError;
use rattler_virtual_packages::DetectVirtualPackageError;

/// The cause of an error is its [`source`](std::error::Error::source), and is not part of its message.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the packages exist only for Linux on x86-64; install a toolchain with your system's package manager")]
    UnsupportedPlatform,

    #[error("cannot write to the directory {}; set REGSCOPE_HOME to a writable directory", directory.display())]
    HomeNotWritable { directory: PathBuf, source: io::Error },

    #[error("cannot access {}", path.display())]
    Io { path: PathBuf, source: io::Error },

    #[error("cannot start the asynchronous runtime")]
    StartRuntime(#[source] io::Error),

    #[error("--channel {name} is not a valid channel name or URL")]
    InvalidChannel { name: String, source: Box<ParseChannelError> },

    #[error("the package specification {spec} is invalid")]
    InvalidSpec { spec: String, source: Box<ParseMatchSpecError> },

    #[error("cannot read the package index; check the network, or specify a mirror with --channel")]
    FetchIndex(#[source] Box<GatewayError>),

    #[error("cannot detect the versions of the kernel and the C library")]
    DetectSystem(#[source] DetectVirtualPackageError),

    #[error("cannot resolve the packages for this system")]
    Resolve(#[source] SolveError),

    #[error("the channel has no package that matches {0}")]
    PackageNotFound(String),

    #[error("cannot install the packages; run the command again to resume")]
    InstallPackages(#[source] Box<InstallerError>),

    #[error("cannot download {package}")]
    Download { package: String, source: reqwest::Error },

    #[error("the SHA-256 checksum of {package} differs from that in the package index; run the command again")]
    ChecksumMismatch { package: String },

    #[error("cannot extract the HIP headers from {package}")]
    Extract { package: String, source: Box<ExtractError> },

    #[error("{package} contains no HIP headers")]
    MissingHeaders { package: String },
}

impl Error {
    /// Returns a closure for `map_err` that attaches `path` to an I/O error.
    pub(crate) fn for_path(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
