//! One request and its response, whatever carries them.

use std::time::Instant;
use std::{error, fmt};

use anyhow::{Context, Result, bail, ensure};

use crate::options::{Direction, Options, Side};
use crate::payload;
use crate::report::Report;
use crate::timing::{Durations, HandshakeTimes, TransferTimes};

/// Some services turn a request without one away.
pub const USER_AGENT: &str = "quiclab";

/// The error of a message that arrived, and is not the expected one.
#[derive(Debug)]
pub enum Wrong {
    Status(u16),
    Payload(String),
}

impl fmt::Display for Wrong {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(formatter, "the server answered with status {status}"),
            Self::Payload(fault) => formatter.write_str(fault),
        }
    }
}

impl error::Error for Wrong {}

/// A service's response, of which nothing is known beforehand.
#[derive(Clone, Debug)]
struct Page {
    path: &'static str,
    /// Whether its head is enough, with any status.
    is_glimpsed: bool,
    digest: crc32fast::Hasher,
}

/// How far one side has come. The payload is the body of the response, or of an upload's request.
#[derive(Clone, Debug)]
pub struct Exchange {
    side: Side,
    direction: Direction,
    size: u64,
    page: Option<Page>,
    transferred: u64,
    complete: bool,
    pub times: TransferTimes,
}

impl Exchange {
    pub fn new(side: Side, direction: Direction, size: u64) -> Self {
        // Builds the table before any clock runs.
        payload::chunk(0, 0);
        Self {
            side,
            direction,
            size,
            page: None,
            transferred: 0,
            complete: false,
            times: TransferTimes::default(),
        }
    }

    /// The one that the options ask for. A server replaces it with the one that it is asked for.
    pub fn of(options: &Options) -> Self {
        let Some(path) = options.service_path else {
            return Self::new(options.side, options.direction, options.size);
        };
        let page = Page {
            path,
            is_glimpsed: false,
            digest: crc32fast::Hasher::new(),
        };
        Self {
            page: Some(page),
            ..Self::new(Side::Client, Direction::Download, 0)
        }
    }

    /// The smallest one, for an untimed connection.
    pub fn first_visit(options: &Options) -> Self {
        let mut exchange = Self::of(options);
        match &mut exchange.page {
            Some(page) => page.is_glimpsed = true,
            None => (exchange.direction, exchange.size) = (Direction::Download, 1),
        }
        exchange
    }

    /// A server's, for the head of a request.
    pub fn accept(method: &[u8], path: &[u8]) -> Result<Self> {
        let direction = match method {
            b"GET" => Direction::Download,
            b"PUT" => Direction::Upload,
            _ => bail!("{} is neither GET nor PUT", method.escape_ascii()),
        };
        let digits = str::from_utf8(path)
            .ok()
            .and_then(|path| path.strip_prefix('/'));
        let size = digits
            .and_then(|digits| digits.parse().ok())
            .with_context(|| format!("the path {} is not /SIZE", path.escape_ascii()))?;
        Ok(Self::new(Side::Server, direction, size))
    }

    pub fn side(&self) -> Side {
        self.side
    }

    /// Whether the client has verified the whole response, or the server has handed it over.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub fn transferred(&self) -> u64 {
        self.transferred
    }

    fn is_sender(&self) -> bool {
        (self.side == Side::Client) == (self.direction == Direction::Upload)
    }

    /// The bytes of the payload that this side has yet to send.
    pub fn to_send(&self) -> u64 {
        u64::from(self.is_sender()) * self.size.saturating_sub(self.transferred)
    }

    pub fn to_receive(&self) -> u64 {
        u64::from(!self.is_sender()) * self.size.saturating_sub(self.transferred)
    }

    pub fn method(&self) -> &'static str {
        match self.direction {
            _ if self.is_glimpsed() => "HEAD",
            Direction::Download => "GET",
            Direction::Upload => "PUT",
        }
    }

    pub fn path(&self) -> String {
        let page = self.page.as_ref().map(|page| page.path.to_owned());
        page.unwrap_or_else(|| format!("/{}", self.size))
    }

    pub fn is_glimpsed(&self) -> bool {
        self.page.as_ref().is_some_and(|page| page.is_glimpsed)
    }

    /// The length and checksum of a service's body, which must be the same each time.
    pub fn fingerprint(&self) -> Option<(u64, u32)> {
        let digest = self.page.as_ref()?.digest.clone();
        Some((self.transferred, digest.finalize()))
    }

    /// The client is about to send its request. Returns the path.
    pub fn request(&mut self) -> String {
        self.times.requested = Some(Instant::now());
        self.path()
    }

    /// The client has the response's status.
    pub fn check_status(&self, status: u16) -> Result<()> {
        // An interim response is followed by the final one.
        let is_fine = status == 200 || (self.page.is_some() && (100..300).contains(&status));
        ensure!(is_fine || self.is_glimpsed(), Wrong::Status(status));
        Ok(())
    }

    /// The same for HTTP/3's field.
    pub fn check_status_field(&self, digits: &[u8]) -> Result<()> {
        let status = str::from_utf8(digits)?.parse();
        self.check_status(status.context("the status is no number")?)
    }

    /// This side has the next part of the peer's body.
    pub fn receive(&mut self, data: &[u8]) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        self.times.first_byte.get_or_insert_with(Instant::now);
        let length = data.len() as u64;
        if let Some(page) = &mut self.page {
            page.digest.update(data);
            self.transferred += length;
            return Ok(());
        }
        ensure!(
            length <= self.to_receive(),
            Wrong::Payload("the body is longer than was asked for".into())
        );
        payload::verify(self.transferred, data)?;
        self.transferred += length;
        if self.to_receive() == 0 {
            self.times.last_byte = Some(Instant::now());
        }
        Ok(())
    }

    /// The next part of the payload for this side to send.
    pub fn unsent(&self) -> &'static [u8] {
        payload::chunk(self.transferred, self.to_send())
    }

    /// The library took this many bytes of [`Self::unsent`].
    pub fn sent(&mut self, length: usize) {
        self.transferred += length as u64;
    }

    /// The peer's message has ended. A server answers an upload only after this.
    pub fn check_received(&self) -> Result<()> {
        match self.to_receive() {
            0 => Ok(()),
            missing => bail!(Wrong::Payload(format!(
                "the body ended {missing} bytes early"
            ))),
        }
    }

    /// The response has ended.
    pub fn finish(&mut self) -> Result<()> {
        self.check_received()?;
        let unsent = self.to_send();
        ensure!(unsent == 0, "the response ended with {unsent} bytes unsent");
        // An upload lasts until the server says that it has verified it.
        let ended = *self.times.last_byte.get_or_insert_with(Instant::now);
        if self.page.is_some() {
            self.times.first_byte.get_or_insert(ended);
        }
        self.complete = true;
        Ok(())
    }

    /// Adds the payload's keys.
    pub fn describe(&self, report: &mut Report) {
        report.set("direction", self.direction);
        report.set("payload_bytes", self.transferred);
        report.set(
            "payload_crc32",
            self.fingerprint().map(|(_, digest)| digest),
        );
        if self.side == Side::Client || !self.is_sender() {
            report.set("payload_verified", self.complete);
        }
    }

    /// Adds those, and a client's durations.
    pub fn report(&self, handshake: &HandshakeTimes, report: &mut Report) {
        self.describe(report);
        if self.side == Side::Client {
            let mut durations = Durations::default();
            durations.add(handshake, &self.times);
            durations.report(report);
        }
    }
}
