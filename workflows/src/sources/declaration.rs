//! Finds the declaration of a kernel in source text.

use std::ops::Range;

use regscope_analysis::{Kernel, get_base_name};

pub struct Declaration {
    /// From `__global__` up to the body or the semicolon.
    pub head: Range<usize>,
    pub name_offset: usize,
}

/// Each `__global__` declaration with the name of `kernel`. Macros are not expanded.
pub fn find_declarations<'a>(text: &'a str, kernel: &'a Kernel) -> impl Iterator<Item = Declaration> + 'a {
    let name = get_base_name(&kernel.name).rsplit("::").next().unwrap_or_default();
    text.match_indices("__global__").filter_map(move |(start, _)| {
        let head = text[start..].split(['{', ';']).next()?;
        let is_whole_name = |&(offset, _): &(usize, &str)| {
            !head[..offset].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && head[offset + name.len()..].trim_start().starts_with('(')
        };
        let (offset, _) = head.match_indices(name).find(is_whole_name)?;
        Some(Declaration { head: start..start + head.len(), name_offset: start + offset })
    })
}

/// The 1-based number of the line that contains the byte at `offset`.
pub fn get_line_number(text: &str, offset: usize) -> usize {
    1 + text[..offset].matches('\n').count()
}
