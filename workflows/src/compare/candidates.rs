//! The settings that could explain a difference, and how to apply one side's value to the other side's request.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use regscope_analysis::{Kernel, WorkgroupMode};
use regscope_rtc::flags::Setting;
use regscope_rtc::{Compiler, CompilerRecord, ToolKind, flags};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sharing::ENVIRONMENT_FLAG;
use crate::sources::{CompileRequest, ToolchainOptions};

/// The flags that older releases of hipcc add implicitly.
const FORCED_INLINING_FLAGS: &str = "-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false";

/// Tried on hiprtc when the offline side is a binary, whose flags are unknown.
const COMMON_FLAGS: &[&str] = &[
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-Os",
    "-Oz",
    "-ffp-contract=off",
    "-ffp-contract=on",
    "-ffp-contract=fast",
    "-ffast-math",
    "-munsafe-fp-atomics",
    "-fno-hip-fp32-correctly-rounded-divide-sqrt",
    "-fno-unroll-loops",
    "-fno-slp-vectorize",
    "-fno-strict-aliasing",
    "-std=c++17",
    "-DNDEBUG",
    FORCED_INLINING_FLAGS,
];

/// The display name of each flag family.
const FLAG_FAMILY_NAMES: &[(&str, &str)] = &[
    ("-O", "optimisation level"),
    ("-mcumode", "CU mode"),
    ("-mwavefrontsize64", "wave size"),
    ("-ffp-contract", "floating-point contraction"),
    ("-fmad", "floating-point contraction"),
    ("-ffast-math", "fast math"),
    ("-use_fast_math", "fast math"),
    ("-fgpu-flush-denormals-to-zero", "denormal flushing"),
    ("-mllvm -amdgpu-early-inline-all", "forced inlining"),
    ("-std", "C++ standard"),
    ("-gpu-max-threads-per-block", "default launch bound"),
];

/// Maximum number of the source's conditional macros that become candidates.
const MAX_MACROS: usize = 16;

const RTC_MACRO: &str = "__HIPCC_RTC__";

/// The hiprtc build and the offline build of a kernel.
pub type KernelPair<'a> = [&'a Kernel; 2];

/// A setting that differs, or may differ, between the sides.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CandidateSetting {
    pub setting: String,
    pub rtc: String,
    pub offline: String,
    /// The offline value is a guess: neither the build nor the user states it.
    pub guessed: bool,
    #[serde(skip)]
    change: SettingChange,
}

#[derive(Clone, PartialEq, Default)]
enum SettingChange {
    /// The family's setting on each side, in the order of [`Compiler::ALL`].
    Flag {
        family: String,
        values: [Option<Setting>; 2],
    },
    Toolchain([ToolchainOptions; 2]),
    /// Each side's flags that add directories to the include search path, in command-line order.
    SearchPath([Vec<String>; 2]),
    /// The source tests macros that hiprtc predefines, and the offline compiler does not.
    PredefinedMacros(&'static [&'static str]),
    /// The value after deserialization, which skips this field.
    #[default]
    Unknown,
}

impl CandidateSetting {
    fn from_flag(family: &str, values: [Option<&Setting>; 2], guessed: bool) -> Self {
        let setting = match (family.strip_prefix("-D"), FLAG_FAMILY_NAMES.iter().find(|(known, _)| *known == family)) {
            (Some(name), _) => format!("the define {name}"),
            (_, Some((_, name))) => (*name).to_owned(),
            _ => {
                format!("the flag {}", values.iter().flatten().map(|words| words.join(" ")).next().unwrap_or_default())
            }
        };
        let [rtc, offline] = values.map(|value| value.map_or_else(|| "not set".to_owned(), |words| words.join(" ")));
        let change = SettingChange::Flag { family: family.to_owned(), values: values.map(Option::<&_>::cloned) };
        Self { setting, rtc, offline, guessed, change }
    }

    /// Redacts the flags in `hidden` from `rtc` and `offline`, and from `setting` if it is derived from them.
    pub fn redact_flags(&mut self, hidden: &[String]) {
        for value in [&mut self.rtc, &mut self.offline] {
            if hidden.iter().any(|flag| value.contains(flag.as_str())) {
                *value = ENVIRONMENT_FLAG.to_owned();
                if FLAG_FAMILY_NAMES.iter().all(|(_, name)| self.setting != *name) {
                    self.setting = "a flag".to_owned();
                }
            }
        }
    }

