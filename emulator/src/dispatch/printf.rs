//! Formats a device `printf`: the format string, then one word for each argument, with strings padded to whole words.

use std::ffi::{CString, c_char, c_int};

/// Maximum number of digits in a field width or a precision.
const MAX_DIGITS: usize = 6;
const INITIAL_FIELD_BYTES: usize = 128;

struct Arguments<'a>(std::slice::Iter<'a, u64>);

impl Arguments<'_> {
    fn read_word(&mut self) -> Option<u64> {
        self.0.next().copied()
    }

    fn read_string(&mut self) -> Option<CString> {
        let mut bytes = Vec::new();
        while !bytes[bytes.len().saturating_sub(8)..].contains(&0) {
            bytes.extend(self.read_word()?.to_le_bytes());
        }
        CString::new(bytes.split(|&byte| byte == 0).next()?).ok()
    }
}

/// Formats the call in `words`. At a malformed conversion or a missing argument, the output ends with a truncation
/// notice.
pub fn format_message(words: &[u64]) -> String {
    let (mut arguments, mut output) = (Arguments(words.iter()), Vec::new());
    let format = arguments.read_string().unwrap_or_default();
    let mut characters = format.as_bytes().iter().copied();
    while let Some(character) = characters.next() {
        match character {
            b'%' => match format_conversion(&mut characters, &mut arguments) {
                Some(text) => output.extend(text),
                None => {
                    output.extend(
                        b"\n[the output was cut: a printf conversion is malformed, too wide, or has no argument]\n",
                    );
                    break;
                }
            },
            _ => output.push(character),
        }
    }
    String::from_utf8_lossy(&output).into_owned()
}

/// Rebuilds one conversion specification from its validated flags, width and precision, and formats it with `snprintf`.
fn format_conversion(characters: &mut impl Iterator<Item = u8>, arguments: &mut Arguments) -> Option<Vec<u8>> {
    let (mut spec, mut bits) = (String::from("%"), 32);
    let kind = loop {
        match characters.next()? {
            b'%' => return Some(vec![b'%']),
            b'*' => match arguments.read_word()? as i32 {
                ..0 if spec.ends_with('.') => spec.truncate(spec.len() - 1),
                number => spec += &number.to_string(),
            },
            b'h' => bits = (bits / 2).max(8),
            b'l' | b'j' | b'z' | b't' | b'L' => bits = 64,
            part @ (b'0'..=b'9' | b'-' | b'+' | b' ' | b'#' | b'.') => spec.push(part.into()),
            kind => break char::from(kind),
        }
    };
    if spec.split(|character: char| !character.is_ascii_digit()).any(|number| number.len() > MAX_DIGITS) {
        return None;
    }
    let mut buffer = vec![0u8; INITIAL_FIELD_BYTES];
    macro_rules! print {
        ($length:literal, $value:expr) => {{
            let (spec, value) = (CString::new(format!("{spec}{}{kind}", $length)).ok()?, $value);
            loop {
                let (pointer, size) = (buffer.as_mut_ptr().cast::<c_char>(), buffer.len());
                // SAFETY: `spec` has one conversion with no `*` or `$`, which takes the type of `value`, and `pointer`
                // is valid for `size` bytes.
                let length = unsafe { libc::snprintf(pointer, size, spec.as_ptr(), value) };
                match usize::try_from(length).ok()? {
                    length if length < buffer.len() => break length,
                    length => buffer.resize(length + 1, 0),
                }
            }
        }};
    }
    let unused_bits = 64 - bits;
    let length = match kind {
        'd' | 'i' => print!("ll", (arguments.read_word()? << unused_bits) as i64 >> unused_bits),
        'o' | 'u' | 'x' | 'X' => print!("ll", arguments.read_word()? << unused_bits >> unused_bits),
        'c' => print!("", arguments.read_word()? as c_int),
        'p' => print!("", std::ptr::without_provenance::<u8>(arguments.read_word()? as usize)),
        'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => print!("", f64::from_bits(arguments.read_word()?)),
        's' => {
            let text = arguments.read_string()?;
            print!("", text.as_ptr())
        }
        _ => return None,
    };
    buffer.truncate(length);
    Some(buffer)
}
