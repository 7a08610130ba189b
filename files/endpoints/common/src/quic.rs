//! The event loop and the clock for QUIC libraries that leave the sockets to their caller.

use std::ops::Deref;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use crate::control::{self, Wake};
use crate::report::explain;
use crate::udp::{Link, Route, Sink};
use crate::{Exchange, Options, Report, Side, Unsupported, warmup};

/// Outlasts the slowest signature many times. The runner's deadline is what bounds a trial.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// A library, configured for the trial's algorithms.
pub trait Stack: Sized {
    type Endpoint: Endpoint;

    fn new(options: &Options) -> Result<Self>;

    /// Prepares one side of a connection, outside the timed part. Unless `measured`, it belongs
    /// to the warm-up and must leave no log.
    fn endpoint(&mut self, exchange: Exchange, measured: bool) -> Result<Self::Endpoint>;
}

/// Whether a connection goes on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Open,
    /// A close without an error has been sent or received.
    Closed,
}

/// One side of one connection.
pub trait Endpoint {
    /// A client connects; a server learns who is about to.
    fn start(&mut self, route: Route) -> Result<()>;

    /// Takes a datagram. The next [`Self::advance`] returns any error that it causes.
    fn receive(&mut self, datagram: &mut [u8]);

    /// Runs due timers and HTTP, and emits every datagram that is ready, a close included.
    fn advance(&mut self, sink: &mut dyn Sink) -> Result<State>;

    /// The time until [`Self::advance`] is due even without a datagram.
    fn timeout(&self) -> Option<Duration>;

    /// Whether the TLS handshake has finished on this side.
    fn is_established(&self) -> bool;

    fn exchange(&self) -> impl Deref<Target = Exchange>;

    /// What the libraries have said that may explain a failure.
    fn diagnosis(&self) -> Vec<String>;

    /// Adds what the libraries read back, and writes the logs.
    fn report(&mut self, report: &mut Report) -> Result<()>;
}

/// The whole program of an endpoint.
pub fn main<S: Stack>() -> ! {
    control::main(trial::<S>)
}

fn trial<S: Stack>(options: &Options, report: &mut Report) -> Result<()> {
    if options.cipher.name == "noenc" {
        bail!(Unsupported("the cipher noenc exists only in MsQuic".into()));
    }
    if options.duration.is_some() {
        bail!(Unsupported("a QUIC endpoint makes one connection".into()));
    }
    let mut stack = S::new(options)?;
    let mut link = Link::open(options, report)?;
    control::warm_up(options, report, |size| {
        warmup::run(&mut stack, options, size)
    });
    let mut endpoint = stack.endpoint(Exchange::new(options.side, options.size), true)?;
    control::announce_ready()?;

    let mut clock = Clock::default();
    let outcome = begin(&mut endpoint, &mut link, &mut clock)
        .and_then(|()| converse(&mut endpoint, &mut link, &mut clock))
        .map_err(|error| explain(error, endpoint.diagnosis()));

    link.report(report);
    endpoint.exchange().report(clock.hello_sent, report);
    if options.side == Side::Client {
        clock.report(report);
    }
    let logged = endpoint.report(report);
    outcome.and(logged)
}

/// The moments of a client's handshake, as a capture on its interface would see them.
#[derive(Default)]
struct Clock {
    connecting: Option<Instant>,
    hello_sent: Option<Instant>,
    finished_sent: Option<Instant>,
    first_flight_bytes: Option<u64>,
}

impl Clock {
    fn observe(&mut self, link: &mut Link, established: bool) {
        let sent = link.take_send_time();
        self.hello_sent = self.hello_sent.or(sent);
        if established {
            self.finished_sent = self.finished_sent.or(sent);
        }
        if link.received.datagrams == 0 {
            self.first_flight_bytes = Some(link.sent.bytes);
        }
    }

    fn report(&self, report: &mut Report) {
        report.set("first_flight_bytes", self.first_flight_bytes);
        report.set_span("keygen_ms", self.connecting, self.hello_sent);
        report.set_span("ttfb_ms", self.hello_sent, self.finished_sent);
    }
}

/// Waits for the runner's word on a client, and for the first datagram on a server.
fn begin(endpoint: &mut impl Endpoint, link: &mut Link, clock: &mut Clock) -> Result<()> {
    match endpoint.exchange().side() {
        Side::Client => control::await_go()?,
        Side::Server => loop {
            match control::wait(link.as_fd(), None)? {
                Wake::Stop => bail!("stopped before any client connected"),
                Wake::Readable if link.accept()? => break,
                _ => {}
            }
        },
    }
    let route = link.route()?;
    clock.connecting = Some(Instant::now());
    endpoint.start(route)
}

fn converse(endpoint: &mut impl Endpoint, link: &mut Link, clock: &mut Clock) -> Result<()> {
    let mut readable = endpoint.exchange().side() == Side::Server;
    let ending = loop {
        let refused = link.is_refused();
        let before = link.received;
        if readable || refused {
            link.receive(|datagram| endpoint.receive(datagram))?;
        }
        let state = endpoint.advance(link);
        let flushed = link.flush();
        clock.observe(link, endpoint.is_established());
        if state? == State::Closed {
            flushed?;
            break "the peer closed the connection";
        }
        flushed?;
        if refused && link.received == before {
            break "the peer's port is closed";
        }
        let timeout = if link.is_refused() {
            Some(Duration::ZERO)
        } else {
            endpoint.timeout()
        };
        match control::wait(link.as_fd(), timeout)? {
            Wake::Stop => break "stopped",
            wake => readable = wake == Wake::Readable,
        }
    };
    // A server that has sent everything is done even if the client's close never arrives.
    let phase = if endpoint.is_established() {
        "transfer"
    } else {
        "handshake"
    };
    ensure!(
        endpoint.exchange().is_complete(),
        "{ending} during the {phase}"
    );
    Ok(())
}
