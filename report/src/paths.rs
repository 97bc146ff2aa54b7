//! Removes the directory names of the originating machine from a report.

use std::collections::{BTreeSet, HashMap};

use regscope_analysis::Kernel;

const SEPARATORS: [char; 2] = ['/', '\\'];

/// Maps each path to its shortest suffix that is unique among `paths`. No result is absolute.
pub fn shorten_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, &'a str> {
    let mut pending: BTreeSet<&str> = paths.into_iter().collect();
    let mut suffixes = HashMap::new();
    for parent_count in 0.. {
        let mut paths_by_suffix: HashMap<&str, Vec<&str>> = HashMap::new();
        for path in std::mem::take(&mut pending) {
            paths_by_suffix.entry(get_path_suffix(path, parent_count)).or_default().push(path);
        }
        for (suffix, paths) in paths_by_suffix {
            let needs_longer_suffix =
                |path: &&str| paths.len() > 1 && get_path_suffix(path, parent_count + 1) != suffix;
            let (ambiguous, resolved): (Vec<&str>, Vec<&str>) = paths.iter().copied().partition(needs_longer_suffix);
            suffixes.extend(resolved.into_iter().map(|path| (path, suffix)));
            pending.extend(ambiguous);
        }
        if pending.is_empty() {
            break;
        }
    }
    suffixes
}

/// Shortens each kernel's `file`, and strips directories from the `version` and `variant` of its build.
pub fn shorten_kernel_paths(kernels: &mut [Kernel]) {
    let mut files: Vec<_> = kernels.iter().map(|kernel| kernel.file.clone()).collect();
    files.dedup();
    let suffixes = shorten_paths(files.iter().map(|file| &**file));
    let suffixes: HashMap<&str, std::sync::Arc<str>> =
        suffixes.into_iter().map(|(path, suffix)| (path, suffix.into())).collect();
    for kernel in kernels {
        kernel.file = suffixes[&*kernel.file].clone();
        if let Some(build) = kernel.build.as_mut().map(std::sync::Arc::make_mut) {
            build.version = strip_directories(&build.version);
            build.variant = strip_directories(&build.variant);
        }
    }
}

/// The file name, preceded by at most `parent_count` parent directories. An archive member's path counts as part of the
/// archive's file name.
fn get_path_suffix(path: &str, parent_count: usize) -> &str {
    let path = &path[get_root_length(path).unwrap_or(0)..];
    let outer = path.split_once('!').filter(|(archive, _)| archive.contains('.')).map_or(path, |(archive, _)| archive);
    outer.rmatch_indices(SEPARATORS).nth(parent_count).map_or(path, |(offset, _)| &path[offset + 1..])
}

/// The length of the leading `/` or `C:\` of an absolute path.
fn get_root_length(text: &str) -> Option<usize> {
    let drive = if matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_uppercase()) { 2 } else { 0 };
    let rest = text[drive..].trim_start_matches(SEPARATORS);
    (rest.len() < text.len() - drive).then(|| text.len() - rest.len())
}

/// Replaces each absolute path in `text`, a message or a command line, with its file name.
///
/// A directory name may contain spaces, so a path extends to the next punctuation mark, flag or path.
pub fn strip_directories(text: &str) -> String {
    let mut output = String::new();
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let root = get_root_length(rest).filter(|&root| rest[root..].starts_with(|c: char| !c.is_whitespace()));
        if let Some(root) = root.filter(|_| can_precede_path(&output)) {
            let path = &rest[root..];
            let is_path_end = |&(offset, c): &(usize, char)| match c {
                ' ' => path[offset + 1..].starts_with(['-', '(']) || get_root_length(&path[offset + 1..]).is_some(),
                ',' | ':' | ';' | '"' | '\'' | '`' => path[offset + 1..].starts_with(' '),
                _ => c.is_control(),
            };
            let end = path.char_indices().find(is_path_end).map_or(path.len(), |(offset, _)| offset);
            rest = &path[path[..end].trim_end_matches(SEPARATORS).rfind(SEPARATORS).map_or(0, |offset| offset + 1)..];
        } else {
            output.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    output
}

/// Whether `text` ends at a word boundary, or with a flag such as `-I`.
fn can_precede_path(text: &str) -> bool {
    let word = text.rsplit(|c: char| c.is_whitespace() || "\"'`([=:,;@".contains(c)).next().unwrap_or(text);
    word.is_empty()
        || word.strip_prefix('-').is_some_and(|flag| flag.chars().all(|c| c.is_ascii_alphabetic() || c == '-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_shortened_to_a_unique_suffix() {
        let expected = [
            ("/home/ann/build/libfoo.so", "libfoo.so"),
            ("/home/ann/old/k.hsaco", "old/k.hsaco"),
            ("/home/ann/new/k.hsaco", "new/k.hsaco"),
            ("/home/ann/pkg.whl!pkg/lib/k.so", "pkg.whl!pkg/lib/k.so"),
            (r"C:\Users\ann\k.dll", "k.dll"),
            ("/k.o", "k.o"),
            ("k.o", "k.o"),
        ];
        assert_eq!(shorten_paths(expected.map(|(path, _)| path)), HashMap::from(expected));
    }

    #[test]
    fn only_directories_are_stripped_from_messages() {
        for (text, expected) in [
            ("/home/ann/k.hip:3:1: error: no `x`", "k.hip:3:1: error: no `x`"),
            ("in '/home/ann lee/my work/k.hip', line 3", "in 'k.hip', line 3"),
            ("-I/home/ann/include/ -O3 --sysroot=/opt/x /tmp/a.o", "-Iinclude/ -O3 --sysroot=x a.o"),
            (r"clang (C:\Users\ann\clang.exe)", "clang (clang.exe)"),
            ("a / b, src/k.hip, </script> and 3/4", "a / b, src/k.hip, </script> and 3/4"),
        ] {
            assert_eq!(strip_directories(text), expected);
        }
    }
}