    /// Modifies `request`, which belongs to `side`, to use the other side's value of this setting.
    pub fn apply_to_request(&self, side: Compiler, request: &mut CompileRequest) -> Result<()> {
        let (side_index, other_index) = (side as usize, 1 - side as usize);
        match &self.change {
            SettingChange::Flag { family: changed, values } => {
                let mut settings = flags::parse_settings(&request.flags);
                let was_given = settings.extract_if(.., |setting| get_family(setting) == *changed).count() > 0;
                // A default, or a flag from the environment, cannot be removed, only overridden.
                let negated = values[side_index].as_ref().filter(|_| !was_given).and_then(negate_setting);
                settings.extend(values[other_index].clone().or(negated));
                request.flags = settings.concat();
            }
            SettingChange::Toolchain(toolchains) => request.toolchain = toolchains[other_index].clone(),
            SettingChange::SearchPath(paths) => {
                let other_settings =
                    flags::parse_settings(&request.flags).into_iter().filter(|setting| !is_include_flag(setting));
                request.flags = other_settings.flatten().chain(paths[other_index].iter().cloned()).collect();
            }
            SettingChange::PredefinedMacros(names) if side == Compiler::Rtc => {
                request.source =
                    request.source.with_preamble(&names.iter().map(|name| format!("#undef {name}")).join("\n"))?;
            }
            SettingChange::PredefinedMacros(_) | SettingChange::Unknown => {}
        }
        Ok(())
    }
}

/// Lists the settings that are known to differ between the sides, or that their compilers imply.
pub fn list_known_candidates(
    requests: [&CompileRequest; 2],
    records: [&CompilerRecord; 2],
    source: &str,
    pairs: &[KernelPair],
) -> Vec<CandidateSetting> {
    let [rtc, offline] = records.map(|record| index_by_family(&record.flags));
    let families: BTreeSet<_> = rtc.keys().chain(offline.keys()).collect();
    let differing = families.into_iter().filter(|family| rtc.get(*family) != offline.get(*family));
    let inlining = (records[1].name == ToolKind::Hipcc).then(|| guess_flag_candidate(&rtc, FORCED_INLINING_FLAGS));
    let flags =
        differing.map(|family| CandidateSetting::from_flag(family, [rtc.get(family), offline.get(family)], false));
    let flags = flags.chain(list_descriptor_candidates(pairs)).chain(inlining.flatten());
    let mut candidates: Vec<_> = flags.unique_by(|candidate| candidate.setting.clone()).collect();

    let toolchains = requests.map(|request| request.toolchain.clone());
    if toolchains[0] != toolchains[1] {
        let [rtc, offline] = toolchains.each_ref().map(|toolchain| {
            let named = toolchain.offline_compiler.as_ref().or(toolchain.rocm.as_ref());
            named.map_or_else(|| "the default".to_owned(), |path| path.display().to_string())
        });
        let setting = "the toolchain".to_owned();
        candidates.push(CandidateSetting {
            setting,
            rtc,
            offline,
            guessed: false,
            change: SettingChange::Toolchain(toolchains),
        });
    }
    candidates.extend(find_search_path_candidate(&records[0].flags, &records[1].flags));
    candidates.extend(find_rtc_macro_candidate(source));
    let lacks_wave_size_macros = records[1].added_flags.iter().any(|flag| flag.contains(flags::SCOPED_WAVE_SIZE_MACRO));
    candidates.extend(lacks_wave_size_macros.then(|| build_macro_candidate(&flags::WAVE_SIZE_MACROS, false)));
    candidates
}

