//! Precompilation of hiprtc's built-in header.
//!
//! Parsing that header takes over 80% of a small compilation. hiprtc can emit it as a precompiled header (PCH), and
//! load the PCH instead. This requires disabling clang's PCH validation, so a PCH built with other flags would
//! miscompile silently. A PCH is therefore shared only by jobs with the same target and the same flags that could
//! affect it, and a job with a flag that is not known to be safe is compiled without one.

use std::path::Path;

use regscope_codeobject::CodeObject;

use super::Driver;
use crate::cache::{Key, compute_key};
use crate::toolchain::ToolKind;
use crate::worker::LibraryCall;
use crate::{Error, Job, flags};

const PCH_MAGIC: &[u8] = b"CPCH";

/// Flags that have the same effect on a parsed header as on a PCH that was built with them.
const SAFE_PREFIXES: &[&str] = &[
    "-D",
    "-U",
    "-O",
    "-std=",
    "-g",
    "-w",
    "-Rpass",
    "-mllvm",
    "-mcumode",
    "-mno-cumode",
    "-mwavefrontsize",
    "-mno-wavefrontsize",
    "-munsafe-fp-atomics",
    "-mno-unsafe-fp-atomics",
    "-mcode-object-version=",
    "-ffast-math",
    "-fno-fast-math",
    "-ffp-contract=",
    "-fgpu-flush-denormals-to-zero",
    "-fno-gpu-flush-denormals-to-zero",
    "-funroll-loops",
    "-fno-unroll-loops",
    "-fno-slp-vectorize",
    "-fno-vectorize",
    "-fno-strict-aliasing",
    "--gpu-max-threads-per-block=",
];

/// The cache key and the flags of a job's PCH.
pub(crate) struct PchConfig {
    pub key: Key,
    flags: Vec<String>,
}

impl PchConfig {
    /// Returns `Unused` if `job` must be compiled without a PCH.
    pub fn from_job(job: &Job) -> Option<Self> {
        // The machine code is verified to be identical with and without a PCH only on this release.
        let tool =
            job.get_tool().ok().filter(|tool| tool.kind == ToolKind::Hiprtc && tool.get_major_minor() == (6, 3))?;
        if flags::get_environment_flags(tool.kind) != Default::default() {
            return None;
        }
        let mut relevant_flags = Vec::new();
        for setting in flags::parse_settings(&job.flags) {
            let flag = &setting[0];
            if let Some(name) = flags::get_macro_name(flag) {
                match classify_macro_usage(name, job.toolchain.get_builtin_header()?) {
                    MacroUsage::Unused => continue,
                    MacroUsage::Read => {}
                    MacroUsage::Redefined => return None,
                }
            }
            // The header has no includes, so the search path cannot affect it.
            if flags::get_include_directory(flag).is_some() {
                continue;
            }
            let is_warning = flag.starts_with("-W") && !flag.contains(',');
            if flag == "-O0" || !is_warning && !SAFE_PREFIXES.iter().any(|prefix| flag.starts_with(prefix)) {
                return None;
            }
            relevant_flags.extend(setting);
        }
        Some(Self { key: compute_key(job, ("precompiled header", &relevant_flags)).ok()?, flags: relevant_flags })
    }
}

/// How the header uses a macro that is defined on the command line.
#[derive(Debug, PartialEq)]
enum MacroUsage {
    Unused,
    Read,
    /// Command-line macros are applied again after a PCH is loaded, which would revert the header's `#define` or
    /// `#undef`.
    Redefined,
}

fn classify_macro_usage(name: &str, header: &str) -> MacroUsage {
    let is_identifier_character = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let is_whole_word = |&offset: &usize| {
        !header[..offset].ends_with(is_identifier_character)
            && !header[offset + name.len()..].starts_with(is_identifier_character)
    };
    let uses: Vec<_> = header.match_indices(name).map(|(offset, _)| offset).filter(is_whole_word).collect();
    // Names that the header forms by token pasting contain lower-case letters or start with `_`.
    let could_be_pasted = name.starts_with('_') || name.contains(|character: char| character.is_ascii_lowercase());
    if uses.iter().any(|&offset| ["define", "undef"].iter().any(|word| header[..offset].trim_end().ends_with(word))) {
        MacroUsage::Redefined
    } else if could_be_pasted || !uses.is_empty() {
        MacroUsage::Read
    } else {
        MacroUsage::Unused
    }
}

/// A PCH changes the order in which the header's functions are emitted, which affects the code unless all are inlined.
pub(super) fn is_fully_inlined(code: &[u8]) -> bool {
    CodeObject::parse(code).is_ok_and(|object| object.has_device_functions() == Ok(false))
}

pub(super) fn get_include_pch_flags(header: &Path, empty_header_directory: String) -> Vec<String> {
    let header = header.to_string_lossy();
    let frontend_flags = ["-Xclang", "-include-pch", "-Xclang", &header, "-Xclang", "-fno-validate-pch"];
    [flags::to_strings(&frontend_flags), vec!["-iquote".to_owned(), empty_header_directory]].concat()
}

impl Driver<'_> {
    pub fn precompile_header(&mut self, config: &PchConfig) -> Result<Option<Vec<u8>>, Error> {
        // hiprtc returns the front end's output only with -fgpu-rdc. That flag's macro must not be visible to sources.
        let emit_flags =
            ["-fgpu-rdc", "-U__CLANG_RDC__", "-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files"];
        let driver_flags = [
            self.get_common_clang_flags(),
            self.get_dependency_and_debug_flags()?,
            self.get_virtual_header_flags()?,
            flags::to_strings(&emit_flags),
        ];
        let call = self.build_library_call([driver_flags.concat(), config.flags.clone()].concat())?;
        let call = LibraryCall { source: "\n".to_owned(), name_expressions: Vec::new(), emit_bitcode: true, ..call };
        let output = self.call_library(call, String::new())?;
        let is_self_contained = output.dependencies.is_some_and(|files| files.is_empty());
        let bytes = output.compiler_output.code;
        Ok((is_self_contained && bytes.starts_with(PCH_MAGIC)).then_some(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macro_is_unused_only_if_it_cannot_occur_in_the_header() {
        let header = "template <int N> struct TILED;\n#ifdef NDEBUG\n# undef  INT_MAX";
        assert_eq!(classify_macro_usage("TILE", header), MacroUsage::Unused);
        assert_eq!(classify_macro_usage("INT_MAX", header), MacroUsage::Redefined);
        for name in ["N", "NDEBUG", "float4", "_X"] {
            assert_eq!(classify_macro_usage(name, header), MacroUsage::Read, "{name}");
        }
    }
}
