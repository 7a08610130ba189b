//! The options whose value is one of a few words.

use clap::ValueEnum;
use serde::Serialize;

/// The end of the connection.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    pub fn peer(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// How datagrams cross into the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Io {
    Batched,
    Plain,
}

/// The congestion controller.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Cc {
    Cubic,
    Reno,
    Bbr,
}

/// Header protection after the Initial packets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Hp {
    Default,
    Off,
    Aes,
    Chacha20,
}

/// The version of HTTP over TCP.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Http {
    H1,
    H2,
}

/// When a TCP server sends the first messages of its flight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Flush {
    Default,
    Early,
}

/// What the timed connection keeps of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Resumption {
    None,
    Psk,
    #[value(name = "0rtt")]
    ZeroRtt,
}

/// Which way the payload goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Download,
    Upload,
}

/// Returns a value as the command line spells it.
pub fn name_of(value: impl ValueEnum) -> String {
    let spelling = value.to_possible_value().expect("no value is skipped");
    spelling.get_name().to_owned()
}
