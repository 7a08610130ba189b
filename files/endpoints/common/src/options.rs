//! The command line of an endpoint.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{ArgPredicate, NonEmptyStringValueParser, RangedU64ValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Parser, ValueEnum, value_parser};
use serde::Serialize;

use crate::load::Shape;
use crate::report::Unsupported;

const USAGE: &str = "usage: endpoint client|server --OPTION VALUE ...";
/// QUIC's least size for a datagram with an Initial packet.
pub const MIN_PAYLOAD: usize = 1200;
/// The largest UDP payload over IPv4.
pub const MAX_PAYLOAD: usize = 65_507;
/// The kernel takes a socket's limit as an `int`.
const MAX_BUFFER: usize = i32::MAX as usize;
/// The initial congestion window of RFC 9002, in datagrams.
const INITIAL_WINDOW: usize = 10;
/// 3 ms at 10 Gbit/s. It fits into the usual receive buffer; a larger flow-control window only adds
/// drops and cache misses on a direct link.
const WINDOW: u32 = 4 << 20;
/// Outlasts the slowest signature many times. The runner's deadline is what bounds a trial.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// A load's connections wait for the last to open, and then for their turn. LSQUIC takes no more.
const IDLE_TIMEOUT_IN_A_LOAD: Duration = Duration::from_secs(600);

/// ML-DSA, ECDSA, Ed25519, RSA-PSS, and for certificates alone RSA with PKCS #1.
const SIGNATURES_OF_SERVICES: [u16; 13] = [
    0x0904, 0x0905, 0x0906, 0x0403, 0x0503, 0x0603, 0x0807, 0x0804, 0x0805, 0x0806, 0x0401, 0x0501,
    0x0601,
];

/// The suites of TLS 1.3, in the order in which browsers offer them.
const SUITES_OF_SERVICES: [(&str, u16); 3] =
    [("aes128", 0x1301), ("aes256", 0x1302), ("chacha20", 0x1303)];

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

/// A value as the command line spells it.
pub fn name_of(value: impl ValueEnum) -> String {
    let spelling = value.to_possible_value().expect("no value is skipped");
    spelling.get_name().to_owned()
}

/// An entry of `files/algorithms.yml`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Algorithm<'a> {
    pub name: &'a str,
    pub id: u16,
    /// The shared object that has it, unless the algorithm is built in.
    pub library: Option<&'a Path>,
}

impl<'a> Algorithm<'a> {
    fn optional(
        name: &'a Option<String>,
        id: Option<u16>,
        library: &'a Option<PathBuf>,
    ) -> Option<Self> {
        Some(Self {
            name: name.as_deref()?,
            id: id?,
            library: library.as_deref(),
        })
    }
}

/// What one side proves itself with.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    pub signature: Algorithm<'a>,
    pub cert: &'a Path,
    pub key: &'a Path,
    /// What the names of those two options begin with.
    pub option_prefix: &'static str,
}

impl Identity<'_> {
    /// The message for one of its files.
    pub fn unusable(&self, option: &str, path: &Path) -> String {
        format!("cannot use {}{option} {path:?}", self.option_prefix)
    }
}

/// The file of the CAs that one side checks its peer against.
#[derive(Clone, Copy, Debug)]
pub struct Trust<'a> {
    pub ca: &'a Path,
    option: &'static str,
}

impl Trust<'_> {
    /// Returns the message for a file that cannot be read.
    pub fn unusable(&self) -> String {
        format!("cannot use {} {:?}", self.option, self.ca)
    }
}

/// The datagrams of a padded first flight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Padding {
    pub datagrams: usize,
    pub size: usize,
}

