//! The hiprtc driver.

use std::path::{Path, PathBuf};

use super::{BUILTIN_HEADER, Driver, DriverOutput, precompiled};
use crate::{Error, translation_unit};

impl Driver<'_> {
    pub(super) fn compile_with_hiprtc(&mut self, precompiled_header: Option<&Path>) -> Result<DriverOutput, Error> {
        if let Some(header) = precompiled_header {
            let mut output =
                self.run_hiprtc(precompiled::get_include_pch_flags(header, self.get_shim_path("precompiled")))?;
            // A failure with the precompiled header is never reported: the job is recompiled without it.
            if output.compiler_output.is_success && precompiled::is_fully_inlined(&output.compiler_output.code) {
                // The precompiled header's dependencies are temporary files of the process that built it.
                let is_generated =
                    |path: &PathBuf| path.ends_with(translation_unit::FILE_NAME) || path.ends_with(BUILTIN_HEADER);
                output.dependencies.iter_mut().for_each(|paths| paths.retain(|path| !is_generated(path)));
                return Ok(output);
            }
        }
        self.run_hiprtc(self.get_virtual_header_flags()?)
    }

    fn run_hiprtc(&mut self, extra_flags: Vec<String>) -> Result<DriverOutput, Error> {
        let added_flags =
            [self.get_common_clang_flags(), vec![format!("-I{}", self.get_shim_path("builtin"))]].concat();
        let options =
            [added_flags.clone(), self.get_dependency_and_debug_flags()?, extra_flags, self.job.flags.clone()].concat();
        let output = self.call_library(self.build_library_call(options)?, "built into hiprtc".to_owned())?;
        Ok(DriverOutput { added_flags, ..output })
    }
}
