//! The one request and its response, whatever carries them.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::options::Side;
use crate::payload;
use crate::report::Report;
use crate::timing::{Durations, HandshakeTimes, TransferTimes};

/// How far one side has come with the download.
#[derive(Debug)]
pub struct Exchange {
    side: Side,
    /// The body's length. A server learns it from the request.
    size: Option<u64>,
    transferred: u64,
    complete: bool,
    times: TransferTimes,
}

impl Exchange {
    pub fn new(side: Side, size: u64) -> Self {
        // Builds the table before any clock runs.
        payload::chunk(0, 0);
        Self {
            side,
            size: (side == Side::Client).then_some(size),
            transferred: 0,
            complete: false,
            times: TransferTimes::default(),
        }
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

    /// The bytes of the body that are still to come.
    pub fn remaining(&self) -> u64 {
        self.size.unwrap_or(0) - self.transferred
    }

    /// What the client asks for.
    pub fn path(&self) -> String {
        format!("/{}", self.size.unwrap_or(0))
    }

    /// The client is about to send its request. Returns the path.
    pub fn request(&mut self) -> String {
        self.note_request(Some(Instant::now()));
        self.path()
    }

    /// For a library that sends the request by itself.
    pub fn note_request(&mut self, time: Option<Instant>) {
        self.times.requested = time;
    }

    /// The client has the response's status.
    pub fn check_status(&self, status: &[u8]) -> Result<()> {
        ensure!(
            status == b"200",
            "the server answered with status {}",
            status.escape_ascii()
        );
        Ok(())
    }

    /// The client has the next part of the body.
    pub fn receive(&mut self, data: &[u8]) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        self.times.first_byte.get_or_insert_with(Instant::now);
        let length = data.len() as u64;
        ensure!(
            length <= self.remaining(),
            "the body is longer than was asked for"
        );
        payload::verify(self.transferred, data)?;
        self.transferred += length;
        if self.remaining() == 0 {
            self.times.last_byte = Some(Instant::now());
        }
        Ok(())
    }

    /// The server has the request's path.
    pub fn accept(&mut self, path: &[u8]) -> Result<()> {
        ensure!(self.size.is_none(), "the client sent a second request");
        let digits = str::from_utf8(path)
            .ok()
            .and_then(|path| path.strip_prefix('/'));
        let size = digits.and_then(|digits| digits.parse().ok());
        self.size =
            Some(size.with_context(|| format!("the path {} is not /SIZE", path.escape_ascii()))?);
        Ok(())
    }

    /// The next part of the body for the server to send.
    pub fn unsent(&self) -> &'static [u8] {
        payload::chunk(self.transferred, self.remaining())
    }

    /// The server's library took this many bytes of [`Self::unsent`].
    pub fn sent(&mut self, length: usize) {
        self.transferred += length as u64;
    }

    /// The response has ended.
    pub fn finish(&mut self) -> Result<()> {
        let missing = self.remaining();
        ensure!(missing == 0, "the body ended {missing} bytes early");
        self.complete = true;
        Ok(())
    }

    pub fn times(&self) -> &TransferTimes {
        &self.times
    }

    /// Adds the payload's keys, and a client's durations.
    pub fn report(&self, handshake: &HandshakeTimes, report: &mut Report) {
        report.set("payload_bytes", self.transferred);
        if self.side == Side::Client {
            report.set("payload_verified", self.complete);
            let mut durations = Durations::default();
            durations.add(handshake, &self.times);
            durations.report(report);
        }
    }
}