/// The options of `docs/endpoint-contract.md`. The field `server_name` is `--server-name`.
#[derive(Clone, Debug, Parser, PartialEq)]
#[command(no_binary_name = true, mut_args = takes_one_value)]
pub struct Options {
    pub side: Side,
    #[arg(long)]
    pub address: IpAddr,
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    pub port: u16,
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub server_name: String,
    #[arg(long)]
    pub ca: PathBuf,
    #[arg(long, required_unless_present = "service_path")]
    pub cert: Option<PathBuf>,
    #[arg(long, required_unless_present = "service_path")]
    pub key: Option<PathBuf>,
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub kem: String,
    #[arg(long)]
    pub group_id: u16,
    #[arg(long)]
    pub kem_library: Option<PathBuf>,
    #[arg(long, required_unless_present = "service_path", value_parser = NonEmptyStringValueParser::new())]
    pub sig: Option<String>,
    #[arg(long, required_unless_present = "service_path")]
    pub signature_id: Option<u16>,
    #[arg(long)]
    pub sig_library: Option<PathBuf>,
    #[arg(long, required_unless_present = "service_path", requires = "cipher_id")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub cipher: Option<String>,
    #[arg(long, required_unless_present = "service_path", requires = "cipher")]
    pub cipher_id: Option<u16>,
    #[arg(long, required = false, required_unless_present = "service_path")]
    #[arg(default_value_if("service_path", ArgPredicate::IsPresent, "0"))]
    pub size: u64,
    #[arg(long, required = true, value_parser = str::parse::<bool>)]
    pub warmup: bool,
    #[arg(long, default_value = "false", value_parser = str::parse::<bool>)]
    pub retry: bool,
    #[arg(long)]
    pub initial_size: Option<usize>,
    #[arg(long, value_parser = within(MIN_PAYLOAD, MAX_PAYLOAD))]
    pub max_payload: usize,
    #[arg(long, value_parser = within(1, MAX_BUFFER))]
    pub rcvbuf: Option<usize>,
    #[arg(long, value_parser = within(1, MAX_BUFFER))]
    pub sndbuf: Option<usize>,
    #[arg(long, default_value = "batched")]
    pub io: Io,
    #[arg(long)]
    pub cc: Cc,
    #[arg(long, default_value = "default")]
    pub hp: Hp,
    #[arg(long, default_value = "default")]
    pub flush: Flush,
    #[arg(long)]
    pub initcwnd: Option<usize>,
    /// The bytes that a connection may have in flight in each direction.
    #[arg(long)]
    pub window: Option<u32>,
    /// Whether LSQUIC formats hex dumps for a log that is off, as upstream does.
    #[arg(long, default_value = "false", value_parser = str::parse::<bool>)]
    pub hex_dump: bool,
    #[arg(long)]
    pub duration_ms: Option<u64>,
    #[arg(long, default_value = "none")]
    pub resumption: Resumption,
    #[arg(long, requires = "key_share_id")]
    pub key_share: Option<String>,
    #[arg(long, requires = "key_share")]
    pub key_share_id: Option<u16>,
    #[arg(long)]
    pub key_share_library: Option<PathBuf>,
    #[arg(long, requires = "issuer_sig_id")]
    pub issuer_sig: Option<String>,
    #[arg(long, requires = "issuer_sig")]
    pub issuer_sig_id: Option<u16>,
    #[arg(long)]
    pub issuer_sig_library: Option<PathBuf>,
    #[arg(long, requires = "root_sig_id")]
    pub root_sig: Option<String>,
    #[arg(long, requires = "root_sig")]
    pub root_sig_id: Option<u16>,
    #[arg(long)]
    pub root_sig_library: Option<PathBuf>,
    #[arg(long, requires_all = ["client_sig_id", "client_ca", "client_cert", "client_key"])]
    pub client_sig: Option<String>,
    #[arg(long, requires = "client_sig")]
    pub client_sig_id: Option<u16>,
    #[arg(long)]
    pub client_sig_library: Option<PathBuf>,
    #[arg(long, requires = "client_sig")]
    pub client_ca: Option<PathBuf>,
    #[arg(long, requires = "client_sig")]
    pub client_cert: Option<PathBuf>,
    #[arg(long, requires = "client_sig")]
    pub client_key: Option<PathBuf>,
    #[arg(long, default_value = "download")]
    pub direction: Direction,
    /// The path to ask a server for that follows no contract.
    #[arg(long, value_parser = lasting)]
    pub service_path: Option<&'static str>,
    /// 0 for any.
    #[arg(long, default_value = "0")]
    pub client_port: u16,
    #[command(flatten)]
    pub load: Shape,
    #[arg(long)]
    pub keylog: Option<PathBuf>,
    #[arg(long)]
    pub qlog: Option<PathBuf>,
}

