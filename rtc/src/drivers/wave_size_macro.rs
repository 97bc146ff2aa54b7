//! The wave size macros that headers before HIP 7 require, and that clang 22 and later do not predefine.
//!
//! They are defined on the command line. If the user's files reference them, they are defined only inside the vendor's
//! headers instead, so that the user's files are preprocessed as with the plain compiler.

use std::fs;
use std::path::Path;

use super::{Driver, DriverOutput};
use crate::Error;
use crate::flags::{SCOPED_WAVE_SIZE_MACRO, WAVE_SIZE_MACROS};
use crate::toolchain::ToolKind;

/// Where the macros are defined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MacroScope {
    Everywhere,
    VendorHeaders,
}

impl Driver<'_> {
    /// Calls `compile` with the widest scope that does not change how the user's files are preprocessed.
    pub(super) fn compile_with_wave_size_macros(
        &mut self,
        hip_major: u32,
        compile: impl Fn(&mut Self, Option<MacroScope>) -> Result<DriverOutput, Error>,
    ) -> Result<DriverOutput, Error> {
        let tool = self.job.get_tool()?;
        if hip_major >= 7 || tool.kind != ToolKind::Clang || tool.get_major_minor().0 < 22 {
            return compile(self, None);
        }
        let references_macro = |text: &str| text.contains(WAVE_SIZE_MACROS[0]);
        if !references_macro(&self.job.source.read_text()?) {
            let output = compile(self, Some(MacroScope::Everywhere))?;
            let vendor_directory = self.job.toolchain.headers.as_ref().map(|headers| &headers.directory);
            let mut user_files = output
                .dependencies
                .iter()
                .flatten()
                .filter(|path| !vendor_directory.is_some_and(|directory| path.starts_with(directory)));
            if !user_files
                .any(|path| fs::read(path).is_ok_and(|bytes| references_macro(&String::from_utf8_lossy(&bytes))))
            {
                return Ok(output);
            }
        }
        compile(self, Some(MacroScope::VendorHeaders))
    }

    pub(super) fn get_wave_size_flags(&self, scope: Option<MacroScope>) -> Vec<String> {
        let last_wave_size_flag = self.job.flags.iter().rfind(|flag| flag.ends_with("wavefrontsize64"));
        // Only gfx10 and later have wave32.
        let is_wave64 = !self.job.target.arch.starts_with("gfx1")
            || last_wave_size_flag.is_some_and(|flag| flag == "-mwavefrontsize64");
        let names: &[&str] = match scope {
            None => &[],
            Some(MacroScope::Everywhere) => &WAVE_SIZE_MACROS,
            Some(MacroScope::VendorHeaders) => &[SCOPED_WAVE_SIZE_MACRO],
        };
        names.iter().map(|name| format!("-D{name}={}", if is_wave64 { 64 } else { 32 })).collect()
    }

    /// Writes a wrapper for each public header in `include_directory/hip`, and returns the `-isystem` flag for the
    /// wrappers.
    pub(super) fn write_header_wrappers(&self, include_directory: &Path) -> Result<String, Error> {
        let (wrappers, originals) = (self.worker.get_path("wrappers"), include_directory.join("hip"));
        fs::create_dir_all(wrappers.join("hip")).map_err(Error::for_path(&wrappers))?;
        let entries = fs::read_dir(&originals).map_err(Error::for_path(&originals))?.flatten();
        for name in entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name()) {
            let text = define_macros_around(&format!("#include_next <hip/{}>", name.display()));
            fs::write(wrappers.join("hip").join(name), text).map_err(Error::for_path(&wrappers))?;
        }
        Ok(format!("-isystem{}", wrappers.display()))
    }
}

/// Wraps `text` in directives that define the macros before it and restore them after it.
pub(super) fn define_macros_around(text: &str) -> String {
    WAVE_SIZE_MACROS.iter().fold(text.to_owned(), |text, name| {
        format!("#pragma push_macro(\"{name}\")\n#undef {name}\n#define {name} {SCOPED_WAVE_SIZE_MACRO}\n{text}\n#pragma pop_macro(\"{name}\")\n")
    })
}
