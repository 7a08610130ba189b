//! Adapts clap to the endpoint contract: how it reads a value, and how it words an error.

use std::error::Error;

use anyhow::{Result, anyhow};
use clap::builder::RangedU64ValueParser;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction};

use crate::report::Unsupported;

const USAGE: &str = "usage: endpoint client|server --OPTION VALUE ...";

/// The contract has no flags: the word after an option is its value, whatever it looks like.
pub fn takes_one_value(argument: Arg) -> Arg {
    let is_option = !argument.is_positional();
    argument
        .action(ArgAction::Set)
        .allow_hyphen_values(is_option)
}

/// Keeps an option's text until the process ends, so that each exchange can refer to it without a
/// copy.
pub fn lasting(text: &str) -> Result<&'static str> {
    Ok(text.to_owned().leak())
}

pub fn within(least: usize, most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least as u64..=most as u64)
}

/// Turns clap's error into one line for the result. Only an option or a value that this endpoint
/// lacks counts as unsupported.
pub fn usage_error(error: &clap::Error) -> anyhow::Error {
    let detail = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    // clap writes an option as `--port <PORT>`.
    let argument = detail(ContextKind::InvalidArg);
    let name = argument.split(' ').next().unwrap_or_default();
    let value = detail(ContextKind::InvalidValue);
    match error.kind() {
        ErrorKind::InvalidUtf8 => anyhow!("an argument is not UTF-8"),
        ErrorKind::UnknownArgument if name.starts_with("--") => {
            anyhow!(Unsupported(format!("unknown option {name}")))
        }
        ErrorKind::UnknownArgument => anyhow!("expected an option, not {argument:?}"),
        _ if !name.starts_with("--") || argument.contains("<SIDE>") => anyhow!(USAGE),
        ErrorKind::MissingRequiredArgument => anyhow!("{name} is missing"),
        ErrorKind::ArgumentConflict => anyhow!("{name} is given twice"),
        _ if value.is_empty() => anyhow!("{name} needs a value"),
        ErrorKind::InvalidValue => {
            let known = detail(ContextKind::ValidValue);
            anyhow!(Unsupported(format!(
                "{name} {value:?}: must be one of {known}"
            )))
        }
        kind => {
            let cause = error.source().map_or(kind.to_string(), ToString::to_string);
            anyhow!("{name} {value:?}: {cause}")
        }
    }
}