impl Options {
    /// Reads the words after the program's name.
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<Self> {
        let options = Self::try_parse_from(words).map_err(|error| usage_error(&error))?;
        if options.is_service() && options.side == Side::Server {
            bail!("--service-path is for a client");
        }
        Ok(options)
    }

    pub fn server(&self) -> SocketAddr {
        SocketAddr::new(self.address, self.port)
    }

    pub fn group(&self) -> Algorithm<'_> {
        Algorithm {
            name: &self.kem,
            id: self.group_id,
            library: self.kem_library.as_deref(),
        }
    }

    /// Returns the server's signature, which for a service is not known beforehand.
    pub fn signature(&self) -> Option<Algorithm<'_>> {
        if self.is_service() {
            return None;
        }
        Algorithm::optional(&self.sig, self.signature_id, &self.sig_library)
    }

    /// The group of the client's first key share, if that is not [`Self::group`].
    pub fn guessed_group(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(&self.key_share, self.key_share_id, &self.key_share_library)
    }

    /// What a side offers or accepts, the client's guess first.
    pub fn groups(&self, side: Side) -> Vec<Algorithm<'_>> {
        let guess = self.guessed_group().filter(|_| side == Side::Client);
        guess.into_iter().chain([self.group()]).collect()
    }

    pub fn issuer_signature(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(
            &self.issuer_sig,
            self.issuer_sig_id,
            &self.issuer_sig_library,
        )
    }

    pub fn root_signature(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(&self.root_sig, self.root_sig_id, &self.root_sig_library)
    }

    pub fn client_signature(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(
            &self.client_sig,
            self.client_sig_id,
            &self.client_sig_library,
        )
    }

    /// A client has an identity only in mutual TLS, and a service keeps its own to itself.
    pub fn identity(&self, side: Side) -> Option<Identity<'_>> {
        Some(match side {
            Side::Server => Identity {
                signature: self.signature()?,
                cert: self.cert.as_deref()?,
                key: self.key.as_deref()?,
                option_prefix: "--",
            },
            Side::Client => Identity {
                signature: self.client_signature()?,
                cert: self.client_cert.as_deref()?,
                key: self.client_key.as_deref()?,
                option_prefix: "--client-",
            },
        })
    }

    /// Returns what a side checks its peer against. A server checks only in mutual TLS.
    pub fn trust(&self, side: Side) -> Option<Trust<'_>> {
        Some(match side {
            Side::Client => Trust {
                ca: &self.ca,
                option: "--ca",
            },
            Side::Server => Trust {
                ca: self.client_ca.as_deref()?,
                option: "--client-ca",
            },
        })
    }

    /// Returns the flow-control window of a QUIC connection and of each stream.
    pub fn quic_window(&self) -> u32 {
        self.window.unwrap_or(WINDOW)
    }

    pub fn resumes(&self) -> bool {
        self.resumption != Resumption::None
    }

    pub fn has_early_data(&self) -> bool {
        self.resumption == Resumption::ZeroRtt
    }

    pub fn is_service(&self) -> bool {
        self.service_path.is_some()
    }

    /// Whether an untimed connection comes first. With a service, that is the warm-up too.
    pub fn visits_first(&self) -> bool {
        self.resumes() || (self.is_service() && self.warmup)
    }

    /// For a request's `Host` or `:authority`.
    pub fn authority(&self) -> String {
        match self.is_service() && self.port != 443 {
            true => format!("{}:{}", self.server_name, self.port),
            false => self.server_name.clone(),
        }
    }

    /// The signatures that a side accepts from its peer.
    pub fn accepted_signatures(&self, side: Side) -> Vec<u16> {
        if self.is_service() {
            return SIGNATURES_OF_SERVICES.to_vec();
        }
        let peer = self.identity(side.peer());
        peer.iter().map(|peer| peer.signature.id).collect()
    }

    pub fn is_load(&self) -> bool {
        self.load.workload.is_some()
    }

    pub fn idle_timeout(&self) -> Duration {
        match self.is_load() {
            true => IDLE_TIMEOUT_IN_A_LOAD,
            false => IDLE_TIMEOUT,
        }
    }

    /// The streams that a QUIC peer may open. A library grants more when half are used up.
    pub fn most_streams(&self) -> u16 {
        (4 * self.load.streams).max(100)
    }

    /// Returns the suites to offer or accept: the one that was given, or all of them for a service.
    pub fn cipher_suites(&self) -> Vec<Algorithm<'_>> {
        let suite = |(name, id)| Algorithm {
            name,
            id,
            library: None,
        };
        match self.cipher.as_deref().zip(self.cipher_id) {
            Some(given) => vec![suite(given)],
            None => SUITES_OF_SERVICES.map(suite).to_vec(),
        }
    }

    /// Returns whether 1-RTT packets are to go without protection.
    pub fn is_noenc(&self) -> bool {
        self.cipher.as_deref() == Some("noenc")
    }

    /// Appends TLS secrets to `--keylog`, if that was given.
    pub fn log_secrets(&self, secrets: &str) -> Result<()> {
        let Some(path) = &self.keylog else {
            return Ok(());
        };
        // The secrets open whatever a service has sent, such as its cookies.
        let file = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path);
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

