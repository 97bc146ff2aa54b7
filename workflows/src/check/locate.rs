//! Finds the source location of each kernel that has a violation, for annotations.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regscope_analysis::gate::Violation;
use regscope_analysis::lines::LineTable;
use regscope_analysis::{Binary, Kernel, KernelMetadata, ReadError};
use regscope_rtc::Source;

use crate::error::Result;
use crate::sources;
use crate::sources::{find_declarations, get_line_number};

pub struct KernelLocation {
    /// Relative to the repository root if the file is under it, as CI systems require.
    pub file: String,
    pub line: Option<u32>,
}

/// A kernel's input file and its symbol.
type KernelKey = (Arc<str>, Arc<str>);
/// A file path and a line number from debug info.
type DebugLine = (Arc<str>, u32);

/// Returns one location per violation: from the binary's debug info, else the compiled source, else the input path.
pub fn locate_violations(violations: &[Violation], inputs: &[PathBuf]) -> Vec<KernelLocation> {
    let symbols: HashSet<&str> = violations.iter().map(|violation| &*violation.details.kernel.symbol).collect();
    let binaries = inputs.iter().filter(|input| !symbols.is_empty() && !sources::is_source(input));
    let from_debug_info: HashMap<_, _> = binaries
        .flat_map(|input| regscope_analysis::scan_path(input, |binary| find_first_lines(binary, &symbols)).items)
        .collect();
    let root = find_repository_root();
    let locate = |violation: &Violation| {
        let kernel = &violation.details.kernel;
        let (file, line) = match from_debug_info.get(&(kernel.file.clone(), kernel.symbol.clone())) {
            Some((file, line)) => (&**file, (*line > 0).then_some(*line)),
            None => (get_outer_file(&kernel.file), kernel.build.as_ref().and_then(|_| find_declaration_line(kernel))),
        };
        KernelLocation { file: make_relative(Path::new(file), &root), line }
    };
    violations.iter().map(locate).collect()
}

fn find_first_lines(binary: &Binary, symbols: &HashSet<&str>) -> Result<Vec<(KernelKey, DebugLine)>, ReadError> {
    let Some(object) = binary.as_code_object() else { return Ok(Vec::new()) };
    let kernels: Vec<_> =
        binary.read_metadata()?.into_iter().filter(|kernel| symbols.contains(&*kernel.symbol)).collect();
    let Some(lines) = (!kernels.is_empty()).then(|| LineTable::new(object)).flatten() else { return Ok(Vec::new()) };
    let locate = |kernel: KernelMetadata| {
        let frame = lines.find_frames(object.find_kernel(&kernel.symbol)?.entry).pop()?;
        Some(((binary.file.clone(), kernel.symbol), (frame.file, frame.line)))
    };
    Ok(kernels.into_iter().filter_map(locate).collect())
}

fn find_declaration_line(kernel: &Kernel) -> Option<u32> {
    let text = Source::File(kernel.file.as_ref().into()).read_text().ok()?;
    let declaration = find_declarations(&text, kernel).next()?;
    get_line_number(&text, declaration.name_offset).try_into().ok()
}

/// Returns the `archive` part of `archive!member`. A file name may itself contain `!`.
fn get_outer_file(file: &str) -> &str {
    let mut candidates = file.match_indices('!').map(|(offset, _)| &file[..offset]);
    candidates.find(|candidate| Path::new(candidate).is_file()).unwrap_or(file)
}

/// Returns the root of the Git checkout that contains the working directory (for a submodule, its superproject). Falls
/// back to `GITHUB_WORKSPACE`, then to the working directory.
fn find_repository_root() -> PathBuf {
    let working_directory = std::env::current_dir().unwrap_or_default();
    let is_root = |directory: &&Path| {
        let git = directory.join(".git");
        git.is_dir() || std::fs::read_to_string(git).is_ok_and(|link| !link.contains("/modules/"))
    };
    let get_workspace = || {
        Path::new(&std::env::var_os("GITHUB_WORKSPACE")?)
            .canonicalize()
            .ok()
            .filter(|workspace| working_directory.starts_with(workspace))
    };
    working_directory.ancestors().find(is_root).map(Path::to_owned).or_else(get_workspace).unwrap_or(working_directory)
}

fn make_relative(file: &Path, root: &Path) -> String {
    let absolute_paths = [file.canonicalize(), std::path::absolute(file)];
    let relative = absolute_paths.iter().flatten().find_map(|path| path.strip_prefix(root).ok());
    relative.or(absolute_paths[0].as_deref().ok()).unwrap_or(file).to_string_lossy().into_owned()
}
