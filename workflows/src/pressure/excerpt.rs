//! Source text around the lines of a pressure explanation.

use std::path::Path;
use std::sync::Arc;

use regscope_analysis::{Problem, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PressureRow;
use crate::sources;

/// Number of context lines shown before and after each line that has instructions.
const CONTEXT_LINES: u32 = 2;
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Source extensions besides those that regscope compiles: other headers, Triton, OpenCL and assembly.
const OTHER_EXTENSIONS: &[&str] = &["hh", "hxx", "inc", "inl", "c", "py", "cl", "s"];

/// Consecutive lines of one file.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub file: Arc<str>,
    pub first_line: u32,
    pub text: Vec<String>,
}

/// Reads the excerpts for the explanation of `row`. A file that has changed since the build is omitted, with an entry
/// in `notes`, because its line numbers no longer match the line table.
pub fn read_excerpts(row: &PressureRow, notes: &mut Vec<Problem>) -> Vec<Excerpt> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    let Some(explanation) = &row.explanation else { return excerpts };
    let mut add_note = |note: Problem| notes.extend((!notes.contains(&note)).then_some(note));
    for line_uses in explanation.lines.chunk_by(|a, b| a.source_line.file == b.source_line.file) {
        let file = &line_uses[0].source_line.file;
        let (path, binary) = (Path::new(&**file), &row.kernel.file);
        let Some(contents) = read_source(path) else { continue };
        match row.checksums.as_ref().map(|checksums| checksums.verify_contents(path, &contents)) {
            Some(Some(false)) => {
                add_note(Problem::new(
                    file.clone(),
                    format!(
                        "it has changed since {binary} was built (its MD5 differs), so its text is not shown; rebuild the binary"
                    ),
                ));
                continue;
            }
            Some(None) if is_newer(path, Path::new(&**binary)) => {
                add_note(Problem::new(
                    file.clone(),
                    format!(
                        "it is newer than {binary}, which records no checksum of it, so its line numbers may be outdated"
                    ),
                ));
            }
            _ => {}
        }
        let text = text::decode_text(&contents);
        let lines: Vec<&str> = text.lines().collect();
        for line_group in line_uses.chunk_by(|a, b| b.source_line.line - a.source_line.line <= 2 * CONTEXT_LINES + 1) {
            let first_line = line_group[0].source_line.line.saturating_sub(CONTEXT_LINES).max(1);
            let line_count =
                line_group[line_group.len() - 1].source_line.line.saturating_add(CONTEXT_LINES) - first_line + 1;
            let text =
                lines.iter().skip(first_line as usize - 1).take(line_count as usize).map(|&line| line.to_owned());
            excerpts.push(Excerpt { file: file.clone(), first_line, text: text.collect() });
        }
    }
    excerpts
}

fn is_newer(file: &Path, other: &Path) -> bool {
    let get_modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    get_modified(file).zip(get_modified(other)).is_some_and(|(file_time, other_time)| file_time > other_time)
}

/// Debug info can contain any path, so this reads only files with a source code extension.
fn read_source(path: &Path) -> Option<Vec<u8>> {
    let extension = path.extension()?;
    let is_code =
        sources::is_source(path) || OTHER_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    path.metadata().ok().filter(|file| is_code && file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    std::fs::read(path).ok()
}
