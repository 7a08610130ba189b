//! The command line of an endpoint.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::Unsupported;

/// QUIC's least size for a datagram with an Initial packet.
pub const MIN_PAYLOAD: usize = 1200;
/// The largest UDP payload over IPv4.
pub const MAX_PAYLOAD: usize = 65_507;
/// The initial congestion window of RFC 9002, in datagrams.
const INITIAL_WINDOW: usize = 10;
/// 3 ms at 10 Gbit/s. It fits into the usual receive buffer; a larger flow-control window only adds
/// drops and cache misses on a direct link.
const WINDOW: u32 = 4 << 20;

/// Defines an enum whose values are spelled as fixed words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),+ }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl FromStr for $name {
            type Err = Unsupported;

            fn from_str(word: &str) -> Result<Self, Unsupported> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(Unsupported(format!("must be one of {}", [$($word),+].join(", ")))),
                }
            }
        }
    };
}

words! {
    /// The end of the connection.
    Side { Client = "client", Server = "server" }
}
words! {
    /// How datagrams cross into the kernel.
    Io { Batched = "batched", Plain = "plain" }
}
words! {
    /// The congestion controller.
    Cc { Cubic = "cubic", Reno = "reno", Bbr = "bbr" }
}
words! {
    /// Header protection after the Initial packets.
    Hp { Default = "default", Off = "off", Aes = "aes", Chacha20 = "chacha20" }
}
words! {
    /// When a TCP server sends the first messages of its flight.
    Flush { Default = "default", Early = "early" }
}

/// An entry of `files/algorithms.yml`.
#[derive(Clone, Debug, PartialEq)]
pub struct Algorithm {
    pub name: String,
    pub id: u16,
    /// The liboqs shared object, unless the algorithm is built in.
    pub library: Option<PathBuf>,
}

/// The datagrams of a padded first flight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Padding {
    pub datagrams: usize,
    pub size: usize,
}

/// The options of `docs/endpoint-contract.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub side: Side,
    pub server: SocketAddr,
    pub server_name: String,
    pub ca: PathBuf,
    pub cert: PathBuf,
    pub key: PathBuf,
    pub kem: Algorithm,
    pub sig: Algorithm,
    pub cipher: Algorithm,
    pub size: u64,
    pub warmup: bool,
    pub retry: bool,
    pub initial_size: Option<usize>,
    pub max_payload: usize,
    pub rcvbuf: Option<u32>,
    pub sndbuf: Option<u32>,
    pub io: Io,
    pub cc: Cc,
    pub hp: Hp,
    pub flush: Flush,
    pub initcwnd: Option<usize>,
    /// The flow-control window of a QUIC connection and of each stream.
    pub window: u32,
    pub duration: Option<Duration>,
    pub keylog: Option<PathBuf>,
    pub qlog: Option<PathBuf>,
}

