//! Keeps the names of temporary directories out of debug info, so that a build with `-g` is reproducible.

use std::fs;

use super::{BUILTIN_HEADER, Driver};
use crate::toolchain::ToolKind;
use crate::{Error, flags, translation_unit};

/// The directory that debug info records for generated files. It does not exist on disk.
pub(super) const VIRTUAL_DIRECTORY: &str = "/regscope";

impl Driver<'_> {
    fn has_debug_info(&self) -> Result<bool, Error> {
        Ok(self.job.get_effective_flags()?.iter().any(|flag| flag.starts_with("-g")))
    }

    pub(super) fn get_debug_path_flags(&self) -> Result<Vec<String>, Error> {
        if !self.has_debug_info()? {
            return Ok(Vec::new());
        }
        let unit_path = format!("{VIRTUAL_DIRECTORY}/{}", translation_unit::FILE_NAME);
        let mut debug_flags = flags::to_strings(&["-Xclang", "-main-file-name", "-Xclang", &unit_path]);
        // The last mapping that matches applies.
        for directory in [self.temp_directory, self.worker.get_directory()] {
            debug_flags.push(format!("-fdebug-prefix-map={}={VIRTUAL_DIRECTORY}", directory.display()));
        }
        Ok(debug_flags)
    }

    /// comgr writes hiprtc's header into a randomly named directory, which no prefix map can match. These flags make
    /// clang resolve the header to a copy in `VIRTUAL_DIRECTORY` first.
    pub(super) fn get_virtual_header_flags(&self) -> Result<Vec<String>, Error> {
        let tool = self.job.get_tool()?;
        let needs_overlay = tool.kind == ToolKind::Hiprtc && tool.get_major_minor().0 == 6 && self.has_debug_info()?;
        let Some(text) = needs_overlay.then(|| self.job.toolchain.get_builtin_header()).flatten() else {
            return Ok(Vec::new());
        };
        let (header, overlay) = (self.worker.get_path(BUILTIN_HEADER), self.worker.get_path("overlay.json"));
        if !overlay.exists() {
            let file = serde_json::json!({
                "type": "file", "name": format!("{VIRTUAL_DIRECTORY}/{BUILTIN_HEADER}"), "external-contents": header.to_string_lossy(),
            });
            let description = serde_json::json!({"version": 0, "use-external-names": false, "roots": [file]});
            fs::write(&header, text).map_err(Error::for_path(&header))?;
            fs::write(&overlay, description.to_string()).map_err(Error::for_path(&overlay))?;
        }
        Ok(flags::to_strings(&[
            "-Xclang",
            "-ivfsoverlay",
            "-Xclang",
            &overlay.to_string_lossy(),
            "-iquote",
            VIRTUAL_DIRECTORY,
        ]))
    }
}
