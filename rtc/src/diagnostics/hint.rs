//! Recognizes errors that hiprtc or NVRTC reports for a source that an offline compiler may accept.

use std::fmt;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::compile_regex;

/// The limitation of a run-time compiler that caused a compile error. `Display` gives the workaround.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RtcHint {
    FixedWidthType,
    HostHeader,
    HostCode,
    UnsupportedHipHeader,
    MissingDeviceLibrary,
}

/// The log pattern of each hint. The first match applies.
const PATTERNS: [(RtcHint, &str); 5] = [
    (RtcHint::FixedWidthType, r#"(type name|identifier) ['"](std::)?u?int(8|16|32|64|ptr)_t['"]"#),
    (
        RtcHint::HostHeader,
        r#"(file not found|open source file).*\n.*#\s*include\s*<|/include/(c\+\+|x86_64|aarch64)[^:]*:\d+.*error|^(In file included from )?/usr/(include|lib)/"#,
    ),
    (
        RtcHint::HostCode,
        r#"(identifier|type name) ['"](hip[A-Z]|cuda[A-Z]|__hipPush|std['"])|host functions are not allowed"#,
    ),
    (RtcHint::UnsupportedHipHeader, r"hip/[\w/]+\.h:\d+:\d+: (fatal )?error"),
    (RtcHint::MissingDeviceLibrary, r"cannot find ROCm device library"),
];

impl RtcHint {
    pub(crate) fn from_log(log: &str) -> Option<Self> {
        static REGEXES: LazyLock<[(RtcHint, Regex); PATTERNS.len()]> =
            LazyLock::new(|| PATTERNS.map(|(hint, pattern)| (hint, compile_regex(pattern))));
        REGEXES.iter().find(|(_, regex)| regex.is_match(log.as_bytes())).map(|&(hint, _)| hint)
    }
}

impl fmt::Display for RtcHint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::FixedWidthType => {
                "a run-time compiler has no <stdint.h>, and from HIP 7 on no global fixed-width types; use built-in \
                 types such as `unsigned long long`, or define typedefs under `#ifdef __HIPCC_RTC__`"
            }
            Self::HostHeader => {
                "a run-time compiler does not support host headers; guard them with `#ifndef __HIPCC_RTC__`, or build \
                 `--with offline`"
            }
            Self::HostCode => {
                "a run-time compiler does not support host code; guard it with `#ifndef __HIPCC_RTC__`, or build \
                 `--with offline`"
            }
            Self::UnsupportedHipHeader => "this hiprtc does not support this HIP header; build `--with offline`",
            Self::MissingDeviceLibrary => "this hiprtc has no device library for the target; build `--with offline`",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rtc_specific_errors_have_a_hint() {
        for (message, expected) in [
            ("unknown type name 'uint64_t'", Some(RtcHint::FixedWidthType)),
            ("use of undeclared identifier 'hipMalloc'", Some(RtcHint::HostCode)),
            ("use of undeclared identifier 'hippo'", None),
        ] {
            assert_eq!(RtcHint::from_log(&format!("a.hip:1:1: error: {message}")), expected);
        }
    }
}