impl Options {
    /// Reads the words after the program's name.
    pub fn parse(words: &[String]) -> Result<Self> {
        const USAGE: &str = "usage: endpoint client|server --OPTION VALUE ...";
        let (side, words) = words.split_first().context(USAGE)?;
        let mut given = Given::new(words)?;
        let options = Self {
            side: side.parse().ok().context(USAGE)?,
            server: SocketAddr::new(given.required("--address")?, given.required("--port")?),
            server_name: given.required("--server-name")?,
            ca: given.required("--ca")?,
            cert: given.required("--cert")?,
            key: given.required("--key")?,
            kem: Algorithm {
                name: given.required("--kem")?,
                id: given.required("--group-id")?,
                library: given.optional("--kem-library")?,
            },
            sig: Algorithm {
                name: given.required("--sig")?,
                id: given.required("--signature-id")?,
                library: given.optional("--sig-library")?,
            },
            cipher: Algorithm {
                name: given.required("--cipher")?,
                id: given.required("--cipher-id")?,
                library: None,
            },
            size: given.required("--size")?,
            warmup: given.required("--warmup")?,
            retry: given.optional("--retry")?.unwrap_or(false),
            initial_size: given.optional("--initial-size")?,
            max_payload: given.required("--max-payload")?,
            rcvbuf: given.optional("--rcvbuf")?,
            sndbuf: given.optional("--sndbuf")?,
            io: given.optional("--io")?.unwrap_or(Io::Batched),
            cc: given.required("--cc")?,
            hp: given.optional("--hp")?.unwrap_or(Hp::Default),
            flush: given.optional("--flush")?.unwrap_or(Flush::Default),
            initcwnd: given.optional("--initcwnd")?,
            window: given.optional("--window")?.unwrap_or(WINDOW),
            duration: given.optional("--duration-ms")?.map(Duration::from_millis),
            keylog: given.optional("--keylog")?,
            qlog: given.optional("--qlog")?,
        };
        if let Some(name) = given.0.keys().next() {
            bail!(Unsupported(format!("unknown option {name}")));
        }
        ensure!(options.server.port() != 0, "--port must not be 0");
        within(
            "--max-payload",
            options.max_payload,
            MIN_PAYLOAD,
            MAX_PAYLOAD,
        )?;
        for (name, limit) in [("--rcvbuf", options.rcvbuf), ("--sndbuf", options.sndbuf)] {
            limit.map_or(Ok(()), |limit| within(name, limit, 1, i32::MAX as u32))?;
        }
        Ok(options)
    }

    /// Appends TLS secrets to `--keylog`, if that was given.
    pub fn log_secrets(&self, secrets: &str) -> Result<()> {
        let Some(path) = &self.keylog else {
            return Ok(());
        };
        let file = File::options().append(true).create(true).open(path);
        file.and_then(|mut file| file.write_all(secrets.as_bytes()))
            .with_context(|| format!("cannot write --keylog {path:?}"))
    }

    /// The fewest equal datagrams, none above `largest`, that add up to `--initial-size`.
    pub fn padding(&self, largest: usize) -> Result<Option<Padding>> {
        let Some(total) = self.initial_size else {
            return Ok(None);
        };
        let datagrams = total.div_ceil(largest).max(1);
        if datagrams > INITIAL_WINDOW {
            bail!(Unsupported(format!(
                "--initial-size {total} exceeds the initial congestion window of \
                 {INITIAL_WINDOW} datagrams of {largest} bytes"
            )));
        }
        let size = total.div_ceil(datagrams).max(MIN_PAYLOAD);
        Ok(Some(Padding { datagrams, size }))
    }
}

fn within<T: PartialOrd + Display>(name: &str, value: T, least: T, most: T) -> Result<()> {
    ensure!(
        least <= value && value <= most,
        "{name} must be from {least} to {most}, not {value}"
    );
    Ok(())
}

/// The options that have not been read yet.
struct Given<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Given<'a> {
    fn new(words: &'a [String]) -> Result<Self> {
        let mut values = BTreeMap::new();
        for pair in words.chunks(2) {
            let name = pair[0].as_str();
            ensure!(name.starts_with("--"), "expected an option, not {name:?}");
            let value = pair.get(1).filter(|value| !value.is_empty());
            let value = value.with_context(|| format!("{name} needs a value"))?;
            let earlier = values.insert(name, value.as_str());
            ensure!(earlier.is_none(), "{name} is given twice");
        }
        Ok(Self(values))
    }

    fn optional<T: FromStr<Err: Into<anyhow::Error>>>(&mut self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.0.remove(name) else {
            return Ok(None);
        };
        let parsed = value.parse().map(Some).map_err(Into::into);
        parsed.with_context(|| format!("{name} {value:?}"))
    }

    fn required<T: FromStr<Err: Into<anyhow::Error>>>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?
            .ok_or_else(|| anyhow!("{name} is missing"))
    }
}
