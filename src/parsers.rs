//! Parsers of argument values.

use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// Flags given as one argument, and split as a shell would split them.
#[derive(Clone)]
pub struct ShellWords(pub Vec<String>);

impl ShellWords {
    pub fn concatenate(all: &[Self]) -> Vec<String> {
        all.iter().flat_map(|words| words.0.clone()).collect()
    }
}

impl FromStr for ShellWords {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        shlex::split(text).map(Self).ok_or("a quote is not closed")
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above zero")
}

/// Builds a parser that maps each possible value, or one of its aliases, to the `T` beside it.
pub fn build_choice_parser<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (PossibleValue, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices = Vec::from_iter(choices);
    PossibleValuesParser::new(choices.iter().map(|(possible, _)| possible.clone())).map(move |text| {
        choices.iter().find(|(possible, _)| possible.matches(&text, true)).expect("clap has validated the value").1
    })
}
