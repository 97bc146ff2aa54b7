//! Compiler invocation. A driver converts a job into worker requests, and their responses into a [`DriverOutput`].

mod clang;
mod debug_paths;
mod hiprtc;
mod nvidia;
mod output;
pub(crate) mod precompiled;
mod shims;
mod wave_size_macro;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use self::debug_paths::VIRTUAL_DIRECTORY;
use self::output::DriverOutput;
pub(crate) use self::shims::write_shims;
use crate::diagnostics::normalize_log;
use crate::toolchain::ToolKind;
use crate::worker::{CompileWorker, CompilerOutput, LibraryCall, ProgramCall, Request};
use crate::{Error, Job, translation_unit};

/// Compiles one job on one worker.
pub(crate) struct Driver<'a> {
    pub job: &'a Job,
    pub worker: &'a mut CompileWorker,
    pub temp_directory: &'a Path,
}

const BUILTIN_HEADER: &str = "hiprtc_runtime.h";
const CODE_FILE: &str = "code";
const DEPENDENCY_FILE: &str = "dependencies.d";

impl Driver<'_> {
    pub fn compile_job(&mut self, precompiled_header: Option<&Path>) -> Result<DriverOutput, Error> {
        let mut output = match self.job.get_tool()?.kind {
            ToolKind::Hiprtc => self.compile_with_hiprtc(precompiled_header),
            ToolKind::Hipcc | ToolKind::Clang => self.compile_with_clang(),
            ToolKind::Nvrtc => self.compile_with_nvrtc(),
            ToolKind::Nvcc => self.compile_with_nvcc(),
        }?;
        for directory in [self.worker.get_directory(), self.temp_directory].map(Path::to_string_lossy) {
            output.added_flags.iter_mut().for_each(|flag| *flag = flag.replace(&*directory, VIRTUAL_DIRECTORY));
        }
        Ok(output)
    }

    fn get_shim_path(&self, name: &str) -> String {
        self.temp_directory.join(name).display().to_string()
    }

    fn get_dependency_file_path(&self) -> String {
        self.worker.get_path(DEPENDENCY_FILE).display().to_string()
    }

    /// clang flags that do not affect the machine code: those for the dependency file and for debug info paths.
    fn get_dependency_and_debug_flags(&self) -> Result<Vec<String>, Error> {
        // The driver option -MD has no effect in hiprtc.
        let frontend_flags =
            ["-dependency-file", &self.get_dependency_file_path(), "-MT", "unit", "-sys-header-deps"].map(String::from);
        let dependency_flags = frontend_flags.into_iter().flat_map(|word| ["-Xclang".to_owned(), word]);
        Ok(dependency_flags.chain(self.get_debug_path_flags()?).collect())
    }

    /// The flags passed to every clang, including the one inside hiprtc.
    fn get_common_clang_flags(&self) -> Vec<String> {
        // The compilation unit ID is random by default. Disabling it would shorten a symbol, which shifts data offsets.
        let mut flags = vec![format!("--offload-arch={}", self.job.target), "-cuid=regscope".to_owned()];

        // Generic targets need code object version 6, which is not clang 19's default.
        flags.extend(self.job.target.arch.ends_with("-generic").then(|| "-mcode-object-version=6".to_owned()));
        flags
    }

    /// The library call that compiles the job's source and instances with `options`.
    fn build_library_call(&self, options: Vec<String>) -> Result<LibraryCall, Error> {
        Ok(LibraryCall {
            vendor: self.job.toolchain.vendor,
            library: self.job.get_tool()?.path.clone(),
            source: translation_unit::generate_source(&self.job.source)?,
            options,
            name_expressions: self.job.instances.clone(),
            emit_bitcode: false,
            working_directory: self.job.directory.clone(),
        })
    }

    /// Compiles with hiprtc or NVRTC. `headers` describes the headers in use.
    fn call_library(&mut self, call: LibraryCall, headers: String) -> Result<DriverOutput, Error> {
        let compiler_output = self.worker.send_request(|responder| Request::CallLibrary(call, responder))?;
        Ok(DriverOutput { compiler_output, dependencies: self.take_dependencies(), headers, added_flags: Vec::new() })
    }

    /// Runs the offline compiler on the job's source and instances. `arguments` must select the source language.
    fn run_offline_compiler(&mut self, mut arguments: Vec<String>, headers: String) -> Result<DriverOutput, Error> {
        let (tool, instances) = (self.job.get_tool()?, &self.job.instances);
        let [unit_path, code_path] = [translation_unit::FILE_NAME, CODE_FILE].map(|name| self.worker.get_path(name));
        let text = translation_unit::generate_source(&self.job.source)?
            + &translation_unit::generate_instance_markers(instances);
        fs::write(&unit_path, text).map_err(Error::for_path(&unit_path))?;
        arguments.extend([unit_path.display().to_string(), "-o".to_owned(), code_path.display().to_string()]);

        let call = ProgramCall { program: tool.path.clone(), arguments, working_directory: self.job.directory.clone() };
        let output = self.worker.send_request(|responder| Request::RunProgram(call, responder))?;
        let (code, dependencies) = (self.worker.take_file(CODE_FILE).unwrap_or_default(), self.take_dependencies());
        let status = ExitStatus::from_raw(output.wait_status);
        if status.signal().is_some() {
            let output = normalize_log(&output.log, self.temp_directory);
            return Err(Error::Crashed { tool: tool.kind, status, output });
        }
        let lowered_names =
            (0..instances.len()).map(|index| translation_unit::find_instance_symbol(&code, index)).collect();
        let compiler_output = CompilerOutput { is_success: status.success(), log: output.log, code, lowered_names };
        Ok(DriverOutput { compiler_output, dependencies, headers, added_flags: Vec::new() })
    }

    /// Reads and removes the dependency file of the last request. Generated files are omitted.
    fn take_dependencies(&self) -> Option<Vec<PathBuf>> {
        let rule = self.worker.take_file(DEPENDENCY_FILE)?;
        let is_generated = |path: &Path| {
            path.starts_with(self.temp_directory) || path == Path::new(VIRTUAL_DIRECTORY).join(BUILTIN_HEADER)
        };
        // nvcc also lists the names in `#line` directives, and a missing dependency would prevent caching.
        let virtual_names = translation_unit::list_virtual_file_names(&self.job.source);
        let is_virtual = |name: &Path| virtual_names.contains(&name) && !self.job.directory.join(name).is_file();

        let names = parse_prerequisites(&String::from_utf8_lossy(&rule));
        let paths =
            names.iter().map(Path::new).filter(|name| !is_virtual(name)).map(|name| self.job.directory.join(name));
        Some(paths.filter(|path| !is_generated(path)).collect())
    }
}

/// Parses the prerequisites of a Makefile rule.
fn parse_prerequisites(rule: &str) -> Vec<String> {
    // A file name cannot contain NUL, so NUL substitutes for an escaped space during splitting.
    let names = rule.split_once(':').map_or("", |(_, names)| names).replace("\\\n", " ").replace("\\ ", "\0");
    names.split_ascii_whitespace().map(|name| name.replace('\0', " ").replace("\\#", "#").replace("$$", "$")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn makefile_prerequisites_are_unescaped() {
        let rule = "unit: /a/my\\ kernels/k.hip \\\n  /a/\\#1$$.h c:d.h\n";
        assert_eq!(super::parse_prerequisites(rule), ["/a/my kernels/k.hip", "/a/#1$.h", "c:d.h"]);
    }
}
