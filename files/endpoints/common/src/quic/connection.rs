//! One QUIC connection: what its library provides, and how it is timed and checked.

use std::ops::Deref;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::exchange::Exchange;
use crate::options::Options;
use crate::quic::engine::{Exit, Handler, State};
use crate::report::Report;
use crate::ticket::Ticket;
use crate::timing::HandshakeTimes;
use crate::udp::socket::{Addresses, Sink};

/// Outlasts the slowest signature many times. The runner's deadline is what bounds a trial.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// A library, configured for the trial's algorithms.
pub trait Stack: Sized {
    type Connection: Connection;

    fn new(options: &Options) -> Result<Self>;

    /// Prepares one side of a connection, outside the timed part. Unless `measured`, it belongs
    /// to the warm-up or gets a ticket, and must leave no log. A side's connections accept each
    /// other's tickets.
    fn connection(
        &mut self,
        exchange: Exchange,
        ticket: Ticket,
        measured: bool,
    ) -> Result<Self::Connection>;
}

/// One side of one connection.
pub trait Connection: Handler {
    /// A client connects; a server learns who is about to.
    fn start(&mut self, addresses: Addresses) -> Result<()>;

    /// Whether the TLS handshake has finished on this side.
    fn is_established(&self) -> bool;

    fn exchange(&self) -> impl Deref<Target = Exchange>;

    /// The ticket that a client has been given.
    fn ticket(&self) -> Option<Vec<u8>>;

    /// What the libraries have said that may explain a failure.
    fn diagnosis(&self) -> Vec<String>;

    /// Adds what the libraries read back, and writes the logs.
    fn report(&mut self, report: &mut Report) -> Result<()>;
}

/// A connection with the timestamps of its handshake.
pub struct Timed<C> {
    pub connection: C,
    times: HandshakeTimes,
}

impl<C: Connection> Timed<C> {
    pub fn new(connection: C) -> Self {
        Self {
            connection,
            times: HandshakeTimes::default(),
        }
    }

    pub fn start(&mut self, addresses: Addresses) -> Result<()> {
        self.times.started = Some(Instant::now());
        self.connection.start(addresses)
    }

    /// A server that has sent everything is done even if the client's close never arrives.
    pub fn check_complete(&self, exit: Exit) -> Result<()> {
        let cause = match exit {
            Exit::Closed => "the peer closed the connection",
            Exit::PortUnreachable => "the peer's port is closed",
            Exit::Go | Exit::Stopped => "stopped",
        };
        let phase = if self.connection.is_established() {
            "transfer"
        } else {
            "handshake"
        };
        let complete = self.connection.exchange().is_complete();
        ensure!(complete, "{cause} during the {phase}");
        Ok(())
    }

    pub fn report(&mut self, report: &mut Report) -> Result<()> {
        self.connection.exchange().report(&self.times, report);
        self.connection.report(report)
    }
}

impl<C: Connection> Handler for Timed<C> {
    fn receive(&mut self, datagram: &mut [u8]) {
        self.connection.receive(datagram);
    }

    fn advance(&mut self, sink: &mut dyn Sink) -> Result<State> {
        self.connection.advance(sink)
    }

    fn on_sent(&mut self, time: Instant) {
        self.times.hello_sent.get_or_insert(time);
        if self.times.finished_sent.is_none() && self.connection.is_established() {
            self.times.finished_sent = Some(time);
        }
    }

    fn timeout(&self) -> Option<Duration> {
        self.connection.timeout()
    }
}
