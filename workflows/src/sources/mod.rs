//! Compiles source inputs into code objects.

mod declaration;
mod matrix;
mod options;
mod session;

use std::path::Path;

use regscope_analysis::{Problem, ProblemKind};

use crate::sharing::SharedSources;

pub use declaration::{find_declarations, get_line_number};
pub use matrix::{Compilation, CompileRequest};
pub use options::{CompileOptions, MacroSweep, ParseSweepError, ToolchainOptions};
pub use session::CompileSession;

pub const NO_KERNELS_MESSAGE: &str = "it has no kernels; a template needs an instance, as in --instance 'add<float>'";

const EXTENSIONS: &[&str] = &["hip", "cu", "cpp", "cc", "cxx", "c++", "cuh", "hpp", "h"];

/// Whether `path` is an input to compile: a source file or a `compile_commands.json`.
pub fn is_source(path: &Path) -> bool {
    let is_known = |extension: &std::ffi::OsStr| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    !path.is_dir() && (path.extension().is_some_and(is_known) || is_database(path))
}

fn is_database(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().ends_with("compile_commands.json"))
}

/// A problem for each failed compilation. Identical compiler output is given once, not per architecture.
pub fn collect_failures(compilations: &[Compilation]) -> Vec<Problem> {
    let mut first_label_by_message = std::collections::HashMap::new();
    let to_problem = |compilation: &Compilation| {
        let message = compilation.result.as_ref().err()?.to_string();
        let first = first_label_by_message.entry(message.clone()).or_insert_with(|| compilation.format_label());
        let is_repeat = *first != compilation.format_label() && message.contains('\n');
        Some(describe_failure(compilation, if is_repeat { format!("the same errors as {first}") } else { message }))
    };
    compilations.iter().filter_map(to_problem).collect()
}

/// A problem whose `message` quotes the compiler output of `compilation`.
pub fn describe_failure(compilation: &Compilation, message: String) -> Problem {
    let mut problem = Problem::new(compilation.format_label(), message).with_kind(ProblemKind::CompileFailed);
    SharedSources::from_source(compilation.request.source.get_name()).redact_problem(&mut problem);
    problem
}
