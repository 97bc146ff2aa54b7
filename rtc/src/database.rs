//! Reads `compile_commands.json`: the GPU sources of a project, each with its flags.

use std::fs;
use std::path::{Path, PathBuf};

use regscope_codeobject::decode_text;
use regscope_codeobject::target::has_architecture_prefix;
use serde::Deserialize;

use crate::Error;
use crate::flags::{self, Setting};

/// Output, link and host-only flags. regscope sets these itself.
const IGNORED_FLAGS: &[&str] = &[
    "-c",
    "-o",
    "-x",
    "-MD",
    "-MMD",
    "-MP",
    "-MF",
    "-MT",
    "-MQ",
    "-L",
    "-Xlinker",
    "-Xarch_host",
    "--hip-link",
    "--offload-compress",
    "--offload-new-driver",
    "--offload-host-only",
    "--cuda-host-only",
    "--genco",
    "-fgpu-rdc",
    "-save-temps",
    "--save-temps",
    "-fcolor-diagnostics",
    "-fdiagnostics-color=always",
    "-Winvalid-pch",
];

/// The compile command of one source file.
#[derive(Debug, PartialEq)]
pub struct CompileCommand {
    pub file: PathBuf,
    pub directory: PathBuf,
    pub flags: Vec<String>,
    pub targets: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Returns the commands in `path` that compile GPU code. Commands for plain C and C++ are omitted.
pub fn read_commands(path: &Path) -> Result<Vec<CompileCommand>, Error> {
    let bytes = fs::read(path).map_err(Error::for_path(path))?;
    let entries: Vec<Entry> = serde_json::from_str(&decode_text(&bytes))
        .map_err(|error| Error::InvalidDatabase { path: path.to_owned(), cause: error.into() })?;
    let absolute_path = std::path::absolute(path).map_err(Error::for_path(path))?;

    let mut commands = Vec::new();
    for Entry { directory, file, command, arguments } in entries {
        let words = arguments.or_else(|| shlex::split(&command?));
        let words = words.ok_or_else(|| Error::InvalidDatabaseEntry { path: path.to_owned(), file: file.clone() })?;
        let directory = absolute_path.with_file_name("").join(directory);
        let words = expand_response_files(words, &directory)?;
        commands.extend(CompileCommand::new(directory.join(file), directory, &words));
    }
    Ok(commands)
}

fn expand_response_files(words: Vec<String>, directory: &Path) -> Result<Vec<String>, Error> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(path) = word.strip_prefix('@').map(|name| directory.join(name)) else {
            expanded.push(word);
            continue;
        };
        let words = shlex::split(&fs::read_to_string(&path).map_err(Error::for_path(&path))?);
        expanded.extend(words.ok_or(Error::InvalidResponseFile(path))?);
    }
    Ok(expanded)
}

impl CompileCommand {
    fn new(file: PathBuf, directory: PathBuf, words: &[String]) -> Option<Self> {
        // Program names, such as `ccache hipcc`, precede the first flag. Any other positional argument is an input
        // file.
        let programs = &words[..words.iter().position(|word| word.starts_with('-')).unwrap_or(words.len())];
        let is_invoked = |name| programs.iter().any(|program| Path::new(program).ends_with(name));
        let mut settings = flags::parse_settings(words);
        settings.retain(|setting| setting[0].starts_with('-'));

        let targets = settings.iter().filter_map(flags::get_target_list).flat_map(|list| list.split(','));

        let targets: Vec<_> = targets.filter(|name| has_architecture_prefix(name)).map(str::to_owned).collect();
        let has_gpu_extension = file.extension().is_some_and(|extension| extension == "hip" || extension == "cu");
        let is_hip = settings.iter().any(|setting| setting.concat() == "-xhip");
        let is_c = file.extension().is_some_and(|extension| extension == "c");
        if !(has_gpu_extension || is_hip || !is_c && (is_invoked("hipcc") || !targets.is_empty())) {
            return None;
        }

        // hipcc and nvcc optimise device code by default. Plain clang does not, as in CMake's Debug builds.
        let is_optimized =
            is_invoked("hipcc") || is_invoked("nvcc") || settings.iter().any(|flag| flag[0].starts_with("-O"));
        let is_retained = |setting: &Setting| {
            let flag = setting[0].as_str();
            !IGNORED_FLAGS.contains(&flag)
                && flag != "-xhip"
                && !flag.starts_with("-l")
                && flags::get_target_list(setting).is_none()
        };
        let optimization_flag = (!is_optimized).then(|| "-O0".to_owned());
        let flags = optimization_flag.into_iter().chain(settings.into_iter().filter(is_retained).flatten()).collect();
        Some(Self { file, directory, flags, targets })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_command(file: &str, command: &str) -> Option<CompileCommand> {
        CompileCommand::new(file.into(), "/build".into(), &shlex::split(command).unwrap())
    }

    #[test]
    fn cmake_command_retains_only_code_generation_flags() {
        let line =
            "ccache clang++ -DN=4 -I 'my inc' --offload-arch=gfx90a,gfx942:xnack- -MD -MF a.d -o a.o -x hip -c a.cpp";
        let command = parse_command("a.cpp", line).unwrap();
        assert_eq!(command.flags, ["-O0", "-DN=4", "-Imy inc"]);
        assert_eq!(command.targets, ["gfx90a", "gfx942:xnack-"]);
    }

    #[test]
    fn host_only_commands_are_omitted() {
        assert_eq!(parse_command("a.cpp", "g++ -O2 -c a.cpp"), None);
        assert!(parse_command("a.cpp", "/opt/rocm/bin/hipcc -c a.cpp").unwrap().flags.is_empty());
    }
}
