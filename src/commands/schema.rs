//! The arguments of `regscope schema`.

use anyhow::Result;
use clap::builder::{PossibleValue, TypedValueParser};
use regscope_workflows::ExitStatus;
use regscope_workflows::schema::SchemaKind;

use crate::output::write_stdout;
use crate::parsers::build_choice_parser;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  regscope schema spec > spec.schema.json
  regscope schema inspect > inspect.schema.json")]
pub struct Args {
    /// A launch spec, a budget file, the JSON of any command (report), or the --format json output of one command
    #[arg(ignore_case = true, value_parser = build_kind_parser())]
    of: SchemaKind,
}

fn build_kind_parser() -> impl TypedValueParser<Value = SchemaKind> {
    build_choice_parser(SchemaKind::ALL.map(|kind| (PossibleValue::new(kind.name), kind)))
}

pub fn run_command(args: Args) -> Result<ExitStatus> {
    write_stdout(|writer| writeln!(writer, "{:#}", args.of.generate_schema().as_value()))?;
    Ok(ExitStatus::Success)
}
