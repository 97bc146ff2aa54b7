//! Validates and writes the output files of runs. No run starts if a `save` would lose data, or if a spec would read an
//! outdated file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use regscope_analysis::write_atomically;
use regscope_launch::{LaunchMode, RunResult, SaveRequest, Spec, npy};

use super::builds::Build;
use crate::error::{Error, Result};
use crate::launching::SkipReason;

/// An invalid `save` key of a spec.
#[derive(Debug, thiserror::Error)]
#[error("{}: line {line}: `{buffer}`: {conflict}", spec.display())]
pub struct SaveError {
    pub spec: PathBuf,
    pub line: usize,
    pub buffer: String,
    pub conflict: SaveConflict,
}

#[derive(Debug, thiserror::Error)]
pub enum SaveConflict {
    #[error("`save` would overwrite a file that this spec reads, {}; choose another name", .0.display())]
    OwnInput(PathBuf),
    #[error("`save` would overwrite {} after {} has read its old contents; list that spec after this one, or choose another name", path.display(), reader.display())]
    EarlierReader { path: PathBuf, reader: PathBuf },
    #[error("`save` would overwrite {}, which is not a .npy file; choose another name", .0.display())]
    NotAnArray(PathBuf),
    #[error("cannot save it as {}: its directory does not exist", .0.display())]
    MissingDirectory(PathBuf),
    #[error("`save` would overwrite {}, which another run or buffer of {} saves; choose another name, or put {{arch}}, {{compiler}}, {{variant}} or {{mode}} in it", path.display(), writer.display())]
    OtherWriter { path: PathBuf, writer: PathBuf },
}

pub struct SavePlan {
    /// Maps each resolved output path to the path of the spec that saves it, and whether it has been saved.
    output_files: HashMap<PathBuf, (PathBuf, bool)>,
}

impl SavePlan {
    /// `builds` are in execution order, and each runs in the modes that `list_modes` returns.
    pub fn new(builds: &[Build], list_modes: impl Fn(&Build) -> Vec<LaunchMode>) -> Result<Self> {
        // Maps each input file to the first spec that reads it, among the builds visited so far.
        let mut readers: HashMap<PathBuf, &Spec> = HashMap::new();
        let (mut files, mut writers) = (HashMap::new(), HashMap::new());
        for build in builds {
            let spec = build.spec;
            for path in &spec.input_files {
                readers.entry(resolve_path(path)).or_insert(spec);
            }
            for (save, mode) in
                spec.saves.iter().flat_map(|save| list_modes(build).into_iter().map(move |mode| (save, mode)))
            {
                let path = expand_placeholders(save, build, mode);
                let resolved = resolve_path(&path);
                let conflict = match readers.get(&resolved) {
                    Some(&reader) if std::ptr::eq(reader, spec) => Some(SaveConflict::OwnInput(path)),
                    Some(reader) => Some(SaveConflict::EarlierReader { path, reader: reader.path.clone() }),
                    None if !is_replaceable(&path) => Some(SaveConflict::NotAnArray(path)),
                    None if !resolved.parent().is_some_and(Path::is_dir) => Some(SaveConflict::MissingDirectory(path)),
                    None if build.code.is_ok() => writers
                        .insert(resolved.clone(), spec.path.clone())
                        .map(|writer| SaveConflict::OtherWriter { path, writer }),
                    None => None,
                };
                if let Some(conflict) = conflict {
                    let (spec, line, buffer) = (spec.path.clone(), save.line, save.buffer.clone());
                    return Err(Box::new(SaveError { spec, line, buffer, conflict }).into());
                }
                files.insert(resolved, (spec.path.clone(), false));
            }
        }
        Ok(Self { output_files: files })
    }

    /// Fails if `spec` reads a file that an earlier spec should have saved, and did not.
    pub fn check_inputs(&self, spec: &Spec) -> Result<(), SkipReason> {
        for path in &spec.input_files {
            if let Some((writer, false)) = self.output_files.get(&resolve_path(path)) {
                return Err(SkipReason::InputNotSaved { path: path.clone(), writer: writer.clone() });
            }
        }
        Ok(())
    }

    pub fn save_outputs(&mut self, build: &Build, mode: LaunchMode, run: &RunResult) -> Result<()> {
        for save in &build.spec.saves {
            let Some(output) = run.outputs.iter().find(|output| output.name == save.buffer) else { continue };
            let path = expand_placeholders(save, build, mode);
            let resolved = resolve_path(&path);
            npy::encode_array(&output.values)
                .and_then(|contents| write_atomically(&path, &contents))
                .map_err(|cause| Error::SaveFailed { buffer: output.name.clone(), path, cause })?;
            self.output_files.entry(resolved).and_modify(|(_, is_saved)| *is_saved = true);
        }
        Ok(())
    }
}

fn expand_placeholders(save: &SaveRequest, build: &Build, mode: LaunchMode) -> PathBuf {
    let name = (save.path.file_name().unwrap_or_default().to_string_lossy())
        .replace("{arch}", &build.target.to_string())
        .replace("{compiler}", &build.compiler.map_or("prebuilt".into(), |compiler| compiler.to_string()))
        .replace("{mode}", mode.as_str())
        .replace("{variant}", &build.variant.join(".").replace('/', "_"));
    save.path.with_file_name(name)
}

/// Returns the canonical form of `path`, which need not exist.
fn resolve_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve_parent = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    absolute.canonicalize().ok().or_else(resolve_parent).unwrap_or(absolute)
}

/// Whether overwriting `path` loses at most an earlier `.npy` array. This protects sources, headers, specs and
/// binaries.
fn is_replaceable(path: &Path) -> bool {
    let mut magic = [0; npy::MAGIC.len()];
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) && !path.is_symlink()
        || path.metadata().ok().is_none_or(|metadata| !metadata.is_file() || metadata.len() == 0)
        || File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok_and(|()| magic == *npy::MAGIC)
}
