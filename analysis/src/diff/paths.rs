//! The file paths of one side, relative to that side's root directory.

use regscope_codeobject::PATH_SEPARATORS;

use crate::kernel::Kernel;

/// One side of a diff.
#[derive(Clone, Copy)]
pub(super) struct Side<'k> {
    pub kernels: &'k [Kernel],
    /// Length of the prefix that is removed from each path.
    root_len: usize,
}

impl<'k> Side<'k> {
    /// If each side is a single file, the two files correspond regardless of their names.
    pub fn from_pair(old: &'k [Kernel], new: &'k [Kernel]) -> [Self; 2] {
        let prefixes = [old, new].map(find_common_prefix);
        let are_single_files = prefixes.iter().all(|&(_, is_single_file)| is_single_file);
        [(old, prefixes[0].0), (new, prefixes[1].0)].map(|(kernels, prefix)| {
            let directory_len = prefix.rfind(PATH_SEPARATORS).map_or(0, |separator| separator + 1);
            Self { kernels, root_len: if are_single_files { prefix.len() } else { directory_len } }
        })
    }

    pub fn get_relative_path(&self, index: usize) -> &'k str {
        &self.kernels[index].file[self.root_len..]
    }
}

/// The common prefix of all kernels' paths, and whether all paths are equal.
fn find_common_prefix(kernels: &[Kernel]) -> (&str, bool) {
    let first = kernels.first().map_or("", |kernel| &kernel.file);
    let others = kernels.iter().map(|kernel| &*kernel.file).filter(|file| *file != first);
    let shared_lens = others.map(|file| file.bytes().zip(first.bytes()).take_while(|(a, b)| a == b).count());
    shared_lens.min().map_or((first, true), |len| (&first[..first.floor_char_boundary(len)], false))
}