/// Lists the settings that a prebuilt binary may have been compiled with: first those from its kernel descriptors and
/// `offline_flags`, then common flags.
pub fn list_guessed_candidates(
    rtc_flags: &[String],
    offline_flags: &[String],
    source: &str,
    pairs: &[KernelPair],
) -> Vec<CandidateSetting> {
    let rtc = index_by_family(rtc_flags);
    let defined = rtc.values().filter_map(|setting| flags::get_macro_name(&setting[0]));
    let macros: BTreeSet<_> = defined.chain(find_tested_macros(source).take(MAX_MACROS)).collect();

    let mut guesses = Vec::new();
    for [rtc_kernel, offline_kernel] in pairs {
        if let Some(bound) = offline_kernel.max_block.filter(|_| rtc_kernel.max_block != offline_kernel.max_block) {
            // A macro may count threads or waves.
            for value in [bound, bound.checked_div(offline_kernel.wave_size.unwrap_or(0)).unwrap_or(bound)] {
                guesses.extend(macros.iter().map(|name| format!("-D{name}={value}")));
            }
            guesses.push(format!("--gpu-max-threads-per-block={bound}"));
        }
    }
    guesses.extend(COMMON_FLAGS.iter().map(|&flag| flag.to_owned()));
    guesses.extend(macros.iter().map(|name| format!("-D{name}")));

    let search_path = offline_flags
        .iter()
        .any(|flag| flags::get_include_directory(flag).is_some())
        .then(|| find_search_path_candidate(rtc_flags, offline_flags))
        .flatten();
    let wave_size_macros = can_depend_on_macro(source, flags::WAVE_SIZE_MACROS[0])
        .then(|| build_macro_candidate(&flags::WAVE_SIZE_MACROS, true));
    let declared =
        index_by_family(offline_flags).into_iter().filter(|(family, setting)| rtc.get(family) != Some(setting));
    let declared = declared
        .map(|(family, setting)| CandidateSetting::from_flag(&family, [rtc.get(&family), Some(&setting)], false));
    let removable = rtc.iter().filter(|(family, _)| !["-O", "-std"].contains(&family.as_str()));
    let removed = removable.map(|(family, setting)| CandidateSetting::from_flag(family, [Some(setting), None], true));
    let added = guesses.iter().filter_map(|flags| guess_flag_candidate(&rtc, flags));
    let all = list_descriptor_candidates(pairs)
        .chain(declared)
        .chain(removed)
        .chain(added)
        .chain(search_path)
        .chain(find_rtc_macro_candidate(source))
        .chain(wave_size_macros);
    all.unique_by(|candidate| (candidate.setting.clone(), candidate.offline.clone())).collect()
}

/// Returns the candidate that the offline side was built with `flags`, or `None` if `rtc` contains them too.
fn guess_flag_candidate(rtc: &BTreeMap<String, Setting>, flags: &str) -> Option<CandidateSetting> {
    let setting = flags.split(' ').map(str::to_owned).collect();
    let family = get_family(&setting);
    (rtc.get(&family) != Some(&setting))
        .then(|| CandidateSetting::from_flag(&family, [rtc.get(&family), Some(&setting)], true))
}

/// Lists the boolean flags whose values differ in the kernel descriptors. Some releases of hiprtc set them implicitly.
fn list_descriptor_candidates<'a>(pairs: &'a [KernelPair]) -> impl Iterator<Item = CandidateSetting> + 'a {
    let list_switches = |kernel: &Kernel| {
        [
            ("-mcumode", kernel.mode == Some(WorkgroupMode::Cu)),
            ("-mwavefrontsize64", kernel.wave_size == Some(64)),
            ("-fgpu-flush-denormals-to-zero", kernel.denormal_mode.is_some_and(|mode| !mode.has_f32_denormals)),
        ]
    };
    let switch_pairs =
        pairs.iter().flat_map(move |[rtc, offline]| list_switches(rtc).into_iter().zip(list_switches(offline)));
    switch_pairs.filter(|(rtc, offline)| rtc != offline).map(|((flag, is_set_in_rtc), _)| {
        let on = vec![flag.to_owned()];
        let (on, off) = (Some(&on), negate_setting(&on));
        CandidateSetting::from_flag(flag, if is_set_in_rtc { [on, off.as_ref()] } else { [off.as_ref(), on] }, false)
    })
}

fn find_rtc_macro_candidate(source: &str) -> Option<CandidateSetting> {
    can_depend_on_macro(source, RTC_MACRO).then(|| build_macro_candidate(&[RTC_MACRO], false))
}

fn can_depend_on_macro(source: &str, macro_name: &str) -> bool {
    source.contains(macro_name) || source.contains("#include \"")
}

