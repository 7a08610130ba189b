//! The errors that an endpoint's result explains.

use std::fmt;

/// The error of a stack that cannot do what an option asks.
#[derive(Debug)]
pub struct Unsupported(pub String);

impl fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unsupported {}

/// Puts what the libraries said ahead of an error.
pub fn explain(error: anyhow::Error, diagnosis: Vec<String>) -> anyhow::Error {
    match diagnosis.join("; ") {
        diagnosis if diagnosis.is_empty() => error,
        diagnosis => error.context(diagnosis),
    }
}
