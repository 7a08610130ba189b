//! One connection's event loop: a UDP socket, timers and the runner's stop. It knows nothing of TLS or HTTP.

use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::control::{self, Wake};
use crate::options::Options;
use crate::report::Report;
use crate::udp::socket::{Addresses, Sink, Socket};

/// Whether a handler has more to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Open,
    /// A close without an error has been sent or received.
    Closed,
}

/// Whatever takes and emits a socket's datagrams.
pub trait Handler {
    /// Takes a datagram. The next [`Self::advance`] returns any error that it causes.
    fn receive(&mut self, datagram: &mut [u8], addresses: Addresses);

    /// Runs due timers and HTTP, and emits every datagram that is ready, a close included.
    fn advance(&mut self, sink: &mut dyn Sink) -> Result<State>;

    /// Notes when the first datagram of the latest [`Self::advance`] left.
    fn on_sent(&mut self, _time: Instant) {}

    /// Returns the time until [`Self::advance`] is due even without a datagram.
    fn timeout(&self) -> Option<Duration>;
}

/// Why the event loop returned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Closed,
    PortUnreachable,
    /// The runner wrote a line.
    Go,
    /// The runner closed standard input.
    Stopped,
}

pub struct Engine {
    socket: Socket,
    readable: bool,
    /// The client of a server's earlier connection, whose late datagrams open no new one.
    former_peer: Option<SocketAddr>,
}

impl Engine {
    /// Opens the socket. `port` is a client's own port, or 0 for any.
    pub fn open(options: &Options, port: u16, report: &mut Report) -> Result<Self> {
        Ok(Self {
            socket: Socket::open(options, port, report)?,
            readable: false,
            former_peer: None,
        })
    }

    /// Gives a server that has had a connection a new socket, which has counted nothing.
    pub fn reopen(self, options: &Options, report: &mut Report) -> Result<Self> {
        let former_peer = Some(self.socket.addresses()?.peer);
        drop(self);
        Ok(Self {
            former_peer,
            ..Self::open(options, 0, report)?
        })
    }

    /// Prepares a client that is about to send its first flight.
    pub fn connect(&mut self) -> Result<Addresses> {
        self.socket.traffic.start_first_flight();
        Ok(self.socket.addresses()?)
    }

    /// Waits for a client's first datagram, and leaves it for [`Self::run`].
    pub fn accept(&mut self) -> Result<Addresses> {
        while !self.readable {
            self.readable = match control::wait(self.socket.as_fd(), None)? {
                Wake::Stop => bail!("stopped before any client connected"),
                Wake::Readable => self.socket.accept(self.former_peer)?,
                Wake::Idle | Wake::Go => false,
            };
        }
        Ok(self.socket.addresses()?)
    }

    pub fn run(&mut self, handler: &mut impl Handler) -> Result<Exit> {
        loop {
            let refused = self.socket.is_refused();
            let mut received = 0;
            if self.readable || refused {
                received = self
                    .socket
                    .receive(|datagram, addresses| handler.receive(datagram, addresses))?;
            }
            if self.send(handler)? == State::Closed {
                return Ok(Exit::Closed);
            }
            if refused && received == 0 {
                return Ok(Exit::PortUnreachable);
            }
            let timeout = if self.socket.is_refused() {
                Some(Duration::ZERO)
            } else {
                handler.timeout()
            };
            match control::wait(self.socket.as_fd(), timeout)? {
                Wake::Stop => return Ok(Exit::Stopped),
                Wake::Go => return Ok(Exit::Go),
                wake => self.readable = wake == Wake::Readable,
            }
        }
    }

    /// Flushes even after an error, so that the peer gets the close that says why.
    pub fn send(&mut self, handler: &mut impl Handler) -> Result<State> {
        let state = handler.advance(&mut self.socket);
        let flushed = self.socket.flush();
        if let Some(time) = self.socket.take_send_time() {
            handler.on_sent(time);
        }
        let state = state?;
        flushed.map(|()| state)
    }

    pub fn report(&self, report: &mut Report) {
        self.socket.report(report);
    }
}
