//! The policy for source text and flags in saved and shared output. `docs/report.md` has the same rules as a table.
//!
//! - The text of a file appears only if the user named that file or an ancestor directory. This covers source excerpts
//!   and compiler diagnostics. Paths from debug info and saved reports are untrusted, and grant no access.
//! - Flags from the environment appear only in JSON, which records how each build was made.
//! - An HTML page has no flags of a diff, no full list of flags and no absolute path.
//!
//! The terminal table and standard error are private to the user, and are not redacted.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use regscope_analysis::Problem;
use regscope_analysis::diff::{BuildChange, BuildSetting};
use regscope_rtc::flags::FLAG_VARIABLES;

use crate::error::{Error, Result};
use crate::sources;

/// Placeholder for a flag that came from an environment variable.
pub const ENVIRONMENT_FLAG: &str = "(from the environment)";
/// Names of the files that regscope generates from the command line and passes to the compiler.
const GENERATED_FILES: [&str; 2] = ["instance", "preamble"];

/// The destination of an output, which determines what is redacted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Audience {
    Terminal,
    /// JSON.
    #[default]
    Record,
    /// Markdown, CSV, and the formats for CI.
    Shared,
    /// The HTML page and the charts.
    Page,
}

impl Audience {
    pub fn may_see_any_source(self) -> bool {
        self == Self::Terminal
    }

    pub fn may_see_environment_flags(self) -> bool {
        matches!(self, Self::Terminal | Self::Record)
    }

    /// A report of schema 1 may not record which flags came from the environment, so a page lists none.
    pub fn may_see_flag_lists(self) -> bool {
        self != Self::Page
    }

    pub fn may_see_values(self, change: &BuildChange) -> bool {
        match change.setting {
            BuildSetting::EnvironmentFlags => self.may_see_environment_flags(),
            BuildSetting::Flags => self.may_see_flag_lists(),
            BuildSetting::Compiler => true,
        }
    }
}

/// The files and directories whose text may be shared, as canonical paths.
pub struct SharedSources(Vec<PathBuf>);

impl SharedSources {
    pub fn new(inputs: &[PathBuf], source_directories: &[PathBuf]) -> Result<Self> {
        let files = inputs.iter().filter(|input| sources::is_source(input)).filter_map(|file| file.canonicalize().ok());
        let resolve =
            |directory: &PathBuf| directory.canonicalize().map_err(Error::from_io("read --source-dir", directory));
        Ok(Self(files.map(Ok).chain(source_directories.iter().map(resolve)).collect::<Result<_>>()?))
    }

    /// Shares the one source that is being compiled.
    pub fn from_source(source: &Path) -> Self {
        Self(Vec::from_iter(source.canonicalize()))
    }

    /// Symbolic links and `..` are resolved first, so they cannot lead out of a shared directory.
    pub fn contains_file(&self, file: &Path) -> bool {
        file.canonicalize().is_ok_and(|file| self.0.iter().any(|root| file.starts_with(root)))
    }

    /// A compiler's `log`, in which each diagnostic about a file that is not shared has only its location and severity.
    pub fn redact_log(&self, log: &str) -> String {
        // clang's `file:line:column: error: `, and NVIDIA's `file(line): error: `.
        static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r"^([^ \t].*?)((?::[0-9]+){1,2}|\([0-9]+\)): ((?:fatal |catastrophic )?error|warning|note|remark)[ :]";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let (mut lines, mut is_hiding) = (Vec::new(), false);
        for line in log.lines() {
            if let Some((_, [file, position, severity])) = DIAGNOSTIC.captures(line).map(|captures| captures.extract())
            {
                let path = Path::new(file);
                is_hiding = !GENERATED_FILES.contains(&file) && !self.contains_file(path);
                if is_hiding {
                    // A path that does not exist may be a quoted source line that resembles a diagnostic.
                    let name = path
                        .file_name()
                        .filter(|_| path.is_file())
                        .map_or("another file".into(), |name| name.to_string_lossy());
                    lines.push(format!("{name}{position}: {severity} (text left out, as the file was not named)"));
                }
            }
            is_hiding &= !line.starts_with("hint: ");
            lines.extend((!is_hiding).then(|| line.to_owned()));
        }
        // A driver quotes the flag that it rejects.
        let values = FLAG_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect::<Vec<_>>().join(" ");
        let flags = values.split_whitespace().filter(|word| word.starts_with('-'));
        flags.fold(lines.join("\n"), |text, flag| text.replace(&format!("'{flag}'"), ENVIRONMENT_FLAG))
    }

    /// Redacts `problem.message`, and keeps the full text in `problem.private_message`.
    pub fn redact_problem(&self, problem: &mut Problem) {
        let full_message = problem.private_message.get_or_insert_with(|| problem.message.clone());
        problem.message = self.redact_log(full_message);
    }
}
