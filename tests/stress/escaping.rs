//! Terminal escape sequences, spreadsheet formulas and Markdown delimiters in kernel and file names are escaped in
//! every output.

use crate::common::TempDirectory;

const FILE_STEM: &str = "=f|\u{1b}[2J";

fn create_project() -> TempDirectory {
    let directory = TempDirectory::new();
    let declaration = "extern \"C\" __global__ void k(int* x)";
    directory.write_file(
        &format!("{FILE_STEM}.hip"),
        format!("{declaration} asm(\"=k|\\033[2J\");\n{declaration} {{ *x = 1; }}"),
    );
    let arguments = "arg = [{ name = \"=x|\\u001b[2J\", type = 'i32', len = 1, expect = { values = [2] } }]";
    let header = "source = \"=f|\\u001b[2J.hip\"\nkernel = \"=k|\\u001b[2J\"\ngrid = [1]\nblock = [1]";
    directory.write_file(&format!("{FILE_STEM}.toml"), format!("{header}\n{arguments}"));
    directory.write_file("budget.toml", "[[rule]]\nmax_vgprs = 0");
    directory.with_files_of("fixtures")
}

fn assert_escaped(format: &str, text: &str) {
    assert!(!text.contains('\u{1b}'), "{text}");
    match format {
        "csv" => {
            for row in csv::Reader::from_reader(text.as_bytes()).records() {
                assert!(!row.unwrap().iter().any(|field| field.starts_with('=')), "{text}");
            }
        }
        "markdown" => {
            for table in text.split("\n\n").filter(|block| block.starts_with('|')) {
                let count_columns = |row: &str| row.replace(r"\\", "").replace(r"\|", "").matches('|').count();
                assert!(
                    table.lines().all(|row| count_columns(row) == count_columns(table.lines().next().unwrap())),
                    "{table}"
                );
            }
        }
        _ => {}
    }
}

#[test]
fn names_are_escaped_in_every_command_and_format() {
    let directory = create_project();
    let (source, spec) = (format!("'{FILE_STEM}.hip' --arch gfx942"), format!("'{FILE_STEM}.toml' --arch gfx942"));
    let check = format!("check {source} --budget budget.toml");
    let commands = [
        format!("inspect {source} gfx942.hsaco"),
        format!("inspect {source}"),
        format!("compile {source} -o '{FILE_STEM}'"),
        format!("compare {spec} --offline-flags -O0"),
        format!("run {spec}"),
        format!("pressure {source} --kernel =k --disassembly"),
        format!("diff gfx942.hsaco {source}"),
        format!("tune {spec} --block 1"),
        check.clone(),
    ];
    let common_cases =
        commands.iter().flat_map(|line| ["table", "csv", "markdown", "json"].map(|format| (line, format)));
    for (line, format) in common_cases.chain(["junit", "sarif", "github"].map(|format| (&check, format))) {
        let output = directory.run_command(&format!("{line} --format {format}"));
        assert!(output.stdout.contains("2J"), "{line} --format {format}: {output:?}");
        assert_escaped(format, &output.stdout);
        assert_escaped("table", &output.stderr);
    }
    assert_escaped("table", &directory.run_command(&format!("draft {source}")).assert_exit_code(0).stdout);
    assert_escaped("table", &directory.run_command(&format!("inspect '{FILE_STEM}.so'")).assert_exit_code(2).stderr);
}
