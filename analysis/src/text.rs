//! Formatting functions that all views share.

use std::borrow::Cow;

pub use regscope_codeobject::decode_text;
use thousands::Separable;

/// Escapes control characters, so that `text` cannot move the cursor, change colors or reorder a line; and U+FFFE and
/// U+FFFF, which are invalid in XML.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    // No early exit, so that the usual case compiles to vector instructions.
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// "88,137".
pub fn format_number(number: usize) -> String {
    number.separate_with_commas()
}

/// "1 kernel", "88,137 kernels".
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_number(number), if number == 1 { "" } else { "s" })
}

/// Formats `number`, or `?` if it is `None`.
pub fn format_optional(number: Option<impl ToString>) -> String {
    number.map_or_else(|| "?".to_owned(), |number| number.to_string())
}