/// The contract has no flags: the word after an option is its value, whatever it looks like.
fn takes_one_value(argument: Arg) -> Arg {
    let is_option = !argument.is_positional();
    argument
        .action(ArgAction::Set)
        .allow_hyphen_values(is_option)
}

/// Each exchange refers to it.
fn lasting(text: &str) -> Result<&'static str> {
    Ok(text.to_owned().leak())
}

pub(crate) fn within(least: usize, most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least as u64..=most as u64)
}

/// One line for the result. Only an option or a word that this endpoint lacks is unsupported.
fn usage_error(error: &clap::Error) -> anyhow::Error {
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

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Returns the options of a client of a service, with some more words.
    pub fn service_client(words: &str) -> Options {
        client(&format!("--service-path / {words}"))
    }

    /// Returns the options of a client that asks for one byte, with some more words.
    pub fn own_client(words: &str) -> Options {
        client(&format!(
            "--cert c --key k --sig s --signature-id 1 --cipher c --cipher-id 1 --size 1 {words}"
        ))
    }

    fn client(words: &str) -> Options {
        let usual = "client --address 127.0.0.1 --port 1 --server-name n --ca c --kem k --group-id 1 \
            --warmup false --max-payload 1472 --cc cubic";
        Options::parse(usual.split(' ').chain(words.split_whitespace())).unwrap()
    }

    #[test]
    fn a_service_is_offered_every_suite_unless_one_is_given() {
        let offered = |words| {
            let options = service_client(words);
            let suites = options.cipher_suites();
            suites.iter().map(|suite| suite.id).collect::<Vec<_>>()
        };
        assert_eq!(offered(""), [0x1301, 0x1302, 0x1303]);
        assert_eq!(offered("--cipher aes256 --cipher-id 4866"), [0x1302]);
    }

    #[test]
    fn a_service_is_verified_with_any_signature_and_no_certificate_of_ours() {
        for words in ["", "--cert c --key k --sig s --signature-id 1 --size 9"] {
            let options = service_client(words);
            assert!(options.identity(Side::Server).is_none());
            assert!(options.trust(Side::Client).is_some());
            assert_eq!(
                options.accepted_signatures(Side::Client),
                SIGNATURES_OF_SERVICES
            );
        }
    }
}
