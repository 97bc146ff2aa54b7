//! Compiler logs: normalization, parsing into [`Diagnostic`]s, and hints for errors specific to run-time compilers.

mod hint;
mod parse;

use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};

use crate::translation_unit;
pub use hint::RtcHint;
pub(crate) use parse::parse_diagnostics;
pub use parse::{Diagnostic, DiagnosticDetails, DiagnosticKind};

/// Compiles a multi-line byte regex in which `\w` and `\s` match ASCII only.
pub(crate) fn compile_regex(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).multi_line(true).build().expect("the pattern is valid")
}

/// Removes the lines that refer to the generated translation unit, and reduces paths under `temp_directory` to file
/// names.
pub(crate) fn normalize_log(log: &str, temp_directory: &Path) -> String {
    let is_generated_line = |line: &&str| {
        // The final error count names the architecture, which would prevent the deduplication of equal logs.
        line.contains(" generated when compiling for ")
            || line.starts_with("In file included from")
                && (line.contains(translation_unit::FILE_NAME)
                    || line.contains("<built-in>")
                    || line.contains(" CompileSource:"))
    };
    let log = log.lines().filter(|line| !is_generated_line(line)).collect::<Vec<_>>().join("\n");
    let mut segments = log.split(&*temp_directory.to_string_lossy()).collect::<Vec<_>>();
    for segment in segments.iter_mut().skip(1) {
        let path = segment.split([':', ' ', '(', '\n']).next().unwrap_or_default();
        *segment = &segment[path.rfind('/').map_or(0, |slash| slash + 1)..];
    }
    segments.concat().trim().to_owned()
}

/// Truncates `log` after its first error and the two lines of source excerpt that follow it.
pub(crate) fn truncate_after_first_error(log: &str) -> String {
    let first_error_index = log.lines().position(|line| line.contains("error")).unwrap_or(0);
    log.lines().take(first_error_index + 3).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalized_log_omits_temporary_paths() {
        let log = "In file included from /tmp/r-1/w/comgr-2/input/regscope_unit.hip:1:\n/home/a.hip:3:1: error: no\n\
                   /tmp/r-1/w/comgr-2/include/hiprtc_runtime.h:9:2: note: a/b\n";
        let expected = "/home/a.hip:3:1: error: no\nhiprtc_runtime.h:9:2: note: a/b";
        assert_eq!(normalize_log(log, Path::new("/tmp/r-1")), expected);
    }
}
