//! Parsing of compiler flags, and the environment variables that affect compilation.

use std::env;
use std::path::{Path, PathBuf};

use crate::toolchain::ToolKind;

/// Flags whose value is either joined to them or the next argument.
const JOINED_OR_SEPARATE_FLAGS: &[&str] = &["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter"];

/// Other flags whose value is the next argument.
const SEPARATE_VALUE_FLAGS: &[&str] = &[
    "-mllvm",
    "-Xclang",
    "-include",
    "-imacros",
    "--pre-include",
    "-isysroot",
    "--sysroot",
    "-x",
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-L",
    "-target",
    "-Xlinker",
    "-Xoffload-linker",
    "-Xarch_device",
    "-Xarch_host",
    "-Xptxas",
    "-Xcompiler",
    "-ccbin",
    "-gencode",
    "-arch",
    "-maxrregcount",
];

/// Environment variables that affect the generated code, other than [`FLAG_VARIABLES`].
const OTHER_VARIABLES: &[&str] = &[
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "DEVICE_LIB_PATH",
    "GPU_ENABLE_WAVE32_MODE",
    "HIPCC_LINK_FLAGS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "HIP_CLANG_PATH",
    "HIP_DEVICE_LIB_PATH",
    "HIP_PATH",
    "HIP_PLATFORM",
    "LD_LIBRARY_PATH",
    "LLVM_PATH",
    "NVCC_CCBIN",
    "SOURCE_DATE_EPOCH",
];

/// Environment variables that [`get_environment_flags`] converts into flags.
pub const FLAG_VARIABLES: &[&str] = &[
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
    "GPU_ENABLE_WGP_MODE",
    "HIPCC_COMPILE_FLAGS_APPEND",
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "NVCC_APPEND_FLAGS",
    "NVCC_PREPEND_FLAGS",
];

/// clang predefines these up to release 21.
pub const WAVE_SIZE_MACROS: [&str; 2] = ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"];

/// Defined instead of [`WAVE_SIZE_MACROS`] when those must be visible only in the vendor's headers.
pub const SCOPED_WAVE_SIZE_MACRO: &str = "__REGSCOPE_WAVE_SIZE";

/// One flag with its value: `-O2`, `-DN=4` or `-mllvm -amdgpu-sroa`.
pub type Setting = Vec<String>;

/// Groups arguments into settings. `-D N=4` is normalized to `-DN=4`.
pub fn parse_settings(flags: &[String]) -> Vec<Setting> {
    let mut words = flags.iter().cloned();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        settings.push(if JOINED_OR_SEPARATE_FLAGS.contains(&word.as_str()) {
            vec![word + &words.next().unwrap_or_default()]
        } else if SEPARATE_VALUE_FLAGS.contains(&word.as_str()) {
            [word].into_iter().chain(words.next()).collect()
        } else {
            vec![word]
        });
    }
    settings
}

/// The macro name of a `-D` or `-U` flag.
pub fn get_macro_name(flag: &str) -> Option<&str> {
    flag.strip_prefix("-D").or(flag.strip_prefix("-U"))?.split(['=', '(']).next()
}

/// The directory that `flag` adds to the include search path.
pub fn get_include_directory(flag: &str) -> Option<&Path> {
    ["-I", "-isystem", "-iquote", "-idirafter", "--include-path="]
        .iter()
        .find_map(|prefix| flag.strip_prefix(prefix))
        .map(Path::new)
}

/// All directories that `flags` and the environment add to the include search path.
pub(crate) fn list_include_directories(flags: &[String]) -> Vec<PathBuf> {
    let variables = ["CPATH", "CPLUS_INCLUDE_PATH"].into_iter().filter_map(env::var_os);
    let settings = parse_settings(flags);
    let from_flags = settings.iter().filter_map(|setting| get_include_directory(&setting[0]).map(Path::to_owned));
    from_flags.chain(variables.flat_map(|paths| env::split_paths(&paths).collect::<Vec<_>>())).collect()
}

/// The files that `flags` force-include before the source.
pub(crate) fn list_forced_includes(flags: &[String]) -> Vec<String> {
    let get_name = |setting: &Setting| {
        let words = setting.concat();
        let name = ["--pre-include", "--include", "-include", "-imacros"]
            .iter()
            .find_map(|prefix| words.strip_prefix(prefix))?;
        (!name.starts_with('-')).then(|| name.trim_start_matches('=').to_owned())
    };
    parse_settings(flags).iter().filter_map(get_name).collect()
}

/// The architecture list of `setting`, if it is a flag that selects targets.
pub fn get_target_list(setting: &Setting) -> Option<&str> {
    match setting.as_slice() {
        [flag, value] if flag == "-arch" || flag == "-gencode" => Some(value),
        [flag] => ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch=", "--gpu-architecture=", "-arch="]
            .iter()
            .find_map(|prefix| flag.strip_prefix(prefix)),
        _ => None,
    }
}

/// The flags that `tool` reads from the environment, as (prepended to the caller's flags, appended to them).
pub fn get_environment_flags(tool: ToolKind) -> (Vec<String>, Vec<String>) {
    let read_flags =
        |name| env::var(name).unwrap_or_default().split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    match tool {
        ToolKind::Hiprtc => {
            // ROCclr parses a Boolean variable as true if it is "true" or a nonzero number.
            let is_off = |value: String| value != "true" && value.parse::<i64>().unwrap_or(0) == 0;
            let cu_mode = env::var("GPU_ENABLE_WGP_MODE").is_ok_and(is_off).then(|| "-mcumode".to_owned());
            let before = cu_mode.into_iter().chain(read_flags("HIPRTC_COMPILE_OPTIONS_APPEND")).collect();
            (before, read_flags("AMD_COMGR_DRIVER_OPTIONS_APPEND"))
        }
        ToolKind::Hipcc => (read_flags("HIPCC_COMPILE_FLAGS_APPEND"), Vec::new()),
        ToolKind::Nvcc => (read_flags("NVCC_PREPEND_FLAGS"), read_flags("NVCC_APPEND_FLAGS")),
        ToolKind::Clang | ToolKind::Nvrtc => Default::default(),
    }
}

/// The name and value of each environment variable that is set and can affect the generated code.
pub fn list_environment_variables() -> Vec<(&'static str, String)> {
    let read_variable = |&name: &&'static str| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
    FLAG_VARIABLES.iter().chain(OTHER_VARIABLES).filter_map(read_variable).collect()
}

pub(crate) fn to_strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flag_is_grouped_with_its_value() {
        let flags = to_strings(&["-D", "N=4", "-mllvm", "-O1", "-I", "a b", "-O2", "-Xclang"]);
        let expected = [&["-DN=4"][..], &["-mllvm", "-O1"], &["-Ia b"], &["-O2"], &["-Xclang"]];
        assert_eq!(parse_settings(&flags), expected);
    }
}
