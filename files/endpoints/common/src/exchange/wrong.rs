//! The ways in which a message can be wrong.

use std::{error, fmt};

/// The error of a message that arrived, and is not the expected one.
#[derive(Clone, Debug)]
pub enum Wrong {
    Status(u16),
    Payload(String),
    /// The peer has reset the stream of one request, and keeps the connection.
    Reset(String),
}

impl fmt::Display for Wrong {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(formatter, "the server answered with status {status}"),
            Self::Payload(fault) | Self::Reset(fault) => formatter.write_str(fault),
        }
    }
}

impl error::Error for Wrong {}

impl Wrong {
    pub(super) fn longer_than(declared: u64) -> Self {
        Self::Payload(format!(
            "the body is longer than the {declared} bytes that it declared"
        ))
    }
}
