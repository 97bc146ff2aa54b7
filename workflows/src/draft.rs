//! `draft`: generates an initial launch spec from a kernel's signature.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regscope_analysis::{Problem, TargetId, Vendor, strip_parameters, write_atomically};
use regscope_launch::CodeInput;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::input::InputOptions;
use crate::sources;
use crate::status::CommandReport;

/// Used when `--arch` is absent. A kernel's signature is the same on every architecture.
const DEFAULT_ARCHITECTURE: &str = "gfx942";
/// Makes clang emit parameter names in the kernel metadata.
const PARAMETER_NAMES_FLAG: &str = "-fhip-kernel-arg-name";
const MAX_LISTED_KERNELS: usize = 20;

#[derive(Debug, Clone, Default)]
pub struct DraftOptions {
    /// A source, or a binary that contains the kernel.
    pub path: PathBuf,
    /// A new file to write the spec to. The paths in the spec are then relative to it.
    pub output_file: Option<PathBuf>,
    pub input: InputOptions,
}

pub struct DraftReport {
    /// The TOML text of the spec; `None` if no kernel could be read.
    pub spec: Option<String>,
    pub problems: Vec<Problem>,
}

impl CommandReport for DraftReport {
    fn get_problems(&self) -> &[Problem] {
        &self.problems
    }
}

pub fn draft_spec(context: &Context, DraftOptions { path, output_file, input }: &DraftOptions) -> Result<DraftReport> {
    let is_source = sources::is_source(path);
    let mut options = input.clone();
    if is_source && options.targets.requested.is_empty() {
        options.targets.requested.push(TargetId::new(DEFAULT_ARCHITECTURE, []));
    }
    if options.targets.requested.iter().all(|target| target.get_vendor() == Vendor::Amd) {
        options.compile.flags.push(PARAMETER_NAMES_FLAG.into());
    }
    options.compile.infer_instances(&options.kernels);
    let mut scan = options.read_all_kernels(context, std::slice::from_ref(path))?;
    let signatures = scan.items.iter().map(|kernel| kernel.name.clone()).unique().collect_vec();
    options.apply_filters(&mut scan, &path.to_string_lossy(), |kernel| kernel);

    let kernel = match &scan.items.iter().unique_by(|kernel| &kernel.name).collect_vec()[..] {
        [] => return Ok(DraftReport { spec: None, problems: scan.problems }),
        [kernel] => *kernel,
        kernels => {
            let first_names = kernels.iter().take(MAX_LISTED_KERNELS).map(|kernel| kernel.name.clone()).collect();
            return Err(Error::AmbiguousKernel { path: path.clone(), count: kernels.len(), first_names });
        }
    };
    let is_overloaded =
        signatures.iter().filter(|name| strip_parameters(name) == strip_parameters(&kernel.name)).count() > 1;

    let spec_directory = match output_file {
        Some(file) if file.exists() => return Err(Error::OutputExists(file.clone())),
        Some(file) => Some(create_parent_directory(file).map_err(Error::from_io("write", file))?),
        None => None,
    };
    let to_spec_path = |path: &Path| {
        spec_directory.as_ref().map_or_else(|| path.to_owned(), |directory| make_relative_path(path, directory))
    };
    let (code, flags) = if is_source {
        let map_directory =
            |directory: &Path| if directory.is_absolute() { directory.into() } else { to_spec_path(directory) };
        (CodeInput::Source(to_spec_path(path)), input.compile.to_compiler_flags_with(map_directory))
    } else {
        (CodeInput::Object(to_spec_path(path)), Vec::new())
    };
    let spec = regscope_launch::draft_spec(kernel, is_overloaded, &code, &flags);
    if let Some(file) = output_file {
        write_atomically(file, spec.as_bytes()).map_err(Error::from_io("write", file))?;
    }
    Ok(DraftReport { spec: Some(spec), problems: scan.problems })
}

fn create_parent_directory(file: &Path) -> std::io::Result<PathBuf> {
    let directory = std::path::absolute(file)?.with_file_name("");
    fs::create_dir_all(&directory)?;
    directory.canonicalize()
}

fn make_relative_path(path: &Path, directory: &Path) -> PathBuf {
    let relative = path.canonicalize().ok().and_then(|path| pathdiff::diff_paths(path, directory));
    relative.map_or_else(|| path.into(), |path| if path.as_os_str().is_empty() { ".".into() } else { path })
}