fn build_macro_candidate(names: &'static [&'static str], guessed: bool) -> CandidateSetting {
    let [setting, rtc, offline] = [&format!("the macro {}", names[0]), "defined", "not defined"].map(str::to_owned);
    CandidateSetting { setting, rtc, offline, guessed, change: SettingChange::PredefinedMacros(names) }
}

/// The first directory that contains a header takes precedence, so the entire search path is also one candidate.
fn find_search_path_candidate(rtc_flags: &[String], offline_flags: &[String]) -> Option<CandidateSetting> {
    let paths: [Vec<String>; 2] = [rtc_flags, offline_flags]
        .map(|words| flags::parse_settings(words).into_iter().filter(is_include_flag).flatten().collect());
    let is_reordered = paths[0].iter().sorted().eq(paths[1].iter().sorted());
    let setting = if is_reordered { "the order of the -I directories" } else { "the -I directories" }.to_owned();
    let [rtc, offline] = paths.each_ref().map(|path| if path.is_empty() { "none".to_owned() } else { path.join(" ") });
    (paths[0] != paths[1] && paths.iter().any(|path| path.len() > 1)).then_some(CandidateSetting {
        setting,
        rtc,
        offline,
        guessed: false,
        change: SettingChange::SearchPath(paths),
    })
}

fn is_include_flag(setting: &Setting) -> bool {
    flags::get_include_directory(&setting[0]).is_some()
}

/// Finds the macros that `-D` could set: those in preprocessor conditions and launch bounds, except reserved names.
fn find_tested_macros(source: &str) -> impl Iterator<Item = &str> {
    let conditions =
        source.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("if"));
    let bounds = source.split("__launch_bounds__").skip(1).filter_map(|rest| rest.split(')').next());
    let words = bounds.chain(conditions).flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| word.starts_with(char::is_alphabetic) && !["def", "ndef", "defined"].contains(word))
}

/// Maps each flag family to its last setting in `flags`, which overrides the earlier ones.
fn index_by_family(flags: &[String]) -> BTreeMap<String, Setting> {
    flags::parse_settings(flags).into_iter().map(|setting| (get_family(&setting), setting)).collect()
}

/// Returns the key shared by settings that override each other: `-O` for `-O2`, `-mcumode` for `-mno-cumode`, `-DN` for
/// `-UN`.
fn get_family(setting: &Setting) -> String {
    let words = setting.join(" ");
    match flags::get_macro_name(&words) {
        Some(name) => format!("-D{name}"),
        None if words.starts_with("-O") => "-O".to_owned(),
        None if flags::get_include_directory(&words).is_some() => words,
        None => {
            let name = words.split('=').next().unwrap_or_default();
            name.replacen("--", "-", 1).replacen("-fno-", "-f", 1).replacen("-mno-", "-m", 1)
        }
    }
}

/// Returns the flag that reverts `setting`, if one exists.
fn negate_setting(setting: &Setting) -> Option<Setting> {
    let [flag] = &setting[..] else { return None };
    let (kind, name) = flag.split_at_checked(2)?;
    Some(vec![match (kind, get_family(setting).as_str()) {
        ("-D", _) => format!("-U{}", flags::get_macro_name(flag)?),
        (_, "-std") => "-std=gnu++17".to_owned(),
        (_, "-ffp-contract") => "-ffp-contract=fast".to_owned(),
        ("-f" | "-m", _) if !name.contains('=') => match name.strip_prefix("no-") {
            Some(name) => format!("{kind}{name}"),
            None => format!("{kind}no-{name}"),
        },
        _ => return None,
    }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_that_override_each_other_have_the_same_family() {
        let parse_family = |text: &str| get_family(&text.split(' ').map(str::to_owned).collect());
        for (a, b) in [("-O3", "-Os"), ("-mcumode", "-mno-cumode"), ("-DN=1", "-UN"), ("-mllvm -a=1", "-mllvm -a=2")] {
            assert_eq!(parse_family(a), parse_family(b));
        }
        for (a, b) in [("-DN=1", "-DM=1"), ("-mllvm -a=1", "-mllvm -b=1"), ("-Ia", "-Ib")] {
            assert_ne!(parse_family(a), parse_family(b));
        }
    }
}
