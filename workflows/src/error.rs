//! The errors that prevent a command from starting or from producing a report.
//!
//! A failure that affects only part of the work is a [`Problem`] in the report instead.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regscope_analysis::{KernelPattern, Problem, ReadError};

use crate::sources;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no input was given")]
    NoInputs,
    #[error("the block size must be at least 1")]
    ZeroBlockSize,
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot save `{buffer}` as {}: {cause}", path.display())]
    SaveFailed { buffer: String, path: PathBuf, cause: io::Error },
    #[error("cannot find the current directory: {0}")]
    CurrentDirectory(io::Error),
    #[error("{} already exists; remove it, or choose another name", .0.display())]
    OutputExists(PathBuf),
    #[error("{} is not a source file; pass .hip, .cu or .cpp files, or a compile_commands.json", .0.display())]
    NotSource(PathBuf),
    #[error("{} is neither a source nor a launch spec; `regscope diff` takes binaries", .0.display())]
    NotSourceOrSpec(PathBuf),
    #[error("{} names a code object, which cannot be recompiled; give it a `source`", .0.display())]
    SpecWithoutSource(PathBuf),
    #[error("{} must be compiled, and no GPU was found; name an architecture, as in --arch gfx942", .0.display())]
    MissingTarget(PathBuf),
    #[error("{} has no command that compiles HIP code", .0.display())]
    EmptyDatabase(PathBuf),
    #[error("the build matrix has {count} compilations, and the limit is {limit}; sweep fewer values")]
    TooManyCompilations { count: usize, limit: usize },
    #[error("{}", sources::NO_KERNELS_MESSAGE)]
    NoKernels,
    #[error("no kernel matches `{0}`; `regscope inspect` lists them")]
    UnmatchedKernel(KernelPattern),
    #[error("no spec's kernel matches `{0}`")]
    UnmatchedSpec(KernelPattern),
    #[error("{} contains {count} kernels; choose one with --kernel:\n  {}", path.display(), first_names.join("\n  "))]
    AmbiguousKernel { path: PathBuf, count: usize, first_names: Vec<Arc<str>> },
    #[error("{}: --block cannot change a block of several dimensions", .0.display())]
    MultidimensionalBlock(PathBuf),
    #[error("{}: {problem}", spec.display())]
    UnreadableCodeObject { spec: PathBuf, problem: Problem },
    #[error("{0} has no [[rule]], so it would check nothing")]
    EmptyBudget(String),
    #[error("neither a budget nor a baseline was given, so nothing would be checked")]
    NothingToCheck,
    #[error("{} already exists, and may contain hand-written waiver reasons; remove it or choose another path", .0.display())]
    BudgetExists(PathBuf),
    #[error("the compiler lists no targets")]
    NoProbeTarget,
    #[error(transparent)]
    KernelLookup(regscope_launch::LookupError),
    #[error(transparent)]
    Occupancy(#[from] crate::occupancy::OccupancyError),
    #[error(transparent)]
    Compare(#[from] crate::compare::CompareError),
    #[error(transparent)]
    Tune(#[from] crate::tune::TuneError),
    #[error(transparent)]
    Save(#[from] Box<crate::run::SaveError>),
    #[error(transparent)]
    Device(#[from] crate::devices::OpenError),
    #[error(transparent)]
    Compile(#[from] regscope_rtc::Error),
    #[error(transparent)]
    UnknownTarget(#[from] regscope_analysis::target::UnknownTarget),
    #[error(transparent)]
    Toml(#[from] regscope_analysis::toml_file::TomlError),
    #[error(transparent)]
    TomlEncoding(#[from] toml::ser::Error),
    #[error(transparent)]
    Input(#[from] Problem),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Decoder(#[from] regscope_isa::UnknownProcessor),
    #[error(transparent)]
    Elf(#[from] object::Error),
}

impl Error {
    /// Returns a function for `map_err` that gives the message "cannot `action` `path`".
    pub(crate) fn from_io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
