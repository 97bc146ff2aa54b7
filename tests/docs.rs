//! Runs the example commands of the manual, with the repository's `fixtures` and `kernels` directories.

mod common;

use std::fs;

use common::{TempDirectory, get_repo_path};

/// The regscope commands in the code blocks of `page`, with or without a `$` prompt.
fn extract_examples(page: &str) -> Vec<String> {
    let text = fs::read_to_string(get_repo_path(page)).unwrap().replace("\\\n", " ");
    let lines = text.split("```").skip(1).step_by(2).flat_map(str::lines);
    lines.filter_map(|line| Some(line.trim_start_matches("$ ").strip_prefix("regscope ")?.to_owned())).collect()
}

fn run_examples(page: &str) {
    let directory = TempDirectory::new();
    for shared in ["fixtures", "kernels"] {
        std::os::unix::fs::symlink(get_repo_path(shared), directory.get_path(shared)).unwrap();
    }
    let examples = extract_examples(page);
    assert!(!examples.is_empty());
    for example in &examples {
        let (command, output_file) =
            example.split_once(" > ").map_or((&**example, None), |(command, file)| (command, Some(file)));
        let output = directory.run_command(command).assert_exit_code(0);
        if let Some(file) = output_file {
            directory.write_file(file, output.stdout);
        }
    }
}

macro_rules! define_page_tests {
    ($($name:ident: $page:literal),*) => {
        const PAGES: &[&str] = &[$($page),*];
        $(#[test]
        fn $name() {
            run_examples($page);
        })*
    };
}

define_page_tests!(
    readme: "README.md", compare: "docs/compare.md", gate: "docs/gate.md", inspect: "docs/inspect.md",
    launch_specs: "docs/launch-specs.md", pressure: "docs/pressure.md", reference: "docs/reference.md",
    report: "docs/report.md", toolchains: "docs/toolchains.md", tune: "docs/tune.md", verify: "docs/verify.md"
);

#[test]
fn every_page_with_examples_is_tested() {
    for entry in fs::read_dir(get_repo_path("docs")).unwrap() {
        let page = format!("docs/{}", entry.unwrap().file_name().display());
        assert!(
            !page.ends_with(".md") || PAGES.contains(&&*page) || extract_examples(&page).is_empty(),
            "{page} is not run"
        );
    }
}
