//! clang and hipcc, for device code only.

use std::fs;
use std::path::Path;

use super::wave_size_macro::{MacroScope, define_macros_around};
use super::{BUILTIN_HEADER, Driver, DriverOutput};
use crate::toolchain::{Component, Headers, ToolKind, parse_version_numbers};
use crate::{Error, flags};

const RUNTIME_HEADER: &str = "hip/hip_runtime.h";

impl Driver<'_> {
    pub(super) fn compile_with_clang(&mut self) -> Result<DriverOutput, Error> {
        let toolchain = &*self.job.toolchain;
        match &toolchain.headers {
            Some(headers) => self.compile_with_wave_size_macros(headers.version.0, |driver, scope| {
                driver.run_clang_with_headers(headers, scope)
            }),
            None => {
                let hip_major = toolchain.rtc.as_ref().map_or(0, |hiprtc| hiprtc.get_major_minor().0);
                self.compile_with_wave_size_macros(hip_major, Self::run_clang_with_builtin_header)
            }
        }
    }

    fn run_clang_with_headers(&mut self, headers: &Headers, scope: Option<MacroScope>) -> Result<DriverOutput, Error> {
        let toolchain = &*self.job.toolchain;
        let (major, minor) = headers.version;
        let mut flags = self.get_wave_size_flags(scope);
        if scope == Some(MacroScope::VendorHeaders) {
            flags.push(self.write_header_wrappers(&headers.directory)?);
        }
        if self.job.get_tool()?.kind == ToolKind::Clang {
            flags
                .extend([format!("--hip-path={}", toolchain.root.display()), format!("--hip-version={major}.{minor}")]);
            // clang searches `--hip-path` after the system directories, where a distribution's older HIP headers would
            // take precedence.
            let is_system_directory = headers.directory == Path::new("/usr/include");
            flags.extend((!is_system_directory).then(|| format!("-isystem{}", headers.directory.display())));
            flags.extend(
                toolchain
                    .find_gcc_install_directory()
                    .map(|directory| format!("--gcc-install-dir={}", directory.display())),
            );
            if major < 7 && self.job.get_tool()?.get_major_minor().0 >= 23 {
                flags.extend(["-include".to_owned(), self.get_shim_path("device_library.h")]);
            }
        }

        let description = format!("HIP {major}.{minor}");

        // A source's headers may define macros before including the runtime header, so that header is force-included
        // only if the source does not include it.
        let text = self.job.source.read_text()?;
        if text.contains("include") {
            let output = self.run_clang(flags.clone(), description.clone())?;
            let includes_runtime_header =
                output.dependencies.iter().flatten().any(|path| path.ends_with(RUNTIME_HEADER));
            if output.compiler_output.is_success || includes_runtime_header || text.contains(RUNTIME_HEADER) {
                return Ok(output);
            }
        }
        flags.extend(flags::to_strings(&["-include", RUNTIME_HEADER]));
        self.run_clang(flags, description)
    }

    /// For a toolchain without HIP headers, such as a conda prefix: compiles with hiprtc's built-in header.
    fn run_clang_with_builtin_header(&mut self, scope: Option<MacroScope>) -> Result<DriverOutput, Error> {
        let toolchain = &*self.job.toolchain;
        let (Some(text), Some(hiprtc)) = (toolchain.get_builtin_header(), &toolchain.rtc) else {
            return Err(toolchain.make_missing_component_error(Component::HipHeaders));
        };
        let header = self.worker.get_path(BUILTIN_HEADER);
        let text = if scope == Some(MacroScope::VendorHeaders) { &define_macros_around(text) } else { text };
        fs::write(&header, text).map_err(Error::for_path(&header))?;

        let mut flags = flags::to_strings(&["-nogpuinc", "-D__HIPCC_RTC__", "-include", &header.to_string_lossy()]);
        flags.push(format!("-I{}", self.get_shim_path("builtin")));
        let version = ["MAJOR", "MINOR", "PATCH"].into_iter().zip(parse_version_numbers(hiprtc.get_version()));
        flags.extend(version.map(|(part, number)| format!("-DHIP_VERSION_{part}={number}")));
        flags.extend(self.get_wave_size_flags(scope));
        self.run_clang(flags, format!("built into hiprtc {}", hiprtc.get_version()))
    }

    fn run_clang(&mut self, header_flags: Vec<String>, headers: String) -> Result<DriverOutput, Error> {
        let device_only = flags::to_strings(&["-O3", "-c", "--cuda-device-only", "--no-gpu-bundle-output"]);
        let language = flags::to_strings(&["-x", "hip"]);
        let libraries = self.get_device_library_flags()?;
        let added_flags = [self.get_common_clang_flags(), device_only, libraries, header_flags].concat();
        let arguments = [added_flags.clone(), self.get_dependency_and_debug_flags()?, self.job.flags.clone(), language];
        Ok(DriverOutput { added_flags, ..self.run_offline_compiler(arguments.concat(), headers)? })
    }

    fn get_device_library_flags(&self) -> Result<Vec<String>, Error> {
        let is_overridden = self.job.flags.iter().any(|flag| flag == "-nogpulib" || flag.contains("-device-lib"));
        let (ToolKind::Clang, Some(directory), false) =
            (self.job.get_tool()?.kind, &self.job.toolchain.device_libraries, is_overridden)
        else {
            return Ok(Vec::new());
        };
        let format_path_flag = |directory: &Path| vec![format!("--rocm-device-lib-path={}", directory.display())];
        let required_file = format!("oclc_isa_version_{}.bc", self.job.target.arch.trim_start_matches("gfx"));
        if directory.join(&required_file).exists() {
            return Ok(format_path_flag(directory));
        }

        // The libraries predate the target, as with gfx1250. They are identical for all targets except for one file,
        // which defines the ISA version; that of the nearest older target is substituted.
        let files = fs::read_dir(directory).map_err(Error::for_path(directory))?.flatten();
        let names: Vec<_> = files.map(|file| file.file_name().to_string_lossy().into_owned()).collect();
        let is_older = |name: &&String| {
            name.starts_with("oclc_isa_") && name.len() == required_file.len() && **name < required_file
        };
        let Some(nearest) = names.iter().filter(is_older).max() else { return Ok(format_path_flag(directory)) };
        let link_directory = self.worker.get_path(&required_file);
        if fs::create_dir(&link_directory).is_ok() {
            let mut pairs = names.iter().map(|name| (name, name)).chain([(nearest, &required_file)]);
            let create_link =
                |(file, name)| std::os::unix::fs::symlink(directory.join(file), link_directory.join(name));
            pairs.try_for_each(create_link).map_err(Error::for_path(&link_directory))?;
        }
        Ok(format_path_flag(&link_directory))
    }
}
