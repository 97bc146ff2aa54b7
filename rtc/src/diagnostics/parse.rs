//! Parses a compiler's log into findings.

use std::sync::LazyLock;

use regex::bytes::Regex;
use regscope_codeobject::{Finding, Severity, SourceLocation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compile_regex;

/// One error, warning, note or remark of a compiler.
pub type Diagnostic = Finding<DiagnosticKind, DiagnosticDetails>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DiagnosticKind {
    CompileError,
    CompileWarning,
    /// Context for the preceding diagnostic.
    CompileNote,
    /// Information that the compiler reports on request, such as an optimization remark.
    CompileRemark,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiagnosticDetails {
    /// The first line of the compiler's message, without the location or the source excerpt.
    pub message: String,
    /// The compiler's identifier of the diagnostic: a clang option such as `-Wunused-value`, or an NVIDIA number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

/// Matches, for example:
///
/// ```text
/// a.hip:2:34: warning: message [-Wunused-value]     clang, hiprtc, gcc
/// a.hip(2): warning #177-D: message                 NVRTC, nvcc
/// ld.lld: error: message                            tools without a source location
/// ptxas error   : message
/// ```
const DIAGNOSTIC_PATTERN: &str = r"(?x) ^
    (?: (?<file>\S.*?) [:(] (?<line>\d+) (?: :(?<column>\d+) | \) )? :\x20 | [\w.+-]+ :? \x20 )??
    (?<label> (?:fatal\x20|catastrophic\x20)?error | fatal | warning | note | remark | info )
    (?: \x20\#(?<number>\d+) (?:-D)? )? \x20* :\x20
    (?<message>.*?)
    (?: \x20\[ (?:-Werror,)? (?<option>-[WR][^\]\x20]+) \] )? $";

pub(crate) fn parse_diagnostics(log: &str) -> Vec<Diagnostic> {
    let lines: Vec<_> = log.lines().collect();
    // A source excerpt is followed by a line with a caret, and may contain any text.
    let is_caret_line = |line: &&str| line.contains('^') && line.chars().all(|character| " \t|^~".contains(character));
    let is_excerpt = |index: usize| lines.get(index + 1).is_some_and(is_caret_line);
    (0..lines.len()).filter(|&index| !is_excerpt(index)).filter_map(|index| parse_line(lines[index])).collect()
}

fn parse_line(line: &str) -> Option<Diagnostic> {
    static REGEX: LazyLock<Regex> = LazyLock::new(|| compile_regex(DIAGNOSTIC_PATTERN));
    let captures = REGEX.captures(line.as_bytes())?;
    let get_text = |group| line.get(captures.name(group)?.range());
    // LLVM prints 0 for an unknown line or column.
    let get_position = |group| get_text(group)?.parse::<u32>().ok().filter(|&position| position > 0);

    let (kind, severity) = match get_text("label")? {
        "warning" => (DiagnosticKind::CompileWarning, Severity::Warning),
        "note" => (DiagnosticKind::CompileNote, Severity::Note),
        "remark" | "info" => (DiagnosticKind::CompileRemark, Severity::Note),
        _ => (DiagnosticKind::CompileError, Severity::Error),
    };
    let location = get_text("file").zip(get_position("line")).map(|(file, line)| SourceLocation {
        file: file.into(),
        line,
        column: get_position("column"),
    });
    let details = DiagnosticDetails {
        message: get_text("message")?.to_owned(),
        code: get_text("option").or(get_text("number")).map(str::to_owned),
    };
    Some(Finding { kind, severity, location, details })
}

#[cfg(test)]
mod tests {
    use super::DiagnosticKind::*;
    use super::*;

    #[test]
    fn each_log_format_yields_kind_location_message_and_code() {
        for (line, kind, location, message, code) in [
            ("/a b/é.hip:2:34: error: no 'x[3]'", CompileError, Some(("/a b/é.hip", 2, Some(34))), "no 'x[3]'", None),
            ("k.hip:1:10: fatal error: no file", CompileError, Some(("k.hip", 1, Some(10))), "no file", None),
            (
                "k.hip:3:5: warning: unused [-Wunused]",
                CompileWarning,
                Some(("k.hip", 3, Some(5))),
                "unused",
                Some("-Wunused"),
            ),
            (
                "k.hip:3:5: error: unused [-Werror,-Wunused]",
                CompileError,
                Some(("k.hip", 3, Some(5))),
                "unused",
                Some("-Wunused"),
            ),
            (
                "k.hip:4:0: remark: VGPRs: 2 [-Rpass=x]",
                CompileRemark,
                Some(("k.hip", 4, None)),
                "VGPRs: 2",
                Some("-Rpass=x"),
            ),
            ("k.hip:5:1: note: b.h:6:7: error: c", CompileNote, Some(("k.hip", 5, Some(1))), "b.h:6:7: error: c", None),
            ("<unknown>:0:0: error: no register", CompileError, None, "no register", None),
            ("k(1).cu(7): warning #177-D: unused", CompileWarning, Some(("k(1).cu", 7, None)), "unused", Some("177")),
            ("k.cu(1): catastrophic error: no file", CompileError, Some(("k.cu", 1, None)), "no file", None),
            ("ld.lld: error: undefined symbol: f", CompileError, None, "undefined symbol: f", None),
            ("ptxas info    : Used 8 registers", CompileRemark, None, "Used 8 registers", None),
            ("nvcc fatal   : Unknown option", CompileError, None, "Unknown option", None),
            ("error: note: nested", CompileError, None, "note: nested", None),
        ] {
            let diagnostic = parse_line(line).unwrap_or_else(|| panic!("no diagnostic in {line:?}"));
            let actual_location =
                diagnostic.location.as_ref().map(|location| (&*location.file, location.line, location.column));
            let DiagnosticDetails { message: actual_message, code: actual_code } = &diagnostic.details;
            assert_eq!(
                (diagnostic.kind, actual_location, actual_message.as_str(), actual_code.as_deref()),
                (kind, location, message, code)
            );
        }
    }

    #[test]
    fn source_excerpts_and_summaries_are_not_diagnostics() {
        let log = "In file included from a.hip:1:\nb.h:2:8: error: no\nerror: f(); // c.h:1:1: warning: text\n       ^~~\n\
                   1 error generated.";
        let messages: Vec<_> =
            parse_diagnostics(log).into_iter().map(|diagnostic| diagnostic.details.message).collect();
        assert_eq!(messages, ["no"]);
    }
}
